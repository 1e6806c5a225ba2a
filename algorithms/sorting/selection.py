"""The paper's ways to cut the number of features: Karhunen-Loève, and weights that minimise the intra-set distance."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal, TypeAlias, get_args

import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.errors import InputError

Method: TypeAlias = Literal["karhunen-loeve", "sum", "product"]
METHODS: tuple[Method, ...] = get_args(Method)

NO_VARIANCE = 1e-10  # of the largest eigenvalue; below it lies rounding


@dataclass(frozen=True)
class Selection:
    """How features are selected: by Karhunen-Loève, or by weights that have a sum or a product of 1."""

    method: Method = "sum"
    share: float = 0.99  # the paper's k: how much of the variance is kept after diagonalising
    keep: int = 500  # the most features kept: those of greatest weight, or Karhunen-Loève's leading ones

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"Features are selected by one of {', '.join(METHODS)}, not by {self.method!r}.")
        if not isinstance(self.share, Real) or not 0 < self.share <= 1:
            raise InputError(f"The share of the variance to keep must be above 0 and at most 1, not {self.share!r}.")
        if not isinstance(self.keep, Integral) or self.keep < 1:
            raise InputError(f"The number of features to keep must be a whole number from 1 up, not {self.keep!r}.")


DEFAULT_SELECTION = Selection()


@dataclass(frozen=True, eq=False)
class Expansion:
    """The Karhunen-Loève expansion: the covariance's eigenvalues, descending, and its eigenvectors as columns."""

    variances: Array
    axes: Array

    @classmethod
    def of(cls, points: Array) -> "Expansion":
        """Expand (n, F) points by way of their n x n Gram matrix, since there are far more features than points."""
        centred = points - points.mean(axis=0)
        scatters, mixes = np.linalg.eigh(centred @ centred.T)
        real = np.flatnonzero(scatters > NO_VARIANCE * max(scatters[-1], 1))[::-1]
        return cls(scatters[real] / max(1, len(points) - 1), centred.T @ (mixes[:, real] / np.sqrt(scatters[real])))

    @property
    def curve(self) -> Array:
        """The share of the variance that the first 1, 2, ... new features hold."""
        sums = np.cumsum(self.variances)
        return sums / sums[-1:]

    def count(self, share: float) -> int:
        """Return the fewest new features that hold this share."""
        return min(int(np.searchsorted(self.curve, share)) + 1, len(self.variances))


def intra_set_weights(deviations: Array, method: Method) -> Array:
    """Return the weights w that minimise the intra-set distance 2 Σ (w σ)², given that their sum, or product, is 1."""
    if method == "sum":
        return deviations**-2 / np.sum(deviations**-2)
    return np.exp(np.log(deviations).mean()) / deviations
