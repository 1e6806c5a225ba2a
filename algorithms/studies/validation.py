"""Simplified cross-validation: tune on one image, and validate on all the others (chapter 5)."""

from collections.abc import Callable, Generator, Sequence

import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.plots import Plot, Series, Table
from treebrush.algorithms.data.settings import Settings
from treebrush.algorithms.studies.experiments import (
    ERROR,
    TREES,
    TRWS_SMOOTHINGS,
    ScoredImage,
    measure,
    model_cases,
    validate_on_grid,
    validation_errors,
)
from treebrush.algorithms.studies.outputs import Outputs
from treebrush.algorithms.tuning.schemes import SCHEMES

VALIDATION_ERROR = f"validation {ERROR}"


def cross_validation(quick: bool) -> Outputs:
    cases = model_cases(quick)
    alone = yield from _validate(cases, TREES, ScoredImage.tuned_alone)
    combined = yield from _validate(cases, SCHEMES, ScoredImage.tuned)
    numbers = range(1, len(cases) + 1)
    yield Plot("graphs", "One graph, q by Gauss-Seidel", "image tuned on", VALIDATION_ERROR, numbers, alone)
    yield Plot("schemes", "The four schemes", "image tuned on", VALIDATION_ERROR, numbers, combined)
    weights_only = np.mean(combined[0].values)
    rows = [
        [s.label, np.mean(s.values), np.std(s.values, ddof=1), 100 * (1 - np.mean(s.values) / weights_only)]
        for s in (*alone, *combined)
    ]
    yield Table("means", ["method", VALIDATION_ERROR, "standard deviation", "errors cut from weights only (%)"], rows)


def against_trws(quick: bool) -> Outputs:
    cases = model_cases(quick)
    errors = np.array((yield from measure(cases, ScoredImage.trws_errors)))
    series = yield from _validate(cases, SCHEMES, ScoredImage.tuned)
    means = {each.label: float(np.mean(each.values)) for each in (*series, Series("TRW-S", validate_on_grid(errors)))}
    title = "Simplified cross-validation"
    yield Plot("errors", title, "method", VALIDATION_ERROR, list(means), [Series("mean", list(means.values()))])
    curve, baseline = [Series("TRW-S", errors.mean(axis=0))], ("single q, validated", means["single q"])
    yield Plot(
        "smoothing", "TRW-S against its smoothing", "smoothing", ERROR, TRWS_SMOOTHINGS, curve, baseline, log_y=True
    )


def _validate(
    cases: Sequence[ScoredImage], methods: Sequence[str], tune: Callable[[ScoredImage, str], Settings]
) -> Generator[None, None, list[Series]]:
    """Return for each method, and each image that it was tuned on, the mean error on the other images."""
    found = yield from measure(cases, lambda case: [tune(case, method) for method in methods])
    by_method = list(zip(*found, strict=True))
    errors: Array = np.array((yield from measure(cases, lambda case: list(map(case.errors, by_method)))))
    return [Series(method, validation_errors(errors[:, index])) for index, method in enumerate(methods)]
