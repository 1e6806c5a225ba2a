"""A folder of results, in which only what Treebrush wrote and nobody has changed is ever replaced or deleted."""

import hashlib
import json
import os
import secrets
import shutil
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from treebrush.algorithms.compute.threads import parallel_map
from treebrush.algorithms.data.errors import InputError
from treebrush.formats.atomic import check_target, explaining_write_errors, sync, sync_folder
from treebrush.formats.outputs import output_folder

OWN_FOLDER = ".receipts"
MANIFEST, LOCK, DRAFTS = "manifest.jsonl", "lock", "drafts"


@dataclass(frozen=True)
class Draft:
    """Complete files that are not yet in their place."""

    folder: Path
    checksums: Mapping[str, str]  # by their names in it, which they keep in the results

    @classmethod
    def of(cls, folder: Path) -> "Draft":
        return cls(folder, {path.relative_to(folder).as_posix(): checksum(path) for path in _results_in(folder)})


class Manifest:
    """The checksum of every file that was put into the folder. Any thread may call; `locked_manifest` makes one."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.own, self._guard = folder, folder / OWN_FOLDER, threading.Lock()
        self._written: defaultdict[str, set[str]] = defaultdict(set)
        for line in (self.own / MANIFEST).read_bytes().splitlines() if (self.own / MANIFEST).exists() else ():
            with suppress(ValueError, TypeError):  # a line that a crash cut short
                name, written = json.loads(line)
                self._written[name].add(written)

    def new_folder(self) -> Path:
        """Gives an empty hidden folder to write a draft in, which is deleted when the run ends."""
        with explaining_write_errors(self.folder):
            (folder := self.own / DRAFTS / secrets.token_hex(4)).mkdir(parents=True)
        return folder

    def is_ours(self, name: str) -> bool:
        """Tells whether the file is there, byte for byte as it was written."""
        path = self.folder / name
        return name in self._written and not path.is_symlink() and checksum(path) in self._written[name]

    def check(self, names: Iterable[str]) -> None:
        """Refuses the names of files that may not be replaced."""
        for name in names:
            if os.path.lexists(path := self.folder / name):
                if not self.is_ours(name):
                    why = (
                        "has been changed since Treebrush wrote it"
                        if name in self._written
                        else "is not one of Treebrush's results"
                    )
                    raise InputError(f"{path} {why}, so it is not replaced. Move it away, or choose another folder.")
                if path.is_file():
                    check_target(path)

    def enter(self, checksums: Mapping[str, str]) -> None:
        """Notes these contents as ours."""
        if not checksums:
            return
        with self._guard, explaining_write_errors(self.folder):
            with (self.own / MANIFEST).open("a", encoding="ascii") as file:
                file.writelines(f"\n{json.dumps(entry)}" for entry in checksums.items())
            sync(self.own / MANIFEST)
            if not self._written:
                sync_folder(self.own)
            for name, written in checksums.items():
                self._written[name].add(written)

    def publish(self, *drafts: Draft) -> None:
        """Moves the drafts' files to their places, in order, or refuses them all."""
        checksums = {name: written for draft in drafts for name, written in draft.checksums.items()}
        self.check(checksums)
        self.enter(checksums)  # first, so that whichever file a crash leaves is known
        for draft in drafts:
            for name in draft.checksums:
                source, target = draft.folder / name, self.folder / name
                with explaining_write_errors(target):
                    target.parent.mkdir(exist_ok=True)
                    if target.is_dir():  # one Zarr cannot replace another in a single step
                        parallel_map(lambda each: (sync if each.is_file() else sync_folder)(each), source.rglob("*"))
                        target.rename(self.new_folder() / target.name)
                    source.replace(target)
        for folder in {(self.folder / name).parent for name in checksums}:
            sync_folder(folder)

    def move(self, names: Iterable[str], folder: Path) -> None:
        """Moves those of the files that are ours into another folder."""
        for name in filter(self.is_ours, names):
            with explaining_write_errors(self.folder / name):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (self.folder / name).rename(folder / name)
            with suppress(OSError):  # a sub-folder goes once it is empty
                (self.folder / name).parent.rmdir()

    def delete(self, names: Iterable[str]) -> None:
        """Deletes those of the files that are ours, when the run ends."""
        self.move(names, self.own / DRAFTS / secrets.token_hex(4))


@contextmanager
def locked_manifest(folder: Path) -> Iterator[Manifest]:
    """Keeps other runs out of the folder until the block or the process ends. Without results, nothing is left."""
    from filelock import FileLock, Timeout

    own = folder / OWN_FOLDER
    lock = FileLock(own / LOCK, timeout=0, thread_local=False)  # another thread may close a generator that holds it
    with output_folder(folder):
        with explaining_write_errors(folder):
            own.mkdir(exist_ok=True)
            try:
                lock.acquire()
            except Timeout:
                raise InputError(
                    f"Another run is writing into {folder}. Wait for it, or choose another folder."
                ) from None
        try:
            yield Manifest(folder)
        finally:
            shutil.rmtree(own / DRAFTS, ignore_errors=True)  # with those of a run that was killed
            lock.release()
            with suppress(OSError):
                if all(path.name == LOCK for path in own.iterdir()):
                    (own / LOCK).unlink(missing_ok=True)
                    own.rmdir()


def checksum(path: Path) -> str:
    """Gives the SHA-256 of a file, one over all the files of a Zarr, or "" if it cannot be read."""
    if path.is_dir():
        listing = [(file.relative_to(path).as_posix(), checksum(file)) for file in _files_in(path)]
        return hashlib.sha256(ascii(sorted(listing)).encode()).hexdigest()
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""


def _files_in(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_file()]


def _results_in(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        yield from _results_in(path) if path.is_dir() and path.suffix != ".zarr" else [path]
