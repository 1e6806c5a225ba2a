"""How likely an image's result is to be wrong, from 0 to 1. It orders a review, and is no estimate of the error."""

import numpy as np

from treebrush.formats.model_file import SavedModel
from treebrush.project.results.shares import class_counts
from treebrush.project.results.writing import Piece

# The pixels' uncertainty orders the ordinary results. The worst ones are sure of themselves, but have lost a class.
UNCERTAINTY, SHIFT, STRANGENESS = 0.6, 0.3, 0.1


class Doubt:
    """Takes the model's result on one image, piece by piece."""

    def __init__(self, saved: SavedModel) -> None:
        self._classes, self._usual = saved.model.classes, np.array(saved.shares)
        self._counts, self._pixels, self._sum = np.zeros(len(self._classes)), 0, 0.0

    def add(self, piece: Piece) -> None:
        self._pixels += piece.region.size
        self._sum += (UNCERTAINTY * piece.doubt + STRANGENESS * piece.strangeness) * piece.region.size
        if piece.mask is not None:
            self._counts += class_counts(piece.mask, self._classes)

    @property
    def value(self) -> float | None:
        return self._sum / self._pixels + SHIFT * self._shift if self._pixels else None

    @property
    def _shift(self) -> float:
        """The share of the image that would have to change class, to have the shares of the nearest painted one."""
        if not (self._usual.size and self._counts.any()):
            return 0.0
        return float(np.abs(self._usual - self._counts / self._counts.sum()).sum(axis=1).min() / 2)
