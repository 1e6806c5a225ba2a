"""Clusters as their sizes, centres and covariances."""

from dataclasses import dataclass

import numpy as np

from treebrush.algorithms.compute.kernels import kernel
from treebrush.algorithms.data.arrays import Array


@dataclass(frozen=True, eq=False)
class Moments:
    """The clusters' moments, kept as sums so that those of a union come from adding."""

    sizes: Array  # (k,)
    sums: Array  # (k, d)
    products: Array  # (k, d, d)

    @classmethod
    def of(cls, points: Array, labels: Array) -> "Moments":
        """Sum (n, d) points in clusters that are numbered from 0 without gaps."""
        return cls(*_summed(np.ascontiguousarray(points, np.float32), labels.astype(np.intp, copy=False)))

    def __len__(self) -> int:
        return len(self.sizes)

    def joined(self, groups: Array) -> "Moments":
        """Return the moments after each cluster k has become part of `groups[k]`."""
        member = np.eye(groups.max() + 1)[groups]
        return Moments(*(np.einsum("kg,k...->g...", member, each) for each in (self.sizes, self.sums, self.products)))

    @property
    def centres(self) -> Array:
        return self.sums / self.sizes[:, None]

    @property
    def covariances(self) -> Array:
        return self.products / self.sizes[:, None, None] - self.centres[:, :, None] * self.centres[:, None]

    @property
    def variances(self) -> Array:
        """Each cluster's mean squared distance from its centre."""
        return np.maximum(0, np.trace(self.covariances, axis1=1, axis2=2))


def renumbered(labels: Array) -> Array:
    """Return the labels numbered from 0 without gaps, in the same order."""
    return (np.cumsum(np.bincount(labels.ravel()) > 0) - 1)[labels]


@kernel
def _summed(points: Array, labels: Array) -> tuple[Array, Array, Array]:
    count, depth = labels.max() + 1, points.shape[1]
    sizes, sums, products = np.zeros(count), np.zeros((count, depth)), np.zeros((count, depth, depth))
    for i in range(len(points)):
        k = labels[i]
        sizes[k] += 1
        for a in range(depth):
            value = np.float64(points[i, a])
            sums[k, a] += value
            for b in range(depth):
                products[k, a, b] += value * points[i, b]
    return sizes, sums, products
