"""The windows on which features are computed: a whole slice, a tile with its halo, or a square around strokes."""

from collections import defaultdict
from dataclasses import dataclass

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.source import ImageSource
from treebrush.algorithms.data.strokes import TILE, Strokes, Tile
from treebrush.algorithms.features.correction import NO_CORRECTION, Correction
from treebrush.algorithms.features.normalisation import Normaliser
from treebrush.algorithms.features.stack import FeatureStack
from treebrush.algorithms.tiles.resampling import pixels_in
from treebrush.algorithms.tiles.tiling import Tiling

TRAINING_SIDE = 512  # a tiled image is learnt from in squares of this side, with one TILE around each


@dataclass(frozen=True)
class FeatureWindow:
    source: ImageSource
    plane: int
    region: Region  # in the model's pixels
    correction: Correction = NO_CORRECTION

    @property
    def corner(self) -> tuple[int, int]:
        return self.region.top, self.region.left

    def pixels(self) -> Array:
        read = self.region.within(self.source.grid.shape, self.correction.halo)
        return self.correction(pixels_in(self.source, read, self.plane))[self.region.relative_to(read).slices]

    def features(self, normaliser: Normaliser) -> FeatureStack:
        return FeatureStack.of(self.pixels(), normaliser)


def painted_windows(tiling: Tiling, plane: int, strokes: Strokes) -> dict[FeatureWindow, Strokes]:
    """Return the windows that hold strokes, which lie on the model's pixels, and each one's own from its corner."""
    source = tiling.source
    if tiling.side is None:
        return {FeatureWindow(source, plane, source.grid): strokes}
    squares: dict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)
    for y, x in strokes.tiles:
        squares[y - y % TRAINING_SIDE, x - x % TRAINING_SIDE].append((y, x))
    windows = {}
    for (top, left), corners in sorted(squares.items()):
        region = Region(top, left, top + TRAINING_SIDE, left + TRAINING_SIDE).within(source.grid.shape, TILE)
        tiles: dict[tuple[int, int], Tile] = {
            (y - region.top, x - region.left): strokes.tiles[y, x] for y, x in corners
        }
        windows[FeatureWindow(source, plane, region)] = Strokes(region.shape, tiles)
    return windows
