"""Real images for a study, in place of its seeded ones."""

from collections.abc import Sequence
from dataclasses import dataclass

from treebrush.algorithms.data.arrays import Array

LONGEST_SIDE = 512  # larger ones are thinned


@dataclass(frozen=True, eq=False)
class LabelledImages:
    images: Sequence[Array]
    labels: Sequence[str]
