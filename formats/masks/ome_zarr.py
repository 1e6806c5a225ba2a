"""Writes OME-Zarr, whose chunks are files that separate processes can fill."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from treebrush.algorithms.arrays import Array
from treebrush.algorithms.compute.threads import parallel_map
from treebrush.algorithms.errors import InputError
from treebrush.algorithms.region import Region
from treebrush.formats.atomic import (
    Protected,
    check_folder,
    explaining_write_errors,
    sync,
    sync_folder,
    temporary_beside,
)
from treebrush.formats.masks.export import Export
from treebrush.formats.note import NOTE_KEY
from treebrush.formats.units import UNIT_WORDS

ZARR_AXIS_TYPES = {"t": "time", "c": "channel"}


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
    size, note = export.note.pixel_size, export.note
    scales = {"x": size.x, "y": size.y, "z": size.z} if size and size.unit in UNIT_WORDS else {}
    axes = [
        {"name": name, "type": ZARR_AXIS_TYPES.get(name, "space")}
        | ({"unit": UNIT_WORDS[size.unit]} if size and scales.get(name) else {})
        for name in letters.lower()
    ]
    scale = {"type": "scale", "scale": [float(scales.get(name) or 1) for name in letters.lower()]}
    level = {"path": "0", "coordinateTransformations": [scale]}
    attributes = {NOTE_KEY: note.to_json(), "multiscales": [{"version": "0.4", "axes": axes, "datasets": [level]}]}
    window = {"min": 0, "max": 1, "start": 0, "end": 1}
    channels = [{"label": name, "color": "FFFFFF", "window": window} for name in note.channel_names]
    return attributes | ({"omero": {"channels": channels}} if channels else {})
