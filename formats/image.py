"""An image that knows its axes, channels and pixel size, and is read by region."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region
from treebrush.formats.orientation import UPRIGHT, Orientation
from treebrush.formats.value_calibration import ValueCalibration

Reader: TypeAlias = Callable[[Region, int], Array]  # a region and a plane to (h, w, C)
TiffTag: TypeAlias = tuple[int, int, int, Any]  # code, TIFF data type, count, value
Transform: TypeAlias = tuple[float, float, float, float, float, float]
RGB_NAMES = ("Red", "Green", "Blue")


class AmbiguousImage(InputError):
    """The file can be read in several ways: call again with `option` set to one of `choices`.

    `question` is the message without the command line's option, for a dialog, which offers the choice at `likely`.
    """

    def __init__(self, question: str, option: str, choices: Sequence[str], likely: int = 0) -> None:
        super().__init__(question, option, tuple(choices), likely)
        self.question, self.option, self.choices, self.likely = question, option, tuple(choices), likely

    def __str__(self) -> str:
        return f"{self.question} Choose with --{self.option}: {', '.join(self.choices)}."


class AmbiguousScene(AmbiguousImage):
    """The choices are images of their own, such as stage positions. The window shows them, and a batch takes all."""


@dataclass(frozen=True)
class PixelSize:
    """A pixel's width, height and, in a volume, depth in `unit`; `source` says who measured it."""

    x: float
    y: float
    unit: str
    source: str
    z: float | None = None


@dataclass(frozen=True)
class GeoReference:
    """Where the image lies on a map.

    With `transform` = (a, b, c, d, e, f), the point (column, row), counted from the outer corner of the first
    pixel, lies at x = a column + b row + c and y = d column + e row + f. `tags` are the GeoTIFF's own.
    """

    transform: Transform
    epsg: int | None = None
    tags: tuple[TiffTag, ...] = ()

    def to_map(self, points: ArrayLike) -> Array:
        """(..., 2) columns and rows to map x and y."""
        matrix = np.reshape(self.transform, (2, 3))
        return np.asarray(points, float) @ matrix[:, :2].T + matrix[:, 2]

    def to_pixels(self, points: ArrayLike) -> Array:
        """(..., 2) map x and y to columns and rows."""
        matrix = np.reshape(self.transform, (2, 3))
        return (np.asarray(points, float) - matrix[:, 2]) @ np.linalg.inv(matrix[:, :2]).T


@dataclass(frozen=True)
class ZarrAxis:
    letter: str
    scale: float
    translation: float
    unit: str | None


@dataclass(frozen=True)
class VoxelSpace:
    """Where a scan's voxels lie: from (column, row, slice, 1) to right, anterior and superior, as in NIfTI."""

    affine: tuple[float, ...]  # three rows of four
    unit: str | None
    # How the file itself put it, since viewers differ in which of its fields they trust.
    nifti_header: bytes = b""
    nrrd_space: str = ""

    @classmethod
    def of(cls, matrix: Array, unit: str | None, nifti_header: bytes = b"", nrrd_space: str = "") -> "VoxelSpace":
        return cls(tuple(np.ravel(matrix[:3] + 0.0).tolist()), unit, nifti_header, nrrd_space)

    @property
    def matrix(self) -> Array:
        return np.array((*self.affine, 0, 0, 0, 1), float).reshape(4, 4)


@dataclass(frozen=True)
class Placement:
    """What else tells other programs where the image lies. Exports in the same format repeat it."""

    tiff_tags: tuple[TiffTag, ...] = ()  # control points, or a sensor model
    zarr_axes: tuple[ZarrAxis, ...] = ()
    voxels: VoxelSpace | None = None


UNPLACED = Placement()


@dataclass(frozen=True, eq=False)
class Image:
    """Planes of (H, W, C) pixels. A stack's axes are "Z", "T" or "TZ"; its planes count along the last first.

    `dtype` is what `read` returns: float32 where pixels can be missing. `stored_dtype` is the file's own, and
    tells the range of the values.
    """

    path: Path | None
    shape: tuple[int, int]
    dtype: np.dtype[Any]
    stored_dtype: np.dtype[Any]
    channel_names: tuple[str, ...]
    readers: Mapping[int, Reader] = field(repr=False)  # by downsampling factor
    is_rgb: bool = False
    stack_axes: str = ""
    stack_shape: tuple[int, ...] = ()
    pixel_size: PixelSize | None = None
    geo: GeoReference | None = None
    parts: tuple[Path, ...] = ()  # files that hold its pixels besides `path`
    orientation: Orientation = UPRIGHT  # how the file's pixels were turned to give these
    flipped_in_fiji: bool = False  # Bio-Formats, and so Fiji and QuPath, show an MRC file's last row at the top
    sidecars: tuple[Path, ...] = ()  # files that describe it
    placement: Placement = UNPLACED
    value_calibration: ValueCalibration | None = None  # what `read` has applied to the file's samples
    as_of: str | None = None  # the release as of which it was read, if not this one
    frame_interval: float | None = None  # in seconds, where it has frames and its file says
    wavelengths: tuple[float, ...] = ()  # of each band's centre in nanometres, where its file gives them all
    caption_rows: int = 0  # of the strip that a microscope says it wrote at the bottom
    remark: str = ""  # on what is amiss with it, though it can be read

    @classmethod
    def from_array(
        cls,
        array: ArrayLike,
        path: Path | None = None,
        *,
        channel_names: Sequence[str] | None = None,
        is_rgb: bool | None = None,
        stack_axes: str = "",
        pixel_size: PixelSize | None = None,
        geo: GeoReference | None = None,
    ) -> "Image":
        """From (H, W) or (H, W, C), after one more axis for each of `stack_axes`. Three uint8 channels are RGB."""
        pixels, depth = np.asarray(array), len(stack_axes)
        if pixels.ndim - depth not in (2, 3) or pixels.size == 0 or pixels.dtype.kind not in "biuf":
            raise InputError(f"An image is (H, W) or (H, W, C) real numbers, not {pixels.shape} of {pixels.dtype}.")
        dtype = np.dtype(np.uint8) if pixels.dtype.kind == "b" else pixels.dtype.newbyteorder("=")
        height, width = pixels.shape[depth : depth + 2]
        planes = pixels.astype(dtype, copy=False).reshape(math.prod(pixels.shape[:depth]), height, width, -1)
        planes.flags.writeable = False
        channels = planes.shape[-1]
        is_rgb = channels == 3 and pixels.dtype == np.uint8 if is_rgb is None else is_rgb
        return cls(
            path,
            (height, width),
            dtype,
            dtype,
            tuple(channel_names or default_channel_names(channels, is_rgb)),
            {1: lambda region, plane: planes[plane][region.slices]},
            is_rgb,
            stack_axes,
            pixels.shape[:depth],
            pixel_size,
            geo,
        )

    @property
    def name(self) -> str:
        """What a message calls the image."""
        return self.path.name if self.path else "the image"

    @property
    def files(self) -> tuple[Path, ...]:
        """What an export must not replace."""
        return tuple(filter(None, (self.path, *self.parts, *self.sidecars)))

    @property
    def fiji_orientation(self) -> Orientation:
        """How the pixels that Fiji and QuPath show are turned to give these."""
        return Orientation(flip_rows=True) if self.flipped_in_fiji else self.orientation

    @property
    def depth(self) -> int:
        """The slices in each volume."""
        return self.stack_shape[-1] if self.stack_axes.endswith("Z") else 1

    @property
    def planes(self) -> int:
        return math.prod(self.stack_shape)

    @property
    def levels(self) -> tuple[int, ...]:
        """The pyramid's downsampling factors, from 1 up."""
        return tuple(sorted(self.readers))

    def read(self, region: Region | None = None, plane: int = 0) -> Array:
        """(h, w, C) pixels, NaN where missing; they may be read-only. Any thread may call.

        With a step above 1, they come from the coarsest pyramid level that is fine enough.
        """
        region = (region or Region.whole(self.shape)).within(self.shape)
        if not 0 <= plane < self.planes:
            raise IndexError(f"{self.name} has no plane {plane}.")
        if not region.size:
            return np.empty((*region.shape, len(self.channel_names)), self.dtype)
        factor = max(level for level in self.readers if level <= region.step)
        if factor == 1:
            return self.readers[1](region, plane)
        # A level's size may have been rounded down, so the last row and column may be missing from it.
        rows = np.minimum(np.arange(region.top, region.bottom, region.step), self.shape[0] - factor) // factor
        columns = np.minimum(np.arange(region.left, region.right, region.step), self.shape[1] - factor) // factor
        step = region.step // factor
        coarse = Region(int(rows[0]), int(columns[0]), int(rows[-1]) + 1, int(columns[-1]) + 1, step)
        pixels = self.readers[factor](coarse, plane)
        return pixels.take((rows - coarse.top) // step, 0).take((columns - coarse.left) // step, 1)

    def overview(self, longest_side: int, plane: int = 0) -> Array:
        """The whole plane, thinned until neither side exceeds `longest_side`."""
        return self.read(Region.whole(self.shape, math.ceil(max(self.shape) / longest_side)), plane)


def default_channel_names(count: int, is_rgb: bool = False) -> tuple[str, ...]:
    if is_rgb:
        return RGB_NAMES
    return ("Grey",) if count == 1 else tuple(f"Channel {number}" for number in range(1, count + 1))
