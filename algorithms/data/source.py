"""An image as the pipeline sees it: slices that are read by region, at the scale that the model needs."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product

import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.strokes import Strokes

WHOLE_PIXELS = 20_000_000  # a larger plane is never read in one piece
WHOLE_VALUES = 1 << 29
SAMPLE_SIDE = 256
SAMPLE_WINDOWS = 8  # along each side of a large plane
SLICES_IN_REACH = 3  # on each side, when voxels are cubes


@dataclass(frozen=True, eq=False)
class ImageSource:
    shape: tuple[int, int]
    channels: int
    rgb: bool
    read: Callable[[Region, int], Array]  # a region and a plane to (h, w, C), NaN where there is no data
    planes: int = 1
    depth: int = 1  # so many planes in a row are one volume; 1 for a picture or a time series
    spacing: float = 1.0  # between a volume's slices, in the model's pixels
    zoom: tuple[float, float] = (1.0, 1.0)  # the model's pixels for each of the image's, down and across

    @classmethod
    def of(cls, image: Array, rgb: bool = False) -> "ImageSource":
        """From an (H, W, C) array."""
        height, width, channels = image.shape
        return cls((height, width), channels, rgb, lambda region, _: image[region.slices])

    def scaled(self, scale: float) -> "ImageSource":
        """Return it at a working scale: the same object each time, since features are kept by it."""
        if scale != 1 and scale not in self._scaled:
            zoom = self.zoom[0] * scale, self.zoom[1] * scale
            self._scaled[scale] = replace(self, zoom=zoom, spacing=self.spacing * scale)
        return self._scaled.get(scale, self)

    @cached_property
    def _scaled(self) -> dict[float, "ImageSource"]:
        return {}

    def on_grid(self, region: Region) -> Region:
        """Return the model's pixels that cover a region of the image's own."""
        if not self.zoomed:
            return region
        down, across = self.zoom
        corners = (
            int(region.top * down),
            int(region.left * across),
            int(region.bottom * down),
            int(region.right * across),
        )
        return Region(*corners).within(self.grid.shape, 2)

    @property
    def zoomed(self) -> bool:
        return self.zoom != (1, 1)

    @property
    def grid(self) -> Region:
        """A whole plane, in the model's pixels."""
        return Region.whole(tuple(max(1, round(side * zoom)) for side, zoom in zip(self.shape, self.zoom, strict=True)))

    @property
    def readable(self) -> bool:
        """Whether a plane may be read in one piece."""
        pixels = math.prod(self.shape)
        return pixels <= WHOLE_PIXELS and pixels * self.channels <= WHOLE_VALUES

    @property
    def reach(self) -> int:
        """How many slices on each side have a say in a slice's classes."""
        return min(self.depth - 1, SLICES_IN_REACH, math.ceil(SLICES_IN_REACH / self.spacing))

    def neighbours(self, plane: int) -> range:
        """The plane, and those of its volume that are in reach."""
        first = plane - plane % self.depth
        return range(max(first, plane - self.reach), min(first + self.depth, plane + self.reach + 1))

    def sample(self, plane: int = 0) -> Array:
        """(n, 1, C): about SAMPLE_SIDE² pixels from all over a plane, at a cost that does not grow with a large one."""
        if self.readable:
            step = math.ceil(math.sqrt(math.prod(self.shape)) / SAMPLE_SIDE)
            parts = [self.read(Region.whole(self.shape), plane)[::step, ::step]]
        else:
            side = SAMPLE_SIDE // SAMPLE_WINDOWS
            middles = (np.arange(SAMPLE_WINDOWS) + 0.5) / SAMPLE_WINDOWS
            corners = product(*((middles * length).astype(int).tolist() for length in self.shape))
            parts = [self.read(Region(y, x, y + side, x + side).within(self.shape), plane) for y, x in corners]
        return np.concatenate([part.reshape(-1, 1, self.channels) for part in parts])


@dataclass(frozen=True)
class LabelledSlice:
    """One plane of an image, and what is painted on it."""

    source: ImageSource
    plane: int
    strokes: Strokes  # every label that is known here, the accepted ones included
    accepted: Strokes = field(default_factory=lambda: Strokes((0, 0)))  # those that are an accepted result
    corrected: Strokes = field(default_factory=lambda: Strokes((0, 0)))  # those of the accepted that the user drew
