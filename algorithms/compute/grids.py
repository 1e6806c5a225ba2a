"""Values that lie on grids of different spacing, and their weighted sum on any one of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from treebrush.algorithms.compute.kernels import kernel
from treebrush.algorithms.compute.matrices import softmax
from treebrush.algorithms.compute.padded import MARGIN, PaddedArray
from treebrush.algorithms.compute.simd import LANES, fma, load, store
from treebrush.algorithms.compute.threads import parallel_map
from treebrush.algorithms.data.arrays import Array, Floats, Scalar
from treebrush.algorithms.data.region import Region


@dataclass(frozen=True)
class PointGrid:
    """Points that start at the image's coordinates (top, left) and lie `step` pixels apart."""

    top: float
    left: float
    step: int
    shape: tuple[int, int]

    @classmethod
    def of(cls, region: Region) -> "PointGrid":
        return cls(region.top, region.left, region.step, region.shape)

    @property
    def coordinates(self) -> tuple[Array, Array]:
        """The image's rows and columns on which the points lie."""
        return self.top + self.step * np.arange(self.shape[0]), self.left + self.step * np.arange(self.shape[1])

    def places(self, rows: Array, columns: Array) -> tuple[Floats, Floats]:
        """Return where the image's rows and columns fall among the grid's own, held within them."""
        rows, columns = (rows - self.top) / self.step, (columns - self.left) / self.step
        return rows.clip(0, self.shape[0] - 1).astype(np.float32), columns.clip(0, self.shape[1] - 1).astype(np.float32)


@dataclass(frozen=True, eq=False)
class GridMap:
    """Features or scores at the points of a grid."""

    grid: PointGrid
    values: PaddedArray


Term = tuple[float, GridMap]  # a weight, and log-scores


def weighted_sum(terms: Sequence[Term], grid: PointGrid) -> GridMap:
    """Add up the terms at each point of `grid`. Those on another grid are interpolated."""
    return GridMap(grid, _summed(terms, grid, 1.0, normalised=False))


def posteriors_of(terms: Sequence[Term], grid: PointGrid, temper: float = 1.0) -> PaddedArray:
    """Return softmax(temper x the weighted sum of the terms) at each point of `grid`."""
    return _summed(terms, grid, temper, normalised=True)


def interpolated(values: PaddedArray, rows: Array, columns: Array) -> PaddedArray:
    """Return the bilinear interpolation at these ascending fractional rows and columns."""
    out = PaddedArray.empty((len(rows), len(columns)), values.count)
    ys, xs = rows.astype(np.float32), columns.astype(np.float32)

    def fill(band: tuple[int, int]) -> None:
        out.data[slice(*band)] = 0
        _add_resampled(values.data, ys[slice(*band)], xs, np.float32(1), out.data[slice(*band)])

    parallel_map(fill, out.bands())
    return out


def _summed(terms: Sequence[Term], grid: PointGrid, temper: float, normalised: bool) -> PaddedArray:
    out = PaddedArray.empty(grid.shape, terms[0][1].values.count)
    places = {scores.grid: scores.grid.places(*grid.coordinates) for _, scores in terms if scores.grid != grid}

    def add_band(band: tuple[int, int]) -> None:
        rows = slice(*band)
        out.data[rows] = 0
        for weight, scores in terms:
            if weight and scores.grid == grid:
                _add(scores.values.data[rows], np.float32(weight * temper), out.data[rows])
            elif weight:
                ys, xs = places[scores.grid]
                _add_resampled(scores.values.data, ys[rows], xs, np.float32(weight * temper), out.data[rows])
        if normalised:
            _normalise(out.data[rows])

    parallel_map(add_band, out.bands())
    return out


@kernel
def _add(source: Floats, weight: Scalar, out: Floats) -> None:
    height, classes, pitch = out.shape
    for row in range(0, height * classes * pitch, pitch):
        for at in range(row + MARGIN, row + pitch - MARGIN, LANES):
            store(out, at, fma(load(source, at), weight, load(out, at)))


@kernel
def _add_resampled(source: Floats, rows: Floats, columns: Floats, weight: Scalar, out: Floats) -> None:
    """Bilinear: the two source rows in use are stretched once, and each output row mixes them."""
    _, classes, pitch = out.shape
    size = classes * pitch
    stretched, held = np.zeros((2, classes, pitch), np.float32), np.full(2, -1)
    lefts, rights = (np.floor(columns) + MARGIN).astype(np.uint32), (np.ceil(columns) + MARGIN).astype(np.uint32)
    shares = columns - np.floor(columns)
    for y in range(len(rows)):
        upper, lower = int(rows[y]), int(np.ceil(rows[y]))
        for row in (upper, lower):
            if held[row % 2] != row:
                held[row % 2] = row
                for k in range(classes):
                    line, target = source[row, k], stretched[row % 2, k, MARGIN:]
                    for x in range(len(columns)):
                        target[x] = line[lefts[x]] + shares[x] * (line[rights[x]] - line[lefts[x]])
        share = np.float32(rows[y] - upper)
        for at in range(0, size, LANES):
            above = load(stretched, upper % 2 * size + at)
            value = fma(load(stretched, lower % 2 * size + at) - above, share, above)
            store(out, y * size + at, fma(value, weight, load(out, y * size + at)))


@kernel
def _normalise(scores: Floats) -> None:
    height, classes, pitch = scores.shape
    for y in range(height):
        for x in range(MARGIN, pitch - MARGIN, LANES):
            softmax(scores, y * classes * pitch + x, pitch, classes)
