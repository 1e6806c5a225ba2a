"""Memory for large arrays. Fresh pages cost about as much as a pass over them, so each stroke reuses the last one's."""

import math
import weakref
from collections import deque
from contextlib import suppress
from typing import Any

import numpy as np

from treebrush.algorithms.data.arrays import Array

CACHE_LINE = 64
REUSED_BYTES = 4 << 20, 320 << 20  # the allocator keeps smaller blocks itself, and larger ones are too dear to hold

_spare: deque[Array] = deque(maxlen=4)


def aligned(shape: tuple[int, ...], dtype: Any = np.float32) -> Array:
    """An uninitialised array that starts on a cache line."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    reused = REUSED_BYTES[0] <= size <= REUSED_BYTES[1]
    block = _block(size + CACHE_LINE) if reused else np.empty(size + CACHE_LINE, np.uint8)
    # Every view of an array made from a buffer keeps that array alive, so it dies with the last of them.
    flat = np.frombuffer(block.data, dtype, math.prod(shape), -block.ctypes.data % CACHE_LINE)
    if reused:
        weakref.finalize(flat, _spare.append, block).atexit = False
    return flat.reshape(shape)


def _block(size: int) -> Array:
    """Spare blocks of another size are let go, as the work that used them is over."""
    with suppress(IndexError):
        while len(block := _spare.pop()) != size:
            pass
        return block
    return np.empty(size, np.uint8)
