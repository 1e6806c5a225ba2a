"""Position: near a stroke, cells that look like it take its class wherever the experts would not give it.

A Gaussian process over place and appearance learns what the experts still get wrong on one slice's strokes. So a
dab mends the area that it lies in and fades with distance, and a stroke that the experts agree with adds nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from treebrush.algorithms.classifier.learning import Learner
from treebrush.algorithms.classifier.metric import Metric, MetricArrays, load_points
from treebrush.algorithms.classifier.model import KernelClassifier, Model
from treebrush.algorithms.classifier.regression import expanded, softmax_of, square_distances
from treebrush.algorithms.classifier.training_set import Teacher, TrainingSet, interleaved
from treebrush.algorithms.compute.grids import GridMap
from treebrush.algorithms.compute.kernels import inline, kernel
from treebrush.algorithms.compute.matrices import COLUMNS, ROWS, multiply, product, solved, zero_padded
from treebrush.algorithms.compute.padded import MARGIN, PaddedArray
from treebrush.algorithms.compute.simd import LANES, Lanes, fma, load, store
from treebrush.algorithms.compute.threads import parallel_map
from treebrush.algorithms.data.arrays import Array, Flags, Floats, Scalar
from treebrush.algorithms.features.stack import FeatureStack

USUAL_POSITION = 2.0  # the setting's automatic value
GAIN = 5.2  # log-score for each unit of the setting
REACH = 320.0  # pixels, at which a stroke's say has fallen to a quarter
COMPONENTS = 16
COMPONENT_POINTS = 512
ITERATIONS = 3
LANDMARKS = 128
MISTAKE_RANK = 4.0  # added to a sample's rank if the experts are wholly wrong on it
SOFTNESS = 0.18  # of the experts' scores, so that a narrow win still leaves something to learn
SURE_LEAD = 14.0  # of a wrong class's log-score over the painted one's
OVERTURN = 0.6  # for each unit beyond that
NOISE = 0.006
NEAR_WEIGHT = 0.32
NEAR_LOOKS = 0.17
NEAR_PLACE = 100.0


def appearance_of(learners: Sequence[Learner], teacher: Teacher) -> Metric:
    """Return the leading principal components of the self-trained experts' metrics.

    The context features hold the cells' means of the fine ones in the same places, so every metric can read them.
    """
    scaled = ((each.classifier.regression.metric, each.config.self_training) for each in learners)
    metric = Metric.joined([metric.stretched(training.appearance) for metric, training in scaled if training])
    count = COMPONENT_POINTS // len(teacher.overviews)
    points = metric.points(interleaved([each.context[:count] for each in teacher.overviews]))
    covariance = product(points.T, points)
    axes = np.eye(len(covariance))[:, np.argsort(-covariance.diagonal(), kind="stable")[:COMPONENTS]]
    for _ in range(ITERATIONS):  # LAPACK's own solver would wake BLAS's threads, which can stall for 50 ms
        axes = np.linalg.qr(product(covariance, axes)).Q
    return metric.turned(axes.T)


@dataclass(frozen=True, eq=False)
class Position:
    appearance: Metric
    places: Array  # (landmarks, 2), on the slice
    looks: Floats  # (landmarks, components)
    coefficients: Array  # (landmarks, classes)

    @classmethod
    def fit(cls, model: Model, sets: Sequence[TrainingSet]) -> "Position | None":
        """Learn from one slice's training sets. There is nothing to learn without samples."""
        sets = [each for each in sets if len(each.samples)]
        if not (sets and model.appearance):
            return None
        absent = ~np.isin(model.classes, [number for each in sets for number in each.strokes.counts])
        residuals = np.concatenate([_residuals(model, each, absent) for each in sets])
        ranks = np.concatenate([each.samples.ranks for each in sets]) + MISTAKE_RANK * residuals.max(axis=1).clip(0, 1)
        picks = np.argsort(-ranks, kind="stable")[:LANDMARKS]
        places = np.concatenate([np.column_stack([s.samples.rows, s.samples.columns]) + s.corner for s in sets])[picks]
        looks = model.appearance.points(np.concatenate([each.context for each in sets])[picks])
        apart = sum(np.square(np.subtract.outer(along, along) / REACH) for along in places.T)
        covariance = _covariance.py_func(square_distances(looks), apart) + NOISE * np.eye(len(picks))  # type: ignore[attr-defined]
        return cls(model.appearance, places, looks, solved(covariance, GAIN * residuals[picks].astype(float)))

    def scores(self, features: FeatureStack, corner: tuple[int, int] = (0, 0)) -> GridMap:
        """Return the log-scores on the cells of a stack whose own corner lies at `corner` on the slice."""
        grid, values = features.context.grid, features.context.values
        out = PaddedArray.empty(grid.shape, self.coefficients.shape[1])
        places = zero_padded((self.places - corner - (grid.top, grid.left)) / REACH, ROWS)
        landmarks, coefficients = zero_padded(expanded(self.looks), ROWS), zero_padded(self.coefficients.T, ROWS, ROWS)
        arguments = self.appearance.arrays, landmarks, places, np.float32(grid.step / REACH), coefficients, out.data
        parallel_map(lambda band: _score(values.data, *arguments, *band), out.bands(4))
        return GridMap(grid, out)


def scores_on(model: Model, painted: TrainingSet) -> Floats:
    """Return the experts' weighted (samples, classes) log-scores on a training set's samples."""
    scores = np.zeros((len(painted.samples), len(model.classes)), np.float32)
    for expert in model.experts:
        if expert.weight and isinstance(expert.classifier, KernelClassifier):
            scores += expert.weight * expert.classifier.sample_scores(painted.fine, painted.context)
    return scores


def _residuals(model: Model, painted: TrainingSet, absent: Flags) -> Floats:
    """Return what each sample's scores lack: a soft margin, and enough to overturn even a sure mistake."""
    scores, own = scores_on(model, painted), painted.samples.numbers[:, None] == model.classes
    leads = scores - scores[own][:, None]
    ahead = np.maximum(leads - SURE_LEAD, 0)
    # A margin over a class that has no stroke here would have nothing to balance it, and would flood the slice.
    leads[absent & (leads < 0)] = -np.inf
    return own - softmax_of(SOFTNESS * leads) + OVERTURN * (own * ahead.max(axis=1, keepdims=True) - ahead)


@inline
def _covariance(unlike: Lanes, apart: Lanes) -> Lanes:
    """From the square distances in looks and in place: a wide, choosy kernel plus a narrow, lenient one."""
    wide, narrow = unlike + apart + 1, unlike * NEAR_LOOKS + apart * NEAR_PLACE + 1
    wide, narrow = wide * wide, narrow * narrow
    return (narrow + wide * NEAR_WEIGHT) / (wide * narrow)


@kernel
def _score(
    features: Array, metric: MetricArrays, landmarks: Floats, places: Floats, step: Scalar,
    coefficients: Floats, out: Floats, top: int, bottom: int,
) -> None:  # fmt: skip
    _, classes, pitch = out.shape
    points, alike = np.ones((landmarks.shape[1], COLUMNS), np.float32), np.empty((len(landmarks), COLUMNS), np.float32)
    scratch, scores = (
        np.empty((len(metric[0]), COLUMNS), np.float32),
        np.empty((len(coefficients), COLUMNS), np.float32),
    )
    columns = (np.arange(pitch) - MARGIN).astype(np.float32) * step
    for y in range(top, bottom):
        for x in range(MARGIN, pitch - MARGIN, COLUMNS):
            load_points(features, y, x, metric, scratch, points)
            multiply(landmarks, points, 1.0, False, alike)
            for index in range(len(landmarks)):
                down = np.float32(y) * step - places[index, 0]
                for lane in range(0, COLUMNS, LANES):
                    across, at = load(columns, x + lane) - places[index, 1], index * COLUMNS + lane
                    store(alike, at, _covariance(load(alike, at) - 1, fma(across, across, down * down)))
            multiply(coefficients, alike, -np.inf, False, scores)
            for k in range(classes):
                for lane in range(0, COLUMNS, LANES):
                    store(out, (y * classes + k) * pitch + x + lane, load(scores, k * COLUMNS + lane))
