"""Savchenko's experiment: errors and comparisons with each measure, reduction and search."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.plots import Plot, Series, Table
from treebrush.algorithms.matching.centres import centres_by_label, reduce
from treebrush.algorithms.matching.enumeration import PAPER_BATCH, Found, directed, exhaustive, scaled_batch
from treebrush.algorithms.matching.library import Library
from treebrush.algorithms.matching.options import BRIGHTNESS, MEASURES, MatchOptions
from treebrush.algorithms.matching.thumbnails import Thumbnail, thumbnail
from treebrush.algorithms.studies.examples import LabelledImages
from treebrush.algorithms.studies.mosaics import look_alikes
from treebrush.algorithms.studies.outputs import Outputs

LABELS, QUICK_LABELS, EACH = 60, 8, 10
STARTS = 5  # each search is repeated from this many first references
BATCHES = 1, 2, 4, 8, 16, 32, 64
PAPER_THRESHOLD = 0.125
HEADER = "measure", "settings", "references", "search", "ρ0", "kept", "errors (%)", "checked (% of kept)"


@dataclass(frozen=True, eq=False)
class QuerySet:
    """A library, and the discrepancies to it from queries whose labels are known."""

    library: Library
    distances: Array  # (queries, references)
    right: Array  # (queries, references): whether the labels agree

    @classmethod
    def of(cls, thumbnails: Sequence[Thumbnail], labels: Sequence[str], options: MatchOptions) -> "QuerySet":
        """Take the first half of each label's images as the references, and the rest as the queries."""
        names = np.array(labels)
        first = np.zeros(len(names), bool)
        for name in set(labels):
            own = np.flatnonzero(names == name)
            first[own[: (len(own) + 1) // 2]] = True
        if first.all():
            raise InputError(
                "No label has two images, so none is left to be a query. Put each label's in a sub-folder."
            )
        references, queries = ([thumbnails[at] for at in np.flatnonzero(part).tolist()] for part in (first, ~first))
        library = Library(references, names[first].tolist(), options)
        distances = library.describe(queries).to(library.describe(references))
        return cls(library, distances, names[~first, None] == names[first])

    def table_of(self, references: Array) -> Array:
        return self.library.table[np.ix_(references, references)]

    def outcome(self, kept: Array, search: str, threshold: float = 0, batch: int = 1) -> tuple[float, float]:
        """Return the errors and the share of `kept` that is checked, both in per cent."""
        table, wrong, checked = self.table_of(kept), [], []
        for distances, right in zip(self.distances[:, kept], self.right[:, kept], strict=True):
            for seed in range(1 if search == "exhaustive" else STARTS):
                found = _searched(distances, table, search, threshold, batch, seed)
                wrong.append(not right[found.reference])
                checked.append(found.checked / len(kept))
        return round(100 * float(np.mean(wrong)), 1), round(100 * float(np.mean(checked)), 1)


def _searched(distances: Array, table: Array, search: str, threshold: float, batch: int, seed: int) -> Found:
    if search == "directed":
        return directed(distances.take, lambda pivot: table[:, pivot], len(table), threshold, batch, seed)
    if search == "random":
        order = np.random.default_rng(seed).permutation(len(table))
        if (within := np.flatnonzero(distances[order] < threshold)).size:
            return Found(int(order[within[0]]), float(distances[order[within[0]]]), int(within[0]) + 1)
    return exhaustive(distances)


def matching(quick: bool, examples: LabelledImages | None = None) -> Outputs:
    examples = examples or LabelledImages(*look_alikes(0, QUICK_LABELS if quick else LABELS, EACH))
    thumbnails, labels = [thumbnail(image) for image in examples.images], examples.labels
    rows, reductions = [], []
    for measure in MEASURES:
        queries = QuerySet.of(thumbnails, labels, MatchOptions(measure))
        library, everything = queries.library, np.arange(len(queries.library))
        close, certain = library.thresholds.close, library.thresholds.certain
        # The paper clusters all the references together, whatever their labels.
        paper = reduce(library.table, close, PAPER_BATCH)
        ours = centres_by_label(queries.table_of, library.labels, certain)
        runs = [("either", "all", everything, "exhaustive", np.nan, 1)]
        for settings, threshold, centres in (("ours", certain, ours), ("paper's", close, paper.centres)):
            for name, kept in (("all", everything), ("reduced", centres)):
                batch = scaled_batch(len(kept)) if settings == "ours" else PAPER_BATCH
                searches = ("random", "directed") if name == "all" else ("exhaustive", "random", "directed")
                runs += [(settings, name, kept, search, threshold, batch) for search in searches]
        if measure == "kl":
            runs.append(("paper's own ρ0", "all", everything, "directed", PAPER_THRESHOLD, PAPER_BATCH))
            errors, checked = zip(*(queries.outcome(everything, "directed", certain, m) for m in BATCHES), strict=True)
            series = [Series("errors", errors), Series("checked", checked)]
            yield Plot("batch", "Directed enumeration against M", "M", "%", BATCHES, series)
        for settings, name, kept, search, threshold, batch in runs:
            outcome = queries.outcome(kept, search, threshold, batch)
            rows.append((measure, settings, name, search, round(threshold, 3), len(kept), *outcome))
            yield None
        strays = np.not_equal(library.labels, np.take(library.labels, paper.centres[paper.clusters])).mean()
        shares = len(paper.centres) / len(library), paper.checked / max(1, paper.possible), strays
        reductions.append((measure, *(round(100 * share, 1) for share in shares)))
    yield Table("searches", HEADER, rows)
    yield Table("reduction", ["measure", "kept (%)", "checked (%)", "in another label's cluster (%)"], reductions)
    query_sets = {name: QuerySet.of(thumbnails, labels, MatchOptions(brightness=name)) for name in BRIGHTNESS}
    lights = [(name, each.outcome(each.library.kept, "exhaustive")[0]) for name, each in query_sets.items()]
    yield Table("brightness", ["brightness", "errors (%)"], lights)
