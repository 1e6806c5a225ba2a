"""Chooses the samples of the strokes against which every pixel is compared."""

import numpy as np

from treebrush.algorithms.classifier.training_set import Teacher
from treebrush.algorithms.compute.kernels import kernel
from treebrush.algorithms.data.arrays import Array, Floats

UNUSUAL_SHARE = 0.25  # of each class's landmarks, so that one dab on a new kind of object gets its own
MANY_CLASSES = 32  # beyond so many even the least for each shrinks, since solving takes the cube of their number


def landmarks_of(points: Floats, teacher: Teacher, count: int, least: int) -> Floats:
    """Return about `count` of the teacher's points: each class's highest in rank, then those least like them."""
    each = max(count // teacher.classes, min(least, MANY_CLASSES * least // teacher.classes), 1)
    bounds = np.append(np.flatnonzero(teacher.order == 0), len(points))
    return points[_picks(np.ascontiguousarray(points.T), bounds, each, each - int(each * UNUSUAL_SHARE))]


@kernel
def _picks(columns: Floats, bounds: Array, each: int, by_rank: int) -> Array:
    picks, count = np.empty(each * len(bounds), np.intp), 0
    for index in range(len(bounds) - 1):
        first, size = bounds[index], bounds[index + 1] - bounds[index]
        nearest, squares = np.full(size, np.inf, np.float32), np.empty(size, np.float32)
        for turn in range(min(each, size)):
            pick = turn if turn < by_rank else int(nearest.argmax())
            picks[count], count = first + pick, count + 1
            squares[:] = 0
            for values in columns:
                own, centre = values[first:], values[first + pick]
                for at in range(size):
                    squares[at] += (own[at] - centre) * (own[at] - centre)
            for at in range(size):
                nearest[at] = min(nearest[at], squares[at])
    return picks[:count]
