"""All of a project's paint as two arrays: the distinct tiles, and where each lies. Tiles are streamed."""

from collections.abc import Iterator, Mapping, Sequence
from typing import IO

import numpy as np

from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.strokes import TILE, Strokes, Tile
from treebrush.project.storing.records import PaintRecord, require

MOST_TILES = 250_000  # 4 gigapixels, and 8 GB in memory
TILES_AT_ONCE = 64


def gather(paint: Sequence[Strokes]) -> tuple[list[Tile], Array]:
    """The tiles, and (n, 3) rows of top, left and tile number. A region that many images share is held once."""
    numbers: dict[Tile, int] = {}
    places = [
        np.array([(*corner, numbers.setdefault(each.tiles[corner], len(numbers))) for corner in sorted(each.tiles)])
        for each in paint
    ]
    return list(numbers), np.concatenate([np.empty((0, 3), int), *places]).astype("<i4")


def write_tiles(stream: IO[bytes], tiles: Sequence[Tile]) -> None:
    """As one .npy array."""
    dtype = "<u2" if any(max(tile.counts) > np.iinfo(np.uint8).max for tile in tiles) else "|u1"
    header = {"descr": dtype, "fortran_order": False, "shape": (len(tiles), TILE, TILE)}
    np.lib.format.write_array_header_1_0(stream, header)
    for start in range(0, len(tiles), TILES_AT_ONCE):
        check_cancelled()
        labels = [tile.labels for tile in tiles[start : start + TILES_AT_ONCE]]
        stream.write(np.stack(labels, dtype=dtype, casting="unsafe").tobytes())


def read_paint(stream: IO[bytes], places: Array, records: Sequence[PaintRecord]) -> Iterator[Strokes]:
    """The strokes of each record in turn."""
    require("strokes", places.dtype.kind == "i" and places.shape == (sum(each.tiles for each in records), 3))
    require("strokes", places.min(initial=0) >= 0)
    tiles, start = _read_tiles(stream, np.unique(places[:, 2])), 0
    for record in records:
        own = {(top, left): tiles[number] for top, left, number in places[start : start + record.tiles].tolist()}
        start += record.tiles
        yield checked_strokes(record, own)


def checked_strokes(record: PaintRecord, tiles: Mapping[tuple[int, int], Tile]) -> Strokes:
    """All of the record's tiles must be there, on the grid, and with no paint beyond the image."""
    require("strokes", len(tiles) == record.tiles)
    for (top, left), tile in tiles.items():
        rows, columns = record.shape[0] - top, record.shape[1] - left
        require("strokes", min(top, left) >= 0 and top % TILE == left % TILE == 0 and min(rows, columns) > 0)
        if min(rows, columns) < TILE:
            require("strokes", not (tile.labels[rows:].any() or tile.labels[:, columns:].any()))
    return Strokes(record.shape, tiles)


def _read_tiles(stream: IO[bytes], used: Array) -> list[Tile]:
    """Unused or empty tiles are refused as they come, before they can fill the memory."""
    require("strokes", np.lib.format.read_magic(stream) == (1, 0))
    shape, by_column, dtype = np.lib.format.read_array_header_1_0(stream)
    require("strokes", shape == (len(used), TILE, TILE) and not by_column and dtype.str in ("|u1", "<u2"))
    require("number of strokes", len(used) <= MOST_TILES and used.max(initial=-1) == len(used) - 1)
    tiles: list[Tile] = []
    while count := min(TILES_AT_ONCE, len(used) - len(tiles)):
        check_cancelled()
        labels = np.frombuffer(stream.read(count * TILE * TILE * dtype.itemsize), dtype).reshape(count, TILE, TILE)
        require("strokes", labels.any(axis=(1, 2)).all())
        tiles += (Tile(each.astype(np.uint16)) for each in labels)
    require("strokes", not stream.read(1))  # reading to the end also checks the CRC
    return tiles
