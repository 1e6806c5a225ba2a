"""Chooses the normaliser from the first painted slices, and keeps the same one for as long as it holds."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from treebrush.algorithms.compute.memo import StageCache
from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.settings import Settings
from treebrush.algorithms.data.source import SAMPLE_SIDE, LabelledSlice
from treebrush.algorithms.data.strokes import TILE, Tile
from treebrush.algorithms.features.focus import Group, Painted
from treebrush.algorithms.features.markers import markers, may_lose_markers, with_markers
from treebrush.algorithms.features.normalisation import Normaliser
from treebrush.algorithms.features.scale import working_scale

DECIDING_SLICES = 4  # the first so many decide; painting any later one keeps all features valid
PIXELS_PER_TILE = 32  # of each class


def chosen_normaliser(slices: Sequence[LabelledSlice], settings: Settings, cache: StageCache) -> Normaliser:
    """Return the normaliser, without pretrained features. Features are kept by its identity, so it is cached."""
    slices, channels = slices[:DECIDING_SLICES], settings.channels
    places = [(labelled.source, labelled.plane) for labelled in slices]
    group = cache("all pixels", None, (places, channels), lambda: _all_pixels(slices, channels))
    plain = cache("focus", None, (group, slices), lambda: _focused(group, slices, cache))
    scale = settings.scale or cache("scale", None, group, lambda: working_scale(*places[0], group.normaliser))
    return cache("normaliser", None, (plain, scale), lambda: replace(plain, scale=scale))


def _focused(group: Group, slices: Sequence[LabelledSlice], cache: StageCache) -> Normaliser:
    """Most images leave no choice, and their strokes are not even read."""
    if not (group.narrow_halves or may_lose_markers(group.normaliser)):
        return group.normaliser
    painted = _painted(slices, cache)
    normaliser = group.focus(painted) or group.normaliser
    if may_lose_markers(normaliser) and (places := markers(normaliser, painted)):
        return cache("markers", None, (normaliser, places), lambda: with_markers(normaliser, places, group.pixels))
    return normaliser


def _painted(slices: Sequence[LabelledSlice], cache: StageCache) -> Painted:
    """Read a bounded number of tiles, of which a stroke makes only those that it touched be read again."""
    found = defaultdict(list)
    for labelled in slices:
        for number in labelled.strokes.counts:
            for region, tile in labelled.strokes.some_tiles(number):
                place, read = (labelled.source, labelled.plane, region), partial(_under, labelled, region, tile)
                found[number].append(cache("painted pixels", place, tile, read, 2 * TILE**2)[number])
    return {number: np.concatenate(parts) for number, parts in found.items()}


def _all_pixels(slices: Sequence[LabelledSlice], channels: Sequence[int] | None) -> Group:
    first = slices[0].source
    if len(slices) == 1 and first.readable:
        pixels = first.read(Region.whole(first.shape), slices[0].plane)
    else:
        pixels = np.concatenate([labelled.source.sample(labelled.plane) for labelled in slices])
        pixels = pixels[:: -(-len(pixels) // SAMPLE_SIDE**2) | 1]
    return Group.of(pixels, Normaliser.fit(pixels, first.rgb, channels))


def _under(labelled: LabelledSlice, region: Region, tile: Tile) -> dict[int, Array]:
    pixels, labels, found = labelled.source.read(region, labelled.plane), tile.labels.ravel(), {}
    for number, count in tile.counts.items():
        places = np.flatnonzero(labels == number)[:: -(-count // PIXELS_PER_TILE) | 1]
        found[number] = pixels[np.unravel_index(places, tile.labels.shape)]
    return found
