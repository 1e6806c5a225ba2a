"""Finds strokes that contradict the others: even after learning them, the experts take them for another class."""

from dataclasses import dataclass, replace

import numpy as np

from treebrush.algorithms.classifier.model import Model
from treebrush.algorithms.classifier.regression import softmax_of
from treebrush.algorithms.classifier.training_set import TrainingSet
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.position import scores_on
from treebrush.algorithms.tuning.folds import connected_strokes

LEAST_SURE = 0.85  # the other class's mean probability over the stroke
LEAST_SAMPLES = 2


@dataclass(frozen=True)
class Contradiction:
    region: Region  # around the stroke
    painted: int  # its class
    resembles: int

    def scaled(self, down: float, across: float) -> "Contradiction":
        box = self.region
        sides = box.top * down, box.left * across, box.bottom * down, box.right * across
        return replace(self, region=Region(*(round(side) for side in sides)))


def contradictions(model: Model, painted: TrainingSet) -> list[Contradiction]:
    """Return the connected strokes of one training set that plainly look like another class."""
    samples, (top, left), found = painted.samples, painted.corner, []
    if not len(samples):
        return []
    pieces, owners, _ = connected_strokes(painted.strokes)
    own = pieces[samples.rows, samples.columns]
    others = softmax_of(scores_on(model, painted)) * (samples.numbers[:, None] != model.classes)
    counts, sums = np.bincount(own), np.zeros((own.max() + 1, len(model.classes)))
    np.add.at(sums, own, others)
    for piece in np.flatnonzero((counts >= LEAST_SAMPLES) & (sums.max(axis=1) >= LEAST_SURE * counts)):
        rows, columns = (np.flatnonzero((pieces == piece).any(axis=axis)).tolist() for axis in (1, 0))
        region = Region(top + rows[0], left + columns[0], top + rows[-1] + 1, left + columns[-1] + 1)
        found.append(Contradiction(region, int(owners[piece]), int(model.classes[sums[piece].argmax()])))
    return found
