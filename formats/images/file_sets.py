"""Images whose planes lie in several files of one folder: by a pattern of their names, or as a DICOM series.

Any one of the files stands for the image, with the option `pattern` or `series`.
"""

import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.image import Image, default_channel_names
from treebrush.formats.images.appearance import shown_image
from treebrush.formats.images.assembly import assembled
from treebrush.formats.images.detached import data_of
from treebrush.formats.images.listing import list_images
from treebrush.formats.images.opening import is_dicom, read_image
from treebrush.formats.images.suffixes import DICOM_SUFFIXES, IMAGE_SUFFIXES, suffix_of
from treebrush.formats.name_guessing import guess_pattern, without_axes
from treebrush.formats.name_patterns import DECIMAL, FileSet, NamePattern, natural_order
from treebrush.formats.reading import reading

FOLDERS_KEPT = 16
SETTLED_NS = 3_000_000_000  # some disks keep a folder's time in steps of two seconds
SAMPLE_SIDE = 64
TINTED = 0.05


def files_of_set(path: Path, options: Mapping[str, str]) -> tuple[Path, ...]:
    """Returns the files that hold the pixels of the image which this file stands for. None is decoded."""
    with suppress(InputError):  # opening it will say why
        if "pattern" in options:
            return tuple(map(path.with_name, set_of(path, options["pattern"]).names))
        if "series" in options:
            return _series_of(path)
    return tuple(filter(None, (path, data_of(path))))


def read_set(path: Path, pattern: str | None = None, series: str | None = None, **options: Any) -> Image:
    """Opens the image that this file is part of. `options` are `read_image`'s."""
    if not pattern:
        return read_series(path, _series_of(path))
    return replace(read_named(path.parent, NamePattern.parse(pattern), set_of(path, pattern), options), path=path)


def read_named(folder: Path, pattern: NamePattern, found: FileSet, options: Mapping[str, Any]) -> Image:
    """Times in the names, as in "wound_12h.tif", give the frames' interval if they are evenly spaced."""
    image, times, unit = assembled(folder, found, options), found.values["t"], pattern.seconds_per_step
    if unit and all(map(DECIMAL.fullmatch, times)):
        steps = {round(float(after) - float(before), 6) for before, after in pairwise(times)}
        image = replace(image, frame_interval=steps.pop() * unit if len(steps) == 1 else None)
    numbers = found.values["c"]
    unnamed = len(numbers) > 1 and image.channel_names == default_channel_names(len(numbers))
    if unnamed and any(each.lstrip("0") != str(at) for at, each in enumerate(numbers, 1)):
        # "Channel 2" would be taken for the file d2, where it is d1.
        word = pattern.word_before([field.role for field in pattern.fields].index("c")) or "c"
        image = replace(image, channel_names=tuple(word + each for each in numbers))
    return image


def read_series(path: Path, files: Sequence[Path]) -> Image:
    from treebrush.formats.images.dicom import read_dicom

    with reading(path):
        return shown_image(read_dicom(path, files), path, None)


def set_of(path: Path, pattern: str) -> FileSet:
    with reading(path):
        path.stat()
        if found := _sets_by_file(path.parent, _stamp(path.parent), pattern).get(path.name):
            return found
    raise InputError(f"The name of {path} does not fit the pattern {pattern}. Give it its old name, or open it anew.")


def series_in(folder: Path) -> dict[str, tuple[Path, ...]]:
    """Returns the files of each DICOM series in a folder, by its name."""
    with reading(folder):
        return _series_in(folder, _stamp(folder))


def is_dicom_name(path: Path) -> bool:
    """Tells whether one of a folder's images can only be DICOM."""
    return suffix_of(path) in DICOM_SUFFIXES or (suffix_of(path) not in IMAGE_SUFFIXES and is_dicom(path))


def likely_pattern(files: Sequence[Path], stack: str = "") -> NamePattern | None:
    """Guesses the pattern of one folder's files, with only the axes that its first image's files bear out.

    With `stack`, a bare number is that axis, or time if the files are volumes.
    """
    names = [file.name for file in files]
    pattern = guess_pattern(names, stack)
    if not (pattern and pattern.axes):
        return pattern
    folder, options = files[0].parent, {"unnamed_pages": "slices"}
    with suppress(InputError):
        first = read_image(folder / pattern.sets(names)[0].names[0], unnamed_pages="slices")
        if stack == "z" and first.stack_axes == "Z":
            pattern = guess_pattern(names, "t") or pattern
        if len(first.channel_names) > 1 and not _is_tinted(first):
            pattern = without_axes(pattern, "c")
        whole = (each for each in pattern.sets(names) if len(each.files) > 1 and not each.flaw)
        if len(first.parts) < 2 and (found := next(whole, None)):  # an OME-TIFF set knows its own files
            assembled(folder, found, options)
            return pattern
    return without_axes(pattern)


def _is_tinted(image: Image) -> bool:
    """Whether it is one channel that was saved in a colour."""
    colours = np.nan_to_num(image.overview(SAMPLE_SIDE).astype(float)).reshape(-1, len(image.channel_names))
    spreads = np.linalg.svd(colours, compute_uv=False)
    return image.is_rgb and bool(spreads[1:].max(initial=0) <= TINTED * spreads[0])


def _series_of(path: Path) -> tuple[Path, ...]:
    return next((files for files in series_in(path.parent).values() if path in files), (path,))


def _stamp(folder: Path) -> int:
    """Changes with the folder's list of files. A plate has thousands of images, which must not each sort it again."""
    changed = folder.stat().st_mtime_ns
    return changed if abs(time.time_ns() - changed) > SETTLED_NS else hash((changed, *os.listdir(folder)))  # noqa: PTH208


@lru_cache(FOLDERS_KEPT)
def _sets_by_file(folder: Path, stamp: int, pattern: str) -> dict[str, FileSet]:
    names = sorted((path.name for path in folder.iterdir() if path.name[0] != "."), key=natural_order)
    return {name: found for found in NamePattern.parse(pattern).sets(names) for name in found.names}


@lru_cache(FOLDERS_KEPT)
def _series_in(folder: Path, stamp: int) -> dict[str, tuple[Path, ...]]:
    if len(files := list(filter(is_dicom_name, list_images(folder)))) < 2:
        return {}
    from treebrush.formats.images.dicom import series_of

    return series_of(files)
