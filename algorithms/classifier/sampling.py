"""Picks a bounded, evenly spread sample of the painted pixels.

Each painted pixel has a rank that depends on its neighbourhood alone. A new stroke therefore adds samples and
drops the lowest ones, and leaves all others as they were, which keeps a correction from disturbing distant places.
"""

from dataclasses import dataclass
from functools import lru_cache
from weakref import WeakKeyDictionary

import numpy as np

from treebrush.algorithms.compute.kernels import kernel
from treebrush.algorithms.data.arrays import Array, Labels
from treebrush.algorithms.data.strokes import TILE, Strokes, Tile

SAMPLES_PER_CLASS = 256  # neighbours are alike, so more would cost time and teach nothing
ALWAYS_KEPT = 5  # beyond those, one sample in each square of 32 pixels, so that no dab is lost among many strokes
LEVELS = 7  # squares of 2, 4, ... TILE pixels a side
CACHED_CLASSES = 32

_RANDOM = np.random.default_rng(0).random((TILE, TILE))
_RANKED: WeakKeyDictionary[Tile, dict[int, tuple[Array, Array]]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Samples:
    """Painted pixels, by ascending class and then by descending rank."""

    rows: Array
    columns: Array
    numbers: Labels
    ranks: Array  # log2 of the side of the largest square that each stands for, plus a random fraction

    @classmethod
    def of(cls, strokes: Strokes) -> "Samples":
        tiles = sorted(strokes.tiles.items())
        found = [_sampled(number, tuple(t for t in tiles if number in t[1].counts)) for number in strokes.counts]
        *places, ranks = np.concatenate([np.empty((4, 0)), *found], axis=1)
        rows, columns, numbers = np.array(places, np.intp)
        return cls(rows, columns, numbers, ranks)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, picks: Array) -> "Samples":
        return Samples(self.rows[picks], self.columns[picks], self.numbers[picks], self.ranks[picks])


@lru_cache(CACHED_CLASSES)
def _sampled(number: int, tiles: tuple[tuple[tuple[int, int], Tile], ...]) -> Array:
    """Return the rows, columns, numbers and ranks of one class's samples."""
    flat, levels = zip(*(_ranked(tile)[number] for _, tile in tiles), strict=True)
    tops, lefts = np.repeat([corner for corner, _ in tiles], [len(each) for each in flat], axis=0).T
    rows, columns = np.divmod(np.concatenate(flat), TILE) + np.array([tops, lefts])
    ranks = np.concatenate(levels) + (rows * 2654435761 + columns * 2246822519) % 65521 / 65521
    best = np.argsort(-ranks, kind="stable")[: max(SAMPLES_PER_CLASS, np.count_nonzero(ranks >= ALWAYS_KEPT))]
    return np.array(np.broadcast_arrays(rows[best], columns[best], number, ranks[best]))


def _ranked(tile: Tile) -> dict[int, tuple[Array, Array]]:
    """Return the flat indices and levels of each class's pixels that won a round. A tile is searched only once."""
    if tile not in _RANKED:
        found = {}
        for number in tile.counts:
            levels = _levels(tile.labels, number, _RANDOM).ravel()
            flat = np.flatnonzero(levels)
            found[number] = flat.astype(np.int16), levels[flat]
        _RANKED[tile] = found
    return _RANKED[tile]


@kernel
def _levels(labels: Labels, number: int, random: Array) -> Array:
    """Hold a knock-out in ever larger squares, and return how many rounds each pixel of the class won.

    Pixels inside a stroke beat those on its rim, which a hurried brush often paints wrong.
    """
    merits, levels = np.zeros(TILE * TILE), np.zeros(TILE * TILE, np.int8)
    for y in range(TILE):
        for x in range(TILE):
            if labels[y, x] == number:
                merits[y * TILE + x] = random[y, x]
                for v in range(max(0, y - 1), min(TILE, y + 2)):
                    for u in range(max(0, x - 1), min(TILE, x + 2)):
                        merits[y * TILE + x] += labels[v, u] == number
    winners, side = np.arange(TILE * TILE), TILE
    for level in range(1, LEVELS + 1):
        side //= 2
        for square in range(side * side):
            corner = square // side * 4 * side + square % side * 2
            best = winners[corner]
            for rival in (winners[corner + 1], winners[corner + 2 * side], winners[corner + 2 * side + 1]):
                best = rival if merits[rival] > merits[best] else best
            winners[square] = best
            levels[best] = level * (merits[best] > 0)
    return levels
