"""Between an image's own pixels and the model's. Each value depends on its place alone, so tiles agree."""

import math
from dataclasses import replace

import cv2
import numpy as np

from treebrush.algorithms.data.arrays import Array, Floats
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.source import ImageSource
from treebrush.algorithms.data.strokes import TILE, Strokes, Tile
from treebrush.algorithms.segmentation import Segmentation

PIXEL_BLUR = 0.4  # the deviation, in its own pixels, of the blur that any sampled image has


def pixels_in(source: ImageSource, window: Region, plane: int) -> Array:
    """(h, w, C) for a window on the model's pixels."""
    if not source.zoomed:
        return source.read(window, plane)
    rows, columns = (
        ((centres + 0.5) / zoom - 0.5).clip(0, side - 1)
        for centres, zoom, side in zip(_centres(window), source.zoom, source.shape, strict=True)
    )
    sigmas = [PIXEL_BLUR * math.sqrt(max(0, zoom**-2 - 1)) for zoom in source.zoom]
    radii = [math.ceil(3 * sigma) for sigma in sigmas]
    needed = Region(int(rows[0]), int(columns[0]), int(rows[-1]) + 2, int(columns[-1]) + 2)
    needed = needed.within(source.shape, max(radii))
    down, across = (cv2.getGaussianKernel(2 * r + 1, sigma) for r, sigma in zip(radii, sigmas, strict=True))
    channels = np.moveaxis(source.read(needed, plane), -1, 0)
    blurred = (cv2.sepFilter2D(np.ascontiguousarray(each, np.float32), -1, across, down) for each in channels)
    return np.stack([_interpolated(each, rows - needed.top, columns - needed.left) for each in blurred], axis=-1)


def strokes_on_grid(source: ImageSource, strokes: Strokes) -> Strokes:
    """Each painted pixel marks the model's pixel under its centre, so that no thin stroke is lost."""
    if not source.zoomed:
        return strokes
    (height, width), (down, across) = source.grid.shape, source.zoom
    squares: dict[tuple[int, int], Array] = {}
    for (top, left), tile in sorted(strokes.tiles.items()):
        ys, xs = np.nonzero(tile.labels)
        rows = np.minimum((top + ys + 0.5) * down, height - 1).astype(int)
        columns = np.minimum((left + xs + 0.5) * across, width - 1).astype(int)
        corners = np.stack([rows - rows % TILE, columns - columns % TILE], axis=1)
        for y, x in np.unique(corners, axis=0).tolist():
            inside = (corners == (y, x)).all(axis=1)
            square = squares.setdefault((y, x), np.zeros((TILE, TILE), np.uint16))
            square[rows[inside] - y, columns[inside] - x] = tile.labels[ys[inside], xs[inside]]
    return Strokes((height, width), {corner: Tile(square) for corner, square in squares.items()})


def restored(result: Segmentation, source: ImageSource, region: Region, strokes: Strokes | None = None) -> Segmentation:
    """A result on the model's pixels, brought to `region` of the image's own, where `strokes` keep their classes."""
    if not source.zoomed:
        return result.cut(region)
    origin, step = (result.region.top, result.region.left), result.region.step
    rows, columns = (
        (((centres + 0.5) * zoom - 0.5 - start) / step).clip(0, side - 1)
        for centres, zoom, start, side in zip(_centres(region), source.zoom, origin, result.mask.shape, strict=True)
    )
    known = result.mask[np.ix_(np.rint(rows).astype(int), np.rint(columns).astype(int))] > 0

    def brought(posteriors: Floats) -> Floats:
        planes = np.stack([_interpolated(each, rows, columns) for each in np.moveaxis(posteriors, -1, 0)])
        return np.moveaxis(np.divide(planes, planes.sum(axis=0), out=np.zeros_like(planes), where=known), 0, -1)

    posteriors = brought(result.posteriors)
    if strokes:
        painted = strokes.read(region) * known
        posteriors[painted > 0] = painted[painted > 0, None] == result.classes
    mask = result.classes.astype(result.mask.dtype)[posteriors.argmax(axis=-1)] * known
    return replace(
        result, region=region, mask=mask, posteriors=posteriors, find_independent=lambda: brought(result.independent)
    )


def _centres(region: Region) -> tuple[Array, Array]:
    return np.arange(region.top, region.bottom, region.step), np.arange(region.left, region.right, region.step)


def _interpolated(plane: Array, rows: Array, columns: Array) -> Floats:
    for axis, places in enumerate((rows, columns)):
        before, after = (plane.take(rounded(places).astype(int), axis) for rounded in (np.floor, np.ceil))
        with np.errstate(invalid="ignore"):  # infinite pixels are missing ones
            plane = before + (after - before) * np.expand_dims((places % 1).astype(np.float32), 1 - axis)
    return plane
