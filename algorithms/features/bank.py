"""Computes the catalogue's features on an image."""

from dataclasses import dataclass

import cv2
import numpy as np

from treebrush.algorithms.compute.kernels import kernel
from treebrush.algorithms.compute.padded import MARGIN, PaddedArray
from treebrush.algorithms.compute.threads import parallel_map
from treebrush.algorithms.data.arrays import Array, Flags, Floats
from treebrush.algorithms.data.region import CELL
from treebrush.algorithms.features import catalogue, context
from treebrush.algorithms.features.catalogue import Feature
from treebrush.algorithms.features.normalisation import Normaliser
from treebrush.algorithms.features.structure import blur, store_feature, structure

GUIDE_SCALE = 1.2
GUIDE_CHANNELS = 3


@dataclass(frozen=True, eq=False)
class FilterResponses:
    fine: PaddedArray  # int16, for each pixel
    context: PaddedArray  # int16, for each cell
    guide: Floats  # (H, W, up to 3): the smoothed image whose edges lower q
    missing: Flags | None  # where the image has no data

    @classmethod
    def of(cls, image: Array, normaliser: Normaliser, local: bool = False) -> "FilterResponses":
        """Filter an (H, W, C) image, in O(H W) time. With `local`, only the local fine features are set."""
        height, width, _ = image.shape
        channels, missing = normaliser.normalised(image)
        places = {feature: index for index, feature in enumerate(catalogue.context_features(normaliser))}
        rows, columns = -(-height // CELL), -(-width // CELL)
        fine = PaddedArray.empty((rows * CELL, width), len(catalogue.fine_features(normaliser)), np.int16)
        cells = PaddedArray.empty((rows, columns), len(places), np.int16)
        guide = np.empty((min(GUIDE_CHANNELS, len(channels)), height, width), np.float32)
        below, beside = rows * CELL - height, fine.data.shape[2] - 2 * MARGIN - width
        framed = [cv2.copyMakeBorder(channel, 0, below, 0, beside, cv2.BORDER_REFLECT) for channel in channels]
        deep = normaliser.deep.cells(normaliser.picture(channels)) if normaliser.deep else np.empty((0, 0, 0))
        del channels

        def keep(values: context.Values, channel: int) -> None:
            for name, scale, cell_values in () if local else values:
                beside = cells.data.shape[2] - 2 * MARGIN - cell_values.shape[1]
                filled = cv2.copyMakeBorder(cell_values, 0, 0, 0, beside, cv2.BORDER_REPLICATE)
                store_feature(filled, False, cells.data, places[Feature(name, scale, channel)])

        def compute(job: tuple[int, float]) -> None:
            channel, scale = job
            structured = channel < normaliser.structured
            blurred = blur(framed[channel], scale) if scale else framed[channel]
            if scale in catalogue.INTENSITY_SCALES:
                store_feature(blurred, False, fine.data, places[Feature("intensity", scale, channel)])
            if not scale:
                keep(context.surroundings(blurred), channel)
            if scale == GUIDE_SCALE and channel < len(guide):
                guide[channel] = blurred[:height, :width]
            if scale == GUIDE_SCALE and structured:
                keep(context.relief(blurred), channel)
            if scale in catalogue.SHAPE_SCALES and structured:
                energies = structure(blurred, scale, fine.data, places[Feature(catalogue.SHAPES[0], scale, channel)])
                keep(context.texture(energies, scale), channel)

        jobs = {(feature.channel, feature.scale) for feature in catalogue.fine_features(normaliser)}
        jobs = {job for job in jobs if job[1] <= catalogue.LOCAL_SCALE or not local}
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
            means[columns:] = 0  # chains start in the margin, whose values decide how their first message is rounded
            for x in range(columns):
                # Spelt out for cells of 4 x 4, and rounded.
                means[x] = (sums[4 * x] + sums[4 * x + 1] + sums[4 * x + 2] + sums[4 * x + 3] + 8) >> 4
