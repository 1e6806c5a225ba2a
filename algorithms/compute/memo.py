"""Remembers each stage's latest result, so that a change re-runs only the stages after it."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar

Value = TypeVar("Value")


class Memo:
    """Beyond `budget` bytes it forgets what was used longest ago, but never the result just asked for."""

    def __init__(self, budget: float = math.inf) -> None:
        self._budget, self._held = budget, 0
        self._latest: dict[Hashable, tuple[object, Any, int]] = {}

    def __call__(self, stage: Hashable, inputs: object, compute: Callable[[], Value], size: int = 0) -> Value:
        """`size` is about how many bytes the result takes."""
        if stage in self._latest and self._latest[stage][0] == inputs:
            self._latest[stage] = self._latest.pop(stage)
            return self._latest[stage][1]
        self._forget(stage)  # frees old results before the new one needs the room
        while self._latest and self._held + size > self._budget:
            self._forget(next(iter(self._latest)))
        value = compute()
        self._latest[stage] = inputs, value, size
        self._held += size
        return value

    def clear(self) -> None:
        self._latest.clear()
        self._held = 0

    def _forget(self, stage: Hashable) -> None:
        if stage in self._latest:
            self._held -= self._latest.pop(stage)[2]


class StageCache:
    """Keeps the results of several kinds of stage within one budget of bytes.

    The newest result of each kind stays whatever its size, since the next request will want it. Of the rest, large
    and long unused ones go first, so that the features of one image never push out the samples of a thousand.
    """

    def __init__(self, budget: int) -> None:
        self._budget, self._clock = budget, 0
        self._entries: dict[tuple[str, Hashable], _Entry] = {}
        self._newest: dict[str, tuple[str, Hashable]] = {}

    def __call__(self, kind: str, key: Hashable, inputs: object, compute: Callable[[], Value], size: int = 0) -> Value:
        """Return the result for `key`, computed anew if its `inputs` have changed. It takes about `size` bytes."""
        place = self._newest[kind] = kind, key
        if not self.holds(kind, key, inputs):
            self._entries.pop(place, None)  # frees the old result before the new one needs the room
            self._make_room(size)
            self._entries[place] = _Entry(inputs, compute(), size)
        self._clock += 1
        self._entries[place].used = self._clock
        return self._entries[place].value

    def holds(self, kind: str, key: Hashable, inputs: object) -> bool:
        return (kind, key) in self._entries and self._entries[kind, key].inputs == inputs

    def forget(self, *kinds: str) -> None:
        self._entries = {place: entry for place, entry in self._entries.items() if place[0] not in kinds}

    def _make_room(self, size: int) -> None:
        if not size or sum(entry.size for entry in self._entries.values()) + size <= self._budget:
            return
        newest = self._entries.keys() & self._newest.values()
        room = max(self._budget // 4, self._budget - size - sum(self._entries[place].size for place in newest))
        others = {place: entry for place, entry in self._entries.items() if place not in newest}
        held = sum(entry.size for entry in others.values())
        while held > room:
            place = max(others, key=lambda each: others[each].size * (1 + self._clock - others[each].used))
            held -= others.pop(place).size
            del self._entries[place]


@dataclass
class _Entry:
    inputs: object
    value: Any
    size: int
    used: int = 0
