"""Summaries of measurements: the sizes of many objects, and the area fractions of many images."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from treebrush.algorithms.data.arrays import Array

CONFIDENCE = 0.95
FEWEST_BINS, MOST_BINS = 5, 40
# Beyond this ratio of largest to smallest, equal bins would put nearly every object in the first.
WIDEST_LINEAR_RANGE = 30


@dataclass(frozen=True, eq=False)
class SizeHistogram:
    edges: Array  # (bins + 1,); empty without objects
    counts: dict[int, Array]  # (bins,) for each class that has objects
    logarithmic: bool  # whether the bins grow by a constant factor

    @property
    def total(self) -> Array:
        return np.sum(list(self.counts.values()), axis=0)


@dataclass(frozen=True)
class MeanFraction:
    """A class's area fraction over images. With one image, all but the mean are NaN."""

    number: int
    images: int
    mean: float
    deviation: float
    low: float
    high: float


def percentiles(sizes: Array, weights: Array | None = None) -> dict[str, float]:
    """Return D10, D50 and D90: the least sizes that have that share of the weight at or below them."""
    shares = 10, 50, 90
    found = np.percentile(sizes, shares, method="inverted_cdf", weights=weights) if len(sizes) else [math.nan] * 3
    return {f"d{share}": float(value) for share, value in zip(shares, found, strict=True)}


def size_histogram(sizes: Array, classes: Array) -> SizeHistogram:
    """How many objects of each class have each size, such as a diameter, in bins that the classes share."""
    if not len(sizes):
        return SizeHistogram(np.empty(0), {}, logarithmic=False)
    bins = min(max(round(math.sqrt(len(sizes))), FEWEST_BINS), MOST_BINS)
    least, greatest = float(sizes.min()), float(sizes.max())
    logarithmic = greatest > WIDEST_LINEAR_RANGE * least
    if math.isclose(least, greatest):
        least, greatest = least / 2, greatest * 3 / 2
    edges = (np.geomspace if logarithmic else np.linspace)(least, greatest, bins + 1)
    numbers, rows = np.unique(classes, return_inverse=True)
    cells = rows * bins + np.searchsorted(edges[1:-1], sizes, side="right")
    counts = np.bincount(cells, minlength=len(numbers) * bins).reshape(-1, bins)
    return SizeHistogram(edges, dict(zip(numbers.tolist(), counts, strict=True)), logarithmic)


def student_quantile(freedom: float) -> float:
    """Return how many standard errors a 95% interval reaches to either side."""
    from scipy.special import stdtrit

    return float(stdtrit(freedom, (1 + CONFIDENCE) / 2))


def mean_fractions(images: Iterable[Mapping[int, float]]) -> list[MeanFraction]:
    """Each class's mean area fraction with Student's 95% interval, cut to 0..1, from each image's fractions by class.

    Images weigh the same. One that lacks a class counts as 0; one with nothing measured at all is left out.
    """
    found: defaultdict[int, list[float]] = defaultdict(list)
    count = 0
    for fractions in images:
        count += bool(fractions)
        for number, fraction in fractions.items():
            found[number].append(fraction)
    if count < 2:
        return [MeanFraction(number, 1, found[number][0], math.nan, math.nan, math.nan) for number in sorted(found)]
    quantile = student_quantile(count - 1)
    summaries = []
    for number in sorted(found):
        values = np.pad(found[number], (0, count - len(found[number])))
        mean, deviation = float(values.mean()), float(values.std(ddof=1))
        margin = quantile * deviation / math.sqrt(count)
        summaries.append(MeanFraction(number, count, mean, deviation, max(0.0, mean - margin), min(1.0, mean + margin)))
    return summaries
