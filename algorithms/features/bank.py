"""Computes the catalogue's features on an image."""

from dataclasses import dataclass

import cv2
import numpy as np

from treebrush.algorithms.compute.kernels import kernel
from treebrush.algorithms.compute.padded import MARGIN, PaddedArray
from treebrush.algorithms.compute.threads import parallel_map
from treebrush.algorithms.data.arrays import Array, Flags, Floats
from treebrush.algorithms.features import catalogue, context
from treebrush.algorithms.features.catalogue import Feature
from treebrush.algorithms.features.colouring import Colouring
from treebrush.algorithms.features.structure import CELL, blur, store_plane, structure

GUIDE_SCALE = 1.2
GUIDE_PLANES = 3


@dataclass(frozen=True, eq=False)
class Features:
    fine: PaddedArray  # int16, for each pixel
    context: PaddedArray  # int16, for each cell
    guide: Floats  # (H, W, up to 3): the smoothed image whose edges lower q
    missing: Flags | None  # where the image has no data

    @classmethod
    def of(cls, image: Array, colouring: Colouring) -> "Features":
        """From an (H, W, C) image, in O(H W) time."""
        height, width, _ = image.shape
        planes, missing = colouring.planes(image)
        places = {feature: index for index, feature in enumerate(catalogue.context_features(colouring))}
        rows, columns = -(-height // CELL), -(-width // CELL)
        fine = PaddedArray.empty((rows * CELL, width), len(catalogue.fine_features(colouring)), np.int16)
        cells = PaddedArray.empty((rows, columns), len(places), np.int16)
        guide = np.empty((min(GUIDE_PLANES, len(planes)), height, width), np.float32)
        below, beside = rows * CELL - height, fine.data.shape[2] - 2 * MARGIN - width
        framed = [cv2.copyMakeBorder(plane, 0, below, 0, beside, cv2.BORDER_REFLECT) for plane in planes]
        deep = colouring.deep.cells(colouring.picture(planes)) if colouring.deep else np.empty((0, 0, 0))
        del planes

        def keep(values: context.Values, plane: int) -> None:
            for name, scale, cell_values in values:
                beside = cells.data.shape[2] - 2 * MARGIN - cell_values.shape[1]
                filled = cv2.copyMakeBorder(cell_values, 0, 0, 0, beside, cv2.BORDER_REPLICATE)
                store_plane(filled, False, cells.data, places[Feature(name, scale, plane)])

        def compute(job: tuple[int, float]) -> None:
            plane, scale = job
            structured = plane < colouring.structured
            blurred = blur(framed[plane], scale) if scale else framed[plane]
            if scale in catalogue.TONE_SCALES:
                store_plane(blurred, False, fine.data, places[Feature("tone", scale, plane)])
            if not scale:
                keep(context.surroundings(blurred), plane)
            if scale == GUIDE_SCALE and plane < len(guide):
                guide[plane] = blurred[:height, :width]
            if scale == GUIDE_SCALE and structured:
                keep(context.relief(blurred), plane)
            if scale in catalogue.SHAPE_SCALES and structured:
                energies = structure(blurred, scale, fine.data, places[Feature(catalogue.SHAPES[0], scale, plane)])
                keep(context.texture(energies, scale), plane)

        jobs = {(feature.plane, feature.scale) for feature in catalogue.fine_features(colouring)}
        parallel_map(compute, sorted(jobs, key=lambda job: (job[0], -job[1])))
        for component in range(deep.shape[2]):
            keep(iter([("deep", 0.0, deep[..., component])]), component)
        parallel_map(lambda band: _cell_means(fine.data, cells.data, columns, *band), cells.bands())
        return cls(PaddedArray(fine.data[:height], width), cells, guide.transpose(1, 2, 0), missing)


@kernel
def _cell_means(fine: Array, context: Array, columns: int, top: int, bottom: int) -> None:
    sums = np.empty(columns * CELL, np.int32)
    for row in range(top, bottom):
        for k in range(fine.shape[1]):
            sums[:] = 0
            for y in range(row * CELL, (row + 1) * CELL):
                line = fine[y, k, MARGIN:]
                for x in range(len(sums)):
                    sums[x] += line[x]
            means = context[row, k, MARGIN:]
            for x in range(columns):
                # Spelt out for cells of 4 x 4, and rounded.
                means[x] = (sums[4 * x] + sums[4 * x + 1] + sums[4 * x + 2] + sums[4 * x + 3] + 8) >> 4
