"""What must be known of an image to tell whether, and how, a model that was trained on another can read it."""

import re
from dataclasses import dataclass

import numpy as np

from treebrush.algorithms.data.source import ImageSource
from treebrush.formats.image import Image, PixelSize, default_channel_names

# Grey that was saved as colour may carry a coloured scale bar, and JPEG tints it a little.
GREY_SHARE = 0.99
GREY_TOLERANCE = 0.01
WIDENING = 257  # from 8 bits to 16
PLANE_LABEL = re.compile(r"c:[0-9]+/[0-9]+")  # how Bio-Formats numbers an ImageJ stack's channels


@dataclass(frozen=True)
class Traits:
    channels: int
    rgb: bool
    dtype: str  # as stored in the file
    pixel_size: PixelSize | None
    overruled: PixelSize | None  # what the file says, if the user typed another
    # These come from a sample of the pixels.
    grey: bool  # one channel, or three equal ones
    highest: float
    grain: int  # WIDENING if all values are multiples of it, 1 if they are whole numbers, else 0
    channel_names: tuple[str, ...] = ()  # "" for a channel that the file only numbers, and none if it names none
    old_reading: bool = True  # of the file as 0.1.0 read it, which a model of that release does not say

    @classmethod
    def of(cls, image: Image, typed: PixelSize | None = None) -> "Traits":
        channels = len(image.channel_names)
        sample = ImageSource(image.shape, channels, image.is_rgb, image.read).sample(image.planes // 2)
        bands = np.ascontiguousarray(sample[:, 0].T, np.float64)
        values = bands[np.isfinite(bands)]
        highest = float(values.max(initial=0))
        grey = channels == 1
        if image.is_rgb:
            tinted = np.ptp(np.nan_to_num(bands, posinf=0, neginf=0), axis=0) > GREY_TOLERANCE * highest
            grey = bool(1 - tinted.mean() >= GREY_SHARE)
        grain = next((each for each in (WIDENING, 1) if np.array_equal(np.rint(values / each) * each, values)), 0)
        sizes = typed or image.pixel_size, image.pixel_size if typed else None
        names, old = _names(image), image.as_of is not None
        return cls(channels, image.is_rgb, image.stored_dtype.name, *sizes, grey, highest, grain, names, old)

    @property
    def bands(self) -> str:
        """For messages."""
        if self.channels == 1 or self.grey:
            return "grey"
        return "RGB colour" if self.rgb else f"{self.channels}-channel"

    @property
    def depth(self) -> str:
        return {"uint8": "8-bit", "uint16": "16-bit"}.get(self.dtype, self.dtype)


def _names(image: Image) -> tuple[str, ...]:
    defaults = default_channel_names(len(image.channel_names), image.is_rgb)
    pairs = zip(image.channel_names, defaults, strict=True)
    names = tuple("" if name == default or PLANE_LABEL.match(name) else name.strip() for name, default in pairs)
    return names if len(names) > 1 and any(names) else ()
