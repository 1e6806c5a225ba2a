"""The thesis's methods against each other, each tuned and scored on the same image (chapters 3 and 4)."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.special import stdtr

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.plots import Plot, Series, Table
from treebrush.algorithms.data.settings import q_of
from treebrush.algorithms.field.recognition import MOST_REPETITIONS, thesis_settings, until_settled
from treebrush.algorithms.field.spanning import spanning_tree
from treebrush.algorithms.studies.experiments import (
    ERROR,
    GIVEN,
    GIVEN_Q,
    INDEPENDENT,
    TREES,
    ScoredImage,
    measure,
    model_cases,
)
from treebrush.algorithms.studies.gallery import gallery
from treebrush.algorithms.studies.images import CLASSES, UNSUITABLE_KINDS, unsuitable_image
from treebrush.algorithms.studies.outputs import Outputs
from treebrush.algorithms.tuning.schemes import SCHEMES
from treebrush.algorithms.tuning.single_graph import repeat_with_estimated_q

WAYS = (f"constant q = {GIVEN_Q}", "by independent training", f"with a given q = {GIVEN_Q}", "Gauss-Seidel")
MODEL_IMAGES_PER_UNSUITABLE = 20


def ways_to_choose_q(quick: bool) -> Outputs:
    cases = model_cases(quick)
    # By image, graph, way and figure.
    figures = np.array((yield from measure(cases, lambda case: [_try_ways(case, graph) for graph in TREES])))
    errors, means = figures[..., 0], figures.mean(axis=0)
    beats_constant = (errors < errors[..., :1]).sum(axis=0)
    header = [
        "graph",
        "way",
        ERROR,
        f"{ERROR} after 2 repetitions",
        "repetitions",
        "images on which it beats constant q",
    ]
    yield Table(
        "summary",
        header,
        [[TREES[g], WAYS[w], *means[g, w], beats_constant[g, w]] for g, w in np.ndindex(beats_constant.shape)],
    )
    series = [Series(*pair) for pair in zip(WAYS, means[..., 0].T, strict=True)]
    yield Plot("errors", "Ways to choose q for one graph", "graph", ERROR, TREES, series)


def _try_ways(case: ScoredImage, graph: str) -> list[tuple[float, float, int]]:
    image, tree = case.image, spanning_tree(graph, case.image.truth.shape)
    constant, searched = case.curves([thesis_settings(GIVEN_Q, CLASSES, graph), case.tuned_alone(graph)])
    estimated = (
        np.array(
            [image.error_of(labels) for labels in until_settled(repeat_with_estimated_q(image.posteriors, tree, q))]
        )
        for q in (None, GIVEN_Q)
    )
    return [(curve[-1], curve[:3][-1], len(curve) - 1) for curve in (constant, *estimated, searched)]


def single_or_multiple(quick: bool) -> Outputs:
    def errors_of(case: ScoredImage) -> list[float]:
        single = case.tuned("single q", replace(GIVEN, repetitions=1))
        return case.errors([single, replace(single, repetitions=MOST_REPETITIONS), case.tuned("single q")])

    errors = np.array((yield from measure(model_cases(quick), errors_of)))
    names = ["single / single", "single / multiple", "multiple / multiple"]
    title, x_label = "The single q scheme by kind of recognition", "tuned with / used with"
    yield Plot("errors", title, x_label, ERROR, names, [Series("mean", errors.mean(axis=0))])
    yield t_tests(names, errors)


def schemes(quick: bool) -> Outputs:
    cases = model_cases(quick)
    found = yield from measure(cases, lambda case: [case.tuned(scheme) for scheme in SCHEMES])
    errors = np.array([case.errors(row) for case, row in zip(cases, found, strict=True)])
    header = [*(f"{figure} of {graph}" for figure in ("weight", "q") for graph in TREES), ERROR]
    # By image, scheme and column.
    parameters = [[[*s.graph_weights, *(q_of(x, CLASSES) for x in s.graph_smoothing)] for s in row] for row in found]
    figures = np.dstack([parameters, errors])
    rows = [[image + 1, SCHEMES[scheme], *figures[image, scheme]] for image, scheme in np.ndindex(errors.shape)]
    yield Table("parameters", ["image", "scheme", *header], rows)
    yield Table("means", ["scheme", *header], [[s, *row] for s, row in zip(SCHEMES, figures.mean(axis=0), strict=True)])
    yield t_tests(SCHEMES, errors)
    series = [Series(*pair) for pair in zip(SCHEMES, np.sort(errors, axis=0).T, strict=True)]
    yield Plot(
        "errors",
        "Each scheme on the image it was tuned on",
        "rank of the image",
        ERROR,
        range(1, len(cases) + 1),
        series,
    )


def t_tests(names: Sequence[str], errors: Array) -> Table:
    """Test whether two columns of `errors[image, method]` have equal means: two-sided, unpaired and paired."""
    count, rows = len(errors), []
    for (first, a), (second, b) in combinations(zip(names, errors.T, strict=True), 2):
        difference, row = np.mean(a - b), [first, second, a.mean(), b.mean()]
        for variance, freedom in ((a.var(ddof=1) + b.var(ddof=1), 2 * count - 2), ((a - b).var(ddof=1), count - 1)):
            # Unlike scipy.stats, this stays quiet when two methods agree on every image.
            t = difference / np.sqrt(variance / count) if variance else np.nan
            row += [t, 2 * stdtr(freedom, -abs(t))]
        rows.append(row)
    return Table(
        "t-tests", ["first", "second", f"first {ERROR}", f"second {ERROR}", "t", "p", "paired t", "paired p"], rows
    )


def unsuitable(quick: bool) -> Outputs:
    def errors_of(case: ScoredImage) -> list[float]:
        ours = case.errors([GIVEN, *map(case.tuned, SCHEMES[:2])])
        return [case.image.independent_error, *ours, min(case.trws_errors())]

    models = model_cases(quick)
    seeds, side = range(math.ceil(len(models) / MODEL_IMAGES_PER_UNSUITABLE)), len(models[0].image.truth)
    kinds = [[ScoredImage(unsuitable_image(kind, seed, side)) for seed in seeds] for kind in UNSUITABLE_KINDS]
    means = []
    for cases in kinds:
        means.append(np.mean((yield from measure(cases, errors_of)), axis=0))
    names = [INDEPENDENT, f"untuned, q = {GIVEN_Q}", *SCHEMES[:2], "TRW-S"]
    series = [Series(*pair) for pair in zip(names, np.transpose(means), strict=True)]
    yield Plot("errors", "Images that break the model", "kind", ERROR, UNSUITABLE_KINDS, series)
    yield gallery([cases[0] for cases in kinds])
