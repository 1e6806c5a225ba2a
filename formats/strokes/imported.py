"""Strokes from another file, and the buffer on which the readers collect them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from treebrush.algorithms.data.arrays import Labels
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region, size_text
from treebrush.algorithms.data.strokes import HIGHEST_CLASS, TILE, Strokes, Tile
from treebrush.algorithms.labels.value_map import numbers_for
from treebrush.formats.image import Image
from treebrush.formats.orientation import UPRIGHT, Orientation


@dataclass(frozen=True)
class ImportedStrokes:
    """`names` and `colours` hold only what the file tells. `planes` always has plane 0, and others if painted."""

    planes: dict[int, Strokes]
    names: dict[int, str] = field(default_factory=dict)
    colours: dict[int, str] = field(default_factory=dict)


class StrokeBuffer:
    """Sparse planes of class numbers, painted in place; later paint covers earlier."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self.shape = shape
        self._planes: defaultdict[int, dict[tuple[int, int], Labels]] = defaultdict(dict, {0: {}})

    def paint(self, plane: int, top: int, left: int, labels: Labels) -> None:
        """Zeros leave the buffer as it is, and what lies outside it is dropped."""
        region = Region(top, left, top + labels.shape[0], left + labels.shape[1])
        for part in region.within(self.shape).tiles(TILE):
            patch = labels[part.relative_to(region).slices]
            if patch.any():
                y, x = part.top // TILE * TILE, part.left // TILE * TILE
                inside = self._tile(plane, y, x)[part.top - y : part.bottom - y, part.left - x : part.right - x]
                np.copyto(inside, patch, casting="unsafe", where=patch != 0)

    def dot(self, plane: int, rows: Labels, columns: Labels, number: int) -> None:
        """Paints single pixels."""
        inside = (rows >= 0) & (rows < self.shape[0]) & (columns >= 0) & (columns < self.shape[1])
        rows, columns = rows[inside], columns[inside]
        cells = rows // TILE * self.shape[1] + columns // TILE
        order = np.argsort(cells)
        for group in np.split(order, np.flatnonzero(np.diff(cells[order])) + 1) if len(order) else ():
            y, x = int(rows[group[0]]) // TILE * TILE, int(columns[group[0]]) // TILE * TILE
            self._tile(plane, y, x)[rows[group] - y, columns[group] - x] = number

    def strokes(self) -> dict[int, Strokes]:
        return {
            plane: Strokes(self.shape, {corner: Tile(labels) for corner, labels in sorted(tiles.items())})
            for plane, tiles in sorted(self._planes.items())
        }

    def _tile(self, plane: int, top: int, left: int) -> Labels:
        tiles = self._planes[plane]
        if (top, left) not in tiles:
            tiles[top, left] = np.zeros((TILE, TILE), np.uint16)
        return tiles[top, left]


def turned_upright(planes: dict[int, Strokes], orientation: Orientation) -> dict[int, Strokes]:
    """Strokes that were drawn on a picture's stored pixels."""
    if orientation == UPRIGHT:
        return planes
    buffer = StrokeBuffer(orientation.other_shape(planes[0].shape))
    for plane, strokes in planes.items():
        for (y, x), tile in strokes.tiles.items():
            corners = orientation.upright_points(np.array([[x, y], [x + TILE, y + TILE]]), buffer.shape)
            left, top = corners.min(0).tolist()
            buffer.paint(plane, top, left, orientation.upright(tile.labels))
    return buffer.strokes()


def numbered(path: Path, names: Iterable[str], known: Mapping[int, str]) -> dict[str, int]:
    numbers = numbers_for(names, known)
    if max(numbers.values(), default=0) > HIGHEST_CLASS:
        raise InputError(f"{path} has more than {HIGHEST_CLASS} classes. Give the shapes of a class one name.")
    return numbers


def check_fit(path: Path, shape: tuple[int, int], planes: int, image: Image) -> None:
    if (shape, planes) == (image.shape, image.planes):
        return
    advice = "Paint on the image at its own size."
    if shape == image.shape:
        advice = "Save the strokes with a plane for each of the image's."
    elif shape == image.shape[::-1]:
        advice = "Turn the strokes to lie over the image as viewers show it."
    ours, theirs = size_text(shape, planes), size_text(image.shape, image.planes)
    raise InputError(f"{path} is {ours} but {image.name} is {theirs}. {advice}")


def plane_number(image: Image, time: int, depth: int) -> int:
    """Tools disagree on whether a plain stack runs in time or depth, so there either number counts."""
    return time * image.stack_shape[-1] + depth if image.stack_axes == "TZ" else time + depth
