"""The strips or tiles of a run of TIFF pages, decoded only where they are asked for.

tifffile's Zarr store is nearly as fast on a first read, but keeps nothing decoded, so panning takes many times as long
(benchmarks/libraries.py). This reader also holds no file open, and notices when the file has changed.
"""

import itertools
import math
import operator
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from treebrush.algorithms.compute.threads import parallel_map, spans
from treebrush.algorithms.data.arrays import Array
from treebrush.formats.images import lerc
from treebrush.formats.images.grids import overlaps
from treebrush.formats.images.raster import Key, WatchedFile, picked
from treebrush.formats.reading import Damaged, check_chunk

# Holds a row of tiles' worth of strips, which would otherwise be decoded again for each tile in the row.
CACHE_BYTES = 128 << 20
JOB_BYTES = 1 << 20
LERC = 34887


class TiffGrid:
    """Of shape (*leading, separate samples, depth, rows, columns, interleaved samples)."""

    def __init__(self, pages: Sequence[Any], leading: tuple[int, ...], path: Path, fill: float) -> None:
        first = pages[0].keyframe
        self.shape: tuple[int, ...] = (*leading, *first.shaped)
        self.dtype: np.dtype[Any] = np.dtype(first.dtype).newbyteorder("=")
        block = (first.tiledepth, first.tilelength, first.tilewidth)
        if not first.is_tiled:
            block = (1, first.rowsperstrip, first.imagewidth)
        self._segment = (*(1,) * len(leading), 1, *block, first.shaped[-1])
        check_chunk(path, (block[0] * block[1], block[2]), first.shaped[-1] * self.dtype.itemsize)
        counts = [-(-size // side) for size, side in zip(self.shape, self._segment, strict=True)]
        self._strides = [math.prod(counts[axis + 1 :]) for axis in range(len(counts))]
        per_page, self._fill = math.prod(counts[len(leading) :]), fill

        files = {name: WatchedFile(Path(name)) for name in {page.parent.filehandle.path for page in pages}}
        sources = []
        for page in pages:
            file, offsets, lengths = files[page.parent.filehandle.path], page.dataoffsets, page.databytecounts
            if min(len(offsets), len(lengths)) < per_page:
                raise Damaged(f"it has too few strips or tiles for {first.imagewidth} x {first.imagelength} pixels")
            file.require(max(map(sum, zip(offsets, lengths, strict=False))))
            sources.append((file, offsets, lengths, _decoder(page)))

        def segment(number: int) -> Array | None:
            """None for one that a sparse file leaves out."""
            page, index = divmod(number, per_page)
            file, offsets, lengths, decode = sources[page]
            if not offsets[index] or not lengths[index]:
                return None
            with file.path.open("rb", buffering=0) as stream:
                stream.seek(offsets[index])
                return decode(stream.read(lengths[index]), index)

        self._segment_bytes = math.prod(self._segment) * self.dtype.itemsize
        self._decoded = segment
        self._cached = lru_cache(max(1, CACHE_BYTES // self._segment_bytes))(segment)

    def __getitem__(self, key: Key, /) -> Array:
        picks = picked(key, self.shape)
        result = np.empty([len(pick) for pick in picks], self.dtype)
        # A whole page is seldom asked for twice, and a thinned one would flush the cache.
        passing = (picks[-3].start, picks[-2].start) == (0, 0) and (picks[-3].stop, picks[-2].stop) == self.shape[-3:-1]
        decoded = self._decoded if passing else self._cached
        touched = list(itertools.product(*map(overlaps, picks, self._segment)))

        def copy(span: tuple[int, int]) -> None:
            for overlap in touched[slice(*span)]:
                numbers, inside, outside = zip(*overlap, strict=True)
                samples = decoded(sum(map(operator.mul, numbers, self._strides)))
                result[outside] = self._fill if samples is None else samples[inside[-4:]]

        parallel_map(copy, spans(len(touched), max(1, JOB_BYTES // self._segment_bytes)))
        return result


def _decoder(page: Any) -> Callable[[bytes, int], Array]:
    """From a segment's bytes and index to its samples. It is made while the file is open."""
    keyframe = page.keyframe
    if keyframe.compression == LERC:
        return lambda data, index: lerc.decode_segment(keyframe, data)
    decode = partial(keyframe.decode, jpegtables=page.jpegtables, jpegheader=keyframe.jpegheader)
    return lambda data, index: decode(data, index)[0]
