"""NRRD, with its header attached or detached, through pynrrd. Voxels keep their stored order."""

from pathlib import Path, PureWindowsPath
from typing import Any

import nrrd
import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.errors import InputError
from treebrush.formats.image import Placement, VoxelSpace
from treebrush.formats.images.raster import Grid, Raster, RawGrid, WatchedFile
from treebrush.formats.note import NOTE_KEY, Note
from treebrush.formats.reading import check_chunk
from treebrush.formats.units import converted, known_unit, seconds, stated_size

SPATIAL = ("domain", "space")
FLAT = "2"  # stands for a nameless space of two dimensions
UNSTATED = ("???", "none")
# How each space's axes lie to right, anterior and superior. ITK takes any other space for the first.
SIGNS = {
    "left-posterior-superior": (-1, -1, 1),
    "right-anterior-superior": (1, 1, 1),
    "left-anterior-superior": (-1, 1, 1),
}


def signs_of(space: str) -> Array:
    words = space.lower().removesuffix("-time")
    found = (signs for name, signs in SIGNS.items() if words in (name, _initials(name), _initials(name) + "t"))
    return np.array(next(found, (-1, -1, 1)))[:, None]


def data_file(path: Path) -> Path | None:
    """Returns the file beside a detached header that holds its voxels."""
    with path.open("rb") as file:
        return _data_file(path, nrrd.read_header(file))


def read_nrrd(path: Path) -> Raster:
    with path.open("rb") as file:
        header = nrrd.read_header(file)
        data = _data_file(path, header)
        grid = _grid(path, header, file, data)
    count = len(grid.shape)
    directions = [None if np.isnan(each).any() else each for each in header.get("space directions", [[np.nan]] * count)]
    axes = _axes(header, directions, grid.dtype)
    spatial = [axes.index(axis) for axis in "XYZ" if axis in axes]
    spacings = np.nan_to_num(header.get("spacings", np.zeros(count))).tolist()
    units = header.get("units", [""] * count)
    matrix, placed = np.eye(3, 4), all(directions[at] is not None for at in spatial)
    for column, at in enumerate(spatial):
        vector = np.asarray(directions[at])[:3] if placed else np.eye(3)[column] * (spacings[at] or 1)
        matrix[: len(vector), column] = vector
    origin = np.nan_to_num(header.get("space origin", ()))[:3]
    matrix[: len(origin), 3] = origin
    spellings = [*header.get("space units", [""])[:1]] * 3 if placed else [units[at] for at in spatial]
    unit = known_unit(spellings[0]) if placed or spacings[spatial[0]] else None
    lengths = zip(np.linalg.norm(matrix[:, :3], axis=0).tolist(), spellings, spatial, strict=False)
    x, y, *z = (converted(length, spelling, unit or "") or 0 for length, spelling, _ in lengths)
    space, time = header.get("space", ""), axes.find("T")
    kinds = [kind.lower() for kind in header.get("kinds", ())]
    is_rgb = axes[0] == "S" and (any("rgb" in kind or "color" in kind for kind in kinds) or grid.dtype == np.uint8)
    flat = int(header.get("space dimension", 3 if placed else len(spatial))) == 2
    return Raster(
        [grid],
        axes[::-1],
        "rgb" if is_rgb and grid.shape[-1] in (3, 4) else "values",
        alpha="yes" if "rgba-color" in kinds else "no",
        pixel_size=stated_size(x, y, unit or "", "NRRD", *z),
        frame_interval=seconds(spacings[time], units[time]) if time >= 0 else None,
        note=Note.from_json(header[NOTE_KEY]) if NOTE_KEY in header else None,
        parts=(data,) if data else (),
        sidecars=(path,) if data else (),
        placement=Placement(voxels=VoxelSpace.of(matrix * signs_of(space), unit, nrrd_space=FLAT if flat else space)),
        guessed=not kinds,
    )


def _initials(name: str) -> str:
    return "".join(word[0] for word in name.split("-"))


def _data_file(path: Path, header: Any) -> Path | None:
    """Only its name counts, so that a header can neither go stale when it is moved nor point to any file it likes."""
    if not (name := header.get("data file", header.get("datafile"))):
        return None
    if "%" in name or name.startswith("LIST"):
        raise InputError(f"{path} lists many files of voxels. Open their folder as a stack, or save it as one .nrrd.")
    return path.with_name(PureWindowsPath(name).name)


def _grid(path: Path, header: Any, file: Any, data: Path | None) -> Grid:
    shape, dtype = tuple(header["sizes"].tolist()[::-1]), nrrd.reader._determine_datatype(header)
    if len(shape) < 2:
        raise InputError(f"{path} holds an array of shape {shape}, which is no image. Choose another file.")
    if header["encoding"] == "raw" and not any(value for field, value in header.items() if field.endswith("skip")):
        return RawGrid(WatchedFile(data or path), 0 if data else file.tell(), shape, dtype)
    check_chunk(path, shape, dtype.itemsize)
    fields = {name: value for name, value in header.items() if name not in ("data file", "datafile")}
    return nrrd.read_data(fields | ({"data file": data.name} if data else {}), file, str(path), "C")


def _axes(header: Any, directions: list[Any], dtype: np.dtype[Any]) -> str:
    """From the fastest. Where the header names no kinds, a first axis of up to four holds a pixel's samples."""
    sizes, letters, free = header["sizes"].tolist(), "", iter("XYZT")
    placed = any(each is not None for each in directions)
    for at, kind in enumerate(kind.lower() for kind in header.get("kinds", ["???"] * len(sizes))):
        if "time" in (kind, *header.get("labels", ())[at : at + 1]):
            letters += "T"
        elif directions[at] is not None or (kind in SPATIAL and not (placed and len(sizes) > 3)):
            letters += next(free, "Q")
        elif kind in UNSTATED and not placed:
            letters += "S" if at == 0 and len(sizes) > 2 and sizes[0] <= 4 else next(free, "Q")
        else:  # a list may be a film or a set of contrasts
            letters += "Q" if kind in ("list", *UNSTATED, *SPATIAL) else "C" if at else "S"
    return letters
