"""How much of the painted images each class covers, by which a batch tells a result that is out of the ordinary."""

import numpy as np

from treebrush.algorithms.data.arrays import Array, Labels
from treebrush.algorithms.data.region import Region
from treebrush.project.project import Project
from treebrush.project.results.masking import Masks

MOST_PLANES = 4
SIDE = 1024  # of the part of a large image that stands for it
STEP = 5


def class_counts(mask: Labels, classes: Array) -> Array:
    """Return how many of a grid of points lie in each of these ascending classes."""
    return np.bincount(mask[::STEP, ::STEP].ravel(), minlength=classes[-1] + 1)[classes]


def painted_shares(masks: Masks, project: Project) -> tuple[tuple[float, ...], ...]:
    """Return each painted class's share of the planes on which the most classes are painted."""
    planes = [(entry, plane, labels) for entry in project.images for plane, labels in entry.labels.items()]
    shares = []
    for entry, plane, labels in sorted(planes, key=lambda each: -len(each[2].counts))[:MOST_PLANES]:
        top, left = (max(0, side - SIDE) // 2 for side in labels.shape)
        _, mask, _ = masks.raw(project, entry, plane, Region(top, left, top + SIDE, left + SIDE).within(labels.shape))
        if (counts := class_counts(mask, np.array(list(project.painted)))).any():
            shares.append(tuple((counts / counts.sum()).round(3).tolist()))
    return tuple(shares)
