"""A library of labelled references, and the search for a query's label."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from treebrush.algorithms.data.arrays import Floats
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.matching.centres import centres_by_label
from treebrush.algorithms.matching.descriptors import DescriptorTable
from treebrush.algorithms.matching.enumeration import Found, directed, exhaustive, scaled_batch
from treebrush.algorithms.matching.options import DEFAULT_OPTIONS, SEARCHES, MatchOptions, check_choice
from treebrush.algorithms.matching.thresholds import Thresholds, thresholds
from treebrush.algorithms.matching.thumbnails import GreyScale, Thumbnail, check_thumbnails

MOST_TABLED = 25_000  # references; their table takes 2.5 GB
# Up to this size the table costs less than reading the references did. Beyond it, one row of the table costs as much
# as directed enumeration saves on ROW_COST queries (see benchmarks/matching.py), so only many queries repay it.
FREE_TABLE = 1000
ROW_COST = 0.7
# Fewer references cannot show where a search may stop with 1% false acceptances, and are all checked at once anyway.
FEWEST_DIRECTED = 100


@dataclass(frozen=True)
class Match:
    label: str  # the found reference's, even if it is not close
    reference: int  # its place among the references given
    distance: float
    checked: int  # how many references were compared with the query
    close: bool


class Library:
    """Labelled references, which are described once. `threshold` is ρ0, which is otherwise set from them.

    With `reduced`, only the information centres of each label are kept.
    """

    def __init__(
        self,
        thumbnails: Sequence[Thumbnail],
        labels: Sequence[str],
        options: MatchOptions = DEFAULT_OPTIONS,
        *,
        threshold: float | None = None,
        reduced: bool = False,
    ) -> None:
        if not len(thumbnails) or len(thumbnails) != len(labels):
            raise InputError(
                f"A library needs references with a label each, not {len(thumbnails)} images and {len(labels)} labels."
            )
        if threshold is not None and not 0 <= threshold < math.inf:
            raise InputError(f"The threshold must be a number from 0 up, not {threshold}.")
        self.options, self.labels, self._scale = options, tuple(labels), GreyScale.fit(thumbnails)
        self._references = self.describe(thumbnails)
        numbers = np.unique(self.labels, return_inverse=True)[1]
        self.thresholds = (
            thresholds(self._references, numbers) if threshold is None else Thresholds(threshold, threshold)
        )
        self._given = threshold is not None
        self.kept = np.arange(len(labels))  # the references that are searched
        if reduced:
            found = centres_by_label(lambda rows: _table(self._references[rows]), self.labels, self.thresholds.certain)
            self.kept = np.sort(found)
            self._references = self._references[self.kept]

    def __len__(self) -> int:
        return len(self.kept)

    def describe(self, thumbnails: Sequence[Thumbnail]) -> DescriptorTable:
        check_thumbnails(thumbnails)
        return DescriptorTable.of(thumbnails, self._scale, self.options)

    @cached_property
    def table(self) -> Floats:
        """ρ(Xj/Xi) at [j, i], for the kept references. It is made on first use, in time and memory that grow as R²."""
        return _table(self._references)

    def faster_search(self, queries: int = 1) -> str:
        """Return the search that answers this many queries sooner, counting the table if it is still to be made."""
        if len(self.labels) < FEWEST_DIRECTED:
            return "exhaustive"
        repaid = len(self) <= MOST_TABLED and queries > ROW_COST * len(self)
        return "directed" if len(self) <= FREE_TABLE or repaid or "table" in vars(self) else "exhaustive"

    def match(self, query: Thumbnail, search: str = "auto", batch: int | None = None, seed: int = 0) -> Match:
        """Find the query's label. `batch` is the paper's M, and `seed` picks the first reference to check."""
        return self.match_described(self.describe([query]), search, batch, seed)

    def match_described(
        self, query: DescriptorTable, search: str = "auto", batch: int | None = None, seed: int = 0
    ) -> Match:
        """Do what `match` does, for one row of what `describe` returns."""
        check_choice("search", search, SEARCHES)
        if batch is not None and batch < 1:
            raise InputError(f"A search must check at least one reference a step, not {batch}.")
        if (self.faster_search() if search == "auto" else search) == "exhaustive":
            return self._named(query, exhaustive(query.to(self._references)[0]))
        found = directed(
            lambda rows: query.to(self._references, rows)[0],
            lambda pivot: self.table[:, pivot],
            len(self),
            self.thresholds.certain,
            batch or scaled_batch(len(self)),
            seed,
        )
        return self._named(query, found)

    def _named(self, query: DescriptorTable, found: Found) -> Match:
        place = int(self.kept[found.reference])
        # An image with flat areas lies far even from itself, and a copy of it must still count as close.
        limit = self.thresholds.close if self._given else max(self.thresholds.close, float(query.to(query)[0, 0]))
        return Match(self.labels[place], place, found.distance, found.checked, found.distance <= limit)


def _table(references: DescriptorTable) -> Floats:
    if len(references) > MOST_TABLED:
        raise InputError(
            f"Directed enumeration and reduction take up to {MOST_TABLED:,} references, not {len(references):,}. "
            "Use the exhaustive search without reduction."
        )
    return references.to(references)
