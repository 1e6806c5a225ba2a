"""Sets ρ0 from the references, by matching each against the others."""

from dataclasses import dataclass

import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.matching.descriptors import DescriptorTable

FALSE_REJECTIONS = 0.05  # the paper's
FALSE_ACCEPTANCES = 0.01
MOST_PROBES = 512
LONE_ALLOWANCE = 2.0  # times a lone reference's discrepancy to itself


@dataclass(frozen=True)
class Thresholds:
    close: float  # nothing is close to a query whose nearest reference lies further
    certain: float  # a reference this near ends the search, and stands for an image in the reduction


def thresholds(references: DescriptorTable, labels: Array) -> Thresholds:
    """Set `close` to reject 5% of references as far from their own label, and `certain` to mislabel 1%."""
    probes = np.random.default_rng(0).permutation(len(references))[:MOST_PROBES]
    table = references[probes].to(references)
    to_itself = table[np.arange(len(probes)), probes]  # above 0, since only the reference is smoothed
    table[np.arange(len(probes)), probes] = np.inf
    same = labels[probes, None] == labels
    own, other = (table.min(axis=1, where=where, initial=np.inf) for where in (same, ~same))
    own, other = own[np.isfinite(own)], other[np.isfinite(other)]
    certain = np.quantile(other, FALSE_ACCEPTANCES) if other.size else np.inf
    # With one example a label, how far a label varies is unknown: anything nearer than another label will do.
    unknown = certain if other.size else LONE_ALLOWANCE * to_itself.max()
    close = np.quantile(own, 1 - FALSE_REJECTIONS) if own.size else unknown
    return Thresholds(float(close), float(min(close, certain)))
