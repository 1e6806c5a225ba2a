"""The memory layout that the kernels share: (H, planes, pitch), each row with a margin on both sides.

A pixel's planes lie close together, sixteen neighbours load at once, and a load may overhang the
image's sides. What the margins hold is finite but otherwise meaningless.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from treebrush.algorithms.compute.buffers import aligned
from treebrush.algorithms.compute.kernels import kernel
from treebrush.algorithms.compute.threads import parallel_map, spans
from treebrush.algorithms.data.arrays import Array

MARGIN = 16
BLOCK = 32  # a row holds a whole number of these
TOUCH_BYTES = 8 << 20
JOB_PIXELS = 1 << 16  # small enough to share out evenly and to cancel soon


@dataclass(frozen=True, eq=False)
class PaddedArray:
    data: Array
    width: int

    @classmethod
    def empty(cls, shape: tuple[int, ...], count: int, dtype: Any = np.float32) -> "PaddedArray":
        """Uninitialised, margins included."""
        return cls(aligned((shape[0], count, math.ceil(shape[1] / BLOCK) * BLOCK + 2 * MARGIN), dtype), shape[1])

    @classmethod
    def of(cls, pixels: Array, dtype: Any = np.float32) -> "PaddedArray":
        """A copy of an (H, W, planes) array."""
        planes = cls.empty(pixels.shape, pixels.shape[2], dtype)
        planes.pixels[...] = pixels
        planes.clear_margins()
        return planes

    def clear_margins(self, value: float = 0) -> None:
        """In bands, since this is the first touch of a large array's pages, which must not hold up a cancel."""

        def clear(band: tuple[int, int]) -> None:
            self.data[slice(*band), :, :MARGIN] = value
            self.data[slice(*band), :, MARGIN + self.width :] = value

        parallel_map(clear, spans(len(self.data), max(1, TOUCH_BYTES // self.data.strides[0])))

    @property
    def pixels(self) -> Array:
        """The (H, W, planes) view."""
        return self.data[:, :, MARGIN : MARGIN + self.width].transpose(0, 2, 1)

    @property
    def shape(self) -> tuple[int, int]:
        return self.data.shape[0], self.width

    @property
    def count(self) -> int:
        return self.data.shape[1]

    def at(self, rows: Array, columns: Array) -> Array:
        """The (n, planes) values at these pixels."""
        return _gather(self.data, rows, columns)

    def bands(self, cost: int = 1) -> list[tuple[int, int]]:
        """The rows cut into jobs of whole sixteens; smaller ones if a pixel costs `cost` times the usual."""
        return spans(len(self.data), 16 * max(1, JOB_PIXELS // (16 * cost * self.data.shape[2])))


@kernel
def _gather(data: Array, rows: Array, columns: Array) -> Array:
    values = np.empty((len(rows), data.shape[1]), data.dtype)
    for i in range(len(rows)):
        for k in range(data.shape[1]):
            values[i, k] = data[rows[i], k, MARGIN + columns[i]]
    return values
