"""Writes masks, strokes, posteriors and object numbers that lie over an image and keep its scale and place."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from html import escape
from pathlib import Path

import numpy as np

from treebrush.algorithms.data.arrays import Array, Labels
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.strokes import HIGHEST_CLASS, Strokes
from treebrush.formats.atomic import PathLike, Protected, check_target, replacing
from treebrush.formats.image import GeoReference, Image
from treebrush.formats.images.suffixes import stem_of, suffix_of
from treebrush.formats.masks.export import Export
from treebrush.formats.masks.ome_zarr import check_zarr_target
from treebrush.formats.masks.streaming import TIFF_SUFFIXES, TILE_SIDE, ZARR_SUFFIX, tile_writer
from treebrush.formats.masks.voxels import VOXEL_SUFFIXES, write_voxels
from treebrush.formats.note import NOTE_KEY
from treebrush.formats.reading import MAX_PIECE_PIXELS

LOSSY_SUFFIXES = (".jpg", ".jpeg", ".jfif", ".webp", ".jp2", ".jxl", ".avif", ".heic")
LONGEST_CLASS_NAME = 40
# Above this many pixels, strokes are written tile by tile.
DENSE_STROKES = 64_000_000
PNG_LEVEL = 3


def check_mask_path(path: PathLike, protect: Protected = (), like: Image | None = None) -> None:
    """Refuses now what `write_mask` would refuse after the work."""
    suffix = Path(path).suffix.lower()
    if suffix in LOSSY_SUFFIXES:
        raise InputError(f"{path} would be compressed with loss, which changes class numbers. Name it .png or .tif.")
    if suffix == ".png" and like and (like.stack_axes or like.shape[0] * like.shape[1] > MAX_PIECE_PIXELS):
        raise InputError(f"{path} cannot hold {'a stack' if like.stack_axes else 'so many pixels'}. Name it .tif.")
    _check_path(path, (".png", *TIFF_SUFFIXES, *VOXEL_SUFFIXES), (*protect, *(like.files if like else ())))


def check_values_path(path: PathLike, protect: Protected = (), like: Image | None = None) -> None:
    """The same for posteriors and object numbers."""
    _check_path(path, (*TIFF_SUFFIXES, *VOXEL_SUFFIXES), (*protect, *(like.files if like else ())))


def write_mask(
    path: PathLike,
    mask: Labels,
    like: Image,
    names: Mapping[int, str],
    colours: Mapping[int, str],
    protect: Protected = (),
) -> None:
    """(H, W), or all of a stack's planes. The values are the class numbers: by palette, or 16-bit above 255."""
    highest = int(mask.max())
    if highest > HIGHEST_CLASS or (mask.dtype.kind == "i" and mask.min() < 0):
        raise InputError(f"{path} was not written: class numbers run from 0 to {HIGHEST_CLASS}.")
    like = _fitted(like, mask.shape)
    check_mask_path(path, protect, like)
    _write(Path(path), Export.of_classes(like, names, colours, highest), mask)


def write_class_masks(
    path: PathLike, mask: Labels, like: Image, names: Mapping[int, str], protect: Protected = ()
) -> list[Path]:
    """White on black for each class in `names` or the mask: "cells.png" becomes "cells-1-Pore.png" and so on."""
    path, like, protect = Path(path), _fitted(like, mask.shape), tuple(protect)
    targets, stem = {}, stem_of(path)
    for number in sorted({*names, *np.unique(mask).tolist()} - {0}):
        name = "".join(c if c.isalnum() else "_" for c in names.get(number, "")[:LONGEST_CLASS_NAME]).strip("_")
        targets[number] = path.with_name(f"{stem}-{number}-{name}".removesuffix("-") + path.name.removeprefix(stem))
        check_mask_path(targets[number], protect, like)
    with ExitStack() as all_or_none:
        for number, target in targets.items():
            _draft(all_or_none, target, Export.of_values(like, np.uint8), (mask == number) * np.uint8(255))
    return list(targets.values())


def write_posteriors(
    path: PathLike, posteriors: Array, like: Image, names: Sequence[str], protect: Protected = ()
) -> None:
    """(H, W, m), or all of a stack's planes, as float32 with one named channel for each of the m classes."""
    if len(names) != posteriors.shape[-1]:
        raise ValueError(f"{posteriors.shape[-1]} channels cannot take {len(names)} names.")
    like = _fitted(like, posteriors.shape[:-1])
    check_values_path(path, protect, like)
    _write(Path(path), Export.of_values(like, np.float32, names), posteriors)


def write_numbers(path: PathLike, numbers: Labels, like: Image, protect: Protected = ()) -> None:
    """Each pixel's object number, as int32."""
    like = _fitted(like, numbers.shape)
    check_values_path(path, protect, like)
    _write(Path(path), Export.of_values(like, np.int32), numbers)


def write_strokes(
    path: PathLike,
    planes: Mapping[int, Strokes],
    like: Image,
    names: Mapping[int, str],
    colours: Mapping[int, str],
    protect: Protected = (),
) -> None:
    """As a mask that is 0 where unpainted."""
    check_mask_path(path, protect, like)
    highest = max((number for strokes in planes.values() for number in strokes.counts), default=0)
    export = Export.of_classes(like, names, colours, highest)
    if Path(path).suffix.lower() == ".png" or like.planes * like.shape[0] * like.shape[1] <= DENSE_STROKES:
        labels = np.zeros((like.planes, *like.shape), export.dtype)
        for plane, strokes in planes.items():
            labels[plane] = strokes.read()
        _write(Path(path), export, labels)
        return
    with tile_writer(path, export, sparse=True) as write:
        for plane, strokes in planes.items():
            for y, x in sorted({(y - y % TILE_SIDE, x - x % TILE_SIDE) for y, x in strokes.tiles}):
                region = Region(y, x, y + TILE_SIDE, x + TILE_SIDE).within(like.shape)
                write(region, strokes.read(region), plane)


def _check_path(path: PathLike, suffixes: tuple[str, ...], protect: Protected) -> None:
    suffix = suffix_of(Path(path))
    if suffix == ZARR_SUFFIX:
        check_zarr_target(Path(path), protect)
    elif suffix in suffixes:
        check_target(path, protect)
    else:
        raise InputError(f"{path} names no format that fits. End it in {', '.join(suffixes)} or {ZARR_SUFFIX}.")


def _fitted(like: Image, shape: tuple[int, ...]) -> Image:
    """The image, made flat if the export is of one plane."""
    if shape[-2:] != like.shape or shape[:-2] not in ((), (like.planes,), like.stack_shape):
        raise ValueError(f"An array of {shape} does not lie over an image of {(*like.stack_shape, *like.shape)}.")
    if shape[:-2]:
        return like
    placement = replace(like.placement, voxels=None) if like.depth > 1 else like.placement  # of an unknown slice
    return replace(like, stack_axes="", stack_shape=(), placement=placement)


def _write(path: Path, export: Export, pixels: Array) -> None:
    with ExitStack() as drafts:
        _draft(drafts, path, export, pixels)


def _draft(drafts: ExitStack, path: Path, export: Export, pixels: Array) -> None:
    """Writes a file that takes its place when `drafts` closes."""
    planes = pixels.astype(export.dtype, copy=False).reshape(-1, *export.shape, export.channels)
    if path.suffix.lower() == ZARR_SUFFIX:
        write = drafts.enter_context(tile_writer(path, export))
        for plane, values in enumerate(planes):
            write(Region.whole(export.shape), values, plane)
    elif suffix_of(path) in VOXEL_SUFFIXES:
        write_voxels(drafts.enter_context(replacing(path)), suffix_of(path), export, planes)
    elif path.suffix.lower() == ".png":
        _write_png(drafts.enter_context(replacing(path)), export, planes[0, ..., 0])
        if export.note.geo:
            drafts.enter_context(replacing(f"{path}.aux.xml")).write_text(_gdal_sidecar(export.note.geo), "utf-8")
    else:
        from treebrush.formats.masks.tiff import write_tiff

        write_tiff(drafts.enter_context(replacing(path)), export, np.moveaxis(planes, -1, 1))


def _write_png(path: Path, export: Export, pixels: Array) -> None:
    import PIL.Image
    import PIL.PngImagePlugin

    picture, text, palette = PIL.Image.fromarray(pixels), PIL.PngImagePlugin.PngInfo(), export.palette()
    if palette is not None:
        picture.putpalette(palette.tobytes())
    text.add_text(NOTE_KEY, export.note.to_json())
    picture.save(path, "PNG", pnginfo=text, compress_level=PNG_LEVEL)


def _gdal_sidecar(geo: GeoReference) -> str:
    """A PNG has no place for a geo-reference that GDAL and QGIS would read."""
    from treebrush.formats.map_systems import system_name

    a, b, c, d, e, f = geo.transform
    try:
        system = f"<SRS>{escape(system_name(geo))}</SRS>"
    except InputError:
        system = ""
    transform = ", ".join(repr(float(value)) for value in (c, a, b, f, d, e))
    return f"<PAMDataset>{system}<GeoTransform>{transform}</GeoTransform></PAMDataset>\n"
