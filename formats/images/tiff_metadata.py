"""Calibrations and channel names from OME, ImageJ and GDAL."""

import math
import re
from contextlib import suppress
from dataclasses import replace
from html import unescape
from pathlib import Path, PureWindowsPath
from typing import Any
from xml.etree import ElementTree

import tifffile

from treebrush.formats.image import PixelSize
from treebrush.formats.images.tiff_series import Choice
from treebrush.formats.units import (
    CENTIMETRE,
    MICRO_MANAGER,
    converted,
    nanometres,
    number,
    seconds,
    stated_size,
    typical_step,
)
from treebrush.formats.value_calibration import ValueCalibration

OME_DEFAULT_UNIT = "µm"


def companion(file: Any, path: Path) -> Path | None:
    """The file beside it that holds its OME metadata, if it holds only a pointer to that."""
    pointer = _xml(file.ome_metadata).find("{*}BinaryOnly")
    name = "" if pointer is None else PureWindowsPath(pointer.get("MetadataFile", "")).name
    return path.with_name(name) if name and path.with_name(name).is_file() else None


def companion_xml(file: Any, path: Path) -> str:
    """The companion is XML, or another TIFF of the set."""
    if path.suffix.lower() in (".ome", ".xml"):
        root = ElementTree.parse(path).getroot()
    else:
        root = ElementTree.fromstring(tifffile.tiffcomment(path) or "")
    # tifffile takes the planes with the root's UUID from the file that it has open.
    root.set("UUID", _xml(file.ome_metadata).get("UUID", ""))
    return ElementTree.tostring(root, "unicode")


def gdal_items(file: Any) -> list[ElementTree.Element]:
    return _xml(file.gdal_metadata).findall("Item")


def _xml(text: str | None) -> ElementTree.Element:
    """Empty if it cannot be parsed, which spoils no pixel."""
    with suppress(ElementTree.ParseError):
        return ElementTree.fromstring(text or "<none/>")
    return ElementTree.Element("none")


def ome_images(file: Any) -> list[ElementTree.Element]:
    """The Pixels element of each image."""
    return _xml(file.ome_metadata).findall("{*}Image/{*}Pixels")


def ome_pixels(file: Any, choice: Choice) -> ElementTree.Element | None:
    """Of one series. tifffile makes none of an image without data, so the two lists need not line up."""
    series = file.series[choice.number]
    if series.kind == "mmstack":  # all its positions have one pixel size and the same channels
        return next(iter(ome_images(file)), None)
    if series.kind != "ome":
        return None
    images = ElementTree.fromstring(file.ome_metadata).findall("{*}Image/{*}Pixels/{*}TiffData/../..")
    if len(images) == len(file.series):
        return images[choice.number].find("{*}Pixels")
    named = [image for image in images if image.get("Name") == series.name]
    return named[0].find("{*}Pixels") if len(named) == 1 else None


def ome_planes(pixels: ElementTree.Element) -> int:
    return math.prod(int(pixels.get(f"Size{axis}", 1)) for axis in "TZC")


def channel_names(file: Any, ome: ElementTree.Element | None) -> tuple[str, ...]:
    if ome is not None:
        return tuple(channel.get("Name", "") for channel in ome.findall("{*}Channel"))
    if file.is_imagej:
        labels, channels = file.imagej_metadata.get("Labels"), file.imagej_metadata.get("channels", 1)
        if not isinstance(labels, list) or channels == 1:  # tifffile gives a lone label as bare text
            return ()
        return tuple(label.partition("\n")[0] for label in labels[:channels])
    items = (item for item in gdal_items(file) if item.get("role") == "description")
    names = {item.get("sample"): unescape(item.text or "") for item in items}
    return tuple(names.get(str(band), "") for band in range(file.pages.first.samplesperpixel)) if names else ()


def wavelengths(file: Any, ome: ElementTree.Element | None) -> tuple[float, ...]:
    """In nanometres, with 0 for a band that has none."""
    if ome is not None:
        stated = [
            (each.get("EmissionWavelength"), each.get("EmissionWavelengthUnit")) for each in ome.findall("{*}Channel")
        ]
    else:
        items = {(item.get("sample"), item.get("name", "").lower()): item.text for item in gdal_items(file)}
        stated = [
            (centre, "µm")
            if (centre := items.get((band, "central_wavelength_um")))
            else (
                items.get((band, "wavelength")),
                items.get((band, "wavelength_units")) or items.get((band, "wavelength_unit")),
            )
            for band in map(str, range(file.pages.first.samplesperpixel if items else 0))
        ]
    return tuple(nanometres(number(length), unit) for length, unit in stated)


def frame_interval(file: Any, ome: ElementTree.Element | None) -> float | None:
    if ome is None:
        fields = file.imagej_metadata or {}
        return seconds(number(fields.get("finterval")), str(fields.get("tunit", "s")))
    planes = (each for each in ome.findall("{*}Plane[@DeltaT]") if each.get("TheZ") == each.get("TheC") == "0")
    times = sorted(seconds(number(each.get("DeltaT")), each.get("DeltaTUnit", "s")) or 0 for each in planes)
    # The planes' own times come first, since Micro-Manager states the interval that was asked for.
    return typical_step(times) or seconds(number(ome.get("TimeIncrement")), ome.get("TimeIncrementUnit", "s"))


def value_calibration(file: Any, page: Any) -> ValueCalibration | None:
    if page.samplesperpixel > 1:
        return None
    white_is_zero = page.photometric == tifffile.PHOTOMETRIC.MINISWHITE
    return ValueCalibration.of(file.imagej_metadata or {}, page.dtype.name, white_is_zero)


def pixel_size(file: Any, page: Any, ome: ElementTree.Element | None) -> PixelSize | None:
    """The resolution tags count only with ImageJ's unit; alone they are a print DPI."""
    size = (_ome(ome) if ome is not None else None) or _imagej(file, page)
    return replace(size, source=MICRO_MANAGER) if size and _is_per_centimetre(file, page) else size


def _is_per_centimetre(file: Any, page: Any) -> bool:
    """Micro-Manager gives the unit as "um" and the resolution per centimetre, and ImageJ allows for that."""
    return (file.imagej_metadata or {}).get("unit") == "um" and page.resolutionunit == tifffile.RESUNIT.CENTIMETER


def _ome(pixels: ElementTree.Element) -> PixelSize | None:
    unit = pixels.get("PhysicalSizeXUnit", OME_DEFAULT_UNIT)
    stated = ((pixels.get(f"PhysicalSize{axis}"), pixels.get(f"PhysicalSize{axis}Unit")) for axis in "XYZ")
    x, y, z = (converted(number(length), own or OME_DEFAULT_UNIT, unit) for length, own in stated)
    return stated_size(x, y or x, unit, "OME", z) if x else None


def _imagej(file: Any, page: Any) -> PixelSize | None:
    fields = file.imagej_metadata or {}
    across, down = (page.tags.valueof(f"{axis}Resolution") for axis in "XY")
    if "unit" not in fields or not across or not down or not across[0] or not down[0]:
        return None
    unit, y_unit, z_unit = (
        re.sub(r"\\u([0-9A-Fa-f]{4})", lambda code: chr(int(code[1], 16)), str(fields.get(key, fields["unit"])))
        for key in ("unit", "yunit", "zunit")
    )
    # ImageJ leaves the spacing out when it is 1.
    spacing = number(fields.get("spacing", 1 if fields.get("slices", 1) > 1 else 0))
    scale = CENTIMETRE if _is_per_centimetre(file, page) else 1
    y, z = converted(scale * down[1] / down[0], y_unit, unit), converted(abs(spacing), z_unit, unit)
    return stated_size(scale * across[1] / across[0], y or 0, unit, "ImageJ", z)
