"""A file of labels as it is stored, before its values are given their classes."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.algorithms.data.arrays import Array, Labels
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.strokes import TILE, Strokes
from treebrush.algorithms.labels.meaning import Meaning, meaning_as_strokes
from treebrush.algorithms.labels.survey import Place, Survey
from treebrush.algorithms.labels.value_map import OTHER, ValueMap, as_text, class_table, name_key
from treebrush.formats.strokes.imported import ImportedStrokes, StrokeBuffer

CLASSLESS = "classless"  # stands for the shapes that have no class, among others that have one


class AmbiguousLabels(InputError):
    """The file can be read in several ways, and the user has to say which class each value is."""

    def __init__(self, path: object, meaning: Meaning, option: str = "--values") -> None:
        super().__init__(path, meaning, option)
        self.path, self.meaning, self.option = path, meaning, option

    def __str__(self) -> str:
        likely = as_text(self.meaning.values)
        quoted = f'"{likely}"' if " " in likely else likely
        other = f"{CLASSLESS}=NAME" if CLASSLESS in self.meaning.values else "classes to keep its numbers"
        return f"{self.path} {self.meaning.doubt}. Add {self.option} {quoted}, or {self.option} {other}."


@dataclass(frozen=True, eq=False)
class LabelFile:
    """Whole numbers on the planes of an image, in squares of TILE pixels. It is 0 where it has no square.

    `names` and `colours` are by value, and hold only what the file tells.
    """

    path: Path
    shape: tuple[int, int]
    planes: int
    tiles: Mapping[Place, Array]
    names: Mapping[int, str] = field(default_factory=dict)
    colours: Mapping[int, str] = field(default_factory=dict)
    is_classes: bool = False  # its format says that the values are classes, and that 0 is none
    is_shapes: bool = False  # it was drawn, so what lies outside is not painted

    @classmethod
    def of(cls, path: Path, strokes: ImportedStrokes, planes: int, is_shapes: bool) -> "LabelFile":
        height, width = shape = strokes.planes[0].shape
        tiles = {
            (plane, y, x): tile.labels[: height - y, : width - x]
            for plane, each in strokes.planes.items()
            for (y, x), tile in each.tiles.items()
        }
        return cls(path, shape, planes, tiles, strokes.names, strokes.colours, not is_shapes, is_shapes)

    @cached_property
    def survey(self) -> Survey:
        return Survey.of(self.tiles.items(), self.planes * self.shape[0] * self.shape[1])

    @property
    def has_classless(self) -> bool:
        return self.is_shapes and CLASSLESS in self.names.values()

    def meaning(self, pooled: Survey | None = None) -> Meaning:
        """What it most likely means as strokes. `pooled` is the survey of all the files that go with it."""
        if self.has_classless:
            return Meaning(values={CLASSLESS: 0}, doubt="has shapes without a class")
        meaning = Meaning() if self.is_classes else meaning_as_strokes(pooled or self.survey)
        if self.is_shapes and meaning.kind == "objects":
            return Meaning("objects", {**meaning.values, 0: 0}, "has a class for each shape, as objects would have")
        return Meaning() if self.is_shapes else meaning

    def strokes(self, values: ValueMap, known: Mapping[int, str]) -> ImportedStrokes:
        """With each value given its class. `known` is as for `read_strokes`."""
        held = self.survey.values
        try:
            table, names = class_table(held, values, self.names, known)
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from error
        buffer, unchanged = StrokeBuffer(self.shape), np.array_equal(table, held)
        for place in self._all_places() if table[held == 0].any() else self.tiles:
            check_cancelled()
            tile = self._tile(place)
            buffer.paint(*place, tile if unchanged else table[np.searchsorted(held, tile)])
        colours = {n: colour for n, colour in self.colours.items() if not values.keys() & {n, OTHER}}
        return ImportedStrokes(buffer.strokes(), names, colours)

    def under(self, strokes: Mapping[int, Strokes]) -> Iterator[tuple[Labels, Array]]:
        """Each square of these planes' strokes, and the values under it."""
        for plane, each in strokes.items():
            for (y, x), tile in each.tiles.items():
                values = self._tile((plane, y, x))
                yield tile.labels[: values.shape[0], : values.shape[1]], values

    def overview(self, longest_side: int) -> Array:
        """The fullest plane, thinned until neither side exceeds `longest_side`."""
        planes = Counter(plane for plane, _, _ in self.tiles)
        plane, step = max(planes, key=planes.__getitem__, default=0), -(-max(self.shape) // longest_side)
        thinned = np.zeros(Region.whole(self.shape, step).shape, np.int64)
        for (at, y, x), tile in self.tiles.items():
            if at == plane:
                part, row, column = tile[-y % step :: step, -x % step :: step], -(-y // step), -(-x // step)
                thinned[row : row + part.shape[0], column : column + part.shape[1]] = part
        return thinned

    def _all_places(self) -> Iterator[Place]:
        parts = list(Region.whole(self.shape).tiles(TILE))
        return ((plane, part.top, part.left) for plane in range(self.planes) for part in parts)

    def _tile(self, place: Place) -> Array:
        if place in self.tiles:
            return self.tiles[place]
        return np.zeros((min(TILE, self.shape[0] - place[1]), min(TILE, self.shape[1] - place[2])), np.uint8)


def check_names(values: ValueMap, files: Sequence[LabelFile]) -> None:
    """Refuses a map that lists a name which none of the files has. A number may well be absent."""
    held = {OTHER, *(name_key(name) for file in files for name in file.names.values())}
    if unknown := [key for key in values if isinstance(key, str) and name_key(key) not in held]:
        raise InputError(f"{files[0].path} has no value or class {unknown[0]!r}. Write the file's first: 255=Pore.")
