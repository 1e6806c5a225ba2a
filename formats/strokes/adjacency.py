"""How each value of a painted image lies among its neighbours, which tells a class from a soft edge."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from treebrush.algorithms.data.arrays import Array, Flags, Labels

# A picture has many values and little ground, and they change from pixel to pixel over much of it.
MANY_SHADES, PICTURE_SHARE = 64, 0.25


@dataclass(frozen=True)
class ValueAdjacency:
    """The distinct values of the painted pixels."""

    where: Array  # flat indices of the painted pixels
    which: Array  # for each, its place in `values`
    values: Array
    counts: Array
    solid: Flags  # fills a 3 x 3 square somewhere
    fringe: Flags  # most of its pixels touch other paint
    is_picture: bool

    @classmethod
    def of(cls, codes: Labels) -> "ValueAdjacency":
        """Of (H, W) values, 0 where unpainted."""
        where = np.flatnonzero(codes != 0)
        own = codes.ravel()[where]
        values = np.unique(own)
        which = np.searchsorted(values, own)
        counts = np.bincount(which, minlength=len(values))
        alike, touching = np.ones(len(where), bool), np.zeros(len(where), bool)
        for other in neighbours(codes, where):
            alike &= other == own
            touching |= (other != own) & (other != 0)
        solid = np.bincount(which[alike], minlength=len(values)) > 0
        fringe = np.bincount(which[touching], minlength=len(values)) * 2 > counts
        busy, ground = counts[fringe].sum() / codes.size, 1 - len(where) / codes.size
        is_picture = fringe.sum() > MANY_SHADES and ground < PICTURE_SHARE < busy
        return cls(where, which, values, counts, solid, fringe, bool(is_picture))

    @property
    def edges(self) -> Flags:
        """The values that look like a brush's soft edge."""
        return self.fringe & ~self.solid


def neighbours(image: Array, where: Array) -> Iterator[Array]:
    """For each of the eight directions, what lies next to the pixels at these flat indices; 0 outside."""
    padded, stride = np.pad(image, 1).ravel(), image.shape[1] + 2
    centres = where + where // image.shape[1] * 2 + stride + 1
    for offset in (-stride - 1, -stride, 1 - stride, -1, 1, stride - 1, stride, stride + 1):
        yield padded[centres + offset]
