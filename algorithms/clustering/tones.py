"""Classes of brightness or colour, wherever they lie: the paper's valleys on the smoothed channels, then the field."""

import math
from dataclasses import dataclass

import numpy as np

from treebrush.algorithms.clustering.kmeans import nearest, settled, transfer_pass
from treebrush.algorithms.clustering.merging import error_increases, merge, separations
from treebrush.algorithms.clustering.moments import Moments, renumbered
from treebrush.algorithms.clustering.result import Clustering
from treebrush.algorithms.clustering.valleys import BINS, split
from treebrush.algorithms.compute.grids import GridMap, posteriors_of
from treebrush.algorithms.compute.padded import PaddedArray
from treebrush.algorithms.compute.threads import parallel_map
from treebrush.algorithms.data.arrays import Array, Flags, Floats
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.settings import Settings
from treebrush.algorithms.features.catalogue import Feature, fine_features
from treebrush.algorithms.features.stack import FeatureStack
from treebrush.algorithms.features.structure import UNIT
from treebrush.algorithms.field.combination import combine
from treebrush.algorithms.field.decision import decide

SCALE = 1.2
SAMPLES = 100_000  # at most

# Pixels on edges lie between the modes, and do not count in the histograms. They are steeper than this share of
# all pixels, and their squared slope is over LEVEL_SLOPE times that of the steepest few.
LEVEL_SHARE, LEVEL_SLOPE, STEEPEST_SHARE = 0.7, 0.1, 0.0005

OUTLIERS = 0.0001
LEAST_RANGE = 0.5  # in deviations of the image: a channel that varies less is not stretched further
LEAST_VARIANCE = 0.02**2
SEPARATION = 1.8  # merging stops when the two nearest clusters are further apart
MOST_SPLITS = 32
MOST_CLASSES = 8
MOST_LEAVES = 12
ROUNDS = 10

LIGHT_SAMPLES = 4096
LIGHT_ROUNDS = 12
LIGHT_GAIN = 1.3  # the light is evened out only if that parts the classes this much better,
EVENED_SEPARATION = 3.0  # and at least this well

FIELD = Settings(smoothing=6, edge_sensitivity=7, repetitions=2, evidence=0.5)
MOST_DOUBT = 8.0  # in the log-score of a class


@dataclass(frozen=True, eq=False)
class Tones:
    known: Flags  # where an even sample of the image has data
    points: Floats  # (n, channels): those pixels
    labels: Array  # (n,): the histograms' modes
    light: Array  # (6, channels): the quadratic surface that was taken off
    separation: float  # of the two nearest modes; 0 if there is only one

    @classmethod
    def of(cls, stack: FeatureStack) -> "Tones":
        shape, missing = stack.region.shape, stack.missing
        known = np.ones(shape, bool) if missing is None else ~missing
        sample = Region.whole(shape, math.ceil(math.sqrt(np.count_nonzero(known) / SAMPLES)))
        sample = sample if known[sample.slices].any() else Region.whole(shape)
        known = known[sample.slices]
        points, terms = _tones(stack, sample)[known], _terms(stack, sample)[known]
        slopes = _slopes(stack, sample)[known]
        usual, steepest = np.quantile(slopes, [LEVEL_SHARE, 1 - STEEPEST_SHARE])
        level, light = slopes <= max(usual, LEVEL_SLOPE * steepest), _light(terms, points)
        plain, evened = parallel_map(
            lambda each: cls._modes(known, points - terms @ each, level, each), (0 * light, light)
        )
        return evened if evened.separation > max(EVENED_SEPARATION, LIGHT_GAIN * plain.separation) else plain

    @classmethod
    def _modes(cls, known: Flags, points: Floats, level: Flags, light: Array) -> "Tones":
        labels = np.zeros(len(points), np.intp)
        for channel in points.T:
            low, high = np.quantile(channel, [OUTLIERS, 1 - OUTLIERS])
            bins = ((channel - low) * (BINS / max(high - low, LEAST_RANGE))).clip(0, BINS - 1).astype(np.intp)
            if labels.max() < MOST_SPLITS:
                labels = renumbered(split(labels, bins, level & (channel >= low) & (channel <= high)))
        labels = transfer_pass(points, labels)
        moments = Moments.of(points, labels)
        tree = merge(len(moments), lambda groups: separations(moments.joined(groups), LEAST_VARIANCE))
        count = min(MOST_CLASSES, tree.count_before(SEPARATION))
        separation = float(tree.costs[count - 2]) if count > 1 else 0.0
        return cls(known, points, tree.groups[count - 1][labels], light, separation)

    def clustering(self, stack: FeatureStack) -> Clustering:
        """Classify every pixel. Without a valley, the intensities are cut where that lowers the error most."""
        classes = self.labels if self.labels.any() else _bisected(self.points, self.labels, 2)
        labels = _bisected(self.points, classes, MOST_LEAVES)
        parts, owners = Moments.of(self.points, labels), np.empty(labels.max() + 1, np.intp)
        owners[labels] = classes
        whole, bands = stack, [slice(*band) for band in stack.fine.values.bands()]
        tones = np.concatenate(parallel_map(lambda rows: self._evened(stack, rows), bands))
        decided = _decided(tones, parts.joined(owners), whole, bands)
        leaves = nearest(tones.reshape(decided.size, -1), parts.centres, decided.ravel(), owners).reshape(decided.shape)

        # The field may have left a rare part no pixel.
        known = np.ones(decided.shape, bool) if whole.missing is None else ~whole.missing
        held = np.bincount(leaves[known], minlength=len(owners)) > 0
        parts, owners = Moments(parts.sizes[held], parts.sums[held], parts.products[held]), renumbered(owners[held])
        tree = merge(len(parts), lambda groups: error_increases(parts.joined(groups)), owners)
        return Clustering.of("tones", np.cumsum(held).astype(np.uint8).take(leaves) * known, tree, owners.max() + 1)

    def _evened(self, stack: FeatureStack, rows: slice) -> Floats:
        band = Region(rows.start, 0, rows.stop, stack.region.right)
        return _tones(stack, band) - _terms(stack, band) @ self.light if self.light.any() else _tones(stack, band)


def _tones(stack: FeatureStack, region: Region) -> Floats:
    features = fine_features(stack.normaliser)
    places = [features.index(Feature("intensity", SCALE, channel)) for channel in range(stack.normaliser.count)]
    pixels = stack.fine.values.pixels[region.slices]
    return np.stack([pixels[..., place] for place in places], axis=-1) / np.float32(UNIT)


def _slopes(stack: FeatureStack, region: Region) -> Floats:
    """Return the squared step to the neighbours before or after, whichever is greater; 0 next to missing data."""
    guide = stack.edges.guide.pixels
    rows, columns = (np.arange(side.start, side.stop, side.step) for side in region.slices)

    def towards(way: int) -> Floats:
        down, across = guide[(rows + way).clip(0, len(guide) - 1)], guide[rows]
        steps = np.stack([down[:, columns], across[:, (columns + way).clip(0, guide.shape[1] - 1)]])
        return np.nansum(np.square(steps - guide[region.slices]), axis=(0, 3))

    return np.maximum(towards(1), towards(-1))


def _terms(stack: FeatureStack, region: Region) -> Floats:
    """Return the (h, w, 6) terms of a quadratic in the position."""
    ys, xs = (
        np.arange(side.start, side.stop, side.step, dtype=np.float32) / length - np.float32(0.5)
        for side, length in zip(region.slices, stack.region.shape, strict=True)
    )
    y, x = np.broadcast_arrays(ys[:, None], xs)
    return np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=-1)


def _light(terms: Floats, points: Floats) -> Floats:
    """Fit the uneven illumination: the surface that most of the pixels lie on, by reweighted least squares."""
    picks = np.random.default_rng(0).integers(len(points), size=LIGHT_SAMPLES)
    terms, points, weights = terms[picks], points[picks], np.ones((LIGHT_SAMPLES, 1))
    for _ in range(LIGHT_ROUNDS):
        surface = np.linalg.lstsq(terms * weights, points * weights)[0]
        misfit = np.square(points - terms @ surface).sum(axis=1, keepdims=True)
        weights = 1 / (1 + misfit / (4 * np.median(misfit) + LEAST_VARIANCE))
    return surface.astype(np.float32)


def _bisected(points: Floats, labels: Array, most: int) -> Array:
    """Run bisecting K-means: the cluster with the greatest squared error is cut in two, again and again."""
    labels = labels.copy()
    for new in range(labels.max() + 1, most):
        moments = Moments.of(points, labels)
        errors = moments.sizes * moments.variances * (moments.variances > LEAST_VARIANCE)
        worst = errors.argmax()
        if not errors[worst]:
            break
        members = np.flatnonzero(labels == worst)
        along = (points[members] - moments.centres[worst]) @ np.linalg.eigh(moments.covariances[worst])[1][:, -1]
        labels[members[settled(points[members], (along > 0).astype(np.intp), ROUNDS) > 0]] = new
    return labels


def _decided(tones: Floats, classes: Moments, whole: FeatureStack, bands: list[slice]) -> Array:
    """Return each pixel's class, from 0. The classes share one variance, so a boundary lies half way up its edge."""
    variance = np.average(classes.variances, weights=classes.sizes) + LEAST_VARIANCE
    slopes = (classes.centres / variance).astype(np.float32)
    offsets = (np.square(classes.centres).sum(axis=1) / (2 * variance)).astype(np.float32)
    scores = PaddedArray.empty(whole.region.shape, len(classes))
    scores.clear_margins()

    def score(rows: slice) -> None:
        values = np.einsum("yxp,kp->ykx", tones[rows], slopes, order="C") - offsets[:, None]
        scores.pixels[rows] = np.maximum(values - values.max(axis=1, keepdims=True), -MOST_DOUBT).transpose(0, 2, 1)

    parallel_map(score, bands)
    evidence = posteriors_of([(1.0, GridMap(whole.fine.grid, scores))], whole.fine.grid, FIELD.evidence)
    return decide(combine(evidence, whole.edges, FIELD), np.arange(len(classes)))
