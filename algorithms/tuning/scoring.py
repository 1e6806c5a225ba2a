"""Scores settings on validation sets, and says whether one is clearly better than another."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from treebrush.algorithms.compute.threads import parallel_map
from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.settings import Settings
from treebrush.algorithms.tuning.validation import ValidationSet

# A change must gain this much without the stroke that it helps most, and by this many standard errors over all.
LEAST_GAIN = 0.005
LEAST_RELATIVE_GAIN = 0.1
STANDARD_ERRORS = 2.0
# With more of the held-out strokes wrong, they show what the others do not, and say nothing of the real model.
MOST_WRONG = 0.6
# Strokes lie in the middle of regions, so they cannot see thin parts being smoothed away, nor specks. A change
# that keeps less than this of a class's area, or alters the boundaries' length as much, needs overwhelming evidence.
LEAST_KEPT = 0.8
OVERWHELMING, OVERWHELMING_GAIN = 3.0, 0.3


@dataclass(frozen=True, eq=False)
class Errors:
    wrong: Array  # pixels, for each group
    areas: Array  # of each class in the sets' masks
    boundary: int  # neighbours that differ


class ValidationScorer:
    """With `exact`, the answers are the whole truth, so any gain is a real one."""

    def __init__(self, sets: Sequence[ValidationSet], exact: bool) -> None:
        self._sets, self._exact = sets, exact
        self._groups = [np.unique(own.groups, return_inverse=True)[1] for own in sets]
        self._sizes = np.concatenate([np.bincount(g, each.weights) for g, each in zip(self._groups, sets, strict=True)])
        self._errors: dict[Settings, Errors] = {}

    def errors(self, candidates: Sequence[Settings]) -> list[float]:
        """The share of the judged pixels that each gets wrong."""
        new, count = [each for each in candidates if each not in self._errors], len(self._sets)
        parts = parallel_map(lambda job: self._count(*job), product(new, range(count)))
        for index, settings in enumerate(new):
            own = parts[index * count : (index + 1) * count]
            wrong, areas = np.concatenate([part.wrong for part in own]), np.sum([part.areas for part in own], axis=0)
            self._errors[settings] = Errors(wrong, areas, sum(part.boundary for part in own))
        return [float(self._errors[each].wrong.sum() / self._sizes.sum()) for each in candidates]

    def prefers(self, candidate: Settings, current: Settings) -> bool:
        """Whether the evidence for `candidate` is clear. Both have been scored."""
        if self._exact:
            return True
        new, old, first = self._errors[candidate], self._errors[current], next(iter(self._errors.values()))
        gains, judged = old.wrong - new.wrong, self._sizes.sum()
        if first.wrong.sum() > MOST_WRONG * judged:
            return False
        if gains.sum() - gains.max() < max(LEAST_GAIN * judged, LEAST_RELATIVE_GAIN * old.wrong.sum()):
            return False
        deviation = np.sqrt(np.square(gains - self._sizes * gains.sum() / judged).sum() * len(gains) / (len(gains) - 1))
        keeps_detail = (
            new.areas >= LEAST_KEPT * first.areas
        ).all() and LEAST_KEPT * first.boundary <= new.boundary <= first.boundary / LEAST_KEPT
        if keeps_detail:
            return bool(gains.sum() > STANDARD_ERRORS * deviation)
        return bool(gains.sum() > max(OVERWHELMING * deviation, OVERWHELMING_GAIN * old.wrong.sum()))

    def _count(self, settings: Settings, index: int) -> Errors:
        own = self._sets[index]
        mask = own.mask(settings)
        wrong = np.bincount(self._groups[index], own.weights * (mask.ravel()[own.judged] != own.answers))
        areas = np.array([np.count_nonzero(mask == number) for number in own.model.classes.tolist()])
        return Errors(
            wrong, areas, int(np.count_nonzero(mask[:, 1:] != mask[:, :-1]) + np.count_nonzero(mask[1:] != mask[:-1]))
        )
