"""From stored samples to the picture that they mean: palettes, other colour spaces, and missing pixels as NaN."""

from dataclasses import replace
from functools import partial, reduce
from pathlib import Path

import numpy as np

from treebrush.algorithms.data.arrays import Array, Flags
from treebrush.algorithms.data.region import Region
from treebrush.formats.image import Image, Reader, default_channel_names
from treebrush.formats.images.layout import calibrated, stored_image
from treebrush.formats.images.raster import Pages, Raster

ALPHA_SAMPLE_SIDE = 1024
# Writers round the ends of float32 in several ways, and not alike in the tag and in the pixels.
FLOAT32_END = 3.4e38


def shown_image(raster: Raster, path: Path, pages: Pages | None, old: bool = False) -> Image:
    stored, whole = stored_image(raster, path, pages)
    if raster.value_calibration and not stored.value_calibration:
        stored = calibrated(stored, raster.value_calibration)
    valid = raster.valid and stored_image(raster.valid, path, pages)[0]
    everything = [stored.read(plane=plane) for plane in range(stored.planes)] if whole else []
    if raster.alpha == "perhaps":
        raster = _with_alpha_settled(raster, stored, old)
    palettes = None if raster.palettes is None or raster.palette_is_display else _plainest(raster.palettes, everything)

    def convert(samples: Array, region: Region, plane: int, factor: int = 1) -> tuple[Array, Flags | None]:
        palette = None if palettes is None else palettes[plane % len(palettes)]
        if not valid:
            return _colours(raster, palette, samples), _missing(raster, palette, samples)
        # As in GDAL, a mask overrules nodata and alpha.
        in_full = (side * factor for side in (region.top, region.left, region.bottom, region.right, region.step))
        return _colours(raster, palette, samples), np.asarray(~valid.read(Region(*in_full)).any(-1, keepdims=True))

    corner, missing = convert(stored.read(Region(0, 0, 1, 1)), Region(0, 0, 1, 1), 0)
    converted = [convert(samples, Region.whole(stored.shape), plane) for plane, samples in enumerate(everything)]
    has_gaps = any(gaps is not None and gaps.any() for _, gaps in converted) if whole else missing is not None
    dtype = np.result_type(corner.dtype, np.float32) if has_gaps else corner.dtype

    def finish(pixels: Array, missing: Flags | None) -> Array:
        if has_gaps and missing is not None:
            pixels = pixels.astype(dtype)
            np.copyto(pixels, np.nan, where=missing if missing.shape == pixels.shape else missing[..., :1])
        return pixels

    def read_level(factor: int, region: Region, plane: int) -> Array:
        return finish(*convert(stored.readers[factor](region, plane), region, plane, factor))

    readers: dict[int, Reader] = {factor: partial(read_level, factor) for factor in stored.levels}
    if whole:
        readers[1] = _held([finish(*plane) for plane in converted])
    channels = corner.shape[-1]
    is_rgb = channels == 3 and (raster.colour not in ("values", "inverted") or palettes is not None)
    names = default_channel_names(channels, is_rgb)
    if not is_rgb and (raster.channel_names or raster.note):
        names = stored.channel_names[:channels]
    stored = replace(stored, wavelengths=stored.wavelengths[:channels])
    return replace(stored, dtype=dtype, stored_dtype=corner.dtype, channel_names=names, readers=readers, is_rgb=is_rgb)


def is_nodata(samples: Array, nodata: float) -> Flags:
    """(h, w): whether each pixel is missing in every band."""
    return np.asarray(_marked(samples, nodata).all(0))


def _marked(samples: Array, nodata: float) -> Flags:
    """(C, h, w): which samples have the value."""
    bands = np.moveaxis(samples, -1, 0)
    if abs(nodata) >= FLOAT32_END:
        return bands >= np.float32(FLOAT32_END) if nodata > 0 else bands <= np.float32(-FLOAT32_END)
    with np.errstate(over="ignore"):
        return bands == (samples.dtype.type(nodata) if samples.dtype.kind == "f" else nodata)


def _held(planes: list[Array]) -> Reader:
    for pixels in planes:
        pixels.flags.writeable = False
    return lambda region, plane: planes[plane][region.slices]


def _with_alpha_settled(raster: Raster, stored: Image, old: bool) -> Raster:
    """Libraries tag any fourth band, even near infrared, as alpha. Real alpha is mostly full where it is not 0."""
    middle = Region(stored.shape[0] // 2, stored.shape[1] // 2, stored.shape[0] // 2, stored.shape[1] // 2)
    last = stored.read(middle.within(stored.shape, ALPHA_SAMPLE_SIDE // 2))[..., -1]
    if not old and not last.any():
        last = stored.overview(ALPHA_SAMPLE_SIDE)[..., -1]
    if old or last.any():
        is_alpha = np.mean((last == 0) | (last == last.max()) if old else last[last != 0] == last.max()) > 0.5
    else:  # only a map has tiles that are clear all over; elsewhere this is an empty channel
        is_alpha = raster.geo is not None and raster.nodata is None
    if is_alpha:
        return replace(raster, alpha="yes")
    # GDAL does take the band for alpha, and so leaves out the black edge of a map.
    return replace(raster, alpha="no", nodata=0 if raster.geo and raster.nodata is None else raster.nodata)


def _plainest(palettes: Array, planes: list[Array]) -> Array:
    """One column where the entries in use are grey, else three; then one for opacity."""
    if palettes.shape[-1] == 3:
        palettes = np.dstack([palettes, np.ones(palettes.shape[:2], palettes.dtype)])
    coloured = (palettes[..., :3] != palettes[..., :1]).any((0, 2))
    in_use = (coloured.take(samples[..., 0], mode="clip").any() for samples in planes)
    return palettes if coloured.any() and (not planes or any(in_use)) else palettes[..., [0, 3]]


def _missing(raster: Raster, palette: Array | None, samples: Array) -> Flags | None:
    """(h, w, 1), or (h, w, C) for each band; None where the file has no way to mark a pixel as missing."""
    marks, nodata = [], raster.nodata
    if raster.alpha == "yes":
        marks.append(samples[..., -1:] == 0)
    if palette is not None and not palette[:, -1].all():
        marks.append((palette[:, -1] == 0).take(samples[..., :1], mode="clip"))
    if len(raster.nodata_colour) == samples.shape[-1]:
        marks.append((samples == raster.nodata_colour).all(axis=-1, keepdims=True))
    elif nodata is not None and not np.isnan(nodata):
        # Black, and any 8-bit value, is also a fair reading of one band; only in all bands does it mark a gap.
        marked = _marked(samples[..., :-1] if raster.alpha == "yes" and nodata else samples, nodata)
        marked = np.asarray(marked.all(0, keepdims=True)) if nodata == 0 or samples.itemsize == 1 else marked
        marks.append(np.moveaxis(marked, 0, -1))
    return reduce(np.logical_or, marks) if marks else None


def _colours(raster: Raster, palette: Array | None, samples: Array) -> Array:
    if raster.alpha == "yes":
        samples = samples[..., :-1]
    if palette is not None:
        return np.ascontiguousarray(palette[:, :-1]).take(samples[..., 0], axis=0, mode="clip")
    if samples.dtype.kind != "u":
        return samples
    white = 2 ** (raster.bits or 8 * samples.itemsize) - 1
    if raster.colour == "inverted":
        samples = white - samples
    elif raster.colour == "cmyk":
        light = (white - samples[..., :4]).astype(np.float32)
        return np.rint(light[..., :3] * light[..., 3:] / white).astype(samples.dtype)
    elif raster.colour in ("lab", "ycbcr"):
        import PIL.Image

        high_bytes = (samples[..., :3] >> 8 * (samples.itemsize - 1)).astype(np.uint8)
        mode = "LAB" if raster.colour == "lab" else "YCbCr"
        return np.asarray(PIL.Image.frombytes(mode, samples.shape[1::-1], high_bytes.tobytes()).convert("RGB"))
    return samples * np.uint8(255) if raster.bits == 1 else samples
