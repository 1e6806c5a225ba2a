"""What the networks learn from: the painted pixels, and pixels that the field labels around them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import cv2
import numpy as np

from treebrush.algorithms.data.arrays import Array, Labels
from treebrush.algorithms.patch import Patch
from treebrush.algorithms.scene import Painting

GROWN_REACH = 3.0  # in steps of the overview: pixels further from a stroke are drawn less


@dataclass(frozen=True, eq=False)
class Examples:
    fine: Array  # (n, features)
    context: Array
    labels: Array  # indices into the classes
    chances: Array  # of being drawn

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    @classmethod
    def painted(cls, paintings: Sequence[Painting], classes: Array) -> "Examples":
        """All classes are drawn equally, since the amount of paint says nothing of how common one is."""
        labels = (np.searchsorted(classes, painting.teacher.numbers) for painting in paintings)
        found = cls.joined(
            [cls(p.fine, p.context, own, p.teacher.weights) for p, own in zip(paintings, labels, strict=True)]
        )
        chances = 1 / np.bincount(found.labels)[found.labels]
        return replace(found, chances=chances / chances.sum())

    @classmethod
    def anywhere(cls, overview: Patch, count: int) -> "Examples":
        """Random pixels, without labels."""
        return cls._at(overview, *_random_places(overview, count))

    @classmethod
    def grown(cls, painting: Painting, rough: Labels, count: int, weight: float) -> "Examples":
        """Pixels around the strokes, labelled by a `rough` mask of the overview. Their chances sum to `weight`.

        Unlike the strokes, they reach the regions' edges.
        """
        overview = painting.overview
        places, unpainted = _random_places(overview, count), np.ones(overview.region.shape, np.uint8)
        unpainted[painting.teacher.on(overview.region)] = 0
        distances = cv2.distanceTransform(unpainted, cv2.DIST_L1, 3, dstType=cv2.CV_8U)[places]
        chances = 1 / (1 + distances / GROWN_REACH) ** 2
        return replace(cls._at(overview, *places), labels=rough[places], chances=chances * (weight / chances.sum()))

    @classmethod
    def _at(cls, overview: Patch, rows: Array, columns: Array) -> "Examples":
        fine, context = (layer.planes.at(rows, columns) for layer in (overview.fine, overview.context))
        return cls(fine, context, np.zeros(len(rows), np.intp), np.zeros(len(rows)))

    def some(self, count: int) -> "Examples":
        step = -(-len(self.labels) // count)
        return Examples(*(getattr(self, field.name)[::step] for field in fields(self)))


def class_means(labels: Array, values: Array) -> Array:
    """Of the classes that occur."""
    counts = np.bincount(labels)
    return np.bincount(labels, values)[counts > 0] / counts[counts > 0]


def _random_places(overview: Patch, count: int) -> tuple[Array, Array]:
    """Seeded, and where the image has data."""
    height, width = overview.region.shape
    usable = height * width if overview.missing is None or overview.missing.all() else np.flatnonzero(~overview.missing)
    return np.divmod(np.sort(np.random.default_rng(0).choice(usable, count)), width)
