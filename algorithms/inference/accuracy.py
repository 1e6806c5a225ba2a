"""A mask's accuracy and its classes' true shares, from stratified points or from a truth mask.

The estimates are those of Olofsson and others (2014), in Stehman's (2014) form, which still holds once the mask is no
longer the one that made the strata. Their normal intervals are far too narrow for a rare class, whose missed pixels
few samples hit. So each stratum gets a Jeffreys interval, and these are added by the MOVER rule (Zou and others 2009).
"""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.algorithms.data.arrays import Array, Flags, Labels
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.inference.points import UNCLEAR, PointSample, class_pixels
from treebrush.algorithms.objects.statistics import CONFIDENCE

RATIO_STEPS = 2001
BLOCK_SIDE = 2048


@dataclass(frozen=True, eq=False)
class Accuracy:
    """An estimate is a value and the two ends of its 95% interval, NaN where there is nothing to tell it from."""

    classes: tuple[int, ...]
    counts: Array  # (m, m) points or pixels, with a row for each class of the mask and a column for each true one
    mapped: Array  # (m,) each class's share of the mask
    fractions: Array  # (m, 3) each class's true share
    users: Array  # (m, 3) the share of what the mask calls this class that is so
    producers: Array  # (m, 3) the share of this class that the mask finds
    overall: Array  # (3,)
    sampled: bool  # else it is counted against a truth mask, and has no intervals
    unclear: int = 0  # points that could not be classified, and are left out
    covered: float = 1.0  # the share of the mask that the points were drawn from, or that the truth knows


def accuracy_from_points(mask: Labels, sample: PointSample) -> Accuracy:
    """Judge an (H, W) mask, or a stack of them, by the answered points. It need not be the one they were drawn from."""
    planes, pixels = mask.reshape(-1, *mask.shape[-2:]), class_pixels(mask)
    table = np.array([(p.stratum, planes[p.plane, p.row, p.column], p.answer) for p in sample.points], np.int64)
    strata, given, true = table.reshape(-1, 3).T
    # A stratum shrinks by the share of its points that have been excluded since.
    sizes = {n: size * np.mean(given[strata == n] > 0) for n, size in sample.strata.items() if given[strata == n].any()}
    used, unclear = (given > 0) & (true > 0), int(np.sum((given > 0) & (true == UNCLEAR)))
    strata, given, true = strata[used], given[used], true[used]
    if not sizes or sizes.keys() - set(strata.tolist()):
        raise InputError("Too few points are classified yet: each of the mask's classes needs some.")
    weights, members = np.array([*sizes.values()]) / sum(sizes.values()), strata == np.array([*sizes])[:, None]
    design = _Design(weights, members, pixels == sample.strata and np.array_equal(strata, given))
    classes = sorted({*pixels, *true.tolist()})
    counts = np.zeros((len(classes),) * 2, np.int64)
    np.add.at(counts, (np.searchsorted(classes, given), np.searchsorted(classes, true)), 1)
    total = sum(pixels.values())
    mapped = {number: pixels.get(number, 0) / total for number in classes}
    return Accuracy(
        tuple(classes),
        counts,
        np.array([*mapped.values()]),
        np.array([design.share(true == number) for number in classes]),
        np.array([design.share_among(true == number, given == number) for number in classes]),
        np.array([design.found(true == number, given == number, mapped[number]) for number in classes]),
        design.share(true == given),
        True,
        unclear,
        min(1.0, sum(sample.strata.values()) / total),
    )


def accuracy_from_truth(mask: Labels, truth: Labels) -> Accuracy:
    """Judge a mask by a truth of its shape, over the pixels to which both give a class."""
    if mask.shape != truth.shape:
        raise InputError(f"The truth's shape is {truth.shape}, but the mask's is {mask.shape}.")
    ours, theirs = (each.reshape(-1, mask.shape[-1]) for each in (mask, truth))
    pairs: Counter[tuple[int, int]] = Counter()
    for block in Region.whole(ours.shape).tiles(BLOCK_SIDE):
        check_cancelled()
        given, true = ours[block.slices], theirs[block.slices]
        codes, found = np.unique((given.astype(np.int64) << 32 | true)[(given > 0) & (true > 0)], return_counts=True)
        pairs.update({divmod(code, 1 << 32): count for code, count in zip(codes.tolist(), found.tolist(), strict=True)})
    if not pairs:
        raise InputError("The truth gives a class to none of the mask's pixels.")
    classes = sorted({number for pair in pairs for number in pair})
    counts = np.array([[pairs[given, true] for true in classes] for given in classes], np.int64)
    right, total = counts.diagonal(), int(counts.sum())

    def exact(part: Array, whole: Array | int) -> Array:
        with np.errstate(invalid="ignore"):
            return np.stack(np.broadcast_arrays(part / whole, math.nan, math.nan), axis=-1)

    estimates = exact(counts.sum(0), total), exact(right, counts.sum(1)), exact(right, counts.sum(0))
    overall, covered = exact(right.sum(), total), total / int(np.count_nonzero(mask))
    return Accuracy(tuple(classes), counts, counts.sum(1) / total, *estimates, overall, False, 0, covered)


@dataclass(frozen=True, eq=False)
class _Design:
    weights: Array  # (strata,) their shares of the area
    members: Flags  # (strata, points)
    by_mask: bool  # the mask is still the one that made the strata

    def share(self, hits: Flags, weights: Array | None = None) -> Array:
        """Estimate the share of the area that is like the `hits`."""
        sizes, counts = self.members.sum(axis=1), (self.members & hits).sum(axis=1)
        weights = self.weights if weights is None else weights
        shares, (lows, highs) = counts / sizes, _jeffreys(counts, sizes)
        value = weights @ shares
        below, above = (np.linalg.norm(weights * (ends - shares)) for ends in (lows, highs))
        return np.array([value, value - below, value + above]).clip(0, 1)

    def share_within(self, hits: Flags, part: Flags, size: float) -> Array:
        """The same, of the hits in a part of the mask whose size is known.

        Once the mask has changed, a stratum may reach into that part though none of its points does.
        """
        reaches = (self.members & part).any(axis=1) | (not self.by_mask)
        value, low, high = self.share(hits & part, self.weights * reaches)
        return np.array([value, low, np.clip(size, value, high)])

    def share_among(self, hits: Flags, among: Flags) -> Array:
        """Estimate the share of `hits` in a part of the area, whose points count by Kish's effective number."""
        if not among.any():
            return np.full(3, math.nan)
        weights = (self.weights / self.members.sum(axis=1)) @ self.members[:, among]
        value, size = np.average(hits[among], weights=weights), weights.sum() ** 2 / (weights @ weights)
        return np.array([value, *_jeffreys(value * size, size)])

    def found(self, true: Flags, given: Flags, mapped: float) -> Array:
        """Estimate found / (found + missed). Its interval holds each r for which (1 - r) found - r missed may be 0."""
        if not true.any():
            return np.full(3, math.nan)
        found, missed = self.share_within(true, given, mapped), self.share_within(true, ~given, 1 - mapped)
        value = found[0] / (found[0] + missed[0])
        ratios = np.append(np.linspace(0, 1, RATIO_STEPS), value)
        contrast = (1 - ratios) * found[0] - ratios * missed[0]
        below = np.hypot((1 - ratios) * (found[0] - found[1]), ratios * (missed[2] - missed[0]))
        above = np.hypot((1 - ratios) * (found[2] - found[0]), ratios * (missed[0] - missed[1]))
        inside = ratios[(contrast <= below) & (-contrast <= above)]
        return np.array([value, inside.min(initial=value), inside.max(initial=value)])


def _jeffreys(hits: Array, size: Array) -> tuple[Array, Array]:
    from scipy.special import betaincinv

    tail = (1 - CONFIDENCE) / 2
    low, high = (betaincinv(hits + 0.5, size - hits + 0.5, level) for level in (tail, 1 - tail))
    return np.where(hits > 0, low, 0.0), np.where(hits < size, high, 1.0)
