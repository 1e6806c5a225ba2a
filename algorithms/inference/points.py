"""Random points for a person to classify, stratified by the class that a mask gives them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from treebrush.algorithms.compute.threads import check_cancelled, spans
from treebrush.algorithms.data.arrays import Array, Labels
from treebrush.algorithms.data.errors import InputError

POINTS = 200
FEWEST_IN_A_STRATUM = 10
PIXELS_AT_ONCE = 1 << 22
UNANSWERED, UNCLEAR = 0, -1


@dataclass(frozen=True)
class CheckPoint:
    plane: int
    row: int
    column: int
    stratum: int  # the mask's class when the point was drawn
    answer: int = UNANSWERED  # a class's number, or UNCLEAR


@dataclass(frozen=True)
class PointSample:
    """The points are in a random order, so the first few are a random sample too."""

    strata: Mapping[int, int]  # the pixels in each when the points were drawn
    points: tuple[CheckPoint, ...]

    @property
    def next_open(self) -> int | None:
        """The index of the first point that has no answer."""
        return next((at for at, point in enumerate(self.points) if point.answer == UNANSWERED), None)

    def answered(self, index: int, answer: int) -> "PointSample":
        points = (*self.points[:index], replace(self.points[index], answer=answer), *self.points[index + 1 :])
        return replace(self, points=points)

    def relabelled(self, old: int, new: int) -> "PointSample":
        """Return it with one answer changed for another; 0 asks again. The strata stay those of the draw."""
        return replace(self, points=tuple(replace(p, answer=new) if p.answer == old else p for p in self.points))


def draw_points(mask: Labels, count: int = POINTS, seed: int = 0) -> PointSample:
    """Draw about `count` points from an (H, W) mask or a stack of them, but none where it is 0.

    A class gets points by the square root of its area: enough to judge a rare class, and still most where the
    common ones may hide its pixels.
    """
    flat, random, strata = np.ravel(mask), np.random.default_rng(seed), class_pixels(mask)
    if not strata:
        raise InputError("The mask has no classified pixel to draw points from.")
    roots = np.sqrt(list(strata.values()))
    ends = np.rint(np.cumsum(roots) / roots.sum() * count).astype(int)
    points, turns = [], []
    for (number, size), share in zip(strata.items(), np.diff(ends, prepend=0), strict=True):
        ranks = random.choice(size, min(size, max(share, FEWEST_IN_A_STRATUM)), replace=False)
        planes, rest = np.divmod(_places(flat, number, ranks), mask.shape[-2] * mask.shape[-1])
        places = zip(*(each.tolist() for each in (planes, *np.divmod(rest, mask.shape[-1]))), strict=True)
        points += [CheckPoint(plane, row, column, number) for plane, row, column in places]
        # Each stratum is spread over the whole turn, so that stopping early leaves none without points.
        turns += ((np.arange(len(ranks)) + random.random(len(ranks))) / len(ranks)).tolist()
    return PointSample(strata, tuple(points[at] for at in np.argsort(turns)))


def class_pixels(mask: Labels) -> dict[int, int]:
    """Count the pixels of each class but 0, with little memory."""
    flat, counts = np.ravel(mask), np.zeros(int(mask.max(initial=0)) + 1, np.int64)
    for start, stop in spans(len(flat), PIXELS_AT_ONCE):
        check_cancelled()
        counts += np.bincount(flat[start:stop], minlength=len(counts))
    return {number: int(counts[number]) for number in np.flatnonzero(counts).tolist() if number}


def _places(flat: Labels, number: int, ranks: Array) -> Array:
    """Return the index in `flat` of each pixel that is the so-manyth of its class."""
    places, passed = np.empty_like(ranks), 0
    for start, stop in spans(len(flat), PIXELS_AT_ONCE):
        check_cancelled()
        own = np.flatnonzero(flat[start:stop] == number)
        here = (passed <= ranks) & (ranks < passed + len(own))
        places[here] = start + own[ranks[here] - passed]
        passed += len(own)
    return places
