"""Nikon's ND2, through the nd2 library."""

import itertools
import math
import threading
from pathlib import Path
from typing import Any

import nd2
import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.formats.image import PixelSize
from treebrush.formats.images.grids import BlockGrid, PartGrid
from treebrush.formats.images.raster import Key, Raster, WatchedFile, picked
from treebrush.formats.images.scenes import chosen_scene, sample_names
from treebrush.formats.reading import check_chunk
from treebrush.formats.units import seconds, stated_size, typical_step

BLOCK_SIDE = 4096  # of the pieces in which a large stitched frame is read
BLOCK_BYTES = 4 << 20
TIMED_FRAMES = 4  # the library takes long over each


def read_nd2(path: Path, dataset: str | None) -> Raster:
    with nd2.ND2File(path) as file:
        attributes = file.attributes
        loops = {axis: size for axis, size in file.sizes.items() if axis not in "CYXS"}
        if loops:  # an acquisition that was stopped keeps its complete rounds
            outer, *inner = loops
            loops[outer] = min(loops[outer], attributes.sequenceCount // math.prod(loops[axis] for axis in inner))
        channels, samples = attributes.channelCount or 1, file.components_per_channel
        frame = (channels, attributes.heightPx, attributes.widthPx or 0, samples)
        points = next((loop.parameters.points for loop in file.experiment if loop.type == "XYPosLoop"), [])
        names = [point.name or "" for point in points][: loops.get("P", 1)]
        names += [""] * (loops.get("P", 1) - len(names))
        scene = chosen_scene(path, [name or f"Position {at}" for at, name in enumerate(names, 1)], dataset, "positions")
        described = [each.channel for each in file.metadata.channels or ()]
        size, interval = _pixel_size(file, "Z" in loops), _frame_interval(file, loops)
        in_pieces, dtype = not (file.is_legacy or attributes.compressionType), file.dtype
    if not in_pieces:
        check_chunk(path, frame, dtype.itemsize)
    watched, lock = WatchedFile(path), threading.Lock()

    def decode(key: Key) -> Array:
        places = itertools.product(*picked(key[:-4], tuple(loops.values())))
        indices = [int(np.ravel_multi_index(place, tuple(loops.values()))) if loops else 0 for place in places]
        colours = slice(None, None, -1 if samples == 3 and not file.is_legacy else 1)  # it stores blue first
        with lock:
            watched.check()
            with file:  # which opens it again, and keeps what was parsed
                frames = [file.read_frame(at).reshape(frame)[..., colours][key[-4:]] for at in indices]
                return np.stack(frames)  # a copy, since they lie in the library's map of the file

    # Small frames are read several at a time, since opening the file takes longer than reading one.
    several = max(1, BLOCK_BYTES // (math.prod(frame) * dtype.itemsize))
    runs = [several if axis == list(loops)[-1] != "P" else 1 for axis in loops]
    block = (*runs, channels, *((BLOCK_SIDE,) * 2 if in_pieces else frame[1:3]), samples)
    grid = BlockGrid((*loops.values(), *frame), dtype, block, decode)
    return Raster(
        [PartGrid(grid, {list(loops).index("P"): scene}) if "P" in loops else grid],
        "".join(loops) + "CYXS",
        "rgb" if samples == 3 and channels == 1 else "values",
        channel_names=sample_names([each.name for each in described], samples),
        wavelengths=tuple(each.emissionLambdaNm or 0 for each in described),
        pixel_size=size,
        frame_interval=interval,
    )


def _pixel_size(file: Any, has_slices: bool) -> PixelSize | None:
    """The library gives 1 µm for an axis that is not calibrated."""
    x, y, z = file.voxel_size()
    volumes = [] if file.is_legacy else [each.volume for each in file.metadata.channels or ()]
    known = volumes[0].axesCalibrated if volumes else (x != 1, y != 1, z != 1)
    return stated_size(x, y, "µm", "ND2", z if has_slices and known[2] else None) if known[0] else None


def _frame_interval(file: Any, loops: dict[str, int]) -> float | None:
    """By the frames' own times, since a microscope may fall behind the period that was asked for."""
    if "T" not in loops:
        return None
    stride = math.prod(list(loops.values())[list(loops).index("T") + 1 :])
    indices = () if file.is_legacy else range(0, stride * min(loops["T"], TIMED_FRAMES), stride)
    times = [file.frame_metadata(at).channels[0].time.relativeTimeMs for at in indices]
    planned = (loop.parameters.periodMs for loop in file.experiment if loop.type == "TimeLoop")
    return seconds(typical_step(times) or next(planned, None), "ms")
