"""Gatan's DM3 and DM4. ncempy reads their tags, which say where the pixels lie."""

import re
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from treebrush.algorithms.data.errors import InputError, how_to_install
from treebrush.formats.images.raster import Raster, RawGrid, WatchedFile
from treebrush.formats.images.scenes import chosen_scene
from treebrush.formats.reading import Damaged
from treebrush.formats.units import converted, known_unit, seconds, stated_size

# By DigitalMicrograph's numbers for them. Its colours are four bytes, blue first.
DTYPES = {1: "<i2", 2: "<f4", 6: "u1", 7: "<i4", 9: "i1", 10: "<u2", 11: "<u4", 12: "<f8", 14: "u1", 8: "u1", 23: "u1"}
COLOURS = (8, 23)
IMAGE = re.compile(r"(\.ImageList\.([0-9]+))\.ImageData\.DataType")
THUMBNAIL = re.compile(r"\.Thumbnails\.[0-9]+\.ImageIndex")


def read_dm(path: Path, dataset: str | None) -> Raster:
    tags = _tags(path)
    thumbnails = {int(value) for name, value in tags.items() if THUMBNAIL.fullmatch(name)}
    listed = (found for found in map(IMAGE.fullmatch, tags) if found and int(found[2]) - 1 not in thumbnails)
    images = [found[1] for found in listed if f"{found[1]}.ImageData.Dimensions.2" in tags]  # and no spectra
    image = images[chosen_scene(path, [str(tags.get(f"{each}.Name") or "") for each in images], dataset)]
    data = f"{image}.ImageData"
    if (kind := int(tags[f"{data}.DataType"])) not in DTYPES:
        raise InputError(f"{path} holds complex numbers, as a Fourier transform does. Save it with real numbers.")
    numbers = list(takewhile(lambda at: f"{data}.Dimensions.{at}" in tags, count(1)))
    shape = tuple(int(tags[f"{data}.Dimensions.{at}"]) for at in reversed(numbers))
    (x, unit), (y, y_unit), (step, step_unit) = (
        (abs(float(tags.get(f"{axis}.Scale", 0))), str(tags.get(f"{axis}.Units") or ""))
        for axis in (f"{data}.Calibrations.Dimension.{at}" for at in (1, 2, 3))
    )
    interval = seconds(step, step_unit)
    third = "C" if step_unit.endswith("eV") else "T" if interval else "Z"
    axes = (third + "YX").rjust(len(shape), "Q")[-len(shape) :]
    z = converted(step, step_unit, unit) if third == "Z" else None
    size = stated_size(x, converted(y, y_unit, unit) or 0, unit, "Gatan", z) if known_unit(unit) else None
    file, offset, dtype = WatchedFile(path), int(tags[f"{data}.Data.arrayOffset"]), np.dtype(DTYPES[kind])
    if kind not in COLOURS:
        return Raster([RawGrid(file, offset, shape, dtype)], axes, pixel_size=size, frame_interval=interval)
    pixels = RawGrid(file, offset, (*shape, 4), dtype)[(slice(None),) * (len(shape) + 1)]
    return Raster([pixels[..., 2::-1]], f"{axes}S", "rgb", pixel_size=size, frame_interval=interval)


def _tags(path: Path) -> dict[str, Any]:
    try:
        from ncempy.io.dm import fileDM
    except ImportError as error:
        raise InputError(
            f"{path} is a DigitalMicrograph file, whose reader is under the GPL and so in the dm extra. "
            + how_to_install("dm")
        ) from error
    with path.open("rb") as stream:
        start = stream.read(12)
        if int.from_bytes(start[4:8] if start[3] == 3 else start[4:]) > path.stat().st_size:
            raise Damaged("it is shorter than its header says")
    with np.errstate(over="ignore"), fileDM(path) as file:  # it counts tags in bytes
        return file.allTags
