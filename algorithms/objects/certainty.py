"""How sure the classifier is of each pixel, in one byte. Light to import."""

import numpy as np

from treebrush.algorithms.data.arrays import Array, Floats

SURE = 255  # only of what the user drew, which always counts


def certainty_of(posteriors: Floats) -> Array:
    """Return the highest of each pixel's (H, W, m) posteriors, as uint8 below SURE."""
    highest = posteriors[..., 0] * np.float32(SURE - 1)
    for index in range(1, posteriors.shape[-1]):  # many times faster than `max` along a short last axis
        np.maximum(highest, posteriors[..., index] * np.float32(SURE - 1), out=highest)
    return np.rint(highest, out=highest).astype(np.uint8)
