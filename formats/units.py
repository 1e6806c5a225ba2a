"""Lengths and times as files spell them."""

import math
import statistics
from collections.abc import Iterable
from itertools import pairwise

from treebrush.formats.image import PixelSize

METRES = {"pm": 1e-12, "Å": 1e-10, "nm": 1e-9, "µm": 1e-6, "mm": 1e-3, "cm": 1e-2, "m": 1.0, "km": 1e3, "ft": 0.3048}
UNIT_WORDS = {
    "pm": "picometer",
    "Å": "angstrom",
    "nm": "nanometer",
    "µm": "micrometer",
    "mm": "millimeter",
    "cm": "centimeter",
    "m": "meter",
    "km": "kilometer",
    "ft": "foot",
}
_SPELLINGS = {
    **{word: unit for unit, word in UNIT_WORDS.items()},
    **{unit.casefold(): unit for unit in METRES},
    "um": "µm",
    "micron": "µm",
    "a": "Å",
    "feet": "ft",
}
SECONDS = {
    **dict.fromkeys(("ns", "nanosecond"), 1e-9),
    **dict.fromkeys(("µs".casefold(), "us", "usec", "microsecond"), 1e-6),
    **dict.fromkeys(("ms", "msec", "millisecond"), 1e-3),
    **dict.fromkeys(("s", "sec", "second"), 1.0),
    **dict.fromkeys(("min", "minute"), 60.0),
    **dict.fromkeys(("h", "hr", "hour"), 3600.0),
    **dict.fromkeys(("d", "day"), 86400.0),
}
MICRO_MANAGER = "Micro-Manager"  # as the source of a pixel size
CENTIMETRE = 10_000  # in µm
SHORTEST_LIGHT = 100  # nm
INCH = 0.0254
# Converters turn a print resolution into a "calibration"; no instrument's pixel is exactly one of these.
PRINT_DPI = (72, 96, 150, 300)


def known_unit(spelling: str) -> str | None:
    word = spelling.strip().casefold().replace("metre", "meter")
    return _SPELLINGS.get(word) or (_SPELLINGS.get(word.removesuffix("s")) if len(word) > 3 else None)


def measured(x: float, y: float, spelling: str, source: str, z: float | None = None) -> PixelSize | None:
    """None unless it is a real length: not in pixels or inches, and no print resolution."""
    unit = known_unit(spelling)
    if unit is None or not (0 < x < math.inf and 0 < y < math.inf):
        return None
    if any(math.isclose(x * METRES[unit], INCH / dpi, rel_tol=2e-4) for dpi in PRINT_DPI):
        return None
    return PixelSize(float(x), float(y), unit, source, float(z) if z and 0 < z < math.inf else None)


def converted(length: float | None, spelling: str, wanted: str) -> float | None:
    """A length in another unit; None if either unit is unknown."""
    unit, target = known_unit(spelling), known_unit(wanted)
    if length is None or unit is None or target is None:
        return None
    return length if unit == target else length * METRES[unit] / METRES[target]


def seconds(duration: float | None, spelling: str = "s") -> float | None:
    """None unless it is a real duration in a known unit."""
    word = spelling.strip().casefold()
    factor = SECONDS.get(word) or SECONDS.get(word.removesuffix("s"))
    return float(duration * factor) if duration and factor and 0 < duration < math.inf else None


def typical_step(places: Iterable[float]) -> float | None:
    """Returns the median distance between neighbours among times or positions, which a pause or a gap leaves alone."""
    steps = [abs(after - before) for before, after in pairwise(places)]
    return float(statistics.median(steps)) or None if steps else None


def nanometres(wavelength: float, spelling: str | None) -> float:
    """Returns 0 for what is no wavelength. Without a unit, a small number can only be in micrometres."""
    if not spelling or spelling.strip().casefold() == "unknown":
        spelling = "µm" if wavelength < SHORTEST_LIGHT else "nm"
    return round(converted(wavelength, spelling, "nm") or 0, 6)


def number(text: object) -> float:
    """Returns a number as a header spells it, perhaps with a decimal comma, and 0 for anything else."""
    try:
        value = float(str(text).replace(",", "."))
    except ValueError:
        return 0.0
    return value if math.isfinite(value) else 0.0
