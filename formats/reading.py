"""The limits on what a file may claim, and the one door through which decoders' failures leave."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from treebrush.algorithms.compute.threads import Cancelled
from treebrush.algorithms.data.errors import InputError

MAX_SIDE = 1_000_000
MAX_CHANNELS = 4096
MAX_PLANES = 1_000_000
# For what has to be decoded in one piece: a PNG, a JPEG, one strip, tile or chunk.
MAX_PIECE_PIXELS = 500_000_000
MAX_PIECE_BYTES = 2 << 30
LONGEST_DETAIL = 120


class Damaged(Exception):
    """What is wrong with a file, for `reading` to put into a sentence."""


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns any failure into an InputError: decoders fail on damaged files in every way there is."""
    try:
        yield
    except (InputError, Cancelled):
        raise
    except FileNotFoundError as error:
        raise InputError(f"{error.filename or path} does not exist. Check the name and the folder.") from error
    except (PermissionError, IsADirectoryError) as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    except MemoryError as error:
        raise InputError(f"{path} needs more memory than is free. Save it as a tiled TIFF.") from error
    except Exception as error:
        detail = " ".join(str(error).split())[:LONGEST_DETAIL] or type(error).__name__
        if isinstance(error, Damaged):
            raise InputError(f"{path} is cut off or damaged ({detail}). Copy or save it again.") from error
        if isinstance(error, NotImplementedError) or type(error).__name__ == "UnknownCodecError":  # Zarr's
            raise InputError(f"{path} is a variant that cannot be read ({detail}). Save it another way.") from error
        # A decoder fails in the same ways on a sound file that it does not know.
        raise InputError(
            f"{path} is cut off or damaged, or a variant that cannot be read ({detail}). "
            "Copy it again, or save it another way."
        ) from error


@contextmanager
def as_damage() -> Iterator[None]:
    """A stored value that is refused is damage to its file, and nothing that the user could type otherwise."""
    try:
        yield
    except InputError as error:
        raise Damaged(str(error)) from error


def check_piece(path: Path, height: int, width: int, bytes_per_pixel: int) -> None:
    if height * width > MAX_PIECE_PIXELS or height * width * bytes_per_pixel > MAX_PIECE_BYTES:
        raise InputError(
            f"{path} claims {width} x {height} pixels in one piece; the limit is {MAX_PIECE_PIXELS // 10**6} "
            f"megapixels and {MAX_PIECE_BYTES >> 30} GiB. If it really is that large, save it as a tiled TIFF."
        )


def check_chunk(path: Path, shape: Sequence[int], itemsize: int) -> None:
    check_piece(path, math.prod(shape[:-1]), shape[-1], itemsize)


def check_extent(path: Path, height: int, width: int, channels: int = 1, planes: int = 1) -> None:
    if min(height, width, channels, planes) < 1:
        raise InputError(f"{path} holds no pixels. Save it again.")
    if max(height, width) > MAX_SIDE or channels > MAX_CHANNELS or planes > MAX_PLANES:
        raise InputError(
            f"{path} claims {width} x {height} pixels, {channels} channels and {planes} planes; the limits are "
            f"{MAX_SIDE} a side, {MAX_CHANNELS} channels and {MAX_PLANES} planes. Crop it, or save it again."
        )
