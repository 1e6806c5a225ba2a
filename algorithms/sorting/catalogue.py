"""Every feature's number and name: the triple features of each view, then the sizes, then two for each channel."""

import itertools
from enum import IntEnum

import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.sorting.functionals import CircusFunctional, ShapeFunctional, TextureFunctional

# Saved sorters hold feature numbers. Raise this whenever a number comes to mean something else.
VERSION = 1


class Family(IntEnum):
    SHAPE = 0  # the outline, scaled to fill the patch
    TEXTURE = 1  # the intensities, scaled with the outline
    GRAIN = 2  # the intensities around the middle, at their own scale
    SIZE = 3
    INTENSITY = 4


_TONE_P = (
    TextureFunctional.MEAN,
    TextureFunctional.DEVIATION,
    TextureFunctional.SLOPE_2,
    TextureFunctional.SLOPE_8,
    TextureFunctional.RIDGE_4,
    TextureFunctional.VALLEY_4,
)
_COMPOSED = [
    *itertools.product([Family.SHAPE], ShapeFunctional, ShapeFunctional, CircusFunctional),
    *itertools.product([Family.TEXTURE, Family.GRAIN], TextureFunctional, _TONE_P, CircusFunctional),
]
TRIPLES = np.array(_COMPOSED, np.int64)  # rows of view, T, P and Θ
SIZES = ("area", "length", "width", "reach")
INTENSITIES = ("mean", "deviation")
FIRST_SIZE = len(TRIPLES)
FIRST_INTENSITY = FIRST_SIZE + len(SIZES)


def feature_count(channels: int) -> int:
    return FIRST_INTENSITY + len(INTENSITIES) * channels


def families(features: Array) -> Array:
    """Return the `Family` of each of these feature numbers."""
    by_number = np.concatenate([TRIPLES[:, 0], [Family.SIZE] * len(SIZES), [Family.INTENSITY]])
    return by_number[np.minimum(features, FIRST_INTENSITY)]


def feature_name(feature: int) -> str:
    """Return a name such as "shape: T integral, P peak, Θ harmonic 2"."""
    if feature < FIRST_SIZE:
        view, t, p, theta = (part.name.lower().replace("_", " ") for part in _COMPOSED[feature])
        return f"{view}: T {t}, P {p}, Θ {theta}"
    if feature < FIRST_INTENSITY:
        return f"size: {SIZES[feature - FIRST_SIZE]}"
    channel, statistic = divmod(feature - FIRST_INTENSITY, len(INTENSITIES))
    return f"intensity: {INTENSITIES[statistic]} of channel {channel + 1}"
