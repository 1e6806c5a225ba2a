"""Ways to explain the most variance: principal components, and a threshold."""

import numpy as np

from treebrush.algorithms.data.arrays import Array

GRAIN = 2.0**-12


def covariance(standard: Array) -> Array:
    """Return the covariance of (n, k) centred values of about unit spread.

    They are rounded to a binary grid, on which every sum is exact, so BLAS gives the same on any number of threads.
    """
    rounded = np.rint(standard.astype(np.float64) / GRAIN)
    return rounded.T @ rounded * (GRAIN**2 / len(rounded))


def leading_axes(covariance: Array, count: int) -> tuple[Array, Array]:
    """The `count` greatest variances, and their axes as columns.

    LAPACK leaves each axis's sign open, so it is fixed here: the largest entry is positive.
    """
    variances, axes = np.linalg.eigh(covariance)
    variances, axes = variances[::-1][:count], axes[:, ::-1][:, :count]
    return variances, axes * np.sign(axes[np.abs(axes).argmax(axis=0), range(len(variances))])


def best_cut(channels: Array) -> tuple[int, float]:
    """The row of these (channels, n) values, and the threshold on it, that explain the most variance."""
    _, threshold, channel = max((*_best_threshold(values), index) for index, values in enumerate(channels))
    return channel, threshold


def _best_threshold(values: Array) -> tuple[float, float]:
    """Otsu's: the variance that it explains, and its value."""
    ordered = np.sort(values).astype(np.float64)
    if len(ordered) < 2:
        return 0.0, 0.0
    below = np.arange(1, len(ordered))
    explained = np.cumsum(ordered - ordered.mean())[:-1] ** 2 / (below * below[::-1])
    best = int(explained.argmax())
    return float(explained[best]), float(ordered[best : best + 2].mean())
