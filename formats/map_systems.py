"""Names a GeoTIFF's coordinate system in words that GDAL reads: an EPSG code, WKT or a PROJ string.

Key and code numbers are those of the OGC GeoTIFF standard.
"""

import math
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, TypeAlias

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.image import GeoReference, TiffTag

Keys: TypeAlias = Mapping[int, Any]

KEY_DIRECTORY = 34735
MODEL_TYPE, RASTER_TYPE, CITATION, PROJECTED_SYSTEM = 1024, 1025, 1026, 3072
GEOGRAPHIC_SYSTEM, DATUM, ANGULAR_UNIT, ELLIPSOID = 2048, 2050, 2054, 2056
SEMI_MAJOR, SEMI_MINOR, INVERSE_FLATTENING, MERIDIAN_LONGITUDE, TO_WGS84 = 2057, 2058, 2059, 2061, 2062
PROJECTED_CITATION, PROJECTION, METHOD, LINEAR_UNIT, LINEAR_UNIT_SIZE = 3073, 3074, 3075, 3076, 3077
PROJECTED_MODEL, GEOGRAPHIC_MODEL = 1, 2
USER_DEFINED, METRE, DEGREE, POLAR_STEREOGRAPHIC, MERCATOR = 32767, 9001, 9102, 15, 7
UTM_NORTH, UTM_SOUTH, UTM_ZONES = 16000, 16100, 60
WKT_MARK = "ESRI PE String = "

# Without a name, a GIS takes the numbers for degrees of longitude and latitude.
NO_SYSTEM = 'LOCAL_CS["Unknown",UNIT["unknown",1]]'
METRES_PER_UNIT = {METRE: 1.0, 9002: 0.3048, 9003: 1200 / 3937, 9036: 1000.0}
# By the code of the geographic system. The last three lie within two metres of WGS 84, as PROJ also assumes.
DATUMS = {4326: "+datum=WGS84", 4269: "+datum=NAD83", 4267: "+datum=NAD27"} | dict.fromkeys(
    (4258, 4283, 4674), "+ellps=GRS80 +towgs84=0,0,0"
)
DATUM_CODE_OFFSET = 2000  # from a geographic system's code to its datum's
ELLIPSOIDS = {7030: "+ellps=WGS84", 7019: "+ellps=GRS80", 7008: "+ellps=clrk66", 7022: "+ellps=intl"}
METHODS = {
    1: "tmerc", 7: "merc", 8: "lcc", 9: "lcc", 10: "laea", 11: "aea", 12: "aeqd", 13: "eqdc", 14: "stere",
    15: "stere", 16: "sterea", 17: "eqc", 18: "cass", 19: "gnom", 20: "mill", 21: "ortho", 22: "poly",
    23: "robin", 24: "sinu", 25: "vandg", 28: "cea",
}  # fmt: skip
# Each PROJ parameter and the keys that may hold it: writers differ on natural origin, false origin and centre.
PARAMETERS = {
    "lat_1": (3078,),
    "lat_2": (3079,),
    "lon_0": (3095, 3084, 3080, 3088),
    "lat_0": (3085, 3081, 3089),
    "x_0": (3086, 3082, 3090),
    "y_0": (3087, 3083, 3091),
    "k_0": (3092, 3093),
}


def system_name(geo: GeoReference) -> str:
    """Raises InputError for a system that cannot be named with certainty."""
    if geo.epsg:
        return f"urn:ogc:def:crs:EPSG::{geo.epsg}"
    keys = read_keys(geo.tags)
    if name := _in_other_unit(keys.get(PROJECTED_SYSTEM, USER_DEFINED), metres_per_unit(keys)):
        return name
    for citation in (keys.get(PROJECTED_CITATION, ""), keys.get(CITATION, "")):
        if WKT_MARK in citation:
            return citation.partition(WKT_MARK)[2]
    if keys.get(ANGULAR_UNIT, DEGREE) != DEGREE:
        raise _unknown("unit of angle")
    if keys.get(MODEL_TYPE) == GEOGRAPHIC_MODEL:
        return f"+proj=longlat {_datum(keys)} +no_defs"
    if keys.get(MODEL_TYPE, USER_DEFINED) == USER_DEFINED and not {PROJECTION, METHOD, GEOGRAPHIC_SYSTEM} & set(keys):
        return NO_SYSTEM
    metres = metres_per_unit({LINEAR_UNIT: METRE, **keys})
    if metres is None:
        raise _unknown("unit of length")
    return f"{_projection(keys, metres)} {_datum(keys)} +to_meter={metres} +no_defs"


def epsg_code(keys: Keys) -> int | None:
    """None also where the file overrules the unit of the system that it names."""
    if keys.get(MODEL_TYPE) == GEOGRAPHIC_MODEL:
        code = keys.get(GEOGRAPHIC_SYSTEM, USER_DEFINED)
    elif _in_other_unit(code := keys.get(PROJECTED_SYSTEM, USER_DEFINED), metres_per_unit(keys)):
        return None
    return code if 0 < code < USER_DEFINED else None


def metres_per_unit(keys: Keys) -> float | None:
    return METRES_PER_UNIT.get(keys.get(LINEAR_UNIT, 0), keys.get(LINEAR_UNIT_SIZE))


def read_keys(geo_tags: Iterable[TiffTag]) -> Keys:
    """Each key is four numbers: its own, the tag that holds its value (0 for none), a count, and an offset or value."""
    tags = {code: value for code, _, _, value in geo_tags}
    directory = tags.get(KEY_DIRECTORY, ())
    keys: dict[int, Any] = {}
    for start in range(4, len(directory) - 3, 4):
        key, tag, count, offset = directory[start : start + 4]
        store = tags.get(tag, ())
        value = (store,) if isinstance(store, float) else store
        value = value[offset : offset + count] if tag else (offset,)
        if isinstance(value, str | bytes):
            keys[key] = (value.decode(errors="replace") if isinstance(value, bytes) else value).rstrip("|\0")
        elif len(value):
            keys[key] = value[0] if len(value) == 1 else tuple(value)
    return keys


@lru_cache(maxsize=64)
def _in_other_unit(code: int, metres: float | None) -> str | None:
    """The WKT of a projected system whose unit is to be this many metres, if its own is not."""
    if not (metres and 0 < code < USER_DEFINED):
        return None
    import pyproj

    try:
        system = pyproj.CRS.from_epsg(code)
    except pyproj.exceptions.CRSError:
        return None
    if system.type_name != "Projected CRS" or math.isclose(system.axis_info[0].unit_conversion_factor, metres):
        return None
    fields = system.to_json_dict()
    del fields["id"]
    for axis in fields["coordinate_system"]["axis"]:
        axis["unit"] = {"type": "LinearUnit", "name": "unit of the file", "conversion_factor": metres}
    return pyproj.CRS.from_json_dict(fields).to_wkt()


def _projection(keys: Keys, metres: float) -> str:
    for base, hemisphere in ((UTM_NORTH, ""), (UTM_SOUTH, " +south")):
        if 1 <= (zone := keys.get(PROJECTION, 0) - base) <= UTM_ZONES:
            return f"+proj=utm +zone={zone}{hemisphere}"
    if keys.get(METHOD) not in METHODS:
        raise _unknown("projection")
    method = METHODS[keys[METHOD]]
    values = {name: keys[key] for name, holders in PARAMETERS.items() for key in reversed(holders) if key in keys}
    for name in ("x_0", "y_0"):
        values[name] = values.get(name, 0) * metres
    latitude = values.get("lat_0", 0)
    if method == "lcc":
        values.setdefault("lat_1", latitude)
    elif method in ("merc", "eqc", "cea") and "lat_1" in values:
        values["lat_ts"] = values.pop("lat_1")
    elif keys[METHOD] == POLAR_STEREOGRAPHIC and abs(latitude) != 90:
        values |= {"lat_ts": latitude, "lat_0": 90 if latitude > 0 else -90}
    elif keys[METHOD] == MERCATOR and latitude:
        values["lat_ts"] = values.pop("lat_0")
    return " ".join([f"+proj={method}", *(f"+{name}={value}" for name, value in values.items())])


def _datum(keys: Keys) -> str:
    system = keys.get(GEOGRAPHIC_SYSTEM, USER_DEFINED)
    if system == USER_DEFINED and keys.get(DATUM, USER_DEFINED) != USER_DEFINED:
        system = keys[DATUM] - DATUM_CODE_OFFSET
    if system in DATUMS:
        return DATUMS[system]
    # A named datum can lie hundreds of metres from its bare ellipsoid.
    if system != USER_DEFINED and TO_WGS84 not in keys:
        raise _unknown("datum")
    if SEMI_MAJOR in keys and keys.get(INVERSE_FLATTENING):
        parts = [f"+a={keys[SEMI_MAJOR]} +rf={keys[INVERSE_FLATTENING]}"]
    elif SEMI_MAJOR in keys:
        parts = [f"+a={keys[SEMI_MAJOR]} +b={keys.get(SEMI_MINOR, keys[SEMI_MAJOR])}"]
    elif keys.get(ELLIPSOID) in ELLIPSOIDS:
        parts = [ELLIPSOIDS[keys[ELLIPSOID]]]
    else:
        raise _unknown("ellipsoid")
    if TO_WGS84 in keys:
        parts.append("+towgs84=" + ",".join(map(str, keys[TO_WGS84])))
    if keys.get(MERIDIAN_LONGITUDE):
        parts.append(f"+pm={keys[MERIDIAN_LONGITUDE]}")
    return " ".join(parts)


def _unknown(what: str) -> InputError:
    return InputError(
        f"the image's coordinate system has no EPSG code, and Treebrush does not know its {what}. "
        "Export the mask as a TIFF, which keeps the system, and polygonize that in your GIS."
    )
