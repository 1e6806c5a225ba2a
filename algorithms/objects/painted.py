"""The objects of one class in a painted image or volume, as `Segmenter.objects` gives them."""

from numbers import Integral

import numpy as np

from treebrush.algorithms.data.arrays import Array, Floats, Labels
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.objects.certainty import SURE, certainty_of
from treebrush.algorithms.objects.counting import Counting
from treebrush.algorithms.objects.finding import Clues, find_objects
from treebrush.algorithms.objects.numbered import numbered
from treebrush.algorithms.objects.proposing import outliner_for, proposed_objects
from treebrush.algorithms.objects.runs import Runs
from treebrush.algorithms.objects.separating import painted_radius


def painted_objects(
    number: int, mask: Labels, posteriors: Floats, strokes: Labels, image: Array, spacing: float = 1, deep: bool = False
) -> Array:
    """Return int32 numbers from 1 in reading order. With `deep`, SAM outlines those of a flat image.

    `posteriors` and `image` have the mask's shape and one more axis. `spacing` is that of the slices, in pixels.
    """
    if not (isinstance(number, Integral) and number > 0 and (painted := strokes == number).any()):
        raise InputError(f"Class {number!r} is not painted, so it has no objects. Give a class that the strokes have.")
    inside, certainty = mask == number, np.where(painted, np.uint8(SURE), certainty_of(posteriors))
    if not inside.any():
        return np.zeros(mask.shape, np.int32)
    studied = int(painted.sum(axis=(1, 2)).argmax()) if mask.ndim == 3 else slice(None)
    radius = painted_radius(inside[studied], painted[studied], certainty[studied])
    counting, sides = Counting(0, radii=((1, radius),)), (spacing, 1, 1)[-mask.ndim :]
    found = np.maximum(find_objects(inside.view(np.uint8), counting, Clues(image, certainty), spacing=sides), 0)
    if deep and mask.ndim == 2:
        found = proposed_objects(found, inside, painted, (strokes > 0) & ~painted, radius, outliner_for(image))
    runs = Runs.of(found)
    kinds = (runs.pick(found) > 0).astype(np.int64)
    return runs.paint(numbered(runs, kinds, kinds, found).astype(np.int32))
