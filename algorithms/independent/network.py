"""A trained network with one hidden layer, and its verdict on every pixel."""

from dataclasses import dataclass

import numpy as np

from treebrush.algorithms.compute.kernels import kernel
from treebrush.algorithms.compute.padded import MARGIN, PaddedArray
from treebrush.algorithms.compute.simd import LANES, load, log, prefetch, store
from treebrush.algorithms.compute.threads import parallel_map
from treebrush.algorithms.data.arrays import Array, Floats, Scalar
from treebrush.algorithms.independent.matrices import COLUMNS, ROWS, multiply, padded, softmax

USUAL_INPUTS = 24
DOUBT = 0.02  # added to each probability, so that no one network can veto a class


@dataclass(frozen=True, eq=False)
class Network:
    """Rectified hidden units, then softmax. The last column of each layer is its bias."""

    inputs: Array  # which of the stored features it reads
    hidden: Floats  # (units, inputs + 1)
    output: Floats  # (classes, units + 1)

    def scores(self, features: PaddedArray) -> PaddedArray:
        """log(p + DOUBT) for each class at each pixel."""
        classes = len(self.output)
        output = np.zeros((padded(classes, ROWS), self.output.shape[1]), np.float32)
        output[:classes] = self.output
        scores = PaddedArray.empty(features.shape, classes)
        arguments = features.data, self.inputs, self.hidden, output, np.float32(DOUBT), scores.data
        parallel_map(lambda band: _score(*arguments, *band), scores.bands(1 + len(self.inputs) // USUAL_INPUTS))
        return scores

    def posteriors(self, samples: Array) -> Floats:
        """The (n, classes) probabilities of (n, features) samples."""
        return np.exp(self.scores(PaddedArray.of(samples[None], np.int16)).pixels[0]) - np.float32(DOUBT)


@kernel
def _score(
    features: Array, used: Array, hidden: Floats, output: Floats, doubt: Scalar, out: Floats, top: int, bottom: int
) -> None:
    _, count, pitch = features.shape
    classes = out.shape[1]
    inputs, units = np.ones((len(used) + 1, COLUMNS), np.float32), np.ones((len(hidden) + 1, COLUMNS), np.float32)
    logits, active = np.empty((len(output), COLUMNS), np.float32), units[:-1]
    for y in range(top, bottom):
        for x in range(MARGIN, pitch - MARGIN, COLUMNS):
            for k in range(len(used)):
                at = (y * count + used[k]) * pitch + x
                prefetch(features, at + count * pitch)
                store(inputs, k * COLUMNS, load(features, at))
                store(inputs, k * COLUMNS + LANES, load(features, at + LANES))
            multiply(hidden, False, inputs, 0.0, active)
            multiply(output, False, units, -np.inf, logits)
            for lane in range(0, COLUMNS, LANES):
                softmax(logits, lane, COLUMNS, classes)
                for k in range(classes):
                    prefetch(out, ((y + 1) * classes + k) * pitch + x + lane)
                    store(out, (y * classes + k) * pitch + x + lane, log(load(logits, k * COLUMNS + lane) + doubt))
