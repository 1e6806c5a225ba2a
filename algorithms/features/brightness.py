"""Brightness matching: undoes a drift in exposure, by a gain and an offset for each channel of each plane."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.source import ImageSource

# These lie inside the darkest and the brightest phase, so they hardly move when the phases' shares do.
QUANTILES = 0.02, 0.98
COARSE_WINDOW = 9
# A plane shows one phase, and so has no levels to match, below this share of the least that a training image has.
LEAST_COARSENESS = 0.6


@dataclass(frozen=True)
class Exposure:
    """Of one plane, or the usual one of several."""

    dark: tuple[float, ...]  # for each channel
    bright: tuple[float, ...]
    coarseness: float  # the share of the deviation that blurring leaves; of several planes, the least

    @classmethod
    def of(cls, source: ImageSource, plane: int) -> "Exposure":
        channels = (each[np.isfinite(each)].astype(np.float64) for each in source.sample(plane)[:, 0].T)
        dark, bright = np.array([np.quantile(each, QUANTILES) if len(each) else (0, 0) for each in channels]).T
        return cls(tuple(dark.tolist()), tuple(bright.tolist()), _coarseness(source, plane))

    @classmethod
    def usual(cls, planes: Sequence["Exposure"]) -> "Exposure":
        dark, bright = (tuple(each) for each in np.mean([(each.dark, each.bright) for each in planes], axis=0).tolist())
        return cls(dark, bright, min(each.coarseness for each in planes))

    def correction(self, own: "Exposure") -> tuple[Array, Array]:
        """Each channel's gain and offset that bring `own` to this. A flat channel stays as it is."""
        wanted, found = np.subtract(self.bright, self.dark), np.subtract(own.bright, own.dark)
        phases = own.coarseness >= LEAST_COARSENESS * self.coarseness
        varied = (wanted > 0) & (found > 0) & phases
        gain = np.divide(wanted, found, out=np.ones(len(found)), where=varied)
        return gain, np.where(varied, self.dark - gain * own.dark, 0)


def matched(source: ImageSource, usual: Exposure) -> ImageSource:
    """With each plane brought to the usual exposure, unless it seems to show only one phase."""
    correction = cache(lambda plane: usual.correction(Exposure.of(source, plane)))

    def read(region: Region, plane: int) -> Array:
        gain, offset = correction(plane)
        return (source.read(region, plane) * gain + offset).astype(np.float32)

    return replace(source, read=read)


def _coarseness(source: ImageSource, plane: int) -> float:
    """Near 1 where phases differ in intensity, and small for noise or fine texture. A large plane counts as 1."""
    if not source.readable:
        return 1.0
    pixels = source.read(Region.whole(source.shape), plane)
    intensities = np.asarray(sum(np.moveaxis(pixels, -1, 0), np.float32(0)))
    if not (known := np.isfinite(intensities)).any():
        return 0.0
    intensities = np.where(known, intensities - intensities.mean(where=known), 0).astype(np.float32, copy=False)
    own, left = (cv2.meanStdDev(each)[1].item() for each in (intensities, cv2.blur(intensities, (COARSE_WINDOW,) * 2)))
    return left / (own or 1)
