"""Traces objects along the edges of their pixels, so that an outline's area is its object's pixel count."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from treebrush.algorithms.compute.kernels import kernel
from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.objects.measuring import Measurements


@dataclass(frozen=True, eq=False)
class ObjectOutline:
    """An object as polygons that meet at corners at most. A polygon is its outer ring and then its holes.

    A ring is (k, 2) corners as x, y, where (0, 0) is the image's top left corner. It ends on its first corner and
    never touches itself. Outer rings have a positive signed area, and holes a negative one.
    """

    number: int
    class_number: int
    polygons: list[list[Array]]


def trace_outlines(measurements: Measurements) -> Iterator[ObjectOutline]:
    """The outline of each object in a 2-D mask, in the order of the object table."""
    if measurements.mask.ndim != 2:
        raise InputError("Outlines are drawn on one slice at a time, but this mask is a volume. Choose a slice.")
    runs, objects = measurements.runs, measurements.objects
    # A valid polygon's inside is connected, so parts that meet only at corners become polygons of their own.
    parts = runs.components(measurements.run_numbers, corners=False)
    object_of = np.zeros(parts.max() + 1, np.int64)
    object_of[parts] = measurements.run_numbers
    padded = np.pad(runs.paint(parts.astype(np.int32)), 1)
    corners, ends, ring_parts = _trace(padded.ravel(), padded.shape[1])
    points = np.stack(np.divmod(corners, padded.shape[1])[::-1], axis=1) - 1

    polygons: list[list[Array]] = [[] for _ in object_of]
    for part, start, end in zip(ring_parts[1:].tolist(), ends[:-1].tolist(), ends[1:].tolist(), strict=True):
        polygons[part].append(points[start:end])  # reading order meets a part's outer ring first
    grouped: list[list[list[Array]]] = [[] for _ in range(len(objects))]
    for number, polygon in zip(object_of[1:].tolist(), polygons[1:], strict=True):
        grouped[number - 1].append(polygon)
    return map(ObjectOutline, objects.numbers.tolist(), objects.classes.tolist(), grouped)


@kernel
def _trace(parts: Array, width: int) -> tuple[Array, Array, Array]:
    """All rings' corners end to end; then, after a leading 0, where each ring ends and whose it is.

    A corner has the flat index of the pixel below and right of it. The walk keeps its part on its right hand.
    """
    moves = (1, width, -1, -width)  # east, south, west, north
    ahead_right = (0, -1, -width - 1, -width)  # the pixel there, from a corner; ahead left is the entry before
    top_walked = np.zeros(len(parts), np.bool_)
    corners, ends, owners = [0], [0], [0]
    for start in range(width, len(parts)):
        part = parts[start]
        if part == 0 or parts[start - width] == part or top_walked[start]:
            continue
        corner, heading = start, 0
        corners.append(corner)
        while True:
            if heading == 0:
                top_walked[corner] = True
            corner += moves[heading]
            # Turning left first joins a part to itself across a corner, which keeps the two rings there apart.
            if parts[corner + ahead_right[(heading + 3) % 4]] == part:
                heading = (heading + 3) % 4
                corners.append(corner)
            elif parts[corner + ahead_right[heading]] != part:
                heading = (heading + 1) % 4
                corners.append(corner)
            if corner == start:
                break
        ends.append(len(corners) - 1)
        owners.append(np.int64(part))  # type: ignore[arg-type]
    return np.array(corners)[1:], np.array(ends), np.array(owners)
