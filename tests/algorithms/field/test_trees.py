import numpy as np
import pytest
from enumeration import by_pixel, enumerated_marginals, random_posteriors
from numpy.testing import assert_allclose

from treebrush.algorithms.data.settings import GRAPH_SETS
from treebrush.algorithms.field.spanning import spanning_tree
from treebrush.algorithms.field.trees import ROOT, Tree, add_marginals

TREES = GRAPH_SETS["trees"]


def marginals(posteriors, tree, leaks):
    out = np.zeros_like(posteriors)
    add_marginals(posteriors, tree, leaks, 1, out)
    return out


def random_forest(random, size):
    names = random.permutation(size)
    parent = np.full(size, ROOT)
    for index in range(1, size):
        if random.random() < 0.85:
            parent[names[index]] = names[random.integers(index)]
    return Tree(parent.astype(np.int32), names.astype(np.int32))


@pytest.mark.parametrize("seed", range(40))
def test_marginals_on_any_forest_equal_enumeration(seed):
    random = np.random.default_rng(seed)
    shape = random.integers(1, 3), random.integers(1, 5)
    posteriors = random_posteriors(random, shape, random.integers(1, 5))
    tree = random_forest(random, np.prod(shape))
    leaks = np.exp(random.uniform(-12, 6, len(tree.parent))).astype(np.float32)
    edges = [(pixel, above, leaks[pixel]) for pixel, above in enumerate(tree.parent) if above != ROOT]
    expected = enumerated_marginals(by_pixel(posteriors), edges)
    assert_allclose(by_pixel(marginals(posteriors, tree, leaks.reshape(shape))), expected, atol=2e-5)


@pytest.mark.parametrize("name", TREES)
def test_the_limits_of_q(name):
    posteriors = random_posteriors(np.random.default_rng(0), (5, 6), 2)
    tree = spanning_tree(name, (5, 6))
    assert_allclose(marginals(posteriors, tree, 1.0), posteriors, atol=1e-6)

    product = by_pixel(posteriors).astype(float).prod(axis=0)
    assert_allclose(by_pixel(marginals(posteriors, tree, 0.0)), np.tile(product / product.sum(), (30, 1)), atol=1e-5)

    for huge in (1e13, np.inf):
        labels = by_pixel(marginals(posteriors, tree, huge)).argmax(axis=1)
        assert np.all((labels != labels[tree.parent]) | (tree.parent == ROOT))


@pytest.mark.parametrize("leak", [0, 1e-40, 1e-13, 1, 1e13, np.inf])
@pytest.mark.parametrize("classes", [1, 2, 3])
def test_contradictory_certainties_stay_certain_and_finite(leak, classes):
    labels = np.random.default_rng(1).integers(classes, size=(20, 20))
    posteriors = np.eye(classes, dtype=np.float32)[labels].transpose(0, 2, 1)
    star = Tree(np.array([ROOT] + [0] * 399, np.int32), np.arange(400, dtype=np.int32))
    for tree in (star, spanning_tree("step tree", (20, 20)), spanning_tree("spiral", (20, 20))):
        assert_allclose(marginals(posteriors, tree, leak).sum(axis=1), 1, atol=1e-5)
    assert np.array_equal(marginals(posteriors, tree, 1e-6).argmax(axis=1), labels)


def test_marginals_are_weighted_and_added_to_a_view():
    posteriors = random_posteriors(np.random.default_rng(2), (6, 9), 3)[1:5, :, 2:7]
    tree = spanning_tree("spiral", (4, 5))
    out = np.ones((4, 3, 10), np.float32)
    add_marginals(posteriors, tree, 0.1, 0.25, out[:, :, ::2])
    assert_allclose(out[:, :, ::2], 1 + 0.25 * marginals(posteriors.copy(), tree, 0.1), atol=1e-6)
    assert np.all(out[:, :, 1::2] == 1)


def test_a_tree_of_another_size_is_refused():
    with pytest.raises(ValueError, match="same pixels"):
        marginals(np.ones((2, 2, 2), np.float32), spanning_tree("spiral", (3, 3)), 0.5)
