"""Whether an image is processed whole, and if not, in which tiles. Nothing here depends on the machine."""

import math
from dataclasses import dataclass, replace

from treebrush.algorithms.compute.padded import BLOCK
from treebrush.algorithms.data.region import CELL, Region
from treebrush.algorithms.data.source import WHOLE_PIXELS, ImageSource
from treebrush.algorithms.features import catalogue
from treebrush.algorithms.features.normalisation import Normaliser

WHOLE_BYTES = 5 << 30
TILE_BYTES = 900 << 20
SIDE_STEP = 256  # tiles are whole numbers of the files' own tiles
LONGEST_SIDE = 1536
HALO = 256  # the filters reach 64 pixels, and the field's say fades over the rest
# On a large image a preview covers at most this much around the view's middle, in the model's pixels. Its features
# reach to the next multiple of PREVIEW_SNAP, so that a little panning needs no new ones.
PREVIEW_SHAPE = 1200, 2000
PREVIEW_SNAP = 128
PREVIEW_HALO = 32


@dataclass(frozen=True)
class Tiling:
    """Tiles lie on the image's own pixels. Each is computed in a window on the model's pixels, halo included."""

    source: ImageSource
    side: int | None  # None for one tile that is the whole plane

    @classmethod
    def of(cls, source: ImageSource, normaliser: Normaliser, classes: int) -> "Tiling":
        result = result_bytes(classes) * (1 + 2 * source.reach)
        cost = feature_bytes(normaliser) + result + 2 * source.channels
        pixels = max(source.grid.size, math.prod(source.shape))
        if source.readable and pixels <= WHOLE_PIXELS and pixels * cost <= WHOLE_BYTES:
            return cls(source, None)
        side = min(LONGEST_SIDE, math.sqrt(TILE_BYTES / cost) - 2 * HALO) / max(1, *source.zoom)
        return cls(source, max(1, int(side / SIDE_STEP)) * SIDE_STEP)

    def tiles(self, view: Region | None = None) -> list[Region]:
        """The whole tiles that hold pixels of `view`, row by row."""
        shape, side = self.source.shape, self.side
        if side is None:
            return [Region.whole(shape)]
        corners = (
            (part.top // side * side, part.left // side * side) for part in (view or Region.whole(shape)).tiles(side)
        )
        return [Region(y, x, y + side, x + side).within(shape) for y, x in corners]

    def window(self, tile: Region, halo: int = HALO, snap: int = BLOCK) -> Region:
        """Its sides lie on multiples of `snap`, so that the features' coarser grids are those of the whole image."""
        if self.side is None:
            return self.source.grid
        down, across = self.source.zoom
        top, left = (math.floor((at - halo) / snap) * snap for at in (tile.top * down, tile.left * across))
        bottom, right = (math.ceil((at + halo) / snap) * snap for at in (tile.bottom * down, tile.right * across))
        return Region(top, left, bottom, right).within(self.source.grid.shape)

    def visible(self, view: Region | None) -> Region:
        """Return the part of `view` that lies on the image, or else all of the image."""
        shape = self.source.shape
        return view.within(shape) if view and view.within(shape).size else Region.whole(shape)

    def previewed(self, view: Region) -> Region:
        """Return the part of `view` that a preview covers: on a tiled image, only its middle."""
        view = self.visible(replace(view, step=1))
        if self.side is None:
            return view
        limits = zip(view.shape, PREVIEW_SHAPE, self.source.zoom, strict=True)
        height, width = (min(side, math.ceil(most / max(1, zoom))) for side, most, zoom in limits)
        top, left = (view.top + view.bottom - height) // 2, (view.left + view.right - width) // 2
        return Region(top, left, top + height, left + width)

    def preview_window(self, previewed: Region) -> Region:
        return self.window(previewed, PREVIEW_HALO, PREVIEW_SNAP)

    def middle(self, reach: int) -> Region:
        """The window around the image's middle pixel."""
        y, x = (side // 2 for side in self.source.shape)
        return self.window(Region(y, x, y + 1, x + 1), reach)


def feature_bytes(normaliser: Normaliser) -> int:
    """For each pixel: its features, the guide, and the leaks of four graphs."""
    fine, context = catalogue.fine_features(normaliser), catalogue.context_features(normaliser)
    return 2 * len(fine) + 2 * len(context) // CELL**2 + 4 * (min(3, normaliser.count) + 4)


def result_bytes(classes: int) -> int:
    """For each pixel: three experts' scores, and two sets of marginals."""
    return 20 * classes + 4
