"""Images inside the project file. They are copied in byte for byte, and unpacked into a temporary folder."""

import atexit
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import IO
from zipfile import ZipFile, ZipInfo

from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.algorithms.data.errors import InputError
from treebrush.formats.atomic import explaining_write_errors
from treebrush.formats.images import files_beside
from treebrush.project.storing.links import files_of
from treebrush.project.storing.records import require

FOLDER = "images/"
UNPACKED_PREFIX = "treebrush-images-"
COPY_BYTES = 1 << 20
# What some system forbids in a name, or would read as a path.
UNPORTABLE = re.compile(r'[\x00-\x1f<>:"\\|?*\ud800-\udfff]')


def is_unpacked(path: Path) -> bool:
    """Such an image is gone when the program ends, so a link to it would be no use."""
    return any(part.startswith(UNPACKED_PREFIX) for part in path.parts)


def members_for(image: Path, readings: Sequence[Mapping[str, str]], number: int) -> dict[str, Path]:
    """Each of an image's files, by its name in the project file. The first tells the image's own name."""
    names = {file.relative_to(image.parent).as_posix(): file for each in readings for file in files_of(image, each)}
    names |= {file.name: file for each in readings for file in files_beside(image, each.get("dataset"))}
    return {f"{FOLDER}{number}/{UNPORTABLE.sub('_', name)}": file for name, file in names.items()}


def embed(archive: ZipFile, member: str, file: Path) -> None:
    """Uncompressed: most images are compressed already, and every save copies them again."""
    with file.open("rb") as source, archive.open(ZipInfo(member), "w", force_zip64=True) as target:
        _copy(source, target)


class Unpacker:
    """Unpacks the images of one project file."""

    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._folder: Path | None = None
        self._done: set[str] = set()  # two entries may be two datasets of one file

    def unpack(self, members: Sequence[str]) -> Path:
        """The path of the image that these files make up."""
        self._folder = self._folder or Path(tempfile.mkdtemp(dir=_unpacked_root()))
        for member in members:
            parts = member.split("/")
            require("images' names", member.startswith(FOLDER) and len(parts) > 2 and not UNPORTABLE.search(member))
            require("images' names", all(part.strip(". ") for part in parts))
            if member not in self._done:
                self._done.add(member)
                self._extract(member, self._folder.joinpath(*parts[1:]))
        return self._folder.joinpath(*members[0].split("/")[1:3])

    def _extract(self, member: str, path: Path) -> None:
        try:
            with self._archive.open(member) as source, explaining_write_errors(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("xb") as target:
                    _copy(source, target)
        except InputError as error:
            raise InputError(f"The project's images could not be unpacked. {error}") from error


@cache
def _unpacked_root() -> str:
    root = tempfile.mkdtemp(prefix=UNPACKED_PREFIX)
    atexit.register(shutil.rmtree, root, ignore_errors=True)
    return root


def _copy(source: IO[bytes], target: IO[bytes]) -> None:
    while block := source.read(COPY_BYTES):
        check_cancelled()
        target.write(block)
