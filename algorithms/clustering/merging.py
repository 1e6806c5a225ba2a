"""Agglomerative clustering: the cheapest pair of clusters is merged, again and again."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from treebrush.algorithms.clustering.moments import Moments, renumbered
from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.algorithms.data.arrays import Array

Costs = Callable[[Array], Array]  # from each leaf's group to the (groups, groups) costs of joining two


@dataclass(frozen=True, eq=False)
class MergeTree:
    groups: Array  # (leaves, leaves): row c - 1 gives each leaf's group, from 0, when there are c groups
    costs: Array  # entry c - 1 is the cost of the merge that left c groups

    def count_before(self, cost: float) -> int:
        """Return the number of groups when a merge first costs more than this."""
        dear = np.flatnonzero(self.costs > cost)
        return int(dear[-1]) + 2 if dear.size else 1


def merge(leaves: int, costs_of: Costs, owners: Array | None = None) -> MergeTree:
    """Build the merge tree. Leaves of the same owner all join before any two of different owners do."""
    steps = list(merges(leaves, costs_of, owners))[::-1]
    return MergeTree(
        np.array([*(groups for groups, _ in steps), np.arange(leaves)]), np.array([cost for _, cost in steps])
    )


def merges(leaves: int, costs_of: Costs, owners: Array | None = None) -> Iterator[tuple[Array, float]]:
    """Yield each leaf's group after each merge, and what the merge cost."""
    groups = np.arange(leaves)
    for count in range(leaves, 1, -1):
        check_cancelled()
        allowed = np.triu(np.ones((count, count), bool), 1)
        if owners is not None and count > owners.max() + 1:
            owner = np.empty(count, np.intp)
            owner[groups] = owners
            allowed &= owner[:, None] == owner
        first, second = np.nonzero(allowed)
        prices = costs_of(groups)[first, second]
        cheapest = prices.argmin()
        groups = renumbered(np.where(groups == second[cheapest], first[cheapest], groups))
        yield groups, float(prices[cheapest])


def separations(moments: Moments, least_variance: float) -> Array:
    """Return the paper's Mahalanobis measure as we read it: d / sqrt(σi² + σj²) between each two centres."""
    spread = moments.variances + least_variance
    return np.sqrt(_squared_distances(moments) / (spread[:, None] + spread))


def error_increases(moments: Moments) -> Array:
    """Return how much the total squared error grows when each two clusters join (equation 9.43)."""
    return _squared_distances(moments) / (1 / moments.sizes[:, None] + 1 / moments.sizes)


def _squared_distances(moments: Moments) -> Array:
    return np.square(moments.centres[:, None] - moments.centres).sum(axis=2)
