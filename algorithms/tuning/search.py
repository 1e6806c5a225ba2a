"""Gauss-Seidel descent: move one coordinate of the settings at a time to where it makes the fewest errors."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TypeAlias

import numpy as np

from treebrush.algorithms.data.settings import Settings

Scorer: TypeAlias = Callable[[Sequence[Settings]], Sequence[float]]

# A longer grid is searched coarse to fine, this many values at a time.
VALUES_AT_ONCE = 16


@dataclass(frozen=True)
class Coordinate:
    """One number that the search may change."""

    name: str
    grid: tuple[float, ...]  # ascending
    read: Callable[[Settings], float | None]  # None where the settings leave it open
    move: Callable[[Settings, float], Settings]
    locked_by: tuple[str, ...]  # fields of Settings


# Of a group's coordinates, only the one that helps most moves. A stage visits its groups in turn until none moves.
Group: TypeAlias = Sequence[Coordinate]
Stage: TypeAlias = Sequence[Group]


@dataclass(frozen=True)
class Step:
    """One coordinate's scan, and the best that the search has found so far."""

    coordinate: Coordinate | None  # None on the first step, which scores the start
    values: tuple[float, ...]  # those tried, ascending
    errors: tuple[float, ...]  # one for each value
    settings: Settings
    error: float


def coordinate_search(
    score: Scorer,
    start: Settings,
    stages: Sequence[Stage],
    *,
    locked: Collection[str] = (),
    prefers: Callable[[Settings, Settings], bool] = lambda new, old: True,
    budget: int | None = None,
) -> Iterator[Step]:
    """Yield the start, then at most `budget` scans. The last step holds the result, wherever the caller stops.

    A move must lower the error, and `prefers` must agree. `locked` names the fields of Settings to leave as they are.
    No settings are scored twice.
    """
    known: dict[Settings, float] = {}

    def errors_of(candidates: Sequence[Settings]) -> list[float]:
        if new := [settings for settings in dict.fromkeys(candidates) if settings not in known]:
            known.update(zip(new, map(float, score(new)), strict=True))
        return [known[settings] for settings in candidates]

    def steps() -> Iterator[Step]:
        step = Step(None, (), (), start, errors_of([start])[0])
        yield step
        for stage in stages:
            groups = [[c for c in group if set(c.locked_by).isdisjoint(locked)] for group in stage]
            scanned: dict[int, Settings] = {}  # where each group was last scanned from
            while any(scanned.get(index) != step.settings for index in range(len(groups))):
                for index, group in enumerate(groups):
                    origin = step
                    if scanned.get(index) == origin.settings:
                        continue
                    scanned[index] = origin.settings
                    for coordinate in group:
                        tried = _scan(errors_of, origin.settings, coordinate)
                        value = _best(tried, coordinate.read(origin.settings))
                        settings, error = step.settings, step.error
                        moved = coordinate.move(origin.settings, value)
                        if tried[value] < error and prefers(moved, origin.settings):
                            settings, error = moved, tried[value]
                        step = Step(coordinate, tuple(tried), tuple(tried.values()), settings, error)
                        yield step

    return islice(steps(), None if budget is None else budget + 1)


def _scan(score: Scorer, origin: Settings, coordinate: Coordinate) -> dict[float, float]:
    """The error at each value tried: evenly over the grid, then ever closer around the best."""
    tried: dict[float, float] = {}
    untried = list(coordinate.grid)
    while untried:
        picks = np.linspace(0, len(untried) - 1, min(len(untried), VALUES_AT_ONCE)).round().astype(int)
        values = [untried[pick] for pick in picks]
        tried.update(zip(values, score([coordinate.move(origin, value) for value in values]), strict=True))
        best = _best(tried, coordinate.read(origin))
        below = max((value for value in tried if value < best), default=best)
        above = min((value for value in tried if value > best), default=best)
        untried = [value for value in untried if below < value < above and value not in tried]
    return dict(sorted(tried.items()))


def _best(tried: dict[float, float], current: float | None) -> float:
    """Of equally good values, the nearest to the current one."""
    return min(tried, key=lambda value: (tried[value], abs(value - (current or 0)), value))
