"""What slide scanners, confocals and electron microscopes say in TIFF tags of their own."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import tifffile

from treebrush.formats.image import PixelSize
from treebrush.formats.images.raster import Raster
from treebrush.formats.images.sem_headers import fields_of, with_header
from treebrush.formats.units import CENTIMETRE, INCH, converted, number, seconds, stated_size, typical_step

# Zeiss states AP_PIXEL_SIZE for an image of this width, whatever was stored.
ZEISS_REFERENCE_WIDTH = 1024
TESCAN, HITACHI_COMMENT, OLYMPUS_SIS = 50431, 40092, 33560
HEADER_ENCODINGS = {TESCAN: "ascii", HITACHI_COMMENT: "utf-16-le"}
GATAN_UNITS, GATAN_SCALES = (65003, 65004, 65005), (65009, 65010, 65011)


def with_instrument(raster: Raster, file: Any, page: Any) -> Raster:
    """What OME or ImageJ states comes first, since it may have been corrected."""
    for reader in (_fei, _zeiss, _olympus, _gatan, _jeol, _aperio, _hamamatsu):
        with suppress(ValueError, TypeError, KeyError, ZeroDivisionError):  # an odd tag spoils no pixel
            raster = raster if raster.pixel_size else replace(raster, pixel_size=reader(file, page))
    if file.is_lsm and file.lsm_metadata:
        return _with_lsm(raster, file.lsm_metadata)
    if file.is_fei and (scanned := (file.fei_metadata or {}).get("Image", {})).get("ResolutionX") == page.imagewidth:
        return replace(raster, caption_rows=page.imagelength - int(number(scanned.get("ResolutionY"))))
    headers = ((page.tags.valueof(code), encoding) for code, encoding in HEADER_ENCODINGS.items())
    fields = fields_of(next((data.decode(how, "replace") for data, how in headers if isinstance(data, bytes)), ""))
    return with_header(raster, fields) if {"PixelSizeX", "SignalName"} & fields.keys() else raster


def _with_lsm(raster: Raster, fields: dict[str, Any]) -> Raster:
    x, y, z = (1e6 * fields[f"VoxelSize{axis}"] for axis in "XYZ")
    times = list(fields.get("TimeStamps", ()))
    return replace(
        raster,
        pixel_size=stated_size(x, y, "µm", "LSM", z if fields["DimensionZ"] > 1 else None),
        channel_names=tuple(fields.get("ChannelColors", {}).get("ColorNames", ())),
        frame_interval=seconds(typical_step(times) if len(times) == fields["DimensionTime"] else None)
        or seconds(fields.get("TimeIntervall")),
    )


def _fei(file: Any, page: Any) -> PixelSize | None:
    scan = (file.fei_metadata or {})["Scan"]
    width = number(scan["PixelWidth"])
    return stated_size(width * 1e9, number(scan.get("PixelHeight", width)) * 1e9, "nm", "FEI")


def _zeiss(file: Any, page: Any) -> PixelSize | None:
    fields = file.sem_metadata or {}
    for key, scale in (("ap_image_pixel_size", 1), ("ap_pixel_size", ZEISS_REFERENCE_WIDTH / page.imagewidth)):
        if len(fields.get(key, ())) == 3:
            _, size, unit = fields[key]
            return stated_size(size * scale, size * scale, unit, "Zeiss")
    return None


def _olympus(file: Any, page: Any) -> PixelSize | None:
    """Its cameras' software gives a pixel that is not calibrated as one metre. FluoView lists its axes."""
    if file.is_fluoview:
        steps = {name: (step, unit) for name, _, _, step, unit in file.fluoview_metadata["Dimensions"]}
        x, y, z = (converted(*steps.get(axis, (0, "")), "µm") or 0 for axis in "XYZ")
        return stated_size(x, y, "µm", "Olympus", abs(z))
    fields = page.tags.valueof(OLYMPUS_SIS) or {}
    x, y = fields["pixelsizex"], fields["pixelsizey"]
    factor, unit = (1e9, "nm") if x < 1e-7 else (1e6, "µm")
    return stated_size(x * factor, y * factor, unit, "Olympus") if x < 1 else None


def _gatan(file: Any, page: Any) -> PixelSize | None:
    units = [str(page.tags.valueof(code, "")) for code in GATAN_UNITS]
    scales = (number(page.tags.valueof(code)) for code in GATAN_SCALES)
    x, y, z = (converted(scale, unit, units[0]) or 0 for scale, unit in zip(scales, units, strict=True))
    return stated_size(x, y, units[0], "Gatan", z)


def _jeol(file: Any, page: Any) -> PixelSize | None:
    """A TEM's resolution tags are its camera's, and its description has the magnification."""
    if not str(page.tags.valueof("Make")).startswith("JEOL"):
        return None
    lenses = "".join(re.findall(r"(?s)<(?:\w+:)?ImageFormingSystem.*ImageFormingSystem>", page.description))
    stated = dict(re.findall(r"<(?:\w+:)?(\w+)[^<>]*>([^<>]+)</", lenses))
    if stated["ModeString"] != "MAG" or "eosTEM" not in page.description:
        return None
    metres = INCH if page.resolutionunit == tifffile.RESUNIT.INCH else 0.01
    nanometres = metres * 1e9 / number(stated["SelectorValue"])
    return stated_size(nanometres / page.resolution[0], nanometres / page.resolution[1], "nm", "JEOL")


def _aperio(file: Any, page: Any) -> PixelSize | None:
    """Only the first page is the slide."""
    found = re.search(r"\| *MPP *= *([0-9.,]+)", page.description) if page.is_svs and page.index == 0 else None
    return stated_size(number(found[1]), number(found[1]), "µm", "Aperio") if found else None


def _hamamatsu(file: Any, page: Any) -> PixelSize | None:
    if not page.is_ndpi or page.resolutionunit != tifffile.RESUNIT.CENTIMETER:
        return None
    return stated_size(CENTIMETRE / page.resolution[0], CENTIMETRE / page.resolution[1], "µm", "Hamamatsu")
