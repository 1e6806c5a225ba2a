"""Tables, plots and grids of pictures as plain values, for tuning and the studies to return."""

from collections.abc import Sequence
from dataclasses import dataclass

from treebrush.algorithms.data.arrays import Array


@dataclass(frozen=True)
class Table:
    name: str  # part of a file name
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


@dataclass(frozen=True, eq=False)
class Series:
    label: str
    values: Sequence[float] | Array


@dataclass(frozen=True, eq=False)
class Plot:
    """Curves over numbers, or bars over names."""

    name: str
    title: str
    x_label: str
    y_label: str
    x: Sequence[float] | Sequence[str]
    series: Sequence[Series]
    baseline: tuple[str, float] | None = None  # a level line and its label
    log_y: bool = False

    @property
    def table(self) -> Table:
        header = [self.x_label, *(f"{series.label}: {self.y_label}" for series in self.series)]
        return Table(self.name, header, list(zip(self.x, *(series.values for series in self.series), strict=True)))


@dataclass(frozen=True, eq=False)
class Pictures:
    """A grid of images, each (H, W) labels from 0 or (H, W, 3) colours from 0 to 1."""

    name: str
    titles: Sequence[str]  # one for each column
    rows: Sequence[Sequence[Array]]
