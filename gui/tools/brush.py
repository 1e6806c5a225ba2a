"""The brush and the eraser, which share one size."""

import math
from dataclasses import replace

from PySide6.QtCore import QPointF, QRectF, QSettings, Qt
from PySide6.QtGui import QPainter, QPainterPath
from PySide6.QtWidgets import QCheckBox, QSlider, QSpinBox, QWidget

from treebrush.gui.canvas.canvas import Canvas
from treebrush.gui.canvas.tool import Pointer, draw_outline
from treebrush.gui.tools.painting import PaintingTool
from treebrush.gui.widgets.controls import described, label, row
from treebrush.project.editing.painting import line, section_line

SIZES = (1, 2, 3, 5, 7, 9, 13, 17, 23, 31, 41, 55, 75, 101, 151, 201, 301)
LIGHTEST_TOUCH = 0.25  # the share of the size that a pen paints with next to no pressure


class BrushSize(QWidget):
    def __init__(self) -> None:
        super().__init__()
        tip = "The brush's width in image pixels. The keys [ and ] change it"
        self.box = described(QSpinBox(minimum=SIZES[0], maximum=SIZES[-1], suffix=" px"), "Brush size", tip)
        self.slider = described(QSlider(Qt.Orientation.Horizontal), "Brush size in steps", tip)
        self.slider.setRange(0, len(SIZES) - 1)
        self.slider.setPageStep(2)
        self.slider.setFixedWidth(110)
        self.slider.actionTriggered.connect(lambda: self.box.setValue(SIZES[self.slider.sliderPosition()]))
        self.box.valueChanged.connect(lambda size: self.slider.setValue(sum(each < size for each in SIZES)))
        self.pressure = described(QCheckBox("Pen pressure"), "Pen pressure", "A lighter touch paints a thinner line")
        self.pressure.setChecked(bool(QSettings().value("pen_pressure", True, bool)))
        self.pressure.toggled.connect(lambda on: QSettings().setValue("pen_pressure", on))
        self.line = row(label("Size", "muted"), self.slider, self.box, self.pressure, None, spacing=8)
        self.setLayout(self.line)
        self.box.setValue(7)

    def grow(self) -> None:
        self.box.setValue(next((size for size in SIZES if size > self.box.value()), SIZES[-1]))

    def shrink(self) -> None:
        self.box.setValue(next((size for size in SIZES[::-1] if size < self.box.value()), SIZES[0]))

    def diameter(self, pressure: float | None) -> int:
        if pressure is None or not self.pressure.isChecked():
            return self.box.value()
        return max(1, round(self.box.value() * (LIGHTEST_TOUCH + (1 - LIGHTEST_TOUCH) * pressure)))


class Brush(PaintingTool):
    name, key, icon = "Brush", "B", "brush"
    tip = "Paint examples of the chosen class"
    erases, paints_sections = False, True
    labels = "brush stroke", "erasing"  # for undo

    def __init__(self, canvas: Canvas, size: BrushSize) -> None:
        super().__init__(canvas)
        self.options = self.size = size
        self._last: Pointer | None = None
        self._number = 0
        self._gesture = object()
        self.session.classes_changed.connect(self._follow_classes)

    def press(self, pointer: Pointer) -> None:
        number = 0 if self.erases or pointer.erasing else self.class_to_paint()
        if number is not None:
            self._last, self._number, self._gesture = pointer, number, object()
            self.drag(pointer)

    def drag(self, pointer: Pointer) -> None:
        if self._last:
            diameter = self.size.diameter(pointer.pressure)
            path = self._last.point, pointer.point, diameter
            if pointer.section:
                footprints = section_line(*path, pointer.section)
            else:
                footprints = {self.session.plane: list(line(*path, self.session.strokes.shape))}
            self._last = pointer
            self.paint_now(footprints, self._number, self.labels[not self._number], self._gesture)

    def release(self, pointer: Pointer) -> None:
        if self._last and self._last.point != pointer.point:
            self.drag(replace(pointer, pressure=self._last.pressure))
        self.cancel()

    def cancel(self) -> None:
        self._last = None

    def _follow_classes(self) -> None:
        """A stroke ends when its class is deleted or hidden."""
        painted = self.session.project.paint_class(self._number)
        if self._number and not (painted and painted.visible):
            self.cancel()

    def extent(self, pointer: Pointer) -> QRectF:
        """The square round the pixels that a click would paint."""
        size, camera = self.size.box.value(), self.canvas.camera
        top, left = (math.floor(value) - size // 2 for value in pointer.point)
        return QRectF(camera.to_pane((top, left)), camera.to_pane((top + size, left + size)))

    def draw(self, painter: QPainter, pointer: Pointer | None) -> None:
        if pointer:
            self.draw_ring(painter, self.extent(pointer).center(), pointer.erasing)

    def draw_ring(self, painter: QPainter, centre: QPointF, erasing: bool = False) -> None:
        ring, chosen, radius = QPainterPath(), self.paint_class, self.size.box.value() * self.canvas.camera.zoom / 2
        ring.addEllipse(centre, radius, radius)
        draw_outline(painter, ring, chosen.colour if chosen and not (self.erases or erasing) else "white")


class Eraser(Brush):
    name, key, icon = "Eraser", "E", "eraser"
    tip = "Remove strokes"
    erases = True
