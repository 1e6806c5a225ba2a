"""Brings the images of a version 1 project to today's reading of their files, with all work on the same pixels.

0.1.0 took some files' planes, bands or values for others. Where its planes are today's positions, the work is dealt
out among those. Where they differ in any other way, or the file is missing, the image stays read as of 0.1.0.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region
from treebrush.formats.ground import ON_GROUND
from treebrush.formats.image import Image
from treebrush.formats.images import is_folder, read_source, sidecars_of, without_overruling
from treebrush.formats.images.suffixes import HDF5_SUFFIXES, MRC_SUFFIXES
from treebrush.formats.units import MICRO_MANAGER
from treebrush.project.entry import LAYERS, ImageEntry

AS_OF = {"as_of": "0.1.0"}
PAGELESS = (".png", ".jpg", ".jpeg", ".bmp", ".webp")
READ_AS_EVER = (*PAGELESS, ".npy", *HDF5_SUFFIXES, *MRC_SUFFIXES)
COMPARED_SIDE = 64
POSITION_MARK = "/"  # between an image's id and the number of its position


def migrated(entries: Iterable[ImageEntry]) -> list[ImageEntry]:
    """Only the images that hold work, and whose files may now be read otherwise, are opened."""
    entries = list(map(_with_old_pages, entries))
    doubtful = [entry for entry in entries if entry.path.suffix.lower() not in READ_AS_EVER or sidecars_of(entry.path)]
    moved = {entry.id: _moved(entry) for entry in doubtful if entry.marked or entry.looks or entry.pixel_size}
    if not all(moved.values()):  # the others must go on fitting those that stay
        moved = {entry.id: moved.get(entry.id) or [_as_before(entry)] for entry in doubtful}
    return [each for entry in entries for each in moved.get(entry.id, [entry])]


def original_id(entry: ImageEntry) -> str:
    """That of the image which it was a position of, or else its own."""
    return entry.id.partition(POSITION_MARK)[0]


def _with_old_pages(entry: ImageEntry) -> ImageEntry:
    """0.1.0 heeded `pages` only where the file was silent."""
    return entry if entry.path.suffix.lower() in PAGELESS else replace(entry, options=without_overruling(entry.options))


def _as_before(entry: ImageEntry) -> ImageEntry:
    entry = replace(entry, options={**entry.options, **AS_OF})
    if entry.looks or entry.pixel_size:
        with suppress(InputError):
            return _recalibrated(entry, read_source(entry.path, entry.options))
    return entry


def _moved(entry: ImageEntry) -> list[ImageEntry]:
    """Empty unless today's reading is known to have the pixels that were worked on."""
    check_cancelled()
    with suppress(InputError):
        old = read_source(entry.path, {**entry.options, **AS_OF})
        entry = _recalibrated(entry, old)
        with suppress(InputError):
            new = read_source(entry.path, entry.options)
            if is_folder(entry.path) and new.stack_axes != old.stack_axes:  # its names now make it a film, say
                return []
            if _holds(entry, new, old, range(old.planes)):
                return [entry]
        if is_folder(entry.path):
            return []
        return _by_position(entry, old)
    return []


def _by_position(entry: ImageEntry, old: Image) -> list[ImageEntry]:
    first = read_source(entry.path, {**entry.options, "dataset": "1"})
    count, found = old.planes // first.planes, []
    if count < 2 or count * first.planes != old.planes:
        return []
    # Positions were taken for slices or, beside real slices, for frames.
    numbers = np.arange(old.planes)
    planes = numbers.reshape(-1, count).T if first.stack_axes == "T" else numbers.reshape(count, -1)
    for number, own in enumerate(planes.tolist(), 1):
        places = {before: now for now, before in enumerate(own)}
        layers: dict[str, Any] = {
            name: {places[at]: each for at, each in getattr(entry, name).items() if at in places} for name in LAYERS
        }
        examples = tuple(replace(each, plane=places[each.plane]) for each in entry.examples if each.plane in places)
        options, own_id = {**entry.options, "dataset": str(number)}, f"{entry.id}{POSITION_MARK}{number}"
        position = replace(entry, id=own_id, options=options, examples=examples, **layers)
        if _worked_planes(position) and not _holds(position, read_source(entry.path, options), old, own):
            return []
        # Of a set with a file for each position, the project may hold the other files as well.
        if _worked_planes(position) or not old.parts:
            found.append(position)
    return found


def _worked_planes(entry: ImageEntry) -> set[int]:
    return {*(plane for name in LAYERS for plane in getattr(entry, name)), *(each.plane for each in entry.examples)}


def _holds(entry: ImageEntry, new: Image, old: Image, old_planes: Iterable[int]) -> bool:
    """Whether the planes of `new` are these planes of `old`."""
    before = list(old_planes)
    if (new.shape, new.orientation, new.planes) != (old.shape, old.orientation, len(before)):
        return False
    top, left = (side // 2 for side in new.shape)
    middle = Region(top, left, top, left).within(new.shape, COMPARED_SIDE // 2)
    planes = (plane for plane in _worked_planes(entry) or {0} if plane < new.planes)
    return all(np.array_equal(new.read(middle, at), old.read(middle, before[at]), equal_nan=True) for at in planes)


def _recalibrated(entry: ImageEntry, image: Image) -> ImageEntry:
    """With its contrast in calibrated values, and without a misread pixel size that was only put in another unit."""
    if calibration := image.value_calibration:
        samples = np.arange(len(calibration.table))
        ends = (np.interp((each.black, each.white), samples, calibration.table).tolist() for each in entry.looks)
        looks = [replace(each, black=min(pair), white=max(pair)) for each, pair in zip(entry.looks, ends, strict=True)]
        entry = replace(entry, looks=tuple(looks) if all(each.black < each.white for each in looks) else ())
    kept, stated = entry.pixel_size, image.pixel_size
    if kept and stated and (kept.source, stated.source) in (("ImageJ", MICRO_MANAGER), ("GeoTIFF", ON_GROUND)):
        return replace(entry, pixel_size=None)
    return entry
