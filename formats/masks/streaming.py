"""Writes an export tile by tile, as tiled TIFF or OME-Zarr, in memory that does not grow with the image."""

import itertools
import math
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO, TypeAlias

import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.region import Region
from treebrush.formats.atomic import PathLike, replacing
from treebrush.formats.images.suffixes import suffix_of
from treebrush.formats.masks.export import Export
from treebrush.formats.masks.ome_zarr import zarr_writer
from treebrush.formats.masks.voxels import VOXEL_SUFFIXES, voxel_writer

TileWriter: TypeAlias = Callable[[Region, Array, int], None]  # a region, its (h, w) or (h, w, C) values, the plane
TILE_SIDE = 256
TIFF_SUFFIXES = (".tif", ".tiff")
ZARR_SUFFIX = ".zarr"


def tile_writer(path: PathLike, export: Export, sparse: bool = False) -> AbstractContextManager[TileWriter]:
    """A function that takes tiles in any order and from any thread; the file appears if the block succeeds.

    For a TIFF, the tiles cover each pixel once, or with `sparse` at most once. For a .zarr, the function can be
    sent to other processes, and tiles that are written at the same time must not share a square of TILE_SIDE pixels.
    """
    if Path(path).suffix.lower() == ZARR_SUFFIX:
        return zarr_writer(Path(path), export, TILE_SIDE)
    if suffix_of(Path(path)) in VOXEL_SUFFIXES:
        return voxel_writer(Path(path), export)
    return _tiff_writer(Path(path), export, sparse)


class _Spool:
    """Compressed tiles in a scratch file, since a TIFF is written in one order and they come in any."""

    def __init__(self, export: Export, file: IO[bytes]) -> None:
        self._export, self._file, self._lock = export, file, threading.Lock()
        self._unfinished: dict[tuple[int, int, int], tuple[Array, int]] = {}
        self._places: dict[tuple[int, int, int, int], tuple[int, int]] = {}

    def write(self, region: Region, values: Array, plane: int) -> None:
        channels = self._export.channels_of(values, region)
        for part in region.tiles(TILE_SIDE):
            y, x = part.top - part.top % TILE_SIDE, part.left - part.left % TILE_SIDE
            cell = Region(y, x, y + TILE_SIDE, x + TILE_SIDE).within(self._export.shape)
            with self._lock:
                square, filled = self._unfinished.pop((plane, y, x), (self._blank(), 0))
                square[:, *part.relative_to(cell).slices] = channels[:, *part.relative_to(region).slices]
                if filled + part.size < cell.size:
                    self._unfinished[plane, y, x] = square, filled + part.size
                    continue
            self._keep(square, plane, y, x)

    def in_order(self, sparse: bool) -> Iterator[bytes]:
        for corner, (square, _) in self._unfinished.items() if sparse else ():
            self._keep(square, *corner)
        export, blank = self._export, _deflated(self._blank()[0])
        rows, columns = (range(0, side, TILE_SIDE) for side in export.shape)
        for key in itertools.product(range(math.prod(export.stack_shape)), range(export.channels), rows, columns):
            if key in self._places:
                offset, length = self._places[key]
                self._file.seek(offset)
                yield self._file.read(length)
            elif sparse:
                yield blank
            else:
                raise ValueError(f"The tile at row {key[2]}, column {key[3]} of plane {key[0]} was never written.")

    def _blank(self) -> Array:
        return np.zeros((self._export.channels, TILE_SIDE, TILE_SIDE), self._export.dtype)

    def _keep(self, square: Array, plane: int, y: int, x: int) -> None:
        for channel, data in enumerate(map(_deflated, square)):
            with self._lock:
                self._places[plane, channel, y, x] = self._file.tell(), len(data)
                self._file.write(data)


def _deflated(tile: Array) -> bytes:
    import imagecodecs

    from treebrush.formats.masks.tiff import DEFLATE_LEVEL

    return bytes(imagecodecs.deflate_encode(tile.tobytes(), DEFLATE_LEVEL))


@contextmanager
def _tiff_writer(path: Path, export: Export, sparse: bool) -> Iterator[TileWriter]:
    from treebrush.formats.masks.tiff import CLASSIC_TIFF_BYTES, write_tiled_tiff

    # Beside the target, since the system's temporary folder may be held in memory.
    with replacing(path) as draft, tempfile.TemporaryFile(dir=draft.parent) as scratch:
        spool = _Spool(export, scratch)
        yield spool.write
        # Fewer programs read BigTIFF, so it is kept for files that may need it.
        write_tiled_tiff(draft, export, TILE_SIDE, spool.in_order(sparse), scratch.tell() > CLASSIC_TIFF_BYTES // 2)
