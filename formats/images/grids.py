"""Grids that stand on a library's reader or on another grid."""

import itertools
import math
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.formats.images.raster import Grid, Key, picked

CACHE_BYTES = 256 << 20


class BlockGrid:
    """An array that is decoded in blocks of one shape, of which the latest are kept."""

    def __init__(
        self, shape: Sequence[int], dtype: np.dtype[Any], block: Sequence[int], decode: Callable[[Key], Array]
    ) -> None:
        """`decode` gets the slices of one block. What it returns may lack axes of length 1."""
        self.shape, self.dtype = tuple(shape), dtype
        self._block = tuple(map(min, block, shape))

        @lru_cache(max(1, CACHE_BYTES // (math.prod(self._block) * dtype.itemsize)))
        def decoded(*cells: int) -> Array:
            sides = zip(cells, map(min, block, shape), shape, strict=True)
            key = tuple(slice(cell * side, min(size, (cell + 1) * side)) for cell, side, size in sides)
            return decode(key).reshape([part.stop - part.start for part in key])

        self._decoded = decoded

    def __getitem__(self, key: Key, /) -> Array:
        picks = picked(key, self.shape)
        parts = [zip(*each, strict=True) for each in itertools.product(*map(overlaps, picks, self._block))]
        result = np.empty([len(pick) for pick in picks], self.dtype)
        for cells, inside, outside in parts:
            if len(parts) == 1:
                return self._decoded(*cells)[inside].astype(self.dtype, copy=False)
            result[outside] = self._decoded(*cells)[inside]
        return result


@dataclass(frozen=True)
class MappedGrid:
    """Another grid's samples after a function that keeps their shape."""

    grid: Grid
    dtype: np.dtype[Any]
    function: Callable[[Array], Array]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.grid.shape

    def __getitem__(self, key: Key, /) -> Array:
        return self.function(self.grid[key])


@dataclass(frozen=True)
class PartGrid:
    """Another grid at one index along some axes, which are left with length 1."""

    grid: Grid
    indices: Mapping[int, int]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(1 if axis in self.indices else size for axis, size in enumerate(self.grid.shape))

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.grid.dtype

    def __getitem__(self, key: Key, /) -> Array:
        fixed = {axis: slice(index, index + 1) for axis, index in self.indices.items()}
        return self.grid[tuple(fixed.get(axis, part) for axis, part in enumerate(key))]


def rescaled(samples: Array, slope: float, intercept: float) -> Array:
    values = np.multiply(samples, np.float32(slope), dtype=np.float32)
    values += np.float32(intercept)
    return values


def overlaps(pick: range, side: int) -> list[tuple[int, slice, slice]]:
    """Along one axis, for each block with picked samples: its number, and from where in it to where in the result."""
    found, start = [], 0
    while start < len(pick):
        cell = pick[start] // side
        stop = bisect_left(pick, (cell + 1) * side, start)
        inside = slice(pick[start] - cell * side, pick[stop - 1] - cell * side + 1, pick.step)
        found.append((cell, inside, slice(start, stop)))
        start = stop
    return found
