"""Means with their intervals, and Welch's test, of values that each stand for one independent specimen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from treebrush.algorithms.objects.statistics import student_quantile


@dataclass(frozen=True)
class GroupMean:
    """With one specimen, all but the mean are NaN."""

    specimens: int
    mean: float
    deviation: float = math.nan
    low: float = math.nan
    high: float = math.nan

    @classmethod
    def of(cls, values: Sequence[float]) -> "GroupMean":
        """Return the mean with Student's 95% interval."""
        count, mean = len(values), float(np.mean(values))
        if count < 2:
            return cls(count, mean)
        deviation = float(np.std(values, ddof=1)) if max(values) > min(values) else 0.0
        margin = student_quantile(count - 1) * deviation / math.sqrt(count)
        return cls(count, mean, deviation, mean - margin, mean + margin)

    def within(self, least: float, most: float) -> "GroupMean":
        """Return it with its interval cut to the values that are possible."""
        return replace(self, low=float(np.maximum(self.low, least)), high=float(np.minimum(self.high, most)))


@dataclass(frozen=True)
class WelchTest:
    difference: float  # the second group's mean less the first's
    low: float
    high: float
    t: float
    freedom: float
    p: float  # two-sided


def welch_test(first: GroupMean, second: GroupMean) -> WelchTest | None:
    """Return None unless each group has two specimens, and one of them varies."""
    from scipy.special import stdtr

    one, other = (each.deviation**2 / each.specimens for each in (first, second))
    if not one + other > 0:
        return None
    freedom = (one + other) ** 2 / (one**2 / (first.specimens - 1) + other**2 / (second.specimens - 1))
    difference, error = second.mean - first.mean, math.sqrt(one + other)
    margin, t = student_quantile(freedom) * error, difference / error
    return WelchTest(
        difference, difference - margin, difference + margin, t, freedom, 2 * float(stdtr(freedom, -abs(t)))
    )


def holm(chances: Sequence[float]) -> list[float]:
    """Return p-values that allow for all of these tests having been made."""
    order, adjusted = np.argsort(chances), np.empty(len(chances))
    adjusted[order] = np.maximum.accumulate(np.asarray(chances)[order] * np.arange(len(chances), 0, -1)).clip(0, 1)
    return list(adjusted.tolist())
