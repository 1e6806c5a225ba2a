"""ENVI: raw bands beside a header in text, which Spectral Python reads."""

import math
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import spectral
from spectral.io import envi

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.image import GeoReference
from treebrush.formats.images import geotiff
from treebrush.formats.images.raster import Raster, RawGrid, WatchedFile
from treebrush.formats.units import nanometres, number

LAYOUTS = {"bsq": "CYX", "bil": "YCX", "bip": "YXC"}
SIZES = {"C": "bands", "Y": "lines", "X": "samples"}
DATUMS = {"wgs-84": "WGS84", "north america 1927": "NAD27", "north america 1983": "NAD83"}

spectral.settings.envi_support_nonlowercase_params = True  # or it warns of them


def read_envi(path: Path, header_path: Path, data: Path) -> Raster:
    header = _header(header_path)
    if missing := {*SIZES.values(), "data type"} - header.keys():
        raise InputError(f"{header_path} does not give the {min(missing)} of {data.name}. Save it again.")
    if number(header.get("file compression")):
        raise InputError(f"{data} is packed with gzip. Save it without compression.")
    header = {"interleave": "bsq", "byte order": "0"} | header
    envi.check_compatibility(header)
    params, axes = envi.gen_params(header), LAYOUTS[header["interleave"].lower()]
    shape = tuple(int(header[SIZES[axis]]) for axis in axes)
    wavelengths = tuple(
        nanometres(number(each), header.get("wavelength units")) for each in header.get("wavelength", ())
    )
    return Raster(
        [RawGrid(WatchedFile(data), params.offset, shape, np.dtype(params.dtype))],
        axes,
        nodata=geotiff.nodata(header.get("data ignore value")),
        channel_names=tuple(header.get("band names") or (f"{each:.7g} nm" * bool(each) for each in wavelengths)),
        wavelengths=wavelengths,
        geo=_place(header),
        parts=() if path == data else (data,),
        sidecars=(header_path,) if path == data else (),
    )


def _header(path: Path) -> dict[str, Any]:
    """The library reads only a file, and only in the system's encoding, which the camera's need not be."""
    with tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder, "header")).write_text(path.read_text("utf-8-sig", "replace"), errors="replace")
        return {name.lower(): value for name, value in envi.read_envi_header(str(copy)).items()}


def _place(header: dict[str, Any]) -> GeoReference | None:
    """As GDAL reads it. The tie point counts from 1 at the first pixel's outer corner."""
    if len(info := header.get("map info", ())) < 7:
        return None
    column, row, east, north, width, height = map(number, info[1:7])
    named = {name.strip().lower(): value.strip() for name, _, value in (each.partition("=") for each in info)}
    turn = math.radians(number(named.get("rotation")))
    a, b, d, e = width * math.cos(turn), width * math.sin(turn), height * math.sin(turn), -height * math.cos(turn)
    if abs(number(named.get("rotation"))) == 180:  # ENVI's way of saying that south is up
        a, b, d, e = width, 0, 0, height
    system = ",".join(header.get("coordinate system string", ()))
    datum = next((name for spelt, name in DATUMS.items() if spelt in named), None)
    if not system and datum and info[0].upper() == "UTM" and named.get("units", "meters").lower() == "meters":
        system = f"+proj=utm +zone={info[7]} +datum={datum}" + " +south" * ("south" in named)
    elif not system and datum and info[0].lower().startswith("geographic"):
        system = datum
    transform = (a, b, east - (column - 1) * width, d, e, north + (row - 1) * height)
    return geotiff.placed(transform, geotiff.system_tags(system) if system else ())
