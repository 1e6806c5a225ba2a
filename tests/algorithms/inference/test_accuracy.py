from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.metrics import confusion_matrix, precision_score, recall_score
from specimens import blobs

from treebrush.algorithms import InputError, accuracy_from_points, accuracy_from_truth, draw_points
from treebrush.algorithms.inference import points
from treebrush.algorithms.inference.comparing import GroupMean, holm, welch_test
from treebrush.algorithms.inference.points import UNCLEAR, CheckPoint, PointSample


def answered(sample, truth):
    return replace(sample, points=tuple(replace(p, answer=int(truth[p.row, p.column])) for p in sample.points))


def test_the_estimates_are_those_of_olofssons_worked_example():
    counts = np.array([[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]])
    areas = {1: 200, 2: 150, 3: 3200, 4: 6450}
    mask = np.repeat(list(areas), list(areas.values()))[None].astype(np.uint8)
    starts = np.cumsum([0, *areas.values()]).tolist()
    cells = [CheckPoint(0, 0, starts[i], i + 1, j + 1) for (i, j), n in np.ndenumerate(counts) for _ in range(n)]
    found = accuracy_from_points(mask, PointSample(areas, tuple(cells)))
    assert np.array_equal(found.counts, counts)
    assert_allclose(900_000 * found.fractions[:, 0], [21_158, 11_686, 285_770, 581_386], atol=1)
    assert_allclose(found.users[:, 0], [0.88, 0.73, 0.93, 0.96], atol=0.005)
    assert_allclose(found.producers[:, 0], [0.75, 0.85, 0.93, 0.96], atol=0.005)
    # Where classes are common, the intervals are about as wide as the paper's.
    assert_allclose(900_000 * np.diff(found.fractions[2:, 1:]).ravel() / 2, [15_510, 16_282], rtol=0.1)


@pytest.mark.parametrize("drawn_on_earlier_mask", [False, True])
def test_intervals_hold_a_rare_class_whose_missed_half_few_points_hit(drawn_on_earlier_mask):
    truth = np.ones((100, 100), np.uint8)
    truth[:2] = 2
    mask = np.roll(truth, 1, axis=0)
    earlier, held = np.roll(truth, -1, axis=0) if drawn_on_earlier_mask else mask, []
    for seed in range(200):
        found = accuracy_from_points(mask, answered(draw_points(earlier, seed=seed), truth))
        held.append([found.fractions[1, 1] <= 0.02 <= found.fractions[1, 2], found.fractions[1, 0]])
    covered, mean = np.mean(held, axis=0)
    assert covered >= 0.92 and mean == pytest.approx(0.02, abs=0.002)


def test_producers_accuracy_holds_where_a_later_mask_errs_in_a_stratum_that_no_point_shows():
    truth = np.ones((200, 200), np.uint8)
    truth[:4] = 2
    mask = truth.copy()
    mask[100] = 2  # most draws miss this row
    samples = (answered(draw_points(truth, seed=seed), truth) for seed in range(60))
    _, low, high = np.array([accuracy_from_points(mask, sample).producers[0] for sample in samples]).T
    assert np.mean((low <= 195 / 196) & (high >= 195 / 196)) >= 0.9 and np.median(low) > 0.95


def test_points_are_distinct_lie_in_their_stratum_and_come_mixed(monkeypatch):
    monkeypatch.setattr(points, "PIXELS_AT_ONCE", 1000)
    mask = blobs((3, 40, 50), size=3)
    mask[:, :10], mask[2, 20, :4] = 0, 7
    sample = draw_points(mask)
    assert sample.strata == {number: np.sum(mask == number) for number in (1, 2, 7)}
    assert all(mask[p.plane, p.row, p.column] == p.stratum for p in sample.points)
    assert 198 <= len(set(sample.points)) == len(sample.points) <= 202
    assert {p.stratum for p in sample.points[:60]} == {1, 2, 7} and {p.plane for p in sample.points} == {0, 1, 2}


def test_unanswered_unclear_and_excluded_points_do_not_count():
    truth = blobs((60, 60), size=4)
    with pytest.raises(InputError, match="Too few"):
        accuracy_from_points(truth, draw_points(truth))
    sample, mask = answered(draw_points(truth), truth), truth.copy()
    mask[:30] = 0
    inside = [at for at, point in enumerate(sample.points) if point.row >= 30]
    found = accuracy_from_points(mask, sample.answered(inside[0], UNCLEAR).answered(inside[1], 0))
    assert (found.counts.sum(), found.unclear, found.overall[0]) == (len(inside) - 2, 1, pytest.approx(1))
    assert accuracy_from_points(truth, answered(draw_points(mask), truth)).covered == 0.5


def test_a_truth_mask_gives_what_scikit_learn_does():
    mask, truth = np.random.default_rng(0).integers(0, 4, (2, 3, 30, 40), np.uint8)
    known, found = (mask > 0) & (truth > 0), accuracy_from_truth(mask, truth)
    assert np.array_equal(found.counts, confusion_matrix(truth[known], mask[known]).T)
    assert_allclose(found.users[:, 0], precision_score(truth[known], mask[known], average=None))
    assert_allclose(found.producers[:, 0], recall_score(truth[known], mask[known], average=None))


@pytest.mark.parametrize("seed", range(5))
def test_welchs_test_and_the_intervals_are_scipys(seed):
    random = np.random.default_rng(seed)
    first, second = (random.normal(shift, 1 + shift, random.integers(2, 9)).tolist() for shift in (0, 2))
    found, known = (
        welch_test(GroupMean.of(first), GroupMean.of(second)),
        stats.ttest_ind(second, first, equal_var=False),
    )
    assert_allclose([found.t, found.p, found.freedom], [known.statistic, known.pvalue, known.df])
    assert_allclose([found.low, found.high], known.confidence_interval())
    assert_allclose(
        [GroupMean.of(first).low, GroupMean.of(first).high], stats.ttest_1samp(first, 0).confidence_interval()
    )


def test_no_test_is_made_without_spread_and_holm_steps_down():
    assert welch_test(GroupMean.of([1]), GroupMean.of([2, 3])) is None
    assert welch_test(GroupMean.of([0.1] * 3), GroupMean.of([0.7] * 3)) is None
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
