"""Writes masks and the other exports that lie over an image, as PNG, TIFF, OME-Zarr, NIfTI or NRRD."""

from treebrush.formats.masks.voxels import voxel_format
from treebrush.formats.masks.writing import (
    check_mask_path,
    check_values_path,
    write_class_masks,
    write_mask,
    write_numbers,
    write_posteriors,
    write_strokes,
)

__all__ = [
    "check_mask_path",
    "check_values_path",
    "voxel_format",
    "write_class_masks",
    "write_mask",
    "write_numbers",
    "write_posteriors",
    "write_strokes",
]
