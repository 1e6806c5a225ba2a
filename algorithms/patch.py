"""The features of the pixels that one run of the pipeline covers."""

from dataclasses import dataclass

import numpy as np

from treebrush.algorithms.compute.padded import PaddedArray
from treebrush.algorithms.data.arrays import Flags
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.evidence import Layer
from treebrush.algorithms.features.bank import Features
from treebrush.algorithms.features.structure import CELL
from treebrush.algorithms.field.edges import Edges

CELL_MIDDLE = (CELL - 1) / 2


@dataclass(frozen=True, eq=False)
class Patch:
    """A whole image, or a part or thinned copy of it."""

    region: Region
    fine: Layer
    context: Layer
    edges: Edges
    missing: Flags | None

    @classmethod
    def of(cls, features: Features) -> "Patch":
        region, guide = Region.whole(features.fine.shape), features.guide
        if features.missing is not None:
            guide = np.where(features.missing[..., None], np.nan, guide)
        context = Layer(features.context, CELL_MIDDLE, CELL_MIDDLE, CELL)
        return cls(region, Layer.on(region, features.fine), context, Edges.of(guide), features.missing)

    def part(self, region: Region, skip: int | None = None) -> "Patch":
        """Cut from a whole image. Thinned, its neighbours differ more, so it judges edges by its own contrast.

        Every `skip`-th cell is kept; by default about one for each two of the region's pixels.
        """
        if region == self.region:
            return self
        skip = skip or max(1, 2 * region.step // CELL)
        cells = Region(
            region.top // CELL, region.left // CELL, -(-region.bottom // CELL), -(-region.right // CELL), skip
        )
        context = (
            PaddedArray.of(self.context.planes.pixels[cells.slices], np.int16)
            if cells != Region.whole(self.context.planes.shape)
            else self.context.planes
        )
        return Patch(
            region,
            Layer.on(region, PaddedArray.of(self.fine.planes.pixels[region.slices], np.int16)),
            Layer(context, cells.top * CELL + CELL_MIDDLE, cells.left * CELL + CELL_MIDDLE, skip * CELL),
            Edges.of(self.edges.guide.pixels[region.slices], self.edges.contrast if region.step == 1 else None),
            None if self.missing is None else self.missing[region.slices],
        )
