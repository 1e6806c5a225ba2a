"""The teacher: a bounded sample of the painted pixels to learn from, and the rule that they keep their class."""

from dataclasses import dataclass
from functools import lru_cache
from weakref import WeakKeyDictionary

import numpy as np

from treebrush.algorithms.compute.kernels import kernel
from treebrush.algorithms.compute.padded import MARGIN, PaddedArray
from treebrush.algorithms.compute.simd import LANES, load, total
from treebrush.algorithms.data.arrays import Array, Flags, Floats, Labels
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.strokes import HIGHEST_CLASS, TILE, Strokes, Tile

SAMPLES_PER_CLASS = 2000  # neighbours are alike, so more would cost time and teach nothing
SQUARE = 32  # pixels a side; the samples are spread evenly over the squares that hold paint
SQUARES = (TILE // SQUARE) ** 2
SAMPLES_PER_SQUARE = 96
KEPT_CLASSES = 12

_SHUFFLED = np.random.default_rng(0).permutation(TILE * TILE)
_PICKS: WeakKeyDictionary[Tile, dict[int, Array]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Teacher:
    rows: Array
    columns: Array
    numbers: Labels  # each sample's class
    weights: Array  # how many painted pixels each sample stands for

    @classmethod
    def from_strokes(cls, strokes: Strokes, missing: Flags | None = None) -> "Teacher":
        """Crowded squares are thinned first, so a small dab still counts beside a large fill."""
        found, tiles = [np.empty((4, 0))], sorted(strokes.tiles.items())
        found += [_sampled(number, tuple(t for t in tiles if number in t[1].counts)) for number in strokes.counts]
        *places, weights = np.concatenate(found, axis=1)
        rows, columns, numbers = np.array(places, np.intp)
        teacher = cls(rows, columns, numbers, weights)
        return teacher if missing is None else teacher[~missing[rows, columns]]

    def __getitem__(self, picks: Array) -> "Teacher":
        return Teacher(self.rows[picks], self.columns[picks], self.numbers[picks], self.weights[picks])

    def on(self, region: Region) -> tuple[Array, Array]:
        """Each sample's nearest row and column in a thinned region that covers the image."""
        (height, width), half = region.shape, region.step // 2
        rows, columns = (
            (self.rows - region.top + half) // region.step,
            (self.columns - region.left + half) // region.step,
        )
        return rows.clip(0, height - 1), columns.clip(0, width - 1)


@lru_cache(KEPT_CLASSES)
def _sampled(number: int, tiles: tuple[tuple[tuple[int, int], Tile], ...]) -> Array:
    """The rows, columns, numbers and weights of one class. A stroke leaves the other classes' as they were."""
    table = np.concatenate([_picks(tile)[number] for _, tile in tiles])
    squares = np.flatnonzero(table[:, 0] >= 0)
    squares = squares[:: -(-len(squares) // SAMPLES_PER_CLASS)]
    kept = table[squares] >= 0
    square, slot = np.nonzero(kept[:, : _level(kept.sum(axis=1), SAMPLES_PER_CLASS)])
    flat, (top, left) = table[squares[square], slot], np.array([at for at, _ in tiles])[squares[square] // SQUARES].T
    weight = sum(tile.counts[number] for _, tile in tiles) / len(flat)
    return np.array(np.broadcast_arrays(top + flat // TILE, left + flat % TILE, number, weight))


def _picks(tile: Tile) -> dict[int, Array]:
    """For each class, a row of random flat indices for each square, filled up with -1. A tile is searched once."""
    if tile not in _PICKS:
        _PICKS[tile] = {number: _pick(tile.labels.ravel(), number, _SHUFFLED) for number in tile.counts}
    return _PICKS[tile]


@kernel
def _pick(labels: Labels, number: int, order: Array) -> Array:
    table, filled = np.full((SQUARES, SAMPLES_PER_SQUARE), -1, np.int16), np.zeros(SQUARES, np.intp)
    for flat in order:
        if labels[flat] == number:
            square = flat // (TILE * SQUARE) * (TILE // SQUARE) + flat % TILE // SQUARE
            if filled[square] < SAMPLES_PER_SQUARE:
                table[square, filled[square]] = flat
                filled[square] += 1
    return table


def _level(sizes: Array, budget: int) -> int:
    """The highest cap on each size under which they sum to at most `budget`; at least 1."""
    ascending = np.sort(sizes)
    before = np.cumsum(ascending) - ascending
    return max(1, int(((budget - before) // np.arange(len(sizes), 0, -1)).max()))


def clamp(posteriors: PaddedArray, painted: Labels, classes: Array) -> PaddedArray:
    """Make each painted pixel certain of its class, in place. `painted` is (H, W) uint16."""
    places = np.zeros(HIGHEST_CLASS + 1, np.uint8)
    places[classes] = np.arange(len(classes))
    _clamp(posteriors.data, painted, places)
    return posteriors


@kernel
def _clamp(posteriors: Floats, painted: Labels, places: Array) -> None:
    height, width = painted.shape
    for y in range(height):
        for start in range(0, width, LANES):
            if start + LANES > width or total(load(painted, y * width + start)) > 0:
                for x in range(start, min(width, start + LANES)):
                    if painted[y, x]:
                        for k in range(posteriors.shape[1]):
                            posteriors[y, k, MARGIN + x] = k == places[painted[y, x]]
