"""Position: a class is likelier where its strokes can be reached without crossing other classes."""

import numpy as np

from treebrush.algorithms.compute.kernels import kernel
from treebrush.algorithms.compute.padded import PaddedArray
from treebrush.algorithms.compute.simd import LANES, fma, load, minimum, splat, store
from treebrush.algorithms.data.arrays import Array, Floats
from treebrush.algorithms.evidence import Layer, blend
from treebrush.algorithms.model import Scores
from treebrush.algorithms.scene import Painting

ROUNDS = 2  # down and up the grid; each round lets a path turn back once more
FAR = 1e6
LEAST_COST = 0.005  # of a step through pixels that look just like the class
REACH = 3.0  # the cost at which the penalty begins to level off
# Beyond the nearest class's. Below what the networks can say, so an object that is plainly of a class survives.
GREATEST_PENALTY = 1.0


def nearness(painting: Painting, scores: Scores) -> Layer:
    """Log-scores of -log(1 + D / REACH), D being the geodesic distance to each class's strokes.

    `scores` are those of the painting's overview.
    """
    overview, teacher, classes = painting.overview, painting.teacher, scores.model.classes
    costs = (1 + LEAST_COST) - blend(scores.sources(), overview.region).pixels
    labels = np.searchsorted(classes, teacher.numbers)
    near = PaddedArray.of(-np.log1p(geodesic_distances(costs, *teacher.on(overview.region), labels) / REACH))
    np.maximum(near.data - near.data.max(axis=1, keepdims=True), -GREATEST_PENALTY, out=near.data)
    # A class that is painted only on other images may be anywhere in this one.
    near.data[:, np.bincount(labels, minlength=len(classes)) == 0] = 0
    return Layer.on(overview.region, near)


def geodesic_distances(costs: Array, rows: Array, columns: Array, labels: Array) -> Floats:
    """For (h, w, m) costs of a step, each class's cheapest way from its own seeds, by raster scans."""
    height, width, classes = costs.shape
    distances = np.empty_like(costs)
    for first in range(0, classes, LANES):
        count = min(LANES, classes - first)
        framed, reach = (
            np.ones((height + 2, width + 2, LANES), np.float32),
            np.full((height + 2, width + 2, LANES), FAR, np.float32),
        )
        framed[1:-1, 1:-1, :count] = costs[..., first : first + count]
        seeded = (labels >= first) & (labels < first + count)
        reach[rows[seeded] + 1, columns[seeded] + 1, labels[seeded] - first] = 0
        _scan(framed, reach)
        distances[..., first : first + count] = reach[1:-1, 1:-1, :count]
    return distances


@kernel
def _scan(costs: Floats, reach: Floats) -> None:
    height, width, _ = costs.shape
    for turn in range(2 * ROUNDS):
        way = 1 - 2 * (turn % 2)
        behind, beside = -way * width * LANES, way * LANES
        for row in range(1, height - 1):
            at = ((row if way > 0 else height - 1 - row) * width + (1 if way > 0 else width - 2)) * LANES
            last = splat(FAR)
            for _ in range(width - 2):
                cost, above = load(costs, at), at + behind
                slanted = fma(cost, 1.4142135, minimum(load(reach, above - beside), load(reach, above + beside)))
                last = minimum(minimum(minimum(load(reach, at), slanted), load(reach, above) + cost), last + cost)
                store(reach, at, last)
                at += beside
