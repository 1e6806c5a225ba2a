"""Lets SAM outline a class's objects. Our own result says where to ask, and which of its outlines to believe."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy import ndimage

from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.algorithms.data.arrays import Array, Flags, Floats
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.objects import sam
from treebrush.algorithms.objects.splitting import edge_distances
from treebrush.algorithms.objects.spreading import spread

LEAST_TILE, TILE, HALO = 800, 50, 5  # in pixels; in radii of the painted objects
FURTHER_POINTS, LEAST_GAP = 48, 0.35  # in a tile, beside our own objects' middles; in radii between them
LARGEST = 0.5  # an outline's share of its tile
IN_CLASS, ON_OTHERS = 0.5, 0.02  # the least of an outline in the class, and the most on other classes' strokes
STROKE_HELD, PAINTED_WEIGHT = 0.7, 0.5  # the outlines that hold this much of a stroke say this much about the size
GOOD, PERCENTILE = 0.5, 25  # of the best quality round a stroke; of the strokes' sizes
SMALLER, LARGER = (1.5, 0.25), (2.25, 0.5)  # the factor by which an area may differ for free, and the cost beyond
LEAST_QUALITY, OVERLAP = 0.2, 0.25
# Our own object stays if less than the first share of it is outlined, and it has the second of the usual area.
OWN_COVERED, OWN_SIZE = 0.3, 0.1
FRINGE = 0.15  # radii by which an outline spreads over the class
EXPLAINED = 0.15  # of the class; with less inside outlines, it is no class of objects but a crack or a network


@dataclass(frozen=True, eq=False)
class _Proposal:
    box: tuple[slice, slice]
    inside: Flags
    quality: float  # up to 1, whatever its size

    @property
    def area(self) -> int:
        return int(np.count_nonzero(self.inside))


def proposed_objects(
    own: Array,
    inside: Flags,
    painted: Flags,
    others: Flags,
    radius: float,
    outliner_of: Callable[[Region], sam.Outliner],
    progress: Callable[[float], object] = lambda share: None,
) -> Array:
    """Return (H, W) int32 object numbers, in no order. Each point that is asked about costs SAM a click.

    `own` is our objects of the class that is `inside`. `painted` flags its strokes, and `others` other classes'.
    """
    side, proposals = max(LEAST_TILE, round(TILE * radius)), list[_Proposal]()
    tiles = list(Region.whole(own.shape).tiles(math.ceil(max(own.shape) / math.ceil(max(own.shape) / side))))
    for done, tile in enumerate(tiles):
        if len(points := _points(own[tile.slices], inside[tile.slices], radius) + np.array([tile.top, tile.left])):
            seen = tile.within(own.shape, round(HALO * radius))
            outliner = outliner_of(replace(seen, step=max(1, min(seen.shape) // sam.SIDE)))
            for asked, point in enumerate(points + 0.5):
                progress((done + asked / len(points)) / len(tiles))
                proposals += _asked(outliner, point, inside, others)
    usual = _usual_area(proposals, painted, math.pi * (1.2 * radius) ** 2)
    found = _chosen(proposals, usual, own.shape)
    if np.count_nonzero(found[inside]) < EXPLAINED * np.count_nonzero(inside):
        return own
    sizes = np.bincount(own.ravel())
    stays = (np.bincount(own[found > 0], minlength=len(sizes)) < OWN_COVERED * sizes) & (sizes > OWN_SIZE * usual)
    found = np.where((found == 0) & (own > 0) & stays[own], own + found.max(), found)
    return spread(found, inside & (edge_distances(found == 0, np.ones(2)) < FRINGE * radius))


def outliner_for(image: Array) -> Callable[[Region], sam.Outliner]:
    """Return what makes outliners of an (H, W, C) array, downloading the weights if need be."""
    path, values = sam.locate(), image if image.shape[2] == 3 else image.mean(axis=2, keepdims=True)
    low, high = np.percentile(values[np.isfinite(values)], sam.PERCENTILES)
    assert path

    def make(region: Region) -> sam.Outliner:
        levels = np.nan_to_num((values[region.slices].astype(np.float64) - low) / (high - low or 1)).clip(0, 1)
        return sam.Outliner(np.broadcast_to(np.rint(255 * levels).astype(np.uint8), (*region.shape, 3)), region, path)

    return make


def _points(own: Array, inside: Flags, radius: float) -> Array:
    """The middles of our objects, and then each time the class's pixel that is furthest from all so far."""
    apart = (own > 0) & (ndimage.maximum_filter(own, 3) == ndimage.minimum_filter(own, 3))
    if not apart.any():
        return np.empty((0, 2))
    points = np.array(ndimage.maximum_position(_depths(apart), own, np.unique(own[apart])))
    taken = np.zeros(own.shape, bool)
    taken[tuple(points.T)] = True
    places = np.argwhere(deep := _depths(inside) > min(3, radius / 2))
    gaps = edge_distances(~taken, np.ones(2))[deep]
    while len(points) < np.count_nonzero(taken) + FURTHER_POINTS and gaps.max(initial=0) > LEAST_GAP * radius:
        points = np.vstack([points, places[gaps.argmax()]])
        gaps = np.minimum(gaps, np.linalg.norm(places - points[-1], axis=1))
    return points


def _depths(inside: Flags) -> Floats:
    """The tile's edge counts as an edge, so that no point lies on it."""
    return edge_distances(np.pad(inside, 1), np.ones(2))[1:-1, 1:-1]


def _asked(outliner: sam.Outliner, point: Array, inside: Flags, others: Flags) -> Iterator[_Proposal]:
    check_cancelled()
    seen = outliner.region
    for logits, score in zip(*outliner.candidates(point[None], np.ones(1, bool)), strict=True):
        if not 0 < np.mean(logits > 0) < LARGEST:
            continue
        region, flags = outliner.outline(logits, point[None])
        if not flags.any() or _cut_off(region, flags, seen, inside.shape):
            continue
        share = inside[region.slices][flags].mean()
        if share > IN_CLASS and others[region.slices][flags].mean() <= ON_OTHERS:
            quality = score * _stability(logits) * _solidity(flags) ** 2 * math.sqrt(share)
            yield _Proposal(region.slices, flags, float(quality))


def _cut_off(region: Region, flags: Flags, seen: Region, shape: tuple[int, ...]) -> bool:
    """Whether it reaches an edge of the picture that is not the image's."""
    edges = (
        (0 < seen.top == region.top, flags[0]),
        (0 < seen.left == region.left, flags[:, 0]),
        (region.bottom == seen.bottom < shape[0], flags[-1]),
        (region.right == seen.right < shape[1], flags[:, -1]),
    )
    return any(inner and line.any() for inner, line in edges)


def _stability(logits: Floats) -> float:
    """How little the outline moves with the threshold."""
    return float((logits > 1).sum() / (logits > -1).sum())


def _solidity(flags: Flags) -> float:
    rim = np.concatenate(cv2.findContours(flags.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])
    return (cv2.contourArea(rim) + 1) / (cv2.contourArea(cv2.convexHull(rim)) + 1)


def _usual_area(proposals: list[_Proposal], painted: Flags, guess: float) -> float:
    """A low one among the smallest good outlines round each stroke, since a stroke may run through a clump."""
    strokes = ndimage.label(painted, np.ones((3, 3)))[0]
    sizes, around = np.bincount(strokes.ravel()), defaultdict[int, list[_Proposal]](list)
    for each in proposals:
        held, counts = np.unique(strokes[each.box][each.inside], return_counts=True)
        for stroke in held[(held > 0) & (counts > STROKE_HELD * sizes[held])].tolist():
            around[stroke].append(each)
    bars = ((group, GOOD * max(each.quality for each in group)) for group in around.values())
    areas = [min(each.area for each in group if each.quality >= bar) for group, bar in bars]
    return float(np.percentile(areas or guess, PERCENTILE) ** PAINTED_WEIGHT * guess ** (1 - PAINTED_WEIGHT))


def _chosen(proposals: list[_Proposal], usual: float, shape: tuple[int, ...]) -> Array:
    """Take the best first, unless it lies on those that are taken."""

    def worth(each: _Proposal) -> float:
        ratios = zip((usual / each.area, each.area / usual), (SMALLER, LARGER), strict=True)
        return each.quality * math.exp(-sum(cost * math.log(max(1, it / free)) ** 2 for it, (free, cost) in ratios))

    found = np.zeros(shape, np.int32)
    for number, each in enumerate(sorted(proposals, key=worth, reverse=True), 1):
        part = found[each.box]
        if worth(each) >= LEAST_QUALITY and np.mean(part[each.inside] > 0) <= OVERLAP:
            part[each.inside & (part == 0)] = number
    return found
