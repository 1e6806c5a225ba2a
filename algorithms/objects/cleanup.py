"""Fills a mask's holes and drops its small objects."""

import numpy as np

from treebrush.algorithms.data.arrays import Array, Flags, Labels
from treebrush.algorithms.objects.options import CleanUp
from treebrush.algorithms.objects.runs import Runs, forward_steps, ranges

BACKGROUND = -1


def clean(mask: Labels, clean_up: CleanUp, background: Flags | None = None) -> Labels:
    """The (H, W) or (Z, H, W) mask with holes filled and then small objects dropped; `mask` itself is not changed.

    Pixels of value 0 stay 0, unless flagged as `background`: those can be holes, and can replace a small object.
    Splitting changes no pixel's class, so it is left to `measure`.
    """
    if not (clean_up.drops or clean_up.fill):
        return mask
    runs = Runs.of(mask) if background is None else Runs.of(mask, background)
    classes = runs.pick(mask).astype(np.int64)
    if background is not None:
        classes[runs.pick(background)] = BACKGROUND
    for number in clean_up.fill:
        classes = _fill_holes(runs, classes, number, clean_up.max_hole_pixels)
    if clean_up.drops:
        classes = _drop_small(runs, classes, clean_up)
    return runs.paint(np.maximum(classes, 0).astype(mask.dtype))


def _fill_holes(runs: Runs, classes: Array, number: int, max_pixels: int | None) -> Array:
    inside = classes == number
    if not inside.any():
        return classes
    # Objects hold together at corners, so a hole cannot leak out through one.
    gaps = runs.components(~inside, corners=False)
    is_hole = np.bincount(gaps, runs.at_edge) == 0
    if max_pixels is not None:
        is_hole &= np.bincount(gaps, runs.lengths) <= max_pixels
    return np.where(is_hole[gaps] & (classes != 0), number, classes)


def _drop_small(runs: Runs, classes: Array, clean_up: CleanUp) -> Array:
    """Each small object takes the class of the kept objects that it shares most of its outline with."""
    objects = runs.components(classes, corners=True)
    sizes = np.bincount(objects, runs.lengths)
    class_of = np.zeros(len(sizes), classes.dtype)
    class_of[objects] = classes
    waiting = (sizes < clean_up.min_pixels) & (class_of > 0)
    if clean_up.drop is not None:
        waiting &= np.isin(class_of, clean_up.drop)
    small, neighbour, shared = _neighbours(runs, objects, waiting)
    class_of[waiting] = 0  # what remains if there is only no-data around

    # A clump of specks is taken over from the outside in, one layer a round.
    order = np.argsort(neighbour, kind="stable")
    small, neighbour, shared = small[order], neighbour[order], shared[order]
    first_contact = np.searchsorted(neighbour, np.arange(len(sizes) + 1))
    layer = np.flatnonzero(class_of)
    while len(layer):
        contacts = ranges(first_contact[layer], first_contact[layer + 1] - first_contact[layer])
        contacts = contacts[waiting[small[contacts]]]
        layer, winners = _elect(small[contacts], class_of[neighbour[contacts]], shared[contacts])
        class_of[layer], waiting[layer] = winners, False
    return class_of[objects]


def _neighbours(runs: Runs, objects: Array, chosen: Array) -> tuple[Array, Array, Array]:
    """Arrays a, b and n, meaning that the chosen object a shares n pixel sides with b. Pairs repeat."""
    parts = []
    for step in forward_steps(len(runs.shape), corners=False):
        first, second, shared = runs.contacts(step)
        first, second = objects[first], objects[second]
        for a, b in ((first, second), (second, first)):
            wanted = chosen[a] & (a != b)
            parts.append(np.stack([a[wanted], b[wanted], shared[wanted]]))
    a, b, shared = np.concatenate(parts, axis=1)
    return a, b, shared


def _elect(voters: Array, classes: Array, votes: Array) -> tuple[Array, Array]:
    """Each distinct voter and the class that it gave most votes; the lowest class wins a tie."""
    candidates, choices = np.unique(classes, return_inverse=True)
    pairs, pair_of = np.unique(voters * len(candidates) + choices, return_inverse=True)
    voters, choices = np.divmod(pairs, max(1, len(candidates)))
    order = np.lexsort((-np.bincount(pair_of, votes), voters))
    best = order[np.diff(voters[order], prepend=-1) != 0]
    return voters[best], candidates[choices[best]]
