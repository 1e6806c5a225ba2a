"""An image as a grid of grey-level histograms, and the three discrepancies between two images."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from treebrush.algorithms.compute.kernels import inline, kernel
from treebrush.algorithms.compute.simd import LANES, absolute, fma, load, splat, total
from treebrush.algorithms.data.arrays import Array, Floats
from treebrush.algorithms.matching.options import MatchOptions
from treebrush.algorithms.matching.thumbnails import LEVELS

KERNEL_DECAY = 0.125  # k in the paper's equation 11
PIXEL_SIDE = 64  # l1 compares images resampled to this size
MIDDLE, SPREAD = 128, 40  # the mean and the deviation that fragments are evened out to


@dataclass(frozen=True, eq=False)
class Descriptor:
    """An image's histograms. ρ(X/Y) compares X's `query` with Y's `reference`; both are flat and SIMD-padded."""

    query: Floats
    reference: Floats


def describe(levels: Array, options: MatchOptions) -> Descriptor:
    """Compute the descriptor of (h, w) grey levels, which are 0 to 255 or NaN."""
    if min(levels.shape) < options.grid:  # so that every fragment has a pixel
        levels = np.kron(levels, np.ones([options.grid if side < options.grid else 1 for side in levels.shape]))
    rows, columns = (np.arange(side) * options.grid // side for side in levels.shape)
    known, count = np.isfinite(levels), options.grid**2
    fragments = (rows[:, None] * options.grid + columns)[known]
    values = _evened(levels[known], fragments, options.brightness)
    if options.measure == "l1":
        filled = np.full(levels.shape, values.mean() if values.size else MIDDLE, np.float32)
        filled[known] = values
        pixels = cv2.resize(filled, (PIXEL_SIDE, PIXEL_SIDE), interpolation=cv2.INTER_AREA).ravel() / PIXEL_SIDE**2
        return Descriptor(*[pixels.astype(np.float32)] * 2)
    counts = np.bincount(fragments * LEVELS + np.rint(values).astype(np.intp), minlength=count * LEVELS)
    counts = counts.reshape(count, LEVELS)
    counts[~counts.any(axis=1)] = 1  # a fragment without data favours no level
    histograms = counts / counts.sum(axis=1, keepdims=True)
    if options.measure == "intersection":
        # For histograms that sum to 1, one less their intersection is half their l1 distance.
        return Descriptor(*[(histograms / 2).astype(np.float32).ravel()] * 2)
    smoothed = np.einsum("fx,xy->fy", histograms, _level_changes())
    return Descriptor(histograms.astype(np.float32).ravel(), -np.log(smoothed).astype(np.float32).ravel())


def _evened(values: Array, fragments: Array, brightness: str) -> Array:
    if brightness == "keep":
        return values

    def means(of: Array) -> Array:
        return np.bincount(fragments, of)[fragments] / np.bincount(fragments)[fragments]

    centred = values - means(values)
    if brightness == "standard":
        centred *= SPREAD / np.maximum(np.sqrt(means(centred**2)), 1)
    return (MIDDLE + centred).clip(0, LEVELS - 1)


@cache
def _level_changes() -> Array:
    """Return equation 11's matrix, whose row x holds the chances that level x is seen as each level."""
    chances = np.exp(-KERNEL_DECAY * np.abs(np.arange(LEVELS)[:, None] - np.arange(LEVELS)))
    return chances / chances.sum(axis=1, keepdims=True)


def query_entropy(query: Floats, measure: str) -> float:
    """Return the part of equation 13 that no reference changes."""
    used = query[query > 0].astype(np.float64)
    return float(-(used * np.log(used)).sum()) if measure == "kl" else 0.0


@inline
def _discrepancy(query: Floats, references: Floats, row: int, divergence: bool) -> float:
    start, summed = row * len(query), splat(0)
    if divergence:
        for at in range(0, len(query), LANES):
            summed = fma(load(query, at), load(references, start + at), summed)
    else:
        for at in range(0, len(query), LANES):
            summed += absolute(load(query, at) - load(references, start + at))
    return total(summed)


@kernel
def discrepancies(queries: Floats, entropies: Floats, references: Floats, rows: Array, divergence: bool) -> Floats:
    """Return ρ from each of a few queries to each of these rows of `references`, reading each row once."""
    found = np.empty((len(queries), len(rows)), np.float32)
    for j in range(len(rows)):
        for i in range(len(queries)):
            found[i, j] = max(0.0, _discrepancy(queries[i], references, rows[j], divergence) - entropies[i])
    return found
