"""What the user reads when something fails, and the log that keeps the details."""

import logging
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path

from PySide6.QtCore import QStandardPaths

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.image import AmbiguousImage

LOG_BYTES = 1_000_000


def log_path() -> Path:
    return Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.AppLocalDataLocation), "treebrush.log")


def start_log() -> None:
    """Without a writable folder, Python's logging falls back on the terminal."""
    with suppress(OSError):
        log_path().parent.mkdir(parents=True, exist_ok=True)
        handler = RotatingFileHandler(log_path(), maxBytes=LOG_BYTES, backupCount=1, encoding="utf-8", errors="replace")
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
        logging.getLogger("treebrush").addHandler(handler)


def explain(error: BaseException) -> str:
    if isinstance(error, AmbiguousImage):  # its own text names a command's option
        return f"{error.question} For an image of the project, click its thumbnail. Or save just the wanted part."
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, MemoryError):
        return "There is not enough memory for this. Your work is kept; close other programs or use a smaller image."
    return f"Something went wrong, but your work is kept. {type(error).__name__}: {error}. Details: {log_path()}"
