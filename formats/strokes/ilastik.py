"""ilastik's pixel classification projects. Only text and numbers are read, never the pickled classifier."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import unquote, urlsplit

import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.strokes import Strokes
from treebrush.formats.atomic import PathLike
from treebrush.formats.image import Image
from treebrush.formats.images.opening import read_raster
from treebrush.formats.orientation import ORIENTATIONS, UPRIGHT
from treebrush.formats.reading import Damaged, check_chunk, check_extent, reading
from treebrush.formats.strokes.imported import ImportedStrokes, StrokeBuffer, check_fit, turned_upright
from treebrush.resources.colours import to_hex

INNER_PATH = re.compile(r"(.*?\.(?:h5|hdf5|ilp|zarr))[/\\](.+)", re.I)
# These releases saved this workflow's blocks of labels with the axes txyzc, and did not say so.
REORDERING_RELEASES = ("1.3.3", "1.3.3post1")
REORDERING_WORKFLOW = "Object Classification (from pixel classification)"


@dataclass(frozen=True)
class IlastikImage:
    """One of a project's images, with its strokes.

    `path` is the project itself where that holds the image. If no file was found, it is what the project says.
    """

    name: str
    path: Path
    dataset: str | None
    plane_count: int
    planes: dict[int, Strokes]
    upright: bool = True  # False if the image could not be read, so that its strokes still lie on the stored pixels


@dataclass(frozen=True)
class IlastikProject:
    lanes: tuple[IlastikImage, ...]
    names: dict[int, str]
    colours: dict[int, str]


def read_ilastik(path: PathLike) -> IlastikProject:
    """With the strokes on the upright images."""
    project = _as_stored(Path(path))
    return replace(project, lanes=tuple(map(_upright, project.lanes)))


def _upright(lane: IlastikImage) -> IlastikImage:
    if lane.dataset is None and any(strokes.tiles for strokes in lane.planes.values()):
        with suppress(InputError), reading(lane.path):  # a missing image is reported when it is shown
            orientation = ORIENTATIONS.get(read_raster(lane.path, None, None).orientation, UPRIGHT)
            return replace(lane, planes=turned_upright(lane.planes, orientation))
        return replace(lane, upright=False)
    return lane


def _as_stored(path: Path) -> IlastikProject:
    from treebrush.formats.images.hdf5 import open_hdf5

    with reading(path), open_hdf5(path) as file:
        if "PixelClassification/LabelSets" not in file or "Input Data/infos" not in file:
            raise InputError(f"{path} is not an ilastik pixel classification project. Choose one that is.")
        work, infos = file["PixelClassification"], file["Input Data/infos"]
        release, workflow = (_text(file[key]) if key in file else "" for key in ("ilastikVersion", "workflowName"))
        reordered = release in REORDERING_RELEASES and workflow == REORDERING_WORKFLOW
        lanes = [
            _lane(path, infos[key]["Raw Data"], work["LabelSets"].get(f"labels{index:03}", {}), reordered)
            for index, key in enumerate(sorted(infos))
        ]
        names = [name.decode(errors="replace") for name in _list(path, work, "LabelNames")]
        colours = [to_hex(tuple(colour[:3].astype(np.uint8))) for colour in _list(path, work, "LabelColors")]
        return IlastikProject(tuple(lanes), dict(enumerate(names, 1)), dict(enumerate(colours, 1)))


def read_ilastik_strokes(path: Path, image: Image) -> ImportedStrokes:
    """Of the lane whose file is named as the image is, or else of the only lane, on the stored pixels."""
    project = _as_stored(path)
    lanes = [lane for lane in project.lanes if lane.path.name == image.name]
    lanes = lanes or [lane for lane in project.lanes if Path(image.name).stem in (lane.name, lane.path.stem)]
    lanes = lanes or list(project.lanes)
    if len(lanes) > 1 and image.path:
        lanes = [lane for lane in lanes if lane.path.resolve() == image.path.resolve()]
    if len(lanes) != 1:
        listed = ", ".join(lane.name for lane in project.lanes) or "no images"
        raise InputError(f"{path} has {listed}, and none is clearly {image.name}. Open it as a project instead.")
    check_fit(path, lanes[0].planes[0].shape, lanes[0].plane_count, image)
    return ImportedStrokes(lanes[0].planes, project.names, project.colours)


def _lane(path: Path, info: Any, blocks: Any, reordered: bool) -> IlastikImage:
    from treebrush.formats.images.hdf5 import tagged_axes

    if "axistags" not in info or "shape" not in info:
        raise InputError(f"{path} does not record its images' axes and sizes. Save it with a current ilastik.")
    source, axes = _source(path, info), tagged_axes(info["axistags"][()])
    turn = str.maketrans("XY", "YX") if _is_turned(*source, axes) else {}
    axes = axes.translate(turn)
    sizes = dict.fromkeys("TZ", 1) | dict(zip(axes, _array(path, info["shape"]).tolist(), strict=True))
    check_extent(path, sizes["Y"], sizes["X"], planes=sizes["T"] * sizes["Z"])
    buffer = StrokeBuffer((sizes["Y"], sizes["X"]))
    for block in blocks.values():
        order = "TXYZC".translate(turn) if block.ndim == 5 and (reordered or len(axes) < 5) else axes
        order = tagged_axes(block.attrs["axistags"]).translate(turn) if "axistags" in block.attrs else order
        starts = map(int, re.findall(r"(\d+):", np.asarray(block.attrs["blockSlice"], str).item()))
        corner = dict.fromkeys("TZ", 0) | dict(zip(order, starts, strict=True))
        order += "".join(axis for axis in "TZC" if axis not in order)
        labels = _array(path, block)
        labels = labels.reshape(labels.shape + (1,) * (5 - labels.ndim)).transpose([order.index(a) for a in "TZYXC"])
        if any(corner[axis] + labels.shape[at] > sizes[axis] for at, axis in enumerate("TZYX")):
            raise Damaged("it has strokes outside their image")
        for time, depth in np.ndindex(labels.shape[:2]):
            plane = (corner["T"] + time) * sizes["Z"] + corner["Z"] + depth
            buffer.paint(plane, corner["Y"], corner["X"], labels[time, depth, ..., 0])
    return IlastikImage(_text(info["nickname"]), *source, sizes["T"] * sizes["Z"], buffer.strokes())


def _is_turned(file: Path, dataset: str | None, axes: str) -> bool:
    """A project names a bare array's axes itself, and may call x what we read as y. Pictures have only one reading."""
    from treebrush.formats.images.hdf5 import dataset_axes, open_hdf5

    ours = None
    if dataset and file.suffix.lower() != ".zarr":
        with suppress(OSError, KeyError), open_hdf5(file) as opened:  # a missing image is reported when it is read
            ours = dataset_axes(opened[dataset]) or "YX"
    elif file.suffix.lower() == ".npy":
        ours = "YX"
    return ours is not None and (ours.index("Y") < ours.index("X")) != (axes.index("Y") < axes.index("X"))


def _source(project: Path, info: Any) -> tuple[Path, str | None]:
    if _text(info["location"]) == "ProjectInternal":
        inner = _text(info["inner_path"]) if "inner_path" in info else None
        return project, inner or f"Input Data/local_data/{_text(info['datasetId'])}"
    recorded = _text(info["filePath"])
    if recorded.startswith("file:"):  # an OME-Zarr
        address = urlsplit(recorded)
        server = f"//{address.netloc}" if address.netloc not in ("", "localhost") else ""
        recorded = server + re.sub(r"^/(?=[A-Za-z]:)", "", unquote(address.path)).rstrip("/")
    inside = INNER_PATH.fullmatch(recorded)
    file = PureWindowsPath(inside[1] if inside else recorded)  # which splits at either slash
    # A project that came from another computer has its images beside it, if anywhere.
    tails = [project.parent.joinpath(*file.parts[start:]) for start in range(bool(file.anchor), len(file.parts))]
    # Windows would log in to whichever server a shared project names.
    candidates = tails if file.drive.startswith("\\\\") else [project.parent / file.as_posix(), *tails]
    # Unlike Path.exists, this takes a forbidden folder or an overlong name for a no.
    # ilastik paints on one level of a pyramid, by default the coarsest.
    inner, level = inside[2] if inside else "", _text(info["working_scale"]) if "working_scale" in info else ""
    named = not level or file.suffix.lower() != ".zarr" or f"/{inner}".endswith(f"/{level}")
    dataset = inner if named else f"{inner}/{level}".strip("/")
    return next(filter(os.path.exists, candidates), candidates[0]), dataset or None


def _list(path: Path, group: Any, name: str) -> list[Any]:
    empty = name not in group or group[name].attrs.get("isEmpty", False)
    return [] if empty else list(_array(path, group[name]))


def _array(path: Path, dataset: Any) -> Array:
    check_chunk(path, dataset.shape, dataset.dtype.itemsize)
    return dataset[()]


def _text(dataset: Any) -> str:
    value = dataset[()]
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
