"""Puts ready-made objects into a project."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from treebrush.algorithms.data.arrays import Labels
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.strokes import HIGHEST_CLASS, Strokes
from treebrush.project.editing.accepting import outside
from treebrush.project.editing.painting import Footprint, paint
from treebrush.project.entry import ImageEntry

STRIPE_PITCH, STRIPE_WIDTH = 32, 2  # of the strokes that are taken from imported objects


def with_objects(
    entry: ImageEntry, shape: tuple[int, int], plane: int, region: Region, objects: Labels, classes: Labels
) -> ImageEntry:
    """Return the entry with these objects in a region of one plane, in place of the objects and edits there.

    `classes` becomes touch-ups where it is above 0, so that the mask follows the objects.
    """
    given, touched = (layer.get(plane, Strokes(shape)) for layer in (entry.objects, entry.touch_ups))
    given = given.edited(region, np.zeros(region.shape, np.uint16))
    numbers = np.where(objects > 0, objects + _highest(given, int(objects.max())), 0)

    def elsewhere(row: int, column: int) -> bool:
        return not (region.top <= row < region.bottom and region.left <= column < region.right)

    return replace(
        entry,
        objects={**entry.objects, plane: given.edited(region, numbers)},
        touch_ups={**entry.touch_ups, plane: touched.edited(region, np.where(classes, classes, touched.read(region)))},
        edits=tuple(each for each in entry.edits if each.plane != plane or elsewhere(*each.pixels[0])),
    )


def classes_for(objects: Labels, number: int, around: int, mask: Labels | None) -> Labels:
    """Return class `number` in the objects and `around` between them, but 0 where `mask` has any third class."""
    third = False if mask is None else ~np.isin(mask, (number, around))
    return np.where(objects > 0, np.uint16(number), np.uint16(around) * ~np.asarray(third))


def with_stripes(entry: ImageEntry, plane: int) -> ImageEntry:
    """Return the entry with strokes taken from a plane's touch-ups, so that there is something to learn from."""
    classes = entry.touch_ups[plane].read()
    stripes = classes * (np.arange(len(classes)) % STRIPE_PITCH < STRIPE_WIDTH)[:, None]
    for number in set(entry.touch_ups[plane].counts) - set(np.unique(stripes).tolist()):
        stripes[classes == number] = number
    return entry.with_strokes({plane: Strokes.from_array(stripes).overlaid(entry.strokes.get(plane))})


def with_clicked(
    entry: ImageEntry,
    shape: tuple[int, int],
    plane: int,
    outline: Footprint,
    number: int,
    keep: Collection[int],
    flat: bool,
) -> ImageEntry:
    """Return the entry with an object painted in a class. In a `flat` image it stays apart from its neighbours."""
    allowed = list(outside([outline], entry.accepted.get(plane)))
    entry = entry.with_strokes({plane: paint(entry.strokes_on(plane, shape), allowed, number, keep)})
    if touched := entry.touch_ups.get(plane):  # they would hide it
        entry = replace(entry, touch_ups={**entry.touch_ups, plane: paint(touched, allowed, 0)})
    if not flat:
        return entry
    given = entry.objects.get(plane, Strokes(shape))
    return replace(entry, objects={**entry.objects, plane: paint(given, allowed, _highest(given, 1) + 1)})


def _highest(given: Strokes, more: int) -> int:
    highest = max(given.counts, default=0)
    if highest + more > HIGHEST_CLASS:
        raise InputError(f"A plane holds up to {HIGHEST_CLASS:,} imported and clicked objects. Clear some first.")
    return highest
