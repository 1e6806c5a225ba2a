"""The field on the cells. It reaches four times as far as that on the pixels, for a sixteenth of the work."""

from collections.abc import Sequence
from dataclasses import replace

from treebrush.algorithms.compute.grids import GridMap, PointGrid, Term, posteriors_of
from treebrush.algorithms.compute.kernels import kernel
from treebrush.algorithms.compute.matrices import bound
from treebrush.algorithms.compute.padded import MARGIN
from treebrush.algorithms.compute.simd import LANES, load, log, store
from treebrush.algorithms.data.arrays import Floats
from treebrush.algorithms.data.region import CELL
from treebrush.algorithms.data.settings import Settings
from treebrush.algorithms.field.combination import combine
from treebrush.algorithms.field.edges import Edges

PRIOR_WEIGHT = 1.5
PRIOR_SHARPNESS = 1.9
PRIOR_DOUBT = 0.0086  # bounds the prior, so that a plain dot or line survives it
PIXEL_EVIDENCE = 16.0  # times the setting: after the cells, the pixels' field only has to place the boundaries


def cell_prior(terms: Sequence[Term], cells: PointGrid, edges: Edges, contrast: float, settings: Settings) -> Term:
    """Return the cells' marginals as weighted log-scores. `contrast` is that of adjacent cells in training."""
    evidence = posteriors_of(terms, cells, settings.evidence * cells.step)
    marginals = combine(evidence, replace(edges, contrast=contrast) if cells.step == CELL else edges, settings)
    _to_scores(marginals.data, PRIOR_SHARPNESS, PRIOR_DOUBT)
    return PRIOR_WEIGHT, GridMap(cells, marginals)


@kernel
def _to_scores(marginals: Floats, sharpness: float, doubt: float) -> None:
    height, classes, pitch = marginals.shape
    for y in range(height):
        for first in range(y * classes * pitch + MARGIN, (y * classes + 1) * pitch - MARGIN, LANES):
            for at in range(first, first + classes * pitch, pitch):
                store(marginals, at, log(load(marginals, at) + 1e-4) * sharpness)
            bound(marginals, first, pitch, classes, doubt)
