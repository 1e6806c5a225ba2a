import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from sklearn.decomposition import PCA

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.sorting.selection import Expansion, Selection, intra_set_weights


@pytest.mark.parametrize("shape", [(12, 50), (50, 7)])
def test_the_expansion_equals_principal_components(shape):
    points = np.random.default_rng(0).normal(3, np.arange(1, shape[1] + 1), shape)
    expansion, rank = Expansion.of(points), min(shape[0] - 1, shape[1])
    truth = PCA(rank).fit(points)
    assert_allclose(expansion.variances, truth.explained_variance_)
    assert_allclose(abs(truth.components_ @ expansion.axes), np.eye(rank), atol=1e-8)
    assert_allclose(expansion.curve, np.cumsum(truth.explained_variance_ratio_))
    assert [expansion.count(k) for k in (0.8, 0.95)] == [PCA(k).fit(points).n_components_ for k in (0.8, 0.95)]
    assert expansion.count(1) == rank


def test_equal_points_have_no_axes():
    expansion = Expansion.of(np.ones((3, 5)))
    assert (expansion.axes.shape, len(expansion.curve), expansion.count(0.9)) == ((5, 0), 0, 0)


@pytest.mark.parametrize(("method", "constraint"), [("sum", np.sum), ("product", np.prod)])
def test_the_weights_are_those_that_an_optimiser_finds(method, constraint):
    deviations = np.random.default_rng(1).uniform(0.5, 2, 5)
    best = minimize(
        lambda w: 2 * np.sum((w * deviations) ** 2),
        np.ones(5),
        constraints={"type": "eq", "fun": lambda w: constraint(w) - 1},
        tol=1e-12,
    )
    assert_allclose(intra_set_weights(deviations, method), best.x, rtol=1e-4)


@pytest.mark.parametrize("bad", [{"method": "pca"}, {"share": 0}, {"share": np.nan}, {"share": "1"}, {"keep": 0.5}])
def test_a_bad_selection_gets_a_message(bad):
    with pytest.raises(InputError):
        Selection(**bad)
