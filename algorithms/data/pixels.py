"""A caller's image as a plain array. Light to import."""

import numpy as np
from numpy.typing import ArrayLike

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.errors import InputError


def real_pixels(image: ArrayLike) -> Array:
    """In its own shape and dtype, and not copied; but a masked array's gaps become NaN."""
    pixels = np.asarray(image)
    if pixels.dtype.kind not in "biuf":
        raise InputError(f"An image must be real numbers, but this one holds {pixels.dtype}.")
    return np.where(np.ma.asarray(image).mask, np.float32("nan"), pixels) if np.ma.is_masked(image) else pixels
