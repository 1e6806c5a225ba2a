"""What a raster export holds, whichever format it goes to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.region import Region
from treebrush.formats.image import UNPLACED, Image, Placement
from treebrush.formats.note import Note
from treebrush.resources.colours import class_colour, to_rgb

PALETTE_SIZE = 256


@dataclass(frozen=True)
class Export:
    """Planes of (H, W, channels) that lie over an image."""

    kind: Literal["classes", "values"]
    shape: tuple[int, int]
    stack_axes: str
    stack_shape: tuple[int, ...]
    dtype: np.dtype[Any]
    note: Note
    placement: Placement = UNPLACED

    @classmethod
    def of_classes(cls, like: Image, names: Mapping[int, str], colours: Mapping[int, str], highest: int) -> "Export":
        names = {int(number): name for number, name in names.items()}
        colours = {int(number): colours.get(number) or class_colour(number) for number in sorted({*names, *colours})}
        dtype = np.dtype(np.uint8 if highest < PALETTE_SIZE else np.uint16)
        note = Note(names, colours, (), like.pixel_size, like.geo, like.frame_interval)
        return cls("classes", like.shape, like.stack_axes, like.stack_shape, dtype, note, like.placement)

    @classmethod
    def of_values(cls, like: Image, dtype: type[np.generic], channel_names: Sequence[str] = ()) -> "Export":
        note = Note({}, {}, tuple(channel_names), like.pixel_size, like.geo, like.frame_interval)
        return cls("values", like.shape, like.stack_axes, like.stack_shape, np.dtype(dtype), note, like.placement)

    @property
    def channels(self) -> int:
        return max(1, len(self.note.channel_names))

    def palette(self) -> Array | None:
        """(256, 3) uint8, for classes that fit one."""
        if self.kind != "classes" or self.dtype != np.uint8:
            return None
        colours = (self.note.colours.get(number) or class_colour(number) for number in range(PALETTE_SIZE))
        return np.array([to_rgb(colour) for colour in colours], np.uint8)

    def channels_of(self, values: Array, region: Region) -> Array:
        """A tile's (h, w) or (h, w, C) values as (C, h, w) of the export's type."""
        if self.kind == "classes" and values.max() > np.iinfo(self.dtype).max:
            raise ValueError(f"Class {values.max()} was not among the export's classes.")
        return np.moveaxis(values.astype(self.dtype, copy=False).reshape(*region.shape, self.channels), -1, 0)
