"""Tables as CSV that spreadsheets and scripts both read rightly."""

import csv
import io
import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import repeat
from pathlib import Path
from typing import TextIO

import numpy as np

from treebrush.formats.atomic import replacing

# Without the byte order mark, Excel reads the file in the system's legacy code page and spoils µ.
ENCODING = "utf-8-sig"
# A spreadsheet runs a cell that starts with one of these, quoted or not.
FORMULA_STARTS = ("=", "+", "-", "@")
# Enough for a pixel count of 10^12, and few enough to hide the rounding of binary fractions.
NUMBER = "%.12g"


class TextRow(tuple[str, ...]):
    """A row whose cells have been through `cell_text` already."""


def text_rows(columns: Sequence[object], count: int) -> Iterator[TextRow]:
    """Return the rows of arrays, and of single values that fill a column. It is far quicker than cell by cell."""

    def texts(column: object) -> Iterable[str]:
        if not isinstance(column, np.ndarray):
            return repeat(cell_text(column), count)
        if column.dtype.kind == "f" and not np.isnan(column).any():
            return map(NUMBER.__mod__, (column + 0.0).tolist())
        return map(str if column.dtype.kind in "iu" else cache(cell_text), column.tolist())

    return map(TextRow, zip(*map(texts, columns), strict=True))


def write_table(
    path: str | Path, header: Sequence[str], rows: Iterable[Iterable[object]], protect: Iterable[str | Path] = ()
) -> None:
    """Write a CSV file, whole or not at all, and never over one of `protect`. Cells are as for `print_table`."""
    with replacing(path, protect) as draft, draft.open("w", encoding=ENCODING, newline="") as stream:
        print_table(stream, header, rows)


def print_table(stream: TextIO, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write CSV to a text stream, row by row as `rows` yields them.

    Give numbers as numbers, not as text. None and NaN leave their cell empty, and flags become TRUE or FALSE.
    """
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(cell_text, header))
    writer.writerows(row if isinstance(row, TextRow) else map(cell_text, row) for row in rows)


def pasted_table(header: Sequence[str], rows: Iterable[Iterable[object]], decimal_point: str) -> str:
    """For the clipboard. A spreadsheet splits pasted text at tabs, and reads its numbers in the user's language."""

    def text(value: object) -> str:
        return cell_text(value) if isinstance(value, str) else cell_text(value).replace(".", decimal_point)

    stream = io.StringIO()
    csv.writer(stream, delimiter="\t", lineterminator="\n").writerows(map(text, row) for row in (header, *rows))
    return stream.getvalue()


def cell_text(value: object) -> str:
    """What stands in the file for a value. Text that a spreadsheet would run gets an apostrophe in front."""
    if isinstance(value, float):
        return "" if math.isnan(value) else NUMBER % (value + 0.0)  # adding 0 turns -0 into 0
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if isinstance(value, int | np.integer):
        return str(value)
    if isinstance(value, np.floating):
        return cell_text(float(str(value)))  # by way of text, so that float32's 0.1 stays 0.1
    if value is None:
        return ""
    # A bare carriage return is not quoted by every Python version, and would start a row.
    text = str(value).replace("\r\n", "\n").replace("\r", "\n")
    # The bytes of a file name that are not valid Unicode cannot be encoded.
    text = text.encode(errors="replace").decode()
    return "'" + text if text.lstrip().startswith(FORMULA_STARTS) else text
