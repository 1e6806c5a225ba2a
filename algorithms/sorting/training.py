"""Trains a sorter from clicked examples. What does not depend on the clicks is computed once, so sorting is live."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.algorithms.data.arrays import Array, Floats
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.sorting.described import Clicks, Example, ObjectFeatures
from treebrush.algorithms.sorting.selection import DEFAULT_SELECTION, Expansion, Selection, intra_set_weights
from treebrush.algorithms.sorting.sorter import Sorter
from treebrush.algorithms.sorting.statistics import FeatureStatistics

# How many examples' worth of the statistics's variance is added to a variance among the examples. It keeps a feature
# on which five examples agree by luck from taking all the weight.
PRIOR_EXAMPLES = 0.5

# The share of the total variance within kinds that is added along every axis before distances are divided by it.
RIDGE = 0.03
LEAST_RIDGE = 1e-6  # of all the variance, for examples that agree perfectly


@dataclass(frozen=True, eq=False)
class Sorting:
    sorter: Sorter | None  # None until an example hits an object
    kinds: list[Array]  # for each image, the kind in each row of its object table; 0 where not sorted
    missed: list[list[Example]]  # for each image, the examples that lie on no sorted object at present
    variance_curve: Array  # the share of the variance in the first 1, 2, ... diagonalised features
    components: int  # how many of those are kept


class Trainer:
    """Sorts the objects of one or more images by their examples. Make a new one when the objects change."""

    def __init__(self, images: Sequence[ObjectFeatures]) -> None:
        if len({(image.specimens.channels, image.specimens.classes) for image in images}) != 1:
            raise InputError("Examples must come from one or more images with the same channels and sorted classes.")
        self.images = tuple(images)

    def sort(self, examples: Sequence[Clicks], selection: Selection = DEFAULT_SELECTION) -> Sorting:
        """Train on `examples`, which holds a list of clicks for each image, and sort every object."""
        if len(examples) != len(self.images):
            raise InputError(f"Give a list of examples for each of the {len(self.images)} images, not {len(examples)}.")
        resolved = [image.resolve(clicks) for image, clicks in zip(self.images, examples, strict=True)]
        clicked, missed = [found for found, _ in resolved], [lost for _, lost in resolved]
        sorter, curve, components = None, np.empty(0), 0
        if any(clicked):
            values = np.vstack([im.values[sorted(found)] for im, found in zip(self.images, clicked, strict=True)])
            kinds = np.array([found[specimen] for found in clicked for specimen in sorted(found)])
            sorter, curve, components = self._train(values, kinds, selection)
        columns = []
        for image, found in zip(self.images, clicked, strict=True):
            kinds = sorter.sort(image) if sorter else np.zeros(len(image.values), np.int64)
            kinds[list(found)] = list(found.values())  # even where two kinds' examples look the same
            columns.append(image.specimens.by_row(kinds))
        return Sorting(sorter, columns, missed, curve, components)

    def _train(self, values: Floats, kinds: Array, selection: Selection) -> tuple[Sorter, Array, int]:
        statistics, kind_count = self._statistics, len(np.unique(kinds))
        points = statistics.standardise(values)
        # The weights need a deviation within kinds, which one example a kind does not give.
        if selection.method == "karhunen-loeve" or kind_count == len(kinds):
            kept, weights, expansion = np.arange(len(statistics.worth)), statistics.worth, statistics.expansion
        else:
            weights = intra_set_weights(_deviations_within(points, kinds) / np.sqrt(statistics.worth), selection.method)
            kept = np.sort(np.argsort(-weights, kind="stable")[: selection.keep])
            weights = weights[kept] / weights.max()
            expansion = Expansion.of(points[:, kept] * weights)
        components = min(expansion.count(selection.share), selection.keep)
        check_cancelled()

        axes = expansion.axes[:, :components]
        slopes, offsets = _nearest_example(points[:, kept] * weights @ axes, kinds)
        scores = axes @ slopes * (weights / statistics.deviations[kept])[:, None]
        needed = scores.any(axis=1) & (kind_count > 1)
        features, model = kept[needed], self.images[0].specimens
        sorter = Sorter(
            model.classes, model.channels, features, statistics.centres[features], scores[needed], offsets, kinds
        )
        return sorter, expansion.curve, components

    @cached_property
    def _statistics(self) -> FeatureStatistics:
        return FeatureStatistics(self.images)


def _residuals(points: Array, kinds: Array) -> Array:
    """Return each example less the mean of its kind."""
    alike = kinds[:, None] == np.unique(kinds)
    return points - alike @ (alike.T @ points / alike.sum(axis=0)[:, None])


def _deviations_within(points: Array, kinds: Array) -> Array:
    """Return the paper's σ: each feature's deviation within kinds, as a share of that over all examples."""

    def variance(groups: Array) -> Array:
        freedom = len(groups) - len(np.unique(groups))
        return (np.square(_residuals(points, groups)).sum(axis=0) + PRIOR_EXAMPLES) / (freedom + PRIOR_EXAMPLES)

    return np.sqrt(variance(kinds) / variance(np.zeros_like(kinds)))


def _nearest_example(points: Array, kinds: Array) -> tuple[Array, Array]:
    """Return slopes (d, E) and offsets (E,) of scores that rank the examples by Mahalanobis distance.

    The covariance is that within kinds, so directions in which examples of one kind differ count for little.
    """
    residuals = _residuals(points, kinds)
    scatter = residuals.T @ residuals
    ridge = RIDGE * np.trace(scatter) + LEAST_RIDGE * np.square(points).sum() or 1.0
    slopes = np.linalg.solve(scatter / ridge + np.eye(len(scatter)), points.T)
    return slopes, -0.5 * np.einsum("ed,de->e", points, slopes)
