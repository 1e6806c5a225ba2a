"""Regions as the command line gives them: a rectangle, or an image that is not 0 inside."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from treebrush.algorithms.data.arrays import Flags, Labels
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region, size_text
from treebrush.formats.image import Image
from treebrush.formats.strokes.regions import read_flat_mask, read_regions

ONLY_NUMBERS = re.compile(r"[-0-9., ]+")
RECTANGLE = re.compile(",".join([r" *([0-9]+) *"] * 4))


def measured_region(included: Sequence[str], excluded: Sequence[str], image: Image) -> Flags | None:
    """(H, W) flags: in any of `included`, if there are some, and in none of `excluded`. None stands for all."""
    if not included and not excluded:
        return None
    flags = np.full(image.shape, not included)
    for text in included:
        flags |= _flags(text, image)
    for text in excluded:
        flags &= ~_flags(text, image)
    return flags


def named_regions(texts: Sequence[str], image: Image) -> tuple[Labels, dict[int, str]]:
    """Return each pixel's region and the regions' names. Where two overlap, the later one holds."""
    labels, numbers = np.zeros(image.shape, np.uint32), dict[str, int]()
    for name, text in map(split_name, texts):
        if not name and ONLY_NUMBERS.fullmatch(text):
            raise InputError(f"The region {text} needs a name. Write it first, as in Left={text}.")
        own, names = (_flags(text, image).view(np.uint8), [name]) if name else read_regions(Path(text), image)
        table = np.array([0, *(numbers.setdefault(each, len(numbers) + 1) for each in names)], np.uint32)
        np.copyto(labels, table[own], where=own > 0)
    return labels, {number: name for name, number in numbers.items()}


def split_name(text: str) -> tuple[str, str]:
    """Return the name and the region of NAME=REGION. A file's own name may hold an equals sign."""
    name, _, region = text.partition("=")
    return (name, region) if region and not Path(text).exists() else ("", text)


def _flags(text: str, image: Image) -> Flags:
    if not ONLY_NUMBERS.fullmatch(text):
        return read_flat_mask(Path(text), image).labels > 0
    numbers = RECTANGLE.fullmatch(text)
    if numbers is None:
        raise InputError(f"{text} is no rectangle. Give LEFT,TOP,WIDTH,HEIGHT in whole pixels, such as 0,884,1024,59.")
    left, top, width, height = map(int, numbers.groups())
    rectangle = Region(top, left, top + height, left + width).within(image.shape)
    if not rectangle.size:
        raise InputError(
            f"The rectangle {text} covers nothing of {image.name}, which is {size_text(image.shape)}. "
            "Give LEFT,TOP,WIDTH,HEIGHT in pixels."
        )
    flags = np.zeros(image.shape, bool)
    flags[rectangle.slices] = True
    return flags
