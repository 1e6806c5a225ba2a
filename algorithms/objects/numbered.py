"""Objects that come with numbers of their own, as from Cellpose: each is one object, whatever it touches."""

import numpy as np

from treebrush.algorithms.data.arrays import Array, Labels
from treebrush.algorithms.objects.options import CleanUp
from treebrush.algorithms.objects.runs import Runs

# In an image of object numbers, these pixels keep their class but belong to no object.
DEBRIS, DELETED = -1, -2


def without_small(mask: Labels, objects: Array, clean_up: CleanUp) -> tuple[Labels, Array]:
    """Both images, with 0 for the numbered objects that are to be dropped."""
    if not clean_up.drops:
        return mask, objects
    runs = Runs.of(mask, objects)
    classes, numbers = runs.pick(mask), runs.pick(objects)
    which = _ranks(classes, numbers)
    small = (np.bincount(which, runs.lengths)[which] < clean_up.min_pixels) & (numbers > 0)
    if clean_up.drop is not None:
        small &= np.isin(classes, clean_up.drop)
    return runs.paint(classes * ~small), runs.paint(numbers * ~small)


def after_cleaning(objects: Array, before: Labels, after: Labels) -> Array:
    """A pixel that changed its class, such as one in a filled hole, joins the nearest object of the new class."""
    if after is before:
        return objects
    from scipy.ndimage import distance_transform_edt

    changed = after != before
    joined = objects * ~changed
    for number in np.unique(after[changed & (after > 0)]):
        kept = (after == number) & ~changed
        nearest = distance_transform_edt(~kept, return_distances=False, return_indices=True)
        gained = changed & (after == number)
        joined[gained] = objects[tuple(nearest[:, gained])]
    return joined


def numbered(runs: Runs, classes: Array, kinds: Array, objects: Array) -> Array:
    """Each run's object, from 1 in reading order. Runs without a number form connected sets of equal `kinds`."""
    own = runs.pick(objects).astype(np.int64)
    kinds = kinds * (own >= 0)
    own *= kinds != 0
    others = runs.components(kinds * (own == 0), corners=True)
    _, firsts, which = np.unique(_ranks(classes, own - others), return_index=True, return_inverse=True)
    begins = np.zeros(len(kinds), bool)
    begins[firsts] = True
    return np.cumsum(begins & (kinds != 0))[firsts][which] * (kinds != 0)


def _ranks(classes: Array, numbers: Array) -> Array:
    """An index, from 0, for each distinct pair."""
    distinct, which = np.unique(numbers, return_inverse=True)
    return np.unique(classes.astype(np.int64) * len(distinct) + which, return_inverse=True)[1]
