"""Chooses the working scale. An enlarged or oversampled image is shrunk until its pixels hold detail again."""

from itertools import takewhile

import numpy as np

from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.source import ImageSource
from treebrush.algorithms.features.normalisation import Normaliser

FACTORS = 1, 2, 3, 4, 6
# The mean size of second differences grows fourfold with twice the lag on a smooth image, twofold across sharp
# edges, and not at all in noise. An image is smooth at a lag where it grows by more than this.
SMOOTH = 2.4
SMOOTH_AT_FIRST = 2.15  # rounding to whole numbers roughens even an enlarged image between neighbours
LEAST_SIDE = 200  # pixels, after shrinking
PROBE_SIDE = 192
PROBES = 3  # along each side


def working_scale(source: ImageSource, plane: int, normaliser: Normaliser) -> float:
    """Return 1 / n for the greatest lag n up to which the slice is smooth. Shrinking too little does the less harm."""
    height, width = source.shape
    factors = [factor for factor in FACTORS if factor == 1 or min(height, width) >= factor * LEAST_SIDE]
    if len(factors) == 1:
        return 1.0
    middles = (np.arange(PROBES) + 0.5) / PROBES
    corners = [(int(y * (height - PROBE_SIDE)), int(x * (width - PROBE_SIDE))) for y in middles for x in middles]
    regions = (Region(y, x, y + PROBE_SIDE, x + PROBE_SIDE) for y, x in corners)
    probes = np.array([normaliser.normalised(source.read(region, plane))[0][0] for region in regions])
    lines = np.concatenate([probes[:, ::4], probes.transpose(0, 2, 1)[:, ::4]]).reshape(-1, PROBE_SIDE)

    def bending(lag: int) -> float:
        return float(np.abs(lines[:, 2 * lag :] - 2 * lines[:, lag:-lag] + lines[:, : -2 * lag]).mean())

    def is_smooth(lag: int) -> bool:
        return bending(2 * lag) > (SMOOTH if lag > 1 else SMOOTH_AT_FIRST) * bending(lag)

    return 1 / max(takewhile(is_smooth, factors), default=1)
