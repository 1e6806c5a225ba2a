"""Turns a click or a drag into edits of objects, and carries edits out on an image of object numbers."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
from scipy import ndimage

from treebrush.algorithms.data.arrays import Array, Flags, Labels
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.objects.counting import ObjectEdit, Pixel
from treebrush.algorithms.objects.numbered import DELETED
from treebrush.algorithms.objects.spreading import spread

CUT_DIRECTIONS = 36


def apply_edits(numbers: Array, mask: Labels, edits: Iterable[ObjectEdit], first_plane: int = 0) -> None:
    """Change (Z, H, W) `numbers` in place. An edit whose objects have gone, or are as it wants them, does nothing."""
    boxes = dict(enumerate(ndimage.find_objects(numbers), 1))
    for edit in edits:
        places = [(edit.plane - first_plane, *pixel) for pixel in edit.pixels]
        if not all(0 <= at < side for place in places for at, side in zip(place, numbers.shape, strict=True)):
            continue
        one, other = int(numbers[places[0]]), int(numbers[places[-1]])
        if min(one, other) <= 0 or mask[places[0]] != mask[places[-1]]:
            continue
        part = numbers[box := boxes[other]]
        if edit.action == "delete":
            part[part == one] = DELETED
        elif edit.action == "merge":
            part[part == other] = one
            pairs = zip(boxes[one], box, strict=True)
            boxes[one] = tuple(slice(min(a.start, b.start), max(a.stop, b.stop)) for a, b in pairs)
        elif one == other:
            corner = np.array([each.start for each in box])
            boxes[new := len(boxes) + 1] = box
            part[_second_part(part == one, places - corner, edit.line - corner[1:])] = new


def _second_part(inside: Flags, seeds: Array, line: Array) -> Flags:
    """The line stands on every slice. It is drawn on beyond its ends, since the object may have grown past them."""
    sides = np.zeros(inside.shape, np.int32)
    sides[tuple(seeds.T)] = 1, 2
    beyond = line[-1] - line[0]
    wall = _drawn(np.vstack([line[0] - beyond, line, line[-1] + beyond]), inside.shape[1:])
    return spread(spread(sides, inside & ~wall), inside) == 2


# In these, `numbers` is the (H, W) objects as they are shown, and `mask` their classes: 0 for one without objects.


def deletions(numbers: Array, mask: Labels, plane: int, path: Sequence[Pixel]) -> list[ObjectEdit]:
    """Return the edits that delete the objects which a click or a drag touches."""
    return [ObjectEdit("delete", plane, (_middle(numbers == each, mask),)) for each in _touched(numbers, path)]


def merges(numbers: Array, mask: Labels, plane: int, path: Sequence[Pixel]) -> list[ObjectEdit]:
    """Return the edits that join the objects of one class along a drag, or a clicked one to its nearest neighbour."""
    touched = _touched(numbers, path)
    if not touched:
        return []
    first = numbers == touched[0]
    alike = np.isin(numbers, numbers[mask == mask[_middle(first, mask)]])
    if len(touched) == 1:
        box = _box(first).within(numbers.shape, 1)
        beside = ndimage.binary_dilation(first[box.slices], np.ones((3, 3))) & ~first[box.slices]
        places = np.argwhere(beside & alike[box.slices] & (numbers[box.slices] > 0)) + np.array([box.top, box.left])
        if len(places):
            touched.append(numbers[tuple(places[np.linalg.norm(places - path[-1], axis=1).argmin()])])
    middles = [at for each in touched if alike[at := _middle(numbers == each, mask)] and mask[at]]
    return [ObjectEdit("merge", plane, pair) for pair in pairwise(middles)]


def cuts(numbers: Array, mask: Labels, plane: int, path: Sequence[Pixel]) -> list[ObjectEdit]:
    """Return the edits that cut objects along a drag, or a clicked one along its shortest chord through the click."""
    edits = []
    for number in _touched(numbers, path):
        inside = numbers == number
        box = _box(inside)
        corner, inside = np.array([box.top, box.left]), inside[box.slices]
        line = np.array(path) - corner if len(set(path)) > 1 else _shortest_chord(inside, path[0] - corner)
        parts = ndimage.label(inside & ~_drawn(line, inside.shape), np.ones((3, 3)))[0]
        sizes = np.bincount(parts[mask[box.slices] > 0])[1:]  # what the object has only grown to is no part of its own
        if np.count_nonzero(sizes) > 1:
            largest = np.argsort(-sizes, kind="stable")[:2] + 1
            seeds = tuple(_pixel(_middle(parts == each, mask[box.slices]) + corner) for each in largest)
            edits.append(ObjectEdit("cut", plane, seeds, tuple(map(_pixel, line + corner))))
    return edits


def _shortest_chord(inside: Flags, through: Array) -> Array:
    angles = np.linspace(0, 2 * np.pi, 2 * CUT_DIRECTIONS, endpoint=False)
    distances = np.arange(0, sum(inside.shape) + 1, 0.5)
    rays = through[:, None, None] + np.array([np.sin(angles), np.cos(angles)])[..., None] * distances
    exits = ndimage.map_coordinates(inside, rays, order=0, mode="grid-constant").argmin(axis=1)
    best = int(np.argmin(exits[:CUT_DIRECTIONS] + exits[CUT_DIRECTIONS:]))
    return np.array([np.rint(rays[:, ray, exits[ray]]) for ray in (best, best + CUT_DIRECTIONS)], int)


def _drawn(corners: Array, shape: tuple[int, ...]) -> Flags:
    """The line holds together at its pixels' sides, so that nothing slips through it at a corner."""
    import cv2

    canvas, points = np.zeros(shape, np.uint8), np.array(corners, np.int32)[:, ::-1].copy()
    cv2.polylines(canvas, [np.vstack([points, points[-1:]])], False, (1,), 1, cv2.LINE_4)
    return canvas.view(bool)


def _touched(numbers: Array, path: Sequence[Pixel]) -> list[int]:
    """The objects under a path, with that under its start first."""
    found = np.argwhere(_drawn(np.array(path), numbers.shape) & (numbers > 0))
    ordered = found[np.argsort(np.linalg.norm(found - path[0], axis=1), kind="stable")]
    return list(dict.fromkeys(numbers[tuple(ordered.T)].tolist()))


def _box(inside: Flags) -> Region:
    rows, columns = np.flatnonzero(inside.any(axis=1)), np.flatnonzero(inside.any(axis=0))
    return Region(int(rows[0]), int(columns[0]), int(rows[-1]) + 1, int(columns[-1]) + 1)


def _middle(inside: Flags, mask: Labels) -> Pixel:
    """The pixel that lies deepest inside, and if possible not where the object has only grown to."""
    box = _box(inside)
    own = inside[box.slices] & (mask[box.slices] > 0)
    depths = ndimage.distance_transform_edt(np.pad(own if own.any() else inside[box.slices], 1))
    return _pixel(np.add(np.unravel_index(depths.argmax(), depths.shape), (box.top - 1, box.left - 1)))


def _pixel(place: Array) -> Pixel:
    return int(place[0]), int(place[1])
