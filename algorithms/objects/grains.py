"""The grain size number G of ASTM E112, by Jeffries' count and by Heyn's intercepts."""

import math

import numpy as np

from treebrush.algorithms.objects.measuring import Measurements
from treebrush.algorithms.objects.runs import Runs
from treebrush.algorithms.objects.spreading import spread

# G = 1 is 1 grain a square inch at 100 times, and each step of G doubles that.
GRAINS_AT_ZERO = 0.5 * 100**2 / 25.4**2  # in a square millimetre
INTERCEPT_AT_ZERO = 0.32  # millimetres


def grain_figures(found: Measurements, number: int, millimetres: float | None) -> dict[str, float]:
    """Return them for one class of a flat mask. `millimetres` is the size of its unit; without it, G is NaN.

    The grains' area is all that counts but other classes' objects, so the boundaries between them are included.
    """
    objects, image = found.objects, found.number_image
    own = objects.classes == number
    area = found.classes.areas.sum() - objects.areas[~own].sum()
    kept = np.append(False, own)  # by object number
    corners = kept[image[[0, 0, -1, -1], [0, -1, 0, -1]]].sum()
    count = own.sum() - objects.touches_border[own].sum() / 2 - corners / 4  # a corner's grain counts a quarter
    crossings = 0.0  # each times the distance between the lines
    # Without their boundaries, or a line that runs along a thick one would miss the grains beside it.
    image = spread(image * kept[image], (image == 0) & np.isin(found.mask, found.classes.numbers))
    for lines, gap in zip((image, image.T), found.spacing, strict=True):
        runs = Runs.of(lines)
        grains = runs.pick(lines)
        grains, rows = grains[kept[grains]], runs.origins[0][kept[grains]]
        # A line's two ends count half an intercept each, so a line has one fewer than the grains that it meets.
        crossings += gap * np.count_nonzero((np.diff(rows) == 0) & (grains[1:] != grains[:-1]))
    intercept, size = 2 * area / crossings if crossings else math.nan, millimetres or math.nan
    return {
        "grain_size_by_count": math.log2(count / (area * size**2) / GRAINS_AT_ZERO) if count > 0 else math.nan,
        "grain_size_by_intercepts": -2 * math.log2(intercept * size / INTERCEPT_AT_ZERO),
        "mean_intercept": intercept,
    }
