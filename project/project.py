"""The user's work as one value that never changes: classes, images, strokes and settings."""

import itertools
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from treebrush.algorithms.data.settings import DEFAULTS, Settings
from treebrush.algorithms.data.strokes import Strokes
from treebrush.algorithms.objects.counting import DEFAULT_COUNTING, Counting
from treebrush.algorithms.objects.measures import DEFAULT_MEASURES, Measures
from treebrush.algorithms.objects.options import NO_CLEAN_UP, CleanUp
from treebrush.algorithms.sorting.selection import DEFAULT_SELECTION, Selection
from treebrush.algorithms.tuning.plan import DEFAULT_SCHEME, Plan
from treebrush.project.entry import ImageEntry
from treebrush.project.study import NO_STUDY, StudyDesign
from treebrush.resources.colours import class_colour

# Settings that hold one number for each graph, and so mean nothing under another graph set.
PER_GRAPH = ("weights", "smoothing_offsets")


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
        # Not from the labels, which lack the strokes that an accepted area hides.
        layers = (layer for entry in changed.values() for layer in (entry.strokes, entry.accepted))
        painted = {number for layer in layers for strokes in layer.values() for number in strokes.counts}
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
        counts: Counter[int] = Counter()
        for entry in self.images:
            for strokes in entry.labels.values():
                counts.update(strokes.counts)
        return dict(sorted(counts.items()))

    @property
    def most_painted(self) -> tuple[ImageEntry, int] | None:
        """The first image and plane that has the most classes painted on it. Strokes come before accepted areas."""
        planes = [(entry, plane) for entry in self.images for plane in entry.labels]
        return max(planes, key=lambda at: (len(at[0].labels[at[1]].counts), at[1] in at[0].strokes), default=None)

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
        return next(free_numbers(self.names))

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


def free_numbers(taken: Container[int]) -> Iterator[int]:
    """Yield the numbers that a new class may take, from the lowest."""
    return (number for number in itertools.count(1) if number not in taken)


def plan_of(project: Project) -> Plan:
    """How the project is tuned, in the window and outside it."""
    return Plan.keeping(project.settings, project.set_by_hand, project.scheme)
