import numpy as np
import pytest

from treebrush.algorithms.data.settings import GRAPH_SETS
from treebrush.algorithms.field.spanning import spanning_tree
from treebrush.algorithms.field.trees import ROOT


@pytest.mark.parametrize("name", GRAPH_SETS["trees"])
@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (7, 1), (2, 2), (2, 9), (9, 2), (5, 5), (6, 11), (11, 6)])
def test_a_tree_spans_the_image_along_edges_between_neighbours(name, shape):
    tree = spanning_tree(name, shape)
    size = shape[0] * shape[1]
    assert sorted(tree.order) == list(range(size))
    children = np.flatnonzero(tree.parent != ROOT)
    assert len(children) == size - 1
    place = np.argsort(tree.order)
    assert np.all(place[tree.parent[children]] < place[children])
    steps = np.abs(np.subtract(np.unravel_index(tree.parent[children], shape), np.unravel_index(children, shape)))
    assert np.all((steps.max(axis=0) if name == "diagonal snake" else steps.sum(axis=0)) == 1)


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("spiral", [0, 1, 2, 5, 8, 7, 6, 3, 4]),
        ("horizontal snake", [0, 1, 2, 5, 4, 3, 6, 7, 8]),
        ("vertical snake", [0, 3, 6, 7, 4, 1, 2, 5, 8]),
        ("diagonal snake", [0, 1, 3, 6, 4, 2, 5, 7, 8]),
    ],
)
def test_the_chains_follow_their_drawings(name, path):
    assert spanning_tree(name, (3, 3)).parent[path].tolist() == [*path[1:5], ROOT, *path[4:-1]]


def test_the_step_tree_climbs_in_stairs():
    assert spanning_tree("step tree", (3, 3)).parent.tolist() == [ROOT, 0, 1, 0, 3, 2, 3, 4, 7]
