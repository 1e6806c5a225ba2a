"""Tells an image that is unlike anything trained on, where the experts would still answer with confidence.

Landmarks are the local features of places in the training images, and fall into a few kinds. An image is familiar if
its own places are distributed like some mixture of those kinds, so one of a single known phase is not strange.
Distributions are compared by their kernel means (Gretton and others 2012).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from treebrush.algorithms.classifier.regression import similarities
from treebrush.algorithms.classifier.training_set import TrainingSet
from treebrush.algorithms.compute.matrices import product
from treebrush.algorithms.data.arrays import Array, Flags, Floats
from treebrush.algorithms.data.region import CELL
from treebrush.algorithms.features import catalogue
from treebrush.algorithms.features.normalisation import Normaliser
from treebrush.algorithms.features.stack import FeatureStack

PLACES = 384
PAINTED_LANDMARKS = 64  # so that a rare class is known where it fills a whole image
LEAST_PLACES = 16
LEAST_SPREAD = 16.0  # in the features' stored units
INTENSITY_WEIGHT = 3.0  # beside a gradient's or a curvature's
LENGTH = 0.5  # the distance, in spreads, at which two places are half alike
NEAREST = 24
MIXING_ROUNDS = 40
STRANGE_FROM = 0.4


@dataclass(frozen=True, eq=False)
class NoveltyDetector:
    normaliser: Normaliser
    kinds: int  # of landmarks: one for each class of each image
    columns: Array  # which of the context features are compared
    landmarks: Array  # (n, columns)
    spread: Array  # (columns,)

    @classmethod
    def of(cls, sets: Sequence[TrainingSet], normaliser: Normaliser) -> "NoveltyDetector":
        rng, kinds = np.random.default_rng(0), sum(len(each.strokes.counts) for each in sets if each.overview)
        columns = np.flatnonzero([each.scale <= catalogue.LOCAL_SCALE for each in catalogue.fine_features(normaliser)])
        painted = rng.permutation(np.concatenate([each.context for each in sets]))[:PLACES, columns]
        places = np.concatenate([places_of(each.overview.features) for each in sets if each.overview])
        places = rng.permutation(places)[:PLACES, columns]
        spread = np.maximum(np.concatenate([places, painted]).std(axis=0), LEAST_SPREAD)
        return cls(normaliser, kinds, columns, np.concatenate([places, painted[:PAINTED_LANDMARKS]]), spread)

    def strangeness(self, places: Array) -> float:
        """Return the sine of the angle between the places' kernel mean and that of the nearest mixture: 0 to 1."""
        if len(places) < LEAST_PLACES:
            return 0.0
        points, (landmarks, alike, kinds) = self._points(places[:, self.columns]), self._mixture
        own = (similarities(points, points).sum() - len(points)) / (len(points) * (len(points) - 1))
        likeness = similarities(points, landmarks).mean(axis=0)
        # An image of one phase shows only that phase's inside, so it may instead be like a few landmarks.
        nearest = (likeness >= np.sort(likeness)[-NEAREST:][0])[:, None]
        explained = max(_explained(members, likeness, alike) for members in (kinds, nearest))
        return float(np.sqrt(max(0.0, 1 - explained / own))) if own > 0 else 1.0

    def _points(self, features: Array) -> Floats:
        return ((features - self.landmarks.mean(axis=0)) * self._scales).astype(np.float32)

    @cached_property
    def _scales(self) -> Array:
        names = np.array([feature.name for feature in catalogue.context_features(self.normaliser)])
        weights = np.where(names[self.columns] == "intensity", INTENSITY_WEIGHT, 1)
        return weights / (np.linalg.norm(weights) * LENGTH * self.spread)

    @cached_property
    def _mixture(self) -> tuple[Floats, Floats, Flags]:
        """The landmarks as points, their likeness to each other, and the (landmarks, kinds) members of each kind."""
        points = self._points(self.landmarks)
        cv2.setRNGSeed(0)
        rounds, count = (cv2.TERM_CRITERIA_MAX_ITER, 10, 0), min(self.kinds, len(points))
        labels = cv2.kmeans(points, count, np.empty(0, np.int32), rounds, 2, cv2.KMEANS_PP_CENTERS)[1]
        alike = similarities(points, points)
        np.fill_diagonal(alike, 0)
        np.fill_diagonal(alike, alike.max(axis=1) + 1e-6)  # a landmark's likeness to itself says nothing of its kind
        return points, alike, labels == np.unique(labels)


def _explained(members: Flags, likeness: Floats, alike: Floats) -> float:
    """Return the square length of a kernel mean's projection on the nearest mixture of these kinds of landmark."""
    weights = (members / members.sum(axis=0)).astype(np.float32)
    with_kinds, between = likeness @ weights, product(weights.T, product(alike, weights)).astype(float)
    shares = np.ones(len(between))
    for _ in range(MIXING_ROUNDS):  # multiplying keeps the shares positive
        shares *= with_kinds / (between @ shares)
    return float((shares @ with_kinds) ** 2 / (shares @ between @ shares))


def places_of(features: FeatureStack, among: Flags | None = None) -> Array:
    """Return the context features of seeded random cells that have data."""
    shape, missing = features.context.grid.shape, features.missing
    usable = np.ones(shape, bool) if among is None else among
    if missing is not None:
        usable = usable & ~(missing if missing.shape == shape else missing[::CELL, ::CELL])
    cells = np.flatnonzero(usable)
    chosen = np.random.default_rng(0).choice(cells, min(PLACES, len(cells)), replace=False)
    return features.context.values.at(*np.divmod(chosen, shape[1]))
