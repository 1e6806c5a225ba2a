"""Draws areas, lines and points as strokes. Coordinates are (x, y) from the outer corner of the first pixel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Literal

import numpy as np

from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import size_text
from treebrush.algorithms.objects.polygons import filled
from treebrush.formats.image import Image
from treebrush.formats.reading import MAX_SIDE, Damaged
from treebrush.formats.strokes.imported import ImportedStrokes, StrokeBuffer, numbered

CIRCLE_CORNERS = 256


@dataclass(frozen=True, eq=False)
class Shape:
    kind: Literal["area", "line", "points"]
    paths: Sequence[Array]  # each (n, 2); an area is what an odd number of them enclose
    name: str  # of its class; may be empty
    number: int | None = None
    colour: str | None = None
    plane: int = 0
    width: float = 1


def draw_shapes(
    path: Path, shapes: Sequence[Shape], image: Image, known: Mapping[int, str], beneath: Sequence[Shape] = ()
) -> ImportedStrokes:
    """An area takes the pixels whose centres it holds, as ImageJ and GDAL have it.

    The shapes `beneath` are drawn first, in classes that `shapes` name.
    """
    if not shapes:
        raise InputError(f"{path} holds no shapes with a class. Choose another file.")
    names = {shape.number: shape.name for shape in shapes[::-1] if shape.number and shape.name}
    taken = dict.fromkeys((shape.number for shape in shapes if shape.number), "")
    numbers = numbered(path, (shape.name for shape in shapes if not shape.number), {**taken, **known, **names})
    buffer, colours = StrokeBuffer(image.shape), {}
    for shape in (*beneath, *shapes):
        check_cancelled()
        number = shape.number or numbers[shape.name]
        names.setdefault(number, shape.name)
        if shape.colour:
            colours[number] = shape.colour
        if not 0 <= shape.plane < image.planes:
            raise InputError(
                f"{path} has a shape on plane {shape.plane + 1} but {image.name} has {image.planes}. "
                "Choose the shapes that were drawn on this image."
            )
        _draw(buffer, shape, number)
    return ImportedStrokes(buffer.strokes(), {number: name for number, name in sorted(names.items()) if name}, colours)


def overlaps(shape: Shape, image: Image) -> bool:
    """Whether its bounding box reaches the image."""
    points = np.concatenate(shape.paths)
    return bool((points.max(0) >= 0).all() and (points.min(0) <= image.shape[::-1]).all())


def check_inside(path: Path, shapes: Sequence[Shape], image: Image) -> None:
    for shape in shapes:
        if not overlaps(shape, image):
            x, y = shape.paths[0][0]
            raise InputError(
                f"{path} has a shape at ({x:g}, {y:g}) but {image.name} is {size_text(image.shape)}. "
                "Choose the shapes that were drawn on this image, in pixels."
            )


def ellipse(centre: Array, radii: Array | float) -> Array:
    angles = np.linspace(0, 2 * np.pi, CIRCLE_CORNERS, endpoint=False)
    return centre + radii * np.column_stack([np.cos(angles), np.sin(angles)])


def _draw(buffer: StrokeBuffer, shape: Shape, number: int) -> None:
    if not all((np.abs(points) < 100 * MAX_SIDE).all() for points in (*shape.paths, np.array(shape.width))):
        raise Damaged("a coordinate is out of all range")
    if shape.kind == "area":
        _fill(buffer, shape.plane, shape.paths, number)
        return
    for points in shape.paths:
        along = [points]
        for start, end in pairwise(points) if shape.kind == "line" else ():
            along.append(_steps(start, end, max(buffer.shape)))
            if shape.width > 1 and (start != end).any():
                side = (end - start)[::-1] * (1, -1) * shape.width / 2 / np.linalg.norm(end - start)
                _fill(buffer, shape.plane, [np.array([start + side, end + side, end - side, start - side])], number)
        for joint in points[1:-1] if shape.kind == "line" and shape.width > 1 else ():
            _fill(buffer, shape.plane, [ellipse(joint, shape.width / 2)], number)
        columns, rows = np.floor(np.concatenate(along)).astype(np.int64).T
        buffer.dot(shape.plane, rows, columns, number)


def _steps(start: Array, end: Array, reach: int) -> Array:
    """The line's point in each row or column, whichever it crosses more of, from 0 to `reach`."""
    axis = int(np.argmax(np.abs(end - start)))
    low, high = np.clip(np.ceil(np.sort([start[axis], end[axis]]) - 0.5), 0, reach)
    return start + (np.arange(low, high) + 0.5 - start[axis])[:, None] / (end - start)[axis] * (end - start)


def _fill(buffer: StrokeBuffer, plane: int, rings: Sequence[Array], number: int) -> None:
    for band, inside in filled(rings, buffer.shape):
        buffer.paint(plane, band.top, band.left, inside * np.uint16(number))
