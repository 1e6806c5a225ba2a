"""What the user painted: a sparse label image that never changes."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike

from treebrush.algorithms.data.arrays import Labels
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region

TILE = 128
HIGHEST_CLASS = 65535
SOME_TILES = 32
COMBINED_TILES = 512


@dataclass(frozen=True, eq=False)
class Tile:
    """A TILE x TILE uint16 square with some paint on it."""

    labels: Labels

    @cached_property
    def counts(self) -> dict[int, int]:
        counts = np.bincount(self.labels[self.labels > 0])
        return {int(number): int(counts[number]) for number in np.flatnonzero(counts)}


@dataclass(frozen=True, eq=False)
class Strokes:
    """Class numbers on an image of `shape`, 0 where unpainted.

    An edit returns new strokes that share the untouched tiles, so a snapshot for undo or for
    another thread costs nothing, whatever the image's size.
    """

    shape: tuple[int, int]
    tiles: Mapping[tuple[int, int], Tile] = field(default_factory=dict)  # by (top, left)

    @classmethod
    def from_array(cls, labels: ArrayLike, earlier: "Strokes | None" = None) -> "Strokes":
        """Tiles that `earlier` holds already are shared with it, and so is what is known of them."""
        labels = np.asarray(labels)
        if labels.ndim != 2:
            raise InputError(f"Strokes must be one class number a pixel, (H, W), but their shape is {labels.shape}.")
        whole_numbers = labels.dtype.kind in "biu" or (labels.dtype.kind == "f" and np.all(labels == np.rint(labels)))
        if not whole_numbers or labels.min(initial=0) < 0 or labels.max(initial=0) > HIGHEST_CLASS:
            raise InputError(f"Strokes must be whole numbers: 0 for unpainted, and classes from 1 to {HIGHEST_CLASS}.")
        start = earlier if earlier and earlier.shape == labels.shape else cls((labels.shape[0], labels.shape[1]))
        return start.edited(Region.whole(labels.shape), labels)

    @cached_property
    def counts(self) -> dict[int, int]:
        """The number of painted pixels of each class that has any, by ascending class."""
        counts: Counter[int] = Counter()
        for tile in self.tiles.values():
            counts.update(tile.counts)
        return dict(sorted(counts.items()))

    def read(self, region: Region | None = None) -> Labels:
        """The uint16 class numbers in `region`, or in the whole image."""
        region = region or Region.whole(self.shape)
        labels, step = np.zeros(region.shape, np.uint16), region.step
        for (y, x), tile in self.tiles.items():
            if region.top - TILE < y < region.bottom and region.left - TILE < x < region.right:
                row, column = max(0, -((region.top - y) // step)), max(0, -((region.left - x) // step))
                part = tile.labels[
                    region.top + row * step - y : region.bottom - y : step,
                    region.left + column * step - x : region.right - x : step,
                ]
                labels[row : row + part.shape[0], column : column + part.shape[1]] = part
        return labels

    def some_tiles(self, number: int) -> list[tuple[Region, Tile]]:
        """At most SOME_TILES of those that hold a class, evenly spread, each with the image's pixels under it."""
        corners = sorted(at for at, tile in self.tiles.items() if number in tile.counts)
        some = corners[:: -(-len(corners) // SOME_TILES)]
        return [(Region(y, x, y + TILE, x + TILE).within(self.shape), self.tiles[y, x]) for y, x in some]

    def edited(self, region: Region, labels: Labels) -> "Strokes":
        """With the pixels of `region`, which lies inside the image, replaced by `labels`."""
        tiles = dict(self.tiles)
        for part in region.tiles(TILE):
            y, x = part.top // TILE * TILE, part.left // TILE * TILE
            patch, old = labels[part.relative_to(region).slices], tiles.get((y, x))
            place = np.s_[part.top - y : part.bottom - y, part.left - x : part.right - x]
            if patch.any() if old is None else not np.array_equal(old.labels[place], patch):
                square = np.zeros((TILE, TILE), np.uint16) if old is None else old.labels.copy()
                square[place] = patch
                tiles[y, x] = Tile(square)
                if not square.any():
                    del tiles[y, x]
        return Strokes(self.shape, tiles)

    def relabelled(self, numbers: Mapping[int, int]) -> "Strokes":
        """With each class in `numbers` given its new number; 0 erases it."""
        table = np.arange(HIGHEST_CLASS + 1, dtype=np.uint16)
        table[list(numbers)] = list(numbers.values())
        tiles = {
            corner: Tile(table[tile.labels]) if numbers.keys() & tile.counts.keys() else tile
            for corner, tile in self.tiles.items()
        }
        return Strokes(self.shape, {corner: tile for corner, tile in tiles.items() if tile.labels.any()})

    def overlaid(self, above: "Strokes | None") -> "Strokes":
        """With the paint of `above` wherever that has any."""
        if not (above and above.tiles):
            return self
        both = {at: _overlaid(self.tiles[at], above.tiles[at]) for at in self.tiles.keys() & above.tiles.keys()}
        return Strokes(self.shape, {**self.tiles, **above.tiles, **both})

    def under(self, other: "Strokes") -> "Strokes":
        """Only the paint that lies where `other` has some."""
        both = ((at, _under(self.tiles[at], other.tiles[at])) for at in self.tiles.keys() & other.tiles.keys())
        return Strokes(self.shape, {at: tile for at, tile in both if tile.counts})

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Strokes):
            return NotImplemented
        if self.shape != other.shape or self.tiles.keys() != other.tiles.keys():
            return False
        pairs = ((tile, other.tiles[corner]) for corner, tile in self.tiles.items())
        return all(ours is theirs or np.array_equal(ours.labels, theirs.labels) for ours, theirs in pairs)


# What is known of a tile is kept by its identity, so the same two tiles must give the same one again.
@lru_cache(COMBINED_TILES)
def _overlaid(below: Tile, above: Tile) -> Tile:
    labels = np.where(above.labels > 0, above.labels, below.labels)
    return above if np.array_equal(labels, above.labels) else Tile(labels)


@lru_cache(COMBINED_TILES)
def _under(tile: Tile, other: Tile) -> Tile:
    return Tile(tile.labels * (other.labels > 0))
