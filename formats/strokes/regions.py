"""Label images whose values are no classes of ours: named regions, and numbered objects."""

from pathlib import Path

import numpy as np

from treebrush.algorithms.data.arrays import Array, Labels
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import size_text
from treebrush.algorithms.data.strokes import HIGHEST_CLASS
from treebrush.formats.image import Image
from treebrush.formats.strokes.imported import check_fit
from treebrush.formats.strokes.label_images import Mask, read_mask


def read_flat_mask(path: Path, image: Image) -> Mask:
    """Return a mask that holds on every plane of the image."""
    mask = read_mask(path)
    if mask.labels.shape != image.shape:
        raise InputError(
            f"{path} is {size_text(mask.image.shape, mask.image.planes)} but {image.name} is "
            f"{size_text(image.shape)}. Draw the regions on one plane of that size."
        )
    return mask


def read_regions(path: Path, image: Image) -> tuple[Labels, list[str]]:
    """Return a flat mask's classes as (H, W) regions numbered from 1, and their names."""
    mask = read_flat_mask(path, image)
    labels, values = _ranked(path, mask.labels, "regions")
    return labels, [mask.names.get(value) or f"Region {value}" for value in values.tolist()]


def read_objects(path: Path, image: Image) -> Labels:
    """Return a label image's objects as (planes, H, W) numbers from 1. Each frame of a time series has its own."""
    if path.name.endswith("_seg.npy"):
        raise InputError(f"{path} is a pickle, which could run code. Have Cellpose save its masks as PNG or TIFF.")
    mask = read_mask(path)
    check_fit(path, mask.image.shape, mask.image.planes, image)
    frames = mask.labels.reshape(-1, image.depth, *image.shape)
    if not (frames > 0).any():
        raise InputError(f"{path} holds no objects: no pixel is above 0.")
    if len(mask.survey.positive) == 1:  # black and white, so only its gaps tell the objects apart
        from scipy.ndimage import label

        frames = np.stack([label(frame > 0, np.ones((3, 3, 3)))[0] for frame in frames])
    return np.concatenate([_ranked(path, frame, "objects")[0] for frame in frames])


def _ranked(path: Path, labels: Array, what: str) -> tuple[Labels, Array]:
    values = np.unique(labels[labels > 0])
    if len(values) > HIGHEST_CLASS:
        raise InputError(f"{path} has {len(values):,} {what}, and the limit is {HIGHEST_CLASS:,}. Crop the image.")
    return np.searchsorted(values, labels, side="right").astype(np.uint16), values
