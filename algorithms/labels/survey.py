"""Counts the values of a label image, and notes how they lie."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.algorithms.data.arrays import Array, Flags

Place: TypeAlias = tuple[int, int, int]  # a block's plane, top and left

NO_DATA = -(2**31)  # stands for a file's nodata value, and for NaN
# A blob fills this share of the square around it. A stroke, or a class that is scattered over the image, fills less.
BLOB_FILL = 0.2


@dataclass(frozen=True, eq=False)
class Survey:
    """The distinct values, ascending, and the number of pixels of each."""

    values: Array
    pixels: Array
    blobs: Flags  # for each value above 0 and each plane that holds it: whether it is one compact patch there
    outline: int  # the pixel sides at which a value above 0 ends
    shared_outline: int  # those of them at which another begins
    is_binary: bool  # no file has more than one value above 0

    @classmethod
    def of(cls, blocks: Iterable[tuple[Place, Array]], size: int) -> "Survey":
        """Of `size` pixels of whole numbers, which are 0 outside the (h, w) blocks."""
        parts, outline, shared = [np.zeros((7, 1), np.int64)], 0, 0
        for place, block in blocks:
            check_cancelled()
            parts.append(_joined(_runs(place, block)))
            above = block > 0
            for first, second in (np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:]):
                differ = block[first] != block[second]
                outline += int(np.count_nonzero(differ & (above[first] | above[second])))
                shared += int(np.count_nonzero(differ & above[first] & above[second]))
        _, values, pixels, top, left, bottom, right = _joined(np.concatenate(parts, axis=1))
        blobs = pixels >= BLOB_FILL * np.maximum(bottom - top, right - left) ** 2
        totals = _totals(np.append(values, 0), np.append(pixels, size - pixels.sum()))
        return cls(*totals, blobs[values > 0], outline, shared, bool((totals[0] > 0).sum() < 2))

    @classmethod
    def pooled(cls, surveys: Sequence["Survey"]) -> "Survey":
        """Of several files that follow one convention, though each may lack some of its values."""
        values, pixels, blobs = map(np.concatenate, zip(*((s.values, s.pixels, s.blobs) for s in surveys), strict=True))
        outline, shared = sum(each.outline for each in surveys), sum(each.shared_outline for each in surveys)
        return cls(*_totals(values, pixels), blobs, outline, shared, all(each.is_binary for each in surveys))

    @property
    def positive(self) -> list[int]:
        return self.values[self.values > 0].tolist()

    @property
    def negative(self) -> list[int]:
        """The values below 0, without NO_DATA."""
        return self.values[(self.values < 0) & (self.values != NO_DATA)].tolist()

    @property
    def cover(self) -> float:
        """The share of the pixels above 0, among those of 0 and above."""
        return float(self.pixels[self.values > 0].sum() / max(1, self.pixels[self.values >= 0].sum()))


def _runs(place: Place, block: Array) -> Array:
    """A column for each run of equal pixels along a row: plane, value, pixels, top, left, bottom and right."""
    begins = np.ones(block.shape, bool)
    np.not_equal(block[:, 1:], block[:, :-1], out=begins[:, 1:])
    starts = np.flatnonzero(begins)
    (rows, columns), lengths = np.divmod(starts, block.shape[1]), np.diff(starts, append=block.size)
    plane, top, left = np.full(len(starts), place[0]), rows + place[1], columns + place[2]
    return np.stack([plane, block[rows, columns], lengths, top, left, top + 1, left + lengths], dtype=np.int64)


def _joined(parts: Array) -> Array:
    """The same columns, one for each plane and value."""
    parts = parts[:, np.lexsort(parts[:2])]
    firsts = np.flatnonzero(np.append(True, (parts[:2, 1:] != parts[:2, :-1]).any(axis=0)))
    joins = np.minimum, np.minimum, np.add, np.minimum, np.minimum, np.maximum, np.maximum
    return np.stack([join.reduceat(row, firsts) for join, row in zip(joins, parts, strict=True)])


def _totals(values: Array, pixels: Array) -> tuple[Array, Array]:
    distinct, which = np.unique(values, return_inverse=True)
    totals = np.bincount(which, pixels).astype(np.int64)
    return distinct[totals > 0], totals[totals > 0]
