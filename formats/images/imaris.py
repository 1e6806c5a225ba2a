"""Imaris's IMS: HDF5 with a padded array for each level, time point and channel."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.formats.images.grids import BlockGrid
from treebrush.formats.images.hdf5 import check_dataset, open_hdf5
from treebrush.formats.images.raster import Grid, Key, Raster, WatchedFile
from treebrush.formats.units import nanometres, number, seconds, stated_size, typical_step

BLOCK_SIDE = 512
UNNAMED = "(name not specified)"


def is_imaris(file: Any) -> bool:
    return "DataSet/ResolutionLevel 0/TimePoint 0/Channel 0/Data" in file


def read_imaris(path: Path, file: Any) -> Raster:
    levels = [_level(path, file, f"DataSet/ResolutionLevel {at}") for at in range(len(file["DataSet"]))]
    frames, channels, *extent = levels[0].shape

    def stated(group: str, name: str) -> str:
        return _text(file.get(f"DataSetInfo/{group}"), name)

    x, y, z = (
        abs(number(stated("Image", f"ExtMax{axis}")) - number(stated("Image", f"ExtMin{axis}"))) / count
        for axis, count in enumerate(reversed(extent))
    )
    times: list[float] = []
    with suppress(ValueError):
        moments = [datetime.fromisoformat(stated("TimeInfo", f"TimePoint{at + 1}")) for at in range(frames)]
        times = [(moment - moments[0]).total_seconds() for moment in moments]
    emissions = (stated(f"Channel {at}", "LSMEmissionWavelength").removesuffix("nm") for at in range(channels))
    size = stated_size(x, y, stated("Image", "Unit") or "um", "Imaris", z if extent[0] > 1 else None)
    return Raster(
        levels,
        "TCZYX",
        channel_names=tuple(stated(f"Channel {at}", "Name").replace(UNNAMED, "") for at in range(channels)),
        wavelengths=tuple(nanometres(number(each), "nm") for each in emissions),
        pixel_size=None if x == y == 1 else size,  # which is what Imaris gives an image without a calibration
        frame_interval=seconds(typical_step(times)),
    )


def _level(path: Path, file: Any, name: str) -> Grid:
    first, watched = file[f"{name}/TimePoint 0/Channel 0"], WatchedFile(path)
    check_dataset(path, data := first["Data"])
    extent = (int(number(_text(first, f"ImageSize{axis}"))) or data.shape[at] for at, axis in enumerate("ZYX"))

    def decode(key: Key) -> Array:
        with open_hdf5(watched.path) as again:
            return again[f"{name}/TimePoint {key[0].start}/Channel {key[1].start}/Data"][key[2:]]

    # A chunk spans many slices, so it is decoded once for all of them.
    depth, *sides = data.chunks or (1, 1, 1)
    block = (1, 1, depth, *(side * max(1, BLOCK_SIDE // side) for side in sides))
    return BlockGrid((len(file[name]), len(first.parent), *extent), data.dtype, block, decode)


def _text(group: Any, name: str) -> str:
    """Imaris stores every value as an array of single characters."""
    value = b"" if group is None else group.attrs.get(name, b"")
    letters = (each if isinstance(each, bytes) else str(each).encode() for each in np.ravel(value).tolist())
    return b"".join(letters).decode(errors="replace").strip()
