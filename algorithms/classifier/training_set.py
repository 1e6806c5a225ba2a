"""What the experts learn from: samples of the strokes, and unlabelled pixels from around them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from treebrush.algorithms.classifier.sampling import Samples
from treebrush.algorithms.compute.grids import GridMap
from treebrush.algorithms.data.arrays import Array, Floats
from treebrush.algorithms.data.region import CELL, Region
from treebrush.algorithms.data.strokes import TILE, Strokes
from treebrush.algorithms.features.stack import FeatureStack

OVERVIEW_MARGIN = 3 * TILE  # pixels around the strokes
OVERVIEW_STEP = 2 * CELL  # except on small images, and where the strokes lie far apart
OVERVIEW_SIDES = 28, 160  # the fewest and the most points along the side of a square one
UNLABELLED = 1024
NEIGHBOUR = 16  # pixels from an unlabelled one, to tell how much a feature varies within a region
TEACHER_SAMPLES = 768  # in all, and within these bounds for each class
TEACHER_SAMPLES_PER_CLASS = 64, 192


@dataclass(frozen=True, eq=False)
class Overview:
    """A coarse grid over the painted part of a slice, and seeded random points on it."""

    features: FeatureStack
    rows: Array
    columns: Array
    fine: Array  # (points, features)
    context: Array
    fine_nearby: Array  # the same, NEIGHBOUR pixels away
    context_nearby: Array
    contrasts: tuple[float, float]  # of the whole slice, between pixels and between cells
    statistics: dict[object, tuple[Floats, ...]] = field(default_factory=dict)  # kept here, as no stroke alters them

    @classmethod
    def of(cls, whole: FeatureStack, region: Region) -> "Overview":
        features = whole.part(region, region.step // CELL)
        features = replace(features, context=GridMap(features.fine.grid, features.context.values))
        usable = np.ones(region.shape, bool) if features.missing is None else ~features.missing
        if squeeze := whole.normaliser.squeeze:  # a border says nothing of the classes
            usable &= ~squeeze.out_of_focus(features.edges.guide.pixels)
        places = np.flatnonzero(usable) if usable.any() else np.arange(usable.size)
        rows, columns = np.divmod(np.random.default_rng(0).choice(places, UNLABELLED), usable.shape[1])
        ys, xs = region.top + rows * region.step, region.left + columns * region.step
        down = np.arange(UNLABELLED) % 2
        nearby = whole.at(*(np.abs(at - NEIGHBOUR * way).clip(0, side - 1) for at, way, side in zip(
            (ys, xs), (down, 1 - down), whole.region.shape, strict=True
        )))  # fmt: skip
        return cls(
            features, rows, columns, *whole.at(ys, xs), *nearby, (whole.edges.contrast, whole.cell_edges.contrast)
        )

    @staticmethod
    def region_for(strokes: Strokes) -> Region:
        """Return the grid's region. It moves only when a stroke reaches a new tile."""
        (top, left), (bottom, right) = np.min(list(strokes.tiles), axis=0), np.max(list(strokes.tiles), axis=0) + TILE
        box = Region(int(top), int(left), int(bottom), int(right)).within(strokes.shape, OVERVIEW_MARGIN)
        side, (fewest, most) = math.sqrt(box.size), OVERVIEW_SIDES
        step = CELL if side < fewest * OVERVIEW_STEP else OVERVIEW_STEP * math.ceil(side / (most * OVERVIEW_STEP))
        # One pixel in from the corner lies next to the middle of a cell.
        return Region(min(box.top + 1, box.bottom - 1), min(box.left + 1, box.right - 1), box.bottom, box.right, step)


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The samples of one painted slice, or of one window on a large slice, with their features."""

    strokes: Strokes  # counted from `corner`, as the samples are
    corner: tuple[int, int]
    samples: Samples
    fine: Array  # (samples, features)
    context: Array
    overview: Overview | None = None  # only the most painted few have one

    @classmethod
    def of(cls, features: FeatureStack, strokes: Strokes, corner: tuple[int, int] = (0, 0)) -> "TrainingSet":
        samples = Samples.of(strokes)
        if features.missing is not None:
            samples = samples[~features.missing[samples.rows, samples.columns]]
        return cls(strokes, corner, samples, *features.at(samples.rows, samples.columns))

    def __getitem__(self, picks: Array) -> "TrainingSet":
        return replace(self, samples=self.samples[picks], fine=self.fine[picks], context=self.context[picks])


@dataclass(frozen=True, eq=False)
class Teacher:
    """The highest-ranking samples of each class from all the training sets.

    Every class weighs the same, since the amount of paint says nothing of how common a class is.
    """

    classes: int
    labels: Array  # indices into the classes, ascending
    order: Array  # each sample's place within its class, from 0
    weights: Array  # they sum to 1
    fine: Array
    context: Array
    overviews: Sequence[Overview]

    @classmethod
    def of(cls, sets: Sequence[TrainingSet], classes: Array) -> "Teacher":
        labels = np.searchsorted(classes, np.concatenate([each.samples.numbers for each in sets]))
        ranked = np.lexsort((-np.concatenate([each.samples.ranks for each in sets]), labels))
        counts = np.bincount(labels)
        order = np.arange(len(labels)) - np.repeat(np.cumsum(counts) - counts, counts)
        kept = order < np.clip(TEACHER_SAMPLES // len(classes), *TEACHER_SAMPLES_PER_CLASS)
        picks, order = ranked[kept], order[kept]
        weights = 1 / np.bincount(labels[picks])[labels[picks]]
        fine, context = (np.concatenate(each)[picks] for each in zip(*((s.fine, s.context) for s in sets), strict=True))
        overviews = [each.overview for each in sets if each.overview]
        return cls(len(classes), labels[picks], order, weights / weights.sum(), fine, context, overviews)

    @property
    def targets(self) -> Floats:
        """The (samples, classes) indicators of each sample's class."""
        return np.eye(self.classes, dtype=np.float32)[self.labels]

    @property
    def points_each(self) -> int:
        """How many of each overview's unlabelled points are used."""
        return UNLABELLED // len(self.overviews)

    def class_means(self, values: Array) -> Array:
        """Return the (classes that occur, ...) means of the samples' values."""
        starts = np.flatnonzero(self.order == 0)
        counts = np.diff(starts, append=len(values))
        return (np.add.reduceat(values, starts).T / counts).T


def interleaved(parts: Sequence[Array]) -> Array:
    """Join each overview's equally many points by turns, so that any leading few stand for all."""
    return np.stack(parts, axis=1).reshape(-1, *parts[0].shape[1:])
