"""A mosaic of small windows from all over a slice, which stands for it at a cost that does not grow with its size."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from treebrush.algorithms.data.arrays import Array, Flags
from treebrush.algorithms.data.region import CELL, Region

SEAM = 12  # pixels, within which the local features feel the next window


@dataclass(frozen=True)
class Probe:
    shape: tuple[int, int]  # of the slice
    windows: int = 6  # along each side
    side: int = 40

    def read(self, read: Callable[[Region], Array]) -> Array:
        rows, columns = map(self._spans, self.shape)
        return np.vstack([np.hstack([read(Region(y, x, down, across)) for x, across in columns]) for y, down in rows])

    @property
    def inner_cells(self) -> Flags:
        """Which of the mosaic's cells lie away from its seams."""

        def inner(length: int) -> Array:
            at = np.concatenate([np.arange(*span) for span in self._spans(length)])
            before, after = (np.clip(np.arange(0, len(at), CELL) + way, 0, len(at) - 1) for way in (-SEAM, SEAM + 3))
            return at[after] - at[before] == after - before

        return np.outer(*map(inner, self.shape))

    def _spans(self, length: int) -> list[tuple[int, int]]:
        ends = np.linspace(0, length, self.windows + 1).astype(int).tolist()
        spare = ((start, stop, max(0, stop - start - self.side) // 2) for start, stop in pairwise(ends))
        return [(start + skip, min(stop, start + skip + self.side)) for start, stop, skip in spare if stop > start]
