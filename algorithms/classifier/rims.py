"""Takes away the false rims that blur draws between a dark and a bright phase, in the shade of a third."""

import numpy as np

from treebrush.algorithms.classifier.training_set import Teacher
from treebrush.algorithms.compute.kernels import kernel
from treebrush.algorithms.compute.padded import MARGIN, PaddedArray
from treebrush.algorithms.compute.simd import LANES, absolute, fma, if_greater, load, maximum, splat, store, total
from treebrush.algorithms.compute.threads import parallel_map
from treebrush.algorithms.data.arrays import Array, Floats, Labels
from treebrush.algorithms.features.catalogue import fine_features
from treebrush.algorithms.features.normalisation import Normaliser
from treebrush.algorithms.features.structure import SHAPE_GAIN, UNIT
from treebrush.algorithms.field.decision import decide

# To the pixels on either side of a rim, in rows and columns.
ACROSS = (0, 2), (2, 0), (2, 2), (2, -2)
REACH = 2
LEAST_SIDE = 0.05  # of the way from one side's intensity to the other's: nearer either end, a pixel is no rim
SCALE = 1.2  # of the intensities and slopes that are looked at
RIM_BEND = 0.7  # on a rim the intensities bend less than this, for their slope


def has_rims(teacher: Teacher, normaliser: Normaliser) -> bool:
    """Whether there are three classes or more, and none is painted as a thin layer on the slopes between others."""

    def read(*names: str) -> Array:
        wanted = [each.name in names and each.scale == SCALE for each in fine_features(normaliser)]
        return teacher.fine[:, wanted] / UNIT

    means = teacher.class_means(read("intensity"))
    if len(means) < 3:
        return False
    steps = np.sort(np.linalg.norm(means[:, None] - means, axis=2), axis=1)[np.cumsum(teacher.order == 0) - 1, 1]
    slopes = np.linalg.norm(np.square(read("gradient") / SHAPE_GAIN), axis=1)  # the feature is the slope's root
    bends = np.abs(read("upper curvature", "lower curvature")).max(axis=1) / SHAPE_GAIN
    on_rims = (slopes * 2 * REACH / SCALE > steps) & (bends < RIM_BEND * slopes)
    return bool(teacher.class_means(on_rims * 1.0).max() <= 0.5)


def drop_rims(scores: PaddedArray, guide: PaddedArray) -> None:
    """In place, each rim pixel takes the scores of the side that it is more like.

    It is on a rim if, across the steepest slope of `guide`, it lies between two pixels of other classes than its own.
    """
    labels = np.append(decide(scores, np.arange(scores.count)), np.zeros(2 * LANES, np.uint8))  # loads may overhang
    found = parallel_map(lambda band: _rims(labels, scores.data, guide.data, scores.width, *band), scores.bands())
    parallel_map(lambda rims: _put(scores.data, *rims), found)


@kernel
def _rims(labels: Labels, scores: Floats, guide: Floats, width: int, top: int, bottom: int) -> tuple[Array, Floats]:
    """Return the row and column of each rim pixel in these rows, and the scores that it is to take."""
    (height, channels, pitch), ways, count = guide.shape, np.empty(LANES, np.float32), 0
    places = np.empty(((bottom - top) * width, 3), np.int32)
    for y in range(max(top, REACH), min(bottom, height - REACH)):
        for x in range(REACH, width - REACH, LANES):
            own, steepest, way = load(labels, y * width + x), splat(0), splat(0)
            for index in range(len(ACROSS)):
                (dy, dx), rise, along = ACROSS[index], splat(0), splat(0)
                for k in range(channels):
                    at, aside = (y * channels + k) * pitch + MARGIN + x, dy * channels * pitch + dx
                    step = load(guide, at + aside) - load(guide, at - aside)
                    rise, along = fma(step, step, rise), fma(step, load(guide, at) - load(guide, at - aside), along)
                at, aside, past_middle = y * width + x, dy * width + dx, along - rise * 0.5
                between = absolute((load(labels, at - aside) - own) * (load(labels, at + aside) - own))
                side = if_greater(between, 0, if_greater(past_middle, 0, index + 1, -index - 1), 0)
                side = if_greater(rise * (0.5 - LEAST_SIDE), absolute(past_middle), side, 0)
                slope = rise * (1 / np.sqrt(dy * dy + dx * dx))
                way, steepest = if_greater(slope, steepest, side, way), maximum(slope, steepest)
            if total(absolute(way)):
                store(ways, 0, way)
                for lane in range(min(LANES, width - REACH - x)):
                    places[count, 0], places[count, 1], places[count, 2] = y, x + lane, ways[lane]
                    count += ways[lane] != 0
    taken = np.empty((count, scores.shape[1]), np.float32)
    for at in range(count):
        (dy, dx), sign = ACROSS[abs(places[at, 2]) - 1], np.sign(places[at, 2])
        for k in range(scores.shape[1]):
            taken[at, k] = scores[places[at, 0] + sign * dy, k, MARGIN + places[at, 1] + sign * dx]
    return places[:count].copy(), taken


@kernel
def _put(scores: Floats, places: Array, taken: Floats) -> None:
    for at in range(len(places)):
        for k in range(scores.shape[1]):
            scores[places[at, 0], k, MARGIN + places[at, 1]] = taken[at, k]
