"""The coordinates of the settings, and the thesis's four schemes for searching them."""

import math
from collections.abc import Sequence
from dataclasses import replace

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.settings import GRAPH_SETS, Settings, smoothing_of
from treebrush.algorithms.tuning.search import Coordinate, Stage

SCHEMES = ("weights only", "single q", "scheme 1", "scheme 2")
WEIGHT_GRID = tuple(hundredths / 100 for hundredths in range(101))


def q_grid(classes: int) -> tuple[float, ...]:
    """The thesis's grid of q, from 1/m to 0.99 in steps of 0.01, as values of smoothing."""
    return tuple(smoothing_of(hundredths / 100, classes) for hundredths in range(math.ceil(100 / classes), 100))


def scheme_stages(
    scheme: str, graphs: str, smoothing_grid: Sequence[float], weight_grid: Sequence[float] = WEIGHT_GRID
) -> list[Stage]:
    """What `coordinate_search` needs to run one of `SCHEMES` on a key of `GRAPH_SETS`."""
    if scheme not in SCHEMES:
        raise InputError(f"There is no scheme {scheme!r}. The schemes are {', '.join(SCHEMES)}.")
    indices = range(len(GRAPH_SETS[graphs]))
    common_q = [setting_coordinate("smoothing", smoothing_grid)]
    own_qs = [graph_smoothing_coordinate(graphs, index, smoothing_grid) for index in indices]
    weights = [weight_coordinate(graphs, index, weight_grid) for index in indices]
    if scheme == "weights only":
        return [[weights]]
    if scheme == "single q":
        return [[common_q, weights]]
    if scheme == "scheme 1":
        return [[common_q], [[coordinate] for pair in zip(own_qs, weights, strict=True) for coordinate in pair]]
    return [[common_q], [*([q] for q in own_qs), weights]]


def setting_coordinate(field: str, grid: Sequence[float]) -> Coordinate:
    """A field of Settings that holds one number, such as smoothing or repetitions."""

    def move(settings: Settings, value: float) -> Settings:
        return Settings.from_dict(settings.to_dict() | {field: value})

    return Coordinate(field, tuple(grid), lambda settings: getattr(settings, field), move, (field,))


def expert_coordinate(name: str, grid: Sequence[float]) -> Coordinate:
    """One expert's weight, in place of that which its reliability gave it."""

    def move(settings: Settings, value: float) -> Settings:
        return replace(settings, expert_weights=(*(settings.expert_weights or ()), (name, value)))

    def read(settings: Settings) -> float | None:
        return dict(settings.expert_weights or ()).get(name)

    return Coordinate(f"weight of the {name} expert", tuple(grid), read, move, ("expert_weights",))


def graph_smoothing_coordinate(graphs: str, index: int, grid: Sequence[float]) -> Coordinate:
    """One graph's own smoothing. It is stored as an offset from the common one."""

    def move(settings: Settings, value: float) -> Settings:
        offsets = list(settings.smoothing_offsets or (0.0,) * len(settings.graph_names))
        offsets[index] = value - settings.smoothing
        return replace(settings, smoothing_offsets=tuple(offsets) if any(offsets) else None)

    return Coordinate(
        f"smoothing of {GRAPH_SETS[graphs][index]}",
        tuple(grid),
        lambda settings: settings.graph_smoothing[index],
        move,
        ("smoothing", "smoothing_offsets"),
    )


def weight_coordinate(graphs: str, index: int, grid: Sequence[float] = WEIGHT_GRID) -> Coordinate:
    """One graph's weight. The others keep their proportions, or share equally if they were all 0."""

    def move(settings: Settings, value: float) -> Settings:
        if math.isclose(value, settings.graph_weights[index]):
            return settings  # rounding must not pass for a move
        others = [weight for other, weight in enumerate(settings.graph_weights) if other != index]
        total = sum(others)
        weights = [(1 - value) * (weight / total if total else 1 / len(others)) for weight in others]
        return replace(settings, weights=(*weights[:index], value, *weights[index:]))

    name = f"weight of {GRAPH_SETS[graphs][index]}"
    return Coordinate(name, tuple(grid), lambda settings: settings.graph_weights[index], move, ("weights",))
