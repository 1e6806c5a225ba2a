"""Reduces images to the information centres of their clusters (equations 14 and 15)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from treebrush.algorithms.data.arrays import Array, Floats
from treebrush.algorithms.matching.enumeration import directed, scaled_batch


@dataclass(frozen=True, eq=False)
class Reduction:
    centres: Array  # each cluster's central image
    clusters: Array  # each image's cluster
    checked: int  # the comparisons that the searches for a cluster made
    possible: int  # those that exhaustive searches would have made


def reduce(table: Floats, threshold: float, batch: int | None = None) -> Reduction:
    """Take the images in turn: each joins a cluster whose centre is within `threshold`, or opens one.

    `table[x, y]` is ρ(x/y). The cluster is sought by directed enumeration, `batch` centres at a time.
    """
    count = len(table)
    centres, clusters = np.empty(count, np.intp), np.empty(count, np.intp)
    summed = np.zeros(count)  # of each image's discrepancies to its cluster's other members
    opened = checked = possible = 0
    for image in range(count):
        cluster = opened
        if opened:
            found, distance, comparisons = _search(table, image, centres[:opened], threshold, batch)
            cluster = found if distance < threshold else opened
            checked, possible = checked + comparisons, possible + opened
        opened, clusters[image] = max(opened, cluster + 1), cluster
        members = np.flatnonzero(clusters[: image + 1] == cluster)
        summed[members[:-1]] += table[members[:-1], image]
        summed[image] = table[image, members[:-1]].sum()
        centres[cluster] = members[summed[members].argmin()]
    return Reduction(centres[:opened], clusters, checked, possible)


def centres_by_label(table_of: Callable[[Array], Floats], labels: Sequence[str], threshold: float) -> Array:
    """Reduce each label's images on their own, so that no label is lost. `table_of` gives some images' table."""
    names, numbers = np.unique(labels, return_inverse=True)
    groups = (np.flatnonzero(numbers == number) for number in range(len(names)))
    return np.concatenate([group[reduce(table_of(group), threshold).centres] for group in groups])


def _search(table: Floats, image: int, centres: Array, threshold: float, batch: int | None) -> tuple[int, float, int]:
    return directed(
        lambda rows: table[image, centres[rows]],
        lambda pivot: table[centres, centres[pivot]],
        len(centres),
        threshold,
        batch or scaled_batch(len(centres)),
        image,
    )
