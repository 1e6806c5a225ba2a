"""Takes away the specks that the field leaves along edges, where it hardly smooths. Each would count as an object."""

import numpy as np

from treebrush.algorithms.compute.kernels import inline, kernel
from treebrush.algorithms.compute.padded import MARGIN, PaddedArray
from treebrush.algorithms.compute.simd import LANES, absolute, load, total
from treebrush.algorithms.compute.threads import parallel_map
from treebrush.algorithms.data.arrays import Array, Floats, Labels

LARGEST = 8  # pixels
# A speck stays if one of its marginals is this high, as a real dot's or a painted pixel's is. It needs the second
# value if it lies between two other classes, where blur makes any tone.
SURE, SURE_BETWEEN = 0.7, 0.97


def drop_specks(mask: Labels, marginals: PaddedArray) -> None:
    """In place, each takes the class and marginals of a pixel of the commonest class around it. 0 is no data."""
    found = parallel_map(lambda band: _sources(mask, marginals.data, *band), marginals.bands())
    y, x, from_y, from_x = np.concatenate(found).T
    mask[y, x], marginals.pixels[y, x] = mask[from_y, from_x], marginals.pixels[from_y, from_x]


@kernel
def _sources(mask: Labels, marginals: Floats, top: int, bottom: int) -> Array:
    """For the specks that begin in these rows: each pixel's row and column, and those of the pixel that it copies."""
    width = mask.shape[1]
    found, count = np.empty(((bottom - top + LARGEST) * width, 4), np.int32), 0
    own, around = np.empty((LARGEST, 2), np.intp), np.empty((8 * LARGEST + 1, 2), np.intp)
    for y in range(top, bottom):
        for start in range(0, width, LANES):
            at = y * width + start
            if y and start + LANES <= width:
                here = load(mask, at)
                if start and total(absolute((here - load(mask, at - 1)) * (here - load(mask, at - width)))) == 0:
                    continue  # each of these pixels continues an object from the left or from above
            for x in range(start, min(width, start + LANES)):
                number = mask[y, x]
                if not number or (x and mask[y, x - 1] == number) or (y and mask[y - 1, x] == number):
                    continue
                size, beside = _flood(mask, y, x, own, around)
                source = _source(mask, marginals, own[:size], around[:beside]) if beside else -1
                for index in range(size if source >= 0 else 0):
                    found[count, 0], found[count, 1] = own[index, 0], own[index, 1]
                    found[count, 2], found[count, 3] = around[source, 0], around[source, 1]
                    count += 1
    return found[:count].copy()


@inline
def _flood(mask: Labels, y: int, x: int, own: Array, around: Array) -> tuple[int, int]:
    """Lists an object's pixels and those with data beside them; none if it is too large or begins before (y, x)."""
    height, width = mask.shape
    own[0, 0], own[0, 1], size, done, beside = y, x, 1, 0, 0
    while done < size:
        row, column = own[done, 0], own[done, 1]
        done += 1
        for v in range(max(0, row - 1), min(height, row + 2)):
            for u in range(max(0, column - 1), min(width, column + 2)):
                if mask[v, u] != mask[y, x]:
                    around[beside, 0], around[beside, 1] = v, u
                    beside += mask[v, u] != 0
                    continue
                known = False
                for index in range(size):
                    known |= own[index, 0] == v and own[index, 1] == u
                if not known:
                    if size == LARGEST or (v, u) < (y, x):
                        return 0, 0
                    own[size, 0], own[size, 1] = v, u
                    size += 1
    return size, beside


@inline
def _source(mask: Labels, marginals: Floats, own: Array, around: Array) -> int:
    """The place in `around` of the pixel to copy, or -1 if the speck stays."""
    best, most, surest = 0, 0, 0.0
    for index in range(len(around)):
        votes = 0
        for other in range(len(around)):
            votes += mask[around[other, 0], around[other, 1]] == mask[around[index, 0], around[index, 1]]
        if votes > most:
            best, most = index, votes
    for index in range(len(own)):
        for k in range(marginals.shape[1]):
            surest = max(surest, marginals[own[index, 0], k, MARGIN + own[index, 1]])
    return best if surest < (SURE if most == len(around) else SURE_BETWEEN) else -1
