"""Seeded images of objects of known kinds: shapes and texture patches, each turned, scaled and noisy."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.ndimage import gaussian_filter, label, map_coordinates

from treebrush.algorithms.data.arrays import Array, Flags
from treebrush.algorithms.objects.measuring import Measurements, measure

CELL = 96  # pixels for each object
RADII = (16, 34)
STRETCH = 0.12  # the most by which an object's log length and log width stray
OUTLINE_NOISE = 0.25  # of the contrast, before the outline is found by a threshold
TEXTURE_NOISE = 0.3  # of the texture's deviation
SWATCH = 256
PATCH_RADIUS = 24  # in the swatch's pixels

Random: TypeAlias = np.random.Generator
Painter: TypeAlias = Callable[[Random, int], tuple[Flags, Array]]  # one cell's outline and intensities, given its kind


def _polygon(y: Array, x: Array, corners: int) -> Flags:
    sector = 2 * np.pi / corners
    return np.hypot(y, x) * np.cos(np.arctan2(y, x) % sector - sector / 2) < np.cos(sector / 2)


def _star(y: Array, x: Array, arms: int) -> Flags:
    return np.hypot(y, x) < 0.75 + 0.25 * np.cos(arms * np.arctan2(y, x))


SHAPES: dict[str, Callable[[Array, Array], Flags]] = {
    "globule": lambda y, x: np.hypot(y, x) < 0.9,
    "chipped globule": lambda y, x: (np.hypot(y, x) < 0.9) & (np.hypot(y, x - 0.9) > 0.35),
    "needle": lambda y, x: np.hypot(y / 0.22, x) < 1,
    "rod": lambda y, x: (abs(y) < 0.2) & (abs(x) < 0.95),
    "triangle": lambda y, x: _polygon(y, x, 3),
    "square": lambda y, x: _polygon(y, x, 4),
    "pentagon": lambda y, x: _polygon(y, x, 5),
    "five arms": lambda y, x: _star(y, x, 5),
    "six arms": lambda y, x: _star(y, x, 6),
    "crescent": lambda y, x: (np.hypot(y, x) < 0.9) & (np.hypot(y, x - 0.5) > 0.75),
}


@dataclass(frozen=True, eq=False)
class SyntheticObjects:
    image: Array
    measurements: Measurements
    kinds: Array  # of each row of the object table, from 1
    points: Array  # (n, 2): a pixel of each object

    def clicks(self, count: int) -> list[tuple[int, int, int]]:
        """Return the row, column and kind of the first few objects of each kind."""
        rows = np.concatenate([np.flatnonzero(self.kinds == kind)[:count] for kind in np.unique(self.kinds)])
        return [(row, column, kind) for row, column, kind in np.column_stack([self.points, self.kinds])[rows].tolist()]

    def error(self, found: Array, count: int) -> float:
        """Return the per cent of wrong kinds among the objects that `clicks(count)` leaves out."""
        rest = np.concatenate([np.flatnonzero(self.kinds == kind)[count:] for kind in np.unique(self.kinds)])
        return 100 * float(np.mean(found[rest] != self.kinds[rest]))


def synthetic_shapes(seed: int, each: int, names: Sequence[str] = tuple(SHAPES)) -> SyntheticObjects:
    """Draw objects that differ only in outline."""

    def paint(random: Random, kind: int) -> tuple[Flags, Array]:
        noisy = SHAPES[names[kind]](*_frame(random)) + random.normal(0, OUTLINE_NOISE, (CELL, CELL))
        return gaussian_filter(noisy, 1) > 0.5, noisy * random.uniform(0.8, 1.2)

    return _laid_out(np.random.default_rng(seed), paint, len(names), each)


def synthetic_textures(
    seed: int, each: int, swatches: Sequence[Array] | None = None, tied: bool = True
) -> SyntheticObjects:
    """Draw roundish objects, each cut from its kind's texture. The kinds' mean and contrast are equal.

    The texture is turned and scaled with the outline if `tied`, else by a chance of its own.
    """
    random = np.random.default_rng(seed)
    textures = [(swatch - swatch.mean()) / swatch.std() for swatch in swatches or _swatches(random)]

    def paint(random: Random, kind: int) -> tuple[Flags, Array]:
        y, x = _frame(random)
        v, u = (y, x) if tied else _frame(random)
        top, left = random.uniform(PATCH_RADIUS, np.subtract(textures[kind].shape, PATCH_RADIUS))
        intensities = map_coordinates(
            textures[kind], [top + PATCH_RADIUS * v, left + PATCH_RADIUS * u], order=1, mode="mirror"
        )
        intensities = (intensities + random.normal(0, TEXTURE_NOISE, y.shape)) * random.uniform(0.8, 1.2)
        return np.hypot(y, x) < 1 + 0.06 * np.cos(random.integers(2, 6) * np.arctan2(y, x)), 5 + intensities

    return _laid_out(random, paint, len(textures), each)


def _swatches(random: Random) -> list[Array]:
    """Make six textures: fine and coarse clouds, fibres, a weave, bright spots and dark veins."""

    def cloud(*blur: float) -> Array:
        field = gaussian_filter(random.standard_normal((SWATCH, SWATCH)), blur, mode="wrap")
        return field / field.std()

    spots = gaussian_filter((random.random((SWATCH, SWATCH)) < 0.012).astype(float), 1.5, mode="wrap")
    weave = cloud(1, 8) + cloud(8, 1)
    return [cloud(1, 1), cloud(2.2, 2.2), cloud(1, 4), weave, spots, np.minimum(abs(cloud(3, 3)), 0.6)]


def _frame(random: Random) -> tuple[Array, Array]:
    """Return a cell's pixels in the coordinates of an object of radius 1, placed, turned and scaled at random."""
    y, x = np.indices((CELL, CELL)) - CELL / 2 + random.uniform(-2, 2, (2, 1, 1))
    angle, radius = random.uniform(0, 2 * np.pi), np.exp(random.uniform(*np.log(RADII)))
    across, along = radius * np.exp(random.uniform(-STRETCH, STRETCH, 2))
    return (y * np.cos(angle) - x * np.sin(angle)) / across, (y * np.sin(angle) + x * np.cos(angle)) / along


def _laid_out(random: Random, paint: Painter, kinds: int, each: int) -> SyntheticObjects:
    columns = math.ceil(math.sqrt(kinds * each))
    image = np.zeros((columns * CELL, columns * CELL), np.float32)
    truth = np.zeros(image.shape, np.uint8)
    for place in range(kinds * each):
        inside, intensities = paint(random, place % kinds)
        pieces = label(inside)[0]
        top, left = (CELL * index for index in divmod(place, columns))
        cell = np.s_[top : top + CELL, left : left + CELL]
        image[cell], truth[cell] = intensities, (pieces == np.bincount(pieces[inside]).argmax()) * (place % kinds + 1)
    measurements = measure(np.minimum(truth, 1))
    first_runs = np.unique(measurements.run_numbers, return_index=True)[1][1:]
    points = np.column_stack(measurements.runs.origins)[first_runs]
    return SyntheticObjects(image, measurements, truth[tuple(points.T)].astype(np.int64), points)
