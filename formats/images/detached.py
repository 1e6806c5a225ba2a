"""Finds the other half of an image whose header and pixels lie in two files: ENVI, NRRD or NIfTI."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.reading import reading

DATA_SUFFIXES = ("", ".img", ".dat", ".raw", ".bsq", ".bil", ".bip", ".bin", ".envi", ".hyspex", ".sli", ".img.gz")


def header_of(path: Path) -> Path | None:
    """Returns the header beside a file of bare pixels."""
    return _first(path, (stem + suffix for stem in (path.name, path.stem) for suffix in (".hdr", ".HDR", ".nhdr")))


def data_of(header: Path) -> Path | None:
    """Returns the file of pixels beside a header; None for any other file."""
    if header.suffix.lower() == ".hdr":
        return _first(header, (header.stem + spelt for each in DATA_SUFFIXES for spelt in (each, each.upper())))
    if header.suffix.lower() == ".nhdr":
        from treebrush.formats.images.nrrd import data_file

        with suppress(InputError), reading(header):  # opening it will say why
            return data_file(header)
    return None


def _first(beside: Path, names: Iterable[str]) -> Path | None:
    return next(filter(os.path.isfile, (beside.with_name(name) for name in names if name != beside.name)), None)
