"""The clusters of an image and their merge tree, from which any class count is read at once."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from treebrush.algorithms.clustering.interiors import interior_strokes
from treebrush.algorithms.clustering.merging import MergeTree
from treebrush.algorithms.data.arrays import Array, Labels
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.strokes import TILE, Strokes, Tile

DAB = 4  # pixels a side
MOST_TILES = 200  # for one class


@dataclass(frozen=True, eq=False)
class Clustering:
    """An image's clusters at every count. Classes are numbered from 1, and 0 marks missing data.

    One more class splits one class in two: the larger part keeps its number and the smaller takes the new one,
    so colours hold still while a slider moves.
    """

    method: str  # the one that was used, never "auto"
    leaves: Array  # uint8: the finest clusters, at every `step`-th pixel
    numbers: Array  # (most, 256) uint8: row c - 1 gives each leaf's class when there are c
    suggested: int
    shape: tuple[int, int]  # the image's
    step: int = 1

    @classmethod
    def of(cls, method: str, leaves: Array, tree: MergeTree, suggested: int) -> "Clustering":
        """Make it from an image of the tree's `leaves`, which are counted from 1."""
        most = len(tree.groups)
        areas = np.bincount(leaves.ravel(), minlength=most + 1)[1:]
        numbers = np.zeros((most, 256), np.uint8)
        current = np.ones(most, np.uint8)
        for row, groups in enumerate(tree.groups):
            sizes = np.bincount(groups, areas)
            parents = np.empty(len(sizes), np.intp)
            parents[groups] = current
            halves = np.flatnonzero(np.bincount(parents)[parents] == 2)
            if halves.size:
                current[groups == halves[sizes[halves].argmin()]] = row + 1
            numbers[row, 1 : most + 1] = current
        return cls(method, leaves, numbers, int(suggested), leaves.shape)

    @property
    def most(self) -> int:
        """The greatest count of classes. Every count from 1 to this can be had."""
        return len(self.numbers)

    def enlarged(self, shape: tuple[int, int], step: int) -> "Clustering":
        """Return the clustering of an image of this shape, of which every `step`-th pixel was clustered."""
        return replace(self, shape=shape, step=step * self.step)

    def mask(self, count: int | None = None, region: Region | None = None) -> Labels:
        """Return uint8 class numbers of the whole image or of a region, by default at the suggested count."""
        region = (region or Region.whole(self.shape)).within(self.shape)
        if self.step == 1:
            return self._table(count).take(self.leaves[region.slices])
        rows, columns = (
            np.minimum((np.arange(side.start, side.stop, side.step) + self.step // 2) // self.step, held - 1)
            for side, held in zip(region.slices, self.leaves.shape, strict=True)
        )
        return self._table(count).take(self.leaves[np.ix_(rows, columns)])

    def strokes(self, count: int | None = None) -> Strokes:
        """Return sparse lines through the classes' safe interiors, with at least one pixel for each class."""
        lines = interior_strokes(self._table(count).take(self.leaves))
        if self.step == 1:
            return Strokes.from_array(lines)
        # Each point becomes a dab; on a huge image, few enough points that the tiles stay small.
        places = np.argwhere(lines)
        numbers = lines[tuple(places.T)]
        tiles: dict[tuple[int, int], Array] = defaultdict(lambda: np.zeros((TILE, TILE), np.uint16))
        reach = min(self.step, DAB)
        for number in np.unique(numbers):
            own = places[numbers == number] * self.step
            corners, tile_of = np.unique(own // TILE * TILE, axis=0, return_inverse=True)
            skip = math.ceil(len(corners) / MOST_TILES)
            for y, x in own[tile_of.ravel() % skip == 0].tolist():
                height, width = min(reach, self.shape[0] - y), min(reach, self.shape[1] - x)
                tiles[y - y % TILE, x - x % TILE][y % TILE :, x % TILE :][:height, :width] = number
        return Strokes(self.shape, {corner: Tile(labels) for corner, labels in tiles.items()})

    def _table(self, count: int | None) -> Array:
        return self.numbers[self.checked_count(count) - 1]

    def checked_count(self, count: int | None) -> int:
        """Return `count` if the tree holds it, or the suggested one for None."""
        count = self.suggested if count is None else count
        if count not in range(1, self.most + 1):
            raise InputError(f"The image cannot be cut into {count} classes. Ask for 1 to {self.most}.")
        return int(count)
