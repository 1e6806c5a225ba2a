"""A review's rows and their orders, which the batch's own thread works out so that sorting takes no time."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.formats.name_patterns import natural_order
from treebrush.project.batches.review import DIAMETER, SHARE, ImageResult, Quantity, Review, figure_text

MOST_FIGURES = 24
OVERLAY, FILE, STATUS, DOUBT, FIRST_FIGURE = range(5)


@dataclass(frozen=True, eq=False)
class Listing:
    review: Review
    quantities: Sequence[Quantity]  # of the columns of figures
    ranks: Array  # (columns, images), ascending; those of the status are the batch's
    places: Mapping[str, int]  # by label
    longest_label: str

    @classmethod
    def of(cls, review: Review) -> "Listing":
        images, quantities = review.images, [each for each in review.quantities if each[1] != DIAMETER][:MOST_FIGURES]
        urgencies = [each.urgency for each in images]
        columns: list[Sequence[Any]] = [urgencies, [natural_order(each.label) for each in images]]
        columns += [[each.state for each in images], urgencies]
        columns += [[-1 if math.isnan(value := each.mean(*at)) else value for each in images] for at in quantities]
        columns.append([each.flags for each in images])
        places = {each.label: at for at, each in enumerate(images)}
        return cls(review, quantities, np.array(list(map(ranks_of, columns))), places, max(places, key=len))

    @property
    def header(self) -> list[str]:
        name = self.review.legend.name
        titles = (
            f"{name(number)}\n{'share' if measure == SHARE else 'objects'}" for number, measure in self.quantities
        )
        return ["Overlay", "File", "Status", "Doubt", *titles, "Flags"]

    def text(self, image: ImageResult, column: int) -> str:
        """Return a cell, but for the overlay and the status."""
        if column == FILE:
            return image.label
        if column == DOUBT:
            return "" if math.isnan(image.doubt) else f"{image.doubt:.2f}"
        if (at := column - FIRST_FIGURE) < len(self.quantities):
            return figure_text(image.mean(*self.quantities[at]), self.quantities[at][1])
        return " ".join(image.flags)


def ranks_of(keys: Sequence[Any]) -> Array:
    """Return each key's place among the distinct ones."""
    order, ranks = sorted(range(len(keys)), key=keys.__getitem__), np.zeros(len(keys), int)
    ranks[order[1:]] = np.cumsum([keys[at] != keys[before] for before, at in pairwise(order)])
    return ranks
