"""Finds classes that are faint lines or dots, such as grain boundaries and fibres, and teaches a network for them.

The field follows strong edges only, and the other networks learn from wide surroundings, so both would erase these.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.features.catalogue import Feature
from treebrush.algorithms.features.structure import SHAPE_GAIN, UNIT
from treebrush.algorithms.independent.learning import learn
from treebrush.algorithms.independent.lessons import thin_lesson
from treebrush.algorithms.independent.network import Network
from treebrush.algorithms.patch import Patch
from treebrush.algorithms.training.examples import Examples, class_means
from treebrush.algorithms.training.layout import ramp

SAMPLES = 2048
SCALE, WIDER_SCALE = 1.2, 2.4
USUAL = 0.1, 0.9  # the quantiles between which the other classes bend

# Each counts for nothing at its first value and in full from its second.
BENT = 0.65, 0.8  # the share of a class's strokes that lie on ridges alone, or in valleys alone
NARROW = 0.5, 0.65  # their bend against that at the wider scale
FAINT = 0.6, 0.45  # their bend, in the image's deviations; a stronger line has edges for the field to follow
MISTAKEN = 0.04, 0.025  # the share of another class's strokes that is taken for lines, as in a lamellar texture

# Strokes keep clear of a line's flanks, which would come out as line. So random pixels stand in for some of the
# other classes' draws; few of them lie on a line.
THIN_SHARE, RANDOM_SHARE = 0.3, 0.35


@dataclass(frozen=True, eq=False)
class Thin:
    """Under the names that `Model` has for it."""

    thin: Network | None = None
    thinness: float = 0.0

    @classmethod
    def of(cls, features: tuple[Feature, ...], painted: Examples, overviews: Sequence[Patch], classes: int) -> "Thin":
        some = painted.some(SAMPLES)
        found = _thinness(features, some, classes)
        thin = found > 0
        if not thin.any() or thin[some.labels].all():
            return cls()
        anywhere = Examples.joined([Examples.anywhere(each, SAMPLES // len(overviews)) for each in overviews])
        network = _network(features, painted, anywhere, thin)
        taken = thin[network.posteriors(some.fine).argmax(axis=1)] & ~thin[some.labels]
        mistaken = float(class_means(some.labels, taken).max())
        trust = float(found.max()) * ramp(mistaken, *MISTAKEN)
        return cls(network, trust) if trust else cls()


def _thinness(features: Sequence[Feature], some: Examples, classes: int) -> Array:
    """From 0 to 1, for each class."""
    found, present = np.zeros(classes), np.unique(some.labels)
    planes = zip(_bends(features, some.fine, SCALE), _bends(features, some.fine, WIDER_SCALE), strict=True)
    for (bends, wider), index in product(planes, present if len(present) > 1 else ()):
        own = some.labels == index
        bend = float(np.median(bends[own]))
        low, high = np.quantile(bends[~own], USUAL)
        bent = float(np.mean(bends[own] > max(high, 0) if bend > 0 else bends[own] < min(low, 0)))
        if bent > BENT[0]:
            narrow = abs(bend) / max(abs(float(np.median(wider[own]))), 1 / UNIT)
            found[index] = max(found[index], ramp(bent, *BENT) * ramp(narrow, *NARROW) * ramp(abs(bend), *FAINT))
    return found


def _network(features: tuple[Feature, ...], painted: Examples, anywhere: Examples, thin: Array) -> Network:
    """It tells the classes flagged in `thin` from each other and from the rest, and scores all the rest alike."""
    outputs = np.cumsum(thin) * thin
    labels, count = outputs[painted.labels], int(thin.sum())
    shares = np.where(labels > 0, THIN_SHARE / count, 1 - THIN_SHARE - RANDOM_SHARE) / np.bincount(labels)[labels]
    random = replace(anywhere, chances=np.full(len(anywhere.labels), RANDOM_SHARE / len(anywhere.labels)))
    both = Examples.joined([replace(painted, labels=labels, chances=shares), random])
    network = learn(thin_lesson(features), both.fine, both.labels, both.chances, count + 1, anywhere.fine)
    return replace(network, output=network.output[outputs])


def _bends(features: Sequence[Feature], samples: Array, scale: float) -> Array:
    """The (planes, n) Laplacians of the planes that have them."""
    upper, lower = (
        samples[:, [at for at, each in enumerate(features) if each[:2] == (name, scale)]] / (SHAPE_GAIN * UNIT)
        for name in ("upper curvature", "lower curvature")
    )
    return (upper + lower).T
