"""The objects to be sorted, as runs of pixels, with the frame in which each one is looked at."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.pixels import real_pixels
from treebrush.algorithms.objects.measuring import Measurements

_SCRAMBLERS = (0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93, 0xCA5A826395121157)  # odd, with well-mixed bits


@dataclass(frozen=True, eq=False)
class Specimens:
    """Specimen i is row `rows[i]` of the object table, and is made of the runs `bounds[i]:bounds[i + 1]`."""

    measurements: Measurements
    image: Array  # (H, W, C); C is 0 without an image
    classes: tuple[int, ...] | None  # those that are sorted; None for all
    pixel_size: float  # as a multiple of that of the images which the sorter learns from
    rows: Array
    bounds: Array
    runs: Array  # (n, 3): y, x and length

    @classmethod
    def of(
        cls,
        measurements: Measurements,
        image: Array | None = None,
        classes: Collection[int] | None = None,
        pixel_size: float = 1.0,
    ) -> "Specimens":
        """Take the objects of these classes, or of all."""
        shape, table = measurements.mask.shape, measurements.objects
        image = np.empty((*shape, 0)) if image is None else real_pixels(image)
        _check(shape, image, pixel_size)
        classes = None if classes is None else tuple(sorted(set(map(int, classes))))
        wanted = np.ones(len(table), bool) if classes is None else np.isin(table.classes, classes)
        chosen = np.flatnonzero(np.append(False, wanted)[measurements.run_numbers])
        chosen = chosen[np.argsort(measurements.run_numbers[chosen], kind="stable")]
        rows = np.flatnonzero(wanted)
        bounds = np.append(np.searchsorted(measurements.run_numbers[chosen], rows + 1), len(chosen))
        runs = np.column_stack([part[chosen] for part in (*measurements.runs.origins, measurements.runs.lengths)])
        return cls(measurements, np.atleast_3d(image), classes, float(pixel_size), rows, bounds, runs)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def channels(self) -> int:
        return self.image.shape[2]

    @cached_property
    def owners(self) -> Array:
        """Each run's specimen."""
        return np.repeat(np.arange(len(self)), np.diff(self.bounds))

    @cached_property
    def pixel(self) -> Array:
        """A pixel's height and width. The calibration gives only their ratio, so its unit does not matter."""
        height, width = self.measurements.spacing
        return self.pixel_size * np.sqrt([height / width, width / height])

    @cached_property
    def centres(self) -> Array:
        """The centroids, as (fractional) row and column."""
        return self.measurements.objects.centroids[self.rows] / self.measurements.spacing - 0.5

    @cached_property
    def turns(self) -> Array:
        """(n, 2, 2) maps from steps in rows and columns to lengths across and along the longest axis."""
        angles = np.radians(self.measurements.objects.orientations[self.rows])
        cos, sin = np.cos(angles), np.sin(angles)
        return np.stack([cos, sin, -sin, cos], axis=-1).reshape(-1, 2, 2) * self.pixel

    @cached_property
    def reaches(self) -> Array:
        """How far each specimen extends from its centroid."""
        y, x = (self.runs[:, :2] - self.centres[self.owners]).T
        farthest = np.hypot(y * self.pixel[0], np.maximum(-x, x + self.runs[:, 2] - 1) * self.pixel[1])
        return np.maximum.reduceat(farthest, self.bounds[:-1]) + self.pixel.max() / 2

    @cached_property
    def anchors(self) -> Array:
        """The place nearest to each centroid that lies in the specimen, as a ring's centroid does not."""
        centres, (y, x, length) = self.centres[self.owners], self.runs.T
        places = np.clip(centres, np.column_stack([y, x]) - 0.5, np.column_stack([y + 0.5, x + length - 0.5]))
        order = np.lexsort((np.square(places - centres).sum(axis=1), self.owners))
        return places[order[self.bounds[:-1]]]

    @cached_property
    def sizes(self) -> Array:
        """The logarithms of the catalogue's SIZES."""
        table = self.measurements.objects
        axes = table.axes[self.rows] / math.sqrt(math.prod(self.measurements.spacing))
        lengths = np.column_stack([np.sqrt(table.pixels[self.rows]), np.maximum(axes, 1)]) * self.pixel_size
        return np.log(np.column_stack([lengths, self.reaches]))

    @cached_property
    def fingerprints(self) -> Array:
        """A 64-bit hash of each specimen's set of pixels."""
        hashes = np.zeros(len(self.runs), np.uint64)
        for column in self.runs.astype(np.uint64).T:
            hashes += column + np.uint64(1)
            for scrambler in _SCRAMBLERS:
                hashes = (hashes ^ hashes >> np.uint64(32)) * np.uint64(scrambler)
        return np.add.reduceat(hashes, self.bounds[:-1])

    def at(self, row: int, column: int) -> int | None:
        """Return the specimen that has this pixel."""
        table_row = self.measurements.number_at(row, column) - 1
        index = int(np.searchsorted(self.rows, table_row))
        return index if index < len(self) and self.rows[index] == table_row else None

    def by_row(self, kinds: Array) -> Array:
        """Return the specimens' kinds as a column of the object table, with 0 for the other objects."""
        column = np.zeros(len(self.measurements.objects), np.int64)
        column[self.rows] = kinds
        return column


def _check(shape: tuple[int, ...], image: Array, pixel_size: float) -> None:
    if len(shape) != 2:
        raise InputError("Objects are sorted in flat images, not in volumes. Sort one slice or a projection.")
    if image.ndim > 3 or image.shape[:2] != shape:
        raise InputError(f"The mask's shape is {shape} but the image's is {image.shape}. They must match.")
    if not 0 < pixel_size < math.inf:
        raise InputError(f"The pixel size factor must be a number above 0, not {pixel_size}.")
