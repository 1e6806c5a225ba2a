"""One image from files that each hold some of its frames, slices or channels. They are opened as they are needed."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region, size_text
from treebrush.formats.image import UNPLACED, Image, Reader, default_channel_names
from treebrush.formats.images.grids import CACHE_BYTES
from treebrush.formats.images.opening import read_image
from treebrush.formats.name_patterns import AXES, FileSet
from treebrush.formats.reading import check_extent


def assembled(folder: Path, found: FileSet, options: Mapping[str, Any]) -> Image:
    """`options` are `read_image`'s, for each file. A colour picture that stands for a channel gives its brightness."""
    if found.flaw:
        raise InputError(f"{found.flaw} Complete the files in {folder}, or read their names in another way.")
    files = tuple(folder / name for name in found.names)
    frames, slices, channels = map(len, found.values.values())
    if channels > 1 and (options.get("unnamed_pages") == "channels" or frames > 1):
        options = {**options, "unnamed_pages": "frames" if slices > 1 else "slices"}
    firsts = [read_image(file, **options) for file in files[:channels]]
    first = firsts[0]
    own = dict(zip(first.stack_axes, first.stack_shape, strict=True))
    for axis, count in (("T", frames), ("Z", slices)):
        if count > 1 and axis in own:
            word = AXES[axis.lower()]
            raise InputError(f"{files[0]} is a stack of {word}s itself, so it cannot be a {word}. Open it alone.")
    for image in firsts:
        if (image.shape, image.stack_axes, image.stack_shape) != (first.shape, first.stack_axes, first.stack_shape):
            raise _unlike(image, first)
    file_bytes = math.prod(first.shape) * len(first.channel_names) * first.dtype.itemsize

    @lru_cache(max(channels, CACHE_BYTES // file_bytes))
    def opened(at: int) -> Image:
        image = firsts[at] if at < channels else read_image(files[at], **options)
        if _kind(image) != _kind(firsts[at % channels]):
            raise _unlike(image, firsts[at % channels])
        return image

    sizes = {"T": frames, "Z": slices} | own
    dtype = np.result_type(*(image.dtype for image in firsts))

    def read(factor: int, region: Region, plane: int) -> Array:
        frame, depth = divmod(plane, sizes["Z"])
        start = (frame % frames * slices + depth % slices) * channels
        inner = frame // frames * own.get("Z", 1) + depth // slices
        images = [opened(start + channel) for channel in range(channels)]
        parts = [image.readers[factor](region, inner) for image in images]
        if channels == 1:
            return parts[0]
        pairs = zip(images, parts, strict=True)
        return np.concatenate([part.max(-1, keepdims=True) if image.is_rgb else part for image, part in pairs], -1)

    opened(len(files) - 1)
    levels = set.intersection(*(set(image.levels) for image in firsts)) if len(files) == channels else {1}
    readers: dict[int, Reader] = {factor: partial(read, factor) for factor in levels}
    stack = {axis: size for axis, size in sizes.items() if size > 1}
    image = replace(first, parts=files, readers=readers, stack_axes="".join(stack), stack_shape=tuple(stack.values()))
    if slices > 1 and first.placement.voxels:  # a slice does not know where the next one lies
        image = replace(image, placement=UNPLACED)
    if channels == 1:
        return image
    labels = [label for value, each in zip(found.values["c"], firsts, strict=True) for label in _labels(value, each)]
    check_extent(folder, *first.shape, len(labels))
    names = tuple(label or usual for label, usual in zip(labels, default_channel_names(len(labels)), strict=True))
    lengths = tuple(length for each in firsts for length in each.wavelengths)
    stored = np.result_type(*(each.stored_dtype for each in firsts))
    image = replace(image, dtype=dtype, stored_dtype=stored, is_rgb=False, channel_names=names)
    return replace(image, wavelengths=lengths if len(lengths) == len(names) else ())


def _labels(value: str, image: Image) -> list[str]:
    """A channel is called by its file's own name for it, or by the word in the file's name. A number names none."""
    count = len(image.channel_names)
    if image.channel_names != default_channel_names(count, image.is_rgb):
        return list(image.channel_names)
    word = "" if value.isdigit() else value.lstrip("0123456789 -") or value
    return [word] if count == 1 or image.is_rgb else [word and f"{word} {at + 1}" for at in range(count)]


def _kind(image: Image) -> str:
    return f"{size_text(image.shape, image.planes)}, {len(image.channel_names)} x {image.stored_dtype}"


def _unlike(image: Image, first: Image) -> InputError:
    return InputError(f"{image.path} is {_kind(image)} but {first.name} is {_kind(first)}. Move it away.")
