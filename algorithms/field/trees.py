"""The base algorithm: exact posterior marginals on any tree or forest (Dinh 2013, section 1.3).

An edge's potential is 1 between equal classes and its leak between unequal ones: a leak of 1 is q = 1/m, 0 is q = 1
and infinity is q = 0.
"""

from collections.abc import Sized
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treebrush.algorithms.compute.kernels import inline, kernel
from treebrush.algorithms.compute.simd import LANES
from treebrush.algorithms.data.arrays import Array, Floats
from treebrush.algorithms.field.beliefs import at_least, prefetch, read, write

ROOT = -1

# Keeps contradictory certainties from dividing by zero. Its square is still a normal float32, so nothing slows down.
FLOOR = np.float32(1e-15)
ONE = np.float32(1)
AHEAD = 12  # how many pixels early their numbers are fetched


@dataclass(frozen=True, eq=False)
class Tree:
    """A tree or forest over the flat indices of an image's pixels."""

    parent: NDArray[np.int32]  # ROOT where a pixel has none
    order: NDArray[np.int32]  # every pixel, each after its parent


def add_marginals(posteriors: Floats, tree: Tree, leaks: Floats | float, weight: float, out: Floats) -> None:
    """Add `weight` times the exact marginals to `out`, in two passes and O(H W m) time.

    `posteriors` and `out` are (H, m, W), and may be views. `leaks` is one number, or (H, W) or flat with each pixel's
    edge to its parent.
    """
    height, classes, width = posteriors.shape
    edges, weights = _bounded(leaks).reshape(-1, 1), np.full((1, 1), weight, np.float32)
    if out.shape != posteriors.shape or len(tree.parent) != height * width or len(edges) not in (1, height * width):
        raise ValueError("The posteriors, the tree, the leaks and the output must cover the same pixels.")
    beliefs, marginals = (np.zeros((height * width, classes), np.float32) for _ in range(2))
    for k in range(classes):  # NumPy is slow along a short last axis
        beliefs[:, k].reshape(height, width)[...] = posteriors[:, k]
    _two_passes(beliefs, tree.parent, tree.order, edges, weights, marginals, beliefs, np.empty(classes))
    for k in range(classes):
        out[:, k] += marginals[:, k].reshape(height, width)


def add_marginals_in_lanes(
    posteriors: Floats, tree: Tree, leaks: Array, weights: Array, out: Floats, scratch: Floats
) -> None:
    """`add_marginals` for sixteen images at once, each with its own weight and one leak for all its edges.

    `posteriors`, `out` and `scratch` are (pixels, m, LANES); `leaks` and `weights` are (LANES,).
    """
    classes = posteriors.shape[1]
    if {posteriors.shape, out.shape, scratch.shape} != {(len(tree.parent), classes, LANES)}:
        raise ValueError("The posteriors, the tree and the output must cover the same pixels.")
    leaks, weights = (values.astype(np.float32).reshape(1, 1, LANES) for values in (_bounded(leaks), weights))
    # A tuple's length is known when compiling, so the loops over classes unroll.
    _two_passes(posteriors, tree.parent, tree.order, leaks, weights, out, scratch, (0,) * classes)


def _bounded(leaks: Floats | float) -> Floats:
    return np.clip(leaks, FLOOR, 1 / FLOOR).astype(np.float32, copy=False)


@kernel
def _two_passes(
    posteriors: Floats, parent: Array, order: Array, leaks: Floats, weights: Floats, out: Floats,
    beliefs: Floats, classes: Sized,
) -> None:  # fmt: skip
    """From the leaves up for the filtering posteriors, then from the roots down for the interpolating ones.

    Only the length of `classes` matters. `beliefs` is scratch space, and may be `posteriors` itself.
    """
    count, weight = len(classes), read(weights, 0, 0)
    started = np.zeros(len(parent), np.bool_)  # where `beliefs` has taken over from `posteriors`
    ratios = np.empty_like(beliefs[:1])
    for index in range(len(order) - 1, -1, -1):
        pixel = order[index]
        above = parent[pixel]
        _fetch(posteriors, beliefs, order[max(index - AHEAD, 0)], count)
        if not started[pixel]:
            for k in range(count):
                write(beliefs, pixel, k, read(posteriors, pixel, k) + FLOOR)
            _normalise(beliefs, pixel, count)
        if above != ROOT:
            leak = read(leaks, min(pixel, len(leaks) - 1), 0)
            for k in range(count):
                before = read(beliefs, above, k) if started[above] else read(posteriors, above, k) + FLOOR
                write(beliefs, above, k, before * _message(read(beliefs, pixel, k), leak))
            _normalise(beliefs, above, count)
            started[above] = True
    for index, pixel in enumerate(order):
        above = parent[pixel]
        _fetch(beliefs, out, order[min(index + AHEAD, len(order) - 1)], count)
        if above != ROOT:
            leak = read(leaks, min(pixel, len(leaks) - 1), 0)
            for k in range(count):
                write(ratios, 0, k, read(beliefs, above, k) / _message(read(beliefs, pixel, k), leak))
            total = _total(ratios, 0, count)
            for k in range(count):
                ratio = read(ratios, 0, k)
                write(beliefs, pixel, k, read(beliefs, pixel, k) * (ratio + leak * (total - ratio)))
            _normalise(beliefs, pixel, count)
        for k in range(count):
            write(out, pixel, k, read(out, pixel, k) + weight * read(beliefs, pixel, k))


@inline
def _message(belief: Any, leak: Any) -> Any:
    return belief + leak * at_least(ONE - belief, FLOOR)


@inline
def _total(array: Floats, pixel: int, count: int) -> Any:
    total = read(array, pixel, 0)
    for k in range(1, count):
        total = total + read(array, pixel, k)
    return total


@inline
def _normalise(beliefs: Floats, pixel: int, count: int) -> None:
    scale = ONE / _total(beliefs, pixel, count)
    for k in range(count):
        write(beliefs, pixel, k, at_least(read(beliefs, pixel, k) * scale, FLOOR))


@inline
def _fetch(first: Floats, second: Floats, pixel: int, count: int) -> None:
    for k in range(count):
        prefetch(first, pixel, k)
        prefetch(second, pixel, k)
