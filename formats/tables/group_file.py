"""Reads a spreadsheet's CSV that says which sample, condition or time each image belongs to."""

import csv
import io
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
        data = file.read(MOST_BYTES + 1)
    misfit = InputError(f"{path} is no table of groups. Save a CSV with a header such as file,sample,condition.")
    if len(data) > MOST_BYTES:
        raise misfit
    try:
        text = data.decode("utf-8-sig").lstrip("\r\n")
    except UnicodeDecodeError as error:  # the bytes do not say which of the code pages they are in
        raise InputError(f'{path} is not UTF-8 text. In the spreadsheet, save it as "CSV UTF-8".') from error
    separator = max(SEPARATORS, key=text.partition("\n")[0].count)
    try:
        lines = [[cell.strip() for cell in row] for row in csv.reader(io.StringIO(text, None), delimiter=separator)]
    except csv.Error as error:
        raise misfit from error
    lines = [row for row in lines if any(row)]
    columns = {name.lower(): at for at, name in enumerate(lines[0] if lines else ()) if name}
    if "\0" in text or len(lines) < 2 or len(columns) < 2:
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
