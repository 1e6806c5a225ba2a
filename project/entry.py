"""One of a project's images: the link to its file, and all the work that was done on it."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from treebrush.algorithms.data.region import size_text
from treebrush.algorithms.data.strokes import Strokes
from treebrush.algorithms.inference.points import PointSample
from treebrush.algorithms.objects.counting import ObjectEdit, Radii
from treebrush.formats.image import Image, PixelSize
from treebrush.formats.images.suffixes import portable, stem_of
from treebrush.formats.name_patterns import NO_PATTERN, NamePattern

# The fields of an entry that hold numbers by plane, and those that mark regions on every plane.
CLASS_LAYERS = ("strokes", "touch_ups", "truth", "accepted")
LAYERS = (*CLASS_LAYERS, "objects", "accepted_certainty")
REGIONS = ("excluded", "measured", "regions")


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
    # By plane, what told the objects apart when they were accepted. Further training would change both, and the count.
    accepted_certainty: Mapping[int, Strokes] = field(default_factory=dict)
    accepted_radii: Mapping[int, Radii] = field(default_factory=dict)  # in this image's pixels

    def __post_init__(self) -> None:
        # Paint that was wholly erased must compare equal to none, or the work would seem unsaved.
        for name in LAYERS:
            planes = getattr(self, name)
            object.__setattr__(self, name, {plane: planes[plane] for plane in sorted(planes) if planes[plane].tiles})
        for name in ("accepted_certainty", "accepted_radii"):
            object.__setattr__(self, name, {at: own for at, own in getattr(self, name).items() if at in self.accepted})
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
        if "accepted" in layers:
            certainty, radii = self.accepted_certainty.items(), self.accepted_radii.items()
            layers["accepted_certainty"] = {at: own.under(layers["accepted"][at]) for at, own in certainty}
            layers["accepted_radii"] = {at: tuple(each for each in own if each[0] != old) for at, own in radii}
        if self.points:
            layers["points"] = self.points.relabelled(old, new)
        return replace(self, **layers) if layers else self
