"""Parts touching objects at their necks: a watershed of the distance to the class's edge, with few cuts.

scikit-image's watershed gives only the basins, and takes longer over them than this takes in all
(benchmarks/libraries.py). Its cuts also run a little differently, which would change the objects of saved projects.
"""

from dataclasses import dataclass

import numpy as np

from treebrush.algorithms.compute.kernels import inline, kernel
from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.algorithms.data.arrays import Array, Flags, Labels
from treebrush.algorithms.objects.options import CleanUp
from treebrush.algorithms.objects.runs import Runs, find_root, forward_steps

# A neck is cut if it is narrower than this share of the thinner side: equal discs over 1.2 radii apart.
NECK = 0.8
# The thinner side's radius must also exceed the neck's by more pixels than a ragged outline explains.
LEAST_DEPTH = 1.0
# Each side must be at its thickest within this many of its radii from the neck. A fibre or crack that
# swells and thins slowly is not, and stays whole.
REACH = 2.5


def split_pieces(mask: Labels, clean_up: CleanUp, spacing: tuple[float, ...]) -> Array:
    """An image like `mask` with a number of its own for each piece of the classes to split, and 0 elsewhere."""
    pieces = np.zeros(mask.shape, np.int32)
    scale = np.array(spacing) / max(spacing[-2:])
    for number in clean_up.split:
        inside = mask == number
        if inside.any() and not inside.all():
            found = _split_class(inside, scale, clean_up.min_pixels)
            np.add(found, pieces.max(), out=pieces, where=inside)
            del found  # before the next class needs the room
    return pieces


@dataclass(frozen=True, eq=False)
class Basins:
    """The hills of a map of distances, from 1, and the passes between them, widest first. Entry 0 is no hill."""

    image: Array
    radii: Array  # at each hill's top
    tops: Array  # (hills, D) places
    sizes: Array  # in pixels
    first: Array  # the hills on each pass's sides
    second: Array
    necks: Array  # the radius at each pass
    neck_places: Array

    @classmethod
    def of(cls, inside: Flags, scale: Array) -> "Basins":
        """`scale` is a pixel's size along each axis, as a multiple of the unit of the radii and places."""
        # A margin spares the kernels their bounds checks. It comes after the distances: objects go on beyond the edge.
        padded = np.pad(edge_distances(inside, scale), 1)
        radii = padded.ravel()
        steps = np.array(forward_steps(inside.ndim, corners=True))
        offsets = steps @ (np.array(padded.strides) // padded.itemsize)
        lengths = np.linalg.norm(steps * scale, axis=1)
        basins, peaks = _climb(radii, np.concatenate([offsets, -offsets]), np.tile(1 / lengths, 2))
        check_cancelled()
        first, second = _passes(basins, radii, offsets)
        necks = np.minimum(radii[first], radii[second])
        order = np.lexsort((second, first, -necks))
        first, second = first[order], second[order]

        def places(pixels: Array) -> Array:
            return np.stack(np.unravel_index(pixels, padded.shape), axis=1) * scale

        image = basins.reshape(padded.shape)
        runs = Runs.of(image)
        sizes = np.bincount(runs.pick(image), runs.lengths)
        sides = basins[first].astype(np.int64), basins[second].astype(np.int64)
        image = image[(slice(1, -1),) * inside.ndim]
        return cls(image, radii[peaks], places(peaks), sizes, *sides, necks[order], places(first))


def _split_class(inside: Flags, scale: Array, min_pixels: int) -> Array:
    hills = Basins.of(inside, scale)
    passes = hills.first, hills.second, hills.necks, hills.neck_places
    return _merge(*passes, hills.radii, hills.tops, hills.sizes, min_pixels).astype(np.int32)[hills.image]


def edge_distances(inside: Flags, scale: Array) -> Array:
    """Return each flagged pixel's distance to the nearest other one. The image's own edge does not count."""
    if inside.ndim == 2 and np.isclose(scale[0], scale[1]):
        import cv2  # many times faster than SciPy, but only for square pixels

        steps = cv2.distanceTransform(np.ascontiguousarray(inside).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        # Its last bits vary with where the array lies in memory, and would decide ties. A true square is whole.
        np.sqrt(np.rint(np.square(steps, out=steps), out=steps), out=steps)
        return np.multiply(steps, np.float32(scale[0]), out=steps)
    from scipy.ndimage import distance_transform_edt

    # SciPy's own distances would hold several float64 copies of the volume at once.
    nearest = distance_transform_edt(inside, sampling=scale, return_distances=False, return_indices=True)
    squares = np.zeros(inside.shape, np.float32)
    places: tuple[Array, ...] = np.indices(inside.shape, sparse=True)
    for gaps, own, side in zip(nearest, places, scale, strict=True):
        gaps -= own
        squares += np.multiply(gaps, side, dtype=np.float32) ** 2
    return np.sqrt(squares, out=squares)


@kernel
def _climb(radii: Array, offsets: Array, inverse_lengths: Array) -> tuple[Array, Array]:
    """Each pixel's basin, from 1, found by going up the steepest way; and each basin's top pixel."""
    basins = np.zeros(len(radii), np.int32)
    peaks = [0]
    path = [0]
    for start in range(len(radii)):
        if radii[start] == 0 or basins[start]:
            continue
        path.clear()
        pixel = start
        while basins[pixel] == 0:
            path.append(pixel)
            steepest, way = 0.0, 0
            for k in range(len(offsets)):
                slope = (radii[pixel + offsets[k]] - radii[pixel]) * inverse_lengths[k]
                if slope > steepest:
                    steepest, way = slope, offsets[k]
            if way == 0:
                basins[pixel] = len(peaks)
                peaks.append(pixel)
            pixel += way
        for passed in path:
            basins[passed] = basins[pixel]
    return basins, np.array(peaks)


@kernel
def _passes(basins: Array, radii: Array, offsets: Array) -> tuple[Array, Array]:
    """For each two basins that meet, the two neighbouring pixels where they meet most widely."""
    widest = {0: (0, 0)}
    for pixel in range(len(basins)):
        if basins[pixel]:
            for offset in offsets:
                other = pixel + offset
                if basins[other] != 0 and basins[other] != basins[pixel]:
                    pair = min(basins[pixel], basins[other]) << 32 | max(basins[pixel], basins[other])
                    first, second = widest.get(pair, (0, 0))  # pixel 0 lies in the margin
                    if min(radii[pixel], radii[other]) > min(radii[first], radii[second]):
                        widest[pair] = pixel, other
    found = np.array(list(widest.values()))
    return found[1:, 0], found[1:, 1]


@inline
def _is_near(peak: Array, neck: Array, radius: float) -> bool:
    squared = 0.0
    for axis in range(len(peak)):
        squared += (peak[axis] - neck[axis]) ** 2
    return squared <= (REACH * radius) ** 2


@kernel
def _merge(
    first: Array,
    second: Array,
    necks: Array,
    neck_places: Array,
    radii: Array,
    peak_places: Array,
    sizes: Array,
    min_pixels: int,
) -> Array:
    """Each basin's piece. Passes come widest first, and only the widest between two parts is judged."""
    connected, owners = np.arange(len(radii)), np.arange(len(radii))
    cuts = [0]
    for k in range(len(necks)):
        a, b = find_root(connected, first[k]), find_root(connected, second[k])
        if a == b:
            continue
        connected[b] = a
        a, b = find_root(owners, first[k]), find_root(owners, second[k])
        if radii[a] < radii[b]:
            a, b = b, a
        if (
            necks[k] < min(NECK * radii[b], radii[b] - LEAST_DEPTH)
            and _is_near(peak_places[a], neck_places[k], radii[a])
            and _is_near(peak_places[b], neck_places[k], radii[b])
        ):
            cuts.append(k)
        else:
            owners[b] = a
            sizes[a] += sizes[b]
    for k in cuts[1:]:
        a, b = find_root(owners, first[k]), find_root(owners, second[k])
        if min(sizes[a], sizes[b]) < min_pixels:
            owners[b] = a
            sizes[a] += sizes[b]
    for basin in range(len(owners)):
        owners[basin] = find_root(owners, basin)
    return owners
