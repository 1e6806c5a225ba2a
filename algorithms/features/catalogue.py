"""Which features there are, in the order in which they are stored."""

from functools import lru_cache
from typing import NamedTuple

from treebrush.algorithms.features.deep import COMPONENTS
from treebrush.algorithms.features.normalisation import Normaliser

INTENSITY_SCALES = (0.0, 1.2, 2.4, 4.8)
WIDE_INTENSITY_SCALES = (8.0, 16.0)
DEVIATION_SCALES = (3.0, 8.0)
SHAPE_SCALES = (0.6, 1.2, 2.4, 4.8)
POOLING = dict(zip(SHAPE_SCALES, (4.0, 5.0, 8.0, 12.0), strict=True))  # how widely each scale's energies are averaged
EXTREME_SCALES = {2.4: 3, 4.8: 5, 16.0: 11}  # the side, in cells, of the window that goes with each intensity
SLOPE_SCALES = (2.4, 6.0, 12.0)
LOCAL_SCALE = 2.4  # wider features tell of a place's neighbours

SHAPES = ("gradient", "upper curvature", "lower curvature", "roughness")
ENERGIES = ("edges", "ridges", "valleys", "anisotropy")
HARMONICS = ("cos 2", "sin 2", "cos 4", "sin 4")
COHERENCES = ("coherence 2", "coherence 4")
EXTREMES = ("darkest", "brightest")
SLOPES = ("slope down", "slope across")


class Feature(NamedTuple):
    name: str
    scale: float  # a Gaussian's deviation, in pixels
    channel: int


@lru_cache(8)
def fine_features(normaliser: Normaliser) -> tuple[Feature, ...]:
    """What is kept for every pixel."""
    intensities = _each(("intensity",), INTENSITY_SCALES, normaliser.count)
    return (*intensities, *_each(SHAPES, SHAPE_SCALES, normaliser.structured))


@lru_cache(8)
def context_features(normaliser: Normaliser) -> tuple[Feature, ...]:
    """What is kept for every cell: the means of the fine features, then wider ones."""
    return (
        *fine_features(normaliser),
        *_each(("intensity",), WIDE_INTENSITY_SCALES, normaliser.count),
        *_each(("deviation",), DEVIATION_SCALES, normaliser.count),
        *_each(ENERGIES + HARMONICS + COHERENCES, SHAPE_SCALES, normaliser.structured),
        *_each(EXTREMES, tuple(EXTREME_SCALES), normaliser.structured),
        *_each(SLOPES, SLOPE_SCALES, normaliser.structured),
        *_each(("deep",), (0.0,), COMPONENTS if normaliser.deep else 0),
    )


def _each(names: tuple[str, ...], scales: tuple[float, ...], channels: int) -> list[Feature]:
    return [Feature(name, scale, channel) for channel in range(channels) for scale in scales for name in names]
