"""From paths to a project's entries, and from an entry to its image: a file, or a folder of numbered slices."""

import os
import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.image import Image
from treebrush.formats.images import images_at, is_folder, is_zarr, list_images, read_slices, read_source, sidecars_of
from treebrush.formats.manifest import OWN_FOLDER
from treebrush.formats.outputs import state
from treebrush.project.project import ImageEntry

GAPS_NAMED = 5
# What often lies among images and is none. Texts need no entry, since they are told by having no control bytes.
DOCUMENT_SUFFIXES = (
    *(".treebrush", ".tbmodel", ".ilp", ".roi", ".zip", ".qpdata", ".db", ".lnk"),
    *(".pdf", ".doc", ".docx", ".xls", ".xlsx", ".ppt", ".pptx", ".odt", ".ods", ".odp"),
    *(".ovr", ".msk", ".aux", ".shp", ".shx", ".dbf", ".gpkg"),
)
CONTROL_BYTE = re.compile(rb"[\x00-\x08]")
TEXT_BYTES = 1 << 16  # some formats begin with a long header in text


def open_source(entry: ImageEntry) -> Image:
    return read_source(entry.path, entry.options)


def source_state(path: Path) -> str:
    """Changes when the image does. Results that lie among a folder's slices are no part of it."""
    with suppress(InputError, OSError):  # opening it will say why
        if is_folder(path):
            return " ".join(f"{file.name}:{state(file)}" for file in list_images(path))
    return " ".join(map(state, (path, *sidecars_of(path))))


def source_warnings(entry: ImageEntry) -> tuple[str, ...]:
    """What a folder of slices lacks, or holds besides."""
    if not is_folder(entry.path):
        return ()
    options: dict[str, Any] = dict(entry.options)
    slices = read_slices(entry.path, **options)
    gaps = [str(first) if first == last else f"{first} to {last}" for first, last in slices.gaps]
    found = {"Slices are missing": gaps, "Not part of the stack": [path.name for path in slices.ignored]}
    return tuple(
        f"{what}: {', '.join(names[:GAPS_NAMED])}{' and more' * (len(names) > GAPS_NAMED)}."
        for what, names in found.items()
        if names
    )


def entries_for(
    paths: Sequence[Path], options: Mapping[str, str] | None = None, stack: bool = False
) -> list[ImageEntry]:
    """A folder stands for what may be images in it or, with `stack`, for one stack of them."""
    files = paths if stack else [file for path in paths for file in inputs_at(path)]
    return [ImageEntry(path, dict(options or {})) for path in files]


def inputs_at(path: Path) -> list[Path]:
    """A folder's images, then its files of unknown types: each of those is to be read or refused, never passed over."""
    if not is_folder(path):
        return [path]
    return [*list_images(path), *filter(_may_be_image, _unlisted(path))] or images_at(path)


def left_out_of(paths: Sequence[Path]) -> list[Path]:
    """What these folders hold besides their inputs and folders of results: sub-folders, texts and documents."""
    others = (each for path in paths if is_folder(path) for each in _unlisted(path) if not _may_be_image(each))
    return list(dict.fromkeys(each for each in others if not os.path.lexists(each / OWN_FOLDER)))


def as_in_project(entries: Sequence[ImageEntry], images: Sequence[ImageEntry]) -> list[ImageEntry]:
    """Gives the files that a project holds its ways of reading them, typed pixel sizes and marks."""
    held = defaultdict(list)
    for image in images:
        held[os.path.realpath(image.path)].append(image)
    return [
        replace(own, path=entry.path, options={**own.options, **entry.options})
        for entry in entries
        for own in held.get(os.path.realpath(entry.path), [entry])
    ]


def _unlisted(folder: Path) -> list[Path]:
    images = set(list_images(folder))
    return sorted(path for path in folder.iterdir() if path not in images and not path.name.startswith("."))


def _may_be_image(path: Path) -> bool:
    if path.suffix.lower() in DOCUMENT_SUFFIXES:
        return False
    try:
        if not path.is_file():
            return is_zarr(path)
        with path.open("rb") as file:
            start = file.read(TEXT_BYTES)
    except OSError:
        return True  # opening it will say why
    return bool(CONTROL_BYTE.search(start)) and not start.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
