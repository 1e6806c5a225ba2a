"""Chooses the colouring from the first painted planes, and keeps the same one for as long as it holds."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np

from treebrush.algorithms.compute.memo import Memo
from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.settings import Settings
from treebrush.algorithms.data.source import SAMPLE_SIDE, LabelledSlice
from treebrush.algorithms.data.strokes import Tile
from treebrush.algorithms.features.colouring import Colouring
from treebrush.algorithms.features.focus import Group, Painted
from treebrush.algorithms.features.markers import markers, may_lose_markers, with_markers
from treebrush.algorithms.tiles.resampling import pixels_in
from treebrush.algorithms.tiles.tiling import Tiling

COLOURING_SHEETS = 4  # the first so many decide; painting any later one keeps all features valid
DEEP_REACH = 512  # pretrained features' components are fitted this far around a large image's middle
KEPT_TILES = 2048
PIXELS_PER_TILE = 32  # of each class


class Colourist:
    """Its answers depend on its arguments alone; what it remembers only saves time."""

    def __init__(self) -> None:
        self._memo, self._tiles = Memo(), Memo(KEPT_TILES)

    def colouring(self, slices: Sequence[LabelledSlice], settings: Settings) -> Colouring:
        slices, channels = slices[:COLOURING_SHEETS], settings.channels
        planes = [(labelled.source, labelled.plane) for labelled in slices]
        group = self._memo("group", (planes, channels), lambda: _all_pixels(slices, channels))
        colouring = self._memo("chosen", (group, slices), lambda: self._chosen(group, slices))
        return self._memo("deep", colouring, lambda: _deepened(colouring, slices[0])) if settings.deep else colouring

    def _chosen(self, group: Group, slices: Sequence[LabelledSlice]) -> Colouring:
        """Most images leave no choice, and their strokes are not even read."""
        if not (group.narrow_halves or may_lose_markers(group.colouring)):
            return group.colouring
        painted = self._painted(slices)
        colouring = group.focus(painted) or group.colouring
        if may_lose_markers(colouring) and (places := markers(colouring, painted)):
            return self._memo("markers", (colouring, places), lambda: with_markers(colouring, places, group.pixels))
        return colouring

    def _painted(self, slices: Sequence[LabelledSlice]) -> Painted:
        """From a bounded number of tiles, of which a stroke makes only those that it touched be read again."""
        found = defaultdict(list)
        for labelled in slices:
            for number in labelled.strokes.counts:
                for region, tile in labelled.strokes.some_tiles(number):
                    place = labelled.source, labelled.plane, region
                    found[number].append(self._tiles(place, tile, partial(_under, labelled, region, tile), 1)[number])
        return {number: np.concatenate(parts) for number, parts in found.items()}


def _all_pixels(slices: Sequence[LabelledSlice], channels: Sequence[int] | None) -> Group:
    first = slices[0].source
    if len(slices) == 1 and first.readable:
        pixels = first.read(Region.whole(first.shape), slices[0].plane)
    else:
        pixels = np.concatenate([labelled.source.sample(labelled.plane) for labelled in slices])
        pixels = pixels[:: -(-len(pixels) // SAMPLE_SIDE**2) | 1]
    return Group.of(pixels, Colouring.fit(pixels, first.rgb, channels))


def _under(labelled: LabelledSlice, region: Region, tile: Tile) -> dict[int, Array]:
    pixels, labels, found = labelled.source.read(region, labelled.plane), tile.labels.ravel(), {}
    for number, count in tile.counts.items():
        places = np.flatnonzero(labels == number)[:: -(-count // PIXELS_PER_TILE) | 1]
        found[number] = pixels[np.unravel_index(places, tile.labels.shape)]
    return found


def _deepened(colouring: Colouring, labelled: LabelledSlice) -> Colouring:
    window = Tiling.of(labelled.source, colouring, 2).middle(DEEP_REACH)
    return colouring.deepened(pixels_in(labelled.source, window, labelled.plane))
