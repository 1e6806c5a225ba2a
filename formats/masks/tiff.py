"""Writes a TIFF that ImageJ reads with its axes and scale, and GDAL with its bands and place on the map."""

import math
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from treebrush.algorithms.compute.threads import thread_count
from treebrush.algorithms.data.arrays import Array
from treebrush.formats.images.geotiff import GDAL_METADATA, GDAL_NODATA
from treebrush.formats.masks.export import Export
from treebrush.formats.note import NOTE_TAG

CLASSIC_TIFF_BYTES = 2**32 - 2**25
DEFLATE_LEVEL = 1
ASCII = tifffile.DATATYPE.ASCII


def write_tiff(path: Path, export: Export, pixels: Array) -> None:
    """From (*stack, channels, H, W). Floats are left uncompressed, since they hardly shrink."""
    with tifffile.TiffWriter(path, bigtiff=pixels.nbytes > CLASSIC_TIFF_BYTES, byteorder="<", ome=False) as file:
        file.write(pixels.reshape(_page_shape(export)), **_options(export, compress=export.dtype.kind != "f"))


def write_tiled_tiff(path: Path, export: Export, side: int, deflated: Iterator[bytes], big: bool) -> None:
    """From compressed tiles, by plane, channel, row and column."""
    with tifffile.TiffWriter(path, bigtiff=big, byteorder="<", ome=False) as file:
        file.write(deflated, shape=_page_shape(export), dtype=export.dtype, tile=(side, side), **_options(export, True))


def _has_bands(export: Export) -> bool:
    """GDAL reads the samples of one page as bands, while ImageJ wants a page for each channel."""
    return bool(export.note.geo or export.placement.tiff_tags) and not export.stack_axes


def _page_shape(export: Export) -> tuple[int, ...]:
    pages = math.prod(export.stack_shape) * export.channels
    return (pages, *export.shape) if pages > 1 else export.shape


def _options(export: Export, compress: bool) -> dict[str, Any]:
    note, palette = export.note, export.palette()
    tags: list[Any] = [(NOTE_TAG, ASCII, 0, note.to_json(), True)]
    options: dict[str, Any] = {"photometric": "minisblack", "metadata": None, "software": "Treebrush"}
    if palette is not None:
        options |= {"photometric": "palette", "colormap": palette.T.astype(np.uint16) * 257}
    if compress:
        options |= {"compression": "zlib", "compressionargs": {"level": DEFLATE_LEVEL}, "maxworkers": thread_count()}
    for code, kind, count, value in note.geo.tags if note.geo else export.placement.tiff_tags:
        tags.append((code, kind, count, value.encode("latin-1") if isinstance(value, str) else value, True))
    if _has_bands(export):
        if export.channels > 1:
            options["planarconfig"] = "separate"
        if export.kind == "classes":
            tags.append((GDAL_NODATA, ASCII, 0, "0", True))
        if note.channel_names:
            tags.append((GDAL_METADATA, ASCII, 0, _band_names(note.channel_names), True))
    else:
        options |= _imagej(export)
        if note.channel_names:
            labels = list(note.channel_names) * math.prod(export.stack_shape)
            tags += tifffile.imagej_metadata_tag({"Labels": labels}, "<")
    return options | {"extratags": tags}


def _band_names(names: tuple[str, ...]) -> bytes:
    # GDAL unescapes these twice.
    items = (
        f'<Item name="DESCRIPTION" sample="{band}" role="description">{escape(escape(name, False), False)}</Item>'
        for band, name in enumerate(names)
    )
    return f"<GDALMetadata>{''.join(items)}</GDALMetadata>".encode(errors="replace")


def _imagej(export: Export) -> dict[str, Any]:
    size, options = export.note.pixel_size, {}
    fields: dict[str, Any] = {}
    # A resolution is a ratio of 32-bit numbers.
    if size and all(2**-31 < side < 2**31 for side in (size.x, size.y)):
        unit = "".join(c if c.isascii() and c.isprintable() else f"\\u{ord(c):04X}" for c in size.unit)
        fields = {"unit": "micron" if size.unit == "µm" else unit, **({"spacing": size.z} if size.z else {})}
        options = {"resolution": (1 / size.x, 1 / size.y), "resolutionunit": "NONE"}
    if export.note.frame_interval and "T" in export.stack_axes:
        fields["finterval"] = export.note.frame_interval
    shape = (*export.stack_shape, export.channels, *export.shape)
    if export.kind == "classes":
        fields["mode"] = "color"
    return {
        **options,
        "description": tifffile.imagej_description(shape, f"{export.stack_axes}CYX", rgb=False, **fields),
    }
