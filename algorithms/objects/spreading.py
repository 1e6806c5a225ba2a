"""Lets numbered pixels spread through a set of others, each of which goes to the nearest along paths inside it."""

import numpy as np

from treebrush.algorithms.compute.kernels import kernel
from treebrush.algorithms.data.arrays import Array, Flags
from treebrush.algorithms.objects.runs import forward_steps


def spread(numbers: Array, room: Flags) -> Array:
    """Return int32 `numbers`, with the flagged zeros taken by the numbers above 0 that reach them.

    The time grows with the pixels taken, where scikit-image's watershed would queue every numbered pixel too.
    """
    padded, free = np.pad(numbers.astype(np.int32, copy=False), 1), np.pad(room & (numbers == 0), 1)
    steps = np.array(sorted(forward_steps(room.ndim, corners=True), key=np.count_nonzero))
    offsets = np.outer(steps @ (np.array(free.strides) // free.itemsize), [1, -1]).ravel()
    _spread(padded.ravel(), free.ravel(), np.flatnonzero(free), offsets, 2 * room.ndim)
    return padded[(slice(1, -1),) * room.ndim]


@kernel
def _spread(numbers: Array, free: Flags, waiting: Array, offsets: Array, sides: int) -> None:
    """The first `sides` offsets cross sides. Corners count in every other round, for nearly round fronts."""
    queue, taken = np.empty(len(waiting), np.int64), np.empty(len(waiting), np.int32)
    start = stop = rounds = 0
    for pixel in waiting:
        for offset in offsets:
            if numbers[pixel + offset] > 0:
                queue[stop], taken[stop], free[pixel] = pixel, numbers[pixel + offset], False
                stop += 1
                break
    for at in range(stop):
        numbers[queue[at]] = taken[at]
    while start < stop:
        end, rounds = stop, rounds + 1
        for count in (sides, len(offsets)):
            for pixel in queue[start:end]:
                for offset in offsets[:count]:
                    if free[pixel + offset]:
                        numbers[pixel + offset], free[pixel + offset] = numbers[pixel], False
                        queue[stop] = pixel + offset
                        stop += 1
            if rounds % 2 and stop > end:
                break
        start = end
