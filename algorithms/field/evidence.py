"""What the Markov field is given for one slice."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from treebrush.algorithms.compute.grids import PointGrid, Term
from treebrush.algorithms.compute.padded import PaddedArray
from treebrush.algorithms.data.arrays import Array, Flags, Labels
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.field.edges import Edges


@dataclass(frozen=True, eq=False)
class Evidence:
    """It holds no features, so a run of slices can be kept."""

    region: Region
    classes: Array
    posteriors: PaddedArray
    edges: Edges
    repetitions: int  # that remain to be made on the pixels
    painted: Labels | None
    missing: Flags | None
    # The rest is only passed on to the result.
    independent: Sequence[Term]
    weights: Mapping[str, float]
    position: float
    strength: float = 1.0  # of the posteriors, as a multiple of the `evidence` setting

    @property
    def grid(self) -> PointGrid:
        return PointGrid.of(self.region)
