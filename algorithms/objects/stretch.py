"""Pixels whose size changes over the image, as those of a map in degrees do on the ground."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from treebrush.algorithms.data.arrays import Array


@dataclass(frozen=True, eq=False)
class Stretch:
    """`grid` is (h, w, 2): the height and width, as multiples of the spacing, of pixels spread evenly from the
    image's first to its last. Between them, sizes change linearly.
    """

    grid: Array
    shape: tuple[int, int]  # of the image

    def at(self, pixels: Array) -> Array:
        """(n, 2) heights and widths at (n, 2) rows and columns."""
        (above, down), (before, across) = (self._cell(axis, pixels[:, axis]) for axis in range(2))
        left, right = (
            _blend(self.grid[above, at], self.grid[above + 1, at], down[:, None]) for at in (before, before + 1)
        )
        return _blend(left, right, across[:, None])

    def areas(self, rows: Array, starts: Array, lengths: Array) -> Array:
        """Of runs along rows, in unstretched pixels."""
        above, down = self._cell(0, rows)
        upper, lower = (self._sums[at, starts + lengths] - self._sums[at, starts] for at in (above, above + 1))
        return _blend(upper, lower, down)

    @cached_property
    def _sums(self) -> Array:
        """(h, W + 1): along each of the grid's rows, the area before each column."""
        areas, (before, across) = self.grid.prod(axis=2), self._cell(1, np.arange(self.shape[1]))
        return np.pad(np.cumsum(_blend(areas[:, before], areas[:, before + 1], across), axis=1), ((0, 0), (1, 0)))

    def _cell(self, axis: int, pixels: Array) -> tuple[Array, Array]:
        """The grid's line before each pixel, and how far the pixel is towards the next."""
        cells = self.grid.shape[axis] - 1
        places = pixels * (cells / max(1, self.shape[axis] - 1))
        before = np.minimum(places.astype(np.int64), cells - 1)
        return before, places - before


def _blend(first: Array, second: Array, share: Array) -> Array:
    return first + share * (second - first)
