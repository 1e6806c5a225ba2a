"""Small grey copies of images of any size, depth and channels, and one scale of grey levels for many of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from treebrush.algorithms.data.arrays import Array, Floats
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.pixels import real_pixels

SIDE = 128  # no side of a thumbnail is longer
LEVELS = 256
LUMA = 0.299, 0.587, 0.114
OUTLIERS = 0.001  # the share of pixels at either end that does not stretch the scale
SCALE_SAMPLE = 256  # thumbnails


@dataclass(frozen=True, eq=False)
class Thumbnail:
    """A small grey image. `values` are (h, w), NaN without data, and on the 8-bit scale for 16-bit images too."""

    values: Floats
    standard: bool  # from an 8-bit image, whose range is known


def thumbnail(image: ArrayLike, rgb: bool | None = None, stored: np.dtype | None = None) -> Thumbnail:
    """Shrink an (H, W) or (H, W, C) image. Pixels are skipped, not averaged, which keeps the histograms.

    `rgb` is as for `Segmenter`. `stored` is the file's own type, where the pixels were converted from it.
    """
    pixels = np.asanyarray(image)
    if pixels.ndim not in (2, 3) or not pixels.size:
        raise InputError(f"An image is (H, W) or (H, W, C) and not empty, but this one's shape is {pixels.shape}.")
    stored = pixels.dtype if stored is None else stored
    rows, columns = (math.ceil(side / SIDE) for side in pixels.shape[:2])
    with np.errstate(over="ignore"):
        small = np.atleast_3d(real_pixels(pixels[::rows, ::columns]).astype(np.float32))
    rgb = small.shape[2] == 3 and (stored == np.uint8 if rgb is None else rgb)
    known = np.isfinite(small)
    weights = known * (np.array(LUMA) if rgb else 1.0)
    with np.errstate(invalid="ignore"):
        grey = (np.where(known, small, 0) * weights).sum(axis=2) / weights.sum(axis=2)
    if stored.kind == "b" or (stored.kind, stored.itemsize) == ("u", 2):
        grey *= (LEVELS - 1) / (1 if stored.kind == "b" else np.iinfo(np.uint16).max)
    return Thumbnail(grey.astype(np.float32), stored.kind == "b" or stored == np.uint8)


def check_thumbnails(thumbnails: Sequence[Thumbnail]) -> None:
    if not all(isinstance(each, Thumbnail) for each in thumbnails):
        raise InputError("Images are matched by their thumbnails. Pass thumbnail(image) in place of each image.")


@dataclass(frozen=True)
class GreyScale:
    """The values that become the first and the last level."""

    black: float = 0.0
    white: float = LEVELS - 1.0

    @classmethod
    def fit(cls, thumbnails: Sequence[Thumbnail]) -> "GreyScale":
        """Fit one scale. 8-bit images keep their levels; others share their joint range, so brightness counts."""
        check_thumbnails(thumbnails)
        if all(each.standard for each in thumbnails):
            return cls()
        sample = thumbnails[:: math.ceil(len(thumbnails) / SCALE_SAMPLE)]
        values = np.concatenate([each.values[np.isfinite(each.values)] for each in sample]).astype(np.float64)
        for share in (OUTLIERS, 0) if values.size else ():
            black, white = np.quantile(values, [share, 1 - share])
            if white > black:
                return cls(float(black), float(white))
        return cls()

    def levels(self, small: Thumbnail) -> Array:
        """Return the thumbnail's grey levels, from 0 to 255 and not rounded. NaN stays NaN."""
        values = small.values.astype(np.float64)
        if self == GreyScale() and not small.standard and not (values > 1).any():  # fractions, among 8-bit images
            values *= LEVELS - 1
        return ((values - self.black) * ((LEVELS - 1) / (self.white - self.black))).clip(0, LEVELS - 1)
