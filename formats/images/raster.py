"""A file's samples as they are stored, with what the file says about them. Every format's module returns one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.formats.image import UNPLACED, GeoReference, PixelSize, Placement
from treebrush.formats.note import Note
from treebrush.formats.reading import Damaged
from treebrush.formats.value_calibration import ValueCalibration

Key: TypeAlias = tuple[slice, ...]
Pages: TypeAlias = Literal["channels", "slices", "frames"]
Colour: TypeAlias = Literal["values", "inverted", "rgb", "cmyk", "lab", "ycbcr"]


class Grid(Protocol):
    """An array, or something on disk that is sliced like one, with one slice for each axis."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    def __getitem__(self, key: Key, /) -> Array: ...


@dataclass(frozen=True, eq=False)
class Raster:
    levels: Sequence[Grid]  # full resolution first
    # A letter an axis: T, Z, C, Y, X; S for a pixel's samples; t, z for more of those; any other if the file is silent
    axes: str
    colour: Colour = "values"
    bits: int | None = None  # where fewer than the dtype's
    palettes: Array | None = None  # (1, n, 3), or one for each plane; a fourth column is opacity
    palette_is_display: bool = False  # a microscope's lookup table: the samples are the measurement
    alpha: Literal["no", "yes", "perhaps"] = "no"  # whether the last sample is opacity
    nodata: float | None = None
    nodata_colour: tuple[float, ...] = ()  # a value for each band, all of which a missing pixel has
    valid: "Raster | None" = None  # 0 where a pixel is missing
    orientation: int = 1  # as in EXIF
    lossy: bool = False
    channel_names: tuple[str, ...] = ()
    pixel_size: PixelSize | None = None
    frame_interval: float | None = None  # in seconds
    wavelengths: tuple[float, ...] = ()  # in nanometres
    geo: GeoReference | None = None
    note: Note | None = None
    parts: tuple[Path, ...] = ()
    sidecars: tuple[Path, ...] = ()
    placement: Placement = UNPLACED
    value_calibration: ValueCalibration | None = None
    flipped_in_fiji: bool = False
    caption_rows: int = 0
    remark: str = ""
    guessed: bool = False  # the axes and the colour, from the shape

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns, as stored."""
        return self.levels[0].shape[self.axes.index("Y")], self.levels[0].shape[self.axes.index("X")]


class WatchedFile:
    """A file that is opened anew for each read, so that it holds no handle and needs no lock."""

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        status = path.stat()
        self.size, self._changed = status.st_size, status.st_mtime_ns

    @property
    def path(self) -> Path:
        self.check()
        return self._path

    def check(self) -> None:
        status = self._path.stat()
        if (status.st_size, status.st_mtime_ns) != (self.size, self._changed):
            raise Damaged("it has changed since it was opened")

    def require(self, end: int) -> None:
        if end > self.size:
            raise Damaged(f"its header promises {end} bytes, but it has {self.size}")


@dataclass(frozen=True)
class RawGrid:
    """Uncompressed samples, one after another from `offset`."""

    file: WatchedFile
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    order: Literal["C", "F"] = "C"

    def __post_init__(self) -> None:
        self.file.require(self.offset + math.prod(map(int, self.shape)) * self.dtype.itemsize)

    def __getitem__(self, key: Key, /) -> Array:
        picks, native = picked(key, self.shape), self.dtype.newbyteorder("=")
        first = last = 0
        for pick, size in zip(picks, self.shape, strict=True):
            first, last = first * size + pick.start, last * size + (pick[-1] if pick else 0)
        shape = list(map(len, picks))
        if self.order == "F" or not 0 < math.prod(shape) == last - first + 1:
            # Mapped for this read alone: pages of a lasting map would count as memory in use.
            return np.array(
                np.memmap(self.file.path, self.dtype, "r", self.offset, self.shape, self.order)[key], native
            )
        # One run of the file is quicker read than faulted in page by page.
        run = np.empty(shape, self.dtype)
        with self.file.path.open("rb") as file:
            file.seek(self.offset + first * self.dtype.itemsize)
            if file.readinto(run.reshape(-1).view(np.uint8).data) < run.nbytes:
                raise Damaged("it ends too soon")
        return run.astype(native, copy=False)


def picked(key: Key, shape: Sequence[int]) -> list[range]:
    return [range(size)[part] for size, part in zip(shape, key, strict=True)]
