"""What each object's convex hull tells: its Feret diameters and its solidity."""

import itertools

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist

from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.objects.measuring import Measurements

FACETS_AT_ONCE = 1024


def hull_measures(found: Measurements) -> tuple[Array, Array, Array]:
    """Return each object's greatest and least caliper width, and its share of the hull of its pixels' corners.

    The least width is taken across the hull's facets: exact when flat, and in a volume at most slightly too wide.
    """
    runs, objects = found.runs, found.objects
    order = np.argsort(found.run_numbers, kind="stable")
    bounds = np.searchsorted(found.run_numbers[order], np.arange(1, len(objects) + 2))
    starts, lengths = np.stack(runs.origins, axis=1)[order], runs.lengths[order]
    spans = np.column_stack([np.ones_like(starts[:, 1:]), lengths])
    corners = np.array(list(itertools.product((0, 1), repeat=len(runs.shape))))[:, None]
    results = np.empty((len(objects), 3))
    for row, (first, beyond) in enumerate(itertools.pairwise(bounds.tolist())):
        check_cancelled()
        points = starts[first:beyond] - starts[first] + corners * spans[first:beyond]
        hull = ConvexHull(points.reshape(-1, len(runs.shape)) * found.spacing)
        vertices, planes = hull.points[hull.vertices], hull.equations
        parts = (planes[at : at + FACETS_AT_ONCE] for at in range(0, len(planes), FACETS_AT_ONCE))
        least = min((-(vertices @ part[:, :-1].T + part[:, -1])).max(axis=0).min() for part in parts)
        results[row] = pdist(vertices).max(), least, hull.volume
    return results[:, 0], results[:, 1], objects.pixels * np.prod(found.spacing) / results[:, 2]
