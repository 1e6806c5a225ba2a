"""The tool that merges, cuts and deletes objects."""

import math
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QLineF
from PySide6.QtGui import QPainter, QPainterPath, QPolygonF
from PySide6.QtWidgets import QButtonGroup, QRadioButton

from treebrush.algorithms.objects.counting import ObjectEdit, Pixel
from treebrush.gui.canvas.canvas import Canvas
from treebrush.gui.canvas.tool import Pointer, Tool, draw_outline
from treebrush.gui.state.analysis import Findings
from treebrush.gui.tools.polygon import SNAP
from treebrush.gui.widgets.controls import described, holder, row
from treebrush.project.editing.painting import Point

# Each with what to do, and what to say if that changed nothing.
ACTIONS = {
    "Cut": ("Click an object's neck, or drag a line across it", "Nothing was cut. Drag right across an object"),
    "Merge": (
        "Click an object near the neighbour to join it to, or drag across several",
        "Nothing was merged. Drag across two objects of one class",
    ),
    "Delete": ("Click an object, or drag across several. Their pixels keep their class", "There is no object there"),
}


class EditObjects(Tool):
    name, key, icon = "Edit objects", "Shift+E", "cut"
    tip = "Click to cut, merge or delete objects. The edits outlive further painting"

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self.buttons = {
            name: described(QRadioButton(name), f"{name} objects", tip) for name, (tip, _) in ACTIONS.items()
        }
        self.options = holder(row(*self.buttons.values(), None, spacing=12))
        self._group, self._path = QButtonGroup(self.options), list[Point]()
        for button in self.buttons.values():
            self._group.addButton(button)
        self.buttons["Cut"].setChecked(True)

    def press(self, pointer: Pointer) -> None:
        self._path = [pointer.point]

    def drag(self, pointer: Pointer) -> None:
        to_pane = self.canvas.camera.to_pane
        if self._path and QLineF(to_pane(self._path[-1]), to_pane(pointer.point)).length() >= SNAP / 2:
            self._path.append(pointer.point)
            self.canvas.update()

    def release(self, pointer: Pointer) -> None:
        session, action = self.session, next(name for name, button in self.buttons.items() if button.isChecked())
        path = [(math.floor(y), math.floor(x)) for y, x in self._path]
        findings, entry, plane, history = session.analysis.findings, session.entry, session.plane, session.history
        self.cancel()
        if not (findings and entry and path):
            session.message.emit("There are no objects to edit yet.")
            return

        def store(edits: list[ObjectEdit]) -> None:
            if not edits:
                session.message.emit(ACTIONS[action][1])
            elif (now := session.project.image(entry.id)) and session.history is history:
                edited = replace(now, edits=(*now.edits, *edits))
                session.edit_image(edited, f"{action.lower()} objects")

        session.tasks.run("Editing objects", lambda job: _edits(action, findings, plane, path), store)

    def cancel(self) -> None:
        self._path = []
        self.canvas.update()

    def draw(self, painter: QPainter, pointer: Pointer | None) -> None:
        line = QPainterPath()
        line.addPolygon(QPolygonF([self.canvas.camera.to_pane(point) for point in self._path]))
        draw_outline(painter, line, "white")


def _edits(action: str, findings: Findings, plane: int, path: list[Pixel]) -> list[ObjectEdit]:
    from treebrush.algorithms.objects.editing import cuts, deletions, merges  # too slow to import on the GUI thread

    at, classes = plane - findings.analysis.planes.start, findings.analysis.report.objects.classes
    mask = findings.mask[at] * np.isin(findings.mask[at], np.unique(classes))
    return {"Cut": cuts, "Merge": merges, "Delete": deletions}[action](findings.numbers[at], mask, plane, path)
