"""A pixel size or a frame interval from what the user types, or from a line drawn over a scale bar."""

import math
import re
from collections.abc import Sequence

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.image import PixelSize
from treebrush.formats.units import converted, known_unit, number, seconds
from treebrush.project.editing.painting import Point

TYPED, DRAWN = "typed", "scale bar"
LENGTHS = 1e-15, 1e15  # so that volumes stay far inside floating point
TRAILING_WORD = re.compile(r"[^\W\d]+\Z")
SEPARATOR = re.compile(r"\s*[x×*;]\s*|,\s+", re.IGNORECASE)
THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
ROUND_THOUSANDS = re.compile(r"\s*([1-9]\d{0,2}\.\d00)(?![\deE])")  # as a German types a bar's 1000 nm


def read_lengths(text: str, unit: str) -> tuple[list[float], str]:
    """Numbers such as "0.5", "0,5" or "0.5 x 0.5 x 2", and their unit: the one that follows them, or else `unit`."""
    numbers, word = _without_unit(text)
    if word and word != unit and not known_unit(word):
        raise InputError(f"{text.strip()!r} is no length. Type a number, such as 0.25, and choose its unit.")
    lengths = []
    for part in SEPARATOR.split(numbers):
        if THOUSANDS.fullmatch(part):
            raise InputError(f"{part} can be read two ways. Type {part.replace(',', '')} or {part.replace(',', '.')}.")
        try:
            lengths.append(float(part.replace(",", ".")))
        except ValueError:
            lengths.append(math.nan)
    if not all(LENGTHS[0] < length < LENGTHS[1] for length in lengths):
        raise InputError(f"{text.strip()!r} is no length. Type a number above 0, such as 0.25.")
    return lengths, known_unit(word) or unit


def typed_size(text: str, unit: str, before: PixelSize | None) -> PixelSize:
    return size_from_lengths(*read_lengths(text, unit), before)


def size_from_lengths(lengths: Sequence[float], unit: str, before: PixelSize | None) -> PixelSize:
    """From the width, or width and height, or those and the slice spacing, which otherwise stays as it was."""
    x, *others = lengths
    if len(others) > 2:
        raise InputError("A pixel size is one to three numbers: the width, the height and the slice spacing.")
    return PixelSize(x, others[0] if others else x, unit, TYPED, others[1] if others[1:] else _depth(before, unit))


def size_from_bar(start: Point, end: Point, text: str, unit: str, before: PixelSize | None) -> PixelSize:
    """Pixels keep the shape that they had, and are otherwise square."""
    lengths, unit = read_lengths(text, unit)
    if len(lengths) != 1 or start == end:
        raise InputError("A scale bar has one length. Drag along it, then type the number that is written beside it.")
    if dotted := ROUND_THOUSANDS.match(text):
        raise InputError(f"{dotted[1]} can be read two ways. Type {dotted[1].replace('.', '')} or {lengths[0]:g}.")
    aspect = before.y / before.x if before else 1.0
    x = lengths[0] / math.hypot((end[0] - start[0]) * aspect, end[1] - start[1])
    return PixelSize(x, x * aspect, unit, DRAWN, _depth(before, unit))


def typed_interval(text: str) -> float:
    """Return the seconds in a number with its unit, such as "30 s", "2,5 min" or "24 h"."""
    digits, word = _without_unit(text)
    interval = None if THOUSANDS.fullmatch(digits) else seconds(number(digits), word)
    if not (interval and LENGTHS[0] < interval < LENGTHS[1]):
        raise InputError(f"{text.strip()!r} is no frame interval. Give a number and a unit, such as 30 s or 2.5 min.")
    return interval


def _without_unit(text: str) -> tuple[str, str]:
    """Return the text before its last word, and that word, which may be empty."""
    numbers = TRAILING_WORD.sub("", text.strip())
    return numbers.rstrip(), text.strip().removeprefix(numbers)


def _depth(size: PixelSize | None, unit: str) -> float | None:
    return converted(size.z, size.unit, unit) if size else None
