"""Model images beside what the product's own combination makes of them."""

from collections.abc import Sequence

import numpy as np

from treebrush.algorithms.compute.padded import PaddedArray
from treebrush.algorithms.data.arrays import Array, Floats
from treebrush.algorithms.data.plots import Pictures
from treebrush.algorithms.data.settings import Settings
from treebrush.algorithms.field.combination import repetitions
from treebrush.algorithms.field.edges import Edges
from treebrush.algorithms.field.recognition import until_settled
from treebrush.algorithms.studies.experiments import GIVEN, GIVEN_Q, INDEPENDENT, ScoredImage
from treebrush.algorithms.studies.images import ModelImage

COLOUR_RANGE = 6  # in noise deviations, from black to full


def settled_labels(posteriors: Floats, settings: Settings) -> list[Array]:
    """Return the labels before and after each repetition of multiple recognition."""
    evidence = PaddedArray.of(posteriors.transpose(0, 2, 1))
    marginals = repetitions(evidence, Edges.none(evidence.shape), settings)
    return list(until_settled((each.pixels.transpose(0, 2, 1) for each in marginals), settings.repetitions))


def gallery(cases: Sequence[ScoredImage]) -> Pictures:
    rows = []
    for case in cases:
        given, tuned = (settled_labels(case.image.posteriors, each) for each in (GIVEN, case.tuned("single q")))
        rows.append([_in_colour(case.image), case.image.truth, given[0], given[-1], tuned[-1]])
    return Pictures("examples", ["image", "truth", INDEPENDENT, f"q = {GIVEN_Q}", "single q, tuned"], rows)


def _in_colour(image: ModelImage) -> Array:
    """Show the two features as red and green."""
    return np.clip(0.5 + np.pad(image.colours, ((0, 0), (0, 0), (0, 1))) / COLOUR_RANGE, 0, 1)
