"""Five spanning trees of the pixel lattice. The thesis names them; their drawings are ours."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.field.trees import ROOT, Tree

# The five trees of an image and of its preview. A tree takes 8 bytes a pixel.
CACHED_TREES = 10


@lru_cache(CACHED_TREES)
def spanning_tree(name: str, shape: tuple[int, int]) -> Tree:
    """One of `GRAPH_SETS["trees"]` for an image of `shape`. Its arrays are read-only."""
    tree = _BUILDERS[name](np.arange(shape[0] * shape[1], dtype=np.int32).reshape(shape))
    tree.parent.flags.writeable = tree.order.flags.writeable = False
    return tree


def _step_tree(pixels: Array) -> Tree:
    """Staircases that fall to the right, hung from the top row and the left column."""
    parent = pixels - pixels.shape[1]
    for from_the_left in (np.s_[0], np.s_[2::2, 2::2], np.s_[1::2, 1::2]):
        parent[from_the_left] = pixels[from_the_left] - 1
    return Tree(parent.ravel(), pixels.ravel())


def _spiral(pixels: Array) -> Tree:
    """Clockwise from the border to the centre."""
    sides = []
    while pixels.size:
        sides.append(pixels[0])
        pixels = pixels[1:].T[::-1]
    return _chain(np.concatenate(sides))


def _horizontal_snake(pixels: Array) -> Tree:
    path = pixels.copy()
    path[1::2] = pixels[1::2, ::-1]
    return _chain(path.ravel())


def _vertical_snake(pixels: Array) -> Tree:
    return _horizontal_snake(pixels.T)


def _diagonal_snake(pixels: Array) -> Tree:
    """Back and forth along the rising diagonals, across the step tree's staircases."""
    height, width = pixels.shape
    if 1 in pixels.shape:
        return _chain(pixels.ravel())
    diagonals = (pixels[::-1].diagonal(offset) for offset in range(1 - height, width))
    return _chain(np.concatenate([line[::-1] if index % 2 else line for index, line in enumerate(diagonals)]))


def _chain(path: Array) -> Tree:
    """Rooted in the middle, with its halves taken by turns: the processor then works on both at once."""
    middle = len(path) // 2
    parent, order = np.full_like(path, ROOT), np.empty_like(path)
    parent[path[:middle]] = path[1 : middle + 1]
    parent[path[middle + 1 :]] = path[middle:-1]
    order[::2], order[1::2] = path[middle:], path[:middle][::-1]
    return Tree(parent, order)


_BUILDERS: dict[str, Callable[[Array], Tree]] = {
    "step tree": _step_tree,
    "spiral": _spiral,
    "horizontal snake": _horizontal_snake,
    "vertical snake": _vertical_snake,
    "diagonal snake": _diagonal_snake,
}
