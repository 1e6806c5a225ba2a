"""Finds a project's images after a move, and tells whether they are still the files that were painted on."""

import errno
import hashlib
import os
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.formats.images import is_zarr, list_images
from treebrush.formats.images.file_sets import files_of_set
from treebrush.project.entry import ImageEntry
from treebrush.project.project import Project

BLOCK = 1 << 16
MOST_BLOCKS = 1024  # a file is hashed whole up to 64 MiB, and by evenly spread blocks beyond


@dataclass(frozen=True)
class Fingerprint:
    """Of a file, or of the set or folder that is one image."""

    size: int
    modified: int  # in nanoseconds
    digest: str

    @classmethod
    def of(cls, path: Path, earlier: "Fingerprint | None" = None, options: Mapping[str, str] = {}) -> "Fingerprint":
        """Reads nothing if the size and the time are still those of `earlier`. `options` are the image's."""
        stats = {file: file.stat() for file in files_of(path, options)}
        size = sum(each.st_size for each in stats.values())
        modified = max((each.st_mtime_ns for each in stats.values()), default=0)
        if earlier and (earlier.size, earlier.modified) == (size, modified):
            return earlier
        digest, stride = hashlib.sha256(), max(BLOCK, size // MOST_BLOCKS)
        for file, stat in stats.items():
            with file.open("rb") as stream:
                for start in (*range(0, stat.st_size - BLOCK, stride), max(0, stat.st_size - BLOCK)):
                    check_cancelled()
                    stream.seek(start)
                    digest.update(stream.read(BLOCK))
        return cls(size, modified, digest.hexdigest())

    def matches(self, other: "Fingerprint") -> bool:
        """The time does not count, since copying changes it."""
        return (self.size, self.digest) == (other.size, other.digest)


@dataclass(frozen=True)
class Inspection:
    missing: frozenset[Path]
    changed: Mapping[Path, Fingerprint]  # as they are now
    sound: Mapping[Path, Fingerprint]  # unchanged, or not met before


def inspect(paths: Iterable[Path], seen: Mapping[Path, Fingerprint], images: Iterable[ImageEntry] = ()) -> Inspection:
    """Compares files with how they were `seen`. Among `images`, a file may stand for a whole set."""
    options = {image.path: image.options for image in images}
    missing, changed, sound = set(), {}, {}
    for path in paths:
        check_cancelled()
        try:
            now = Fingerprint.of(path, seen.get(path), options.get(path, {}))
            if path.is_dir() and not now.matches(seen.get(path, now)):  # 0.1.0 saw fewer kinds of files in it
                then = Fingerprint.of(path, seen[path], {"as_of": "0.1.0"})
                now = then if then.matches(seen[path]) else now
        except (OSError, ValueError):
            missing.add(path)
            continue
        if now.matches(seen.get(path, now)):
            sound[path] = now
        else:
            changed[path] = now
    return Inspection(frozenset(missing), changed, sound)


def files_of(path: Path, options: Mapping[str, str] = {}) -> list[Path]:
    if path.is_file():
        return list(dict.fromkeys((path, *files_of_set(path, options))))
    if not path.is_dir():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    files = sorted(path.rglob("*"), key=Path.as_posix) if is_zarr(path) else list_images(path, "as_of" in options)
    return [file for file in files if file.is_file()]


def exists(path: Path) -> bool:
    """Unlike `Path.exists`, it is simply false for a folder that may not be entered or a name that cannot be."""
    return os.path.exists(path)  # noqa: PTH110


def in_full(path: Path) -> Path:
    """Absolute and free of "..", so that links can be worked out from its text."""
    return path.resolve() if ".." in path.parts else path.absolute()


def link_to(image: Path, folder: Path) -> str:
    """Relative to `folder`, unless it is on another drive, and with "/" on every system."""
    image = in_full(image)
    return (Path(os.path.relpath(image, folder)) if image.drive.lower() == folder.drive.lower() else image).as_posix()


def follow(link: str, folder: Path, saved_in: str, size: int | None = None) -> Path:
    """Where a linked image is, now that the project lies in `folder`; if nowhere, where it most likely belongs.

    It moved with the project, or stayed behind, or was put beside it. A file of the known `size` wins.
    """
    # macOS finds a name however its accents are stored, and tools that copy from it may change that.
    spellings = dict.fromkeys((link, unicodedata.normalize("NFC", link), unicodedata.normalize("NFD", link)))
    places = [_joined(folder, each) for each in spellings]
    if saved_in != folder.as_posix():
        places.append(_joined(Path(saved_in), link))
        # Windows would log in to whichever server a project from elsewhere names.
        places = [place for place in places if not place.drive.startswith("\\\\") or place.drive == folder.drive]
    beside = folder / PureWindowsPath(link).name
    found = [place for place in places if exists(place)]
    if size is not None:
        # A name alone proves little, so a file beside the project must have the right size.
        fitting = (place for place in (*found, beside) if exists(place) and place.stat().st_size == size)
        found = [*fitting, *found]
    return next(iter([*found, *(place for place in places if exists(place.parent)), *places]), beside)


def moves_like(old: Path, new: Path, project: Project) -> dict[Path, Path]:
    """`old` has turned up at `new`. Adds the other missing images that lie the same way from it, or beside it."""
    paths = dict.fromkeys(entry.path for entry in project.images)
    missing = [path for path in paths if path != old and not exists(path)]
    names, moves, taken = Counter(path.name for path in paths), {old: new}, {*paths, new}
    for path in missing:
        places = [_joined(new.parent, link_to(path, in_full(old).parent))]
        if names[path.name] == 1:
            places.append(new.with_name(path.name))
        if place := next((place for place in places if place not in taken and exists(place)), None):
            moves[path] = place
            taken.add(place)
    return moves


def relinked(project: Project, moves: Mapping[Path, Path]) -> Project:
    return project.with_images(replace(each, path=moves[each.path]) for each in project.images if each.path in moves)


def _joined(folder: Path, link: str) -> Path:
    return Path(os.path.normpath(folder / link))
