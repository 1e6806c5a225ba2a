"""A change of sharpness, noise and exposure that is applied to a slice before its features are computed."""

from dataclasses import dataclass

import cv2
import numpy as np

from treebrush.algorithms.data.arrays import Array, Floats
from treebrush.algorithms.features.structure import blur, shrink

REACH = 32  # pixels, beyond which no filter has a say
ROUNDS = 12  # of Van Cittert's iteration, for each square pixel of the blur's variance
MEAN_SCALE, VARIANCE_SCALE = 4.0, 2.0  # of the local Wiener filter
NOISE_FILTER = np.outer([1, -2, 1], [1, -2, 1]).astype(np.float32)  # Immerkaer's: it passes noise, not edges
NOISE_BLOCK = 8
QUIET_SHARE, QUIET_BIAS = 0.3, 1.1  # so many of the blocks are taken to hold only noise, which they understate
LARGEST = 1e15  # a larger value counts as missing, as its square would overflow


@dataclass(frozen=True)
class Correction:
    gain: tuple[float, ...] = ()  # for each channel
    offset: tuple[float, ...] = ()
    blur: float = 0.0  # the deviation of a Gaussian, which is undone
    noise: tuple[float, ...] = ()  # each channel's deviation, which is taken out

    @property
    def halo(self) -> int:
        return REACH if self.blur or self.noise else 0

    @property
    def causes(self) -> list[str]:
        """How the image differed, in a user's words."""
        found = {"another exposure": self.gain, "softer focus": self.blur, "more noise": self.noise}
        return list(filter(found.get, found))

    def __call__(self, pixels: Array) -> Array:
        """Return the corrected (h, w, C) pixels. Those without data stay so."""
        with np.errstate(over="ignore"):  # what overflows counts as missing
            if self.halo:
                channels = enumerate(np.moveaxis(pixels, 2, 0))
                pixels = np.dstack([self._filtered(values.astype(np.float32), k) for k, values in channels])
            if self.gain:
                exact = np.result_type(pixels.dtype, np.float32)
                pixels = pixels * np.array(self.gain, exact) + np.array(self.offset, exact)
        return pixels

    def _filtered(self, values: Floats, channel: int) -> Array:
        known = np.abs(values) < LARGEST
        if whole := known.all():
            given = values
        else:
            given = np.where(known, values, np.median(values[known][::16]) if known.any() else 0).astype(np.float32)
        filtered = _sharpened(given, self.blur) if self.blur else _denoised(given, self.noise[channel])
        return filtered if whole else np.where(known, filtered, values)


NO_CORRECTION = Correction()


def noise_of(pixels: Array) -> Array:
    """Return each channel's deviation of noise in (h, w, C) pixels. Clipped areas have none, and do not count."""

    def deviation(values: Array) -> float:
        passed = cv2.filter2D(np.where(np.abs(values) < LARGEST, values, np.nan).astype(np.float32), -1, NOISE_FILTER)
        blocks = shrink(np.square(passed / np.linalg.norm(NOISE_FILTER)), min(NOISE_BLOCK, *values.shape))
        return QUIET_BIAS * np.sqrt(np.quantile(blocks[blocks > 0], QUIET_SHARE)) if (blocks > 0).any() else 0.0

    return np.array([deviation(values) for values in np.moveaxis(pixels, 2, 0)])


def _sharpened(given: Floats, sigma: float) -> Floats:
    sharp = given
    for _ in range(round(ROUNDS * sigma**2)):
        sharp = given + (sharp - blur(sharp, sigma))
    return sharp


def _denoised(given: Floats, noise: float) -> Floats:
    """Shrink the detail where it is no stronger than the noise (Lee 1980), so that texture and edges stay."""
    detail = given - blur(given, MEAN_SCALE)
    variance = np.maximum(blur(np.square(detail), VARIANCE_SCALE), np.float32(max(noise**2, 1e-30)))
    return (given - detail * (noise**2 / variance)).astype(np.float32, copy=False)
