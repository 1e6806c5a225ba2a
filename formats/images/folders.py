"""Folders of images, as a list or as the slices of one stack."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import size_text
from treebrush.formats.atomic import PathLike
from treebrush.formats.image import AmbiguousImage, Image, Reader, default_channel_names
from treebrush.formats.images.opening import IMAGE_SUFFIXES, is_zarr, read_image
from treebrush.formats.images.raster import Pages
from treebrush.formats.reading import check_extent, reading

NUMBER = re.compile(r"([0-9]+)")
COMPOUND_NUMBER = re.compile(r"[0-9]+(?:[-.:,][0-9]+)*")
SLICE_CACHE_BYTES = 256 << 20
# From this many slices on, numbers that all step by 5, say, are a regular series and not one full of gaps.
REGULAR_FROM = 4


@dataclass(frozen=True)
class Slices:
    image: Image  # its `parts` are the slices' files
    gaps: tuple[tuple[int, int], ...]  # the first and last number of each missing run
    ignored: tuple[Path, ...]  # images in the folder that are named otherwise


def is_folder(path: Path) -> bool:
    """A Zarr is a directory too, but one image."""
    return path.is_dir() and not is_zarr(path)


def list_images(folder: PathLike) -> list[Path]:
    """The folder's images in natural order (2 before 10), without hidden files."""
    folder = Path(folder)
    with reading(folder):
        named = [path for path in folder.iterdir() if path.suffix.lower() in IMAGE_SUFFIXES and path.name[0] != "."]
        return sorted((path for path in named if not is_folder(path)), key=_natural_order)


def images_at(path: Path) -> list[Path]:
    """A folder stands for its images, of which there must be some; anything else stands for itself."""
    found = list_images(path) if is_folder(path) else [path]
    if not found:
        raise InputError(f"{path} holds no images. Name image files, or a folder that holds some.")
    return found


def read_source(path: Path, options: Mapping[str, Any]) -> Image:
    """A file, or a folder of slices. `options` are `read_image`'s."""
    return read_slices(path, **options).image if is_folder(path) else read_image(path, **options)


def read_slices(folder: PathLike, pages: Pages | None = None, dataset: str | None = None, **options: Any) -> Slices:
    """The folder's longest series of names that differ only in their numbers, as a Z-stack read slice by slice.

    With `pages="channels"`, files of one channel are the channels of one picture. `options` are `read_image`'s.
    """
    folder, paths = Path(folder), list_images(folder)
    series = Counter(map(_pattern, paths)).most_common(2)
    if not series or series[0][1] < 2:
        raise InputError(f"{folder} holds no numbered slices, such as z1.tif and z2.tif. Choose another folder.")
    if len(series) > 1 and series[0][1] == series[1][1]:
        raise InputError(f"{folder} holds both {series[0][0]} and {series[1][0]}. Give each series its own folder.")
    files = tuple(path for path in paths if _pattern(path) == series[0][0])
    if not pages and not options.get("as_of") and _has_several_axes(files):
        raise AmbiguousImage(
            f"Two numbers vary in the names in {folder}, as for channels and slices, so it may not be one stack. "
            "Give each channel, position or time its own folder.",
            "pages",
            ("slices",),
        )
    options |= {"dataset": dataset, "unnamed_pages": pages or options.get("unnamed_pages")}
    first = read_image(files[0], **options)
    if first.planes > 1:
        raise InputError(f"{files[0]} is a stack itself, so it cannot be a slice. Open it alone.")
    slice_bytes = math.prod(first.shape) * len(first.channel_names) * first.dtype.itemsize

    @lru_cache(max(1, SLICE_CACHE_BYTES // slice_bytes))
    def opened(plane: int) -> Image:
        image = read_image(files[plane], **options) if plane else first
        if _kind(image) != _kind(first):
            raise InputError(f"{files[plane]} is {_kind(image)} but {first.name} is {_kind(first)}. Move it away.")
        return image

    opened(len(files) - 1)
    readers: dict[int, Reader] = {1: lambda region, plane: opened(plane).read(region)}
    stack = replace(first, path=folder, parts=files, readers=readers, stack_axes="Z", stack_shape=(len(files),))
    if pages == "channels" and len(first.channel_names) == 1:
        check_extent(folder, *first.shape, len(files))
        channels = [opened(at) for at in range(len(files))]
        readers = {1: lambda region, plane: np.concatenate([each.read(region) for each in channels], axis=-1)}
        names, dtype = default_channel_names(len(files)), np.result_type(*(each.dtype for each in channels))
        stack = replace(first, path=folder, parts=files, readers=readers, channel_names=names, dtype=dtype)
    return Slices(stack, _gaps(files), tuple(path for path in paths if _pattern(path) != series[0][0]))


def _natural_order(path: Path) -> tuple[list[str | int], str]:
    pieces = NUMBER.split(path.stem.casefold())
    return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)], path.name


def _pattern(path: Path) -> str:
    return (NUMBER.sub("#", path.stem) + path.suffix).casefold()


def _kind(image: Image) -> str:
    return f"{size_text(image.shape, image.planes)}, {len(image.channel_names)} x {image.stored_dtype}"


def _has_several_axes(files: tuple[Path, ...]) -> bool:
    """Whether no number tells the files apart on its own. A date, a time or a decimal counts as one number."""
    fields = zip(*(COMPOUND_NUMBER.findall(path.stem) for path in files), strict=True)
    counts = [len(set(field)) for field in fields]
    return sum(count > 1 for count in counts) > 1 and max(counts) < len(files)


def _gaps(files: tuple[Path, ...]) -> tuple[tuple[int, int], ...]:
    """Among the last number in the names that changes."""
    fields = zip(*(map(int, NUMBER.findall(path.stem)) for path in files), strict=True)
    changing = [sorted(set(field)) for field in fields if len(set(field)) > 1]
    pairs = list(pairwise(changing[-1])) if changing else []
    step = math.gcd(*(after - before for before, after in pairs)) if len(files) >= REGULAR_FROM else 1
    return tuple((before + step, after - step) for before, after in pairs if after - before > step)
