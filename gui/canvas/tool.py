"""What every tool has. Pass one to `window.add_tool`."""

from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen
from PySide6.QtWidgets import QWidget

from treebrush.algorithms.data.section import Section
from treebrush.gui.canvas.canvas import Canvas
from treebrush.project.editing.painting import Point


@dataclass(frozen=True)
class Pointer:
    point: Point  # (y, x) on the image, or beyond its edges
    pressure: float | None = None  # a pen's, up to 1
    erasing: bool = False  # the back end of a pen
    section: Section | None = None  # on a side view, where `point` is (slice, pixel along it)


class Tool:
    name = ""
    key = ""
    icon = ""
    tip = ""
    cursor = Qt.CursorShape.CrossCursor
    pans = False
    paints_sections = False  # whether a side view hands it the mouse

    def __init__(self, canvas: Canvas) -> None:
        self.canvas, self.session = canvas, canvas.session
        self.options: QWidget | None = None  # shown in the toolbar while the tool is chosen

    def press(self, pointer: Pointer) -> None: ...

    def drag(self, pointer: Pointer) -> None: ...

    def release(self, pointer: Pointer) -> None: ...

    def double_click(self) -> bool:
        """False makes it one more press."""
        return False

    def key_pressed(self, key: int) -> bool:
        """Whether the tool took the key."""
        return False

    def cancel(self) -> None:
        """Forget what is half done: the tool or the image is changing."""

    def draw(self, painter: QPainter, pointer: Pointer | None) -> None:
        """Draw in a pane's coordinates. `pointer` is None while it is elsewhere."""

    def draw_ring(self, painter: QPainter, centre: QPointF) -> None:
        """Draw its cursor on a side view."""

    def extent(self, pointer: Pointer) -> QRectF:
        """The part of a pane in which `draw` depends on the pointer."""
        return QRectF()


def draw_outline(painter: QPainter, path: QPainterPath, colour: str) -> None:
    """A thin line with a dark rim, which shows on any image."""
    painter.strokePath(path, QPen(QColor(0, 0, 0, 170), 3))
    painter.strokePath(path, QPen(QColor(colour).lighter(160), 1.4))
