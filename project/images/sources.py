"""From paths to a project's entries, and from an entry to its image: a file, a set of files, or a folder."""

import os
import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.image import Image
from treebrush.formats.images import images_at, is_folder, is_zarr, list_images, read_source, sidecars_of, suffix_of
from treebrush.formats.images.detached import data_of
from treebrush.formats.images.file_sets import files_of_set
from treebrush.formats.images.folders import is_set, read_parts
from treebrush.formats.manifest import OWN_FOLDER
from treebrush.formats.name_patterns import NO_PATTERN, natural_order
from treebrush.formats.outputs import state
from treebrush.project.entry import ImageEntry
from treebrush.project.images.grouping import grouped, scenes_of
from treebrush.project.images.names import listed

# What often lies among images and is none. Texts need no entry, since they are told by having no control bytes.
DOCUMENT_SUFFIXES = (
    *(".treebrush", ".tbmodel", ".ilp", ".roi", ".zip", ".qpdata", ".db", ".lnk", ".hdr", ".lifext"),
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
    """What an image of several files lacks, and what its folder holds besides."""
    if not (is_set(entry.options) or is_folder(entry.path)):
        return ()
    slices = read_parts(entry.path, entry.options)
    gaps = [str(first) if first == last else f"{first} to {last}" for first, last in slices.gaps]
    missing = "Frames are missing" if slices.image.stack_axes == "T" else "Slices are missing"
    found = {missing: gaps, "Not part of the stack": [path.name for path in slices.ignored]}
    remarks = (f"{what}: {listed(names)}." for what, names in found.items() if names)
    return tuple(filter(None, (slices.image.remark, *remarks)))


def entries_for(
    paths: Sequence[Path],
    options: Mapping[str, str] | None = None,
    stack: bool = False,
    images: Sequence[ImageEntry] = (),
    channels: int | None = None,
) -> list[ImageEntry]:
    """A folder stands for the images that its files make up, as `grouped` finds them, or with `stack` for one."""
    stacks = [ImageEntry(path, dict(options or {})) for path in paths if stack and is_folder(path)]
    files = [file for path in paths if not (stack and is_folder(path)) for file in inputs_at(path)]
    entries = [*stacks, *(grouped(files, options or {}, images, channels) if files else ())]
    places = {path: at for at, path in enumerate(paths)}
    return sorted(entries, key=lambda entry: places.get(entry.path, 0)) if stacks else entries


def entries_with(
    paths: Sequence[Path], options: Mapping[str, str], count: int, stack: bool = False
) -> list[ImageEntry]:
    """The images for `count` masks or files of strokes. With one of those for every file, each file is an image."""
    if "pattern" not in options and not stack and sum(len(inputs_at(path)) for path in paths) == count:
        options = {**options, "pattern": NO_PATTERN}
    entries = entries_for(paths, options, stack)
    return entries if len(entries) >= count else [scene for entry in entries for scene in scenes_of(entry)]


def inputs_at(path: Path) -> list[Path]:
    """A folder's images, then its files of unknown types: each of those is to be read or refused, never passed over."""
    if not is_folder(path):
        return [path]
    files = [*list_images(path), *filter(_may_be_image, _unlisted(path))]
    voxels = {data_of(file) for file in files}  # their headers stand for them
    return [file for file in files if file not in voxels] or images_at(path)


def inputs_below(path: Path) -> list[Path]:
    return [file for each in with_sub_folders([path]) for file in inputs_at(each)]


def with_sub_folders(paths: Sequence[Path]) -> list[Path]:
    """A folder that has no images of its own, such as a study's, stands for its sub-folders that have some."""

    def holders(folder: Path) -> list[Path]:
        if list_images(folder):
            return [folder]
        inner = (each for each in left_out_of([folder]) if is_folder(each) and not each.is_symlink())
        return [found for each in sorted(inner, key=lambda each: natural_order(each.name)) for found in holders(each)]

    return [each for path in paths for each in (is_folder(path) and holders(path)) or [path]]


def left_out_of(paths: Sequence[Path], entries: Sequence[ImageEntry] = ()) -> list[Path]:
    """What these folders hold besides their inputs and folders of results: sub-folders, texts and documents.

    With `entries`, the inputs that a pattern has left out of those count too.
    """
    others = [each for path in paths if is_folder(path) for each in _unlisted(path) if not _may_be_image(each)]
    if entries:
        used = {file.absolute() for entry in entries for file in files_of_set(entry.path, entry.options)}
        others += [file for path in paths for file in inputs_at(path) if file.absolute() not in used]
    return list(dict.fromkeys(each for each in others if not os.path.lexists(each / OWN_FOLDER)))


def as_in_project(entries: Sequence[ImageEntry], images: Sequence[ImageEntry]) -> list[ImageEntry]:
    """Gives the files that a project holds its ways of reading them, typed pixel sizes and marks.

    Its answer about unnamed pages holds for the other files too, so that a film is not taken for a volume.
    """
    held = defaultdict(list)
    for image in images:
        held[os.path.realpath(image.path)].append(image)
    said = {image.options.get("pages") or image.options.get("unnamed_pages") for image in images} - {None}
    usual = {"unnamed_pages": "frames"} if said == {"frames"} else {}
    found, alone = [], {entry.path for entry in entries if not is_set(entry.options)}
    for entry in entries:
        own = held.get(os.path.realpath(entry.path), [])
        if entry.path in alone:  # where the files of a project's image were asked for one by one, none stands for all
            own = [each for each in own if alone.isdisjoint({*files_of_set(entry.path, each.options)} - {entry.path})]
        scenes = scenes_of(entry) if any("dataset" in each.options for each in own) else [entry]
        for scene in scenes:
            same = [each for each in own if not scenes[1:] or each.options.get("dataset") == scene.options["dataset"]]
            found += [replace(each, path=entry.path, options={**each.options, **entry.options}) for each in same]
            found += [] if same else [replace(scene, options={**usual, **scene.options})]
    return found


def _unlisted(folder: Path) -> list[Path]:
    images = set(list_images(folder))
    return sorted(path for path in folder.iterdir() if path not in images and not path.name.startswith("."))


def _may_be_image(path: Path) -> bool:
    if suffix_of(path) in DOCUMENT_SUFFIXES or path.name == "DICOMDIR":
        return False
    try:
        if not path.is_file():
            return is_zarr(path)
        with path.open("rb") as file:
            start = file.read(TEXT_BYTES)
    except OSError:
        return True  # opening it will say why
    return bool(CONTROL_BYTE.search(start)) and not start.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
