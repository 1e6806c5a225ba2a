"""The kinds that a mask's objects were sorted into, and the sorter as a model file holds it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from treebrush.algorithms.data.arrays import Array
from treebrush.formats.legend import Legend

if TYPE_CHECKING:
    from treebrush.algorithms.sorting.sorter import Sorter


@dataclass(frozen=True, eq=False)
class Kinds:
    numbers: Array  # one for each row of the object table; 0 for an object of a class that is not sorted
    legend: Legend

    def name(self, kind: int) -> str:
        return (self.legend.names.get(kind) or f"Kind {kind}") if kind else ""


@dataclass(frozen=True, eq=False)
class SavedSorter:
    arrays: Mapping[str, Array]
    description: str  # JSON
    legend: Legend

    @classmethod
    def of(cls, sorter: "Sorter", legend: Legend) -> "SavedSorter":
        arrays, values = sorter.to_plain()
        return cls(arrays, json.dumps(values), legend)

    @cached_property
    def sorter(self) -> "Sorter":
        """Raises if it is damaged."""
        from treebrush.algorithms.sorting.sorter import Sorter

        return Sorter.from_plain(self.arrays, json.loads(self.description))
