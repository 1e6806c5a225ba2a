"""The thesis's three ways to choose q for one graph (chapter 2)."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import numpy as np

from treebrush.algorithms.data.arrays import Array, Floats
from treebrush.algorithms.data.settings import smoothing_of
from treebrush.algorithms.field.recognition import thesis_settings
from treebrush.algorithms.field.trees import ROOT, Tree, add_marginals
from treebrush.algorithms.tuning.schemes import q_grid, setting_coordinate
from treebrush.algorithms.tuning.search import Scorer, Step, coordinate_search


def estimate_q(labels: Array, tree: Tree) -> float:
    """The share of the tree's edges whose ends have equal labels; 1 if it has no edges."""
    flat, edges = labels.ravel(), tree.parent != ROOT
    return 1 - np.count_nonzero(edges & (flat != flat[tree.parent])) / max(1, int(edges.sum()))


def repeat_with_estimated_q(posteriors: Floats, tree: Tree, given_q: float | None = None) -> Iterator[Floats]:
    """The (H, m, W) posteriors, then the marginals after each repetition, without end. It needs no teacher.

    Each repetition estimates q from the labels before it, except that the second uses `given_q` if there is one.
    """
    for repetition in count(1):
        yield posteriors
        q = given_q if repetition == 2 and given_q is not None else estimate_q(posteriors.argmax(axis=1), tree)
        before, posteriors = posteriors, np.zeros_like(posteriors)
        add_marginals(before, tree, math.exp(-smoothing_of(q, max(2, before.shape[1]))), 1, posteriors)


def search_q(score: Scorer, graph: str, classes: int) -> Iterator[Step]:
    """Gauss-Seidel: the q on the thesis's grid that makes the fewest errors against the teacher."""
    grid = q_grid(classes)
    start = replace(thesis_settings(1 / classes, classes, graph), smoothing=grid[0])
    return coordinate_search(score, start, [[[setting_coordinate("smoothing", grid)]]])
