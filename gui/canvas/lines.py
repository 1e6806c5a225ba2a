"""Boundaries and marks that keep their width at any zoom."""

import numpy as np

from treebrush.algorithms.data.arrays import Array, Flags
from treebrush.algorithms.data.region import Region

CELL_WIDTH = 1.5  # in device pixels; a line is a whole number of cells on each side of a boundary
MARK_RADIUS = 6  # of an example's dot, in screen pixels


def enlarged(values: Array, region: Region, magnification: float) -> Array:
    """Repeated until each is about as wide on screen as a cell."""
    times = max(1, round(region.step * magnification / CELL_WIDTH))
    return values.repeat(times, axis=0).repeat(times, axis=1)


def line_cells(density: float) -> int:
    """`density` is the screen's scale: device pixels per logical pixel."""
    return max(1, round(density))


def edges(labels: Array, density: float) -> Flags:
    """The cells on both sides of each boundary."""
    edge = np.zeros(labels.shape, bool)
    for far in range(1, line_cells(density) + 1):
        for before, after in ((np.s_[:-far], np.s_[far:]), (np.s_[:, :-far], np.s_[:, far:])):
            differs = labels[before] != labels[after]
            edge[before] |= differs
            edge[after] |= differs
    return edge
