"""The context features on a coarse grid, reduced to the few combinations that tell regions apart."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from treebrush.algorithms.compute.threads import parallel_map
from treebrush.algorithms.data.arrays import Array, Flags, Floats
from treebrush.algorithms.features.stack import FeatureStack
from treebrush.algorithms.features.structure import UNIT

SIDE = 64  # points, for a square image; every length below is in points
LEAST_SIDE = 16
POOLING = 0.9
LAG = 6
COMPONENTS = 12
LEAST_SPREAD = 0.01 * UNIT  # a feature that varies less is not blown up
# The ridge at a spacing of RIDGE_SPACING pixels or more. A smaller image has fewer independent samples, and needs more.
RIDGE, RIDGE_SPACING = 0.1, 8.0
LEADING = 6  # the components by which a pair of points is judged to straddle a boundary


@dataclass(frozen=True, eq=False)
class FeatureGrid:
    """A coarse grid over an image. Arrays of values and labels cover its known points only, in reading order."""

    known: Flags  # (h, w)
    spacing: float  # pixels between points

    @classmethod
    def over(cls, stack: FeatureStack) -> "FeatureGrid":
        height, width = stack.region.shape
        spacing = math.sqrt(height * width) / SIDE
        rows, columns = (min(SIDE**2 // LEAST_SIDE, max(LEAST_SIDE, round(side / spacing))) for side in (height, width))
        missing = np.zeros((rows, columns), np.uint8) if stack.missing is None else stack.missing * np.uint8(255)
        return cls(cv2.resize(missing, (columns, rows), interpolation=cv2.INTER_AREA) < 128, spacing)

    @property
    def places(self) -> Array:
        return np.argwhere(self.known)

    def spread(self, values: Array) -> Array:
        """Return the values as an (h, w, ...) array, with 0 at the unknown points."""
        full = np.zeros((*self.known.shape, *values.shape[1:]), values.dtype)
        full[self.known] = values
        return full

    def blurred(self, values: Floats, sigma: float) -> Array:
        """Blur (n, up to 128) values over the grid."""
        full = self.spread(values)
        return cv2.GaussianBlur(full, (0, 0), sigma, borderType=cv2.BORDER_REFLECT).reshape(full.shape)[self.known]

    def pairs(self, lag: int) -> tuple[Array, Array]:
        """Return the points that lie this far apart along a row or a column."""
        return _pairs(self.spread(np.arange(1, np.count_nonzero(self.known) + 1)) - 1, lag)

    @cached_property
    def neighbours(self) -> tuple[Array, Array]:
        """The pairs of points that touch, or face each other across a gap."""
        unknown = (~self.known).view(np.uint8)
        nearest = cv2.distanceTransformWithLabels(unknown, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)[1]
        return _pairs(nearest - 1, 1)

    def features(self, stack: FeatureStack) -> Floats:
        """Return the (n, features) context, pooled and standardised."""

        def pooled(channel: Array) -> Array:
            small = cv2.resize(channel.astype(np.float32), self.known.shape[::-1], interpolation=cv2.INTER_AREA)
            return cv2.GaussianBlur(small, (0, 0), POOLING, borderType=cv2.BORDER_REFLECT)[self.known]

        values = np.stack(parallel_map(pooled, stack.context.values.pixels.transpose(2, 0, 1)), axis=1)
        return (values - values.mean(axis=0)) / (values.std(axis=0) + np.float32(LEAST_SPREAD))


def _pairs(numbers: Array, lag: int) -> tuple[Array, Array]:
    first = np.concatenate([numbers[lag:].ravel(), numbers[:, lag:].ravel()])
    second = np.concatenate([numbers[:-lag].ravel(), numbers[:, :-lag].ravel()])
    both = (first >= 0) & (second >= 0)
    return first[both], second[both]


def slow_components(grid: FeatureGrid, features: Floats) -> tuple[Floats, Array]:
    """Return the (n, COMPONENTS) combinations whose variance is greatest for their local variance, and that ratio.

    Nearby points mostly share a texture, so this is Fisher's discriminant without labels. Each component's
    unit is about its deviation inside a region.
    """
    first, second = (each[::3] for each in grid.pairs(LAG))
    changes = (features[first] - features[second]) / np.float32(math.sqrt(2))
    overall = features.T @ features / len(features)
    ridge = RIDGE * max(1, RIDGE_SPACING / grid.spacing) ** 2.5 * np.eye(len(overall))

    def solved(weights: Floats) -> tuple[Array, Floats]:
        nearby = (changes.T * weights) @ changes / max(1.0, weights.sum()) + ridge
        whitening = np.linalg.inv(np.linalg.cholesky(nearby))
        ratios, axes = np.linalg.eigh(whitening @ overall @ whitening.T)
        return ratios[::-1][:COMPONENTS], (whitening.T @ axes[:, ::-1][:, :COMPONENTS]).astype(np.float32)

    jumps = np.square(changes @ solved(np.ones(len(changes), np.float32))[1][:, :LEADING]).mean(axis=1)
    ratios, axes = solved(1 / (1 + jumps / (np.median(jumps if jumps.size else 0) + np.float32(1e-6))))
    return features @ axes, ratios
