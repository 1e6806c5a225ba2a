from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from treebrush.algorithms.classifier import regression
from treebrush.algorithms.classifier.metric import NONE, Metric
from treebrush.algorithms.classifier.regression import KernelRegression
from treebrush.algorithms.compute.matrices import product, solved, weighted_gram
from treebrush.algorithms.compute.padded import PaddedArray


def cauchy(a, b):
    return 1 / (1 + cdist(a, b, "sqeuclidean"))


@pytest.mark.parametrize("seed", range(4))
def test_the_matrix_kernels_equal_numpy(seed):
    random = np.random.default_rng(seed)
    count, size = random.integers(30, 60), random.integers(1, 20)
    rows, weights, targets = random.normal(size=(count, size)), random.random(count), random.normal(size=(size, 3))
    gram = rows.T @ (rows * weights[:, None])
    assert_allclose(weighted_gram(rows, weights), np.tril(gram))
    assert_allclose(solved(np.tril(gram), targets), np.linalg.solve(gram, targets))
    assert_allclose(product(rows, targets), rows @ targets, atol=1e-5)


def test_a_repeated_unknown_does_not_spoil_the_solution():
    matrix = np.array([[1.0, 1, 0], [1, 1, 0], [0, 0, 2]])
    assert_allclose(matrix @ solved(matrix, np.array([[3.0], [3], [4]])), [[3], [3], [4]])


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("classes", [2, 5])
def test_fit_and_scores_equal_least_squares_on_the_kernel(classes, turned):
    random = np.random.default_rng(classes)
    pixels = random.integers(-500, 500, (7, 45, 6)).astype(np.int16)
    metric = Metric(np.array([0, 2, 5]), np.array([NONE, 1, NONE]), np.float32([3e-3] * 3), np.float32([0, 1, -1]))
    flat = pixels.reshape(-1, 6).astype(float)
    points = np.column_stack([flat[:, 0], flat[:, 2] - flat[:, 1], flat[:, 5]]) * 3e-3 + (0, 1, -1)
    if turned:
        axes = random.normal(size=(3, 3))
        metric, points = metric.turned(axes), points @ axes.T
    own, targets = metric.points(pixels.reshape(-1, 6)), random.dirichlet(np.ones(classes), len(flat))
    weights = random.random(len(flat)) / len(flat)
    fitted = KernelRegression.fit(metric, own[:11], own, targets, weights, 0.01)

    design = np.column_stack([cauchy(points, points[:11]), np.ones(len(points))])
    norm = np.diag([regression.ROUNDING] * 11 + [regression.BIAS_PENALTY])
    norm[:11, :11] += cauchy(points[:11], points[:11])
    rows = np.vstack([design * np.sqrt(weights)[:, None], np.linalg.cholesky(0.01 * norm).T])
    wanted = np.vstack([(targets - 1 / classes) * np.sqrt(weights)[:, None], np.zeros((12, classes))])
    expected = (design @ np.linalg.lstsq(rows, wanted)[0]).reshape(7, 45, classes)
    features = PaddedArray.of(pixels, np.int16)
    assert_allclose(fitted.scores(features).pixels, expected, atol=1e-4)
    bounded = np.maximum(expected, expected.max(axis=2, keepdims=True) - 0.02)
    assert_allclose(replace(fitted, lead=0.02).scores(features).pixels, bounded, atol=1e-4)
