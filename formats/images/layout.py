"""Sorts a raster's axes into planes, rows, columns and channels, and turns it upright."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region
from treebrush.formats.ground import map_pixel_size
from treebrush.formats.image import AmbiguousImage, Image, PixelSize, Reader, default_channel_names
from treebrush.formats.images.raster import Grid, Pages, Raster
from treebrush.formats.note import Note
from treebrush.formats.orientation import ORIENTATIONS, UPRIGHT, Orientation
from treebrush.formats.reading import check_extent, reading
from treebrush.formats.value_calibration import ValueCalibration

# Up to these sizes a file is decoded when it is opened, so that damage shows at once.
WHOLE_IMAGE_BYTES = 128 << 20
WHOLE_STACK_BYTES = 8 << 20
# No image is this narrow, so a last axis this short holds channels.
FEW_CHANNELS = 16
MOST_LIKELY_CHANNELS = 7  # more pages than this are more likely a stack


def ends_in_channels(shape: Sequence[int]) -> bool:
    return len(shape) > 2 and (shape[-1] <= 4 or shape[-1] <= min(FEW_CHANNELS, shape[-2] - 1, shape[-3] - 1))


def guess_axes(shape: Sequence[int], pages: Pages | None) -> str:
    """The axes of an array that does not name them; Q for those that its shape cannot tell."""
    # Of a cube of bands, the bands are the odd axis out, or else the shorter end.
    bands_last = len(shape) == 3 and shape[1] != shape[2] and (shape[0] == shape[1] or shape[2] < shape[0])
    channels_last = ends_in_channels(shape) or (pages == "channels" and bands_last)
    return ("YXS" if channels_last else "YX").rjust(len(shape), "Q")


def stored_image(raster: Raster, path: Path, pages: Pages | None) -> tuple[Image, bool]:
    """The raster's own samples as an upright image, and whether they are all in memory.

    `pages` counts only for an axis that has no name.
    """
    full = raster.levels[0]
    if len(raster.axes) != len(full.shape) or raster.axes.count("Y") != 1 or raster.axes.count("X") != 1:
        raise InputError(f"{path} holds an array of shape {full.shape}, which is no image. Choose another file.")
    if full.dtype.kind not in "biuf":
        raise InputError(f"{path} holds values of type {full.dtype}. Save it with real numbers.")
    axes = _settled_axes(raster, path, pages)
    sizes = {
        letter: math.prod(n for axis, n in zip(axes, full.shape, strict=True) if axis == letter) for letter in axes
    }
    (height, width), channels = raster.shape, sizes.get("C", 1)
    stack_axes = "".join(axis for axis in "TZ" if axis in axes)
    stack_shape = tuple(sizes[axis] for axis in stack_axes)
    check_extent(path, height, width, channels, math.prod(stack_shape))

    limit = WHOLE_STACK_BYTES if stack_axes else WHOLE_IMAGE_BYTES
    whole = isinstance(full, np.ndarray) or math.prod(full.shape) * full.dtype.itemsize <= limit
    grids = {1: full[(slice(None),) * len(axes)] if whole else full, **_pyramid(raster.levels, axes)}
    readers = {factor: _reader(grid, axes, path) for factor, grid in grids.items()}
    # A corner is enough to show a missing codec, or a header that lies about the size.
    dtype = readers[1](Region(0, 0, 1, 1), 0).dtype

    note = raster.note or Note()
    names = note.channel_names or raster.channel_names
    size = _pixel_size(raster, note)
    orientation = ORIENTATIONS.get(raster.orientation, UPRIGHT)
    if orientation.swapped:
        height, width, size = width, height, size and replace(size, x=size.y, y=size.x)
    if orientation != UPRIGHT:
        readers = {1: _upright(readers[1], (height, width), orientation)}
    defaults = default_channel_names(channels)
    names = tuple(names[at] or defaults[at] for at in range(channels)) if len(names) == channels else defaults
    geo = raster.geo or note.geo
    image = Image(path, (height, width), dtype, dtype, names, readers, False, stack_axes, stack_shape, size, geo)
    image = replace(image, parts=raster.parts, sidecars=raster.sidecars, placement=raster.placement)
    image = replace(image, orientation=orientation, flipped_in_fiji=raster.flipped_in_fiji)
    interval = (note.frame_interval or raster.frame_interval) if "T" in stack_axes else None
    wavelengths = raster.wavelengths if len(raster.wavelengths) == channels and all(raster.wavelengths) else ()
    image = replace(image, frame_interval=interval, wavelengths=wavelengths, remark=raster.remark)
    if orientation == UPRIGHT and 0 < raster.caption_rows < height:
        image = replace(image, caption_rows=raster.caption_rows)
    # An offset for the sign is only how the numbers are stored, so it is undone for class numbers too.
    calibration = raster.value_calibration
    return calibrated(image, calibration) if calibration and calibration.is_signed else image, whole


def calibrated(image: Image, calibration: ValueCalibration) -> Image:
    def read(stored: Reader, region: Region, plane: int) -> Array:
        return calibration.applied(stored(region, plane))

    readers = {factor: partial(read, reader) for factor, reader in image.readers.items()}
    dtype = calibration.table.dtype
    return replace(image, readers=readers, dtype=dtype, stored_dtype=dtype, value_calibration=calibration)


def _pixel_size(raster: Raster, note: Note) -> PixelSize | None:
    geo = raster.geo or note.geo
    # A mask that 0.1.0 wrote notes the size in the map's own unit, even in degrees.
    if note.pixel_size and not (geo and note.pixel_size.source == "GeoTIFF"):
        return note.pixel_size
    size = map_pixel_size(geo, raster.shape) if geo else None
    return size or (None if note.pixel_size else raster.pixel_size)


def _settled_axes(raster: Raster, path: Path, pages: Pages | None) -> str:
    """Only T, Z, C, Y and X, and a dash for any other axis of length 1."""
    shape = raster.levels[0].shape
    named = zip(raster.axes.replace("S", "C"), shape, strict=True)
    axes = [axis if size != 1 or axis in "YX" else "-" for axis, size in named]
    unknown = [at for at, axis in enumerate(axes) if axis not in "TZtzCYX-" or (axis in "TZ" and axis in axes[:at])]
    axes = [axis.upper() if axis in "tz" else axis for axis in axes]
    free = [axis for axis in "ZT" if axis not in axes]
    if unknown and "C" not in axes and (raster.palettes is None or raster.palette_is_display):
        shortest = min(unknown, key=shape.__getitem__)
        if pages == "channels" or len(unknown) > len(free):
            axes[shortest] = "C"
            unknown.remove(shortest)
        elif pages is None:
            question = f"{path} does not say whether its {shape[shortest]} pages are channels, slices or frames."
            choices = ("channels", "slices", "frames")
            raise AmbiguousImage(question, "pages", choices, int(shape[shortest] > MOST_LIKELY_CHANNELS))
    if len(unknown) > len(free):
        raise InputError(f"{path} has more axes ({raster.axes}) than time, depth and channels. Save a part of it.")
    if pages == "frames" and len(unknown) == 1:
        free.reverse()
    for at, axis in zip(reversed(unknown), free, strict=False):
        axes[at] = axis
    return "".join(axes)


def _pyramid(levels: Sequence[Grid], axes: str) -> dict[int, Grid]:
    """The levels that shrink rows and columns by one whole factor, and nothing else."""
    full, longest = levels[0], max((axes.index("Y"), axes.index("X")), key=levels[0].shape.__getitem__)
    pyramid = {}
    for level in levels[1:]:
        if len(level.shape) != len(axes) or level.dtype != full.dtype or 0 in level.shape:
            continue
        rough = full.shape[longest] / level.shape[longest]
        for factor in (2 ** round(math.log2(rough)), round(rough)):
            fits = (
                0 < big // max(factor, 1) <= small <= big // max(factor, 1) + 1 if axis in "YX" else small == big
                for axis, big, small in zip(axes, full.shape, level.shape, strict=True)
            )
            if factor > 1 and all(fits):
                pyramid[factor] = level
                break
    return pyramid


def _reader(grid: Grid, axes: str, path: Path) -> Reader:
    order = sorted(range(len(axes)), key=lambda at: "-TZYXC".index(axes[at]))
    stack = [at for at in order if axes[at] in "TZ"]
    dtype = np.dtype(np.uint8) if grid.dtype.kind == "b" else grid.dtype.newbyteorder("=")

    def read(region: Region, plane: int) -> Array:
        key = [slice(None)] * len(axes)
        key[axes.index("Y")], key[axes.index("X")] = region.slices
        for at in reversed(stack):
            plane, place = divmod(plane, grid.shape[at])
            key[at] = slice(place, place + 1)
        with reading(path):
            block = grid[tuple(key)]
        pixels = block.transpose(order).reshape(*region.shape, -1).astype(dtype, copy=False)
        pixels.flags.writeable = False
        return pixels

    return read


def _upright(stored: Reader, shape: tuple[int, int], orientation: Orientation) -> Reader:
    def read(region: Region, plane: int) -> Array:
        rows = range(shape[0])[:: -1 if orientation.flip_rows else 1][region.slices[0]]
        columns = range(shape[1])[:: -1 if orientation.flip_columns else 1][region.slices[1]]
        if orientation.swapped:
            rows, columns = columns, rows
        (top, bottom), (left, right) = sorted((rows[0], rows[-1])), sorted((columns[0], columns[-1]))
        return orientation.upright(stored(Region(top, left, bottom + 1, right + 1, region.step), plane))

    return read
