"""Draws specimens into square patches, centred, turned and scaled, in time linear in their pixels."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from treebrush.algorithms.compute.kernels import kernel
from treebrush.algorithms.compute.simd import LANES
from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.algorithms.data.arrays import Array, Floats
from treebrush.algorithms.objects.runs import ranges
from treebrush.algorithms.sorting.catalogue import Family
from treebrush.algorithms.sorting.specimens import Specimens
from treebrush.algorithms.sorting.trace import CENTRE, PATCH, RADIUS

FILLED_RADIUS = RADIUS - 2.5  # leaves the blurred rim inside the disc that the lines cross
FINEST_DROP = 0.5  # in patch cells; larger pixels are dropped in pieces, or the patch would show their grid
MOST_PIECES = 4 * PATCH  # along a pixel's side
FULL_COVER = 0.95  # what remains of that grid lies above this
VALUES_AT_ONCE = 1 << 18
FLAT = 1e-12  # a variance below this share of the mean square is rounding
LARGEST_VALUE = 1e30  # beyond it lie the no-data marks of float rasters

# What is summed in each cell of a canvas.
_AREA, _KNOWN_AREA, _TONE = range(3)


@dataclass(frozen=True, eq=False)
class Patches:
    views: dict[Family, tuple[Floats, Floats | None]]  # cover and tones, as `triple_features` takes them
    intensities: Array  # (n, C, 2): mean and deviation, NaN where no pixel has a value


def draw(specimens: Specimens, members: Array, families: Collection[int]) -> Patches:
    """Draw what these families of features need, for up to LANES specimens."""
    frames = {}
    if Family.SHAPE in families or Family.TEXTURE in families:
        zooms = FILLED_RADIUS / specimens.reaches[members]
        frames[Family.TEXTURE] = specimens.centres[members], specimens.turns[members] * zooms[:, None, None]
    if Family.GRAIN in families:
        frames[Family.GRAIN] = specimens.anchors[members], specimens.turns[members]
    canvases = {view: np.zeros((LANES, PATCH, PATCH, 3)) for view in frames}
    toned = any(family in families for family in (Family.TEXTURE, Family.GRAIN, Family.INTENSITY))
    image = specimens.image if toned else specimens.image[..., :0]
    sums = np.zeros((len(members), specimens.channels, 3))
    for lanes, y, x in _pixels(specimens, members):
        tones = _add_intensities(sums, lanes, np.ascontiguousarray(image[y, x], np.float64))
        for view, (centres, maps) in frames.items():
            _drop(canvases[view], centres, maps, lanes, y, x, tones)

    views: dict[Family, tuple[Floats, Floats | None]]
    views = {view: _standardised(canvas) for view, canvas in canvases.items() if view in families}
    if Family.SHAPE in families:
        cover = np.minimum(canvases[Family.TEXTURE][..., _AREA].transpose(1, 2, 0) / FULL_COVER, 1)
        views[Family.SHAPE] = np.ascontiguousarray(cover, np.float32), None
    with np.errstate(invalid="ignore"):
        means, squares = sums[..., 1] / sums[..., 0], sums[..., 2] / sums[..., 0]
    variances = squares - means**2
    return Patches(views, np.stack([means, np.sqrt(np.where(variances < FLAT * squares, 0, variances))], axis=-1))


def _pixels(specimens: Specimens, members: Array) -> Iterator[tuple[Array, Array, Array]]:
    """Yield the SIMD lane, row and column of the members' pixels, in portions, as one object may fill the image."""
    pieces = [specimens.runs[specimens.bounds[member] : specimens.bounds[member + 1]] for member in members]
    lanes, runs = np.repeat(np.arange(len(pieces)), list(map(len, pieces))), np.concatenate(pieces)
    portions = np.cumsum(runs[:, 2]) * max(1, specimens.channels) // VALUES_AT_ONCE
    cuts = np.flatnonzero(np.diff(portions)) + 1
    for lane, portion in zip(np.split(lanes, cuts), np.split(runs, cuts), strict=True):
        check_cancelled()
        y, x, lengths = portion.T
        yield np.repeat(lane, lengths), np.repeat(y, lengths), ranges(x, lengths)


@kernel
def _add_intensities(sums: Array, lanes: Array, values: Array) -> Array:
    """Add to each channel's count, sum and sum of squares. Return each pixel's mean over its channels, or NaN."""
    tones = np.empty(len(lanes))
    for pixel in range(len(lanes)):
        total = known = 0.0
        for channel in range(values.shape[1]):
            value = values[pixel, channel]
            if abs(value) < LARGEST_VALUE:
                total, known = total + value, known + 1
                sums[lanes[pixel], channel, 0] += 1
                sums[lanes[pixel], channel, 1] += value
                sums[lanes[pixel], channel, 2] += value * value
        tones[pixel] = total / known
    return tones


@kernel
def _drop(canvas: Array, centres: Array, maps: Array, lanes: Array, ys: Array, xs: Array, tones: Array) -> None:
    """Share each pixel's area and intensity among the cells that it lands on, which averages where objects shrink."""
    lane, pieces, area, margin = -1, 1, 0.0, 0.0
    yy = yx = xy = xx = 0.0
    for pixel in range(len(lanes)):
        if lanes[pixel] != lane:
            lane = lanes[pixel]
            yy, yx, xy, xx = maps[lane, 0, 0], maps[lane, 0, 1], maps[lane, 1, 0], maps[lane, 1, 1]
            margin = max(math.hypot(yy, xy), math.hypot(yx, xx))
            pieces = min(math.ceil(margin / FINEST_DROP - 1e-9), MOST_PIECES)
            area = abs(yy * xx - yx * xy) / pieces**2
        dy, dx = ys[pixel] - centres[lane, 0], xs[pixel] - centres[lane, 1]
        if max(abs(yy * dy + yx * dx), abs(xy * dy + xx * dx)) > CENTRE + margin:
            continue
        known, tone = (0.0, 0.0) if math.isnan(tones[pixel]) else (1.0, tones[pixel])
        step = 1 / pieces
        for i in range(pieces):
            for j in range(pieces):
                v, u = dy + (i + 0.5) * step - 0.5, dx + (j + 0.5) * step - 0.5
                y, x = CENTRE + yy * v + yx * u, CENTRE + xy * v + xx * u
                if 0 <= y < PATCH - 1 and 0 <= x < PATCH - 1:
                    row, column = np.uint64(y), np.uint64(x)  # unsigned indices need no check for wrapping
                    low, far = y - row, x - column
                    for down in range(2):
                        for right in range(2):
                            share = area * (low if down else 1 - low) * (far if right else 1 - far)
                            cell = lane, row + np.uint64(down), column + np.uint64(right)
                            canvas[(*cell, _AREA)] += share
                            canvas[(*cell, _KNOWN_AREA)] += share * known
                            canvas[(*cell, _TONE)] += share * tone


@kernel
def _standardised(canvas: Array) -> tuple[Floats, Floats]:
    """Return the cover, and the intensities at mean 0 and deviation 1, so that exposure cannot change texture."""
    cover, tones = np.zeros((PATCH, PATCH, LANES), np.float32), np.zeros((PATCH, PATCH, LANES), np.float32)
    for lane in range(LANES):
        mass = total = squares = 0.0
        for y in range(PATCH):
            for x in range(PATCH):
                area, tone = canvas[lane, y, x, _KNOWN_AREA], canvas[lane, y, x, _TONE]
                if area > 0:
                    mass, total, squares = mass + area, total + tone, squares + tone * tone / area
        mean = total / mass
        variance = squares / mass - mean * mean
        gain = 1 / math.sqrt(variance) if variance > FLAT * squares / mass else 0.0
        for y in range(PATCH):
            for x in range(PATCH):
                area = canvas[lane, y, x, _KNOWN_AREA]
                if area > 0:
                    cover[y, x, lane] = area
                    tones[y, x, lane] = (canvas[lane, y, x, _TONE] - mean * area) * gain
    return cover, tones
