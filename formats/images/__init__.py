"""Opens image files: a module for each format gives a `Raster`, and `layout` and `appearance` make it an `Image`."""

from treebrush.formats.image import AmbiguousImage
from treebrush.formats.images.folders import Slices, images_at, is_folder, list_images, read_slices, read_source
from treebrush.formats.images.opening import IMAGE_SUFFIXES, files_beside, is_zarr, read_image, without_overruling
from treebrush.formats.images.sidecars import sidecars_of

__all__ = [
    "IMAGE_SUFFIXES",
    "AmbiguousImage",
    "Slices",
    "files_beside",
    "images_at",
    "is_folder",
    "is_zarr",
    "list_images",
    "read_image",
    "read_slices",
    "read_source",
    "sidecars_of",
    "without_overruling",
]
