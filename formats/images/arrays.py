"""Bare arrays, and NumPy's .npy."""

from pathlib import Path

import numpy as np

from treebrush.formats.images.layout import guess_axes
from treebrush.formats.images.raster import Grid, Pages, Raster, RawGrid, WatchedFile


def array_raster(grid: Grid, axes: str | None, pages: Pages | None) -> Raster:
    """An array with no word on colour: three 8-bit samples along its last axis are a photo's."""
    guessed, axes = not axes, axes or guess_axes(grid.shape, pages)
    is_photo = grid.dtype == np.uint8 and axes[-1] in "CS" and grid.shape[-1:] == (3,)
    return Raster([grid], axes, "rgb" if is_photo else "values", guessed=guessed)


def read_npy(path: Path, pages: Pages | None) -> Raster:
    """Only the header goes through NumPy's reader, so an array of pickled objects is never loaded."""
    with path.open("rb") as file:
        first_version = np.lib.format.read_magic(file) == (1, 0)
        read_header = np.lib.format.read_array_header_1_0 if first_version else np.lib.format.read_array_header_2_0
        shape, by_column, dtype = read_header(file)
        offset = file.tell()
    grid: Grid = np.empty((0, 0), object)
    if not dtype.hasobject:
        grid = RawGrid(WatchedFile(path), offset, shape, dtype, "F" if by_column else "C")
    return array_raster(grid, None, pages)
