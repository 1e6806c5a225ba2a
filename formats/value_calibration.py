"""ImageJ's calibration of 8-bit and 16-bit samples. It is also how ImageJ saves signed 16 bits, and CT numbers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from treebrush.algorithms.data.arrays import Array

STRAIGHT_LINE, QUARTIC, OPTICAL_DENSITY = 0, 3, 21
SIGNED_OFFSET = -32768
# By their numbers in ImageJ's Calibration class, after the polynomials.
CURVES: dict[int, Callable[..., Array]] = {
    4: lambda x, a, b: a * np.exp(b * x),
    5: lambda x, a, b: a * x**b,
    6: lambda x, a, b: np.where(x > 0, a * np.log(b * x), -1000 * a),
    7: lambda x, a, b, c, d: d + (a - d) / (1 + (x / c) ** b),
    8: lambda x, a, b, c, d: np.where(x > a, b * (x - a) ** c * np.exp((a - x) / d), 0),
    9: lambda x, a, b, c: a + b * np.log(x - c),
    10: lambda x, a, b, c, d: np.where((a <= x) & (x < d), c * ((x - a) / (d - x)) ** (1 / b), 0),
    11: lambda x, a, b, c: a * np.exp(-b * x) + c,
    12: lambda x, a, b, c, d: a + (b - a) * np.exp(-(((x - c) / d) ** 2) / 2),
    13: lambda x, a, b, c: a * (1 - np.exp(-b * x)) + c,
}


@dataclass(frozen=True)
class ValueCalibration:
    stored: str  # the samples' type
    function: int
    coefficients: tuple[float, ...]
    clips_at_zero: bool = False
    white_is_zero: bool = False

    @classmethod
    def of(cls, description: Mapping[str, Any], stored: str, white_is_zero: bool) -> "ValueCalibration | None":
        """From a TIFF's ImageJ description; None where ImageJ would apply none, or it changes nothing."""
        if stored not in ("uint8", "uint16") or not {"cf", "vunit"} <= description.keys():
            return None
        function = int(description["cf"])
        coefficients = tuple(float(description[f"c{at}"]) for at in range(5) if f"c{at}" in description)
        if function == OPTICAL_DENSITY:
            return cls(stored, function, (), False, white_is_zero) if stored == "uint8" else None
        needed = CURVES[function].__code__.co_argcount - 1 if function in CURVES else function + 2
        if not 0 <= function <= max(CURVES) or len(coefficients) < needed:
            return None
        found = cls(stored, function, coefficients[:needed], description.get("zeroclip") is True)
        return None if (function, found.coefficients) == (STRAIGHT_LINE, (0, 1)) else found

    @property
    def is_signed(self) -> bool:
        """Whether it only restores signed 16-bit numbers."""
        return self == ValueCalibration("uint16", STRAIGHT_LINE, (SIGNED_OFFSET, 1))

    @cached_property
    def table(self) -> Array:
        """The value of each sample."""
        samples = np.arange(np.iinfo(self.stored).max + 1, dtype=float)
        with np.errstate(all="ignore"):
            if self.function == OPTICAL_DENSITY:
                values = np.log10(255 / np.maximum(255 - samples if self.white_is_zero else samples, 0.5))
            elif self.function <= QUARTIC:
                values = np.polyval(self.coefficients[::-1], samples)
            else:
                values = CURVES[self.function](samples, *np.array(self.coefficients))
            values = np.maximum(values, 0) if self.clips_at_zero else values
            return values.astype(np.int16 if self.is_signed else np.float32)

    def applied(self, samples: Array) -> Array:
        return (samples ^ np.uint16(-SIGNED_OFFSET)).view(np.int16) if self.is_signed else self.table[samples]

    def undone(self, values: Array) -> Array:
        """The stored samples again, as float32 with NaN where the values have it."""
        if self.is_signed:
            return values.astype(np.float32) - SIGNED_OFFSET
        order = np.argsort(self.table, kind="stable")
        samples = order.take(np.searchsorted(self.table[order], values), mode="clip").astype(np.float32)
        samples[np.isnan(values)] = np.nan
        return samples
