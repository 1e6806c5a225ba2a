"""Reads a spreadsheet's CSV that says which sample, condition or time each image belongs to."""

import csv
import io
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from pathlib import Path

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.atomic import PathLike
from treebrush.formats.reading import reading

FILE_HEADERS = ("file", "filename", "file name", "file_name", "image")
SEPARATORS = ",;\t"
MOST_BYTES = 16 << 20


def read_groups(path: PathLike) -> tuple[tuple[str, ...], ...]:
    """Return the header, in lower case, and the rows. A column of files' names comes first."""
    path = Path(path)
    with reading(path), path.open("rb") as file:
        text = _decoded(file.read(MOST_BYTES + 1)).lstrip("\r\n")
        too_long = file.tell() > MOST_BYTES
    misfit = InputError(f"{path} is no table of groups. Save a CSV with a header such as file,sample,condition.")
    separator = max(SEPARATORS, key=text.partition("\n")[0].count)
    try:
        lines = [[cell.strip() for cell in row] for row in csv.reader(io.StringIO(text, None), delimiter=separator)]
    except csv.Error as error:
        raise misfit from error
    lines = [row for row in lines if any(row)]
    columns = {name.lower(): at for at, name in enumerate(lines[0] if lines else ()) if name}
    if too_long or "\0" in text or len(lines) < 2 or len(columns) < 2:
        raise misfit
    if len(columns) < sum(map(bool, lines[0])):
        raise InputError(f"{path} has two columns of one name. Rename one.")
    header = tuple(sorted(columns, key=lambda name: name not in FILE_HEADERS))
    rows = [tuple(row[columns[name]] if columns[name] < len(row) else "" for name in header) for row in lines[1:]]
    seen: dict[tuple[str, ...], tuple[str, ...]] = {}
    for row in rows:
        key = row[0], *(cell for name, cell in zip(header[1:], row[1:], strict=True) if name == "scene")
        if seen.setdefault(key, row) != row:
            raise InputError(f"{path} has two different rows for {' '.join(key).strip() or 'no name'}. Keep one.")
    return header, *seen.values()


def _decoded(data: bytes) -> str:
    """Excel writes UTF-8, UTF-16 or the system's code page, by the format that was chosen."""
    if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")
