"""Turns a brush's path, a polygon or a flood into strokes, at the cost of the touched area alone.

Points are (y, x) in image pixels: pixel (r, c) covers r <= y < r + 1, and is hit when its centre is.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.algorithms.data.arrays import Array, Flags
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.section import Section
from treebrush.algorithms.data.strokes import TILE, Strokes
from treebrush.algorithms.objects.polygons import filled

Point: TypeAlias = tuple[float, float]

LARGEST_POLYGON = 100_000_000  # pixels in its bounding box; strokes take two bytes each
FLOOD_REACH = 1024  # pixels from the click, in each direction
FLOOD_BLUR = 3  # side of the box that keeps noise from pitting a flood


@dataclass(frozen=True, eq=False)
class Footprint:
    """The pixels of `region` at which `inside` is true."""

    region: Region
    inside: Flags


def paint(strokes: Strokes, footprints: Iterable[Footprint], number: int, keep: Collection[int] = ()) -> Strokes:
    """With the footprints given to class `number`, or erased if that is 0. Strokes of the classes in `keep` stay."""
    for footprint in footprints:
        check_cancelled()
        labels = strokes.read(footprint.region)
        inside = footprint.inside & ~np.isin(labels, list(keep)) if keep else footprint.inside
        np.copyto(labels, np.uint16(number), where=inside)
        strokes = strokes.edited(footprint.region, labels)
    return strokes


def line(start: Point, end: Point, diameter: float, shape: tuple[int, ...]) -> Iterator[Footprint]:
    """What a round brush covers between the centres of the pixels under two points; it has no gaps."""
    first, last = np.floor(start), np.floor(end)
    # An even brush is centred on a pixel's corner, so that it is as wide as its size says.
    shift = 0.5 if round(diameter) % 2 == 0 else 0.0
    radius = max(diameter / 2, 0.5)
    dy, dx = last - first
    # A long slanting move is cut up, since its bounding box would be mostly empty.
    pieces = max(1, math.ceil(math.hypot(dy, dx) / max(TILE, 2 * diameter)))
    for piece in range(pieces):
        ends = first + np.outer([piece, piece + 1], [dy, dx]) / pieces
        region = _box(ends, shape, math.ceil(radius) + 1)
        if region.size:
            y = (np.arange(region.top, region.bottom) - first[0] + shift).astype(np.float32)[:, None]
            x = (np.arange(region.left, region.right) - first[1] + shift).astype(np.float32)
            along = np.clip(y * float(dy) + x * float(dx), 0, float(dy * dy + dx * dx))
            along /= max(1.0, float(dy * dy + dx * dx))
            yield Footprint(region, (y - along * float(dy)) ** 2 + (x - along * float(dx)) ** 2 <= radius**2 + 1e-3)


def section_line(start: Point, end: Point, diameter: float, section: Section) -> dict[int, list[Footprint]]:
    """Return, by plane, what a brush that looks round covers on a side view. The points are (slice, pixel along it).

    It is painted in square pixels, and each slice takes the row through its middle. So slices that lie further apart
    than the brush is wide are painted one at a time.
    """
    first, last = (((math.floor(at) + 0.5) * section.spacing, along) for at, along in (start, end))
    middles = np.floor((np.arange(len(section.planes)) + 0.5) * section.spacing).astype(int)
    footprints = defaultdict(list)
    for part in line(first, last, diameter, (middles[-1] + 1, section.along.stop)):
        box = part.region
        region = section.part(box.left, box.right)
        for index in range(*np.searchsorted(middles, (box.top, box.bottom))):
            if (inside := part.inside[middles[index] - box.top]).any():
                footprints[section.planes[index]].append(Footprint(region, inside.reshape(region.shape)))
    return dict(footprints)


def polygon(corners: Sequence[Point], shape: tuple[int, ...]) -> Iterator[Footprint]:
    """The inside of a closed polygon by the even-odd rule, in bands of rows."""
    points = np.array(corners, float)
    if _box(points, shape, 0).size > LARGEST_POLYGON:
        raise InputError(f"This polygon spans over {LARGEST_POLYGON // 10**6} megapixels. Draw a smaller one.")
    for band, inside in filled([points[:, ::-1]], shape):
        yield Footprint(band, inside)


def flood_bounds(seed: Point, shape: tuple[int, ...]) -> Region:
    """The part of the image that a flood from `seed` can reach."""
    return _box(np.array([seed]), shape, FLOOD_REACH)


def flood(pixels: Array, region: Region, strokes: Strokes, seed: Point, tolerance: Array) -> Footprint:
    """The pixels joined to `seed` that look like it, up to any strokes. On a stroke, it is that stroke.

    `pixels` (h, w, C) are those of `region`; `tolerance` (C,) is how far each channel may differ.
    """
    import cv2

    row, column = math.floor(seed[0]) - region.top, math.floor(seed[1]) - region.left
    labels = strokes.read(region)
    open_ground = labels == labels[row, column]
    if not labels[row, column]:
        for channel, allowed in zip(np.moveaxis(pixels, 2, 0), tolerance, strict=True):
            check_cancelled()
            known = np.isfinite(channel)
            # Relative to the seed, so that float32 keeps the small differences of large values.
            values = np.where(known, channel.astype(float) - np.nan_to_num(float(channel[row, column])), 0)
            blurred = cv2.blur(values.astype(np.float32), (FLOOD_BLUR, FLOOD_BLUR))
            # The blur smears an edge, so a pixel that is itself alike counts too.
            alike = (np.abs(blurred - blurred[row, column]) <= allowed) | (np.abs(values) <= allowed)
            open_ground &= known & alike
    if not open_ground[row, column]:
        return Footprint(region, np.zeros(region.shape, bool))
    marks = open_ground.astype(np.uint8)
    cv2.floodFill(marks, None, (column, row), (2,), flags=4)
    return Footprint(region, marks == 2)


def _box(points: Array, shape: tuple[int, ...], margin: int) -> Region:
    (top, left), (bottom, right) = np.floor(points.min(axis=0)), np.floor(points.max(axis=0)) + 1
    return Region(int(top), int(left), int(bottom), int(right)).within(shape, margin)
