"""How far to distrust an image's result: which planes to flag, and a figure from 0 to 1 that orders a review."""

import math

import numpy as np

from treebrush.algorithms.classifier.novelty import STRANGE_FROM
from treebrush.algorithms.data.arrays import Array, Flags
from treebrush.formats.image import Image
from treebrush.formats.model_file import SavedModel
from treebrush.project.results.shares import class_counts
from treebrush.project.results.writing import Piece

# The pixels' uncertainty orders the ordinary results. The worst ones are sure of themselves, but have lost a class.
UNCERTAINTY, SHIFT, STRANGENESS = 0.6, 0.3, 0.1
SHIFTED_FROM, SUSPECT_FROM = 0.05, 0.28  # a plane whose shares have moved so far is flagged from this strangeness


class Doubt:
    """Takes the model's result on one image, piece by piece."""

    def __init__(self, saved: SavedModel, image: Image) -> None:
        self._classes, self._usual, self._size = saved.model.classes, np.array(saved.shares), math.prod(image.shape)
        self._counts = np.zeros((image.planes, len(self._classes)))
        self._uncertainty, self._strangeness = np.zeros((2, image.planes))

    def add(self, piece: Piece) -> None:
        self._uncertainty[piece.plane] += piece.doubt * piece.region.size / self._size
        self._strangeness[piece.plane] += piece.strangeness * piece.region.size / self._size
        if piece.mask is not None:
            self._counts[piece.plane] += class_counts(piece.mask, self._classes)

    @property
    def value(self) -> float:
        """It is no estimate of the error."""
        mean = np.mean(UNCERTAINTY * self._uncertainty + STRANGENESS * self._strangeness)
        return float(mean + SHIFT * self._shift(self._counts.sum(axis=0)))

    @property
    def unlike(self) -> Flags:
        """Which planes are unlike the training images. Other shares lower the bar, but flag no familiar plane."""
        shifted = np.array([self._shift(counts) for counts in self._counts]) >= SHIFTED_FROM
        return self._strangeness >= np.where(shifted, SUSPECT_FROM, STRANGE_FROM)

    def _shift(self, counts: Array) -> float:
        """Return the share that would have to change class, to have the shares of the nearest painted image."""
        if not (self._usual.size and counts.any()):
            return 0.0
        return float(np.abs(self._usual - counts / counts.sum()).sum(axis=1).min() / 2)
