"""Pseudo-labels: the classes that the Markov field gives to unlabelled pixels after a first fitting.

Unlike the strokes, they reach the regions' edges and hold each class in its true share.
"""

from collections.abc import Sequence

import numpy as np

from treebrush.algorithms.classifier.model import Expert
from treebrush.algorithms.classifier.regression import softmax_of
from treebrush.algorithms.classifier.training_set import OVERVIEW_STEP, Overview, TrainingSet, interleaved
from treebrush.algorithms.compute.grids import GridMap, PointGrid, posteriors_of
from treebrush.algorithms.compute.padded import PaddedArray
from treebrush.algorithms.data.arrays import Array, Floats
from treebrush.algorithms.data.settings import Settings
from treebrush.algorithms.field.combination import combine

# Faint evidence and strong smoothing make the field an edge-aware average, which is then sharpened.
FIELD = Settings(smoothing=8.4, edge_sensitivity=20, evidence=0.0095, repetitions=2)
SHARPNESS = 34.0
CONFIDENCE_POWER = 6.7  # a doubtful pseudo-label weighs far less
BALANCE_POWER = 0.7  # and a rare class's a little more
LEAST_SHARE = 0.03

# A class is a little likelier within a Gaussian around its strokes.
SPREAD_WEIGHT = 0.14
SPREAD_VARIANCES = 3.6  # times that of the strokes
LEAST_SPREAD = 14.0  # pixels
SPREAD_DOUBT = 0.063


def pseudo_labels(
    sets: Sequence[TrainingSet], experts: Sequence[Expert], classes: Array, count: int
) -> tuple[Floats, Array]:
    """Return the probabilities and weights of each overview's first `count` points."""
    found = [_smoothed(each, each.overview, experts, classes)[:count] for each in sets if each.overview]
    labels = softmax_of(SHARPNESS * np.log(interleaved(found) + 1e-4))
    rarity = np.einsum("nk,k->n", labels, 1 / (len(classes) * labels.mean(axis=0) + LEAST_SHARE))
    return labels, labels.max(axis=1) ** CONFIDENCE_POWER * rarity**BALANCE_POWER / np.float64(len(labels))


def _smoothed(painted: TrainingSet, overview: Overview, experts: Sequence[Expert], classes: Array) -> Floats:
    features = overview.features
    grid = features.fine.grid
    terms = [(expert.weight, expert.classifier.scores(features)) for expert in experts if expert.weight]
    terms.append((SPREAD_WEIGHT, _spread(painted, grid, classes)))
    evidence = posteriors_of(terms, grid, FIELD.evidence * grid.step / OVERVIEW_STEP)
    return combine(evidence, features.edges, FIELD).at(overview.rows, overview.columns)


def _spread(painted: TrainingSet, grid: PointGrid, classes: Array) -> GridMap:
    """Return the log-probabilities of the classes by place alone. One that is painted elsewhere may be anywhere."""
    coarse = PointGrid(grid.top, grid.left, 3 * grid.step, (grid.shape[0] // 3 + 1, grid.shape[1] // 3 + 1))
    samples, (rows, columns) = painted.samples, coarse.coordinates
    here, starts, counts = np.unique(samples.numbers, return_index=True, return_counts=True)
    ys, xs = samples.rows.astype(float), samples.columns.astype(float)
    y, x, yy, xx, xy = (
        np.add.reduceat(v, starts)[:, None, None] / counts[:, None, None] for v in (ys, xs, ys**2, xs**2, ys * xs)
    )
    yy, xx = (SPREAD_VARIANCES * variance + LEAST_SPREAD**2 for variance in (yy - y * y, xx - x * x))
    xy, dy, dx = SPREAD_VARIANCES * (xy - y * x), rows[:, None] - y, columns - x
    determinant = yy * xx - xy * xy
    logs = -((xx * dy * dy - 2 * xy * dy * dx + yy * dx * dx) / determinant + np.log(determinant)) / 2
    shares = np.full((*coarse.shape, len(classes)), 1 / max(1, len(here)))
    if len(here):
        shares[..., np.searchsorted(classes, here)] = softmax_of(logs.transpose(1, 2, 0))
    return GridMap(coarse, PaddedArray.of(np.log(shares + SPREAD_DOUBT)))
