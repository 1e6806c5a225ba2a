"""LERC keeps a mask of valid pixels beside the values, and tifffile drops it.

libtiff, and so GDAL, puts NaN there, and an 8-bit alpha band that holds only 0 and 255.
"""

from typing import Any

import imagecodecs
import numpy as np

from treebrush.algorithms.data.arrays import Array


def decode_segment(page: Any, data: bytes) -> Array:
    """A strip or tile as (depth, rows, columns, samples)."""
    values, valid = imagecodecs.lerc_decode(data, masks=True)
    columns, samples = page.tilewidth or page.imagewidth, page.shaped[-1]
    if valid is None:
        valid = np.True_
    elif valid.ndim == 3:  # a mask for each band, and the bands one after another
        values, valid = np.moveaxis(values, 0, -1), np.moveaxis(valid, 0, -1)
    else:
        valid = valid[..., None]
    values = values.reshape(1, len(values), columns, -1)
    if values.shape[-1] == samples - 1:
        return np.concatenate([values, np.broadcast_to(valid * np.uint8(255), (*values.shape[:-1], 1))], axis=-1)
    return np.where(valid, values, np.nan) if values.dtype.kind == "f" else values
