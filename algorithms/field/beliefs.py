"""Lets one kernel serve a single image and sixteen at once.

A C-contiguous (pixels, m) array gives numbers, and a (pixels, m, LANES) array gives lanes. Only kernels call these.
"""

import operator
from typing import Any

from numba import types
from numba.extending import overload

from treebrush.algorithms.compute.simd import LANES, load, maximum, store
from treebrush.algorithms.compute.simd import prefetch as prefetch_flat
from treebrush.algorithms.data.arrays import Floats

_INLINED: Any = {"forceinline": True, "no_cpython_wrapper": True}


def read(array: Floats, pixel: int, k: int) -> Any:
    """Class k at a pixel."""


def write(array: Floats, pixel: int, k: int, value: Any) -> None:
    """Set class k at a pixel."""


def prefetch(array: Floats, pixel: int, k: int) -> None:
    """Start fetching class k at a pixel into the cache. A tree's order is one that the processor cannot foresee."""


def at_least(value: Any, least: Any) -> Any:
    """The greater of two numbers, or of each lane and a number."""


@overload(read, strict=False, jit_options=_INLINED)
def _choose_read(array: Any, pixel: Any, k: Any) -> Any:
    if array.ndim == 2:
        return lambda array, pixel, k: array[types.uintp(pixel), k]  # unsigned, so not checked for counting backwards
    return lambda array, pixel, k: load(array, (pixel * array.shape[1] + k) * LANES)


@overload(write, strict=False, jit_options=_INLINED)
def _choose_write(array: Any, pixel: Any, k: Any, value: Any) -> Any:
    if array.ndim == 2:
        return lambda array, pixel, k, value: operator.setitem(array, (types.uintp(pixel), k), value)
    return lambda array, pixel, k, value: store(array, (pixel * array.shape[1] + k) * LANES, value)


@overload(at_least, strict=False, jit_options=_INLINED)
def _choose_at_least(value: Any, least: Any) -> Any:
    if isinstance(value, types.Float):
        return lambda value, least: value if value > least else least
    return lambda value, least: maximum(value, least)


@overload(prefetch, strict=False, jit_options=_INLINED)
def _choose_prefetch(array: Any, pixel: Any, k: Any) -> Any:
    width = 1 if array.ndim == 2 else LANES
    return lambda array, pixel, k: prefetch_flat(array, (pixel * array.shape[1] + k) * width)
