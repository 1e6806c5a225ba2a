"""Unsaved work, kept for the start after a crash.

Each window has an SQLite file of its own. A transaction leaves it whole whenever the process dies, only the tiles
that changed are written, and the lock that the window holds on it tells other windows that it is in use.
"""

import io
import json
import os
import sqlite3
import time
import uuid
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

import numpy as np

from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.strokes import TILE, Strokes, Tile
from treebrush.formats.packing import LEVEL, pack, unpack
from treebrush.formats.reading import as_damage, reading
from treebrush.project.entry import ImageEntry
from treebrush.project.project import Project
from treebrush.project.storing.links import Fingerprint, in_full
from treebrush.project.storing.migration import migrated, original_id
from treebrush.project.storing.project_file import VERSION, Document, read_document, with_embedded_copies
from treebrush.project.storing.records import Choices, ImageRecord, settings_text
from treebrush.project.storing.tile_store import checked_strokes

Value = TypeVar("Value")

SUFFIX = ".recovery"
SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE parts (name TEXT PRIMARY KEY, data BLOB);
CREATE TABLE images (id TEXT PRIMARY KEY, data BLOB);
CREATE TABLE tiles (image TEXT, layer TEXT, plane INT, y INT, x INT, data BLOB, UNIQUE (image, layer, plane, y, x));
"""
# Tiles and images that are safe in the project's file too are copied this many at a time, in case that file goes.
SPARE_ROWS = 200
SETTING_UP_SECONDS = 60  # a younger file with nothing in it may be one that its window is about to lock


@dataclass(frozen=True)
class _Summary:
    version: int
    unsaved: bool
    name: str
    time: float


@dataclass(frozen=True)
class _Head:
    choices: Choices
    path: str | None
    embed: bool
    on_disk: Fingerprint | None
    tuned: bool


class Recovery:
    """One window's file, made at the first unsaved change. One thread at a time may use it."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / f"{uuid.uuid4().hex}{SUFFIX}"
        self._database: sqlite3.Connection | None = None
        self._written: dict[str, tuple[ImageEntry, Fingerprint | None]] = {}
        self._order: list[str] | None = None

    def write(self, project: Project, saved: Project | None, document: Document) -> bool:
        """Keeps all that differs from `saved`. False while there is more that another call would add."""
        unsaved = project != saved and bool(document.path or project.holds_work)
        if not unsaved and self._database is None:
            return True
        database = self._database or self._create()
        name = (document.path or (project.images[0].path if project.images else Path("a project"))).name
        with database:
            _put(database, "summary", pack(_Summary(VERSION, unsaved, name, time.time())))
            if not unsaved:
                return True
            path = str(document.path) if document.path else None
            head = _Head(Choices.of(project), path, document.embed, document.on_disk, document.tuned)
            _put(database, "head", pack(head))
            _put(database, "settings", settings_text(project).encode())
            if (order := [entry.id for entry in project.images]) != self._order:
                _put(database, "order", json.dumps(order).encode())
            written = self._write_images(database, project, saved if document.path else None, document.seen)
        self._written, self._order = written, order  # only now, since a failed transaction has left nothing
        return len(written) == len(order)

    def close(self) -> None:
        """Leaves the file for the next start."""
        if self._database:
            self._database.close()
        self._database, self._written, self._order = None, {}, None

    def discard(self) -> None:
        self.close()
        _remove(self.path)

    def _create(self) -> sqlite3.Connection:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._database = _connect(self.path, "rwc", patience=5)
            self._database.executescript(SCHEMA)
        except sqlite3.Error:
            self.discard()
            raise
        return self._database

    def _write_images(
        self, database: sqlite3.Connection, project: Project, on_file: Project | None, seen: Mapping[Path, Fingerprint]
    ) -> dict[str, tuple[ImageEntry, Fingerprint | None]]:
        safe = {entry.id: entry for entry in on_file.images} if on_file else {}
        written, spare = {}, SPARE_ROWS
        for entry in project.images:
            before, fingerprint = self._written.get(entry.id), seen.get(entry.path)
            if before is None and safe.get(entry.id) is entry:
                if spare <= 0:
                    continue
                spare -= 1 + sum(len(each.tiles) for each in entry.paint.values())
            if before is None or before[0] is not entry or before[1] is not fingerprint:
                check_cancelled()
                record = pack(ImageRecord.of(entry, str(in_full(entry.path)), fingerprint))
                database.execute("REPLACE INTO images VALUES (?, ?)", (entry.id, record))
                _write_tiles(database, entry, before[0].paint if before else {})
            written[entry.id] = entry, fingerprint
        gone = [(image_id,) for image_id in self._written.keys() - written.keys()]
        database.executemany("DELETE FROM images WHERE id = ?", gone)
        database.executemany("DELETE FROM tiles WHERE image = ?", gone)
        return written


def _write_tiles(database: sqlite3.Connection, entry: ImageEntry, before: Mapping[tuple[str, int], Strokes]) -> None:
    paint = entry.paint
    for place in paint.keys() | before.keys():
        new, old = (each[place].tiles if place in each else {} for each in (paint, before))
        if new is old:
            continue
        erased = ((entry.id, *place, int(y), int(x)) for y, x in old.keys() - new.keys())
        database.executemany("DELETE FROM tiles WHERE (image, layer, plane, y, x) = (?, ?, ?, ?, ?)", erased)
        painted = (
            (entry.id, *place, int(y), int(x), zlib.compress(tile.labels.tobytes(), LEVEL))
            for (y, x), tile in new.items()
            if old.get((y, x)) is not tile
        )
        database.executemany("REPLACE INTO tiles VALUES (?, ?, ?, ?, ?, ?)", painted)


@dataclass(frozen=True)
class Recovered:
    project: Project
    document: Document
    lost: int  # images whose work was only in a project file that can no longer be read


@dataclass(frozen=True)
class Leftover:
    """The unsaved work of a window that ended without being closed."""

    path: Path
    name: str  # of the project, or its first image
    time: float  # of the last change

    def read(self) -> Recovered:
        if not self.path.exists():
            raise InputError(f"The unsaved work on {self.name} has been recovered or discarded in another window.")
        with reading(self.path), as_damage(), closing(_connect(self.path, patience=5)) as database:
            head, order = _unpacked(_get(database, "head"), _Head), json.loads(_get(database, "order"))
            entries, seen = _read_images(database)
            path = Path(head.path) if head.path else None
            old = _unpacked(_get(database, "summary"), _Summary).version == 1
            # An image of version 1 may have become several.
            images = _by_id(migrated(entries.values()), original_id) if old else {id: [entries[id]] for id in entries}
            if path and len(entries) < len(order):
                with suppress(InputError):
                    on_file, document = read_document(path)
                    saved = _by_id(on_file.images, original_id if old else attrgetter("id"))
                    images, seen = saved | images, {**document.seen, **seen}
            ordered = (each for id in order for each in images.get(id, ()))
            project = head.choices.project(_get(database, "settings"), ordered)
        document = Document(path, head.embed, head.on_disk, seen, head.tuned)
        with suppress(InputError):
            project = with_embedded_copies(project, document)
        return Recovered(project, document, sum(id not in images for id in order))

    def discard(self) -> None:
        _remove(self.path)


def leftovers(folder: Path) -> list[Leftover]:
    """Newest first. A running window's file is locked, and is left alone like a newer version's or a damaged one."""
    found = []
    for path in folder.glob(f"*{SUFFIX}"):
        with suppress(Exception):  # no file here may keep the window from starting, or hide the others
            with closing(_connect(path)) as database:
                started = database.execute("SELECT 1 FROM sqlite_master WHERE name = 'parts'").fetchone()
                data = _get(database, "summary") if started else b""
            if not data:
                if time.time() - path.stat().st_mtime > SETTING_UP_SECONDS:
                    _remove(path)
            elif (summary := _unpacked(data, _Summary)).version <= VERSION:
                found.append(Leftover(path, summary.name, summary.time)) if summary.unsaved else _remove(path)
    return sorted(found, key=lambda each: -each.time)


def _by_id(entries: Iterable[ImageEntry], key: Callable[[ImageEntry], str]) -> dict[str, list[ImageEntry]]:
    return {id: list(group) for id, group in groupby(entries, key)}


def _read_images(database: sqlite3.Connection) -> tuple[dict[str, ImageEntry], dict[Path, Fingerprint]]:
    @cache  # a region that many images share stays shared
    def tile(data: bytes) -> Tile:
        return Tile(np.frombuffer(zlib.decompress(data), np.uint16).reshape(TILE, TILE).copy())

    entries, seen = {}, {}
    query = "SELECT y, x, data FROM tiles WHERE (image, layer, plane) = (?, ?, ?)"
    for (data,) in database.execute("SELECT data FROM images").fetchall():
        check_cancelled()
        record, paint = _unpacked(data, ImageRecord), []
        record.check()
        for each in record.paint:
            rows = database.execute(query, (record.id, each.layer, each.plane))
            paint.append(checked_strokes(each, {(y, x): tile(labels) for y, x, labels in rows}))
        entries[record.id] = record.entry(Path(record.link), paint)
        if record.seen:
            seen[Path(record.link)] = record.seen
    return entries, seen


def _connect(path: Path, mode: str = "rw", patience: float = 0) -> sqlite3.Connection:
    """The lock that its first use takes is held until it closes, or its process ends in any way."""
    # Not `as_uri`, which makes a host of a network path's server: SQLite refuses that.
    uri = f"file:{quote(os.fsencode(path), safe='')}?mode={mode}"
    database = sqlite3.connect(uri, timeout=patience, check_same_thread=False, uri=True)
    database.execute("PRAGMA locking_mode = EXCLUSIVE")
    return database


def _put(database: sqlite3.Connection, name: str, data: bytes) -> None:
    database.execute("REPLACE INTO parts VALUES (?, ?)", (name, data))


def _get(database: sqlite3.Connection, name: str) -> bytes:
    row = database.execute("SELECT data FROM parts WHERE name = ?", (name,)).fetchone()
    return row[0] if row else b""


def _unpacked(data: bytes, kind: type[Value]) -> Value:
    return unpack(io.BytesIO(data), kind)


def _remove(path: Path) -> None:
    with suppress(OSError):  # Windows refuses while another window looks at it, and the next start tries again
        for suffix in ("", "-wal"):
            path.with_name(path.name + suffix).unlink(missing_ok=True)
