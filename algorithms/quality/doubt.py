"""Where a result is unsure, and so where the next stroke helps most."""

from dataclasses import dataclass

import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.region import Region

BLUR = 2.0  # in cells; it thins out the doubt that lines every boundary, and keeps that of whole areas
AREAS = 8
LEAST_DOUBT = 0.05


@dataclass(frozen=True)
class Area:
    bounds: Region
    peak: tuple[int, int]  # the row and column of its most doubtful cell


def uncertainty(posteriors: Array) -> Array:
    """One minus the lead of the likeliest class over the next, from (h, w, m) posteriors."""
    best = second = np.zeros(posteriors.shape[:2], np.float32)
    for values in np.moveaxis(posteriors, 2, 0):
        best, second = np.maximum(best, values), np.maximum(second, np.minimum(best, values))
    return 1 - (best - second)


def doubtful_areas(doubt: Array) -> list[Area]:
    """The connected areas with over half the highest doubt in an (h, w) map, the largest first."""
    from scipy import ndimage

    spread = ndimage.gaussian_filter(doubt.astype(np.float32), BLUR)
    numbers, _ = ndimage.label(spread > max(LEAST_DOUBT, spread.max() / 2))
    boxes, areas = ndimage.find_objects(numbers), []
    for index in np.argsort(-np.bincount(numbers.ravel())[1:], kind="stable")[:AREAS]:
        rows, columns = box = boxes[index]
        inside = np.where(numbers[box] == index + 1, spread[box], 0)
        y, x = divmod(int(inside.argmax()), inside.shape[1])
        areas.append(
            Area(Region(rows.start, columns.start, rows.stop, columns.stop), (rows.start + y, columns.start + x))
        )
    return areas
