from itertools import islice, pairwise

import numpy as np
import pytest
from enumeration import by_pixel, enumerated_marginals, random_posteriors
from numpy.testing import assert_allclose

from treebrush.algorithms.data.settings import q_of
from treebrush.algorithms.field.spanning import spanning_tree
from treebrush.algorithms.tuning.single_graph import estimate_q, repeat_with_estimated_q, search_q


def test_q_is_the_share_of_edges_with_equal_ends():
    stripes = np.array([[0, 0, 0], [1, 1, 1], [0, 0, 0]])
    assert estimate_q(stripes, spanning_tree("horizontal snake", (3, 3))) == 6 / 8
    assert estimate_q(stripes, spanning_tree("vertical snake", (3, 3))) == 2 / 8
    assert estimate_q(np.zeros((1, 1)), spanning_tree("spiral", (1, 1))) == 1


@pytest.mark.parametrize("given_q", [None, 0.6])
def test_each_repetition_uses_its_own_q(given_q):
    posteriors = random_posteriors(np.random.default_rng(1), (1, 9), 3)
    steps = islice(repeat_with_estimated_q(posteriors, spanning_tree("spiral", (1, 9)), given_q), 4)
    for repetition, (before, after) in enumerate(pairwise(map(by_pixel, steps)), 1):
        q = given_q if given_q and repetition == 2 else np.mean(np.diff(before.argmax(axis=1)) == 0)
        edges = [(pixel, pixel + 1, (1 - q) / 2 / q) for pixel in range(8)]
        assert_allclose(after, enumerated_marginals(before, edges), atol=1e-5)


@pytest.mark.parametrize("best", [0.34, 0.71, 0.99])
def test_gauss_seidel_finds_the_best_hundredth_for_the_one_graph(best):
    *_, last = search_q(lambda candidates: [abs(q_of(c.smoothing, 3) - best) for c in candidates], "spiral", 3)
    assert q_of(last.settings.smoothing, 3) == pytest.approx(best)
    assert last.settings.graph_weights == (0, 1, 0, 0, 0)
