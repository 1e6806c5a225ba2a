"""Measures the classes and the objects of a mask or a volume."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import get_args

import numpy as np

from treebrush.algorithms.data.arrays import Array, Flags, Labels
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.pixels import real_pixels
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.objects import shapes
from treebrush.algorithms.objects.cleanup import clean
from treebrush.algorithms.objects.numbered import DELETED, after_cleaning, numbered, without_small
from treebrush.algorithms.objects.options import NO_CLEAN_UP, CleanUp, Zero
from treebrush.algorithms.objects.runs import Runs
from treebrush.algorithms.objects.splitting import edge_distances, split_pieces
from treebrush.algorithms.objects.stretch import Stretch


@dataclass(frozen=True, eq=False)
class ClassTable:
    """One row a class that has any pixels, ascending."""

    numbers: Array
    pixels: Array
    areas: Array  # volumes, in 3-D
    fractions: Array  # of the area of all the pixels that count
    objects: Array  # how many


@dataclass(frozen=True, eq=False)
class ObjectTable:
    """Row i is object i + 1. Objects are numbered in reading order, and D is 2 or 3."""

    classes: Array
    pixels: Array
    areas: Array  # volumes, in 3-D
    diameters: Array  # of the disc or ball of the same size
    perimeters: Array  # surface areas, in 3-D; those of holes are included
    axes: Array  # (n, D), longest first
    orientations: Array  # degrees, anticlockwise from the x axis
    tilts: Array  # degrees out of xy; 0 in 2-D
    centroids: Array  # (n, D) as (z,) y, x, from the image's outer corner
    intensities: Array  # (n, C) means; C is 0 without an image
    touches_border: Flags
    boxes: Array  # (n, 2, D) in pixels: the first along each axis, and one past the last

    def __len__(self) -> int:
        return len(self.classes)

    @property
    def numbers(self) -> Array:
        return np.arange(1, len(self) + 1)

    def region(self, row: int) -> Region:
        """The rectangle around the object in this row."""
        return Region(*self.boxes[row, :, -2:].ravel().tolist())


@dataclass(frozen=True, eq=False)
class Measurements:
    mask: Labels  # as it was measured: cleaned up, and 0 outside the region
    spacing: tuple[float, ...]
    classes: ClassTable
    objects: ObjectTable
    runs: Runs
    run_numbers: Array

    @cached_property
    def number_image(self) -> Array:
        """Each pixel's object number, 0 for none; uint16 if that is enough, else uint32."""
        wide = len(self.objects) > np.iinfo(np.uint16).max
        return self.runs.paint(self.run_numbers.astype(np.uint32 if wide else np.uint16))

    def number_at(self, *place: int) -> int:
        """The number of the object that has this pixel, (z,) y, x; 0 for none, or outside the mask."""
        if not all(0 <= index < length for index, length in zip(place, self.runs.shape, strict=True)):
            return 0
        run = np.searchsorted(self.runs.bounds, np.ravel_multi_index(place, self.runs.shape), side="right") - 1
        return int(self.run_numbers[run])

    def keeping(self, kept: Flags) -> "Measurements":
        """Return the same with only the flagged objects, numbered anew. The classes keep their areas."""
        objects = ObjectTable(**{name: column[kept] for name, column in vars(self.objects).items()})
        classes = replace(self.classes, objects=_counts(self.classes.numbers, objects))
        numbers = np.append(0, np.cumsum(kept) * kept)[self.run_numbers]
        return replace(self, classes=classes, objects=objects, run_numbers=numbers)


def measure(
    mask: Labels,
    spacing: Sequence[float] | float | None = None,
    image: Array | None = None,
    *,
    region: Flags | None = None,
    clean_up: CleanUp = NO_CLEAN_UP,
    without_objects: Iterable[int] = (),
    zero: Zero = "no-data",
    objects: Array | None = None,
    stretch: Stretch | None = None,
) -> Measurements:
    """Clean up and measure an (H, W) or (Z, H, W) mask, in time linear in its size.

    `spacing` is a pixel's size along each axis, (z,) y, x, or along all; without it, results are in pixels. `image`
    has the mask's shape, with or without channels last. Only pixels flagged in `region` are measured; an (H, W)
    region serves every slice. The classes in `without_objects`, such as a matrix, have an area but no objects.
    By default pixels of 0 count nowhere, and an object that meets one touches the border, as at the region's edge.
    Where `objects`, whole numbers in the mask's shape, is above 0, a class's pixels with one number are one object;
    where it is below 0, they are in none. With a flat mask's `stretch`, areas add up each pixel's own, and an object's
    lengths take the size at its centroid.
    """
    mask, image = np.ma.filled(mask, 0), None if image is None else real_pixels(image)
    region = None if region is None else np.ma.filled(region, False)
    sides = np.asarray(1 if spacing is None else spacing, float)
    spacing = tuple(sides.ravel().tolist()) * (1 if sides.ndim else mask.ndim)
    _check(mask, spacing, image, region, zero)
    if objects is not None and (objects.shape != mask.shape or objects.dtype.kind not in "iu"):
        raise InputError(f"The objects must be whole numbers in the mask's shape, {mask.shape}.")
    layers = []
    if region is not None:
        region = np.broadcast_to(region.astype(bool, copy=False), mask.shape)
        mask = mask * region
        layers.append(region)
    if objects is not None:
        mask, objects = without_small(mask, objects, clean_up)
    background = (mask == 0) & (True if region is None else region) if zero == "background" else None
    given, mask = mask, clean(mask, clean_up, background)
    pieces = split_pieces(mask, clean_up, spacing) if clean_up.split else None
    objects = None if objects is None else after_cleaning(objects, given, mask)
    runs = Runs.of(mask, *layers, *(layer for layer in (pieces, objects) if layer is not None))

    classes = runs.pick(mask).astype(np.int64)
    kinds = np.where(np.isin(classes, list(without_objects)), 0, classes)
    if pieces is not None:
        piece = runs.pick(pieces)
        kinds = np.where((piece > 0) & (kinds > 0), -piece, kinds)  # negative, so as to equal no class
    numbers = runs.components(kinds, corners=True) if objects is None else numbered(runs, classes, kinds, objects)
    class_of = np.zeros(numbers.max() + 1, np.int64)
    class_of[numbers] = classes
    if (growing := np.isin(class_of[1:], clean_up.grow)).any():
        room = (
            (numbers == 0) & ((classes > 0) | (zero == "background")) & (True if region is None else runs.pick(region))
        )
        seeds = np.append(False, growing)[numbers] | (False if objects is None else runs.pick(objects) == DELETED)
        grown = _grown(runs, numbers, seeds, room, spacing, clean_up.max_growth)
        runs = Runs.of(mask, *layers, grown)
        classes, numbers = runs.pick(mask).astype(np.int64), runs.pick(grown).astype(np.int64)

    outside = (classes == 0) & (zero == "no-data")
    if region is not None:
        outside |= ~runs.pick(region)
    sizes = stretch.areas(runs.origins[0], runs.origins[1], runs.lengths) if stretch else runs.lengths
    areas = shapes.totals(numbers, sizes) * math.prod(spacing)
    found = _object_table(runs, class_of[1:], numbers, areas, outside, spacing, stretch, image)
    counted = ~outside if zero == "background" else classes > 0
    table = _class_table(classes[counted], runs.lengths[counted], sizes[counted], found, spacing)
    measured = Measurements(mask, spacing, table, found, runs, numbers)
    return measured.keeping(_unless_lesser(found, clean_up.largest)) if clean_up.largest else measured


def _grown(
    runs: Runs, numbers: Array, seeds: Flags, room: Flags, spacing: tuple[float, ...], reach: int | None
) -> Array:
    """Return the image of object numbers, in which the runs with `room` take the number of the nearest seed."""
    from scipy.ndimage import distance_transform_edt

    image, far = runs.paint(numbers.astype(np.int32)), runs.paint(~seeds)
    scale, taken = np.array(spacing) / max(spacing[-2:]), runs.paint(room)
    if reach is not None:
        taken &= edge_distances(far, scale) <= reach
    nearest = distance_transform_edt(far, sampling=scale, return_distances=False, return_indices=True)
    image[taken] = image[tuple(nearest[:, taken])]
    return image


def _unless_lesser(objects: ObjectTable, classes: Sequence[int]) -> Flags:
    """Flag the largest object of each of these classes, and all objects of the others."""
    kept = ~np.isin(objects.classes, classes)
    for number in np.intersect1d(classes, objects.classes):
        kept[np.argmax(objects.areas * (objects.classes == number))] = True
    return kept


def _check(mask: Labels, spacing: tuple[float, ...], image: Array | None, region: Flags | None, zero: Zero) -> None:
    if mask.ndim not in (2, 3) or not mask.size:
        raise InputError(f"A mask must be (H, W) or (Z, H, W) and not empty, but its shape is {mask.shape}.")
    if mask.dtype.kind not in "biu" or (mask.dtype.kind == "i" and mask.min() < 0):
        raise InputError("A mask must hold whole numbers: 0 for no data, and classes from 1 up.")
    if len(spacing) != mask.ndim or not all(0 < side < math.inf for side in spacing):
        raise InputError(f"The pixel size must be {mask.ndim} numbers above 0, one for each axis, not {spacing}.")
    if image is not None and mask.shape not in (image.shape, image.shape[:-1]):
        raise InputError(f"The mask's shape is {mask.shape} but the image's is {image.shape}. They must match.")
    if region is not None and region.shape not in (mask.shape, mask.shape[-2:]):
        raise InputError(f"The mask's shape is {mask.shape} but the region's is {region.shape}. They must match.")
    if zero not in get_args(Zero):
        raise InputError(f"Pixels of 0 must be one of {', '.join(get_args(Zero))}, not {zero!r}.")


def _object_table(
    runs: Runs,
    classes: Array,
    numbers: Array,
    areas: Array,
    outside: Flags,
    spacing: tuple[float, ...],
    stretch: Stretch | None,
    image: Array | None,
) -> ObjectTable:
    pixels = shapes.totals(numbers, runs.lengths).astype(np.int64)
    means, covariances = shapes.moments(runs, numbers, pixels)
    sides = stretch.at(means) * spacing if stretch else np.array([spacing])
    axes, orientations, tilts = shapes.ellipses(covariances * (sides[:, :, None] * sides[:, None]))
    perimeters, touches_border = shapes.boundaries(runs, numbers, pixels, outside, spacing, sides)
    return ObjectTable(
        classes=classes,
        pixels=pixels,
        areas=areas,
        diameters=np.sqrt(4 / math.pi * areas) if len(spacing) == 2 else np.cbrt(6 / math.pi * areas),
        perimeters=perimeters,
        axes=axes,
        orientations=orientations,
        tilts=tilts,
        centroids=(means + 0.5) * spacing,
        intensities=np.empty((len(pixels), 0)) if image is None else shapes.mean_intensities(runs, numbers, image),
        touches_border=touches_border,
        boxes=shapes.bounding_boxes(runs, numbers),
    )


def _class_table(
    classes: Array, lengths: Array, sizes: Array, objects: ObjectTable, spacing: tuple[float, ...]
) -> ClassTable:
    present = np.unique(classes)
    pixels = np.bincount(np.searchsorted(present, classes), lengths).astype(np.int64)
    areas = np.bincount(np.searchsorted(present, classes), sizes)
    return ClassTable(
        present, pixels, areas * math.prod(spacing), areas / (areas.sum() or 1), _counts(present, objects)
    )


def _counts(classes: Array, objects: ObjectTable) -> Array:
    return np.bincount(np.searchsorted(classes, objects.classes), minlength=len(classes))
