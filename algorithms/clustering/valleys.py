"""Thresholds a histogram at its valleys."""

import numpy as np

from treebrush.algorithms.data.arrays import Array

BINS = 256
SMOOTHING = 3.0  # in bins; it also fills the gaps of a stretched histogram
DEPTH = 0.75  # a valley is lower than this share of the peaks on both sides,
CERTAINTY = 1.2  # and lower by this many square roots of their height, which sampling noise is not
LEAST_SHARE = 0.0005  # of the counts, for a mode


def modes(counts: Array, circular: bool = False) -> Array:
    """For each bin, the number of the mode that it belongs to, from 0."""
    reach = int(4 * SMOOTHING)
    bell = np.exp(-0.5 * (np.arange(-reach, reach + 1) / SMOOTHING) ** 2)
    framed = np.pad(counts, reach, "wrap") if circular else np.pad(counts, reach)
    heights = np.convolve(framed, bell / bell.sum(), "valid")
    turn = int(heights.argmin()) if circular else 0  # a circle is opened where it is lowest
    heights = np.roll(heights, -turn)
    inner = heights[1:-1]
    cuts = (np.flatnonzero((inner <= heights[:-2]) & (inner < heights[2:])) + 1).tolist()
    while cuts:
        starts = [0, *cuts]
        peaks, masses = np.maximum.reduceat(heights, starts), np.add.reduceat(heights, starts)
        lower, floors = np.minimum(peaks[:-1], peaks[1:]), heights[cuts]
        weak = (floors > DEPTH * lower) | (lower - floors < CERTAINTY * np.sqrt(lower))
        weak |= np.minimum(masses[:-1], masses[1:]) < LEAST_SHARE * masses.sum()
        if not weak.any():
            break
        del cuts[np.where(weak, lower - floors, np.inf).argmin()]
    middles = [_middle_of_gap(heights, cut) for cut in cuts]
    return np.roll(np.searchsorted(middles, np.arange(len(counts)), "right"), turn)


def _middle_of_gap(heights: Array, cut: int) -> int:
    """`cut` is the last bin of a valley's floor, which may be flat."""
    higher = np.flatnonzero(heights[:cut] > heights[cut])
    return (int(higher[-1]) + 1 + cut + 1) // 2 if higher.size else cut


def split(labels: Array, bins: Array, counted: Array, circular: bool = False) -> Array:
    """Each cluster cut at the valleys of the histogram of its `counted` points' bins; numbers may have gaps."""
    count = labels.max() + 1
    cells = labels * BINS + bins
    histograms = np.bincount(cells[counted], minlength=count * BINS).reshape(count, BINS)
    table = np.stack([modes(histogram, circular) for histogram in histograms])
    sizes = table.max(axis=1) + 1
    return (table + (np.cumsum(sizes) - sizes)[:, None]).ravel()[cells]
