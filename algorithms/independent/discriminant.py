"""Tells flat phases apart by the nearest mean tone: a linear discriminant, in closed form.

The other networks learn under noise that is a share of the whole image's spread, which drowns the steps between
many phases. Here the only scale is the classes' own.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.features.catalogue import Feature
from treebrush.algorithms.features.structure import UNIT
from treebrush.algorithms.independent.matrices import ROWS, padded
from treebrush.algorithms.independent.network import Network

# Each scale's share of the tone that is read, from the sharpest mixture to the smoothest.
MIXTURES = {0.0: 1.0}, {0.0: 0.5, 1.2: 0.5}, {0.0: 0.25, 1.2: 0.75}, {1.2: 1.0}, {2.4: 1.0}
KEPT = 0.9  # of each class's samples, since strokes stray over boundaries
LEAST_DEVIATION = 1 / 8  # of the least step between two classes
TYPICAL = 0.35  # of the way from a class's mean to the next one


@dataclass(frozen=True, eq=False)
class Discriminant:
    reading: Array  # (features, planes): from the stored features to tones whose noise is white
    means: Array  # (classes, planes)

    @classmethod
    def fit(cls, features: Sequence[Feature], mixture: dict[float, float], samples: Sequence[Array]) -> "Discriminant":
        """`samples` are each class's (n, features); every class has some."""
        planes = 1 + max(feature.plane for feature in features)
        reading = np.zeros((len(features), planes))
        for index, (name, scale, plane) in enumerate(features):
            if name == "tone" and scale in mixture:
                reading[index, plane] = mixture[scale] / UNIT
        tones = [trimmed(_read(own, reading)) for own in samples]
        means = np.array([own.mean(axis=0) for own in tones])
        noise = np.mean(
            [np.einsum("ni,nj->ij", own - mean, own) / len(own) for own, mean in zip(tones, means, strict=True)], axis=0
        )
        noise += np.eye(planes) * (LEAST_DEVIATION * steps(means).min() + 1 / UNIT) ** 2
        whitening = np.linalg.cholesky(np.linalg.inv(noise))
        # What varies across the directions between the means says nothing, and must not make a pixel untypical.
        whitening = whitening @ np.linalg.qr(((means[1:] - means[0]) @ whitening).T).Q
        return cls(reading @ whitening, means @ whitening)

    @property
    def network(self) -> Network:
        """A pair of rectified units passes each tone on."""
        used, planes = np.flatnonzero(self.reading.any(axis=1)), self.means.shape[1]
        hidden = np.zeros((padded(2 * planes, ROWS), len(used) + 1), np.float32)
        hidden[: 2 * planes, :-1] = np.concatenate([self.reading[used].T, -self.reading[used].T])
        output = np.zeros((len(self.means), len(hidden) + 1), np.float32)
        output[:, : 2 * planes] = np.hstack([self.means, -self.means])
        output[:, -1] = -np.square(self.means).sum(axis=1) / 2
        return Network(used, hidden, output)

    def posteriors(self, samples: Array) -> Array:
        """The (n, classes) probabilities of (n, features) samples."""
        squares = np.square(self._distances(samples))
        likelihoods = np.exp((squares.min(axis=1, keepdims=True) - squares) / 2)
        return likelihoods / likelihoods.sum(axis=1, keepdims=True)

    def explained(self, samples: Array) -> float:
        """The share of (n, features) samples whose tones are typical of some class."""
        return float((self._distances(samples) < TYPICAL * steps(self.means)).any(axis=1).mean())

    def _distances(self, samples: Array) -> Array:
        return np.linalg.norm(_read(samples, self.reading)[:, None] - self.means, axis=2)


def trimmed(tones: Array) -> Array:
    """The (n, planes) tones without those furthest from their median."""
    distances = np.square(tones - ranked(tones, 0.5)).sum(axis=1)
    return tones[distances <= ranked(distances, KEPT)]


def ranked(values: Array, share: float) -> Array:
    """A quantile along the first axis. On so few values, `np.quantile` takes twenty times as long."""
    return np.sort(values, axis=0)[round(share * (len(values) - 1))]


def steps(means: Array) -> Array:
    """From each class to the nearest other."""
    return np.sort(np.linalg.norm(means[:, None] - means, axis=2), axis=1)[:, 1]


def _read(samples: Array, reading: Array) -> Array:
    """Without BLAS, whose sums depend on its number of threads."""
    used = reading.any(axis=1)
    return np.einsum("nk,kj->nj", samples[:, used].astype(np.float64), reading[used])
