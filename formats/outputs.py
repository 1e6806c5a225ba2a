"""Keeps the place of results clean when work fails, is stopped, or was killed before."""

import re
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.atomic import NAME_TAIL, explaining_write_errors, temporary_beside

DRAFT = re.compile(r"(?:\.[0-9a-f]{8}\.part\.)+(.+)")  # as `temporary_beside` names them


@contextmanager
def output_folder(path: Path) -> Iterator[None]:
    """Creates the folder and tries it before the long work, and takes it away again if nothing comes to lie in it."""
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file. Choose a folder for the results.")
    created = [folder for folder in (path, *path.parents) if not folder.exists()]
    try:
        with explaining_write_errors(path):
            path.mkdir(parents=True, exist_ok=True)
            # Not by tempfile, which on Windows tries two billion names in a folder that refuses them.
            (trial := temporary_beside(path / "trial")).touch()
            trial.unlink()
        yield
    finally:
        for folder in created:
            with suppress(OSError):
                folder.rmdir()


@contextmanager
def all_or_none(*paths: Path | None) -> Iterator[None]:
    """If the block fails, those of the files that it has written are deleted."""
    before = {path: state(path) for path in paths if path}
    try:
        yield
    except BaseException:
        for path in before:
            if state(path) != before[path]:
                with suppress(OSError):
                    remove(path)
        raise


def remove_drafts(folder: Path, names: Iterable[str], older_than: float | None = None) -> None:
    """Deletes the hidden drafts of these files that a killed process has left. `older_than` is in seconds."""
    tails = {name[-NAME_TAIL:] for name in names}
    for path in folder.glob(".*.part.*"):
        if (draft := DRAFT.fullmatch(path.name)) and draft[1] in tails:
            with suppress(OSError):
                if older_than is None or time.time() - path.stat().st_mtime > older_than:
                    remove(path)


def remove(path: Path) -> None:
    """A Zarr is a folder."""
    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


def state(path: Path) -> str:
    """Changes when a file does, or any file in a folder."""
    try:
        files = [each.stat() for each in path.rglob("*") if each.is_file()] if path.is_dir() else [path.stat()]
    except OSError:
        return "absent"
    return f"{len(files)}:{sum(file.st_size for file in files)}:{sum(file.st_mtime_ns for file in files)}"
