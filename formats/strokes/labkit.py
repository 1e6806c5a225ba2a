"""Labkit's .labeling: JSON that lists each class's pixels as (x, y), then z and t if there are any."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from treebrush.formats.image import Image
from treebrush.formats.strokes.imported import ImportedStrokes, StrokeBuffer, check_fit, numbered
from treebrush.resources.colours import to_hex, to_rgb


def read_labkit(path: Path, image: Image, known: Mapping[int, str]) -> ImportedStrokes:
    # On Windows, Labkit writes "µm" and the names in a code page that it does not name. Escapes keep the names apart.
    document = json.loads(path.read_text("utf-8-sig", errors="surrogateescape"), object_pairs_hook=_legible_keys)
    corner = np.array(document["interval"]["min"], np.int64)
    width, height, *stack = (np.array(document["interval"]["max"], np.int64) - corner + 1).tolist()
    check_fit(path, (height, width), int(np.prod(stack)), image)
    numbers, buffer = numbered(path, document["labels"], known), StrokeBuffer(image.shape)
    for name, pixels in document["labels"].items():
        columns, rows, *places = (np.array(pixels, np.int64).reshape(len(pixels), len(corner)) - corner).T
        planes = np.ravel_multi_index(places[::-1], stack[::-1]) if stack else np.zeros_like(rows)
        for plane in np.unique(planes):
            buffer.dot(int(plane), rows[planes == plane], columns[planes == plane], numbers[name])
    colours = {name: to_hex(to_rgb(colour)) for name, colour in document.get("colors", {}).items()}
    return ImportedStrokes(
        buffer.strokes(),
        {numbers[name]: name.strip() for name in reversed(document["labels"])},
        {numbers[name]: colours[name] for name in document["labels"] if name in colours},
    )


def _legible_keys(members: list[tuple[str, Any]]) -> dict[str, Any]:
    return {key.encode(errors="surrogateescape").decode(errors="backslashreplace"): value for key, value in members}
