"""Blends sources of log-scores, each on a grid of its own, into tempered posteriors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from treebrush.algorithms.compute.kernels import kernel
from treebrush.algorithms.compute.padded import MARGIN, PaddedArray
from treebrush.algorithms.compute.simd import LANES, fma, load, store
from treebrush.algorithms.compute.threads import parallel_map
from treebrush.algorithms.data.arrays import Array, Floats, Scalar
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.independent.matrices import softmax


@dataclass(frozen=True, eq=False)
class Layer:
    """PaddedArray whose first value lies at image coordinates (top, left), and the next ones `step` apart."""

    planes: PaddedArray
    top: float
    left: float
    step: float

    @classmethod
    def on(cls, region: Region, planes: PaddedArray) -> "Layer":
        return cls(planes, region.top, region.left, region.step)

    def places(self, region: Region) -> tuple[Array, Array]:
        """Where the region's rows and columns fall among the layer's own, held within them."""
        height, width = self.planes.shape
        rows = (np.arange(region.top, region.bottom, region.step) - self.top) / self.step
        columns = (np.arange(region.left, region.right, region.step) - self.left) / self.step
        return rows.clip(0, height - 1).astype(np.float32), columns.clip(0, width - 1).astype(np.float32)


Source = tuple[float, Layer]  # log-scores and their weight


def blend(sources: Sequence[Source], region: Region, temper: float = 1.0) -> PaddedArray:
    """softmax(temper x the weighted sum of the sources) at each pixel of `region`."""
    out = PaddedArray.empty(region.shape, sources[0][1].planes.count)
    used = [(np.float32(weight * temper), layer, *layer.places(region)) for weight, layer in sources if weight]

    def blend_band(band: tuple[int, int]) -> None:
        rows = slice(*band)
        out.data[rows] = 0
        for weight, layer, ys, xs in used:
            if (layer.top, layer.left, layer.step, layer.planes.shape) == (
                region.top,
                region.left,
                region.step,
                out.shape,
            ):
                _add(layer.planes.data[rows], weight, out.data[rows])
            else:
                _add_resampled(layer.planes.data, ys[rows], xs, weight, out.data[rows])
        _normalise(out.data[rows])

    parallel_map(blend_band, out.bands())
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
