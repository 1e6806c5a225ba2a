"""Lets a model that learnt from files as 0.1.0 read them fit those files still. Measurements use today's reading."""

import math
from contextlib import suppress
from dataclasses import replace

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.ground import ON_GROUND, ON_MAP
from treebrush.formats.image import Image, PixelSize
from treebrush.formats.map_systems import GEOGRAPHIC_MODEL, MODEL_TYPE, metres_per_unit, read_keys
from treebrush.formats.traits import Traits
from treebrush.formats.units import CENTIMETRE, MICRO_MANAGER, converted
from treebrush.project.entry import ImageEntry
from treebrush.project.images.sources import open_source

SAME_SIZE = 0.01  # Micro-Manager rounds its resolution to whole pixels a centimetre


def fitting(entry: ImageEntry, image: Image, standard: Traits) -> tuple[ImageEntry, Image]:
    """The entry and its image, read again as of 0.1.0 if only that gives an old model its channels."""
    if standard.old_reading and len(image.channel_names) != standard.channels:
        before = replace(entry, options={**entry.options, "as_of": "0.1.0"})
        with suppress(InputError):
            old = open_source(before)
            if old.shape == image.shape and len(old.channel_names) == standard.channels:
                return before, old
    return entry, image


def corrected(standard: Traits, image: Image) -> Traits:
    """An old model's pixel size, corrected as this image's has been since, if it was misread in the same way."""
    now, then, size = image.pixel_size, _old_size(image), standard.pixel_size
    if size and size.unit == "map unit" and now and now.source == ON_MAP:  # 0.1.0 knew the units of few systems
        return replace(standard, pixel_size=replace(size, unit=now.unit))
    if not (standard.old_reading and now and then and size):
        return standard
    if standard.overruled and _distance(standard.overruled, then) < SAME_SIZE:
        # One number that was typed for a map cannot have meant that its pixels are square on the ground.
        return replace(standard, pixel_size=now, overruled=None) if image.geo else replace(standard, overruled=now)
    if size.source != then.source or _distance(size, then) >= _distance(size, now):
        return standard
    factor = _factor(size, then) or 1
    x, y = now.x * size.x * factor / then.x, now.y * size.y * factor / then.y
    return replace(standard, pixel_size=replace(now, x=x, y=y))


def _old_size(image: Image) -> PixelSize | None:
    """What 0.1.0 read, where that was wrong."""
    size = image.pixel_size
    if size and size.source == MICRO_MANAGER:
        return replace(size, x=size.x / CENTIMETRE, y=size.y / CENTIMETRE, source="ImageJ")
    if not (size and size.source == ON_GROUND and image.geo):
        return None
    keys, (a, b, _, d, e, _) = read_keys(image.geo.tags), image.geo.transform
    if keys.get(MODEL_TYPE) == GEOGRAPHIC_MODEL:
        return PixelSize(math.hypot(a, d), math.hypot(b, e), "°", "GeoTIFF")
    metres = metres_per_unit(keys) or 1
    return PixelSize(math.hypot(a, d) * metres, math.hypot(b, e) * metres, "m", "GeoTIFF")


def _factor(size: PixelSize, other: PixelSize) -> float | None:
    """From the unit of `size` to the other's."""
    unit = "m" if size.unit == "map unit" else size.unit
    return 1.0 if unit == other.unit else converted(1.0, unit, other.unit)


def _distance(size: PixelSize, other: PixelSize) -> float:
    """The logarithm of the widths' ratio; infinite for units that cannot be compared."""
    factor = _factor(size, other)
    return abs(math.log(size.x * factor / other.x)) if factor else math.inf
