"""Writes OME-Zarr, whose chunks are files that separate processes can fill."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from treebrush.algorithms.compute.threads import parallel_map
from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region
from treebrush.formats.atomic import (
    Protected,
    check_folder,
    explaining_write_errors,
    sync,
    sync_folder,
    temporary_beside,
)
from treebrush.formats.image import ZarrAxis
from treebrush.formats.masks.export import Export
from treebrush.formats.note import NOTE_KEY
from treebrush.formats.units import UNIT_WORDS

ZARR_AXIS_TYPES = {"T": "time", "C": "channel"}


def check_zarr_target(path: Path, protect: Protected = ()) -> None:
    check_folder(path)
    inputs = (Path(each).resolve() for each in protect if each is not None)
    if path.exists() and any(
        place.exists() and path.samefile(place) for each in inputs for place in (each, *each.parents)
    ):
        raise InputError(f"{path} is or holds an input, and an export never replaces those. Choose another name.")
    if path.exists() and not _is_our_zarr(path):
        raise InputError(f"{path} exists and is not one of Treebrush's exports. Delete it, or choose another name.")


def _is_our_zarr(path: Path) -> bool:
    return (path / ".zattrs").is_file() and f'"{NOTE_KEY}"'.encode() in (path / ".zattrs").read_bytes()


@dataclass(frozen=True)
class ZarrTiles:
    """Writes into an array of (T, C, Z, Y, X), of which only the export's own axes are there."""

    array: Any
    export: Export

    def __call__(self, region: Region, values: Array, plane: int) -> None:
        export = self.export
        places = dict(
            zip(export.stack_axes, map(int, np.unravel_index(plane, export.stack_shape or (1,))), strict=False)
        )
        channels = export.channels_of(values, region)
        key = tuple(places.get(axis, slice(None)) for axis in _zarr_sizes(export))[:-2]
        self.array[*key, *region.slices] = channels if export.note.channel_names else channels[0]


def _zarr_sizes(export: Export) -> dict[str, int]:
    sizes = dict(zip(export.stack_axes + "YX", export.stack_shape + export.shape, strict=True))
    if export.note.channel_names:
        sizes["C"] = export.channels
    return {axis: sizes[axis] for axis in "TCZYX" if axis in sizes}


@contextmanager
def zarr_writer(path: Path, export: Export, chunk: int) -> Iterator[ZarrTiles]:
    import zarr

    check_zarr_target(path)
    target, sizes = path.resolve(), _zarr_sizes(export)
    draft, old = temporary_beside(target), temporary_beside(target)
    with explaining_write_errors(path):
        try:
            group = zarr.create_group(draft, zarr_format=2, attributes=_ome_attributes(export, "".join(sizes)))
            array = group.create_array(
                "0",
                shape=tuple(sizes.values()),
                dtype=export.dtype,
                chunks=(*(1,) * (len(sizes) - 2), chunk, chunk),
                chunk_key_encoding={"name": "v2", "separator": "/"},
                fill_value=0,
            )
            yield ZarrTiles(array, export)
            if target.exists():
                # Thousands of files may each wait for the disk, so only where a power cut would cost an old export.
                parallel_map(lambda each: (sync if each.is_file() else sync_folder)(each), [draft, *draft.rglob("*")])
                target.rename(old)  # one folder cannot replace another in a single step
            try:
                draft.rename(target)
            except OSError:
                if old.exists():
                    old.rename(target)
                raise
            sync_folder(target.parent)
            shutil.rmtree(old, ignore_errors=True)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _ome_attributes(export: Export, letters: str) -> dict[str, Any]:
    """OME-Zarr 0.4, which more viewers read than 0.5."""
    note, placed = export.note, [_placed_axis(export, letter) for letter in letters]
    axes = [
        {"name": axis.letter.lower(), "type": ZARR_AXIS_TYPES.get(axis.letter, "space")}
        | ({"unit": axis.unit} if axis.unit else {})
        for axis in placed
    ]
    steps: list[dict[str, Any]] = [{"type": "scale", "scale": [axis.scale for axis in placed]}]
    if any(axis.translation for axis in placed):
        steps.append({"type": "translation", "translation": [axis.translation for axis in placed]})
    level = {"path": "0", "coordinateTransformations": steps}
    attributes = {NOTE_KEY: note.to_json(), "multiscales": [{"version": "0.4", "axes": axes, "datasets": [level]}]}
    window = {"min": 0, "max": 1, "start": 0, "end": 1}
    channels = [{"label": name, "color": "FFFFFF", "window": window} for name in note.channel_names]
    if export.kind == "classes":  # or a viewer shows the few class numbers as black
        channels = [{"color": "FFFFFF", "window": window | dict.fromkeys(("max", "end"), max(note.colours, default=1))}]
    return attributes | ({"omero": {"channels": channels}} if channels else {})


def _placed_axis(export: Export, letter: str) -> ZarrAxis:
    """As the image has it. With another pixel size, it starts as many pixels from the origin."""
    stated = (axis for axis in export.placement.zarr_axes if axis.letter == letter != "C" and axis.scale)
    axis, size = next(stated, ZarrAxis(letter, 1.0, 0.0, None)), export.note.pixel_size
    if letter == "T" and export.note.frame_interval and not axis.unit:
        return ZarrAxis(letter, export.note.frame_interval, 0.0, "second")
    length = size and size.unit in UNIT_WORDS and {"X": size.x, "Y": size.y, "Z": size.z}.get(letter)
    if not (size and length):
        return axis
    return ZarrAxis(letter, float(length), axis.translation * (length / axis.scale), UNIT_WORDS[size.unit])
