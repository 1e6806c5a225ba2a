"""All that only the models of release 0.1.0 need: their layout, their small neural networks and their weights."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from treebrush.algorithms.classifier.rims import drop_rims
from treebrush.algorithms.compute.grids import GridMap
from treebrush.algorithms.compute.kernels import kernel
from treebrush.algorithms.compute.matrices import COLUMNS, ROWS, bound, multiply, zero_padded
from treebrush.algorithms.compute.padded import MARGIN, PaddedArray
from treebrush.algorithms.compute.simd import LANES, load, store
from treebrush.algorithms.compute.threads import parallel_map
from treebrush.algorithms.data.arrays import Array, Floats
from treebrush.algorithms.features.normalisation import Normaliser
from treebrush.algorithms.features.stack import FeatureStack
from treebrush.formats.model_records import (
    NormaliserRecord,
    NoveltyRecord,
    are_indices,
    feature_count,
    fits,
    require,
)

DOUBT = 0.02  # added to each probability
# Where the plain network was trusted in full: its weight, and the share of theirs that the usual ones lost.
PLAIN_WEIGHT, PLAIN_DISPLACES = 20.0, 0.7
THIN_WEIGHT = 200.0
OLD_FEATURE_NAMES = {"intensity": "tone"}


@dataclass(frozen=True, eq=False)
class Network:
    """One layer of rectified units, then softmax. The last column of each layer is its bias."""

    inputs: Array  # which of the stored features it reads
    hidden: Array  # (units, inputs + 1)
    output: Array  # (outputs, units + 1)


@dataclass(frozen=True, eq=False)
class NetworkClassifier:
    """It is also its own record, so that such a model can be saved again."""

    network: Network
    on_cells: bool
    classes: int
    drops_rims: bool = False
    owners: tuple[int, ...] | None = None  # the class index of each output, unless they are the classes

    def checked(self, normaliser: Normaliser, classes: int) -> "NetworkClassifier":
        inputs, hidden, output = self.network.inputs, self.network.hidden, self.network.output
        owners, units = self.owners or range(classes), len(np.atleast_1d(hidden))
        require("networks", self.classes == classes and set(owners) <= set(range(classes)))
        require("networks", are_indices(inputs, feature_count(normaliser, self.on_cells)))
        require("networks", hidden.dtype == output.dtype == np.float32 and units > 0 == units % ROWS)
        require("networks", fits(hidden, units, len(inputs) + 1) and fits(output, len(owners), units + 1))
        require("networks", not (self.on_cells and self.drops_rims))
        return self

    def scores(self, features: FeatureStack) -> GridMap:
        read, network = features.context if self.on_cells else features.fine, self.network
        scores = PaddedArray.empty(read.grid.shape, len(network.output))
        arguments = network.inputs.astype(np.intp), network.hidden, zero_padded(network.output, ROWS), scores.data
        parallel_map(lambda band: _score(read.values.data, *arguments, *band), scores.bands(2))
        if self.drops_rims and read.grid.step == 1:
            drop_rims(scores, features.edges.guide)
        return GridMap(read.grid, self._by_class(scores, self.owners) if self.owners else scores)

    def _by_class(self, scores: PaddedArray, owners: tuple[int, ...]) -> PaddedArray:
        """A class scores as its best phase. One without any scores as the best of all, which abstains on it."""
        every = PaddedArray.empty(scores.shape, self.classes)
        for index in range(self.classes):
            own = [at for at, owner in enumerate(owners) if owner == index] or range(len(owners))
            every.pixels[..., index] = reduce(np.maximum, (scores.pixels[..., at] for at in own))
        every.clear_margins()
        return every


@dataclass(frozen=True, eq=False)
class OldModel:
    colouring: NormaliserRecord
    classes: Array
    contrast: float
    blend: float
    deep_share: float
    fine: Network
    context: Network
    deep: Network | None
    plain: Network | None
    plainness: float
    plain_classes: tuple[int, ...] | None = None
    drops_rims: bool = False
    thin: Network | None = None
    thinness: float = 0.0

    def experts(self) -> list[tuple[str, float, NetworkClassifier]]:
        """Return each network under today's name, with the weight that 0.1.0 gave it."""
        require("weights", all(0 <= each <= 1 for each in (self.blend, self.plainness, self.thinness, self.deep_share)))
        require("networks", self.plain or not (self.plain_classes or self.drops_rims))
        count, deep = self.classes.size, self.deep_share if self.deep else 0.0
        lead = self.plainness if not self.plain_classes or len(set(self.plain_classes)) == count else 0.0
        usual = 1 - PLAIN_DISPLACES * lead
        found = (
            ("fine", usual * (1 - deep) * (1 - self.blend), self.fine, False, ()),
            ("context", usual * (1 - deep) * self.blend, self.context, True, ()),
            (
                "intensity",
                PLAIN_WEIGHT * lead**3 or self.plainness,
                self.plain,
                False,
                (self.drops_rims, self.plain_classes),
            ),
            ("ridge", THIN_WEIGHT * self.thinness**2, self.thin, False, ()),
            ("pretrained", usual * deep, self.deep, True, ()),
        )
        return [
            (name, weight, NetworkClassifier(network, on_cells, count, *more))
            for name, weight, network, on_cells, more in found
            if network
        ]


@dataclass(frozen=True, eq=False)
class OldParts:
    """The fields of the file that have changed since. The others are read as they are today."""

    model: OldModel
    familiarity: NoveltyRecord


@kernel
def _score(features: Array, used: Array, hidden: Floats, output: Floats, out: Floats, top: int, bottom: int) -> None:
    _, count, pitch = features.shape
    classes = out.shape[1]
    inputs, units = np.ones((len(used) + 1, COLUMNS), np.float32), np.ones((len(hidden) + 1, COLUMNS), np.float32)
    logits, active = np.empty((len(output), COLUMNS), np.float32), units[:-1]
    for y in range(top, bottom):
        for x in range(MARGIN, pitch - MARGIN, COLUMNS):
            for k in range(len(used)):
                for lane in range(0, COLUMNS, LANES):
                    store(inputs, k * COLUMNS + lane, load(features, (y * count + used[k]) * pitch + x + lane))
            multiply(hidden, inputs, 0.0, False, active)
            multiply(output, units, -np.inf, False, logits)
            for lane in range(0, COLUMNS, LANES):
                bound(logits, lane, COLUMNS, classes, DOUBT)
                for k in range(classes):
                    store(out, (y * classes + k) * pitch + x + lane, load(logits, k * COLUMNS + lane))
