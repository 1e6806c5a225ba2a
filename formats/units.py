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
BAR_UNITS = ("km", "m", "mm", "µm", "nm")
TIME_UNITS = ("d", "h", "min", "s", "ms", "µs")
LAND_UNITS = ("m", "km", "ft")  # areas in their squares are also given in hectares
HECTARE = 10_000  # in m²
MANY_HECTARES = 10_000  # from here on, km² are handier
MICRO_MANAGER = "Micro-Manager"  # as the source of a pixel size
CENTIMETRE = 10_000  # in µm
SHORTEST_LIGHT = 100  # nm
INCH = 0.0254
# Converters turn a print resolution into a "calibration"; no instrument's pixel is exactly one of these.
PRINT_DPI = (72, 96, 150, 300)


def known_unit(spelling: str) -> str | None:
    word = spelling.strip().casefold().replace("metre", "meter")
    return _SPELLINGS.get(word) or (_SPELLINGS.get(word.removesuffix("s")) if len(word) > 3 else None)


def stated_size(x: float, y: float, spelling: str, source: str, z: float | None = None) -> PixelSize | None:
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


def round_down(most: float) -> float:
    """Return the greatest number of 1, 2 or 5 times a power of ten up to `most`."""
    power = 10.0 ** math.floor(math.log10(most) + 1e-9)
    return max(digit for digit in (1, 2, 5) if digit * power <= most * (1 + 1e-6)) * power


def scale_bar(longest: float, unit: str) -> tuple[float, str]:
    """Return a round length up to `longest`, and its label in a handy unit."""
    length = round_down(longest)
    if unit not in METRES:
        return length, f"{length:.10g} {unit}"
    metres = length * METRES[unit]
    handy = next((name for name in BAR_UNITS if metres > 0.999 * METRES[name]), "pm")
    return length, f"{metres / METRES[handy]:g} {handy}"


def hectares(unit: str) -> float | None:
    """Return the hectares in a unit's square, if land is measured in that unit."""
    return METRES[unit] ** 2 / HECTARE if unit in LAND_UNITS else None


def area_unit(total: float, unit: str) -> tuple[float, str]:
    """Return the factor and the name of a handy unit for the parts of an area that is `total` in `unit` squared."""
    factor = hectares(unit)
    if factor is None or total * factor < 1:
        return 1.0, f"{unit}²"
    return (factor, "ha") if total * factor < MANY_HECTARES else (factor / 100, "km²")


def time_unit(duration: float) -> tuple[float, str]:
    """Return the seconds in, and the name of, the longest unit that fits three times into `duration` seconds."""
    name = next((name for name in TIME_UNITS if duration >= 3 * SECONDS[name.casefold()]), TIME_UNITS[-1])
    return SECONDS[name.casefold()], name


def duration_text(duration: float) -> str:
    """Return so many seconds in a handy unit, such as "90 s" or "24 h"."""
    length, name = time_unit(duration)
    return f"{duration / length:.4g} {name}" if duration else "0 s"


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
