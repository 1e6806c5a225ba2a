"""The GeoTIFF tags (OGC GeoTIFF 1.1) and GDAL's tags for nodata."""

import math
from collections.abc import Iterable
from typing import Any
from xml.etree import ElementTree

import numpy as np

from treebrush.formats.image import GeoReference, TiffTag, Transform
from treebrush.formats.map_systems import (
    CITATION,
    GEOGRAPHIC_MODEL,
    GEOGRAPHIC_SYSTEM,
    KEY_DIRECTORY,
    MODEL_TYPE,
    PROJECTED_CITATION,
    PROJECTED_MODEL,
    PROJECTED_SYSTEM,
    RASTER_TYPE,
    USER_DEFINED,
    WKT_MARK,
    epsg_code,
    read_keys,
)

PIXEL_SCALE, TIEPOINTS, TRANSFORMATION, DOUBLES, TEXTS, SENSOR_MODEL = 33550, 33922, 34264, 34736, 34737, 50844
SYSTEM_TAGS = (KEY_DIRECTORY, DOUBLES, TEXTS)
GDAL_METADATA, GDAL_NODATA = 42112, 42113
PIXEL_IS_AREA, PIXEL_IS_POINT = 1, 2
ASCII, SHORT, DOUBLE = 2, 3, 12


def nodata(text: object) -> float | None:
    # Older writers used the locale's decimal comma, and Windows' spellings of NaN and infinity.
    word = str(text).strip().partition(" ")[0].replace(",", ".").replace("1.#INF", "inf")
    return float(word) if word and word != "None" and "#" not in word else None


def nodata_colour(metadata: Iterable[ElementTree.Element], attribute: str) -> tuple[float, ...]:
    """GDAL's NODATA_VALUES, among items that are named by this attribute."""
    texts = (item.text or "" for item in metadata if item.get(attribute) == "NODATA_VALUES")
    return tuple(map(float, next(texts, "").split()))


def map_tags(page: Any) -> tuple[TiffTag, ...]:
    codes = (PIXEL_SCALE, TIEPOINTS, TRANSFORMATION, *SYSTEM_TAGS, SENSOR_MODEL)
    values = {tag: _plain(page, tag) for tag in (page.tags[code] for code in codes if code in page.tags)}
    return tuple((tag.code, int(tag.dtype), len(value), value) for tag, value in values.items())


def reference(tags: tuple[TiffTag, ...]) -> GeoReference | None:
    """None for a file that has no place, or only control points."""
    values = {code: value for code, _, _, value in tags}
    if len(values.get(TRANSFORMATION, ())) == 16:
        a, b, _, c, d, e, _, f = values[TRANSFORMATION][:8]
    elif PIXEL_SCALE in values and TIEPOINTS in values:
        column, row, _, x, y = values[TIEPOINTS][:5]
        # GDAL, and so QGIS, takes north as up whatever the sign of the scale.
        a, b, d, e = values[PIXEL_SCALE][0], 0.0, 0.0, -abs(values[PIXEL_SCALE][1])
        c, f = x - column * a, y - row * e
    else:
        return None
    if not 0 < abs(a * e - b * d) < math.inf or not math.isfinite(c + f):
        return None
    keys = read_keys(tags)
    if keys.get(RASTER_TYPE) == PIXEL_IS_POINT:  # the tags then count from the first pixel's centre
        c, f = c - (a + b) / 2, f - (d + e) / 2
    return GeoReference((a, b, c, d, e, f), epsg_code(keys), tags)


def placed(transform: Transform, system: Iterable[TiffTag]) -> GeoReference | None:
    """A reference with the tags that a GeoTIFF would have. Of `system`, those count that name a coordinate system."""
    system = tuple(tag for tag in system if tag[0] in SYSTEM_TAGS)
    a, b, c, d, e, f = transform
    if read_keys(system).get(RASTER_TYPE) == PIXEL_IS_POINT:
        c, f = c + (a + b) / 2, f + (d + e) / 2
    place: dict[int, tuple[float, ...]] = {TRANSFORMATION: (a, b, 0.0, c, d, e, 0.0, f, *(0.0,) * 7, 1.0)}
    if b == d == 0 and e < 0 < a:  # more programs read this form
        place = {PIXEL_SCALE: (a, -e, 0.0), TIEPOINTS: (0.0, 0.0, 0.0, c, f, 0.0)}
    return reference((*((code, DOUBLE, len(value), value) for code, value in place.items()), *system))


def system_tags(text: str) -> tuple[TiffTag, ...]:
    """The tags for a system in WKT, or in any other words that PROJ reads; none if it does not."""
    import pyproj

    try:
        system = pyproj.CRS(text.strip())
    except pyproj.exceptions.CRSError:
        return ()
    code, texts = None if system.is_compound else system.to_epsg(), ""
    keys = {MODEL_TYPE: (0, 1, USER_DEFINED), RASTER_TYPE: (0, 1, PIXEL_IS_AREA)}
    if code and code < USER_DEFINED and (system.is_geographic or system.is_projected):
        keys[MODEL_TYPE] = 0, 1, GEOGRAPHIC_MODEL if system.is_geographic else PROJECTED_MODEL
        keys[GEOGRAPHIC_SYSTEM if system.is_geographic else PROJECTED_SYSTEM] = 0, 1, code
    else:
        texts = f"{WKT_MARK}{' '.join(text.split())}|".encode("ascii", "replace").decode()
        keys[CITATION] = keys[PROJECTED_CITATION] = TEXTS, len(texts), 0
    directory = (1, 1, 0, len(keys), *(number for key in sorted(keys) for number in (key, *keys[key])))
    tags: tuple[TiffTag, ...] = ((KEY_DIRECTORY, SHORT, len(directory), directory),)
    return (*tags, (TEXTS, ASCII, len(texts) + 1, texts + "\0")) if texts else tags


def _plain(page: Any, tag: Any) -> str | tuple[float, ...]:
    if tag.code != TEXTS:
        return tuple(np.ravel(tag.value).tolist())
    # The keys point into this text by byte, so it is kept byte for byte.
    page.parent.filehandle.seek(tag.valueoffset)
    return page.parent.filehandle.read(tag.count).decode("latin-1")
