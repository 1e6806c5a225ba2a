"""An upright cut through a volume, as a side view shows it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from treebrush.algorithms.data.arrays import Array, Labels
from treebrush.algorithms.data.region import Region

WIDEST = 4096  # pixels along a section; of a wider volume it holds the part around its point
WIDTH_STEP = 1024


@dataclass(frozen=True)
class Section:
    """One row (XZ) or one column (YZ) of each of `planes`. Its arrays are (slices, pixels along it, ...)."""

    axis: int  # of a slice, that it runs along: 1 for XZ, and 0 for YZ
    at: int  # the row or column
    along: range
    planes: range
    spacing: float = 1.0  # between the volume's slices, in pixels

    @classmethod
    def through(
        cls, point: tuple[int, int], axis: int, shape: tuple[int, int], planes: range, spacing: float = 1.0
    ) -> "Section":
        start = max(0, min((point[axis] - WIDEST // 2) // WIDTH_STEP * WIDTH_STEP + WIDTH_STEP, shape[axis] - WIDEST))
        return cls(axis, point[1 - axis], range(start, min(start + WIDEST, shape[axis])), planes, spacing)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.planes), len(self.along)

    @property
    def region(self) -> Region:
        """Its pixels in each slice."""
        return self.part(self.along.start, self.along.stop)

    def part(self, start: int, stop: int) -> Region:
        """Return its pixels in each slice, from one column (XZ) or row (YZ) up to another."""
        return Region(self.at, start, self.at + 1, stop) if self.axis else Region(start, self.at, stop, self.at + 1)

    def gather(self, read: Callable[[Region, int], Array]) -> Array:
        """Return what `read` gives for a region and a plane, on each of its slices."""
        region = self.region
        return self.flat(np.stack([read(region, plane) for plane in self.planes]))

    def flat(self, lines: Array) -> Array:
        """Return its region of every slice, (slices, h, w, ...), without the side that is 1."""
        return lines.squeeze(2 - self.axis)

    def spread(self, coarse: Array) -> Array:
        """Return an array that covers it at a lower resolution, with a value for each of its own points."""
        rows, columns = (np.arange(own) * few // own for own, few in zip(self.shape, coarse.shape, strict=False))
        return coarse[rows][:, columns]

    def some_planes(self, most: int) -> list[int]:
        """Return the middle planes of at most so many equal runs of its slices."""
        return [self.planes[index] for index in middles(len(self.planes), most).tolist()]


@dataclass(frozen=True, eq=False)
class SidePreview:
    mask: Labels  # covers its section at a lower resolution
    share_done: float  # of its rows; each of the others repeats the nearest


def middles(length: int, most: int) -> Array:
    """Return the middle indices of at most so many equal runs."""
    count = min(most, length)
    return (2 * np.arange(count) + 1) * length // (2 * count)
