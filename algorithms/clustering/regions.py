"""Wide regions of one texture: many small clusters on the grid, merged by their Mahalanobis distance."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from treebrush.algorithms.clustering.grid import SIDE, FeatureGrid, slow_components
from treebrush.algorithms.clustering.kmeans import settled
from treebrush.algorithms.clustering.merging import Costs, merge, merges
from treebrush.algorithms.clustering.moments import Moments, renumbered
from treebrush.algorithms.data.arrays import Array, Floats

# The first clusters
SEEDS = 6  # a side
COMPACTNESS = 16.0  # how many deviations of a feature count as much as crossing the image
ROUNDS = 8

# Moving the boundaries, each time that merging has cut the count to this share
REVISED_AT = 0.7
LEAST_VARIANCE = 0.02
REACH, FAR_CHANCE = 3.0, 0.01  # a cluster is unlikely beyond this many points from where it lies
TEMPERATURE = 2.0
SMOOTHING = 2.0

# The cost of a merge
RIDGE = 0.2
NEAR = 4.0  # squared distances well above this count by their logarithm
SIZE_POWER, BOUNDARY_POWER = 0.7, 0.3
LEAST_BOUNDARY = 0.001  # of a side, for clusters that do not touch

# Merging stops at this share of the dearest merge's cost; the share grows a little with the count, so that a photo
# in which everything differs from everything still gets few classes.
STOP, USUAL_COUNT, CROWDING = 0.38, 5, 0.25
ALIKE = 6.0  # regions nearer than this squared distance are one class, wherever they lie

MOST_PARTS = 20


@dataclass(frozen=True, eq=False)
class Regions:
    grid: FeatureGrid
    points: Floats  # (n, components)
    classes: Array  # (n,): the suggested ones
    parts: Array  # (n,): a finer clustering
    strength: float  # the cost of the dearest merge: low where the image is the same all over

    @classmethod
    def of(cls, grid: FeatureGrid, features: Floats) -> "Regions":
        points, ratios = slow_components(grid, features)
        labels = _seeded(grid, points, ratios)
        history: list[tuple[Array, float]] = []  # each clustering, and the cost of the merge that ended it
        while labels.any():
            labels = revised = _revised(grid, points, labels)
            count = revised.max() + 1
            steps = merges(count, merge_costs(grid, points, revised))
            for groups, cost in islice(steps, count - int(REVISED_AT * count)):
                history.append((labels, cost))
                labels = groups[revised]
        strength = max((cost for _, cost in history), default=0.0)
        stop = STOP * strength
        stops = (each for each, cost in history if cost > stop * ((each.max() + 1) / USUAL_COUNT) ** CROWDING)
        classes = next(stops, labels)
        parts = next((each for each, _ in history if each.max() < MOST_PARTS), labels)
        return cls(grid, points, _alike_joined(points, classes), parts, float(strength))


def merge_costs(grid: FeatureGrid, points: Floats, labels: Array) -> Costs:
    """Return merge costs, which are high for clusters that differ, are large, and share a short boundary."""
    leaves, (first, second) = Moments.of(points, labels), grid.neighbours
    counts = np.bincount(labels[first] * len(leaves) + labels[second], minlength=len(leaves) ** 2)
    contacts = counts.reshape(len(leaves), -1) / SIDE

    def costs(groups: Array) -> Array:
        moments, member = leaves.joined(groups), np.eye(groups.max() + 1)[groups]
        boundaries = member.T @ (contacts + contacts.T) @ member
        sizes = 1 / (1 / moments.sizes[:, None] + 1 / moments.sizes) / len(labels)
        differences = np.log1p(_squared_mahalanobis(moments) / NEAR)
        return differences * sizes**SIZE_POWER / np.maximum(boundaries, LEAST_BOUNDARY) ** BOUNDARY_POWER

    return costs


def _squared_mahalanobis(moments: Moments) -> Array:
    """Return the distance between each two centres, under the mean of their two covariances."""
    first, second = np.triu_indices(len(moments), 1)
    gaps, covariances = moments.centres[first] - moments.centres[second], moments.covariances
    shared = (covariances[first] + covariances[second]) / 2 + RIDGE * np.eye(gaps.shape[1])
    squares = np.zeros((len(moments), len(moments)))
    squares[first, second] = (gaps * np.linalg.solve(shared, gaps[..., None])[..., 0]).sum(axis=1)
    return squares + squares.T


def _seeded(grid: FeatureGrid, points: Floats, ratios: Array) -> Array:
    """Run K-means on the features and the position, from a lattice. Noisy components weigh less."""
    signal = np.maximum(0, 1 - 1 / np.maximum(ratios, 1)).astype(np.float32)
    places, shape = grid.places, np.array(grid.known.shape)
    rows, columns = (places * np.rint(shape * SEEDS / SIDE).astype(np.intp) // shape).T
    joint = np.column_stack([grid.blurred(points * signal, 1), places * (COMPACTNESS / SIDE)]).astype(np.float32)
    return settled(joint, renumbered(rows * (columns.max() + 1) + columns), ROUNDS)


def _revised(grid: FeatureGrid, points: Floats, labels: Array) -> Array:
    """Give each point the nearby cluster that its neighbourhood fits best, under one covariance for all."""
    moments = Moments.of(points, labels)
    pooled = np.average(moments.covariances, axis=0, weights=moments.sizes)
    weights = np.linalg.solve(pooled + LEAST_VARIANCE * np.eye(len(pooled)), moments.centres.T)
    scores = points @ weights - 0.5 * (moments.centres.T * weights).sum(axis=0)
    scores += np.log(grid.blurred(np.eye(len(moments), dtype=np.float32)[labels], REACH) + FAR_CHANCE)
    chances = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -60) / TEMPERATURE).astype(np.float32)
    return renumbered(grid.blurred(chances / chances.sum(axis=1, keepdims=True), SMOOTHING).argmax(axis=1))


def _alike_joined(points: Floats, labels: Array) -> Array:
    moments = Moments.of(points, labels)
    tree = merge(len(moments), lambda groups: _squared_mahalanobis(moments.joined(groups)))
    return tree.groups[tree.count_before(ALIKE) - 1][labels]
