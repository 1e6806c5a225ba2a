"""What training leaves behind: all that is needed to read any image, or any part of one, the same way."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from treebrush.algorithms.classifier.adaptation import Reference
from treebrush.algorithms.classifier.metric import Metric
from treebrush.algorithms.classifier.regression import KernelRegression
from treebrush.algorithms.classifier.rims import drop_rims
from treebrush.algorithms.compute.grids import GridMap
from treebrush.algorithms.data.arrays import Array, Floats
from treebrush.algorithms.data.settings import Settings
from treebrush.algorithms.features.normalisation import Normaliser
from treebrush.algorithms.features.stack import FeatureStack

MOST_CLASSES = 255


class Classifier(Protocol):
    def scores(self, features: FeatureStack) -> GridMap:
        """Return each class's log-score at each pixel, or at each cell."""


@dataclass(frozen=True, eq=False)
class KernelClassifier:
    regression: KernelRegression
    on_cells: bool  # it reads the context features; else the fine ones
    drops_rims: bool = False

    def scores(self, features: FeatureStack) -> GridMap:
        read = features.context if self.on_cells else features.fine
        scores = self.regression.scores(read.values)
        if self.drops_rims and read.grid.step == 1:
            drop_rims(scores, features.edges.guide)
        return GridMap(read.grid, scores)

    def sample_scores(self, fine: Array, context: Array) -> Floats:
        return self.regression.sample_scores(context if self.on_cells else fine)


@dataclass(frozen=True, eq=False)
class Expert:
    name: str
    classifier: Classifier
    weight: float


@dataclass(frozen=True, eq=False)
class Model:
    normaliser: Normaliser
    classes: Array  # their numbers, ascending
    experts: tuple[Expert, ...]
    contrast: float  # the training images' mean edge strength between pixels
    cell_contrast: float | None  # the same between cells; None for a model whose field runs on the pixels alone
    appearance: Metric | None = None  # how alike two cells look; only position needs it, so it is not saved
    reference: Reference | None = None  # of a finished model, to which unlike images are adapted
    channels: int = 0  # of the image that `Segmenter.fit` was given; a saved model has its traits for that

    def weights(self, settings: Settings) -> dict[str, float]:
        """Return each expert's weight: its own, unless the settings share it out differently or replace it."""
        weights = {expert.name: expert.weight for expert in self.experts}
        _share(weights, "context", ["fine"], settings.blend)
        _share(weights, "pretrained", ["fine", "context"], settings.deep_share)
        return weights | {name: weight for name, weight in settings.expert_weights or () if name in weights}

    def scores(self, features: FeatureStack, settings: Settings | None = None) -> dict[str, GridMap]:
        """Return the log-scores of the experts that have a say under these settings, or else of all."""
        weights = self.weights(settings) if settings else {}
        heard = [each for each in self.experts if weights.get(each.name, 1)] or self.experts[:1]
        return {expert.name: expert.classifier.scores(features) for expert in heard}


def share_of(weights: Mapping[str, float], name: str, rivals: list[str]) -> float:
    own = weights.get(name, 0.0)
    return own and own / (own + sum(weights.get(rival, 0.0) for rival in rivals))


def _share(weights: dict[str, float], name: str, rivals: list[str], share: float | None) -> None:
    """Give `name` this share of the weight that it and its rivals hold, and the rest to them as before."""
    if share is None or not weights.keys() >= {name, *rivals}:
        return
    theirs = sum(weights[rival] for rival in rivals)
    total = theirs + weights[name]
    weights.update(
        {rival: (1 - share) * total * (weights[rival] / theirs if theirs else 1 / len(rivals)) for rival in rivals}
    )
    weights[name] = share * total
