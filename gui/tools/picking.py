"""The tools that click objects: to find one's row, or to make it an example of a kind."""

import math
from dataclasses import replace

from PySide6.QtCore import Qt

from treebrush.gui.canvas.canvas import Canvas
from treebrush.gui.canvas.lines import MARK_RADIUS
from treebrush.gui.canvas.tool import Pointer, Tool
from treebrush.gui.widgets.controls import label
from treebrush.project.entry import ObjectExample


class Pick(Tool):
    name, key, icon = "Pick", "Shift+P", "pick"
    tip = "Click an object to find its row in the table"
    cursor = Qt.CursorShape.PointingHandCursor

    def press(self, pointer: Pointer) -> None:
        self.session.analysis.select(self._object_at(*map(math.floor, pointer.point)))

    def _object_at(self, row: int, column: int) -> int:
        findings = self.session.analysis.findings
        return findings.analysis.object_at(self.session.plane, row, column) if findings else 0


class ExampleTool(Pick):
    name, key = "Click examples", "Shift+K"
    tip = "Click an object to make it an example of the chosen type. Click it again to take that back"

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self.kind = 0
        self.options = label("Click objects of the chosen type; a second click takes one back", "muted")

    def press(self, pointer: Pointer) -> None:
        session, entry, findings = self.session, self.session.entry, self.session.analysis.findings
        if not (entry and findings and self.kind):
            session.message.emit("There are no objects to click yet." if self.kind else "Add a type first.")
            return
        if len(findings.analysis.planes) > 1:
            session.message.emit("Objects are classified in flat images and time series, not in volumes.")
            return
        row, column = map(math.floor, pointer.point)
        number, here = self._object_at(row, column), [each for each in entry.examples if each.plane == session.plane]
        reach = MARK_RADIUS / self.canvas.camera.zoom
        stray = [
            e for e in here if e in findings.analysis.missed and math.dist((e.row, e.column), (row, column)) <= reach
        ]
        old = stray or [each for each in here if number and self._object_at(each.row, each.column) == number]
        examples, step = [each for each in entry.examples if each not in old], "remove example"
        if number and not stray and all(each.kind != self.kind for each in old):
            examples, step = [*examples, ObjectExample(session.plane, row, column, self.kind)], "example"
        session.edit_image(replace(entry, examples=tuple(examples)), step)
