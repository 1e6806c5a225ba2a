"""How large a map's pixels are on the ground, and where they lie. PROJ undoes the projection."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.objects.stretch import Stretch
from treebrush.formats.image import GeoReference, Image, PixelSize
from treebrush.formats.map_systems import GEOGRAPHIC_MODEL, MODEL_TYPE, metres_per_unit, read_keys, system_name
from treebrush.formats.units import METRES

ON_MAP, ON_GROUND = "map", "map, on the ground"  # as the source of a pixel size
# UTM and national grids keep lengths this well, and their users expect a pixel of 10 m to hold 100 m².
TRUE_TO_SCALE = 0.005
FEW_POINTS, MANY_POINTS = 9, 65  # along each side; odd, so that one lies at the centre
WGS84 = "EPSG:4326"


def map_pixel_size(geo: GeoReference, shape: tuple[int, int]) -> PixelSize | None:
    """The map's own pixel size if that is true to scale, else the size on the ground at the image's centre.

    Without a coordinate system there is none, since the numbers then have no unit.
    """
    stated, sides = _size_on_map(geo), _ground_sides(geo, shape, FEW_POINTS)
    if sides is None:
        return stated
    if stated and np.allclose(sides / METRES[stated.unit], (stated.y, stated.x), TRUE_TO_SCALE, 0):
        return stated
    height, width = _central(sides).tolist()
    return PixelSize(width, height, "m", ON_GROUND)


def pixel_stretch(image: Image, size: PixelSize | None) -> Stretch | None:
    """With this `measure` gives the ground's areas, if `size` holds only at the image's centre."""
    if not (image.geo and size and size.source == ON_GROUND):
        return None
    sides, few = (_ground_sides(image.geo, image.shape, count) for count in (MANY_POINTS, FEW_POINTS))
    return None if sides is None or few is None else Stretch(sides / _central(few), image.shape)


def place_text(geo: GeoReference, row: int, column: int) -> str:
    """Return the map's own coordinates of a pixel's centre, with the digits that tell it from its neighbours."""
    (x, y), system = geo.to_map((column + 0.5, row + 0.5)).tolist(), _system(geo)
    a, b, _, d, e, _ = geo.transform
    digits = max(0, 1 - math.floor(math.log10(min(math.hypot(a, d), math.hypot(b, e)) or 1)))
    if system and system.is_geographic and system.axis_info[0].unit_name.lower().startswith("degree"):
        return f"{abs(y):.{digits}f}° {'NS'[y < 0]}, {abs(x):.{digits}f}° {'EW'[x < 0]}"
    return f"map {x:.{digits}f}, {y:.{digits}f}"


def _central(sides: Array) -> Array:
    return sides[len(sides) // 2, len(sides) // 2]


def _size_on_map(geo: GeoReference) -> PixelSize | None:
    system = _system(geo)
    if system and system.is_geographic:
        return None
    metres = system.axis_info[0].unit_conversion_factor if system else metres_per_unit(read_keys(geo.tags))
    if not metres:
        return None
    # The US survey foot is two millionths longer than the foot.
    unit = next((name for name in ("ft", "km") if math.isclose(METRES[name], metres, rel_tol=1e-5)), "m")
    factor = metres if unit == "m" else 1.0
    a, b, _, d, e, _ = geo.transform
    width = math.hypot(a, d)
    return PixelSize(width * factor, abs(a * e - b * d) / width * factor, unit, ON_MAP)


def _ground_sides(geo: GeoReference, shape: tuple[int, int], count: int) -> Array | None:
    """(count, count, 2) heights and widths in metres, of pixels spread evenly from the first to the last.

    The height is taken across the width, so their product is the area even where the map shears.
    """
    system = _system(geo)
    if not (system and system.geodetic_crs):
        return None
    centres = np.stack(np.meshgrid(*(np.linspace(0.5, side - 0.5, count) for side in shape[::-1])), axis=-1)
    steps = np.array([[-0.5, 0], [0.5, 0], [0, -0.5], [0, 0.5]])
    with np.errstate(all="ignore"):
        left, right, top, bottom = _in_space(system, geo.to_map(centres + steps[:, None, None]))
        widths = np.linalg.norm(right - left, axis=-1)
        heights = np.linalg.norm(np.cross(right - left, bottom - top), axis=-1) / widths
    sides, known = np.stack([heights, widths], axis=-1), (heights > 0) & (widths > 0)
    if not known.any():
        return None
    if known.all():
        return sides
    from scipy.ndimage import distance_transform_edt

    # The corners of a world map, or of a satellite's view of the globe, lie off the earth.
    return sides[*distance_transform_edt(~known, return_distances=False, return_indices=True)]


def _in_space(system: Any, points: Array) -> Array:
    """(..., 2) map coordinates as (..., 3) metres from the earth's centre; NaN for those that are not on it."""
    radians = system.geodetic_crs.axis_info[0].unit_conversion_factor
    longitude, latitude = np.multiply(_unprojection(system.srs).transform(points[..., 0], points[..., 1]), radians)
    latitude[np.abs(latitude) > math.pi / 2 + 1e-9] = np.nan
    major, minor = system.ellipsoid.semi_major_metre, system.ellipsoid.semi_minor_metre
    reduced = np.arctan2(minor * np.sin(latitude), major * np.cos(latitude))
    from_axis = major * np.cos(reduced)
    return np.stack([from_axis * np.cos(longitude), from_axis * np.sin(longitude), minor * np.sin(reduced)], axis=-1)


def _system(geo: GeoReference) -> Any:
    """A geographic or projected system of PROJ's, or None."""
    try:
        system = _named_system(system_name(geo))
    except InputError:
        system = None
    if system is None and read_keys(geo.tags).get(MODEL_TYPE) == GEOGRAPHIC_MODEL:
        return _named_system(WGS84)  # the earth's ellipsoids differ too little to matter here
    return system


@lru_cache(maxsize=64)
def _named_system(name: str) -> Any:
    import pyproj

    try:
        system = pyproj.CRS(name)
        if system.is_geographic or system.is_projected:
            _unprojection(system.srs)
            return system
    except pyproj.exceptions.ProjError:
        pass
    return None


@lru_cache(maxsize=64)
def _unprojection(name: str) -> Any:
    import pyproj

    system = pyproj.CRS(name)
    return pyproj.Transformer.from_crs(system, system.geodetic_crs, always_xy=True)
