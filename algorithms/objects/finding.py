"""From a mask to its objects: separate them, put in those that were given, and carry out the user's edits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from treebrush.algorithms.data.arrays import Array, Labels
from treebrush.algorithms.objects.background import recognise_background
from treebrush.algorithms.objects.counting import Counting, ObjectEdit
from treebrush.algorithms.objects.editing import apply_edits
from treebrush.algorithms.objects.options import NO_CLEAN_UP, CleanUp
from treebrush.algorithms.objects.separating import painted_radius, separate
from treebrush.algorithms.objects.splitting import split_pieces
from treebrush.algorithms.objects.spreading import spread


@dataclass(frozen=True, eq=False)
class Clues:
    """What tells touching objects apart, besides their shape. Each array has the mask's shape."""

    image: Array | None = None  # with channels last
    certainty: Array | None = None  # see `certainty_of`
    given: Array | None = None  # above 0, the numbers of objects that were imported or clicked
    edits: Sequence[ObjectEdit] = ()
    first_plane: int = 0  # the number by which the edits call the mask's first


def learnt(counting: Counting, mask: Labels, strokes: Labels, certainty: Array) -> Counting:
    """Return `counting` with the background and the objects' sizes that a painted (H, W) image shows."""
    if counting.background is None:
        counting = replace(counting, background=recognise_background(mask))
    classes = [number for number in _classes(mask) if counting.separates(number)]
    return replace(counting, radii=tuple((n, painted_radius(mask == n, strokes == n, certainty)) for n in classes))


def find_objects(
    mask: Labels, counting: Counting, clues: Clues, clean_up: CleanUp = NO_CLEAN_UP, spacing: Sequence[float] = ()
) -> Array:
    """Return the int32 object numbers of an (H, W) or (Z, H, W) mask, in no order, for `measure`'s `objects`."""
    spacing = tuple(spacing) or (1.0,) * mask.ndim
    numbers, radii = np.zeros(mask.shape, np.int32), dict(counting.radii)
    for number in _classes(mask):
        if number in counting.without_objects:
            continue
        inside = mask == number
        if number in clean_up.split and not inside.all():
            found = split_pieces(mask, replace(clean_up, split=(number,)), spacing)
        elif counting.separates(number) and not inside.all():
            scale = np.array(spacing) / max(spacing[-2:])
            steps = clean_up.min_pixels, number in clean_up.grow
            found = separate(inside, scale, radii.get(number), clues.image, clues.certainty, *steps)
        else:
            found = ndimage.label(inside, np.ones((3,) * mask.ndim))[0]
        numbers += found + (found > 0) * numbers.max()
    if clues.given is not None:
        numbers = _with_given(numbers, clues.given)
    if clues.edits:
        solid = (-1, *mask.shape[-2:])
        apply_edits(numbers.reshape(solid), mask.reshape(solid), clues.edits, clues.first_plane)
    return numbers


def _with_given(numbers: Array, given: Array) -> Array:
    """What is left of an object that given ones mostly cover joins them, or it would be an object of its own."""
    covered, found = (given > 0) & (numbers != 0), np.maximum(numbers, 0)
    sizes = np.bincount(found.ravel())
    absorbed = (2 * np.bincount(found[covered], minlength=len(sizes)) > sizes)[found] & (numbers > 0)
    given = spread(given * covered, absorbed)
    return np.where(given > 0, given + len(sizes), numbers).astype(np.int32)


def _classes(mask: Labels) -> list[int]:
    starts = mask[..., 1:][mask[..., 1:] != mask[..., :-1]]  # far fewer to sort than all the pixels
    return [number for number in np.union1d(starts, mask[..., 0]).tolist() if number]
