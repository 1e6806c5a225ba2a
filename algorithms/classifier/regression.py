"""Kernel ridge regression on a few landmarks: the one learner behind every expert.

It has a closed form, so a small change of the strokes makes a small change of the scores. Far from every landmark
it scores all classes alike, and so leaves the pixel to the other experts and to its neighbours.
"""

from dataclasses import dataclass

import numpy as np

from treebrush.algorithms.classifier.metric import Metric, MetricArrays, load_points
from treebrush.algorithms.compute.kernels import kernel
from treebrush.algorithms.compute.matrices import (
    COLUMNS,
    ROWS,
    multiply,
    product,
    solved,
    weighted_gram,
    zero_padded,
)
from treebrush.algorithms.compute.padded import MARGIN, PaddedArray
from treebrush.algorithms.compute.simd import LANES, load, maximum, prefetch, splat, store
from treebrush.algorithms.compute.threads import parallel_map
from treebrush.algorithms.data.arrays import Array, Floats, Scalar

JITTER = 2e-7  # keeps the equations solvable where landmarks coincide
ROUNDING = 0.003  # bounds the error of a similarity in single precision
BIAS_PENALTY = 10.0  # times that of the coefficients
USUAL_WORK = 1000  # multiplications a pixel


@dataclass(frozen=True, eq=False)
class KernelRegression:
    """scores = biases + the sum over the landmarks of coefficients / (1 + distance²)"""

    metric: Metric
    landmarks: Floats  # (landmarks, inputs), as points of the metric
    coefficients: Floats  # (landmarks + 1, classes); the last row holds the biases
    lead: float = 0.0  # if set, no class scores further below the best than this, so that none is vetoed

    @classmethod
    def fit(
        cls, metric: Metric, landmarks: Floats, points: Floats, targets: Floats, weights: Array, penalty: float
    ) -> "KernelRegression":
        """Minimise the weighted square error from the (n, classes) probabilities `targets`, plus the kernel norm."""
        count = len(landmarks)
        table = np.ones((len(points), count + 1 + targets.shape[1]))
        table[:, :count], table[:, count + 1 :] = similarities(points, landmarks), targets - 1 / targets.shape[1]
        gram = weighted_gram(table, weights)
        normal = gram[: count + 1, : count + 1] + JITTER * np.eye(count + 1)
        normal[:count, :count] += penalty * (similarities(landmarks, landmarks) + ROUNDING * np.eye(count))
        normal[count, count] += penalty * BIAS_PENALTY
        return cls(metric, landmarks, solved(normal, gram[count + 1 :, : count + 1].T.copy()).astype(np.float32))

    def linear_scores(self, points: Floats) -> Floats:
        """Return the (n, classes) scores of points of the metric, before `lead` bounds them."""
        alike = similarities(points, self.landmarks)
        return product(self.coefficients[:-1].T, alike.T).T + self.coefficients[-1]

    def sample_scores(self, features: Array) -> Floats:
        """Return the (n, classes) scores of (n, features) samples."""
        return self.scores(PaddedArray.of(features[None], features.dtype)).pixels[0]

    def scores(self, features: PaddedArray) -> PaddedArray:
        """Return each class's score at each pixel, in O(pixels x landmarks x inputs) time."""
        landmarks = zero_padded(expanded(self.landmarks), ROWS)
        coefficients = np.zeros((self.coefficients.shape[1], len(landmarks) + 1), np.float32)
        coefficients[:, : len(self.landmarks)], coefficients[:, -1] = self.coefficients[:-1].T, self.coefficients[-1]
        out = PaddedArray.empty(features.shape, len(coefficients))
        arguments = landmarks, zero_padded(coefficients, ROWS), np.float32(self.lead), out.data
        metric, cost = self.metric.arrays, 1 + landmarks.size // USUAL_WORK
        parallel_map(lambda band: _score(features.data, metric, *arguments, *band), out.bands(cost))
        return out


def similarities(points: Floats, landmarks: Floats) -> Floats:
    """Return the (points, landmarks) values of the Cauchy kernel, 1 / (1 + distance²)."""
    return product(expanded(landmarks), _columns(points), 1.0, inverted=True).T


def square_distances(points: Floats) -> Floats:
    """Return the (points, points) square distances."""
    return product(expanded(points), _columns(points), 1.0) - 1


def softmax_of(scores: Array) -> Array:
    """Return the probabilities of log-scores whose last axis is the class."""
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def _columns(points: Floats) -> Floats:
    return np.vstack([points.T, np.einsum("nk,nk->n", points, points), np.ones(len(points), np.float32)])


def expanded(landmarks: Floats) -> Floats:
    """Return the rows whose product with (point, point², 1) is 1 + distance²."""
    squares = np.einsum("nk,nk->n", landmarks, landmarks)
    return np.column_stack([-2 * landmarks, np.ones_like(squares), 1 + squares])


@kernel
def _score(
    features: Array, metric: MetricArrays, landmarks: Floats,
    coefficients: Floats, lead: Scalar, out: Floats, top: int, bottom: int,
) -> None:  # fmt: skip
    _, classes, pitch = out.shape
    points, alike = (
        np.ones((landmarks.shape[1], COLUMNS), np.float32),
        np.ones((len(landmarks) + 1, COLUMNS), np.float32),
    )
    scores, without_bias = np.empty((len(coefficients), COLUMNS), np.float32), alike[:-1]
    scratch = np.empty((len(metric[0]), COLUMNS), np.float32)
    for y in range(top, bottom):
        for x in range(MARGIN, pitch - MARGIN, COLUMNS):
            load_points(features, y, x, metric, scratch, points)
            multiply(landmarks, points, 1.0, True, without_bias)
            multiply(coefficients, alike, -np.inf, False, scores)
            for lane in range(0, COLUMNS, LANES):
                least = splat(-np.inf)
                for k in range(classes if lead else 0):
                    least = maximum(least, load(scores, k * COLUMNS + lane) - lead)
                for k in range(classes):
                    prefetch(out, ((y + 1) * classes + k) * pitch + x + lane)
                    store(out, (y * classes + k) * pitch + x + lane, maximum(load(scores, k * COLUMNS + lane), least))
