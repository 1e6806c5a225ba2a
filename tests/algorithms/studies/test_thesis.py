import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from treebrush.algorithms.data.plots import Pictures, Plot
from treebrush.algorithms.studies import STUDIES, experiments
from treebrush.algorithms.studies.comparisons import t_tests
from treebrush.algorithms.studies.experiments import validate_on_grid, validation_errors
from treebrush.algorithms.studies.images import UNSUITABLE_KINDS, model_image, unsuitable_image
from treebrush.algorithms.tuning.schemes import SCHEMES

THESIS = [name for name, study in STUDIES.items() if study.module in ("curves", "comparisons", "validation")]


@pytest.fixture(scope="module")
def outputs():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(experiments, "QUICK_IMAGES", 3)
        patch.setattr(experiments, "QUICK_SIDE", 40)
        experiments.model_cases.cache_clear()
        yield {f"{name}-{each.name}": each for name in THESIS for each in STUDIES[name].run(quick=True) if each}
    experiments.model_cases.cache_clear()


def values(plot):
    return {series.label: np.asarray(series.values) for series in plot.series}


@pytest.mark.parametrize("seed", range(5))
def test_model_images_are_seeded_and_a_third_wrong(seed):
    image = model_image(seed)
    assert image.posteriors.shape == (201, 3, 201)
    assert_allclose(image.posteriors.sum(axis=1), 1, atol=1e-6)
    assert 28 < image.independent_error < 35
    assert np.array_equal(image.posteriors, model_image(seed).posteriors)
    assert not np.array_equal(image.truth, model_image(seed + 1).truth)


@pytest.mark.parametrize("kind", UNSUITABLE_KINDS)
def test_unsuitable_images_have_far_more_borders(kind):
    def borders(image):
        return sum(np.count_nonzero(np.diff(image.truth, axis=axis)) for axis in (0, 1))

    assert borders(unsuitable_image(kind, 0)) > 4 * borders(model_image(0))


def test_validation_leaves_out_the_image_tuned_on():
    assert validation_errors(np.array([[0, 2, 3], [4, 0, 6], [8, 10, 0]])).tolist() == [6, 6, 4.5]
    assert validate_on_grid(np.array([[1, 5], [7, 2], [3, 4]])).tolist() == [5, 4.5, 4]


def test_t_tests_agree_with_scipy():
    errors = np.random.default_rng(0).random((12, 2))
    (row,) = t_tests(["a", "b"], errors).rows
    assert_allclose(row[4:], [*stats.ttest_ind(*errors.T), *stats.ttest_rel(*errors.T)])
    assert np.isnan(t_tests(["a", "a"], errors[:, [0, 0]]).rows[0][-1])


def test_every_table_is_rectangular(outputs):
    for output in outputs.values():
        if not isinstance(output, Pictures):
            table = output.table if isinstance(output, Plot) else output
            assert {len(row) for row in table.rows} == {len(table.header)}


def test_the_studies_agree_where_they_overlap(outputs):
    for kind in ("single", "multiple"):
        by_q, by_weight = outputs[f"q-{kind}"], outputs[f"weight-{kind}"]
        for graph, errors in values(by_weight).items():
            assert errors[-1] == pytest.approx(values(by_q)[graph][by_q.x.index(0.95)])
    by_repetitions, single = values(outputs["repetitions-combination"])["q = 0.7"], outputs["q-single"]
    assert by_repetitions[0] == pytest.approx(single.baseline[1])
    assert by_repetitions[1] == pytest.approx(single.series[-1].values[single.x.index(0.7)])
    validated = [errors.mean() for errors in values(outputs["cross-validation-schemes"]).values()]
    assert_allclose(outputs["trws-errors"].series[0].values[:4], validated)


def test_tuning_beats_the_untuned_combination_on_its_own_image(outputs):
    untuned = outputs["q-multiple"].series[-1].values[outputs["q-multiple"].x.index(0.95)]
    means = outputs["schemes-means"].rows
    assert [row[0] for row in means] == list(SCHEMES)
    assert all(row[-1] < untuned and sum(row[1:6]) == pytest.approx(1) for row in means)
    assert_allclose(means[0][6:11], 0.95)
