"""Undo and redo. A step back is simply an earlier `Project`."""

from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass

from treebrush.project.project import Project

UNDO_STEPS = 200


@dataclass(frozen=True)
class UndoStep:
    label: str  # as in "Undo brush stroke"
    project: Project  # what taking the step leads to


class History:
    def __init__(self, project: Project, saved: bool = True) -> None:
        self.project = project
        self.saved = project if saved else None  # as it was opened, or last written
        self._past: deque[UndoStep] = deque(maxlen=UNDO_STEPS)
        self._future: list[UndoStep] = []
        self._gesture: Hashable = None

    def record(self, project: Project, label: str, gesture: Hashable = None) -> bool:
        """Make `project` the present; False if it is no different.

        Edits in a row with the same `gesture`, such as the moves of one drag, are undone together.
        """
        if project == self.project:
            return False
        if gesture is None or gesture != self._gesture:
            self._past.append(UndoStep(label, self.project))
        self.project, self._gesture = project, gesture
        self._future.clear()
        return True

    def amend(self, project: Project) -> None:
        """Change the present without a step to undo. Work that the user has not touched stays saved."""
        if not (self._past or self._future or self.unsaved):
            self.saved = project
        self.project = project

    def undo(self) -> None:
        if self._past:
            self._future.append(self._take(self._past.pop()))

    def redo(self) -> None:
        if self._future:
            self._past.append(self._take(self._future.pop()))

    def _take(self, step: UndoStep) -> UndoStep:
        """Take a step, and return the one that leads back."""
        back = UndoStep(step.label, self.project)
        self.project, self._gesture = step.project, None
        return back

    @property
    def undo_label(self) -> str | None:
        return self._past[-1].label if self._past else None

    @property
    def redo_label(self) -> str | None:
        return self._future[-1].label if self._future else None

    @property
    def unsaved(self) -> bool:
        return self.project != self.saved
