"""A model as plain values for `formats.packing`. The records' field names are the file format.

The kernels trust every shape and index, so a record checks all of them as it is turned back into a model.
"""

from dataclasses import dataclass

import numpy as np

from treebrush.algorithms.classifier.metric import NONE, Metric
from treebrush.algorithms.classifier.model import MOST_CLASSES, KernelClassifier
from treebrush.algorithms.classifier.novelty import NoveltyDetector
from treebrush.algorithms.classifier.regression import KernelRegression
from treebrush.algorithms.compute.matrices import ROWS
from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.settings import RANGES
from treebrush.algorithms.data.strokes import HIGHEST_CLASS
from treebrush.algorithms.features import catalogue, deep, dino
from treebrush.algorithms.features.deep import DeepBasis
from treebrush.algorithms.features.normalisation import MOST_COMPONENTS, Normaliser, Squeeze
from treebrush.formats.reading import Damaged

MOST_LANDMARKS = 4096  # of the novelty detector, whose memory grows with their square


@dataclass(frozen=True, eq=False)
class SqueezeRecord:
    near: float
    far: float
    room: float


@dataclass(frozen=True, eq=False)
class BasisRecord:
    step: float
    centre: Array
    axes: Array


@dataclass(frozen=True, eq=False)
class NormaliserRecord:
    channels: tuple[int, ...]
    white: float | None
    centre: Array
    mixing: Array
    structured: int
    deep: BasisRecord | None = None
    squeeze: SqueezeRecord | None = None
    scale: float = 1.0

    @classmethod
    def of(cls, own: Normaliser) -> "NormaliserRecord":
        basis = BasisRecord(own.deep.step, own.deep.centre, own.deep.axes) if own.deep else None
        squeeze = SqueezeRecord(own.squeeze.near, own.squeeze.far, own.squeeze.room) if own.squeeze else None
        return cls(own.channels, own.white, own.centre, own.mixing, own.structured, basis, squeeze, own.scale)

    def normaliser(self, channels: int) -> Normaliser:
        count, basis, squeeze = len(self.channels), self.deep, self.squeeze
        require("channels", count > 0 and all(0 <= channel < channels for channel in self.channels))
        require(
            "normalisation", self.mixing.ndim == 2 and 0 < self.structured <= self.mixing.shape[1] <= MOST_COMPONENTS
        )
        require("normalisation", fits(self.centre, count) and fits(self.mixing, count, self.mixing.shape[1]))
        require("normalisation", self.white is None or (count == 3 and self.white != 0))
        require("normalisation", not squeeze or (0 < squeeze.near < squeeze.far and squeeze.room > 0))
        require("working scale", RANGES["scale"][0] <= self.scale <= RANGES["scale"][1])
        if basis:
            require(
                "pretrained features", fits(basis.centre, dino.WIDTH) and deep.STEPS[0] <= basis.step <= deep.STEPS[1]
            )
            require("pretrained features", fits(basis.axes, dino.WIDTH, deep.COMPONENTS))
        extras = (
            DeepBasis(basis.step, basis.centre, basis.axes) if basis else None,
            Squeeze(squeeze.near, squeeze.far, squeeze.room) if squeeze else None,
        )
        return Normaliser(self.channels, self.white, self.centre, self.mixing, self.structured, *extras, self.scale)


@dataclass(frozen=True, eq=False)
class RegressionRecord:
    on_cells: bool
    drops_rims: bool
    plus: Array
    minus: Array
    scales: Array
    offsets: Array
    axes: Array
    landmarks: Array
    coefficients: Array
    lead: float

    @classmethod
    def of(cls, classifier: KernelClassifier) -> "RegressionRecord":
        own = classifier.regression
        return cls(
            classifier.on_cells, classifier.drops_rims, *own.metric.arrays, own.landmarks, own.coefficients, own.lead
        )

    def classifier(self, normaliser: Normaliser, classes: int) -> KernelClassifier:
        features, inputs = feature_count(normaliser, self.on_cells), self.plus.size
        count, turned = (len(np.atleast_1d(each)) for each in (self.landmarks, self.axes))
        require("experts", are_indices(self.plus, features) and are_indices(self.minus, features, NONE))
        require("experts", all(fits(each, inputs) for each in (self.minus, self.scales, self.offsets)))
        require("experts", turned % ROWS == 0 and fits(self.axes, turned, inputs if turned else 0))
        require("experts", count and fits(self.landmarks, count, turned or inputs))
        require("experts", fits(self.coefficients, count + 1, classes))
        require("experts", self.lead >= 0 and not (self.on_cells and self.drops_rims))
        floats = self.scales, self.offsets, self.axes, self.landmarks, self.coefficients
        *arrays, landmarks, coefficients = (each.astype(np.float32) for each in floats)
        regression = KernelRegression(Metric(self.plus, self.minus, *arrays), landmarks, coefficients, self.lead)
        return KernelClassifier(regression, self.on_cells, self.drops_rims)


@dataclass(frozen=True, eq=False)
class NoveltyRecord:
    columns: Array
    landmarks: Array
    spread: Array
    kinds: int | None = None  # of landmarks; without it, one for each class

    @classmethod
    def of(cls, own: NoveltyDetector) -> "NoveltyRecord":
        return cls(own.columns, own.landmarks, own.spread, own.kinds)

    def detector(self, normaliser: Normaliser, classes: int) -> NoveltyDetector:
        columns = self.columns.size
        require("landmarks", are_indices(self.columns, feature_count(normaliser, on_cells=True)))
        count = self.landmarks.size // columns
        require("landmarks", 0 < count <= MOST_LANDMARKS and fits(self.landmarks, count, columns))
        require("landmarks", fits(self.spread, columns) and self.spread.min() > 0)
        require("landmarks", self.kinds is None or 0 < self.kinds <= MOST_LANDMARKS)
        return NoveltyDetector(normaliser, self.kinds or classes, self.columns, self.landmarks, self.spread)


def check_classes(classes: Array) -> None:
    require("classes", classes.dtype.kind in "iu" and classes.ndim == 1 and 0 < len(classes) <= MOST_CLASSES)
    require("classes", np.array_equal(classes, np.unique(classes.clip(1, HIGHEST_CLASS))))


def feature_count(normaliser: Normaliser, on_cells: bool) -> int:
    return len((catalogue.context_features if on_cells else catalogue.fine_features)(normaliser))


def are_indices(array: Array, count: int, least: int = 0) -> bool:
    whole = array.dtype.kind in "iu" and array.ndim == 1 and array.size > 0
    return whole and bool(least <= array.min() <= array.max() < count)


def fits(array: Array, *shape: int) -> bool:
    return array.shape == shape and bool(np.isfinite(array).all())


def require(part: str, sound: object) -> None:
    if not sound:
        raise Damaged(f"something is wrong with its {part}")
