"""Pixels of known class on which settings are tried: held-out strokes, or a truth mask."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from treebrush.algorithms import pipeline
from treebrush.algorithms.classifier.model import Model
from treebrush.algorithms.compute.grids import GridMap
from treebrush.algorithms.data.arrays import Array, Labels
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.settings import Settings
from treebrush.algorithms.data.strokes import TILE, Strokes
from treebrush.algorithms.features.stack import FeatureStack
from treebrush.algorithms.position import Position

SURROUND = 64  # pixels around the answers, so that the field has something to work with
LONGEST_SIDE = 8 * TILE


@dataclass(frozen=True, eq=False)
class ValidationSet:
    """A part of a slice, with all that the settings do not change worked out."""

    model: Model
    features: FeatureStack
    scores: Mapping[str, GridMap]
    position: GridMap | None
    judged: Array  # flat indices
    answers: Labels  # at those
    groups: Labels  # numbers shared by pixels whose errors go together, such as a stroke's
    weights: Array

    @classmethod
    def of(
        cls,
        model: Model,
        features: FeatureStack,
        position: GridMap | None,
        answers: Labels,
        groups: Labels,
        weights: Array,
    ) -> "ValidationSet":
        """The three arrays lie on the features' region, and `answers` is 0 where a pixel is not judged."""
        judged = np.flatnonzero(answers if features.missing is None else answers * ~features.missing)
        picked = (each.ravel()[judged] for each in (answers, groups, weights))
        return cls(model, features, model.scores(features), position, judged, *picked)

    def mask(self, settings: Settings) -> Labels:
        evidence = pipeline.weigh(self.model, self.features, self.scores, settings, self.position)
        return pipeline.segment(evidence, settings).mask


def nearness(position: Position | None, features: FeatureStack, corner: tuple[int, int]) -> GridMap | None:
    return position.scores(features, corner) if position else None


def region_around(answers: Strokes, budget: int) -> Region:
    """Return the part of a slice with the most answers, thinned as a preview is to about `budget` pixels."""
    corners = np.array(list(answers.tiles))
    some = corners[:: -(-len(corners) // 256)]
    together = (np.abs(some[:, None] - corners) < LONGEST_SIDE // 2).all(axis=2)
    if (np.ptp(corners, axis=0) >= LONGEST_SIDE).any():
        corners = corners[together[together.sum(axis=1).argmax()]]
    (top, left), (bottom, right) = corners.min(axis=0).tolist(), (corners.max(axis=0) + TILE).tolist()
    region = Region(top, left, bottom, right).within(answers.shape, SURROUND)
    return replace(region, step=math.ceil(math.sqrt(region.size / budget)))
