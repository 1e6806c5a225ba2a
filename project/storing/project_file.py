"""The project file: a zip of JSON and .npy arrays, which docs/projects.md describes."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.errors import InputError
from treebrush.formats.atomic import PathLike, replacing
from treebrush.formats.outputs import remove_drafts
from treebrush.formats.packing import CONTENTS, LEVEL, Header, pack, unpack
from treebrush.formats.reading import Damaged, as_damage, reading
from treebrush.project.entry import ImageEntry
from treebrush.project.project import Project
from treebrush.project.storing import embedding, links, tile_store
from treebrush.project.storing.links import Fingerprint
from treebrush.project.storing.migration import migrated, original_id
from treebrush.project.storing.records import Choices, ImageRecord, require, settings_text

PROJECT_SUFFIX = ".treebrush"
FORMAT = "treebrush project"
VERSION = 2
SETTINGS, TILES = "settings.json", "tiles.npy"
MOST_TEXT_BYTES = 256 << 20  # for all but the tiles and the images
MOST_IMAGE_SHRINKAGE = 20  # we store images as they are, but someone may have zipped the file again
ABANDONED_SECONDS = 3600
OTHER_MASKS = (
    "{} was saved by Treebrush 0.1.0. Its strokes are all here, but this release learns from them in another way, "
    "so its masks and measurements will differ."
)


class ChangedOnDisk(InputError):
    """Saving would replace what another window or program has written since."""


@dataclass(frozen=True)
class Document:
    """What is known of a project's file and its images' files. Unlike the project, it is never undone."""

    path: Path | None = None  # None until it is first saved
    embed: bool = False
    on_disk: Fingerprint | None = None  # of the file as last read or written; None may replace any
    seen: Mapping[Path, Fingerprint] = field(default_factory=dict)  # each image as it was when painted on
    tuned: bool = True  # False if it was written before tuning had ended
    news: str = ""  # what the user should know on opening it


@dataclass(frozen=True, eq=False)
class _Contents:
    format: str
    version: int
    saved_in: str
    embed: bool
    tuned: bool
    choices: Choices
    images: tuple[ImageRecord, ...]
    places: Array


def load_project(path: PathLike) -> Project:
    """A missing image keeps its strokes. None is read, unless the project is of version 1."""
    return read_document(path)[0]


def save_project(project: Project, path: PathLike, embed: bool = False) -> None:
    """With `embed`, the file holds the images themselves."""
    write_document(project, Document(embed=embed), path)


# Reading


def read_document(path: PathLike) -> tuple[Project, Document]:
    path = links.in_full(Path(path))
    with reading(path):
        on_disk = Fingerprint.of(path)  # first, so that a save in between shows as a change
        with path.open("rb") as file:
            contents = _read_contents(file, path)
            with ZipFile(file) as archive:
                project = _read_project(archive, contents, path.parent)
    records = zip(project.images, contents.images, strict=True)
    seen = {entry.path: record.seen for entry, record in records if record.seen}
    if contents.version == 1:
        project = replace(project, images=tuple(migrated(project.images)))
    news = OTHER_MASKS.format(path.name) if contents.version == 1 and len(project.painted) > 1 else ""
    return project, Document(path, contents.embed, on_disk, seen, contents.tuned, news)


def _read_contents(file: IO[bytes], path: Path) -> _Contents:
    foreign = InputError(f"{path} is not a Treebrush project. Choose a {PROJECT_SUFFIX} file that the window saved.")
    if not b"PK".startswith(file.read(2)):
        raise foreign
    with ZipFile(file) as archive:
        if CONTENTS not in archive.namelist():
            raise foreign
        _check_sizes(archive, os.fstat(file.fileno()).st_size)
    header = unpack(file, Header)
    if header.format != FORMAT:
        raise foreign
    if header.version > VERSION:
        raise InputError(
            f"{path} was saved by a newer Treebrush (format {header.version}; this one reads up to {VERSION}). "
            "It is left as it is. Update Treebrush to open it."
        )
    with as_damage():
        return unpack(file, _Contents)


def _check_sizes(archive: ZipFile, file_bytes: int) -> None:
    members = archive.infolist()
    # Python unpacks the other methods without a bound.
    require("compression", all(each.compress_type in (ZIP_STORED, ZIP_DEFLATED) for each in members))
    images = sum(each.file_size for each in members if each.filename.startswith(embedding.FOLDER))
    if images > MOST_IMAGE_SHRINKAGE * file_bytes:
        raise Damaged(f"its images unpack to over {MOST_IMAGE_SHRINKAGE} times its size")
    if sum(each.file_size for each in members if each.filename != TILES) - images > MOST_TEXT_BYTES:
        raise Damaged(f"its description unpacks to more than {MOST_TEXT_BYTES >> 20} MiB")


def _read_project(archive: ZipFile, contents: _Contents, folder: Path) -> Project:
    with as_damage():
        for record in contents.images:
            record.check()
    require("list of images", len({record.id for record in contents.images}) == len(contents.images))
    with archive.open(TILES) as stream:
        records = [paint for record in contents.images for paint in record.paint]
        paint = iter(list(tile_store.read_paint(stream, contents.places, records)))
    unpacker, entries = embedding.Unpacker(archive), []
    for record in contents.images:
        if record.embedded:
            path = unpacker.unpack(record.embedded)
        else:
            path = links.follow(record.link, folder, contents.saved_in, record.seen.size if record.seen else None)
        entries.append(record.entry(path, [next(paint) for _ in record.paint]))
    with as_damage():
        return contents.choices.project(archive.read(SETTINGS), entries)


def with_embedded_copies(project: Project, document: Document) -> Project:
    """With each missing image taken from the project's file, if that holds it."""
    missing = {entry.id: entry for entry in project.images if not links.exists(entry.path)}
    if not (missing and document.path and links.exists(document.path)):
        return project
    with reading(document.path), ZipFile(document.path) as archive:
        if not any(name.startswith(embedding.FOLDER) for name in archive.namelist()):
            return project
    inside = (each for each in load_project(document.path).images if embedding.is_unpacked(each.path))
    copies = {original_id(each): each.path for each in inside}
    found = (each for each in missing.values() if original_id(each) in copies)
    return project.with_images(replace(each, path=copies[original_id(each)]) for each in found)


# Writing


def write_document(project: Project, document: Document, path: PathLike) -> Document:
    """Saves, and returns the document as it now is. Raises `ChangedOnDisk` sooner than replace another's save."""
    path = links.in_full(Path(path))
    _check_unchanged(document, path)
    try:
        project = with_embedded_copies(project, document)
    except InputError:
        if path == document.path and document.on_disk:  # it may hold the only copy of an image
            raise
    unseen = (entry.path for entry in project.images if entry.marked and entry.path not in document.seen)
    seen = {**document.seen, **links.inspect(unseen, {}, project.images).sound}
    tiles, places = tile_store.gather([each for entry in project.images for each in entry.paint.values()])
    if len(tiles) > tile_store.MOST_TILES:
        raise InputError(f"{path} was not written: a project holds 4 gigapixels of paint. Remove a truth mask.")
    embedded = _files_to_embed(project.images, document.embed)
    records = tuple(
        replace(
            ImageRecord.of(entry, links.link_to(entry.path, path.parent), seen.get(entry.path)),
            embedded=tuple(embedded.get(entry.path, ())),
        )
        for entry in project.images
    )
    flags = (document.embed, document.tuned)
    contents = _Contents(FORMAT, VERSION, path.parent.as_posix(), *flags, Choices.of(project), records, places)
    remove_drafts(path.parent, [path.name], ABANDONED_SECONDS)
    with replacing(path, (entry.path for entry in project.images if links.exists(entry.path))) as draft:
        draft.write_bytes(pack(contents))
        with draft.open("r+b") as file, ZipFile(file, "a", ZIP_DEFLATED, compresslevel=LEVEL) as archive:
            with archive.open(SETTINGS, "w") as stream:
                stream.write(settings_text(project).encode())
            with archive.open(TILES, "w", force_zip64=True) as stream:
                tile_store.write_tiles(stream, tiles)
            for members in embedded.values():
                for member, source in members.items():
                    embedding.embed(archive, member, source)
        on_disk = Fingerprint.of(draft)
        _check_unchanged(document, path)
    return replace(document, path=path, on_disk=on_disk, seen=seen, news="")


def _files_to_embed(entries: tuple[ImageEntry, ...], every: bool) -> dict[Path, dict[str, Path]]:
    readings: dict[Path, list[Mapping[str, str]]] = {}
    for entry in entries:
        if every or embedding.is_unpacked(entry.path):
            readings.setdefault(entry.path, []).append(entry.options)
    present = ((number, path) for number, path in enumerate(readings, 1) if links.exists(path))
    return {path: embedding.members_for(path, readings[path], number) for number, path in present}


def _check_unchanged(document: Document, path: Path) -> None:
    known = document.on_disk if path == document.path else None
    if known and path.is_file() and not Fingerprint.of(path).matches(known):
        raise ChangedOnDisk(f"Another window or program has changed {path.name} since it was opened or saved here.")
