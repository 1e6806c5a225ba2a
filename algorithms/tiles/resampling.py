"""Between an image's own pixels and the model's. Each value depends on its place alone, so tiles agree."""

import math
from dataclasses import replace

import cv2
import numpy as np

from treebrush.algorithms.compute.grids import interpolated
from treebrush.algorithms.compute.padded import PaddedArray
from treebrush.algorithms.data.arrays import Array, Floats
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.segmentation import Segmentation
from treebrush.algorithms.data.source import ImageSource
from treebrush.algorithms.data.strokes import TILE, Strokes, Tile
from treebrush.algorithms.field.decision import clamp, decide

LOBES = 2  # of the Lanczos filter that takes out what shrinking would alias


def pixels_in(source: ImageSource, window: Region, plane: int) -> Array:
    """(h, w, C) for a window on the model's pixels."""
    if not source.zoomed:
        return source.read(window, plane)
    rows, columns = (
        ((centres + 0.5) / zoom - 0.5).clip(0, side - 1)
        for centres, zoom, side in zip(_centres(window), source.zoom, source.shape, strict=True)
    )
    down, across = (_low_pass(zoom) for zoom in source.zoom)
    needed = Region(int(rows[0]), int(columns[0]), int(rows[-1]) + 2, int(columns[-1]) + 2)
    needed = needed.within(source.shape, max(len(down), len(across)) // 2 + LOBES)
    channels = np.moveaxis(source.read(needed, plane), -1, 0)
    blurred = (cv2.sepFilter2D(np.ascontiguousarray(each, np.float32), -1, across, down) for each in channels)
    return np.stack(
        [_interpolated(each, rows - needed.top, columns - needed.left, source.zoom) for each in blurred], axis=-1
    )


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
    known = result.mask.all() or result.mask[np.ix_(np.rint(rows).astype(int), np.rint(columns).astype(int))] > 0

    def brought(posteriors: Floats) -> PaddedArray:
        found = interpolated(PaddedArray.of(posteriors), rows, columns)
        if isinstance(known, np.ndarray):  # the gaps' zeros must not thin out the posteriors beside them
            found.pixels[...] *= (known / np.maximum(found.pixels.sum(axis=2), 1e-6))[..., None]
        return found

    posteriors = brought(result.posteriors)
    if strokes:
        clamp(posteriors, strokes.read(region) * known, result.classes)
    mask = decide(posteriors, result.classes) * known
    return replace(
        result,
        region=region,
        mask=mask,
        posteriors=posteriors.pixels,
        find_independent=lambda: brought(result.independent).pixels,
    )


def _low_pass(zoom: float) -> Array:
    """Unlike a Gaussian, it keeps the contrast of the finest texture that the model's pixels can hold."""
    radius = math.ceil(LOBES / zoom) - 1 if zoom < 1 else 0
    places = np.arange(-radius, radius + 1) * zoom
    taps = np.sinc(places) * np.sinc(places / LOBES)
    return taps / taps.sum()


def _centres(region: Region) -> tuple[Array, Array]:
    return np.arange(region.top, region.bottom, region.step), np.arange(region.left, region.right, region.step)


def _interpolated(values: Array, rows: Array, columns: Array, zooms: tuple[float, float]) -> Floats:
    """Linear interpolation serves after the low-pass. In enlarging it would blur the finest texture away."""
    for axis, (places, zoom) in enumerate(zip((rows, columns), zooms, strict=True)):
        reach = LOBES + 1 if zoom > 1 else 1
        taps = np.floor(places).astype(int) + np.arange(1 - reach, reach + 1)[:, None]
        weights = np.sinc(taps - places) * np.sinc((taps - places) / reach) if zoom > 1 else 1 - np.abs(taps - places)
        weights = np.expand_dims(weights / weights.sum(axis=0), 2 - axis).astype(np.float32)
        with np.errstate(invalid="ignore"):  # infinite pixels are missing ones
            values = np.asarray(
                sum(values.take(at, axis, mode="clip") * w for at, w in zip(taps, weights, strict=True))
            )
    return values
