"""The model images with their measured errors, which the thesis's studies share."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TypeVar

import numpy as np

from treebrush.algorithms.compute.threads import parallel_map, spans, thread_count
from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.settings import GRAPH_SETS, Settings, q_of
from treebrush.algorithms.field.recognition import count_errors, thesis_settings
from treebrush.algorithms.field.trws import trws
from treebrush.algorithms.studies.images import CLASSES, SIDE, ModelImage, model_image
from treebrush.algorithms.tuning.schemes import q_grid, scheme_stages
from treebrush.algorithms.tuning.search import coordinate_search
from treebrush.algorithms.tuning.single_graph import search_q

Measured = TypeVar("Measured")

IMAGES = 100
QUICK_IMAGES, QUICK_SIDE = 4, 71

TREES = GRAPH_SETS["trees"]
QS = tuple(round(q_of(smoothing, CLASSES), 2) for smoothing in q_grid(CLASSES))

# Where q is not tuned. The texts we have do not give the thesis's value.
GIVEN_Q = 0.95
GIVEN = thesis_settings(GIVEN_Q, CLASSES)

TRWS_SMOOTHINGS = tuple(fifths / 5 for fifths in range(16))

ERROR = "error (%)"
INDEPENDENT = "independent training"
COMBINATION = "all five, equal weights"
IMAGES_PER_THREAD = 5  # between two reports of progress


@dataclass(frozen=True, eq=False)
class ScoredImage:
    """A model image that remembers the error of each setting tried on it. Errors are in per cent."""

    image: ModelImage
    _curves: dict[Settings, Array] = field(default_factory=dict)
    _trws_errors: dict[float, float] = field(default_factory=dict)

    def curves(self, candidates: Sequence[Settings]) -> list[Array]:
        """Return each candidate's error before and after each repetition, until its labels settle."""
        # Candidates of like q settle together, so none keeps its lanes' neighbours waiting.
        new = [candidate for candidate in dict.fromkeys(candidates) if candidate not in self._curves]
        new.sort(key=lambda candidate: np.dot(candidate.graph_weights, candidate.graph_smoothing))
        for candidate, counts in zip(new, count_errors(self.image.posteriors, self.image.truth, new), strict=True):
            self._curves[candidate] = 100 * np.array(counts) / self.image.truth.size
        return [self._curves[candidate] for candidate in candidates]

    def errors(self, candidates: Sequence[Settings]) -> list[float]:
        return [float(curve[-1]) for curve in self.curves(candidates)]

    def tuned(self, scheme: str, start: Settings = GIVEN) -> Settings:
        *_, last = coordinate_search(self.errors, start, scheme_stages(scheme, "trees", q_grid(CLASSES)))
        return last.settings

    def tuned_alone(self, graph: str) -> Settings:
        *_, last = search_q(self.errors, graph, CLASSES)
        return last.settings

    def trws_errors(self) -> list[float]:
        """Return TRW-S's error at each of `TRWS_SMOOTHINGS`."""
        for smoothing in set(TRWS_SMOOTHINGS).difference(self._trws_errors):
            for iteration in trws(self.image.posteriors, smoothing):
                self._trws_errors[smoothing] = self.image.error_of(iteration.labels)
        return [self._trws_errors[smoothing] for smoothing in TRWS_SMOOTHINGS]


@cache
def model_cases(quick: bool) -> tuple[ScoredImage, ...]:
    count, side = (QUICK_IMAGES, QUICK_SIDE) if quick else (IMAGES, SIDE)
    return tuple(ScoredImage(model_image(seed, side)) for seed in range(count))


def measure(
    cases: Sequence[ScoredImage], work: Callable[[ScoredImage], Measured]
) -> Generator[None, None, list[Measured]]:
    """Run `work` on each case, over the cores, yielding once for each: `results = yield from measure(...)`."""
    results = []
    for start, stop in spans(len(cases), IMAGES_PER_THREAD * thread_count()):
        results += parallel_map(work, cases[start:stop])
        yield from [None] * (stop - start)
    return results


def independent_baseline(cases: Sequence[ScoredImage]) -> tuple[str, float]:
    return INDEPENDENT, float(np.mean([case.image.independent_error for case in cases]))


def validation_errors(errors: Array) -> Array:
    """Simplified cross-validation. `errors[i, j]` is the error on image i of what was tuned on image j.

    Returns, for each j, the mean error on the other images.
    """
    return (errors.sum(axis=0) - errors.diagonal()) / (len(errors) - 1)


def validate_on_grid(errors: Array) -> Array:
    """Validate one parameter from `errors[image, value]`, where each image picks its own best value."""
    return validation_errors(errors[:, errors.argmin(axis=1)])
