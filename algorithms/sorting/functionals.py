"""The functionals that triple features are composed of. Each turns a sequence into one number, for 16 objects at once.

A sequence is an (n, LANES) array. No functional depends on the direction in which its sequence is read, so half a
turn of lines is enough, and no circus functional depends on where its sequence starts.
"""

import math
from enum import IntEnum, auto

import numpy as np

from treebrush.algorithms.compute.kernels import inline, kernel
from treebrush.algorithms.compute.simd import LANES, Lanes, absolute, fma, load, maximum, minimum, splat, sqrt, store
from treebrush.algorithms.data.arrays import Floats

SIDE = 64  # samples along a line, and lines at one angle
ANGLES = 32  # in half a turn
MIDDLE = (SIDE - 1) / 2

# Added to divisors, so that an all but empty sequence gives 0 and not its rounding errors, magnified.
LITTLE_MASS = 0.05
LITTLE_LEVEL = 0.01
LITTLE_GAP = 0.001  # less is what rounding leaves of none


class ShapeFunctional(IntEnum):
    """The trace (T) and diametric (P) functionals for shape. They read how much of each sample is covered."""

    INTEGRAL = 0
    PEAK = auto()
    VARIATION = auto()
    BENDING = auto()
    GAPS = auto()
    MOMENT = auto()
    SPREAD = auto()
    CORE = auto()
    ASYMMETRY = auto()
    OVERLAP = auto()


class TextureFunctional(IntEnum):
    """The T and P functionals for texture: averages over the samples inside the object. A number is a lag."""

    MEAN = len(ShapeFunctional)
    DEVIATION = auto()
    MAGNITUDE = auto()
    BRIGHT = auto()
    DARK = auto()
    SLOPE_1 = auto()
    SLOPE_2 = auto()
    SLOPE_4 = auto()
    SLOPE_8 = auto()
    STEEPNESS_2 = auto()
    RIDGE_2 = auto()
    RIDGE_4 = auto()
    VALLEY_2 = auto()
    VALLEY_4 = auto()


class CircusFunctional(IntEnum):
    """The circus (Θ) functionals, over the angles. All but the first three are relative to the sequence's level."""

    MEAN = 0
    LEAST = auto()
    GREATEST = auto()
    RANGE = auto()
    DEVIATION = auto()
    VARIATION = auto()
    HARMONIC_1 = auto()
    HARMONIC_2 = auto()
    HARMONIC_3 = auto()
    HARMONIC_4 = auto()
    HARMONIC_5 = auto()
    HARMONIC_6 = auto()


_COSINES = np.cos(2 * math.pi / ANGLES * np.arange(ANGLES))
_SINES = np.sin(2 * math.pi / ANGLES * np.arange(ANGLES))


@kernel
def apply_functional(code: int, values: Floats, weights: Floats, out: Floats, row: int) -> None:
    """Write a shape or texture functional of SIDE values into a row of `out`. Only the latter reads the weights."""
    if code < TextureFunctional.MEAN:
        store(out, row * LANES, _outline(code, values))
    else:
        store(out, row * LANES, _tone(code, values, weights))


@inline
def _at(sequence: Floats, index: int) -> Lanes:
    return load(sequence, index * LANES)


@inline
def _outline(code: int, f: Floats) -> Lanes:
    total = splat(0)
    if code == ShapeFunctional.INTEGRAL:
        for i in range(SIDE):
            total += _at(f, i)
        return total / SIDE
    if code == ShapeFunctional.PEAK:
        return _peak(f)
    if code == ShapeFunctional.VARIATION:
        for i in range(SIDE - 2):
            total += absolute(_at(f, i + 2) - _at(f, i))
        return total / 4
    if code == ShapeFunctional.BENDING:
        for i in range(SIDE - 8):
            total += absolute(_at(f, i) + _at(f, i + 8) - 2 * _at(f, i + 4))
        return total / 16
    if code == ShapeFunctional.GAPS:
        return _gaps(f)
    if code == ShapeFunctional.MOMENT:
        for i in range(SIDE):
            total = fma(_at(f, i), (i - MIDDLE) ** 2, total)
        return total / (SIDE**3 / 12)
    if code == ShapeFunctional.SPREAD:
        return _spread(f)
    if code == ShapeFunctional.CORE:
        for i in range(SIDE * 3 // 8, SIDE * 5 // 8):
            total += _at(f, i)
        return total / (SIDE / 4)
    if code == ShapeFunctional.ASYMMETRY:
        for i in range(SIDE // 2):
            total += absolute(_at(f, i) - _at(f, SIDE - 1 - i))
        return total / (SIDE / 2)
    for i in range(SIDE * 3 // 4):
        total += minimum(_at(f, i), _at(f, i + SIDE // 4))
    return total / (SIDE / 2)


@inline
def _peak(f: Floats) -> Lanes:
    peak = splat(0)
    for i in range(SIDE):
        peak = maximum(peak, _at(f, i))
    return peak


@inline
def _gaps(f: Floats) -> Lanes:
    """Sum how far each sample lies below the lower of the highest values on its two sides."""
    left = right = total = splat(0)
    peak = _peak(f)
    for i in range(SIDE):
        left, right = maximum(left, _at(f, i)), maximum(right, _at(f, SIDE - 1 - i))
        total += (left - _at(f, i)) + (right - peak)
    return maximum(total - LITTLE_GAP, 0) / (SIDE / 4)


@inline
def _spread(f: Floats) -> Lanes:
    """Return the standard deviation of position, with the values as masses."""
    mass, first, second = splat(LITTLE_MASS), splat(0), splat(0)
    for i in range(SIDE):
        mass += _at(f, i)
        first = fma(_at(f, i), i - MIDDLE, first)
        second = fma(_at(f, i), (i - MIDDLE) ** 2, second)
    return sqrt(maximum(second - first * first / mass, 0) / mass) / (SIDE / 4)


@inline
def _tone(code: int, f: Floats, w: Floats) -> Lanes:
    total, mass = splat(0), splat(LITTLE_MASS)
    if code <= TextureFunctional.DEVIATION:
        squares = splat(0)
        for i in range(SIDE):
            mass += _at(w, i)
            total = fma(_at(w, i), _at(f, i), total)
            squares = fma(_at(w, i), _at(f, i) * _at(f, i), squares)
        return (
            total / mass if code == TextureFunctional.MEAN else sqrt(maximum(squares - total * total / mass, 0) / mass)
        )
    if code <= TextureFunctional.DARK:
        sign = -1 if code == TextureFunctional.DARK else 1
        for i in range(SIDE):
            part = maximum(_at(f, i) * sign, 0)
            total = fma(
                _at(w, i), absolute(_at(f, i)) if code == TextureFunctional.MAGNITUDE else part * part * part, total
            )
            mass += _at(w, i)
        return total / mass
    if code <= TextureFunctional.STEEPNESS_2:
        squared = code == TextureFunctional.STEEPNESS_2
        lag = 2 if squared else 1 << (code - TextureFunctional.SLOPE_1.value)
        for i in range(SIDE - lag):
            weight, step = minimum(_at(w, i), _at(w, i + lag)), _at(f, i + lag) - _at(f, i)
            total = fma(weight, step * step if squared else absolute(step), total)
            mass += weight
        return sqrt(total / mass) if squared else total / mass
    lag, sign = 2 << (code - TextureFunctional.RIDGE_2.value) % 2, 1 if code < TextureFunctional.VALLEY_2 else -1
    for i in range(lag, SIDE - lag):
        weight = minimum(_at(w, i), minimum(_at(w, i - lag), _at(w, i + lag)))
        height = maximum(_at(f, i) * sign - maximum(_at(f, i - lag) * sign, _at(f, i + lag) * sign), 0)
        total = fma(weight, height, total)
        mass += weight
    return total / mass


@inline
def circus_functional(code: int, f: Floats) -> Lanes:
    """Return a circus functional of ANGLES values."""
    mean = level = splat(0)
    least = greatest = _at(f, 0)
    for i in range(ANGLES):
        mean, level = mean + _at(f, i), level + absolute(_at(f, i))
        least, greatest = minimum(least, _at(f, i)), maximum(greatest, _at(f, i))
    mean, level = mean / ANGLES, level / ANGLES + LITTLE_LEVEL
    if code <= CircusFunctional.GREATEST:
        return mean if code == CircusFunctional.MEAN else least if code == CircusFunctional.LEAST else greatest
    if code == CircusFunctional.RANGE:
        return (greatest - least) / level
    total = other = splat(0)
    if code == CircusFunctional.DEVIATION:
        for i in range(ANGLES):
            total = fma(_at(f, i) - mean, _at(f, i) - mean, total)
        return sqrt(total / ANGLES) / level
    if code == CircusFunctional.VARIATION:
        for i in range(ANGLES):
            total += absolute(_at(f, (i + 1) % ANGLES) - _at(f, i))
        return total / level / 4
    harmonic = code - CircusFunctional.HARMONIC_1.value + 1
    for i in range(ANGLES):
        total = fma(_at(f, i), _COSINES[i * harmonic % ANGLES], total)
        other = fma(_at(f, i), _SINES[i * harmonic % ANGLES], other)
    return sqrt(total * total + other * other) / level / (ANGLES / 2)
