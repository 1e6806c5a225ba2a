"""Descriptors stacked for comparing, and the table of their discrepancies."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from treebrush.algorithms.compute.threads import parallel_map, spans
from treebrush.algorithms.data.arrays import Array, Floats
from treebrush.algorithms.matching.measures import describe, discrepancies, query_entropy
from treebrush.algorithms.matching.options import MatchOptions
from treebrush.algorithms.matching.thumbnails import GreyScale, Thumbnail

QUERIES_PER_JOB = 16  # few enough to stay in the cache while the references stream past
ROWS_PER_JOB = 1024


@dataclass(frozen=True, eq=False)
class DescriptorTable:
    """The descriptors of some images, with one row for each."""

    measure: str
    queries: Floats
    entropies: Floats
    references: Floats

    @classmethod
    def of(cls, thumbnails: Sequence[Thumbnail], scale: GreyScale, options: MatchOptions) -> "DescriptorTable":
        each = parallel_map(lambda small: describe(scale.levels(small), options), thumbnails)
        queries = np.stack([descriptor.query for descriptor in each])
        entropies = np.array([query_entropy(query, options.measure) for query in queries], np.float32)
        references = np.stack([descriptor.reference for descriptor in each]) if options.measure == "kl" else queries
        return cls(options.measure, queries, entropies, references)

    def __len__(self) -> int:
        return len(self.queries)

    def __getitem__(self, rows: Array | slice) -> "DescriptorTable":
        return DescriptorTable(self.measure, self.queries[rows], self.entropies[rows], self.references[rows])

    def to(self, others: "DescriptorTable", rows: Array | None = None) -> Floats:
        """Return ρ(X/Y) for each X here (rows) and each Y in `others` (columns), or in these rows of it."""
        rows = np.arange(len(others)) if rows is None else rows
        divergence = self.measure == "kl"
        if len(rows) == 1 or (len(self) <= QUERIES_PER_JOB and len(rows) <= ROWS_PER_JOB):
            return discrepancies(self.queries, self.entropies, others.references, rows, divergence)
        table = np.empty((len(self), len(rows)), np.float32, order="F")  # a search reads it by column

        def fill(job: tuple[slice, slice]) -> None:
            ours, theirs = job
            table[job] = discrepancies(
                self.queries[ours], self.entropies[ours], others.references, rows[theirs], divergence
            )

        blocks = spans(len(self), QUERIES_PER_JOB), spans(len(rows), ROWS_PER_JOB)
        parallel_map(fill, [(slice(*ours), slice(*theirs)) for theirs in blocks[1] for ours in blocks[0]])
        return table
