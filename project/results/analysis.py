"""Measures a project's finished masks and sorts their objects, redoing only what a change touches."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from treebrush.algorithms.compute.memo import Memo
from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.source import ImageSource
from treebrush.algorithms.objects.counting import Counting
from treebrush.algorithms.objects.finding import learnt
from treebrush.algorithms.objects.measuring import Measurements
from treebrush.algorithms.objects.thickness import thickness_map
from treebrush.algorithms.sorting.described import Describer, Example, ObjectFeatures
from treebrush.algorithms.sorting.training import Sorting, Trainer
from treebrush.formats.image import PixelSize
from treebrush.formats.kinds import Kinds, SavedSorter
from treebrush.formats.legend import Legend
from treebrush.formats.tables.figures import class_figures
from treebrush.formats.tables.reports import Report
from treebrush.project.entry import ImageEntry, ObjectExample
from treebrush.project.project import Project
from treebrush.project.results.finishing import block_of
from treebrush.project.results.masking import REMEMBERED_BYTES, Masks, raw_inputs
from treebrush.project.results.objects import is_readable, measured_objects, reported_objects

BYTES_PER_PIXEL = 8  # about what a measurement holds
STUDIED_SIDE = 1024  # of the part of a large image that shows the background and the size of the objects


@dataclass(frozen=True, eq=False)
class Analysis:
    """Of one plane, or of one volume."""

    planes: range
    measurements: Measurements
    report: Report
    pixel_size: PixelSize | None
    sorting: Sorting | None = None  # what the examples on all the images taught
    missed: frozenset[ObjectExample] = frozenset()  # the examples on this plane that lie on no sorted object
    background: int = 0  # the class, chosen or recognised

    @cached_property
    def thickness(self) -> Array:
        return thickness_map(self.measurements)

    @property
    def figures(self) -> dict[str, Array]:
        """The figures of the classes that have objects, by column."""
        rows = list(class_figures(self.report, np.unique(self.report.objects.classes).tolist()))
        names = dict.fromkeys(name for row in rows for name in row)
        columns = {name: [row.get(name, math.nan) for row in rows] for name in names}
        return {name: np.array(cells, object if isinstance(cells[0], str) else None) for name, cells in columns.items()}

    def object_at(self, plane: int, row: int, column: int) -> int:
        """Its number, or 0."""
        place = (plane - self.planes.start, row, column)[-len(self.measurements.runs.shape) :]
        return self.measurements.number_at(*place) if plane in self.planes else 0

    def kind_image(self) -> Array:
        """Each pixel's object's kind, 0 for none."""
        kinds = self.report.kinds.numbers if self.report.kinds else np.zeros(len(self.report.objects), int)
        table = np.append(0, kinds).astype(np.min_scalar_type(int(kinds.max(initial=0))))
        return self.measurements.runs.paint(table[self.measurements.run_numbers])


class Analyser:
    """Its answers depend on the project alone. One thread at a time."""

    def __init__(self, masks: Masks) -> None:
        self.masks, self._memo = masks, Memo(REMEMBERED_BYTES)

    def measured(self, project: Project, entry: ImageEntry, plane: int, flat: bool = False) -> Analysis:
        """Inside the entry's own region, if it has one. With `flat`, a volume's slice is measured on its own."""
        image, legend = self.masks.scaled(project, entry), Legend(project.names, project.colours)
        planes = range(plane, plane + 1) if flat else block_of(image, plane)
        every = self._measurements(project, entry, planes)
        found, report = self._memo(
            ("report", entry.id, planes),
            (every, project.measures, entry.regions, entry.region_names, image.frame_interval),
            lambda: reported_objects(entry.name, image, entry, planes, every, legend, project.measures),
            BYTES_PER_PIXEL * every.mask.size,  # it may outlive the measurements' own entry
        )
        background = self.counting(project).background or 0
        return Analysis(planes, found, replace(report, legend=legend), image.pixel_size, background=background)

    def counting(self, project: Project) -> Counting:
        """Return the project's, with the background and the sizes that its most fully painted plane shows."""
        counting = project.counting
        if (studied := project.most_painted) is None or (counting.background is not None and counting.whole is None):
            return counting

        def learn() -> Counting:
            entry, plane = studied
            labels = entry.labels[plane]
            top, left = (max(0, at - STUDIED_SIDE // 2) for at in sorted(labels.tiles)[len(labels.tiles) // 2])
            near = Region(top, left, top + STUDIED_SIDE, left + STUDIED_SIDE).within(labels.shape)
            region, mask, certainty = self.masks.raw(project, entry, plane, near)
            # What is accepted holds every speck too, so it would make the objects seem smaller than the painted ones.
            drawn = entry.strokes.get(plane, labels).read(region)
            return learnt(counting, mask, drawn, certainty).scaled(self._coarseness(project, entry))

        return self._memo("counting", (raw_inputs(project), counting), learn)

    def counting_on(self, project: Project, entry: ImageEntry, planes: range) -> Counting:
        """Return `counting` in this image's pixels. An accepted area keeps the sizes that it was seen with."""
        own = self.counting(project).scaled(1 / self._coarseness(project, entry))
        kept = next((radii for at, radii in entry.accepted_radii.items() if at in planes), ())
        return replace(own, radii=tuple((dict(own.radii) | dict(kept)).items()))

    def sorted(self, project: Project, entry: ImageEntry, analysis: Analysis) -> Analysis:
        """With the objects' kinds, if there are examples and the image is no volume."""
        plane, found = analysis.planes.start, analysis.measurements
        sorting = None if len(block_of(self.masks.image(entry), plane)) > 1 else self.sorting(project)
        if sorting is None:
            return analysis
        index = next((i for i, (e, at) in enumerate(self._places(project)) if (e.id, at) == (entry.id, plane)), None)
        missed = frozenset(() if index is None else (ObjectExample(plane, *each) for each in sorting.missed[index]))
        analysis, sorter = replace(analysis, sorting=sorting, missed=missed), sorting.sorter
        if sorter is None:
            return analysis
        if index is not None and entry.measured is None and project.measures.border:
            numbers = sorting.kinds[index]
        else:
            numbers = self._memo(
                "applied", (sorter, found), lambda: sorter.apply(found, *self._seen(project, entry, plane))
            )
        return replace(analysis, report=replace(analysis.report, kinds=Kinds(numbers, kind_legend(project))))

    def sorting(self, project: Project) -> Sorting | None:
        """Learnt from every plane that has examples, whatever region is measured there."""
        places = self._places(project)
        if not places:
            return None
        clicks = [[Example(e.row, e.column, e.kind) for e in entry.examples if e.plane == at] for entry, at in places]
        found = [self._measurements(project, replace(e, measured=None), range(at, at + 1)) for e, at in places]
        classes = _sorted_classes(found, clicks)
        images = [self._described(project, *place, each, classes) for place, each in zip(places, found, strict=True)]
        trainer = self._memo("trainer", images, lambda: Trainer(images))
        return self._memo("sorting", (trainer, clicks, project.sorting), lambda: trainer.sort(clicks, project.sorting))

    def saved_sorter(self, project: Project) -> SavedSorter | None:
        sorting = self.sorting(project)
        return SavedSorter.of(sorting.sorter, kind_legend(project)) if sorting and sorting.sorter else None

    def _places(self, project: Project) -> list[tuple[ImageEntry, int]]:
        entries = [e for e in project.images if e.examples and len(block_of(self.masks.image(e), 0)) == 1]
        planes = [(entry, at) for entry in entries for at in sorted({each.plane for each in entry.examples})]
        return [(entry, at) for entry, at in planes if at < self.masks.image(entry).planes]

    def _measurements(self, project: Project, entry: ImageEntry, planes: range) -> Measurements:
        image, finish = self.masks.scaled(project, entry), self.masks.finish(project, entry)
        counting = self.counting_on(project, entry, planes)

        def make() -> Measurements:
            mask = (self.masks.block if len(planes) > 1 else self.masks.plane)(project, entry, planes.start)
            certainty = self.masks.certainty(project, entry, planes, mask)
            return measured_objects(image, entry, planes, mask, certainty, counting, finish.clean_up)

        stage, size = (entry.id, planes, bool(entry.measured)), BYTES_PER_PIXEL * len(planes) * math.prod(image.shape)
        inputs = raw_inputs(project), finish, entry.measured, counting, entry.objects, entry.edits
        return self._memo(stage, inputs, make, size)

    def _coarseness(self, project: Project, entry: ImageEntry) -> float:
        """The area of its pixels, as a multiple of the training images'."""
        return math.prod(self.masks.source(project, entry).zoom)

    def _described(
        self, project: Project, entry: ImageEntry, plane: int, found: Measurements, classes: Sequence[int]
    ) -> ObjectFeatures:
        source = self.masks.source(project, entry)

        def describe() -> ObjectFeatures:
            describer = self._memo(
                ("describer", entry.id, plane), source, lambda: Describer(*self._seen(project, entry, plane))
            )
            return describer.describe(found, classes)

        return self._memo(("described", entry.id, plane), (source, found, classes), describe)

    def _seen(self, project: Project, entry: ImageEntry, plane: int) -> tuple[Array, float]:
        image, source = self.masks.image(entry), self.masks.source(project, entry)
        if not is_readable(image, 1):
            raise InputError(f"{image.name} is too large to sort its objects: the limit is 1 GiB a plane. Crop it.")
        return _as_learnt(source, plane)


def with_kinds(report: Report, found: Measurements, saved: SavedSorter, source: ImageSource, plane: int) -> Report:
    """The report of a flat mask, sorted by a saved model. `source` is the mask's image."""
    return replace(report, kinds=Kinds(saved.sorter.apply(found, *_as_learnt(source, plane)), saved.legend))


def _as_learnt(source: ImageSource, plane: int) -> tuple[Array, float]:
    """The plane's pixels in the training images' range of values, and their size as a multiple of theirs."""
    return source.read(Region.whole(source.shape), plane), math.sqrt(math.prod(source.zoom))


def kind_legend(project: Project) -> Legend:
    return Legend({k.number: k.name for k in project.kinds}, {k.number: k.colour for k in project.kinds})


def _sorted_classes(found: Sequence[Measurements], clicks: Sequence[Sequence[Example]]) -> list[int]:
    """For each kind, the class under most of its examples; of equals, the one that covers least.

    So an example that further painting leaves on the background does not make that an object to be sorted.
    """
    votes: defaultdict[int, Counter[int]] = defaultdict(Counter)
    areas: Counter[int] = Counter()
    for each, examples in zip(found, clicks, strict=True):
        areas.update(dict(zip(each.classes.numbers.tolist(), each.classes.pixels.tolist(), strict=True)))
        for row, column, kind in examples:
            if row < each.mask.shape[0] and column < each.mask.shape[1] and each.mask[row, column]:
                votes[kind][int(each.mask[row, column])] += 1
    return sorted({max(tally, key=lambda number: (tally[number], -areas[number])) for tally in votes.values()})
