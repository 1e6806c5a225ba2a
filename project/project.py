"""The user's work as one value that never changes: classes, images, strokes and settings."""

import itertools
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from treebrush.algorithms.data.region import size_text
from treebrush.algorithms.data.settings import DEFAULTS, Settings
from treebrush.algorithms.data.strokes import Strokes
from treebrush.algorithms.inference.points import PointSample
from treebrush.algorithms.objects.counting import DEFAULT_COUNTING, Counting, ObjectEdit
from treebrush.algorithms.objects.measures import DEFAULT_MEASURES, Measures
from treebrush.algorithms.objects.options import NO_CLEAN_UP, CleanUp
from treebrush.algorithms.sorting.selection import DEFAULT_SELECTION, Selection
from treebrush.algorithms.tuning.plan import DEFAULT_SCHEME, Plan
from treebrush.formats.image import Image, PixelSize
from treebrush.formats.images.suffixes import portable, stem_of
from treebrush.formats.name_patterns import NO_PATTERN, NamePattern
from treebrush.project.study import NO_STUDY, StudyDesign
from treebrush.resources.colours import class_colour

# Settings that hold one number for each graph, and so mean nothing under another graph set.
PER_GRAPH = ("weights", "smoothing_offsets")
# The fields of an entry that hold numbers by plane, and those that mark regions on every plane.
CLASS_LAYERS = ("strokes", "touch_ups", "truth", "accepted")
LAYERS = (*CLASS_LAYERS, "objects")
REGIONS = ("excluded", "measured", "regions")


@dataclass(frozen=True)
class PaintClass:
    number: int  # its value in strokes and masks, from 1; it never changes
    name: str
    colour: str  # "#rrggbb"
    visible: bool = True

    @classmethod
    def numbered(cls, number: int, name: str | None = None) -> "PaintClass":
        return cls(number, name or f"Class {number}", class_colour(number))


@dataclass(frozen=True)
class ObjectExample:
    """The object under this pixel is of this kind."""

    plane: int
    row: int
    column: int
    kind: int  # the number of one of the project's `kinds`


@dataclass(frozen=True)
class Look:
    """How the user chose to see one channel."""

    colour: str
    black: float
    white: float
    visible: bool = True


@dataclass(frozen=True)
class ImageEntry:
    """A link to an image file, and what was painted on it."""

    path: Path
    options: Mapping[str, str] = field(default_factory=dict)  # of `read_source`
    pixel_size: PixelSize | None = None  # typed by the user; None trusts the file
    strokes: Mapping[int, Strokes] = field(default_factory=dict)  # by plane; unpainted planes are absent
    id: str = field(default_factory=lambda: uuid.uuid4().hex)  # outlives moving the file and reordering
    excluded: Strokes | None = None  # 1 where nothing counts, on every plane
    measured: Strokes | None = None  # 1 in a region that is measured on its own
    touch_ups: Mapping[int, Strokes] = field(default_factory=dict)  # by plane; class numbers laid over the final mask
    truth: Mapping[int, Strokes] = field(default_factory=dict)  # by plane; a mask that is known to be right
    examples: tuple[ObjectExample, ...] = ()
    looks: tuple[Look, ...] = ()  # one for each channel, or none while the user has changed none
    shares_excluded: bool = False  # `excluded` holds on all images of its size, and goes into the model
    accepted: Mapping[int, Strokes] = field(default_factory=dict)  # by plane; a result that stays, and that teaches
    frame_interval: float | None = None  # in seconds, typed by the user; None trusts the file
    points: PointSample | None = None  # that the user classifies to check the accuracy; they never train
    objects: Mapping[int, Strokes] = field(default_factory=dict)  # by plane; numbers of imported and clicked objects
    edits: tuple[ObjectEdit, ...] = ()  # of objects, oldest first
    regions: Strokes | None = None  # in which objects are counted: 1 for the first of `region_names`, and so on
    region_names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        # Paint that was wholly erased must compare equal to none, or the work would seem unsaved.
        for name in LAYERS:
            planes = getattr(self, name)
            object.__setattr__(self, name, {plane: planes[plane] for plane in sorted(planes) if planes[plane].tiles})
        for name in REGIONS:
            if (region := getattr(self, name)) and not region.tiles:
                object.__setattr__(self, name, None)

    @property
    def named_path(self) -> Path:
        """Where it would lie if it were one file: the name of a set leaves out the channel, slice and frame."""
        path, pattern = self.path, self.options.get("pattern", NO_PATTERN)
        if series := self.options.get("series"):
            return path.with_name(f"{path.parent.name} {portable(series)}.dcm".strip())
        if pattern == NO_PATTERN:
            return path
        return path.with_name(NamePattern.parse(pattern).image_name(path.name, path.parent.name or "image"))

    @property
    def name(self) -> str:
        """What the user knows it by."""
        scene = self.options.get("dataset")
        return f"{self.named_path.name} ({scene})" if scene else self.named_path.name

    @property
    def stem(self) -> str:
        """How the names of its exports begin."""
        return "-".join(filter(None, (stem_of(self.named_path), portable(self.options.get("dataset", "")))))

    @property
    def source(self) -> tuple[Path, Mapping[str, str]]:
        """All that decides which pixels it stands for."""
        return self.path, self.options

    @property
    def reading(self) -> tuple[object, ...]:
        """All that decides which pixels training and segmenting see."""
        return self.id, self.path, self.options, self.pixel_size, self.excluded, self.shares_excluded

    @cached_property
    def labels(self) -> Mapping[int, Strokes]:
        """What the model learns from, by plane: the strokes, with the accepted areas over them."""
        return self._beneath_accepted(self.strokes)

    @cached_property
    def overrides(self) -> Mapping[int, Strokes]:
        """What is laid over the final mask, by plane: the touch-ups, with the accepted areas over them."""
        return self._beneath_accepted(self.touch_ups)

    def _beneath_accepted(self, layer: Mapping[int, Strokes]) -> Mapping[int, Strokes]:
        both = {plane: each.overlaid(self.accepted.get(plane)) for plane, each in layer.items()}
        return dict(sorted({**self.accepted, **both}.items()))

    @property
    def paint(self) -> dict[tuple[str, int], Strokes]:
        """All that is drawn on it, by field and plane. A region counts as lying on plane 0."""
        layers = {(name, plane): each for name in LAYERS for plane, each in getattr(self, name).items()}
        return layers | {(name, 0): region for name in REGIONS if (region := getattr(self, name))}

    @property
    def marked(self) -> bool:
        """Whether it holds work that fits only the pixels it was done on."""
        return any(getattr(self, name) for name in (*LAYERS, *REGIONS, "examples", "points", "edits"))

    def misfit(self, image: Image) -> str | None:
        """Why what is drawn on it cannot lie over `image`, if it cannot."""
        for (_, plane), paint in self.paint.items():
            if paint.shape != image.shape:
                return f"{image.name} is {size_text(image.shape)}, but the strokes are for {size_text(paint.shape)}."
            if plane >= image.planes:
                return f"{image.name} has no slice {plane + 1}, but there are strokes on one."
        for point in self.points.points if self.points else ():
            if point.plane >= image.planes or point.row >= image.shape[0] or point.column >= image.shape[1]:
                return f"{image.name} is smaller than the image on which the points were classified."
        return None

    def calibrated(self, image: Image) -> Image:
        """The entry's image with the pixel size and the frame interval that the user typed, if any."""
        if self.frame_interval and "T" in image.stack_axes:
            image = replace(image, frame_interval=self.frame_interval)
        return replace(image, pixel_size=self.pixel_size) if self.pixel_size else image

    def strokes_on(self, plane: int, shape: tuple[int, ...]) -> Strokes:
        return self.strokes.get(plane) or Strokes((shape[0], shape[1]))

    def with_strokes(self, strokes: Mapping[int, Strokes]) -> "ImageEntry":
        """With these planes' strokes replaced."""
        return replace(self, strokes={**self.strokes, **strokes})

    def relabelled(self, old: int, new: int) -> "ImageEntry":
        """With a class's number changed in every layer and in the points' answers; 0 erases it."""
        layers: dict[str, Any] = {
            name: {plane: each.relabelled({old: new}) for plane, each in getattr(self, name).items()}
            for name in CLASS_LAYERS
            if any(old in each.counts for each in getattr(self, name).values())
        }
        if self.points:
            layers["points"] = self.points.relabelled(old, new)
        return replace(self, **layers) if layers else self


@dataclass(frozen=True)
class Project:
    """Every edit returns a new project that shares what did not change."""

    classes: tuple[PaintClass, ...] = (PaintClass.numbered(1), PaintClass.numbered(2))  # by ascending number
    images: tuple[ImageEntry, ...] = ()
    settings: Settings = DEFAULTS
    set_by_hand: frozenset[str] = frozenset()  # names of the settings that tuning leaves alone
    clean_up: CleanUp = NO_CLEAN_UP
    kinds: tuple[PaintClass, ...] = ()  # of objects, by ascending number
    sorting: Selection = DEFAULT_SELECTION  # how the features that tell kinds apart are chosen
    scheme: str = DEFAULT_SCHEME  # of tuning
    auto_tune: bool = True
    match_brightness: bool = False
    study: StudyDesign = NO_STUDY
    counting: Counting = DEFAULT_COUNTING
    measures: Measures = DEFAULT_MEASURES

    @property
    def holds_work(self) -> bool:
        """Whether there is more to it than opening its images would give."""
        choices = "classes", "kinds", "set_by_hand", "clean_up", "study", "counting", "measures"
        chosen = any(getattr(self, name) != getattr(Project, name) for name in choices)
        return chosen or any(each.marked or each.pixel_size or each.frame_interval for each in self.images)

    # Images and strokes

    def image(self, image_id: str) -> ImageEntry | None:
        return next((entry for entry in self.images if entry.id == image_id), None)

    def with_images(self, entries: Iterable[ImageEntry]) -> "Project":
        """Each entry replaces the one with its id, or goes at the end. Painted numbers without a class get one."""
        changed = {entry.id: entry for entry in entries}
        images = {entry.id: entry for entry in self.images} | changed
        painted = {n for entry in changed.values() for labels in entry.labels.values() for n in labels.counts}
        missing = painted - {each.number for each in self.classes}
        return replace(self, images=tuple(images.values())).with_classes(map(PaintClass.numbered, missing))

    def with_strokes(self, image_id: str, plane: int, strokes: Strokes) -> "Project":
        return self.with_images(entry.with_strokes({plane: strokes}) for entry in self.images if entry.id == image_id)

    def planes_unlike(self, other: "Project") -> list[tuple[str, int]]:
        """The image ids and planes whose labels differ, among the images that both projects have."""
        theirs = {entry.id: entry.labels for entry in other.images}
        return [
            (entry.id, plane)
            for entry in self.images
            if entry.id in theirs
            for plane in sorted({*entry.labels, *theirs[entry.id]})
            if entry.labels.get(plane) != theirs[entry.id].get(plane)
        ]

    @cached_property
    def painted(self) -> dict[int, int]:
        """The number of painted or accepted pixels, over all images and planes, of each class that has any."""
        counts: dict[int, int] = {}
        for entry in self.images:
            for strokes in entry.labels.values():
                for number, count in strokes.counts.items():
                    counts[number] = counts.get(number, 0) + count
        return dict(sorted(counts.items()))

    @property
    def most_painted(self) -> tuple[ImageEntry, int] | None:
        """The first image and plane that has the most classes painted on it."""
        planes = [(entry, plane) for entry in self.images for plane in entry.labels]
        return max(planes, key=lambda each: len(each[0].labels[each[1]].counts), default=None)

    # Classes

    def paint_class(self, number: int) -> PaintClass | None:
        return next((each for each in self.classes if each.number == number), None)

    @property
    def names(self) -> dict[int, str]:
        return {each.number: each.name for each in self.classes}

    @property
    def colours(self) -> dict[int, str]:
        return {each.number: each.colour for each in self.classes}

    @property
    def free_number(self) -> int:
        """The lowest number that no class holds."""
        taken = {each.number for each in self.classes}
        return next(number for number in itertools.count(1) if number not in taken)

    def with_classes(self, classes: Iterable[PaintClass]) -> "Project":
        """Each class replaces the one with its number, or is added."""
        by_number = {each.number: each for each in (*self.classes, *classes)}
        ordered = tuple(by_number[number] for number in sorted(by_number))
        return self if ordered == self.classes else replace(self, classes=ordered)

    def without_class(self, number: int, merged_into: int = 0) -> "Project":
        """The class's pixels in every layer go to `merged_into`, or are erased. No other number changes."""
        classes = tuple(each for each in self.classes if each.number != number)
        clean_up, counting = self.clean_up.without_class(number), self.counting.without_class(number)
        rest = replace(self, classes=classes, clean_up=clean_up, counting=counting)
        return rest.with_images(entry.relabelled(number, merged_into) for entry in self.images)

    @property
    def has_kinds(self) -> bool:
        """Whether its objects are sorted, by examples or by markers."""
        return bool(self.measures.markers) or any(entry.examples for entry in self.images)

    def without_kind(self, number: int) -> "Project":
        """The kind's examples go with it."""
        images = tuple(
            replace(entry, examples=tuple(each for each in entry.examples if each.kind != number))
            if entry.examples
            else entry
            for entry in self.images
        )
        return replace(self, kinds=tuple(each for each in self.kinds if each.number != number), images=images)

    # Settings

    def with_settings_by_hand(self, **values: Any) -> "Project":
        """With settings that the user chose. None hands a choice back to the program."""
        if values.get("graphs", self.settings.graphs) != self.settings.graphs:
            values = dict.fromkeys(PER_GRAPH) | values
        automatic = {name for name, value in values.items() if value is None}
        by_hand = (self.set_by_hand | set(values)) - automatic
        return replace(self, settings=replace(self.settings, **values), set_by_hand=by_hand)

    def with_default_settings(self, *names: str) -> "Project":
        """With these settings back at their defaults, and open to tuning again."""
        reset = self.with_settings_by_hand(**{name: getattr(DEFAULTS, name) for name in names})
        return replace(reset, set_by_hand=reset.set_by_hand - set(names))


def plan_of(project: Project) -> Plan:
    """How the project is tuned, in the window and outside it."""
    return Plan.keeping(project.settings, project.set_by_hand, project.scheme)
