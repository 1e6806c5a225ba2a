"""Zeiss's CZI. czifile finds and decodes the tiles, which are laid over one another here as libCZI lays them."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import czifile
import imagecodecs
import numpy as np
import tifffile

from treebrush.algorithms.data.arrays import Array
from treebrush.formats.images.grids import CACHE_BYTES
from treebrush.formats.images.raster import Key, Raster, WatchedFile, picked
from treebrush.formats.images.scenes import chosen_scene, sample_names
from treebrush.formats.reading import Damaged, check_chunk
from treebrush.formats.units import number, seconds, stated_size, typical_step

AXES = "TZCHYX"  # the phases H of one exposure count as channels
SEPARATE = {"S": "scene", "B": "block", "V": "view", "I": "illumination", "R": "rotation"}
JPEG, JPEG_XR, ZSTD0, ZSTD1 = 1, 4, 5, 6
COVERED = 0.6  # of the full-size tiles' area, which overlap, by a level that is complete
BYTE_PLANES = b"\x03\x01\x01"  # the header of a Zstandard tile that holds all its low bytes first


def read_czi(path: Path, dataset: str | None) -> Raster:
    with czifile.CziFile(str(path), multifile=False) as file:
        if max(file.header.directory_position, file.header.metadata_position) >= path.stat().st_size:
            raise Damaged("its list of tiles lies past the end")
        entries, root = file.subblock_directory, ElementTree.fromstring(file.metadata() or "<none/>")
        if file.header.file_part or any(entry.file_part for entry in entries):
            raise NotImplementedError("it is split over several files")
        attached = file.attachment_directory if file.header.attachment_directory_position else ()
        stamps = next((each.data_segment().data() for each in attached if each.name == "TimeStamps"), ())
    scenes = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: entry.mosaic_index or 0):  # later tiles cover earlier ones
        starts = {each.dimension: each.start for each in entry.dimension_entries}
        scenes[tuple(starts.get(letter, 0) for letter in SEPARATE)].append(entry)
    keys = sorted(key for key, tiles in scenes.items() if any(_factor(tile) == 1 for tile in tiles))
    levels = _levels(scenes[keys[chosen_scene(path, _scene_names(root, keys), dataset, "scenes")]])
    full = TileGrid(WatchedFile(path), levels[1])
    grids = [full, *(TileGrid(WatchedFile(path), levels[each], full, each) for each in sorted(levels) if each > 1)]
    frames, slices, channels, phases, *_, samples = full.shape
    names = [each.get("Name", "") for each in root.iterfind("Metadata/Information/Image/Dimensions/Channels/Channel")]
    x, y, z = (1e6 * number(root.findtext(f"Metadata/Scaling/Items/Distance[@Id='{axis}']/Value")) for axis in "XYZ")
    planned = number(root.findtext("Metadata/Information/Image/Dimensions/T/Positions/Interval/Increment"))
    return Raster(
        grids,
        "TZCCYXS",
        "rgb" if samples == 3 and channels * phases == 1 else "values",
        lossy=levels[1][0].compression in (JPEG, JPEG_XR),
        channel_names=sample_names(names[full.origin[2] :][:channels], samples),
        pixel_size=stated_size(x, y, "µm", "CZI", z if slices > 1 else None),
        frame_interval=seconds(typical_step(stamps) if len(stamps) == frames else None) or seconds(planned),
    )


class TileGrid:
    """One level of one scene, along AXES and then a pixel's samples. It is 0 where nothing was scanned."""

    def __init__(
        self, file: WatchedFile, entries: Sequence[Any], full: "TileGrid | None" = None, factor: int = 1
    ) -> None:
        boxes = np.array([_box(entry) for entry in entries], np.int64)
        types = [np.dtype(name) for name in {entry.dtype for entry in entries}]
        scale = np.array([factor if axis in "YX" else 1 for axis in AXES])
        self.origin: Array = full.origin if full else boxes[:, 0].min(0)
        starts = (boxes[:, 0] - self.origin) // scale
        stops, sizes = starts + boxes[:, 1], boxes[:, 1].tolist()
        self._bounds, self._boxes = np.hstack([starts, -stops]), np.stack([starts, stops], 1).tolist()
        extent = -(-np.array(full.shape[:-1]) // scale) if full else stops.max(0)
        self.shape: tuple[int, ...] = (*extent.tolist(), 3 if any(each.shape for each in types) else 1)
        self.dtype: np.dtype[Any] = np.result_type(*(each.base for each in types))
        largest = (*boxes[:, 1].max(0).tolist(), self.shape[-1])
        check_chunk(file.path, largest, self.dtype.itemsize)
        # What is not compressed is read again as quickly as it is kept.
        kept = max(1, CACHE_BYTES // (math.prod(largest) * self.dtype.itemsize)) if entries[0].compression else 1
        self._decoded = lru_cache(kept)(lambda at: _decoded(file, entries[at]).reshape(*sizes[at], -1)[..., :3])

    def __getitem__(self, key: Key, /) -> Array:
        picks = picked(key, self.shape)[:-1]
        shape = (*map(len, picks), self.shape[-1])
        # Every start is at most the last pick, and every stop beyond the first.
        limits = [pick[-1] for pick in picks] + [-pick[0] - 1 for pick in picks]
        parts = []
        for at in np.flatnonzero((self._bounds <= limits).all(1)).tolist():
            outside, inside = zip(*map(_overlap, picks, *self._boxes[at]), strict=True)
            if all(part.start < part.stop for part in outside):
                parts.append((at, outside, inside))
        if len(parts) == 1 and (part := self._decoded(parts[0][0])[parts[0][2]]).shape == shape:
            return part[..., key[-1]].astype(self.dtype, copy=False)
        result = np.zeros(shape, self.dtype)
        for at, outside, inside in parts:
            result[outside] = self._decoded(at)[inside]
        return result[..., key[-1]]


def _overlap(pick: range, start: int, stop: int) -> tuple[slice, slice]:
    """Along one axis, where a tile's picked samples go, and where in the tile they lie."""
    first, last = bisect_left(pick, start), bisect_left(pick, stop)
    return slice(first, last), slice(pick.start + first * pick.step - start, min(stop, pick.stop) - start, pick.step)


def _box(entry: Any) -> tuple[list[int], list[int]]:
    """A tile's start in full-size pixels, and its size in its own."""
    found = {each.dimension: each for each in entry.dimension_entries}
    starts = [found[axis].start if axis in found else 0 for axis in AXES]
    return starts, [found[axis].stored_size if axis in found else 1 for axis in AXES]


def _levels(entries: Sequence[Any]) -> dict[int, list[Any]]:
    """The tiles by how much they are shrunk: by two or three a level, though a small tile only roughly."""
    factors = list(map(_factor, entries))
    if set(factors) == {1}:
        return {1: list(entries)}
    base = 3 if factors.count(3) > factors.count(2) else 2
    levels = defaultdict(list)
    for entry, factor in zip(entries, factors, strict=True):
        levels[factor and base ** round(math.log(factor, base))].append(entry)
    areas = {factor: sum(math.prod(_box(each)[1]) for each in tiles) * factor**2 for factor, tiles in levels.items()}
    return {factor: tiles for factor, tiles in levels.items() if areas[factor] >= COVERED * areas[1]}


def _factor(entry: Any) -> int:
    """By how much a tile of the pyramid is shrunk, going by its longer side."""
    side = max((each for each in entry.dimension_entries if each.dimension in "YX"), key=lambda each: each.size)
    return round(side.size / side.stored_size)


def _decoded(file: WatchedFile, entry: Any) -> Array:
    """Along AXES, with colours as RGB."""
    with file.path.open("rb") as stream:  # as czifile opens it, but without reading the header again
        handle = tifffile.FileHandle(stream, name="tile", offset=0, size=file.size)
        block = czifile.czifile.Segment(handle, entry.file_position).data()
        if entry.compression in (ZSTD0, ZSTD1):
            samples = _unpacked(block.data(raw=True), entry)
        elif entry.compression in czifile.czifile.DECOMPRESS:
            samples = block.data(resize=False)
        else:
            raise NotImplementedError(f"compression {entry.compression}")
    return samples.transpose(_order(entry.axes))


@cache
def _order(axes: str) -> list[int]:
    return sorted(range(len(axes)), key=lambda at: f"{AXES}0".find(axes[at]))


def _unpacked(data: bytes, entry: Any) -> Array:
    """ZEN has compressed with Zstandard since this czifile was written."""
    header = data[: data[0] if entry.compression == ZSTD1 else 0]
    packed, dtype = np.frombuffer(imagecodecs.zstd_decode(data[len(header) :]), np.uint8), np.dtype(entry.dtype).base
    if header == BYTE_PLANES and dtype.itemsize == 2:
        low, high = packed.reshape(2, -1)
        packed = high.astype(dtype) << 8 | low
    return packed.view(dtype).reshape(entry.stored_shape)[..., 2::-1]


def _scene_names(root: ElementTree.Element, keys: Sequence[tuple[int, ...]]) -> list[str]:
    scenes = root.iterfind("Metadata/Information/Image/Dimensions/S/Scenes/Scene")
    given = {("scene", int(number(each.get("Index")))): each.get("Name") for each in scenes}
    varying = [(at, word) for at, word in enumerate(SEPARATE.values()) if len({key[at] for key in keys}) > 1]
    return [
        " ".join(given.get((word, key[at])) or f"{word.title()} {key[at] + 1}" for at, word in varying) for key in keys
    ]
