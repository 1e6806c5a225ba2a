"""What training leaves behind: all that is needed to read any image, or any part of one, the same way."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from treebrush.algorithms.compute.padded import PaddedArray
from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.evidence import Layer, Source
from treebrush.algorithms.features.colouring import Colouring
from treebrush.algorithms.independent.network import Network
from treebrush.algorithms.patch import Patch
from treebrush.algorithms.rims import drop_rims

# Where plain tones are trusted in full: the share of their weight that the other networks lose, and the
# weight of the tones, which undoes the tempering because pixels so close to the raw image hardly share their errors.
PLAIN_DISPLACES = 0.7
PLAIN_WEIGHT = 20.0
PARTIAL_WEIGHT = 1.0  # where they tell only some classes apart: more would drive the field to the others
THIN_WEIGHT = 200.0  # so that two pixels outweigh the smoothing on both sides of a line without edges

ON_CELLS = ("context", "deep")  # the networks that read the context features; the others read the fine ones


@dataclass(frozen=True, eq=False)
class Model:
    colouring: Colouring
    classes: Array  # their numbers, ascending
    contrast: float  # the training images' mean edge strength
    blend: float  # the context network's share against the fine one, unless the settings give one
    deep_share: float  # the same for the pretrained features against both
    fine: Network
    context: Network
    deep: Network | None
    plain: Network | None
    plainness: float  # how far the plain network is trusted, from 0 to 1
    plain_classes: tuple[int, ...] | None = None  # the class index of each of its outputs, unless they are the classes
    drops_rims: bool = False  # from its scores
    thin: Network | None = None  # for faint lines and dots
    thinness: float = 0.0  # how far that is trusted, from 0 to 1

    @property
    def plain_lead(self) -> float:
        """How far tones alone decide: not at all if some class has none of its own."""
        return self.plainness if len(set(self.plain_classes or self.classes)) == len(self.classes) else 0.0

    def scores(self, patch: Patch) -> "Scores":
        layers = {}
        for name in ("fine", "context", "plain", "thin", "deep"):
            if network := getattr(self, name):
                features = patch.context if name in ON_CELLS else patch.fine
                layers[name] = replace(features, planes=network.scores(features.planes))
        if self.drops_rims and patch.region.step == 1:
            drop_rims(layers["plain"].planes, patch.edges.guide)
        if self.plain_classes:
            layers["plain"] = replace(
                layers["plain"], planes=self._by_class(layers["plain"].planes, self.plain_classes)
            )
        return Scores(self, layers)

    def _by_class(self, scores: PaddedArray, owners: Sequence[int]) -> PaddedArray:
        """A class scores as its best phase. One without any scores as the best of all, which abstains on it."""
        every = PaddedArray.empty(scores.shape, len(self.classes))
        for index in range(every.count):
            own = [at for at, owner in enumerate(owners) if owner == index] or range(len(owners))
            every.pixels[..., index] = reduce(np.maximum, (scores.pixels[..., at] for at in own))
        every.clear_margins()
        return every


@dataclass(frozen=True, eq=False)
class Scores:
    """The log-scores on a patch of each network that has a say, by its name."""

    model: Model
    layers: Mapping[str, Layer]

    @classmethod
    def joined(cls, parts: Sequence["Scores"], join: Callable[[Sequence[Layer]], Layer]) -> "Scores":
        """One model's scores on several patches, each network's layers made one by `join`."""
        return cls(parts[0].model, {name: join([part.layers[name] for part in parts]) for name in parts[0].layers})

    def sources(self, blend: float | None = None, deep_share: float | None = None) -> list[Source]:
        model = self.model
        blend = model.blend if blend is None else blend
        deep = (model.deep_share if deep_share is None else deep_share) if model.deep else 0
        shares = {"fine": (1 - deep) * (1 - blend), "context": (1 - deep) * blend, "deep": deep}
        weights = {name: share * (1 - PLAIN_DISPLACES * model.plain_lead) for name, share in shares.items()}
        # It outweighs the others, so doubt must cut it fast.
        weights["plain"] = PLAIN_WEIGHT * model.plain_lead**3 or PARTIAL_WEIGHT * model.plainness
        weights["thin"] = THIN_WEIGHT * model.thinness**2
        return [(weights[name], layer) for name, layer in self.layers.items()]
