"""From marginals to a mask: a painted pixel keeps its class, and any other takes its most probable one."""

import numpy as np

from treebrush.algorithms.compute.kernels import kernel
from treebrush.algorithms.compute.padded import MARGIN, PaddedArray
from treebrush.algorithms.compute.simd import LANES, if_greater, load, maximum, splat, store, total
from treebrush.algorithms.compute.threads import parallel_map
from treebrush.algorithms.data.arrays import Array, Floats, Labels
from treebrush.algorithms.data.strokes import HIGHEST_CLASS


def decide(marginals: PaddedArray, classes: Array) -> Labels:
    """The (H, W) entry of `classes` at each pixel's greatest marginal; the first of equals."""
    mask = np.empty(marginals.shape, np.uint8 if classes.max() < 256 else np.uint16)
    numbers = classes.astype(np.float32)
    parallel_map(lambda band: _decide(marginals.data[slice(*band)], numbers, mask[slice(*band)]), marginals.bands())
    return mask


@kernel
def _decide(marginals: Floats, numbers: Floats, mask: Labels) -> None:
    height, classes, pitch = marginals.shape
    line = np.empty(pitch, mask.dtype)
    for y in range(height):
        for x in range(0, mask.shape[1], LANES):
            best, chosen = splat(-np.inf), splat(numbers[0])
            for k in range(classes):
                value = load(marginals, (y * classes + k) * pitch + MARGIN + x)
                chosen, best = if_greater(value, best, numbers[k], chosen), maximum(value, best)
            store(line, x, chosen)
        for x in range(mask.shape[1]):
            mask[y, x] = line[x]


def clamp(posteriors: PaddedArray, painted: Labels, classes: Array) -> PaddedArray:
    """Make each painted pixel certain of its class, in place. `painted` is (H, W) uint16."""
    places = np.zeros(HIGHEST_CLASS + 1, np.uint8)
    places[classes] = np.arange(len(classes))
    _clamp(posteriors.data, painted, places)
    return posteriors


@kernel
def _clamp(posteriors: Floats, painted: Labels, places: Array) -> None:
    height, width = painted.shape
    for y in range(height):
        for start in range(0, width, LANES):
            if start + LANES > width or total(load(painted, y * width + start)) > 0:
                for x in range(start, min(width, start + LANES)):
                    if painted[y, x]:
                        for k in range(posteriors.shape[1]):
                            posteriors[y, k, MARGIN + x] = k == places[painted[y, x]]
