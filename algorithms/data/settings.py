"""Every choice that, with the image and the strokes, decides the mask."""

import math
import sys
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, fields
from numbers import Real
from typing import Any

from treebrush.algorithms.data.errors import InputError

GRAPH_SETS = {
    "lines": ("rows", "columns", "falling diagonals", "rising diagonals"),
    "trees": ("step tree", "spiral", "horizontal snake", "vertical snake", "diagonal snake"),
}
EXPERT_NAMES = "fine", "context", "intensity", "ridge", "pretrained"
GREATEST_EXPERT_WEIGHT = 1000.0

# The least and the greatest value of each number, in its own type.
RANGES = {
    "smoothing": (-30.0, 30.0),
    "edge_sensitivity": (0.0, 64.0),
    "repetitions": (0, 100),
    "evidence": (0.001, 1.0),
    "blend": (0.0, 1.0),
    "position": (0.0, 8.0),
    "deep_share": (0.0, 1.0),
    "scale": (0.1, 1.0),
}


@dataclass(frozen=True)
class Settings:
    """The defaults serve every image. None leaves a choice to be made from the image and its strokes."""

    graphs: str = "lines"  # a key of GRAPH_SETS
    smoothing: float = 18.0  # the log-odds of q inside a flat area: see `smoothing_of`
    smoothing_offsets: tuple[float, ...] | None = None  # added for each graph; None is one q for all
    weights: tuple[float, ...] | None = None  # each graph's share, in any scale; None is equal shares
    edge_sensitivity: float = 7.0  # how much an edge in the image lowers q; 0 is the thesis's constant q
    repetitions: int = 2  # 0 leaves the Markov field out
    evidence: float = 0.05  # neighbours share their filter windows, so each pixel brings only a little that is new
    blend: float | None = None  # from fine detail alone (0) to wide context alone (1)
    position: float | None = None  # how much nearness to a class's strokes counts; 0 is off
    channels: tuple[int, ...] | None = None  # the channels to train on, from 0; None is all
    deep: bool = False  # adds pretrained features; needs the `deep` extra
    deep_share: float | None = None  # their share of the evidence
    expert_weights: tuple[tuple[str, float], ...] | None = None  # given as a mapping; others keep their own weights
    scale: float | None = None  # the working scale: 0.5 reads the image at half its size

    def __post_init__(self) -> None:
        if not isinstance(self.graphs, str) or self.graphs not in GRAPH_SETS:
            raise InputError(f"The setting graphs must be one of {', '.join(GRAPH_SETS)}, not {self.graphs!r}.")
        if not isinstance(self.deep, bool):
            raise InputError(f"The setting deep must be true or false, not {self.deep!r}.")
        for name, (least, greatest) in RANGES.items():
            self._check_number(name, least, greatest)
        count = len(self.graph_names)
        self._check_list("smoothing_offsets", -60.0, 60.0, count, f"{count} numbers from -60 to 60")
        self._check_list("weights", 0.0, 1e9, count, f"{count} numbers, none negative")
        self._check_list("channels", 0, sys.maxsize, None, "a list of channel numbers, counted from 0")
        self._check_expert_weights()
        if self.weights is not None and not any(self.weights):
            raise InputError("The setting weights must give at least one graph a weight above 0.")

    def _check_number(self, name: str, least: float, greatest: float) -> None:
        """Store it as Python's own int or float, which JSON can write."""
        given = getattr(self, name)
        if given is None and getattr(Settings, name) is None:
            return
        if not _is_between(given, least, greatest):
            number = "a whole number" if isinstance(least, int) else "a number"
            raise InputError(f"The setting {name} must be {number} from {least:g} to {greatest:g}, not {given!r}.")
        object.__setattr__(self, name, type(least)(given))

    def _check_list(self, name: str, least: float, greatest: float, count: int | None, wanted: str) -> None:
        """Store it as a tuple of those."""
        given = getattr(self, name)
        if given is None:
            return
        values = tuple(given) if isinstance(given, Iterable) else ()
        if not values or count not in (None, len(values)) or not all(_is_between(v, least, greatest) for v in values):
            raise InputError(f"The setting {name} must be {wanted}, not {given!r}.")
        object.__setattr__(self, name, tuple(map(type(least), values)))

    def _check_expert_weights(self) -> None:
        """Store them as sorted pairs, which can be hashed."""
        if self.expert_weights is None:
            return
        wanted = f"map some of {', '.join(EXPERT_NAMES)} to numbers from 0 to {GREATEST_EXPERT_WEIGHT:g}"
        refusal = InputError(f"The setting expert_weights must {wanted}, not {self.expert_weights!r}.")
        try:
            given = dict(self.expert_weights)
        except (TypeError, ValueError) as error:
            raise refusal from error
        if not all(name in EXPERT_NAMES and _is_between(given[name], 0.0, GREATEST_EXPERT_WEIGHT) for name in given):
            raise refusal
        object.__setattr__(self, "expert_weights", tuple((name, float(given[name])) for name in sorted(given)) or None)

    @property
    def graph_names(self) -> tuple[str, ...]:
        return GRAPH_SETS[self.graphs]

    @property
    def graph_weights(self) -> tuple[float, ...]:
        """Each graph's weight; they sum to 1."""
        weights = self.weights or (1.0,) * len(self.graph_names)
        return tuple(weight / sum(weights) for weight in weights)

    @property
    def graph_smoothing(self) -> tuple[float, ...]:
        return tuple(self.smoothing + offset for offset in self.smoothing_offsets or (0.0,) * len(self.graph_names))

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Settings":
        known = [field.name for field in fields(cls)]
        if unknown := [name for name in values if name not in known]:
            raise InputError(f"There is no setting {unknown[0]!r}. The settings are {', '.join(known)}.")
        return cls(**values)


def _is_between(value: Any, least: float, greatest: float) -> bool:
    """And whole, if `least` is an int."""
    if isinstance(value, bool) or not isinstance(value, Real) or value < least or not value <= greatest:
        return False
    return not isinstance(least, int) or value % 1 == 0


def smoothing_of(q: float, classes: int) -> float:
    """The log-odds of staying in a class along an edge, against moving to any one other class.

    It is 0 at q = 1/m, where neighbours say nothing of each other, whatever the number of classes.
    """
    least, greatest = RANGES["smoothing"]
    if not 0 < q < 1:
        return least if q <= 0 else greatest
    return min(greatest, max(least, math.log(q * (classes - 1) / (1 - q))))


def q_of(smoothing: float, classes: int) -> float:
    """The thesis's diagonal element: the chance that a class stays the same along an edge."""
    return 1 / (1 + (classes - 1) * math.exp(-smoothing))


DEFAULTS = Settings()
