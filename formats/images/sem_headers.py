"""The texts in which Hitachi, JEOL and Tescan microscopes state a picture's pixel size and its caption strip."""

import os
import re
from dataclasses import replace
from pathlib import Path

from treebrush.formats.images.raster import Raster
from treebrush.formats.units import number, stated_size

LONGEST_HEADER = 1 << 16
FIELD = re.compile(r"(?:^|[\0\r\n;,\ufffd])\$*([A-Za-z_]+)(?: *= *|[ \t]+)([^\0\r\n;]*)")
MARKS = ("DataSize", "SM_MICRON_BAR", "PixelSizeX")  # of Hitachi, JEOL and Tescan


def header_beside(path: Path) -> Path | None:
    names = (f"{path.stem}.txt", f"{path.stem}.TXT", f"{path.stem}-{path.suffix[1:].lower()}.hdr")
    texts = (text for text in map(path.with_name, names) if text != path and os.path.isfile(text))  # noqa: PTH113
    return next((text for text in texts if any(mark in fields_in(text) for mark in MARKS)), None)


def fields_of(text: str) -> dict[str, str]:
    return {name: value.strip() for name, value in FIELD.findall(text)}


def with_header(raster: Raster, fields: dict[str, str]) -> Raster:
    """A picture that is no longer as wide as it was taken may have been cut or shrunk, so it gets no size."""
    height, width = raster.shape
    taken = [int(each) for each in re.findall(r"[0-9]+", fields.get("DataSize") or fields.get("CM_FULL_SIZE", ""))]
    if taken and taken[0] != width:
        return raster
    caption = height - taken[1] if taken[1:] else int(number(fields.get("ImageStripSize")))
    if "PixelSizeX" in fields:
        x, y = (1e9 * number(fields.get(f"PixelSize{axis}")) for axis in "XY")
        size = stated_size(x, y or x, "nm", "Tescan")
    elif bar := number(fields.get("SM_MICRON_BAR")):
        length, unit = re.findall(r"([0-9.,]*) *(.*)", fields.get("SM_MICRON_MARKER", ""))[0]
        x = number(length) / bar
        size = stated_size(x, x, re.sub(r"^[^A-Za-z]+", "µ", unit), "JEOL")  # µ is in the microscope's own code page
    else:
        size = stated_size(x := number(fields.get("PixelSize")), x, "nm", "Hitachi")
    return replace(raster, pixel_size=raster.pixel_size or size, caption_rows=raster.caption_rows or caption)


def fields_in(path: Path) -> dict[str, str]:
    """Only ASCII counts, so UTF-16 without its zero bytes reads as any other encoding does."""
    try:
        with path.open("rb") as file:
            return fields_of(file.read(LONGEST_HEADER).replace(b"\0", b"").decode("ascii", "replace"))
    except OSError:
        return {}
