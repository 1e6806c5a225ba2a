"""The acyclic graph along z: one chain through each pixel's place in the slices around it.

Its marginals become the evidence of the slice's own graphs. A chain ends a few slices away, so a slice's result
is the same whether it is computed alone or in a run, and memory does not grow with the number of slices.
"""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from treebrush.algorithms.compute.padded import MARGIN, PaddedArray
from treebrush.algorithms.compute.threads import parallel_map
from treebrush.algorithms.data.arrays import Floats
from treebrush.algorithms.data.settings import Settings
from treebrush.algorithms.data.source import SLICES_IN_REACH
from treebrush.algorithms.field import lines
from treebrush.algorithms.field.decision import clamp
from treebrush.algorithms.field.edges import Edges
from treebrush.algorithms.field.evidence import Evidence

# The guide is smoothed within each slice only, so noise makes it differ this much more between slices.
CONTRAST_ALONG_Z = 6.0
SMOOTHING_ALONG_Z = 0.6  # as a share of the smoothing within a slice, when voxels are cubes

# What the chain's marginals are worth depends on how much the slices differ, in units of the contrast within one.
# Slices that are nearly the same repeat each other's errors. Those that differ as noise does err independently, so
# their agreement needs little help from the slice's own graphs. Those that differ more show other things.
DIFFERENCES = 2.0, 4.0, 8.0, 14.0
WORTHS = 0.5, 8.0, 8.0, 1.0
DIFFERENCE_WINDOW = 65
GUIDE_SHARE = 2 / 3  # at most, so that three slices count alike
LEAST_MARGINAL = 1e-4  # its highest power is still a normal float32


def tied_along_z(slices: Sequence[Evidence], wanted: int, settings: Settings, spacing: float) -> Evidence:
    """Return one slice's evidence once the slices around it, `spacing` pixels apart, have had their say."""
    for each in slices:
        if each.painted is not None:
            clamp(each.posteriors, each.painted, each.classes)  # so that a stroke reaches the next slices
    marginals, own = along_z(slices, wanted, settings, spacing), slices[wanted]
    adjacent = [each for z, each in enumerate(slices) if abs(z - wanted) == 1]
    worth = _worth(own, adjacent, spacing)
    powers = np.maximum(marginals.pixels, LEAST_MARGINAL) ** worth[..., None]
    np.divide(powers, powers.sum(axis=2, keepdims=True), out=marginals.pixels)
    return replace(own, posteriors=marginals, edges=_steadied(own, adjacent, worth))


def along_z(slices: Sequence[Evidence], wanted: int, settings: Settings, spacing: float) -> PaddedArray:
    """One slice's exact marginals on the chains through `slices`, which lie `spacing` pixels apart."""
    own = slices[wanted]
    out = PaddedArray.empty(own.posteriors.shape, own.posteriors.count)
    smoothing = settings.smoothing * SMOOTHING_ALONG_Z * (own.strength / max(1, spacing)) ** 0.5

    def sweep(band: tuple[int, int]) -> None:
        posteriors = _unrolled([each.posteriors for each in slices], *band)
        edges = Edges(_unrolled([each.edges.guide for each in slices], *band), CONTRAST_ALONG_Z * own.edges.contrast)
        marginals = PaddedArray(np.zeros_like(posteriors.data), posteriors.width)
        leaks = edges.leaks(lines.STEPS["columns"], smoothing, settings.edge_sensitivity)
        lines.add_marginals(posteriors, "columns", leaks, 1.0, marginals, keep=False)
        out.data[slice(*band)] = marginals.data[wanted].reshape(out.count, band[1] - band[0], -1).swapaxes(0, 1)

    parallel_map(sweep, out.bands())
    out.clear_margins()
    return out


def _worth(own: Evidence, adjacent: Sequence[Evidence], spacing: float) -> Floats:
    """(H, W) exponents for the marginals. They near 1 as the slices move too far apart to say much of each other."""
    squares = sum(np.square(each.edges.guide.pixels - own.edges.guide.pixels).sum(axis=2) for each in adjacent)
    differences = cv2.blur(np.nan_to_num(squares), (DIFFERENCE_WINDOW,) * 2) / (len(adjacent) * own.edges.contrast)
    worths = np.power(WORTHS, min(1, SLICES_IN_REACH / spacing))
    return np.interp(differences, DIFFERENCES, worths).astype(np.float32)


def _steadied(own: Evidence, adjacent: Sequence[Evidence], worth: Floats) -> Edges:
    """The slice's edges, averaged with its neighbours' where they differ as noise does."""
    guide = own.edges.guide.pixels
    pull = sum(np.nan_to_num(each.edges.guide.pixels - guide) for each in adjacent) / len(adjacent)
    share = np.interp(worth, (1, max(WORTHS)), (0, GUIDE_SHARE)).astype(np.float32)
    return Edges.of(guide + share[..., None] * pull, own.edges.contrast)


def _unrolled(slices: Sequence[PaddedArray], top: int, bottom: int) -> PaddedArray:
    """Each slice's rows end to end as one row, so that the chains along z become columns."""
    _, count, pitch = slices[0].data.shape
    rows = PaddedArray.empty((len(slices), (bottom - top) * pitch - 2 * MARGIN), count)
    for row, planes in zip(rows.data, slices, strict=True):
        row.reshape(count, bottom - top, pitch)[...] = planes.data[top:bottom].swapaxes(0, 1)
    return rows
