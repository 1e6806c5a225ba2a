"""JPEG 2000, decoded by imagecodecs, with its place on the map from a GeoJP2 or GMLJP2 box."""

import io
import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO
from xml.etree import ElementTree

import imagecodecs
import numpy as np
import tifffile

from treebrush.algorithms.compute.threads import thread_count
from treebrush.algorithms.data.arrays import Array
from treebrush.formats.image import GeoReference
from treebrush.formats.images import geotiff, layout
from treebrush.formats.images.grids import BlockGrid
from treebrush.formats.images.raster import Grid, Key, Raster, WatchedFile
from treebrush.formats.reading import Damaged, check_piece

CODESTREAM = b"\xff\x4f\xff\x51"
GEOJP2 = bytes.fromhex("b14bf8bd083d4b43a5ae8cd7d5a6ce03")
SRGB, SYCC = b"\0\0\0\x10", b"\0\0\0\x12"
# The start of a codestream: the image's end and start, a tile's size, the tiles' start, and the first component.
SIZE = struct.Struct(">8s8IHB")
TILE_PART = struct.Struct(">4sHI")
START_OF_TILE, END = b"\xff\x90", b"\xff\xd9"
CODING, PACKED_HEADERS, LENGTH_TABLES = b"\xff\x52", b"\xff\x60", (b"\xff\x55", b"\xff\x57")


def read_jpeg2000(path: Path) -> Raster:
    with path.open("rb") as file:
        bare = file.read(4) == CODESTREAM
        boxes = [(b"jp2c", 0, b"")] if bare else list(_boxes(file, 0, path.stat().st_size))
        start = next((start for kind, start, _ in boxes if kind == b"jp2c"), None)
        if start is None:
            raise Damaged("it has no pixels")
        file.seek(start + 2)
        segments = list(_segments(file))
        _, right, bottom, left, top, *tile, _, _, bands, depth = SIZE.unpack_from(CODESTREAM[:2] + segments[0])
        shape, dtype = (bottom - top, right - left, bands), _dtype(depth)
        colour = next((body[3:7] if body[0] == 1 else SRGB for kind, _, body in boxes if kind == b"colr"), SRGB)
        plain = colour != SYCC and not {b"pclr", b"cdef", PACKED_HEADERS} & {
            *(kind for kind, _, _ in boxes),
            *(each[:2] for each in segments),
        }
        grid: Grid
        if plain and not any((left, top)) and np.prod(shape, dtype=float) * dtype.itemsize > layout.WHOLE_IMAGE_BYTES:
            check_piece(path, min(tile[1], shape[0]), min(tile[0], shape[1]), bands * dtype.itemsize)
            grid = _tiles(path, file, segments, shape, dtype)
        else:
            check_piece(path, *shape[:2], bands * dtype.itemsize)
            grid = _decoded(path.read_bytes())
    is_rgb = colour in (SRGB, SYCC) and grid.shape[-1] in (3, 4)
    return Raster(
        [grid],
        "YXS",
        "rgb" if is_rgb else "values",
        alpha="perhaps" if grid.shape[-1] == 3 + is_rgb or (bands == 2 and b"cdef" in (b[0] for b in boxes)) else "no",
        lossy=any(each[:2] == CODING and each[13] == 0 for each in segments),  # the 9-7 wavelet
        geo=next(filter(None, (_place(kind, body) for kind, _, body in boxes)), None),
    )


def _dtype(depth: int) -> np.dtype[np.integer]:
    bits = (depth & 127) + 1
    return np.dtype(f"{'i' if depth & 128 else 'u'}{1 if bits <= 8 else 2 if bits <= 16 else 4}")


def _decoded(data: bytes) -> Array:
    return np.atleast_3d(imagecodecs.jpeg2k_decode(data, planar=False, numthreads=thread_count()))


def _boxes(file: IO[bytes], start: int, end: int) -> Iterator[tuple[bytes, int, bytes]]:
    """Each box's kind, where its contents start, and those unless they are the pixels."""
    while start + 8 <= end:
        file.seek(start)
        length, kind = struct.unpack(">I4s", file.read(8))
        length = int.from_bytes(file.read(8)) if length == 1 else length or end - start
        if not 8 <= length <= end - start:
            raise Damaged("one of its boxes runs past the end")
        if kind in (b"jp2h", b"asoc"):
            yield from _boxes(file, file.tell(), start + length)
        else:
            yield kind, file.tell(), b"" if kind == b"jp2c" else file.read(start + length - file.tell())
        start += length


def _segments(file: IO[bytes]) -> Iterator[bytes]:
    """Those of the main header, which leaves the file at the first tile."""
    while (start := file.read(4))[:2] != START_OF_TILE:
        if len(start) < 4:
            raise Damaged("it ends in its header")
        yield start + file.read(max(0, int.from_bytes(start[2:]) - 2))
    file.seek(-4, io.SEEK_CUR)


def _tiles(
    path: Path, file: IO[bytes], segments: list[bytes], shape: tuple[int, int, int], dtype: np.dtype[np.integer]
) -> Grid:
    """The decoder takes only whole images. So each tile is handed to it as an image that starts where the tile does."""
    watched, parts = WatchedFile(path), defaultdict(list)
    while (start := file.read(TILE_PART.size))[:2] == START_OF_TILE:
        _, number, length = TILE_PART.unpack(start)
        length = max(length or watched.size - len(END) - file.tell() + TILE_PART.size, TILE_PART.size)
        parts[number].append((file.tell(), length - TILE_PART.size))
        watched.require(file.seek(length - TILE_PART.size, io.SEEK_CUR))
    header = CODESTREAM[:2] + b"".join(each for each in segments if each[:2] not in LENGTH_TABLES)
    marker, *_, width, height, _, _, bands, depth = SIZE.unpack_from(header)

    def decode(key: Key) -> Array:
        (top, bottom), (left, right) = ((part.start, part.stop) for part in key[:2])
        pieces = [
            SIZE.pack(marker, right, bottom, left, top, width, height, left, top, bands, depth),
            header[SIZE.size :],
        ]
        with watched.path.open("rb") as stream:
            for offset, length in parts[top // height * -(-shape[1] // width) + left // width]:
                stream.seek(offset)
                pieces += [TILE_PART.pack(START_OF_TILE + b"\0\x0a", 0, length + TILE_PART.size), stream.read(length)]
        return _decoded(b"".join((*pieces, END)))

    return BlockGrid(shape, dtype, (height, width, bands), decode)


def _place(kind: bytes, body: bytes) -> GeoReference | None:
    with suppress(ValueError, ElementTree.ParseError):  # which spoils no pixel
        if kind == b"uuid" and body.startswith(GEOJP2):
            with tifffile.TiffFile(io.BytesIO(body[len(GEOJP2) :])) as tiff:
                return geotiff.reference(geotiff.map_tags(tiff.pages.first))
        if kind == b"xml " and b"RectifiedGrid" in body:
            return _from_gml(ElementTree.fromstring(body.rstrip(b"\0")))
    return None


def _from_gml(root: ElementTree.Element) -> GeoReference | None:
    """It places the first pixel's centre. A system named by URN or URL has its own order of axes."""
    import pyproj

    if (grid := root.find(".//{*}RectifiedGrid")) is None:
        return None
    texts = ["".join(each.itertext()) for tag in ("origin", "offsetVector") for each in grid.iterfind(f"{{*}}{tag}")]
    points = np.array([text.replace(",", " ").split()[:2] for text in texts], float)
    name = next((each.get("srsName", "") for each in grid.iter() if each.get("srsName")), "")
    code = re.search(r"(?i)EPSG.*?([0-9]+)$", name)
    system = geotiff.system_tags(f"EPSG:{code[1]}") if code else ()
    if code and system and not name.upper().startswith("EPSG"):
        points = points[:, ::-1] if pyproj.CRS(int(code[1])).axis_info[0].direction == "north" else points
    (x, y), (a, d), (b, e) = points.tolist()
    return geotiff.placed((a, b, x - (a + b) / 2, d, e, y - (d + e) / 2), system)
