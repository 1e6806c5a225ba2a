"""What the user reads when something fails, and the log that keeps the details."""

import logging
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.image import AmbiguousImage

LOGGER = logging.getLogger("treebrush")
LOG_BYTES = 1_000_000


def start_log(path: Path) -> None:
    """Log into this file. Without a writable folder, Python's logging falls back on the terminal."""
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        handler = RotatingFileHandler(path, maxBytes=LOG_BYTES, backupCount=1, encoding="utf-8", errors="replace")
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
        LOGGER.addHandler(handler)


def log_place() -> str:
    return next(
        (each.baseFilename for each in LOGGER.handlers if isinstance(each, logging.FileHandler)), "the terminal"
    )


def log(error: BaseException) -> None:
    if not isinstance(error, InputError):
        LOGGER.error("Unexpected error", exc_info=error)


def explain(error: BaseException) -> str:
    if isinstance(error, AmbiguousImage):  # its own text names a command's option
        return f"{error.question} For an image of the project, click its thumbnail. Or save just the wanted part."
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, MemoryError):
        return "There is not enough memory for this. Your work is kept; close other programs or use a smaller image."
    return f"Something went wrong, but your work is kept. {type(error).__name__}: {error}. Details: {log_place()}"
