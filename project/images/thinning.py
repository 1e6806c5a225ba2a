"""Every n-th pixel of an image or a mask of any size, taken a piece at a time."""

import math

import numpy as np

from treebrush.algorithms.compute.threads import check_cancelled, spans
from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.matching.thumbnails import SIDE, Thumbnail, thumbnail
from treebrush.formats.image import Image

BAND = 1024  # about this many of the image's rows are read at once


def read_thinned(image: Image, step: int, plane: int) -> Array:
    """In bands, so that it can be called off."""
    bands = []
    for top, bottom in spans(image.shape[0], step * max(1, BAND // step)):
        check_cancelled()
        bands.append(image.read(Region(top, 0, bottom, image.shape[1], step), plane))
    return np.concatenate(bands)


def thumbnail_of(image: Image) -> Thumbnail:
    """A stack is known by its middle plane."""
    pixels = read_thinned(image, math.ceil(min(image.shape) / SIDE), image.planes // 2)
    return thumbnail(pixels, image.is_rgb, image.stored_dtype)


def paste_thinned(small: Array, step: int, region: Region, values: Array) -> None:
    """`small` holds every `step`-th pixel of a plane. It gets those of them that are among `region`'s `values`."""
    part = values[-region.top % step :: step, -region.left % step :: step]
    small[-(-region.top // step) :, -(-region.left // step) :][: len(part), : part.shape[1]] = part
