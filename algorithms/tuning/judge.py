"""Scores settings on trials, and says whether one is clearly better than another."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from treebrush.algorithms.compute.threads import parallel_map
from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.settings import Settings
from treebrush.algorithms.tuning.trials import Trial

# A change must gain this much without the stroke that it helps most, and by this many standard errors over all.
LEAST_GAIN = 0.005
LEAST_RELATIVE_GAIN = 0.1
STANDARD_ERRORS = 2.0
# Strokes lie in the middle of regions, so they cannot see thin parts being smoothed away, nor specks. A change
# that keeps less than this of a class's area, or alters the boundaries' length as much, needs overwhelming evidence.
LEAST_KEPT = 0.8
OVERWHELMING, OVERWHELMING_GAIN = 3.0, 0.3


@dataclass(frozen=True, eq=False)
class Marks:
    wrong: Array  # pixels, for each group
    areas: Array  # of each class in the trials' masks
    boundary: int  # neighbours that differ


class Judge:
    """With `exact`, the answers are the whole truth, so any gain is a real one."""

    def __init__(self, trials: Sequence[Trial], exact: bool) -> None:
        self._trials, self._exact = trials, exact
        self._groups = [np.unique(trial.groups, return_inverse=True)[1] for trial in trials]
        self._sizes = np.concatenate([np.bincount(groups) for groups in self._groups])
        self._marks: dict[Settings, Marks] = {}

    def errors(self, candidates: Sequence[Settings]) -> list[float]:
        """The share of the judged pixels that each gets wrong."""
        new, count = [each for each in candidates if each not in self._marks], len(self._trials)
        parts = parallel_map(lambda job: self._mark(*job), product(new, range(count)))
        for index, settings in enumerate(new):
            own = parts[index * count : (index + 1) * count]
            wrong, areas = np.concatenate([part.wrong for part in own]), np.sum([part.areas for part in own], axis=0)
            self._marks[settings] = Marks(wrong, areas, sum(part.boundary for part in own))
        return [float(self._marks[each].wrong.sum() / self._sizes.sum()) for each in candidates]

    def prefers(self, candidate: Settings, current: Settings) -> bool:
        """Whether the evidence for `candidate` is clear. Both have been scored."""
        if self._exact:
            return True
        new, old, first = self._marks[candidate], self._marks[current], next(iter(self._marks.values()))
        gains, judged = old.wrong - new.wrong, self._sizes.sum()
        if gains.sum() - gains.max() < max(LEAST_GAIN * judged, LEAST_RELATIVE_GAIN * old.wrong.sum()):
            return False
        deviation = np.sqrt(np.square(gains - self._sizes * gains.sum() / judged).sum() * len(gains) / (len(gains) - 1))
        keeps_detail = (
            new.areas >= LEAST_KEPT * first.areas
        ).all() and LEAST_KEPT * first.boundary <= new.boundary <= first.boundary / LEAST_KEPT
        if keeps_detail:
            return bool(gains.sum() > STANDARD_ERRORS * deviation)
        return bool(gains.sum() > max(OVERWHELMING * deviation, OVERWHELMING_GAIN * old.wrong.sum()))

    def _mark(self, settings: Settings, index: int) -> Marks:
        trial = self._trials[index]
        mask = trial.mask(settings)
        wrong = np.bincount(self._groups[index], mask.ravel()[trial.judged] != trial.answers)
        areas = np.array([np.count_nonzero(mask == number) for number in trial.scores.model.classes.tolist()])
        return Marks(
            wrong, areas, int(np.count_nonzero(mask[:, 1:] != mask[:, :-1]) + np.count_nonzero(mask[1:] != mask[:-1]))
        )
