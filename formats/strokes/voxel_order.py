"""Brings a scan's labels into the order of its image's voxels. Converters from DICOM often reverse an axis."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region
from treebrush.formats.image import Image

SAME_DIRECTION = 0.05


def in_order_of(image: Image, labels: Image, path: Path) -> Image:
    """Returns labels of the image's size as they lie on it. Those at the origin have no place, and stay as stored."""
    ours, theirs = image.placement.voxels, labels.placement.voxels
    if not (ours and theirs and np.any(theirs.matrix[:3, 3]) and np.linalg.det(ours.matrix)):
        return labels
    last = np.array((image.shape[1], image.shape[0], image.depth)) - 1
    relative, long = np.linalg.solve(ours.matrix, theirs.matrix)[:3], last > 0
    steps = relative[:, :3] / np.maximum(np.linalg.norm(relative[:, :3], axis=0), np.finfo(float).tiny)
    flipped = (np.diag(steps) < 0) & long
    covers = not flipped.any() or np.allclose(relative[long, 3], (last * flipped)[long], atol=0.5)
    if not (covers and np.allclose(np.abs(steps)[:, long], np.eye(3)[:, long], atol=SAME_DIRECTION)):
        raise InputError(f"The axes of {path} run otherwise than those of {image.name}. Resample it onto the image.")
    columns, rows, slices = (-1 if each else 1 for each in flipped)

    def read(region: Region, plane: int) -> Array:
        frame, depth = divmod(plane, image.depth)
        whole = labels.read(plane=frame * image.depth + range(image.depth)[::slices][depth])
        return whole[::rows, ::columns][region.slices]

    return replace(labels, readers={1: read}) if flipped.any() else labels
