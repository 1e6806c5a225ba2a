"""MRC2014, with the modes and the flag for signed bytes that IMOD adds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from mrcfile.dtypes import HEADER_DTYPE
from mrcfile.utils import dtype_from_mode, spacegroup_is_volume_stack

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.errors import InputError
from treebrush.formats.images.raster import Grid, Key, Raster, RawGrid, WatchedFile
from treebrush.formats.units import stated_size

BYTES, RGB, FOUR_BITS = 0, 16, 101
COMPLEX = (3, 4)
IMOD_STAMP, IMOD_STAMP_OFFSET, SIGNED_BYTES = 1146047817, 152, 1


@dataclass(frozen=True)
class FourBitGrid:
    """Two pixels a byte, the first in the low bits. Each row starts a new byte."""

    packed: Grid
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def __getitem__(self, key: Key, /) -> Array:
        rows = self.packed[(*key[:-1], slice(None))]
        pixels = np.stack([rows & 15, rows >> 4], axis=-1).reshape(*rows.shape[:-1], -1)
        return pixels[..., : self.shape[-1]][..., key[-1]]


def read_mrc(path: Path) -> Raster:
    """Rows stay in the file's order. Older microscopes omit the format's stamps, so the mode tells the byte order."""
    order = "<"
    header = np.fromfile(path, HEADER_DTYPE.newbyteorder("<"), 1)[0]
    if not 0 <= header["mode"] < 1 << 16 or not 0 <= header["mapc"] < 1 << 16:
        order = ">"
        header = np.fromfile(path, HEADER_DTYPE.newbyteorder(">"), 1)[0]
    sections, depth, mode = int(header["nz"]), int(header["mz"]), int(header["mode"])
    if mode in COMPLEX:
        raise InputError(f"{path} holds complex numbers, as a Fourier transform does. Save it with real numbers.")
    # Space group 0 means separate images too, but older programs give it to tomograms, so only the suffix is trusted.
    stack = {"T" if path.suffix.lower() == ".mrcs" else "Z": sections}
    if spacegroup_is_volume_stack(header["ispg"]) and depth > 0 and sections % depth == 0:
        stack = {"T": sections // depth, "Z": depth}
    shape, dtype = (*stack.values(), int(header["ny"]), int(header["nx"])), _dtype(header, order)
    stored = {RGB: (*shape, 3), FOUR_BITS: (*shape[:-1], (shape[-1] + 1) // 2)}.get(mode, shape)
    grid: Grid = RawGrid(WatchedFile(path), HEADER_DTYPE.itemsize + int(header["nsymbt"]), stored, dtype)
    spacing = {at: float(header["cella"][axis]) / max(1, int(header[f"m{axis}"])) for at, axis in enumerate("xyz", 1)}
    x, y, z = (spacing.get(int(header[field]), spacing[at]) for at, field in enumerate(("mapc", "mapr", "maps"), 1))
    return Raster(
        [FourBitGrid(grid, shape, dtype) if mode == FOUR_BITS else grid],
        "".join(stack) + "YX" + "S" * (mode == RGB),
        "rgb" if mode == RGB else "values",
        # Writers put exactly 1 Å where they do not know.
        pixel_size=None if x == y == 1 else stated_size(x, y, "Å", "MRC", z if stack.get("Z", 1) > 1 else None),
        flipped_in_fiji=True,
    )


def _dtype(header: Any, order: str) -> np.dtype[Any]:
    if header["mode"] not in (BYTES, RGB, FOUR_BITS):
        return dtype_from_mode(header["mode"]).newbyteorder(order)
    stamp, flags = np.frombuffer(header.tobytes(), f"{order}i4", 2, IMOD_STAMP_OFFSET)
    # Bytes were unsigned before MRC2014.
    signed = header["dmax"] <= np.iinfo(np.int8).max and (stamp != IMOD_STAMP or flags & SIGNED_BYTES)
    return np.dtype(np.int8 if header["mode"] == BYTES and signed else np.uint8)
