"""A project as plain values for `formats.packing`. The project file and the recovery file both hold these.

Their fields' names are the file format: see docs/projects.md before changing one.
"""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from treebrush.algorithms.data.settings import Settings
from treebrush.algorithms.data.strokes import HIGHEST_CLASS, Strokes
from treebrush.algorithms.inference.points import UNCLEAR, PointSample
from treebrush.algorithms.objects.counting import PLAIN_COUNTING, Counting, ObjectEdit, Radii
from treebrush.algorithms.objects.measures import DEFAULT_MEASURES, Measures
from treebrush.algorithms.objects.options import CleanUp
from treebrush.algorithms.sorting.selection import Selection
from treebrush.formats.image import PixelSize
from treebrush.formats.name_patterns import NO_PATTERN, NamePattern
from treebrush.formats.reading import MAX_PLANES, MAX_SIDE, Damaged
from treebrush.project.entry import LAYERS, REGIONS, ImageEntry, Look, ObjectExample
from treebrush.project.project import PaintClass, Project
from treebrush.project.storing.links import Fingerprint
from treebrush.project.study import NO_STUDY, StudyDesign

COLOUR = re.compile(r"#[0-9a-fA-F]{6}")
READING_OPTIONS = {"pages", "dataset", "unnamed_pages", "orientation", "as_of", "pattern", "series"}


@dataclass(frozen=True)
class PaintRecord:
    layer: str  # one of LAYERS or REGIONS
    plane: int
    shape: tuple[int, int]
    tiles: int  # how many


@dataclass(frozen=True)
class ImageRecord:
    id: str
    link: str
    options: Mapping[str, str]
    pixel_size: PixelSize | None
    paint: tuple[PaintRecord, ...]
    examples: tuple[ObjectExample, ...]
    looks: tuple[Look, ...]
    seen: Fingerprint | None  # of the file that was painted on
    embedded: tuple[str, ...] = ()  # its files inside the project file
    shares_excluded: bool = False
    frame_interval: float | None = None
    points: PointSample | None = None
    edits: tuple[ObjectEdit, ...] = ()
    region_names: tuple[str, ...] = ()
    accepted_radii: tuple[tuple[int, Radii], ...] = ()  # with their planes

    @classmethod
    def of(cls, entry: ImageEntry, link: str, seen: Fingerprint | None) -> "ImageRecord":
        paint = tuple(PaintRecord(*place, each.shape, len(each.tiles)) for place, each in entry.paint.items())
        seen = seen if entry.marked else None
        record = cls(entry.id, link, entry.options, entry.pixel_size, paint, entry.examples, entry.looks, seen)
        record = replace(record, points=entry.points, edits=entry.edits, region_names=entry.region_names)
        record = replace(record, accepted_radii=tuple(entry.accepted_radii.items()))
        return replace(record, shares_excluded=entry.shares_excluded, frame_interval=entry.frame_interval)

    def check(self) -> None:
        require("reading options", self.options.keys() <= READING_OPTIONS)
        if (pattern := self.options.get("pattern", NO_PATTERN)) != NO_PATTERN:
            NamePattern.parse(pattern)
        require("links", self.link and "\0" not in self.link)
        require("pixel size", not (size := self.pixel_size) or min(size.x, size.y, size.z or 1) > 0)
        require("frame interval", self.frame_interval is None or self.frame_interval > 0)
        require("channel looks", all(COLOUR.fullmatch(each.colour) and each.black != each.white for each in self.looks))
        require("examples", all(min(vars(each).values()) >= 0 for each in self.examples))
        require("objects' sizes", all(radius > 0 for _, radii in self.accepted_radii for _, radius in radii))
        if sample := self.points:
            require("points", sample.points and min(sample.strata.values(), default=0) > 0)
            for point in sample.points:
                require("points", min(point.plane, point.row, point.column) >= 0 and point.stratum in sample.strata)
                require("points", UNCLEAR <= point.answer <= HIGHEST_CLASS)
        for paint in self.paint:
            require("strokes", paint.layer in (*LAYERS, *REGIONS) and 0 <= paint.plane < MAX_PLANES)
            require("strokes", paint.tiles > 0 and min(paint.shape) > 0 and max(paint.shape) <= MAX_SIDE)

    def entry(self, path: Path, paint: Iterable[Strokes]) -> ImageEntry:
        """`paint` has the strokes of each of its paint records."""
        drawn: dict[str, Any] = {name: {} for name in LAYERS}
        for record, strokes in zip(self.paint, paint, strict=True):
            if record.layer in LAYERS:
                drawn[record.layer][record.plane] = strokes
            else:
                drawn[record.layer] = strokes
        entry = ImageEntry(path, self.options, self.pixel_size, id=self.id, examples=self.examples, looks=self.looks)
        entry = replace(entry, points=self.points, edits=self.edits, region_names=self.region_names)
        drawn["accepted_radii"] = dict(self.accepted_radii)
        return replace(entry, shares_excluded=self.shares_excluded, frame_interval=self.frame_interval, **drawn)


@dataclass(frozen=True)
class SortingRecord:
    method: str
    share: float
    keep: int


@dataclass(frozen=True)
class Choices:
    """All of a project but its images and its `Settings`."""

    classes: tuple[PaintClass, ...]
    kinds: tuple[PaintClass, ...]
    set_by_hand: tuple[str, ...]
    clean_up: CleanUp
    sorting: SortingRecord
    scheme: str
    auto_tune: bool
    match_brightness: bool
    study: StudyDesign = NO_STUDY
    counting: Counting = PLAIN_COUNTING
    measures: Measures = DEFAULT_MEASURES

    @classmethod
    def of(cls, project: Project) -> "Choices":
        values = {name: getattr(project, name) for name in cls.__annotations__}
        plain: dict[str, Any] = {
            "set_by_hand": tuple(sorted(project.set_by_hand)),
            "sorting": SortingRecord(**asdict(project.sorting)),
        }
        return cls(**values | plain)

    def project(self, settings: str | bytes, images: Iterable[ImageEntry]) -> Project:
        """`settings` is what `settings_text` gave."""
        for classes in (self.classes, self.kinds):
            numbers = [each.number for each in classes]
            require("classes", numbers == sorted(set(numbers)) and all(0 < n <= HIGHEST_CLASS for n in numbers))
            require("colours", all(COLOUR.fullmatch(each.colour) for each in classes))
        require("groups", all(self.study.table))
        rich: dict[str, Any] = {
            "set_by_hand": frozenset(self.set_by_hand),
            "sorting": Selection(**asdict(self.sorting)),
        }
        project = Project(settings=Settings.from_dict(json.loads(settings)), **vars(self) | rich)
        require("settings", project.set_by_hand <= project.settings.to_dict().keys())
        return project.with_images(images)


def settings_text(project: Project) -> str:
    return json.dumps(project.settings.to_dict(), indent=1)


def require(what: str, holds: object) -> None:
    if not holds:
        raise Damaged(f"its {what} cannot be right")
