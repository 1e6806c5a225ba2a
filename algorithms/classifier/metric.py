"""How far apart two pixels are: a few features or differences of features, each on a scale of its own."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from treebrush.algorithms.classifier.training_set import Overview, Teacher
from treebrush.algorithms.compute.kernels import inline
from treebrush.algorithms.compute.matrices import COLUMNS, ROWS, multiply, product, zero_padded
from treebrush.algorithms.compute.simd import LANES, fma, load, prefetch, splat, store
from treebrush.algorithms.data.arrays import Array, Floats
from treebrush.algorithms.features.structure import UNIT

NONE = -1
LEAST_VARIANCE, LEAST_NOISE = 1e-5 * UNIT**2, 1e-7 * UNIT**2

MetricArrays = tuple[Array, Array, Floats, Floats, Floats]


class Input(NamedTuple):
    feature: int  # its place in the catalogue
    less: int  # the feature that is subtracted, or NONE
    importance: float
    scale: float = 0.0  # the feature's


@dataclass(frozen=True)
class Scaling:
    """An input counts by its importance, over a mix of three variances.

    The measure is the classes' own noise rather than the whole image's spread, which would drown two close classes
    beside a remote one.
    """

    nearby: float  # the median square difference between pixels a little apart
    within: float  # the variance within the painted classes
    overall: float  # the variance over the image
    length: float  # the distance at which two pixels are half alike
    spread_power: float  # 1 measures that length by the image's whole spread, and 0 by the noise
    most_inputs: int
    # If set, the noise within the classes counts for at most this many times that nearby. A class of several flat
    # phases has a great variance, and yet each of its phases is narrow.
    cap: float | None = None
    # If set, the channels' noise is decorrelated, with this share of shrinkage: light that they share then drops out.
    shrinkage: float | None = None


@dataclass(frozen=True, eq=False)
class Metric:
    """point = (features[plus] - features[minus]) * scales + offsets, and then turned by `axes` if there are any."""

    plus: Array
    minus: Array
    scales: Floats
    offsets: Floats
    axes: Floats = field(default_factory=lambda: np.empty((0, 0), np.float32))  # (a multiple of ROWS, inputs)

    @classmethod
    def fit(cls, inputs: tuple[Input, ...], scaling: Scaling, teacher: Teacher, on_cells: bool) -> "Metric":
        """Keep and scale the inputs that vary most for their noise."""
        plus, minus, importances, blurs = (np.array(column) for column in zip(*inputs, strict=True))
        raw = cls(plus, minus, np.ones(len(plus), np.float32), np.zeros(len(plus), np.float32))
        means, variances, nearby = zip(*(_statistics(raw, inputs, o, on_cells) for o in teacher.overviews), strict=True)
        overall = np.mean(variances, axis=0) + np.var(means, axis=0) + LEAST_VARIANCE
        values = raw.points(teacher.context if on_cells else teacher.fine)
        deviations = values - teacher.class_means(values)[np.cumsum(teacher.order == 0) - 1]
        within = np.einsum("n,nk,nk->k", teacher.weights, deviations, deviations)
        if scaling.cap:
            within = 1 / (1 / (scaling.cap * np.mean(nearby, axis=0) + LEAST_NOISE) + 1 / (within + LEAST_NOISE))
        noise = scaling.nearby * np.mean(nearby, axis=0) + scaling.within * within + scaling.overall * overall
        weights = importances / (noise * importances.sum())
        kept = np.sort(np.argsort(-weights * overall, kind="stable")[: scaling.most_inputs])
        spread = (weights * overall)[kept].sum()
        scales = (np.sqrt(weights[kept] / spread**scaling.spread_power) / scaling.length).astype(np.float32)
        metric = cls(plus[kept], minus[kept], scales, -scales * np.mean(means, axis=0)[kept])
        if scaling.shrinkage is None or len(set(blurs[kept])) == len(kept):
            return metric
        whitening = _whitening(deviations[:, kept], teacher.weights, blurs[kept], scaling.shrinkage)
        return metric.turned(whitening * scales[:, None] / scales)

    def turned(self, axes: Array) -> "Metric":
        return replace(self, axes=zero_padded(axes, ROWS))

    @classmethod
    def joined(cls, parts: Sequence["Metric"]) -> "Metric":
        columns = zip(*((each.plus, each.minus, each.scales, each.offsets) for each in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def stretched(self, factor: float) -> "Metric":
        return replace(self, scales=self.scales * np.float32(factor), offsets=self.offsets * np.float32(factor))

    def points(self, features: Array) -> Floats:
        """Return the (n, inputs) points of (n, features) samples."""
        values = features[:, self.plus].astype(np.float32) - features[:, self.minus] * (self.minus != NONE)
        values = values * self.scales + self.offsets
        return product(self.axes, values.T).T if len(self.axes) else values

    @property
    def arrays(self) -> MetricArrays:
        """The metric as `load_points` takes it."""
        return self.plus.astype(np.intp), self.minus.astype(np.intp), self.scales, self.offsets, self.axes


def _statistics(raw: Metric, inputs: tuple[Input, ...], overview: Overview, on_cells: bool) -> tuple[Floats, ...]:
    """Return each input's mean, its variance, and the median square of its change over a short way."""
    if inputs not in overview.statistics:
        pair = (overview.context, overview.context_nearby) if on_cells else (overview.fine, overview.fine_nearby)
        here, nearby = map(raw.points, pair)
        overview.statistics[inputs] = here.mean(axis=0), here.var(axis=0), np.median(np.square(here - nearby), axis=0)
    return overview.statistics[inputs]


def _whitening(deviations: Array, weights: Array, together: Array, shrinkage: float) -> Array:
    """Return the matrix that makes the noise of inputs with the same `together` independent, at its own size."""
    covariance = np.einsum("n,ni,nj->ij", weights, deviations, deviations) + LEAST_NOISE * np.eye(len(together))
    sizes = np.sqrt(covariance.diagonal())
    correlation = covariance / np.outer(sizes, sizes) * (together[:, None] == together)
    correlation = (1 - shrinkage) * correlation + shrinkage * np.eye(len(sizes))
    return np.linalg.inv(np.linalg.cholesky(correlation)) * sizes[:, None] / sizes


@inline
def load_points(features: Array, y: int, x: int, metric: MetricArrays, scratch: Floats, out: Floats) -> None:
    """Put the points of COLUMNS pixels into the first rows of `out`, and their square lengths into the next.

    `scratch` has a row for each input.
    """
    plus, minus, scales, offsets, axes = metric
    _, count, pitch = features.shape
    inputs = scratch if len(axes) else out
    for k in range(len(plus)):
        at = (y * count + plus[k]) * pitch + x
        prefetch(features, at + count * pitch)
        left, right = load(features, at), load(features, at + LANES)
        if minus[k] != NONE:
            at += (minus[k] - plus[k]) * pitch
            prefetch(features, at + count * pitch)
            left, right = left - load(features, at), right - load(features, at + LANES)
        store(inputs, k * COLUMNS, fma(left, scales[k], offsets[k]))
        store(inputs, k * COLUMNS + LANES, fma(right, scales[k], offsets[k]))
    size = len(axes) or len(plus)
    if len(axes):
        multiply(axes, scratch, -np.inf, False, out[:size])
    left = right = splat(0)
    for k in range(size):
        first, second = load(out, k * COLUMNS), load(out, k * COLUMNS + LANES)
        left, right = fma(first, first, left), fma(second, second, right)
    store(out, size * COLUMNS, left)
    store(out, size * COLUMNS + LANES, right)
