"""Tells from a mask which class, if any, the others lie on."""

import numpy as np

from treebrush.algorithms.data.arrays import Labels
from treebrush.algorithms.objects.runs import Runs

SPECK_PIXELS = 20  # smaller pieces are not counted
RIM_SHARE, LOOSELY_JOINED = 0.8, 0.45  # of the image's rim; of the class, in its largest piece
JOINED, FEWEST_SURROUNDED, OUTNUMBERED = 0.8, 5, 3


def recognise_background(mask: Labels) -> int:
    """Return the class of an (H, W) mask that frames the image or surrounds many pieces of another, or else 0.

    The first is a slide or a road; the second a matrix, or the membranes between cells. A mosaic has neither.
    """
    runs = Runs.of(mask)
    classes = runs.pick(mask)
    pieces = runs.components(classes, corners=True)
    sizes = np.bincount(pieces, runs.lengths)
    class_of = np.zeros(len(sizes), np.int64)
    class_of[pieces] = classes
    present = np.unique(class_of[class_of > 0])
    if len(present) < 2:
        return 0
    own = [sizes[class_of == number] for number in present]
    largest, counts = np.array([(each.max(), (each >= SPECK_PIXELS).sum()) for each in own]).T
    joined = largest / [each.sum() for each in own]
    rim = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])
    frames = np.array([(rim == number).sum() > RIM_SHARE * np.count_nonzero(rim) for number in present])
    scattered = counts[joined < JOINED].max(initial=0)  # a mosaic's tile with a few stray specks is not scattered
    surrounds = (joined >= JOINED) & (scattered >= np.maximum(FEWEST_SURROUNDED, OUTNUMBERED * counts))
    for candidates in (frames & (joined >= LOOSELY_JOINED), surrounds):
        if candidates.any():
            return int(present[np.argmax(largest * candidates)])
    return 0
