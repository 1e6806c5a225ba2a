"""TIFF in all its kinds. tifffile finds the series and decodes the segments."""

import math
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.errors import InputError
from treebrush.formats.image import Placement
from treebrush.formats.images import geotiff, tiff_metadata
from treebrush.formats.images.layout import ends_in_channels
from treebrush.formats.images.raster import Colour, Grid, Raster, RawGrid, WatchedFile
from treebrush.formats.images.tiff_grid import TiffGrid
from treebrush.formats.images.tiff_instruments import with_instrument
from treebrush.formats.images.tiff_series import Choice, choose, pages_at, position_axes
from treebrush.formats.note import NOTE_START, NOTE_TAG, Note
from treebrush.formats.reading import MAX_PLANES, Damaged, check_extent

JPEG = (COMPRESSION.OJPEG, COMPRESSION.JPEG, COMPRESSION.ALT_JPEG, COMPRESSION.JPEG_LOSSY)
COLOURS: dict[int, Colour] = {
    PHOTOMETRIC.MINISWHITE: "inverted",
    PHOTOMETRIC.RGB: "rgb",
    PHOTOMETRIC.SEPARATED: "cmyk",
    PHOTOMETRIC.YCBCR: "ycbcr",
    PHOTOMETRIC.CIELAB: "lab",
}


def read_tiff(path: Path, dataset: str | None = None, old: bool = False) -> Raster:
    with ExitStack() as opened:
        file = described = opened.enter_context(tifffile.TiffFile(path))
        if not file.pages:  # tifffile goes by the name .ndpi, and then finds no page in a plain TIFF
            file = described = opened.enter_context(tifffile.TiffFile(path, is_ndpi=False))
        first = file.pages.first
        check_extent(path, first.imagelength, first.imagewidth, first.samplesperpixel)
        _check_complete(file)
        companion = None if old else tiff_metadata.companion(file, path)
        if companion:
            xml = tiff_metadata.companion_xml(file, companion)
            file = described = opened.enter_context(tifffile.TiffFile(path, omexml=xml))
        elif _has_stale_count(file, old):
            file = opened.enter_context(tifffile.TiffFile(path, is_imagej=False, is_shaped=False))
        if any(tiff_metadata.ome_planes(pixels) > MAX_PLANES for pixels in tiff_metadata.ome_images(file)):
            raise InputError(f"{path} claims more than the limit of {MAX_PLANES} planes. Save a part of it.")
        choice = choose(file, path, dataset, old)
        series = file.series[choice.number]
        page = series.keyframe
        if page.compression not in tifffile.TIFF.DECOMPRESSORS or page.dtype is None:
            raise InputError(f"{path} uses a compression or number type that cannot be read. Save it with Deflate.")
        if series.kind != "mmstack" and series.size < _imagej_pages(file) * math.prod(page.shaped[2:4]):
            raise Damaged(f"it should have {_imagej_pages(file)} pages")
        nodata, tags = geotiff.nodata(page.tags.valueof(geotiff.GDAL_NODATA)), geotiff.map_tags(page)
        geo, raster = geotiff.reference(tags), _samples(file, choice, path, nodata)
        masks = [at for at, each in enumerate(file.series) if each.keyframe.is_mask and each.shape == page.shaped[2:4]]
        ome = tiff_metadata.ome_pixels(file, choice)
        # In microscopy these tags only choose how the measured values are shown.
        is_microscopy = described.is_imagej or series.kind == "ome" or file.is_lsm
        extras = tuple(page.extrasamples)
        has_alpha = extras[-1:] in ((EXTRASAMPLE.ASSOCALPHA,), (EXTRASAMPLE.UNASSALPHA,)) and "S" in raster.axes
        orientation = 1 if geo or is_microscopy else int(page.tags.valueof("Orientation", 1))
        note = page.tags.valueof(NOTE_TAG)
        raster = replace(
            raster,
            colour=_colour(page, raster, is_microscopy),
            bits=page.bitspersample if isinstance(page.bitspersample, int) else None,
            palettes=_palettes([page] if is_microscopy else series),
            palette_is_display=is_microscopy,
            alpha="perhaps" if has_alpha else "no",
            nodata=nodata,
            nodata_colour=geotiff.nodata_colour(tiff_metadata.gdal_items(file), "name"),
            valid=replace(_samples(file, Choice(masks[0]), path, None), orientation=orientation) if masks else None,
            orientation=orientation,
            lossy=page.compression in JPEG,
            channel_names=tiff_metadata.channel_names(described, ome),
            pixel_size=tiff_metadata.pixel_size(described, page, ome),
            frame_interval=tiff_metadata.frame_interval(described, ome),
            wavelengths=tiff_metadata.wavelengths(described, ome),
            geo=geo,
            note=Note.from_json(note) if isinstance(note, str) and note.startswith(NOTE_START) else None,
            sidecars=(companion,) if companion else (),
            placement=Placement(() if geo else tags),
            value_calibration=tiff_metadata.value_calibration(described, page),
        )
        return with_instrument(raster, described, page)


def _imagej_pages(file: Any) -> int:
    return (file.imagej_metadata or {}).get("images", 1)


def _has_stale_count(file: Any, old: bool) -> bool:
    """Programs that split or join stacks copy ImageJ's or tifffile's description, though it counts other pages."""
    fields, pages, first = file.imagej_metadata or {}, len(file.pages), file.pages.first
    count = fields.get("images") or math.prod(fields.get(axis, 1) for axis in ("channels", "slices", "frames"))
    if file.is_shaped and pages == 1:
        count = file.series[0].size // first.size
    if count <= 1 or file.is_ome or count in (pages, pages * first.samplesperpixel) or (old and count < pages):
        return False
    if count < pages and file.pages[count].shape != first.shape:  # a thumbnail follows the stack
        return False
    # Both may give a large stack a single page, whose pixels run on to the end of the file.
    end = first.dataoffsets[0] + first.nbytes
    last_used = max(first.offset, *(tag.valueoffset for tag in first.tags))
    runs_on = file.filehandle.size >= end + first.nbytes or last_used < end < file.filehandle.size - 1
    return not (pages == 1 and first.is_final and runs_on)


def _check_complete(file: Any) -> None:
    """tifffile skips pages and tags that lie past the end, which would pass a cut-off file as a smaller one."""
    handle, layout, first = file.filehandle, file.tiff, file.pages.first
    handle.seek(file.pages.next_page_offset)
    link = handle.read(layout.offsetsize)
    if len(link) < layout.offsetsize or (any(link) and not (file.is_ndpi or file.is_scanimage)):
        raise Damaged(f"it breaks off after page {len(file.pages)}")
    handle.seek(first.offset)
    listed = int.from_bytes(handle.read(layout.tagnosize), "little" if file.byteorder == "<" else "big")
    for index in range(listed if listed != len(first.tags) else 0):
        with suppress(tifffile.TiffFileError):
            offset = first.offset + layout.tagnosize + index * layout.tagsize
            tag = tifffile.TiffTag.fromfile(file, offset=offset, validate=False)
            if tag.dtype in tifffile.TIFF.DATA_FORMATS and tag.valueoffset + tag.valuebytecount > handle.size:
                raise Damaged(f"its tag {tag.name} lies past the end")


def _samples(file: Any, choice: Choice, path: Path, nodata: float | None) -> Raster:
    """The levels and axes of the chosen image."""
    series = file.series[choice.number]
    fill = nodata if nodata is not None and (series.dtype.kind == "f" or float(nodata).is_integer()) else 0
    if choice.appended:
        pages = [file.series[at].keyframe for at in choice.appended]
        return Raster([TiffGrid(pages, (len(pages),), path, fill)], "QSZYXS")
    grids: list[Grid] = []
    parts: set[Path] = set()
    for level in series.levels:
        page_shape, shape = level.keyframe.shaped, _shape(level, choice)
        sizes = [size for size in shape if size != 1]
        leading = tuple(sizes[: len(sizes) - sum(size != 1 for size in page_shape)])
        if math.prod(leading) * math.prod(page_shape) != math.prod(shape):
            raise Damaged("its pages do not fit the shape it describes")
        # A sparse file leaves empty strips out, and gives them the offset 0.
        if choice.position is None and not level.is_multifile and level.dataoffset:
            if sum(level.keyframe.databytecounts) < level.keyframe.nbytes:
                raise Damaged(f"it has too little data for {page_shape[3]} x {page_shape[2]} pixels")
            dtype = level.dtype.newbyteorder(file.byteorder)
            grids.append(RawGrid(WatchedFile(path), level.dataoffset, (*leading, *page_shape), dtype))
            continue
        pages = list(level) if choice.position is None else pages_at(level, choice.position)
        if len(pages) < math.prod(leading) or any(page is None for page in pages):
            if level.kind in ("ome", "mmstack"):
                raise InputError(
                    f"{path} lacks some of its planes. Keep a set's files together, under their own names. "
                    "If the acquisition stopped early, save the complete part."
                )
            raise Damaged("some of its pages are missing")
        if level.kind == "mmstack" and not all(page.databytecounts[0] for page in pages):  # tifffile calls them empty
            raise Damaged("its last planes lie past the end")
        grids.append(TiffGrid(pages, leading, path, fill))
        if level.is_multifile:
            parts.update(Path(page.parent.filehandle.path) for page in pages)
    return Raster(grids, _axes(series, _shape(series, choice), grids[0].shape), parts=tuple(sorted(parts)))


def _shape(series: Any, choice: Choice) -> tuple[int, ...]:
    dropped = () if choice.position is None else position_axes(series)
    return tuple(1 if at in dropped else size for at, size in enumerate(series.shape))


def _axes(series: Any, series_shape: Sequence[int], shape: Sequence[int]) -> str:
    """The series' names for the grid's axes, which also include those of length 1."""
    names = series.axes
    if series.kind == "shaped" and names.endswith("QYX") and ends_in_channels(series_shape):
        names = names[:-3] + "YXS"  # an (H, W, C) array that was saved as H pages
    long_names = (name for name, size in zip(names, series_shape, strict=True) if size != 1)
    axes = [next(long_names) if size != 1 else "-" for size in shape]
    for name, at in (("Y", -3), ("X", -2)):
        if name not in axes:
            axes[at if axes[at] == "-" else axes.index("-")] = name
    return "".join(axes)


def _colour(page: Any, raster: Raster, is_microscopy: bool) -> Colour:
    colour = COLOURS.get(page.photometric, "values")
    if colour == "inverted":
        return "values" if is_microscopy else colour
    if "S" not in raster.axes or page.samplesperpixel < (4 if colour == "cmyk" else 3):
        return "values"
    # The JPEG decoder has converted interleaved samples already.
    return "rgb" if colour == "ycbcr" and page.compression in JPEG and page.shaped[-1] > 1 else colour


def _palettes(pages: Any) -> Array | None:
    page = pages[0].keyframe
    if page.photometric != PHOTOMETRIC.PALETTE or page.dtype.kind not in "bu":
        return None
    palette = np.stack([each.aspage().colormap.T for each in pages])
    if page.bitspersample > 8:
        return palette
    # The standard asks for 16-bit entries, but some programs write 8-bit ones.
    return (palette >> 8 if palette.max() > 255 else palette).astype(np.uint8)
