"""Computes any chosen features of any chosen specimens."""

import numpy as np

from treebrush.algorithms.compute.simd import LANES
from treebrush.algorithms.compute.threads import check_cancelled, parallel_map, spans
from treebrush.algorithms.data.arrays import Array, Floats
from treebrush.algorithms.sorting.catalogue import FIRST_SIZE, TRIPLES, families, feature_count
from treebrush.algorithms.sorting.patches import draw
from treebrush.algorithms.sorting.specimens import Specimens
from treebrush.algorithms.sorting.trace import triple_features

# Triple features go through asinh(x / KNEE): a logarithm, so that ratios count, which also takes 0 and negative values.
KNEE = 0.03


def compute_features(specimens: Specimens, features: Array | None = None, members: Array | None = None) -> Floats:
    """Return a row for each member and a column for each feature number. Only intensities can be NaN."""
    features = np.arange(feature_count(specimens.channels)) if features is None else features
    members = np.arange(len(specimens)) if members is None else members
    family_of = families(features)
    columns_of = {family: np.flatnonzero(family_of == family) for family in np.unique(family_of).tolist()}
    plain = np.flatnonzero(features >= FIRST_SIZE)
    values = np.empty((len(members), len(features)), np.float32)

    def fill(span: tuple[int, int]) -> None:
        batch, rows = members[slice(*span)], values[slice(*span)]
        patches = draw(specimens, batch, columns_of)
        for view, (cover, tones) in patches.views.items():
            check_cancelled()
            columns = columns_of[view]
            triples = triple_features(cover, tones, TRIPLES[features[columns], 1:])
            rows[:, columns] = np.arcsinh(triples[: len(batch)] / KNEE)
        others = np.hstack([specimens.sizes[batch], patches.intensities.reshape(len(batch), -1)])
        rows[:, plain] = others[:, features[plain] - FIRST_SIZE]

    parallel_map(fill, spans(len(members), LANES))
    return values
