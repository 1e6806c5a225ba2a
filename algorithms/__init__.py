"""Arrays in, arrays out: no Qt and no files."""

from typing import TYPE_CHECKING, Any

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.settings import Settings

if TYPE_CHECKING:
    from treebrush.algorithms.segmenter import Segmenter

__all__ = ["InputError", "Segmenter", "Settings"]


def __getattr__(name: str) -> Any:
    # Numba and OpenCV take half a second to import, which the window and --help must not wait for.
    if name == "Segmenter":
        from treebrush.algorithms.segmenter import Segmenter

        return Segmenter
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
