"""The tool that takes the pixel size from a scale bar in the picture."""

import math
from dataclasses import replace

from PySide6.QtCore import QLineF, QPointF
from PySide6.QtGui import QPainter, QPainterPath
from PySide6.QtWidgets import QPushButton

from treebrush.algorithms.data.errors import InputError
from treebrush.gui.canvas.canvas import Canvas
from treebrush.gui.canvas.tool import Pointer, Tool, draw_outline
from treebrush.gui.widgets.controls import described, holder, label, row
from treebrush.gui.widgets.lengths import LengthField
from treebrush.project.editing.calibration import size_from_bar
from treebrush.project.editing.painting import Point

SHORTEST = 4  # screen pixels
SNAP_SLOPE = 0.05  # a line this near to an axis is taken to lie along it
TICK = 8


class ScaleBar(Tool):
    name, key, icon = "Scale bar", "Shift+L", "ruler"
    tip = "Drag from one end of the picture's scale bar to the other, then type its length"

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self.ends: tuple[Point, Point] | None = None
        self.prompt = label(role="muted")
        self.length = LengthField("Length of the scale bar", "The length that is written beside the bar")
        self.length.text.setFixedWidth(80)
        self.length.text.returnPressed.connect(self.apply)
        button = described(QPushButton("Set"), "Set the pixel size", "Take the pixel size from this line")
        button.clicked.connect(self.apply)
        self._entry = holder(row(self.length, button))
        self.options = holder(row(self.prompt, self._entry, None, spacing=8))
        self._draw_line(None)

    def press(self, pointer: Pointer) -> None:
        self._draw_line((pointer.point, pointer.point))

    def drag(self, pointer: Pointer) -> None:
        if self.ends:
            (y0, x0), (y, x) = self.ends[0], pointer.point
            down, across = abs(y - y0), abs(x - x0)
            self._draw_line(
                ((y0, x0), (y0 if down < SNAP_SLOPE * across else y, x0 if across < SNAP_SLOPE * down else x))
            )

    def release(self, pointer: Pointer) -> None:
        self.drag(pointer)
        if self.ends and math.dist(*self.ends) * self.canvas.camera.zoom >= SHORTEST:
            self.length.text.setFocus()
            self.length.text.selectAll()
        else:
            self.cancel()

    def cancel(self) -> None:
        self._draw_line(None)

    def apply(self) -> None:
        session, entry, image = self.session, self.session.entry, self.session.image
        if not (self.ends and entry and image):
            return
        try:
            size = size_from_bar(*self.ends, *self.length.typed, entry.calibrated(image).pixel_size)
        except InputError as error:
            session.report(error)
            return
        session.edit_image(replace(entry, pixel_size=size), "pixel size")
        session.message.emit(f"A pixel is now {size.x:.4g} {size.unit} wide")
        self.cancel()
        self.canvas.setFocus()

    def draw(self, painter: QPainter, pointer: Pointer | None) -> None:
        if self.ends and self.ends[0] != self.ends[1]:
            line, path = QLineF(*map(self.canvas.camera.to_pane, self.ends)), QPainterPath()
            across = QPointF(-line.dy(), line.dx()) * (TICK / line.length())
            for start, end in ((line.p1(), line.p2()), *((p - across, p + across) for p in (line.p1(), line.p2()))):
                path.moveTo(start)
                path.lineTo(end)
            draw_outline(painter, path, "#e69f00")

    def _draw_line(self, ends: tuple[Point, Point] | None) -> None:
        self.ends = ends
        self.prompt.setText(f"{math.dist(*ends):.1f} pixels are" if ends else "Drag along the picture's scale bar")
        self._entry.setVisible(ends is not None)
        self.canvas.update()
