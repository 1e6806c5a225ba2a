from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.settings import Settings, q_of
from treebrush.algorithms.tuning.schemes import SCHEMES, q_grid, scheme_stages, setting_coordinate, weight_coordinate
from treebrush.algorithms.tuning.search import coordinate_search

START = Settings(graphs="trees", smoothing=5.0)
GRID = tuple(range(11))


def bowl(weights=(0.2,) * 5, smoothing=(5,) * 5):
    def score(candidates):
        return [
            np.square(np.subtract(c.graph_weights, weights)).sum()
            + np.square(np.subtract(c.graph_smoothing, smoothing)).sum()
            for c in candidates
        ]

    return score


def search(score, scheme, **options):
    return list(coordinate_search(score, START, scheme_stages(scheme, "trees", GRID), **options))


@pytest.mark.parametrize(
    ("moves", "row"),
    [
        ([(0, 0.04), (2, 0.25)], [0.03947, 0.23684, 0.25, 0.23684, 0.23684]),
        ([(1, 0.08), (0, 0.21)], [0.21, 0.08208, 0.23597, 0.23597, 0.23597]),
    ],
)
def test_the_search_reaches_the_rows_of_the_appendix_by_its_two_moves(moves, row):
    steps = search(bowl(row), "weights only")
    for (index, value), step in zip(moves, (steps[5], steps[10]), strict=True):
        assert step.settings.graph_weights[index] == pytest.approx(value)
    assert_allclose(steps[-1].settings.graph_weights, row, atol=5e-6)
    assert len(steps) == 16


def test_a_weight_of_one_is_shared_equally():
    moved = weight_coordinate("trees", 1).move(replace(START, weights=(0, 1, 0, 0, 0)), 0.6)
    assert_allclose(moved.graph_weights, [0.1, 0.6, 0.1, 0.1, 0.1])


@pytest.mark.parametrize(
    ("scheme", "found"),
    list(zip(SCHEMES, [(5,) * 5, (3,) * 5, (1, 2, 3, 4, 6), (1, 2, 3, 4, 6)], strict=True)),
)
def test_each_scheme_tunes_what_it_should(scheme, found):
    weights = (0.1, 0.4, 0.2, 0.3, 0)
    steps = search(bowl(weights, (1, 2, 3, 4, 6)), scheme)
    assert steps[-1].settings.graph_smoothing == found
    assert_allclose(steps[-1].settings.graph_weights, weights, atol=0.011)
    assert np.all(np.diff([step.error for step in steps]) <= 0)


def test_scheme_1_goes_by_pairs_and_scheme_2_by_kind():
    def kinds(scheme):
        return "".join(step.coordinate.name[0] for step in search(bowl(), scheme)[1:])

    assert kinds("scheme 1") == "s" + "sw" * 5
    assert kinds("scheme 2") == "s" + "sssss" + "wwwww"


@pytest.mark.parametrize("best", [0, 1, 333, 998, 999])
def test_a_long_grid_is_searched_coarse_to_fine_and_nothing_twice(best):
    asked = []

    def score(candidates):
        asked.extend(candidates)
        return [abs(c.smoothing - best / 100) for c in candidates]

    last = list(coordinate_search(score, START, [[[setting_coordinate("smoothing", np.arange(1000) / 100)]]]))[-1]
    assert last.settings.smoothing == best / 100
    assert len(set(asked)) == len(asked) < 60
    assert list(last.values) == sorted(last.values)
    assert_allclose(last.errors, np.abs(np.subtract(last.values, best / 100)))


def test_locks_gain_and_budget():
    score = bowl((0.6, 0.1, 0.1, 0.1, 0.1), (3,) * 5)
    assert search(score, "scheme 1", locked={"smoothing"})[-1].settings.graph_smoothing == (5,) * 5
    assert search(score, "scheme 2", locked={"weights"})[-1].settings == replace(START, smoothing=3)
    assert len(search(score, "single q", locked={"weights", "smoothing"})) == 1
    assert search(score, "single q", prefers=lambda new, old: score([new])[0] < score([old])[0] - 1)[
        -1
    ].settings == replace(START, smoothing=3)
    assert [step.error for step in search(score, "single q", budget=2)] == pytest.approx([20.2, 0.2, 0])


def test_the_grid_of_q():
    assert_allclose([q_of(smoothing, 3) for smoothing in q_grid(3)], np.arange(34, 100) / 100)
    assert q_grid(2)[0] == 0


def test_an_unknown_scheme_is_named():
    with pytest.raises(InputError, match="'best'"):
        scheme_stages("best", "trees", GRID)
