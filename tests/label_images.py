"""Label images of the kinds that other programs write."""

import numpy as np


def cells(count=36, first=1, gap=2):
    """Numbered squares in a grid of 12-pixel cells, on 96 x 128 pixels."""
    y, x = np.indices((96, 128))
    place = y // 12 * 10 + x // 12
    return (first + place) * ((place < count) & (x < 120) & (y % 12 >= gap) & (x % 12 >= gap))


def scribbles(classes):
    """Thin strokes on the rows and columns at which a dense mask of classes has no edge."""
    y, x = np.indices(classes.shape)
    return classes * ((y % 12 == 6) & (x % 12 > 3) & (x % 12 < 10))
