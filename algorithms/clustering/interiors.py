"""Draws strokes through the parts of a mask that lie safely inside their classes."""

import math

import cv2
import numpy as np

from treebrush.algorithms.compute.threads import parallel_map
from treebrush.algorithms.data.arrays import Array, Flags

LINES = 9  # across an image's side
SHARE = 0.025  # of the image, for the lines before they are cut to the interiors
SAFE_SHARE = 0.6  # of a class: the pixels furthest from its boundary
LEAST_PIXELS = 150  # a class that the lines hardly touch gets closer lines


def depths(mask: Array, number: int) -> Array:
    """Return how far each pixel lies inside this class; the image's border is no boundary."""
    return cv2.distanceTransform((mask == number).view(np.uint8), cv2.DIST_L2, 3)


def interior_strokes(mask: Array) -> Array:
    """Draw slanted lines, which follow no row of a pattern, through each class's deeper pixels."""
    spacing = max(2, round(math.sqrt(2 * mask.size) / LINES))
    width = max(1, round(SHARE * spacing / SAFE_SHARE))
    strokes = np.zeros_like(mask)

    def draw(number: int) -> None:
        depth = depths(mask, number)
        safe: Flags = depth >= np.quantile(depth[depth > 0], 1 - SAFE_SHARE, method="higher")
        rows, columns = np.divmod(np.flatnonzero(safe), mask.shape[1])
        slant, apart = rows + columns, spacing
        slant += width // 2 - slant[depth[rows, columns].argmax()]  # one line crosses the deepest point
        while apart > width and np.count_nonzero(slant % apart < width) < LEAST_PIXELS:
            apart //= 2
        on_line = slant % apart < width
        strokes[rows[on_line], columns[on_line]] = number

    parallel_map(draw, (np.flatnonzero(np.bincount(mask.ravel())[1:]) + 1).tolist())
    return strokes
