"""An image's features: the work that is done once, however the strokes change."""

from dataclasses import dataclass

import numpy as np

from treebrush.algorithms.compute.grids import GridMap, PointGrid
from treebrush.algorithms.compute.padded import PaddedArray
from treebrush.algorithms.data.arrays import Array, Flags
from treebrush.algorithms.data.region import CELL, Region
from treebrush.algorithms.features.bank import FilterResponses
from treebrush.algorithms.features.normalisation import Normaliser
from treebrush.algorithms.field.edges import Edges

CELL_MIDDLE = (CELL - 1) / 2


@dataclass(frozen=True, eq=False)
class FeatureStack:
    """The features of a whole slice or tile, or of a part or thinned copy of one."""

    normaliser: Normaliser
    region: Region
    fine: GridMap  # for each pixel
    context: GridMap  # for each cell of CELL x CELL pixels
    edges: Edges
    cell_edges: Edges
    missing: Flags | None

    @classmethod
    def of(cls, image: Array, normaliser: Normaliser, local: bool = False) -> "FeatureStack":
        """Compute the features of an (H, W, C) image; with `local`, only those that tell a strange one."""
        found = FilterResponses.of(image, normaliser, local)
        region, guide = Region.whole(found.fine.shape), found.guide
        if found.missing is not None:
            guide = np.where(found.missing[..., None], np.nan, guide)
        middles = (np.minimum(np.arange(1, side + 1, CELL), side - 1) for side in region.shape)
        fine = GridMap(PointGrid.of(region), found.fine)
        context = GridMap(PointGrid(CELL_MIDDLE, CELL_MIDDLE, CELL, found.context.shape), found.context)
        return cls(normaliser, region, fine, context, Edges.of(guide), Edges.of(guide[np.ix_(*middles)]), found.missing)

    def at(self, rows: Array, columns: Array) -> tuple[Array, Array]:
        """Return the (n, features) fine and context features at these pixels of a whole stack."""
        return self.fine.values.at(rows, columns), self.context.values.at(rows // CELL, columns // CELL)

    def part(self, region: Region, skip: int | None = None) -> "FeatureStack":
        """Cut a region from a whole stack. Every `skip`-th cell is kept, by default one for each two of its pixels.

        Thinned neighbours differ more, so a thinned part judges edges by its own contrast.
        """
        if region == self.region:
            return self
        skip = skip or max(1, 2 * region.step // CELL)
        top, left = region.top // CELL, region.left // CELL
        cells = Region(top, left, -(-region.bottom // CELL), -(-region.right // CELL), skip)
        context, cell_edges = self.context, self.cell_edges
        if cells != Region.whole(context.grid.shape):
            grid = PointGrid(top * CELL + CELL_MIDDLE, left * CELL + CELL_MIDDLE, skip * CELL, cells.shape)
            context, cell_edges = _cut(context, cells, grid), _cut_edges(cell_edges, cells)
        missing = None if self.missing is None else self.missing[region.slices]
        fine, edges = _cut(self.fine, region, PointGrid.of(region)), _cut_edges(self.edges, region)
        return FeatureStack(self.normaliser, region, fine, context, edges, cell_edges, missing)


def _cut(features: GridMap, region: Region, grid: PointGrid) -> GridMap:
    return GridMap(grid, PaddedArray.of(features.values.pixels[region.slices], np.int16))


def _cut_edges(edges: Edges, region: Region) -> Edges:
    return Edges.of(edges.guide.pixels[region.slices], edges.contrast if region.step == 1 else None)
