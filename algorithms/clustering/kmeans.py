"""K-means: the paper's single pass of transfers, and the nearest centre."""

import numpy as np

from treebrush.algorithms.clustering.moments import Moments, renumbered
from treebrush.algorithms.compute.kernels import kernel
from treebrush.algorithms.compute.threads import check_cancelled, parallel_map, spans
from treebrush.algorithms.data.arrays import Array, Floats

POINTS_PER_JOB = 1 << 16


def transfer_pass(points: Floats, labels: Array) -> Array:
    """Move each point in turn to the cluster where it lowers the squared error most (equations 9.40 to 9.47).

    Both centres follow at once, and no cluster is emptied. O(n k d).
    """
    moments, labels = Moments.of(points, labels), labels.astype(np.intp)
    centres = np.ascontiguousarray(moments.centres.T)
    for start, stop in spans(len(points), POINTS_PER_JOB):
        check_cancelled()
        _transfer(points[start:stop], labels[start:stop], centres, moments.sizes)
    return labels


def settled(points: Floats, labels: Array, rounds: int) -> Array:
    """Return the labels after this many rounds of Lloyd's algorithm."""
    for _ in range(rounds):
        labels = renumbered(nearest(points, Moments.of(points, labels).centres))
    return labels


def nearest(points: Floats, centres: Array, classes: Array | None = None, owners: Array | None = None) -> Array:
    """Return each point's nearest centre. With `classes`, only the centres of the point's class count."""
    found = np.empty(len(points), np.intp)
    given = np.zeros(len(points), np.uint8) if classes is None else classes.astype(np.uint8, copy=False)
    arguments = centres.astype(np.float32), np.zeros(len(centres), np.intp) if owners is None else owners
    jobs = [slice(*span) for span in spans(len(points), POINTS_PER_JOB)]
    parallel_map(lambda job: _nearest(np.ascontiguousarray(points[job]), given[job], *arguments, found[job]), jobs)
    return found


@kernel
def _nearest(points: Floats, classes: Array, centres: Floats, owners: Array, found: Array) -> None:
    for i in range(len(points)):
        least, found[i] = np.float32(np.inf), 0
        for k in range(len(centres)):
            if owners[k] == classes[i]:
                square = np.float32(0)
                for a in range(points.shape[1]):
                    square += (points[i, a] - centres[k, a]) ** 2
                if square < least:
                    least, found[i] = square, k


@kernel
def _transfer(points: Floats, labels: Array, centres: Array, sizes: Array) -> None:
    """Make the transfers in place. `centres` is (d, k)."""
    depth, count = centres.shape
    squares, joining = np.empty(count), sizes / (sizes + 1)
    for i in range(len(points)):
        own = labels[i]
        if sizes[own] == 1:
            continue
        squares[:] = 0
        for a in range(depth):
            for k in range(count):
                squares[k] += (points[i, a] - centres[a, k]) ** 2
        best, least = own, squares[own] * sizes[own] / (sizes[own] - 1)
        for k in range(count):
            if squares[k] * joining[k] < least and k != own:
                best, least = k, squares[k] * joining[k]
        if best != own:
            labels[i] = best
            for k, change in ((own, -1), (best, 1)):
                sizes[k] += change
                joining[k] = sizes[k] / (sizes[k] + 1)
                for a in range(depth):
                    centres[a, k] += change * (points[i, a] - centres[a, k]) / sizes[k]
