"""Fills polygons."""

from collections.abc import Iterator, Sequence

import numpy as np

from treebrush.algorithms.compute.threads import spans
from treebrush.algorithms.data.arrays import Array, Flags
from treebrush.algorithms.data.region import Region

BAND = 256  # rows


def filled(rings: Sequence[Array], shape: Sequence[int]) -> Iterator[tuple[Region, Flags]]:
    """The pixels whose centres an odd number of the rings enclose, in bands of rows, to bound the memory.

    A ring is (n, 2) corners as x, y, from the image's outer corner. Each edge that crosses a row's centre line flips
    all to its right, so the time is the area plus the outline. `skimage.draw.polygon` tests every pixel against every
    edge, which is many times slower for all but tiny shapes (benchmarks/libraries.py), and it has no holes.
    """
    starts = np.concatenate(rings)
    ends = np.concatenate([np.roll(ring, -1, axis=0) for ring in rings])
    bounds = np.clip([np.floor(starts.min(0)), np.ceil(starts.max(0))], 0, (shape[1], shape[0]))
    (left, top), (right, bottom) = bounds.astype(int).tolist()
    first_rows, last_rows = np.floor(np.sort([starts[:, 1], ends[:, 1]], axis=0) + 0.5).astype(np.int64) - top
    for low, high in spans(bottom - top if right > left else 0, BAND):
        first = np.clip(first_rows, low, high)
        counts = np.clip(last_rows, low, high) - first
        edges = np.repeat(np.arange(len(starts)), counts)
        rows = first[edges] + np.arange(len(edges)) - (np.cumsum(counts) - counts)[edges]
        (x0, y0), (x1, y1) = starts[edges].T, ends[edges].T
        crossings = x0 + (rows + top + 0.5 - y0) * (x1 - x0) / (y1 - y0)
        flips = np.zeros((high - low, right - left + 1), np.uint8)
        columns = np.clip(np.floor(crossings + 0.5) - left, 0, right - left).astype(np.int64)
        np.bitwise_xor.at(flips, (rows - low, columns), 1)
        yield Region(top + low, left, top + high, right), np.bitwise_xor.accumulate(flips[:, :-1], axis=1).view(bool)
