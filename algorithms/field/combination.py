"""Repeats the weighted combination of acyclic graphs: P <- sum_k w_k Base(G_k, q_k, P)."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from treebrush.algorithms.compute.padded import PaddedArray
from treebrush.algorithms.compute.threads import parallel_map
from treebrush.algorithms.data.arrays import Floats
from treebrush.algorithms.data.settings import Settings
from treebrush.algorithms.field import lines, trees
from treebrush.algorithms.field.edges import Edges
from treebrush.algorithms.field.spanning import spanning_tree


def combine(evidence: PaddedArray, edges: Edges, settings: Settings) -> PaddedArray:
    """The marginals after `settings.repetitions`. Overwrites `evidence`."""
    return next(islice(repetitions(evidence, edges, settings), settings.repetitions, None))


def repetitions(evidence: PaddedArray, edges: Edges, settings: Settings) -> Iterator[PaddedArray]:
    """The evidence, then the marginals after each repetition, without end.

    Two arrays take turns, `evidence` being one: use each before asking for the next but one.
    """
    yield evidence
    graphs = zip(settings.graph_names, settings.graph_weights, settings.graph_smoothing, strict=True)
    used = [graph for graph in graphs if graph[1]]
    current, spare = evidence, PaddedArray.empty(evidence.shape, evidence.count)
    spare.clear_margins()
    while True:
        if settings.graphs == "lines":
            for index, (name, weight, smoothing) in enumerate(used):
                leaks = edges.leaks(lines.STEPS[name], smoothing, settings.edge_sensitivity)
                lines.add_marginals(current, name, leaks, weight, spare, keep=index > 0)
        else:
            _combine_trees(current, edges, used, settings.edge_sensitivity, spare)
        current, spare = spare, current
        yield current


def _combine_trees(
    posteriors: PaddedArray, edges: Edges, graphs: list[tuple[str, float, float]], sensitivity: float, out: PaddedArray
) -> None:
    def marginals(graph: tuple[str, float, float]) -> Floats:
        name, weight, smoothing = graph
        tree, source = spanning_tree(name, posteriors.shape), posteriors.pixels.transpose(0, 2, 1)
        part = np.zeros(source.shape, np.float32)
        trees.add_marginals(source, tree, edges.tree_leaks(tree.parent, smoothing, sensitivity), weight, part)
        return part

    out.pixels[...] = np.transpose(sum(parallel_map(marginals, graphs)), (0, 2, 1))
