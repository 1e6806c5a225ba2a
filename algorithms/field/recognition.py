"""Multiple recognition: repeat the combination until the labels settle."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np

from treebrush.algorithms.compute.buffers import aligned
from treebrush.algorithms.compute.kernels import kernel
from treebrush.algorithms.compute.simd import LANES, absolute, if_greater, load, maximum, minimum, splat, store
from treebrush.algorithms.compute.threads import check_cancelled, spans
from treebrush.algorithms.data.arrays import Array, Floats
from treebrush.algorithms.data.settings import GRAPH_SETS, Settings, smoothing_of
from treebrush.algorithms.field.spanning import spanning_tree
from treebrush.algorithms.field.trees import add_marginals_in_lanes

# A few pixels on the borders between regions go on changing for dozens of repetitions.
SETTLED_SHARE = 0.001
MOST_REPETITIONS = 30

COUNTED_AT_ONCE = 1 << 12  # float32 counts exactly only up to 2^24


def thesis_settings(q: float, classes: int, graph: str | None = None) -> Settings:
    """The five trees with equal weights, or one of them alone, with a constant q and untempered evidence."""
    weights = None if graph is None else tuple(float(name == graph) for name in GRAPH_SETS["trees"])
    return Settings(
        "trees", smoothing_of(q, classes), None, weights, edge_sensitivity=0, repetitions=MOST_REPETITIONS, evidence=1
    )


def until_settled(posteriors: Iterable[Floats], most: int = MOST_REPETITIONS) -> Iterator[Array]:
    """The labels, from 0, of (H, m, W) posteriors before and after each repetition, until they settle."""
    before = None
    for current in islice(posteriors, most + 1):
        labels = current.argmax(axis=1)
        yield labels
        if before is not None and np.count_nonzero(labels != before) <= SETTLED_SHARE * labels.size:
            return
        before = labels


def count_errors(
    posteriors: Floats, truth: Array, candidates: Sequence[Settings], settle: bool = True
) -> list[tuple[int, ...]]:
    """For each candidate, the wrong pixels before and after each repetition. Sixteen candidates run at once.

    `posteriors` is (H, m, W) and `truth` (H, W), with classes from 0. The candidates are variants of `thesis_settings`.
    Each stops after its `repetitions`, or, with `settle`, as soon as its labels settle.
    """
    if any((c.graphs, c.edge_sensitivity, c.evidence) != ("trees", 0, 1) for c in candidates):
        raise ValueError("Only the thesis's settings can be scored in lanes.")
    return [
        counts
        for start, stop in spans(len(candidates), LANES)
        for counts in _count_in_lanes(posteriors, truth, candidates[start:stop], settle)
    ]


def _count_in_lanes(
    posteriors: Floats, truth: Array, candidates: Sequence[Settings], settle: bool
) -> list[tuple[int, ...]]:
    trees = [spanning_tree(name, truth.shape) for name in GRAPH_SETS["trees"]]
    lanes = [candidates[lane % len(candidates)] for lane in range(LANES)]
    weights = np.transpose([lane.graph_weights for lane in lanes])
    leaks = np.exp(-np.transpose([lane.graph_smoothing for lane in lanes]))
    current, following, scratch = aligned((3, truth.size, posteriors.shape[1], LANES))
    _spread(posteriors, current)
    labels, truth = np.zeros((truth.size, LANES), np.uint8), truth.astype(np.uint8).ravel()
    counts = [[int(_relabel(current, truth, labels)[0, 0])] for _ in candidates]
    running = [lane for lane, candidate in enumerate(candidates) if candidate.repetitions]
    while running:
        check_cancelled()
        following.fill(0)
        for tree, leak, weight in zip(trees, leaks, weights, strict=True):
            if weight[running].any():
                add_marginals_in_lanes(current, tree, leak, weight, following, scratch)
        current, following = following, current
        wrong, changed = _relabel(current, truth, labels)
        for lane in running:
            counts[lane].append(int(wrong[lane]))
        unsettled = [lane for lane in running if not settle or changed[lane] > SETTLED_SHARE * truth.size]
        running = [lane for lane in unsettled if len(counts[lane]) <= candidates[lane].repetitions]
    return [tuple(each) for each in counts]


@kernel
def _spread(posteriors: Floats, lanes: Floats) -> None:
    height, classes, width = posteriors.shape
    for y in range(height):
        for x in range(width):
            for k in range(classes):
                store(lanes, ((y * width + x) * classes + k) * LANES, posteriors[y, k, x])


@kernel
def _relabel(posteriors: Floats, truth: Array, labels: Array) -> Array:
    """Decide anew in place. Returns each lane's count of wrong labels, and of changed ones."""
    pixels, classes, _ = posteriors.shape
    totals, part = np.zeros((2, LANES), np.int64), np.empty((2, LANES), np.int32)
    for start in range(0, pixels, COUNTED_AT_ONCE):
        wrong, changed = splat(0), splat(0)
        for pixel in range(start, min(pixels, start + COUNTED_AT_ONCE)):
            label, best = splat(0), splat(-1)
            for k in range(classes):
                posterior = load(posteriors, (pixel * classes + k) * LANES)
                label, best = if_greater(posterior, best, k, label), maximum(posterior, best)
            wrong += minimum(absolute(label - truth[pixel]), 1)
            changed += minimum(absolute(label - load(labels, pixel * LANES)), 1)
            store(labels, pixel * LANES, label)
        store(part, 0, wrong)
        store(part, LANES, changed)
        totals += part
    return totals
