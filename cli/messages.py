"""What a command prints: results on the standard output, and remarks on the standard error."""

import io
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from treebrush.project.entry import ImageEntry


def results() -> TextIO:
    """The standard output as UTF-8. Windows would write a pipe in a code page that lacks most scripts, and fail."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    return sys.stdout


def say(message: str) -> None:
    """One line, clear of any progress bar."""
    line = "treebrush: " + " ".join(message.splitlines())
    if sys.stderr.isatty():
        from tqdm import tqdm

        tqdm.write(line, sys.stderr)
    else:
        print(line, file=sys.stderr)


def tell_readings(entries: Sequence["ImageEntry"]) -> None:
    """Says, before the work, which files are taken together as one image."""
    from treebrush.project.images.grouping import readings_of

    for reading in readings_of(entries):
        say(f"{reading} Change that with --pattern.")
