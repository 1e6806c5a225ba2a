"""From marginals to a mask: each pixel's most probable class."""

import numpy as np

from treebrush.algorithms.compute.kernels import kernel
from treebrush.algorithms.compute.padded import MARGIN, PaddedArray
from treebrush.algorithms.compute.simd import LANES, if_greater, load, maximum, splat, store
from treebrush.algorithms.compute.threads import parallel_map
from treebrush.algorithms.data.arrays import Array, Floats, Labels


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
