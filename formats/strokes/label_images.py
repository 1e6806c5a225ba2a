"""Image files whose pixels say a class: by their value, their palette index or their colour."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.strokes import TILE
from treebrush.algorithms.labels.meaning import DARKEST_GREY
from treebrush.algorithms.labels.survey import NO_DATA, Place, Survey
from treebrush.formats.atomic import PathLike
from treebrush.formats.image import Image
from treebrush.formats.images.appearance import is_nodata
from treebrush.formats.images.layout import stored_image
from treebrush.formats.images.opening import read_raster
from treebrush.formats.images.raster import Raster
from treebrush.formats.reading import check_piece, reading
from treebrush.formats.strokes.adjacency import ValueAdjacency
from treebrush.formats.strokes.imported import check_fit, numbered
from treebrush.formats.strokes.label_file import LabelFile
from treebrush.formats.strokes.painting import as_known, painted_classes
from treebrush.formats.strokes.voxel_order import in_order_of
from treebrush.resources.colours import EARLIER_BLUE, LISTED, class_colour, to_hex

BLOCK = 2048
LARGEST_VALUE = 2**53  # beyond it, floats skip whole numbers
MOST_FRINGE_GREYS = 12
OWN_COLOURS = 7  # of the default colours; the later ones include pure colours that anyone might pick


@dataclass(frozen=True, eq=False)
class Mask:
    """`image` has one channel of the file's whole numbers, with NO_DATA for none, and reads a large file by region."""

    image: Image
    names: dict[int, str]
    colours: dict[int, str]
    is_classes: bool = False  # we wrote it, so its values are classes and 0 is none

    @cached_property
    def labels(self) -> Array:
        """All of it: (H, W), after the stack's axes if it has any."""
        planes = [self.image.read(plane=plane)[..., 0] for plane in range(self.image.planes)]
        return np.stack(planes).reshape(*self.image.stack_shape, *self.image.shape) if planes[1:] else planes[0]

    @cached_property
    def survey(self) -> Survey:
        planes = self.labels.reshape(-1, *self.image.shape)
        parts = list(Region.whole(self.image.shape).tiles(BLOCK))
        blocks = (((at, part.top, part.left), plane[part.slices]) for at, plane in enumerate(planes) for part in parts)
        return Survey.of(blocks, planes.size)


def read_mask(path: PathLike) -> Mask:
    """A mask, ours or another tool's."""
    path = Path(path)
    with reading(path):
        raster = read_raster(path, "slices", None)
        return _mask(path, raster, *stored_image(raster, path, "slices"), {}, needs_ground=False)


def read_label_image(path: Path, image: Image, known: Mapping[int, str]) -> LabelFile:
    raster = read_raster(path, "slices", None)
    stored, whole = stored_image(raster, path, "slices")
    if 1 == stored.planes < image.planes == len(stored.channel_names) and raster.axes.find("S") < raster.axes.find("Y"):
        # tifffile, and so napari, has long saved a stack of three or four slices as the planes of one RGB picture.
        raster = replace(raster, axes=raster.axes.replace("S", "Z"), colour="values", alpha="no")
        stored, whole = stored_image(raster, path, "slices")
    check_fit(path, stored.shape, stored.planes, image)
    mask = _mask(path, raster, in_order_of(image, stored, path), whole, known, needs_ground=True)
    tiles: dict[Place, Array] = {}
    for plane in range(image.planes):
        for block in Region.whole(image.shape).tiles(BLOCK):
            check_cancelled()
            values = mask.image.read(block, plane)[..., 0]
            for part in block.tiles(TILE):
                if (tile := values[part.relative_to(block).slices]).any():
                    # An even square takes no memory, as most of a large file may be without data.
                    even = tile.min() == tile.max()
                    tiles[plane, part.top, part.left] = np.broadcast_to(tile[0, 0], tile.shape) if even else tile.copy()
    return LabelFile(path, image.shape, image.planes, tiles, mask.names, mask.colours, mask.is_classes)


def _mask(path: Path, raster: Raster, stored: Image, whole: bool, known: Mapping[int, str], needs_ground: bool) -> Mask:
    if raster.lossy:
        raise InputError(f"{path} is compressed with loss, which blurs the classes. Save the original as PNG or TIFF.")
    bands = len(stored.channel_names) - (raster.alpha != "no")
    if bands != 1 and not (bands == 3 and raster.colour == "rgb" and stored.dtype.kind == "u"):
        raise InputError(f"{path} has {bands} channels of {stored.dtype}. Save it as one channel of class numbers.")
    valid = raster.valid and stored_image(raster.valid, path, "slices")[0]
    raster = replace(raster, nodata=None) if valid else raster  # as in GDAL, a mask overrules nodata
    names, colours = (dict(raster.note.names), dict(raster.note.colours)) if raster.note else ({}, {})
    # We also write objects' numbers as int32, and single classes as 0 and 255 without a palette.
    labels, is_classes = stored, bool(raster.note and (names or raster.palettes is not None or stored.dtype == "u2"))
    if len(stored.channel_names) > 1 or (whole and not _is_as_we_wrote_it(raster)):
        check_piece(path, stored.planes * stored.shape[0], stored.shape[1], 4)
        planes = [stored.read(plane=plane) for plane in range(stored.planes)]
        samples = np.concatenate(planes) if planes[1:] else planes[0]
        colours = {}
        if raster.palettes is not None and raster.note:
            samples = raster.palettes[0].take(samples[..., 0], axis=0, mode="clip")
        elif raster.palettes is not None:
            samples, colours = _from_palette(samples, raster.palettes[0], raster.palette_is_display)
        if not colours:
            samples, colours = _from_samples(path, samples, raster, known, needs_ground)
            ours = _our_numbers(raster)
            names = {n: colour if ours.get(colour) != n else names.get(n, "") for n, colour in colours.items()}
            names = {number: name for number, name in names.items() if name}
            raster = replace(raster, nodata=None if colours else raster.nodata)
        labels = Image.from_array(samples.reshape(*stored.stack_shape, *stored.shape), stack_axes=stored.stack_axes)
    dtype = _number_type(labels.dtype, NO_DATA if valid else raster.nodata)

    def read(region: Region, plane: int) -> Array:
        if not valid:
            return _numbers(path, labels.read(region, plane), raster.nodata)
        numbers = _numbers(path, labels.read(region, plane), None).astype(dtype)
        return np.where(valid.read(region).any(axis=-1, keepdims=True), numbers, NO_DATA)

    image = replace(stored, dtype=dtype, stored_dtype=dtype, channel_names=("Class",), readers={1: read})
    return Mask(image, names, colours, is_classes)


def _is_as_we_wrote_it(raster: Raster) -> bool:
    """A program that saves one of our masks again may keep the note, yet put the palette in another order."""
    if raster.note is None or raster.palettes is None:
        return raster.note is not None
    entries, colours = raster.palettes[0, : len(LISTED), :3].tolist(), raster.note.colours
    if len(entries) > 2 and to_hex(entries[2]) == EARLIER_BLUE:
        colours = {2: EARLIER_BLUE, **colours}
    return all(to_hex(rgb) == colours.get(number, class_colour(number)) for number, rgb in enumerate(entries))


def _our_numbers(raster: Raster) -> dict[str, int]:
    """By colour, so that one of our masks gets its numbers back after it was turned into RGB."""
    colours = dict(enumerate(LISTED[:OWN_COLOURS], 1)) | dict(raster.note.colours if raster.note else {})
    earlier = {EARLIER_BLUE: 2} if colours[2] == LISTED[1] else {}
    return earlier | {colour: number for number, colour in colours.items() if number}


def _number_type(dtype: np.dtype[Any], nodata: float | None) -> np.dtype[Any]:
    if dtype.kind == "u" and dtype.itemsize <= 2 and not nodata:
        return dtype
    return np.dtype(np.int32 if np.can_cast(dtype, np.int32) else np.int64)


def _numbers(path: Path, samples: Array, nodata: float | None) -> Array:
    """(h, w, 1) samples, checked to be whole numbers, with NO_DATA where they are missing."""
    missing = is_nodata(samples, nodata)[..., None] if nodata else np.False_
    if samples.dtype.kind == "f":
        missing = missing | np.isnan(samples)
        samples = np.where(missing, 0, samples)
        low, high = samples.min().item(), samples.max().item()
        if max(-low, high) > LARGEST_VALUE or (samples != np.rint(samples)).any():
            raise InputError(f"{path} holds values from {low:g} to {high:g}, but labels are whole numbers. Save those.")
    numbers = samples.astype(_number_type(samples.dtype, nodata), copy=False)
    return np.where(missing, NO_DATA, numbers) if missing.any() else numbers


def _from_palette(indices: Array, palette: Array, is_display: bool) -> tuple[Array, dict[int, str]]:
    """The indices and their colours where those are the classes; else the palette's own RGBA, and no colours."""
    counts = np.bincount(indices[indices != 0], minlength=len(palette))[: len(palette)]
    counts[0] = indices.size - counts.sum()
    used = np.flatnonzero(counts)
    if palette.shape[1] == 3:
        palette = np.column_stack([palette, np.full(len(palette), np.iinfo(palette.dtype).max, palette.dtype)])
    rgb, opacity = palette[:, :3], palette[:, 3]
    grey = (rgb[used] == rgb[used, :1]).all()
    # Programs that shrink a file make up a palette of their own, in which the ground can come anywhere.
    commonest = counts.argmax()
    ground_elsewhere = (opacity[used[used > 0]] == 0).any() or (rgb[0].any() and not rgb[commonest].any())
    soft = len(np.unique(opacity[used])) > 2
    if not soft and not is_display and len(used) > MOST_FRINGE_GREYS:
        adjacency = ValueAdjacency.of(indices[..., 0])
        soft = adjacency.edges.sum() > max(MOST_FRINGE_GREYS, len(used) // 2)
    if not is_display and (ground_elsewhere or soft or (grey and rgb[used].max() < DARKEST_GREY)):
        return palette.take(indices[..., 0], axis=0, mode="clip"), {}
    if grey and (is_display or (rgb[used, 0] == used).all()):
        return indices, {}
    high_bytes = rgb >> 8 * (palette.itemsize - 1)
    return indices, {int(index): to_hex(tuple(high_bytes[index])) for index in used[used > 0]}


def _from_samples(
    path: Path, samples: Array, raster: Raster, known: Mapping[int, str], needs_ground: bool
) -> tuple[Array, dict[int, str]]:
    """Class numbers from grey or colour samples, with the colours of a painting."""
    has_alpha = samples.shape[-1] % 2 == 0
    values, opacity = (samples[..., :-1], samples[..., -1]) if has_alpha else (samples, None)
    first = values[..., 0]
    if all(np.array_equal(first, values[..., band]) for band in range(1, values.shape[-1])):
        # On a clear ground, black and soft greys are paint like any colour.
        clear = opacity is not None and not opacity.all()
        shown = first[opacity != 0] if clear else first
        if not clear or (shown.all() and shown.max(initial=0) < DARKEST_GREY) or samples.dtype.kind != "u":
            numbers = _numbers(path, (first * (opacity != 0) if clear else first)[..., None], raster.nodata)
            _check_crisp(path, np.maximum(numbers[..., 0], 0))
            return numbers, {}
    rgba = np.full((*first.shape, 4), 255, np.uint8)
    shift = 8 * (samples.itemsize - 1)
    rgba[..., :3] = values >> shift if values.max() > 255 else values
    if opacity is not None:
        rgba[..., 3] = opacity >> shift
    places, paints = painted_classes(path, rgba, needs_ground)
    paints = as_known(paints, known.values())
    ours = _our_numbers(raster)
    numbers_of = ours if set(paints) <= ours.keys() else numbered(path, paints, known)
    table = np.array([0, *(numbers_of[paint] for paint in paints)], np.uint16)
    return table[places], {numbers_of[paint]: paint for paint in paints}


def _check_crisp(path: Path, numbers: Array) -> None:
    """The soft edge of a white stroke passes through every grey, so nothing tells it from other classes."""
    if numbers.max() < DARKEST_GREY:
        return
    if np.count_nonzero(np.bincount(numbers[numbers != 0].astype(np.uint16))) <= MOST_FRINGE_GREYS:
        return
    adjacency = ValueAdjacency.of(numbers)
    if adjacency.is_picture or adjacency.edges.sum() > max(MOST_FRINGE_GREYS, len(adjacency.values) // 2):
        raise InputError(
            f"{path} has {len(adjacency.values)} greys that run into each other, as in a photo or from a soft brush. "
            "Paint with a hard pencil, or in colours."
        )
