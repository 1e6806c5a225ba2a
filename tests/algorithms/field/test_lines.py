import math

import numpy as np
import pytest
from enumeration import enumerated_marginals
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from treebrush.algorithms.compute.padded import PaddedArray
from treebrush.algorithms.data.settings import Settings, smoothing_of
from treebrush.algorithms.field.combination import combine
from treebrush.algorithms.field.edges import Edges
from treebrush.algorithms.field.lines import STEPS


def marginals(posteriors, graph, smoothing, guide=None, sensitivity=0.0):
    edges = Edges.none(posteriors.shape) if guide is None else Edges.of(guide, contrast=0.5)
    weights = [float(name == graph) for name in STEPS]
    chosen = Settings(smoothing=smoothing, edge_sensitivity=sensitivity, weights=weights, repetitions=1)
    return combine(PaddedArray.of(posteriors), edges, chosen).pixels


def chains(shape, graph):
    down, across = STEPS[graph]

    def inside(y, x):
        return 0 <= y < shape[0] and 0 <= x < shape[1]

    for y, x in np.ndindex(shape):
        if not inside(y - down, x - across):
            places = ((y + k * down, x + k * across) for k in range(max(shape)))
            yield [place for place in places if inside(*place)]


def forward_backward(posteriors, leak):
    """The textbook recursion with the whole transition matrix, in doubles."""
    transition = leak + (1 - leak) * np.eye(posteriors.shape[1])
    before, after = np.ones_like(posteriors), np.ones_like(posteriors)
    for t in range(1, len(posteriors)):
        for messages, to, source in ((before, t, t - 1), (after, -t - 1, -t)):
            messages[to] = transition @ (messages[source] * posteriors[source])
            messages[to] /= messages[to].sum()
    joint = before * posteriors * after
    return joint / joint.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("graph", STEPS)
@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(1, 3), st.integers(1, 3), st.integers(2, 3), st.floats(-8, 12), st.floats(0, 8), st.integers(0, 99))
def test_marginals_equal_enumeration(graph, height, width, classes, smoothing, sensitivity, seed):
    random = np.random.default_rng(seed)
    posteriors, guide = random.dirichlet(np.ones(classes), (height, width)), random.random((height, width, 2))
    edges = []
    for chain in chains((height, width), graph):
        for a, b in zip(chain, chain[1:], strict=False):  # noqa: RUF007
            slope = np.square(guide[a] - guide[b]).sum() / math.dist(a, b) ** 2
            leak = math.exp(-smoothing / (1 + sensitivity * slope / 0.5))
            edges.append((a[0] * width + a[1], b[0] * width + b[1], leak))
    expected = enumerated_marginals(posteriors.reshape(-1, classes), edges).reshape(posteriors.shape)
    assert_allclose(marginals(posteriors, graph, smoothing, guide, sensitivity), expected, atol=2e-5)


@pytest.mark.parametrize("graph", STEPS)
@pytest.mark.parametrize("shape", [(1, 70), (70, 1), (17, 33), (50, 300), (130, 16)])
def test_every_strip_and_ragged_edge_agrees_with_the_textbook(graph, shape):
    posteriors = np.random.default_rng(1).dirichlet(np.ones(4), shape)
    got = marginals(posteriors, graph, 3.0)
    for chain in chains(shape, graph):
        places = tuple(np.array(chain).T)
        assert_allclose(got[places], forward_backward(posteriors[places], math.exp(-3)), atol=5e-5)


def test_limits_of_q():
    posteriors = np.random.default_rng(2).dirichlet(np.full(2, 5), (5, 40))
    assert_allclose(marginals(posteriors, "rows", smoothing_of(1 / 2, 2)), posteriors, atol=1e-6)
    one_class = marginals(posteriors, "rows", smoothing_of(1, 2)).argmax(axis=2)
    assert (one_class == np.log(posteriors).sum(axis=1).argmax(axis=1)[:, None]).all()
    assert np.diff(marginals(posteriors, "rows", smoothing_of(0, 2)).argmax(axis=2)).all()


@pytest.mark.parametrize("smoothing", [-30, 30])
@pytest.mark.parametrize("graph", STEPS)
def test_contradictory_certainties_stay_probabilities(graph, smoothing):
    certain = np.eye(3)[np.random.default_rng(3).integers(0, 3, (20, 20))]
    assert_allclose(marginals(certain, graph, smoothing).sum(axis=2), 1, atol=1e-5)


def test_the_combination_is_the_weighted_sum_repeated():
    expected = posteriors = np.random.default_rng(4).dirichlet(np.ones(3), (9, 21))
    weights, offsets = (0.1, 0.2, 0.3, 0.4), (0, 1, -1, 2)
    for _ in range(2):
        expected = sum(w * marginals(expected, g, 2 + o) for g, w, o in zip(STEPS, weights, offsets, strict=True))
    chosen = Settings(smoothing=2, smoothing_offsets=offsets, weights=weights, repetitions=2)
    assert_allclose(combine(PaddedArray.of(posteriors), Edges.none((9, 21)), chosen).pixels, expected, atol=1e-5)
