"""Tells an image that is unlike anything trained on, where the experts would still answer with confidence.

Landmarks are the local features of places in the training images. A place is strange if it is much further from
every landmark than the training images' own places are. An image of one known phase is therefore not strange.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from treebrush.algorithms.classifier.training_set import TrainingSet
from treebrush.algorithms.compute.matrices import product
from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.region import CELL
from treebrush.algorithms.features import catalogue
from treebrush.algorithms.features.normalisation import Normaliser
from treebrush.algorithms.features.stack import FeatureStack

WIDEST_SCALE = 2.4  # wider features tell of a place's neighbours, which differ in an image of one phase
LANDMARKS = 384
PROBES = 256
NEIGHBOURS = 5  # a landmark's radius holds this many places, so that of a smooth phase is small
LEAST_RADIUS = 0.25
USUAL = 0.95  # the quantile of the training images' own distances
ALLOWANCE = 1.1  # times that is strange
STRANGE_SHARE = 0.12  # of an image's places, from which the image is
LEAST_SPREAD = 16.0  # in the features' stored units


@dataclass(frozen=True, eq=False)
class NoveltyDetector:
    columns: Array  # which of the context features are compared
    landmarks: Array  # (n, features)
    spread: Array  # (features,)
    radii: Array  # (n,): how far each landmark vouches for a place

    @classmethod
    def of(cls, sets: Sequence[TrainingSet], normaliser: Normaliser) -> "NoveltyDetector":
        """Half the landmarks lie on strokes, so that a rare class is known where it fills a whole image."""
        rng = np.random.default_rng(0)
        columns = np.flatnonzero([feature.scale <= WIDEST_SCALE for feature in catalogue.fine_features(normaliser)])
        painted = np.concatenate([each.context for each in sets])
        places = np.concatenate(
            [places_of(each.overview.features, LANDMARKS + PROBES) for each in sets if each.overview]
        )
        places = rng.permutation(places if len(places) > 1 else np.repeat(painted, 2, axis=0))
        landmarks = np.concatenate([places[::2][: LANDMARKS // 2], rng.permutation(painted)[: LANDMARKS // 2]])
        landmarks = landmarks[:, columns]
        spread, own = np.maximum(landmarks.std(axis=0), LEAST_SPREAD), places[1::2][: 2 * PROBES]
        apart = np.sort(_distances(own[:, columns], landmarks, spread), axis=0)
        known = cls(columns, landmarks, spread, np.maximum(apart[min(NEIGHBOURS, len(own) - 1)], LEAST_RADIUS))
        usual = max(1.0, float(np.quantile(known.remoteness(own), USUAL)))
        return replace(known, radii=known.radii * ALLOWANCE * usual)

    def strangeness(self, features: FeatureStack) -> float:
        """The share of an image that is unlike the training images."""
        places = places_of(features, PROBES)
        return float(np.mean(self.remoteness(places) > 1)) if len(places) else 0.0

    def remoteness(self, places: Array) -> Array:
        """Return each place's distance, in radii of the landmark that is nearest by that measure."""
        return (_distances(places[:, self.columns], self.landmarks, self.spread) / self.radii).min(axis=1)


def _distances(places: Array, landmarks: Array, spread: Array) -> Array:
    centre = landmarks.mean(axis=0)  # keeps the products small, and so exact enough
    ours, theirs = (places - centre) / spread, (landmarks - centre) / spread
    squares = np.square(ours).sum(axis=1)[:, None] + np.square(theirs).sum(axis=1) - 2 * product(ours, theirs.T)
    return np.sqrt(np.maximum(squares, 0))


def places_of(features: FeatureStack, count: int = PROBES) -> Array:
    """The context features of seeded random places that have data."""
    (height, width), missing = features.context.grid.shape, features.missing
    if missing is not None and missing.shape != (height, width):
        missing = missing[::CELL, ::CELL]
    usable = np.arange(height * width) if missing is None else np.flatnonzero(~missing)
    chosen = np.random.default_rng(0).choice(usable, min(count, len(usable)), replace=False)
    return features.context.values.at(*np.divmod(chosen, width))
