"""Opens image files: a module for each format gives a `Raster`, and `layout` and `appearance` make it an `Image`."""

from treebrush.formats.image import AmbiguousImage, AmbiguousScene
from treebrush.formats.images.folders import Slices, read_slices, read_source
from treebrush.formats.images.listing import images_at, is_folder, list_images
from treebrush.formats.images.opening import files_beside, is_zarr, read_image, without_overruling
from treebrush.formats.images.sidecars import sidecars_of
from treebrush.formats.images.suffixes import IMAGE_SUFFIXES, OPENED_SUFFIXES, stem_of, suffix_of

__all__ = [
    "IMAGE_SUFFIXES",
    "OPENED_SUFFIXES",
    "AmbiguousImage",
    "AmbiguousScene",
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
    "stem_of",
    "suffix_of",
    "without_overruling",
]
