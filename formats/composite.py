"""How an image's channels become colours on screen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.formats.bands import true_colour_bands
from treebrush.formats.image import Image
from treebrush.resources.colours import to_rgb

RGB_COLOURS = ("#ff0000", "#00ff00", "#0000ff")
# Green and magenta stay apart for colour-blind eyes, and add up to white.
STAIN_COLOURS = ("#00ff00", "#ff00ff", "#0080ff", "#ffc000", "#00ffff", "#ff4000")
SHOWN_AT_FIRST = 4
SAMPLE_SIDE = 384
CLIPPED_PERCENT = 0.1
CLIPPED_PERCENT_OF_MAPS = 2.0  # at the bright end, or a few clouds and roofs would leave the land dark
OPAQUE = np.uint32(0xFF000000)


@dataclass(frozen=True)
class ChannelLook:
    colour: str
    black: float  # the value shown darkest
    white: float  # the value shown in the full colour
    extent: tuple[float, float]  # how far the two can be moved
    visible: bool = True


def default_looks(image: Image, plane: int = 0) -> tuple[ChannelLook, ...]:
    """A photo as it is; other images stretched, so that 12 bits in a 16-bit file do not look black."""
    sample = image.overview(SAMPLE_SIDE, plane)
    channels = sample.shape[2]
    if image.stored_dtype == np.uint8 and (image.is_rgb or (channels == 1 and np.any(sample > 64))):
        return tuple(ChannelLook(colour, 0, 255, (0, 255)) for colour in (RGB_COLOURS if image.is_rgb else ["#ffffff"]))
    if image.is_rgb:  # one stretch for all three keeps the hues
        return tuple(ChannelLook(colour, *_stretch(sample)) for colour in RGB_COLOURS)
    colours, bands = STAIN_COLOURS if channels > 1 else ("#ffffff",), true_colour_bands(image)
    clipped = CLIPPED_PERCENT_OF_MAPS if image.geo and channels > 2 else CLIPPED_PERCENT
    looks = tuple(
        ChannelLook(colours[index % len(colours)], *_stretch(sample[..., index], clipped), index < SHOWN_AT_FIRST)
        for index in range(channels)
    )
    return as_rgb(looks, bands) if bands else looks


def as_rgb(looks: Sequence[ChannelLook], bands: Sequence[int]) -> tuple[ChannelLook, ...]:
    """Return the looks with only three bands shown, as red, green and blue. They need not differ."""
    colours = {band: "#" + "".join("ff" if each == band else "00" for each in bands) for band in bands}
    return tuple(
        replace(look, colour=colours.get(index, look.colour), visible=index in colours)
        for index, look in enumerate(looks)
    )


def rgb_bands(looks: Sequence[ChannelLook]) -> tuple[int, ...] | None:
    """Return the bands that are shown as red, green and blue, if the picture is made that way."""
    shown = [(index, to_rgb(look.colour)) for index, look in enumerate(looks) if look.visible]
    bands = tuple(next((index for index, colour in shown if colour[primary]), -1) for primary in range(3))
    return bands if min(bands) >= 0 and as_rgb(looks, bands) == tuple(looks) else None


def _stretch(sample: Array, clipped: float = CLIPPED_PERCENT) -> tuple[float, float, tuple[float, float]]:
    values = sample[np.isfinite(sample)].astype(float)
    least, greatest = (float(values.min()), float(values.max())) if values.size else (0.0, 1.0)
    if least == greatest:
        least, greatest = least - max(1.0, abs(least)), greatest + max(1.0, abs(least))
        return least, greatest, (least, greatest)
    black, white = map(float, np.percentile(values, [CLIPPED_PERCENT, 100 - clipped]))
    return (black, white, (least, greatest)) if black < white else (least, greatest, (least, greatest))


def composite(pixels: Array, looks: Sequence[ChannelLook]) -> Array:
    """(h, w, C) pixels as (h, w) 0xAARRGGBB: the visible channels' colours added up. Missing values add nothing."""
    light = np.zeros((3, *pixels.shape[:2]), np.float32)
    for index, look in enumerate(looks):
        if look.visible:
            with np.errstate(all="ignore"):
                level = (pixels[..., index] - float(look.black)) / (look.white - look.black)
                level = np.fmin(np.fmax(level.astype(np.float32), 0), 1)
            for primary, amount in zip(light, to_rgb(look.colour), strict=True):
                if amount:
                    primary += amount * level
    red, green, blue = np.minimum(light + 0.5, 255).astype(np.uint32)
    return OPAQUE | red << 16 | green << 8 | blue


def rendering(pixels: Array, looks: Sequence[ChannelLook]) -> Array:
    """Return the `composite` as (h, w, 3) uint8."""
    return (composite(pixels, looks)[..., None] >> np.array([16, 8, 0], np.uint32)).astype(np.uint8)
