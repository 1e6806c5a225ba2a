"""Directed enumeration: find a close reference while comparing few."""

import heapq
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.algorithms.data.arrays import Array, Floats

PAPER_BATCH, PAPER_REFERENCES = 64, 954  # M, and the size of the library that it was chosen for
LEAST_BATCH = 2


class Found(NamedTuple):
    reference: int
    distance: float
    checked: int  # how many references were compared with the query


def scaled_batch(references: int) -> int:
    """Return the batch size M in the paper's proportion to the library, up to its 64."""
    return min(PAPER_BATCH, max(LEAST_BATCH, round(references * PAPER_BATCH / PAPER_REFERENCES)))


def directed(
    compare: Callable[[Array], Floats],
    column: Callable[[int], Floats],
    count: int,
    threshold: float,
    batch: int,
    seed: int = 0,
) -> Found:
    """Return the first reference found within `threshold`, or else the nearest (equations 18 to 20, with N = 1).

    `compare(rows)` is ρ(X/Xj) for those references, and `column(i)` is ρ(Xj/Xi) for all `count` of them.
    Every step checks at least one new reference, so the queue cannot run empty before the library does.
    """
    barred = np.zeros(count, np.float32)  # infinite once checked
    queue: list[tuple[float, int]] = []
    best, checked = (np.inf, 0), 0
    rows = np.array([hash((seed, count)) % count])
    while True:
        check_cancelled()
        entries = list(zip(compare(rows).tolist(), rows.tolist(), strict=True))
        best, checked = min(best, *entries), checked + len(rows)
        if best[0] < threshold or checked == count:
            return Found(best[1], best[0], checked)
        barred[rows] = np.inf
        for entry in entries:
            heapq.heappush(queue, entry)
        distance, pivot = heapq.heappop(queue)
        wanted = min(batch, count - checked)
        rows = np.argpartition(np.abs(column(pivot) - distance) + barred, wanted - 1)[:wanted]


def exhaustive(distances: Floats) -> Found:
    nearest = int(distances.argmin())
    return Found(nearest, float(distances[nearest]), len(distances))
