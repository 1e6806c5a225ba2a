"""A folder as one image, and the door through which an entry's path and options become an image."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.atomic import PathLike
from treebrush.formats.image import AmbiguousImage, Image
from treebrush.formats.images.assembly import assembled
from treebrush.formats.images.file_sets import (
    is_dicom_name,
    likely_pattern,
    read_named,
    read_series,
    read_set,
    series_in,
    set_of,
)
from treebrush.formats.images.listing import is_folder, list_images
from treebrush.formats.images.opening import read_image
from treebrush.formats.images.raster import Pages
from treebrush.formats.images.scenes import chosen_scene
from treebrush.formats.images.suffixes import stem_of
from treebrush.formats.name_guessing import guess_pattern
from treebrush.formats.name_patterns import AXES, NO_PATTERN, NUMBER, FileSet, NamePattern

COMPOUND_NUMBER = re.compile(r"[0-9]+(?:[-.:,][0-9]+)*")
PAGE_AXES = {"channels": "c", "slices": "z", "frames": "t"}
# From this many slices on, numbers that all step by 5, say, are a regular series and not one full of gaps.
REGULAR_FROM = 4


@dataclass(frozen=True)
class Slices:
    image: Image  # its `parts` are the slices' files
    gaps: tuple[tuple[int, int], ...]  # the first and last number of each missing run
    ignored: tuple[Path, ...]  # images in the folder that are named otherwise


def read_source(path: Path, options: Mapping[str, Any]) -> Image:
    """A file, the set that it is part of, or a folder. `options` are `read_image`'s, with `pattern` or `series`."""
    if is_folder(path):
        return read_slices(path, **options).image
    return read_set(path, **options) if is_set(options) else read_image(path, **options)


def is_set(options: Mapping[str, Any]) -> bool:
    return "pattern" in options or "series" in options


def read_parts(path: Path, options: Mapping[str, Any]) -> Slices:
    """The same for a folder or a set, with what it lacks."""
    if is_folder(path):
        return read_slices(path, **options)
    found = set_of(path, options["pattern"]) if "pattern" in options else None
    return Slices(read_set(path, **options), _missing(found) if found else (), ())


def read_slices(
    folder: PathLike, pages: Pages | None = None, dataset: str | None = None, pattern: str | None = None, **options: Any
) -> Slices:
    """Opens a folder as one image: a DICOM series, or files whose names give their channel, slice and frame.

    Without a `pattern` it is guessed. Files that are only numbered are slices, or what `pages` says they are.
    If the folder holds several images, `dataset` picks one. `options` are `read_image`'s.
    """
    folder, old = Path(folder), bool(options.get("as_of"))
    paths = list_images(folder, old)
    if not (old or pattern) and (series := series_in(folder)):
        files = list(series.values())[chosen_scene(folder, list(series), dataset, "series")]
        return Slices(read_series(folder, files), (), _rest(paths, [file for each in series.values() for file in each]))
    options["unnamed_pages"] = pages or options.get("unnamed_pages")
    if pattern == NO_PATTERN:
        named, pages = None, pages or "slices"
    else:
        named = NamePattern.parse(pattern) if pattern else None if old else stack_pattern(paths, pages)
    if named is None:
        files = _longest_series(folder, paths, asks=not (pages or old))
        return Slices(
            _stacked(folder, files, pages, {**options, "dataset": dataset}), _gaps(files), _rest(paths, files)
        )
    if not (sets := named.sets(path.name for path in paths)):
        raise InputError(f"No image in {folder} fits the pattern {named}. Check it against their names.")
    names = [stem_of(Path(each.name)) for each in sets]
    found = sets[chosen_scene(folder, names, dataset) if sets[1:] else 0]
    image = read_named(folder, named, found, {**options, "dataset": None if sets[1:] else dataset})
    used = [folder / name for each in sets for name in each.names]
    return Slices(replace(image, path=folder), _missing(found), _rest(paths, used))


def stack_pattern(paths: Sequence[Path], pages: str | None = None) -> NamePattern | None:
    """Returns the pattern by which a folder is read as a stack; None if its files are just one series of planes."""
    if not (plain := guess_pattern([path.name for path in paths])):
        return None
    first = next(path for path in paths if plain.parts(path.name))
    try:
        are_stacks = read_image(first, unnamed_pages="slices").planes > 1
    except InputError:  # opening the folder will say why
        return None
    pattern = likely_pattern(paths, "z") if are_stacks or (plain.axes and not pages) else None
    if pattern and pattern.axes == "z" and not are_stacks and len(pattern.sets(path.name for path in paths)) == 1:
        return None
    return pattern if pattern and pattern.axes else None


def _longest_series(folder: Path, paths: Sequence[Path], asks: bool) -> tuple[Path, ...]:
    """Of names that differ only in their numbers."""
    series = Counter(map(_form, paths)).most_common(2)
    if not series or series[0][1] < 2:
        raise InputError(f"{folder} holds no numbered slices, such as z1.tif and z2.tif. Choose another folder.")
    if len(series) > 1 and series[0][1] == series[1][1]:
        raise InputError(f"{folder} holds both {series[0][0]} and {series[1][0]}. Give each series its own folder.")
    files = tuple(path for path in paths if _form(path) == series[0][0])
    if asks and _has_several_axes(files):
        raise AmbiguousImage(
            f"Two numbers vary in the names in {folder}, as for channels and slices, so it may not be one stack. "
            "Say what they are with a pattern, such as img_{c}_{z}.tif.",
            "pages",
            ("slices",),
        )
    return files


def _stacked(folder: Path, files: Sequence[Path], pages: Pages | None, options: Mapping[str, Any]) -> Image:
    first = read_image(files[0], **options)
    if first.planes > 1:
        raise InputError(f"{files[0]} is a stack itself, so it cannot be a slice. Open it alone.")
    if first.placement.voxels and is_dicom_name(files[0]):
        raise InputError(f"The DICOM files in {folder} are no parallel slices of one series. Open them as images.")
    axis = "z" if pages == "channels" and len(first.channel_names) > 1 else PAGE_AXES[pages or "slices"]
    numbers = tuple(map(str, range(len(files))))
    places = (tuple(number * (each == axis) for each in AXES) for number in numbers)
    values = {each: numbers if each == axis else ("",) for each in AXES}
    found = FileSet(folder.name, values, {place: (file.name,) for place, file in zip(places, files, strict=True)})
    return replace(assembled(folder, found, options), path=folder)


def _rest(paths: Sequence[Path], used: Sequence[Path]) -> tuple[Path, ...]:
    taken = set(used)
    return tuple(path for path in paths if path not in taken)


def _form(path: Path) -> str:
    return (NUMBER.sub("#", path.stem) + path.suffix).casefold()


def _has_several_axes(files: tuple[Path, ...]) -> bool:
    """Whether no number tells the files apart on its own. A date, a time or a decimal counts as one number."""
    fields = zip(*(COMPOUND_NUMBER.findall(path.stem) for path in files), strict=True)
    counts = [len(set(field)) for field in fields]
    return sum(count > 1 for count in counts) > 1 and max(counts) < len(files)


def _gaps(files: tuple[Path, ...]) -> tuple[tuple[int, int], ...]:
    """Among the last number in the names that changes."""
    fields = zip(*(map(int, NUMBER.findall(path.stem)) for path in files), strict=True)
    changing = [sorted(set(field)) for field in fields if len(set(field)) > 1]
    return _gaps_in(changing[-1]) if changing else ()


def _missing(found: FileSet) -> tuple[tuple[int, int], ...]:
    """Among the slices or, without those, the frames. A few frames, such as t0 and t24, need follow no step."""
    slices, frames = found.values["z"], found.values["t"]
    values = slices if slices[1:] else frames if len(frames) >= REGULAR_FROM else ()
    return _gaps_in(list(map(int, values))) if all(map(NUMBER.fullmatch, values)) else ()


def _gaps_in(numbers: Sequence[int]) -> tuple[tuple[int, int], ...]:
    pairs = list(pairwise(numbers))
    step = math.gcd(*(after - before for before, after in pairs)) if len(numbers) >= REGULAR_FROM else 1
    return tuple((before + step, after - step) for before, after in pairs if after - before > step)
