"""Edge-aware q: a class is less likely to stay the same across an edge in the image."""

from dataclasses import dataclass, field

import numpy as np

from treebrush.algorithms.compute.kernels import kernel
from treebrush.algorithms.compute.padded import MARGIN, PaddedArray
from treebrush.algorithms.compute.simd import LANES, exp, fma, if_greater, load, splat, store
from treebrush.algorithms.compute.threads import parallel_map
from treebrush.algorithms.data.arrays import Array, Floats, Scalar
from treebrush.algorithms.field.lines import STEPS

LEAST_CONTRAST = 1e-8  # a constant image has no edges, rather than infinitely strong ones
CONTRAST_ROWS = 128


@dataclass(frozen=True, eq=False)
class Edges:
    """`guide` is the smoothed image, NaN where there is no data and in the margins; chains end there."""

    guide: PaddedArray
    contrast: float  # the mean squared difference between neighbours, against which an edge is judged
    _latest: dict[tuple[int, int], tuple[float, float, PaddedArray]] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, pixels: Floats, contrast: float | None = None) -> "Edges":
        """From an (H, W, C) image; the contrast is its own unless given."""
        guide = PaddedArray.of(pixels)
        guide.clear_margins(np.nan)
        return cls(guide, mean_contrast(guide) if contrast is None else contrast)

    @classmethod
    def none(cls, shape: tuple[int, ...]) -> "Edges":
        return cls.of(np.zeros((shape[0], shape[1], 1), np.float32))

    def leaks(self, step: tuple[int, int], smoothing: float, sensitivity: float) -> PaddedArray:
        """exp(-smoothing / (1 + sensitivity d² / contrast)) on the edge that reaches each pixel by `step`."""
        down, shift = step
        scale = sensitivity / (self.contrast * (down**2 + shift**2))
        latest = self._latest.get(step)
        if latest and latest[:2] == (smoothing, scale):
            return latest[2]
        leaks = PaddedArray.empty(self.guide.shape, 1)
        arguments = self.guide.data, down, shift, np.float32(smoothing), np.float32(scale), leaks.data
        parallel_map(lambda band: _leaks(*arguments, *band), leaks.bands())
        self._latest[step] = smoothing, scale, leaks
        return leaks

    def tree_leaks(self, parent: Array, smoothing: float, sensitivity: float) -> Floats:
        """The leak between each pixel, by flat index, and the neighbour that is its parent."""
        by_step = tuple(self.leaks(step, smoothing, sensitivity).data for step in sorted(STEPS.values()))
        return _towards_parents(by_step, parent, self.guide.width)


def mean_contrast(guide: PaddedArray) -> float:
    """The mean squared difference between neighbouring pixels, along evenly spread rows."""
    pixels, skip = guide.pixels, max(1, guide.shape[0] // CONTRAST_ROWS)
    differences = pixels[::skip, 1:] - pixels[::skip, :-1], pixels[1::skip] - pixels[:-1:skip]
    squares = np.concatenate([np.square(difference).sum(axis=-1).ravel() for difference in differences])
    squares = squares[np.isfinite(squares)]
    return max(LEAST_CONTRAST, float(squares.mean()) if squares.size else 0.0)


@kernel
def _leaks(
    guide: Floats, down: int, shift: int, smoothing: Scalar, scale: Scalar, out: Floats, top: int, bottom: int
) -> None:
    _, count, pitch = guide.shape
    for y in range(top, bottom):
        store(out, y * pitch, 1)
        store(out, (y + 1) * pitch - MARGIN, 1)
        for x in range(MARGIN, pitch - MARGIN, LANES):
            square = splat(np.nan)
            if y >= down:
                square = splat(0)
                for k in range(count):
                    at = (y * count + k) * pitch + x
                    difference = load(guide, at) - load(guide, at - down * count * pitch - shift)
                    square = fma(difference, difference, square)
            store(out, y * pitch + x, if_greater(np.inf, square, exp(-smoothing / fma(square, scale, 1)), 1))


@kernel
def _towards_parents(by_step: tuple[Floats, ...], parent: Array, width: int) -> Floats:
    """`by_step` holds the leaks for (0, 1), (1, -1), (1, 0) and (1, 1)."""
    leaks = np.ones(len(parent), np.float32)
    for pixel in range(len(parent)):
        if parent[pixel] >= 0:
            y, x = divmod(max(pixel, parent[pixel]), width)
            earlier_y, earlier_x = divmod(min(pixel, parent[pixel]), width)
            leaks[pixel] = by_step[2 + x - earlier_x if y > earlier_y else 0][y, 0, MARGIN + x]
    return leaks
