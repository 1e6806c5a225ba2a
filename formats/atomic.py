"""Writes a file so that a crash or a full disk leaves the old one or the new one, never a part."""

import errno
import os
import re
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from treebrush.algorithms.data.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]
Protected: TypeAlias = Iterable[PathLike | None]
# With the prefix, a temporary name stays within 255 bytes in any script.
NAME_TAIL = 48
# NumPy writes uncompressed TIFFs' pixels, and its errors have no errno.
NUMPY_DISK_FULL = re.compile(r"\d+ requested and \d+ written|Not enough free space")


def check_folder(path: Path) -> None:
    if not path.parent.is_dir():
        raise InputError(f"{path} cannot be written: the folder {path.parent} does not exist. Create it first.")


def check_target(path: PathLike, protect: Protected = ()) -> None:
    """Refuses a path whose folder is missing, or that is one of `protect` by any name."""
    path = Path(path)
    check_folder(path)
    if not path.exists():
        return
    if any(kept is not None and Path(kept).exists() and path.samefile(kept) for kept in protect):
        raise InputError(f"{path} is one of the inputs, and an export never replaces those. Choose another name.")
    if not path.is_file():
        raise InputError(f"{path} is a folder or a device, not a file. Choose another name.")
    if not os.access(path, os.W_OK):
        raise InputError(f"{path} is read-only. Choose another name.")


@contextmanager
def replacing(path: PathLike, protect: Protected = ()) -> Iterator[Path]:
    """Gives an empty file beside `path`, with the same suffix, which takes its place if the block succeeds."""
    check_target(path, protect)
    target = Path(path).resolve()  # a link keeps pointing at the file
    temporary = temporary_beside(target)
    with explaining_write_errors(path):
        temporary.touch(exist_ok=False)
        try:
            yield temporary
            sync(temporary)
            with suppress(OSError):  # a new file, or a disk without permissions
                shutil.copymode(target, temporary)
            temporary.replace(target)
            sync_folder(target.parent)
        except InputError as error:  # from a writer that took the draft for its target
            error.args = (str(error).replace(str(temporary), str(path)),)
            raise
        finally:
            temporary.unlink(missing_ok=True)


def sync(path: Path) -> None:
    with path.open("rb+") as file:  # Windows flushes only a file that is open for writing
        _flush(file.fileno())


def sync_folder(folder: Path) -> None:
    """A rename outlives a power cut only once its folder is on the disk."""
    # Windows opens no folder, and some network disks sync none. The file is whole either way.
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            _flush(descriptor)
        finally:
            os.close(descriptor)


def _flush(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":  # where fsync stops at the drive's own cache
        import fcntl

        with suppress(OSError):  # not every file system has it
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def temporary_beside(target: Path) -> Path:
    """An unused hidden name that ends as the target's does, since libraries choose a format by it."""
    return target.with_name(f".{secrets.token_hex(4)}.part.{target.name[-NAME_TAIL:]}")


def is_disk_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and (
        error.errno in (errno.ENOSPC, errno.EDQUOT) or bool(NUMPY_DISK_FULL.match(str(error)))
    )


@contextmanager
def explaining_write_errors(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if is_disk_full(error):
            raise InputError(f"{path} was not written: the disk is full. Free some space or choose another.") from error
        if isinstance(error, PermissionError) and error.filename2:  # Windows replaces no file that is open
            raise InputError(f"{path} may not be replaced. Close any program that has it open.") from error
        raise InputError(f"{path} was not written: {error.strerror or error}. Choose another place.") from error
