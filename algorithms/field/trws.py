"""TRW-S, the thesis's rival: sequential tree-reweighted message passing on the lattice (Kolmogorov 2006).

It minimises the Gibbs energy: the sum of -log p over the pixels, plus `smoothing` for each pair of
4-neighbours whose classes differ. The trees are the rows and the columns.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from treebrush.algorithms.compute.kernels import kernel
from treebrush.algorithms.data.arrays import Array, Floats
from treebrush.algorithms.field.trees import FLOOR

MOST_ITERATIONS = 100
# It stops once an iteration raises the bound by less than this for each pixel.
TOLERANCE = 1e-5

# Where a pixel's messages come from. Flipping the lowest bit gives the opposite side.
LEFT, RIGHT, ABOVE, BELOW = range(4)


@dataclass(frozen=True, eq=False)
class Iteration:
    labels: Array  # (H, W), classes from 0: the lowest in energy so far
    energy: float
    bound: float  # no labelling has less energy


def costs_of(posteriors: Floats) -> Array:
    """(H, W, m) energies from (H, m, W) posteriors."""
    return -np.log(np.maximum(posteriors, FLOOR).transpose(0, 2, 1).astype(np.float64, order="C"))


def gibbs_energy(costs: Array, labels: Array, smoothing: float) -> float:
    borders = np.count_nonzero(labels[1:] != labels[:-1]) + np.count_nonzero(labels[:, 1:] != labels[:, :-1])
    return float(np.take_along_axis(costs, labels[..., None], axis=2).sum() + smoothing * borders)


def trws(posteriors: Floats, smoothing: float, tolerance: float = TOLERANCE) -> Iterator[Iteration]:
    """One forward and one backward pass at a time, each O(H W m), until the bound stalls. `posteriors` is (H, m, W)."""
    if smoothing < 0:
        raise ValueError("TRW-S needs a smoothing of 0 or more.")
    costs = costs_of(posteriors)
    height, width, classes = costs.shape
    messages = np.zeros((height, width, 4, classes))
    best = Iteration(costs.argmin(axis=2), np.inf, -np.inf)
    for _ in range(MOST_ITERATIONS):
        _pass(costs, messages, float(smoothing), 1)
        bound = _pass(costs, messages, float(smoothing), -1)
        labels = _decide(costs, messages, float(smoothing))
        energy, gain = gibbs_energy(costs, labels, smoothing), bound - best.bound
        best = Iteration(labels if energy < best.energy else best.labels, min(energy, best.energy), bound)
        yield best
        if min(gain, best.energy - bound) < tolerance * height * width:
            return


@kernel
def _pass(costs: Array, messages: Array, smoothing: float, step: int) -> float:
    """Send along the rows and columns in raster order, or against it. Returns the sum of the chains' least energies."""
    height, width, classes = costs.shape
    half, sent = np.empty(classes), np.empty(classes)
    bound = 0.0
    for row in range(height):
        for column in range(width):
            y, x = (row, column) if step > 0 else (height - 1 - row, width - 1 - column)
            for k in range(classes):
                heard = (
                    messages[y, x, LEFT, k]
                    + messages[y, x, RIGHT, k]
                    + messages[y, x, ABOVE, k]
                    + messages[y, x, BELOW, k]
                )
                half[k] = (costs[y, x, k] + heard) / 2  # a pixel lies on two chains
            for to_y, to_x, first_side in ((y, x + step, LEFT), (y + step, x, ABOVE)):
                side = first_side + (step > 0)
                least = np.inf
                for k in range(classes):
                    sent[k] = half[k] - messages[y, x, side, k]  # no message ever comes from outside the image
                    least = min(least, sent[k])
                bound += least
                if 0 <= to_y < height and 0 <= to_x < width:
                    for k in range(classes):
                        messages[to_y, to_x, side ^ 1, k] = min(sent[k] - least, smoothing)
    return bound


@kernel
def _decide(costs: Array, messages: Array, smoothing: float) -> Array:
    """Each pixel's best class, given the classes before it and the messages from after it."""
    height, width, classes = costs.shape
    labels = np.zeros((height, width), np.intp)
    for y in range(height):
        for x in range(width):
            least = np.inf
            for k in range(classes):
                borders = (x > 0 and labels[y, x - 1] != k) + (y > 0 and labels[y - 1, x] != k)
                energy = costs[y, x, k] + messages[y, x, RIGHT, k] + messages[y, x, BELOW, k] + smoothing * borders
                if energy < least:
                    least, labels[y, x] = energy, k
    return labels
