"""What the user wants measured beyond the short default table. Light to import, as projects and models store it."""

import math
from dataclasses import dataclass

from treebrush.algorithms.data.errors import InputError

GROUPS = {
    "shape": "Feret diameters, aspect ratio, circularity and solidity",
    "intensity": "Each channel's sum, deviation, minimum and maximum",
    "length": "The length of the skeleton, for cracks and fibres",
    "thickness": "Local thickness, for layers and walls",
    "grains": "The ASTM E112 grain size number of a flat image",
    "pores": "The faces that networks connect, and open and closed porosity",
}
MOST_MARKERS = 6


@dataclass(frozen=True)
class Marker:
    """An object is positive if its value in a column of the object table is at least the threshold."""

    name: str
    column: str
    threshold: float
    unit: str = ""  # of the lengths in the threshold; empty for whichever the image is measured in

    def __post_init__(self) -> None:
        if not (self.name.strip() and self.column and math.isfinite(self.threshold)):
            raise InputError("A marker needs a name, a column and a threshold that is a number.")


@dataclass(frozen=True)
class Measures:
    groups: tuple[str, ...] = ()  # of GROUPS
    border: bool = True  # whether objects that touch the border count
    markers: tuple[Marker, ...] = ()

    def __post_init__(self) -> None:
        if unknown := set(self.groups) - set(GROUPS):
            raise InputError(f"There are no columns called {min(unknown)!r}. Choose from {', '.join(GROUPS)}.")
        object.__setattr__(self, "groups", tuple(name for name in GROUPS if name in self.groups))
        object.__setattr__(self, "markers", tuple(self.markers))
        if not len(self.markers) == len({each.name for each in self.markers}) <= MOST_MARKERS:
            raise InputError(f"There can be up to {MOST_MARKERS} markers, each with a name of its own.")


DEFAULT_MEASURES = Measures()
