"""Finds the seams between touching objects in the image: where it fades towards what lies around the objects."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from treebrush.algorithms.data.arrays import Array, Flags

SAMPLES = 40_000
AGREEMENT = 0.7  # with the mask, below which intensity says too little about the class, as for a texture
BLUR, REACH = 0.1, 0.6  # in radii of the painted objects
LEAST_BLUR = 0.7  # pixels
WIDE_WINDOW = 80  # pixels, beyond which filters whose time does not grow with it are the faster
FADED = 0.4  # of the highest contrast within reach


@dataclass(frozen=True, eq=False)
class ClassContrast:
    """The mix of an image's channels that is 1 for a class's usual pixel, and 0 for the usual other one."""

    origin: Array
    weights: Array
    radius: float

    @classmethod
    def of(cls, image: Array, inside: Flags, radius: float) -> "ClassContrast | None":
        """Return None if a threshold on that mix is far from giving the class."""
        step = math.ceil((inside.size / SAMPLES) ** (1 / inside.ndim))
        thinned = (slice(None, None, step),) * inside.ndim
        values, flags = image[thinned].astype(np.float64), inside[thinned]
        known = np.isfinite(values).all(axis=-1)
        own, others = values[known & flags], values[known & ~flags]
        if not (len(own) and len(others)):
            return None
        origin = np.median(others, axis=0)
        difference = np.median(own, axis=0) - origin
        if not difference.any():
            return None
        contrast = cls(origin, difference / (difference @ difference), radius)
        high = contrast._blurred(values, np.array([1.0 if radius > step else 0.0] * inside.ndim)) > 0.5
        return contrast if high[flags].mean() + (~high[~flags]).mean() >= 2 * AGREEMENT else None

    def unfaded(self, image: Array, scale: Array) -> Flags:
        """Flag the pixels that keep much of the highest contrast near them. A seam and a halo do not."""
        levels = self._blurred(image, max(LEAST_BLUR, BLUR * self.radius) / scale)
        window = 2 * np.maximum(1, np.rint(REACH * self.radius / scale)).astype(int) + 1
        if levels.ndim > 2 or window.max() > WIDE_WINDOW:
            return levels > FADED * ndimage.maximum_filter(levels, window)
        highest = cv2.dilate(levels, np.ones(window, np.uint8))
        return levels > FADED * highest

    def _blurred(self, image: Array, sigmas: Array) -> Array:
        levels = np.zeros(image.shape[:-1], np.float32)
        for channel, (origin, weight) in enumerate(zip(self.origin.tolist(), self.weights.tolist(), strict=True)):
            levels += (image[..., channel].astype(np.promote_types(image.dtype, np.float32)) - origin) * weight
        levels[~np.isfinite(levels)] = 0
        return blurred(levels, sigmas)


def blurred(levels: Array, sigmas: Array) -> Array:
    if 6 * sigmas.max() > WIDE_WINDOW:
        window = 2 * np.rint(sigmas * math.sqrt(1.5)).astype(int) + 1  # twice, a box is nearly a Gaussian
        return ndimage.uniform_filter(ndimage.uniform_filter(levels, window), window)
    if levels.ndim > 2 or not sigmas.all():
        return ndimage.gaussian_filter(levels, sigmas)
    return cv2.GaussianBlur(levels, (0, 0), sigmas[1], sigmaY=sigmas[0])  # many times faster, but only flat
