"""How well a mask agrees with the truth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from treebrush.algorithms.data.arrays import Array, Flags, Labels
from treebrush.algorithms.data.strokes import HIGHEST_CLASS


@dataclass(frozen=True, eq=False)
class Agreement:
    classes: tuple[int, ...]
    confusion: Array  # pixels, with a row for each true class and a column for each class of the mask

    @classmethod
    def of(cls, mask: Labels, truth: Labels, classes: Sequence[int]) -> "Agreement":
        """Over the pixels to which both give a class. `classes` holds all of their numbers."""
        count, known = len(classes), (mask > 0) & (truth > 0)
        index = np.zeros(HIGHEST_CLASS + 1, np.int64)
        index[list(classes)] = np.arange(count)
        pairs = index.take(truth[known]) * count + index.take(mask[known])
        return cls(tuple(classes), np.bincount(pairs, minlength=count**2).reshape(count, count))

    @property
    def pixels(self) -> int:
        return int(self.confusion.sum())

    @property
    def error(self) -> float:
        return 1 - int(self.confusion.trace()) / self.pixels if self.pixels else np.nan

    @property
    def iou(self) -> Array:
        """Each class's intersection over union; NaN for one that neither holds."""
        shared = self.confusion.diagonal()
        union = self.confusion.sum(axis=0) + self.confusion.sum(axis=1) - shared
        return np.divide(shared, union, out=np.full(len(shared), np.nan), where=union > 0)


def wrong_pixels(mask: Labels, truth: Labels) -> Flags:
    return (mask != truth) & (mask > 0) & (truth > 0)
