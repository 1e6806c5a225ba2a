"""The thesis's curves: how the error and the repetitions needed depend on one parameter. Each is a mean over images."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from operator import itemgetter

import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.plots import Plot, Series, Table
from treebrush.algorithms.data.settings import Settings
from treebrush.algorithms.field.recognition import count_errors, thesis_settings
from treebrush.algorithms.studies.experiments import (
    COMBINATION,
    ERROR,
    GIVEN,
    GIVEN_Q,
    QS,
    TREES,
    ScoredImage,
    independent_baseline,
    measure,
    model_cases,
)
from treebrush.algorithms.studies.gallery import gallery
from treebrush.algorithms.studies.images import CLASSES
from treebrush.algorithms.studies.outputs import Outputs
from treebrush.algorithms.tuning.schemes import weight_coordinate

EXAMPLES = 3
WEIGHTS = tuple(tenths / 10 for tenths in range(11))
SHOWN_QS = (0.4, 0.5, 0.7, 0.9, 0.95, 0.99)
SHOWN_REPETITIONS = 20

# Which of a curve's errors each kind of recognition ends with.
RECOGNITIONS = {"single": 1, "multiple": -1}


def images(quick: bool) -> Outputs:
    cases = model_cases(quick)
    header = ["image", f"independent {ERROR}", *(f"class {k + 1} (%)" for k in range(CLASSES))]
    rows = [
        [number, image.independent_error, *(100 * np.mean(image.truth == k) for k in range(CLASSES))]
        for number, image in enumerate((case.image for case in cases), 1)
    ]
    yield Table("all", header, rows)
    yield gallery(cases[:EXAMPLES])


def error_against_q(quick: bool) -> Outputs:
    cases = model_cases(quick)
    for name, index in RECOGNITIONS.items():
        series = yield from _mean_series(cases, _over_q(), itemgetter(index))
        title = f"Error against q, {name} recognition"
        yield Plot(name, title, "q", ERROR, QS, series, independent_baseline(cases), log_y=True)


def repetitions_against_q(quick: bool) -> Outputs:
    series = yield from _mean_series(model_cases(quick), _over_q(), lambda curve: len(curve) - 1)
    yield Plot("repetitions", "Repetitions until the labels settle", "q", "repetitions", QS, series)


def error_against_weight(quick: bool) -> Outputs:
    families = {
        graph: [weight_coordinate("trees", index).move(GIVEN, weight) for weight in WEIGHTS]
        for index, graph in enumerate(TREES)
    }
    for name, index in RECOGNITIONS.items():
        series = yield from _mean_series(model_cases(quick), families, itemgetter(index))
        title = f"Error against one graph's weight, {name} recognition, q = {GIVEN_Q}"
        yield Plot(name, title, "weight", ERROR, WEIGHTS, series)


def error_against_repetitions(quick: bool) -> Outputs:
    cases = model_cases(quick)
    for name, graph in (("one-graph", "horizontal snake"), ("combination", None)):
        errors = yield from _unsettled_errors(cases, [thesis_settings(q, CLASSES, graph) for q in SHOWN_QS])
        series = [Series(f"q = {q}", values) for q, values in zip(SHOWN_QS, errors, strict=True)]
        title, x = f"Error against repetitions: {graph or COMBINATION}", range(SHOWN_REPETITIONS + 1)
        yield Plot(name, title, "repetitions", ERROR, x, series, independent_baseline(cases), log_y=True)


def _over_q() -> dict[str, list[Settings]]:
    return {graph or COMBINATION: [thesis_settings(q, CLASSES, graph) for q in QS] for graph in (*TREES, None)}


def _mean_series(
    cases: Sequence[ScoredImage], families: dict[str, list[Settings]], figure: Callable[[Array], float]
) -> Generator[None, None, list[Series]]:
    """Return a series for each family of candidates: `figure` of each one's errors, averaged over the images."""
    figures = yield from measure(cases, lambda case: [list(map(figure, case.curves(f))) for f in families.values()])
    return [Series(*pair) for pair in zip(families, np.mean(figures, axis=0), strict=True)]


def _unsettled_errors(cases: Sequence[ScoredImage], candidates: Sequence[Settings]) -> Generator[None, None, Array]:
    fixed = [replace(candidate, repetitions=SHOWN_REPETITIONS) for candidate in candidates]
    counts = yield from measure(cases, lambda t: count_errors(t.image.posteriors, t.image.truth, fixed, settle=False))
    return 100 * np.mean(counts, axis=0) / cases[0].image.truth.size
