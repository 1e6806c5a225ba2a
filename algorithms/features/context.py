"""The wide features, computed on the grid of cells. Each comes as (name, scale, values)."""

from collections.abc import Iterator

import cv2
import numpy as np

from treebrush.algorithms.data.arrays import Array, Floats
from treebrush.algorithms.data.region import CELL
from treebrush.algorithms.features import catalogue
from treebrush.algorithms.features.structure import QUIET, blur, shrink

Values = Iterator[tuple[str, float, Array]]

# Ratios and slopes are small numbers; these factors spread them over more of the stored range.
SHARE_GAIN = 4
SLOPE_GAIN = 8


def surroundings(channel: Floats) -> Values:
    """Wide means, and the logs of the local deviations."""
    mean, square = shrink(channel, CELL), shrink(channel * channel, CELL)
    for scale in catalogue.WIDE_INTENSITY_SCALES:
        yield "intensity", scale, blur(mean, scale / CELL)
    for scale in catalogue.DEVIATION_SCALES:
        variance = blur(square, scale / CELL) - blur(mean, scale / CELL) ** 2
        yield "deviation", scale, np.log(np.sqrt(np.maximum(variance, 0)) + 5 * QUIET)


def relief(smoothed: Floats) -> Values:
    """Yield the extremes nearby, which tell a rim from a core, and signed slopes, which show shadows."""
    for name, extreme in zip(catalogue.EXTREMES, (cv2.erode, cv2.dilate), strict=True):
        cells = extreme(smoothed, np.ones((CELL, CELL), np.uint8), anchor=(0, 0))[::CELL, ::CELL]
        for scale, side in catalogue.EXTREME_SCALES.items():
            yield name, scale, extreme(cells, np.ones((side, side), np.uint8))
    mean = shrink(smoothed, CELL)
    for scale in catalogue.SLOPE_SCALES:
        intensities = blur(mean, scale / CELL)
        for name, (dx, dy) in zip(catalogue.SLOPES, ((0, 1), (1, 0)), strict=True):
            yield (
                name,
                scale,
                cv2.Sobel(intensities, -1, dx, dy, ksize=1, scale=SLOPE_GAIN, borderType=cv2.BORDER_REFLECT),
            )


def texture(energies: Floats, scale: float) -> Values:
    """The logs of one scale's pooled energies, and its harmonics as shares of the edge energy."""
    pooled = [blur(energies[:, index], catalogue.POOLING[scale] / CELL) for index in range(energies.shape[1])]
    for name, energy in zip(catalogue.ENERGIES, pooled, strict=False):
        yield name, scale, np.log(energy + QUIET)
    share = SHARE_GAIN / (pooled[0] + QUIET)
    waves = [wave * share for wave in pooled[len(catalogue.ENERGIES) :]]
    for name, wave in zip(catalogue.HARMONICS, waves, strict=True):
        yield name, scale, wave
    for name, cosine, sine in zip(catalogue.COHERENCES, waves[::2], waves[1::2], strict=True):
        yield name, scale, np.sqrt(cosine * cosine + sine * sine)
