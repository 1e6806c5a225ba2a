"""Takes away the false rims that blur draws between a dark and a bright phase, in the tones of those between."""

import numpy as np

from treebrush.algorithms.compute.kernels import kernel
from treebrush.algorithms.compute.padded import MARGIN, PaddedArray
from treebrush.algorithms.compute.threads import parallel_map
from treebrush.algorithms.data.arrays import Floats, Labels
from treebrush.algorithms.decision import decide

# To the pixels on either side of a rim, in rows and columns.
ACROSS = (0, 2), (2, 0), (2, 2), (2, -2)
REACH = 2
LEAST_SIDE = 0.05  # of the way from one side's tone to the other's: nearer either end, a pixel is no rim


def drop_rims(scores: PaddedArray, guide: PaddedArray) -> None:
    """In place, each rim pixel takes the scores of the side that it is more like.

    It is on a rim if, across the steepest slope of `guide`, it lies between two pixels of other classes than its own.
    """
    labels = decide(scores, np.arange(scores.count))
    found = parallel_map(lambda band: _sources(labels, guide.data, *band), scores.bands())
    y, x, from_y, from_x = np.concatenate(found).T
    scores.pixels[y, x] = scores.pixels[from_y, from_x]


@kernel
def _sources(labels: Labels, guide: Floats, top: int, bottom: int) -> Labels:
    """Each rim pixel's row and column, and those of the side that it joins."""
    height, width = labels.shape
    found, count = np.empty(((bottom - top) * width, 4), np.int32), 0
    for y in range(max(top, REACH), min(bottom, height - REACH)):
        for x in range(REACH, width - REACH):
            own, steepest, way, share, between = labels[y, x], 0.0, (0, 0), 0.0, False
            for dy, dx in ACROSS:
                between |= (labels[y - dy, x - dx] != own) & (labels[y + dy, x + dx] != own)
            if not between:
                continue
            for dy, dx in ACROSS:
                rise, along = 0.0, 0.0
                for k in range(guide.shape[1]):
                    before = guide[y - dy, k, MARGIN + x - dx]
                    step = guide[y + dy, k, MARGIN + x + dx] - before
                    rise += step * step
                    along += step * (guide[y, k, MARGIN + x] - before)
                slope = rise / np.sqrt(dy * dy + dx * dx)
                if slope > steepest:
                    steepest, way, share = slope, (dy, dx), along / rise
            dy, dx = way
            if LEAST_SIDE < share < 1 - LEAST_SIDE and labels[y - dy, x - dx] != own != labels[y + dy, x + dx]:
                side = 1 if share > 0.5 else -1
                found[count, 0], found[count, 1] = y, x
                found[count, 2], found[count, 3] = y + side * dy, x + side * dx
                count += 1
    return found[:count].copy()
