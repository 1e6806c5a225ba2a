"""Lets the window's state tell of its changes without Qt."""

import sys
from collections.abc import Callable
from typing import Generic, TypeVarTuple

Arguments = TypeVarTuple("Arguments")


class Emitter(Generic[*Arguments]):
    """A typed signal. It calls its listeners at once and in order, so only the GUI thread may emit it."""

    def __init__(self) -> None:
        self._listeners: list[Callable[[*Arguments], object]] = []

    def connect(self, listener: Callable[[*Arguments], object]) -> None:
        self._listeners.append(listener)

    def disconnect(self, listener: Callable[[*Arguments], object]) -> None:
        self._listeners.remove(listener)

    def emit(self, *arguments: *Arguments) -> None:
        for listener in tuple(self._listeners):
            try:
                listener(*arguments)
            except Exception:  # a fault in one panel must not keep an edit from the others, or from the autosave
                sys.excepthook(*sys.exc_info())
