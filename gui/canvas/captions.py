"""What lies on top of a pane: its title, what to do next, a colour bar, a scale bar and a crosshair."""

import math

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QLinearGradient, QPainter, QPen

from treebrush.formats.image import PixelSize
from treebrush.formats.legend import PIXELS
from treebrush.formats.units import scale_bar
from treebrush.gui.canvas.camera import Camera
from treebrush.gui.canvas.view import ColourBar

MARGIN = 14
PADDING = 9
BAR_WIDTH = 210
BAR_HEIGHT = 10
LONGEST_SCALE_BAR = 130
SCALE_BAR_HEIGHT = 4
SCALE_BAR_ROOM = 22  # which a caption at the bottom leaves below it
CROSSHAIR_GAP = 7
Align = Qt.AlignmentFlag


def draw_caption(painter: QPainter, camera: Camera, text: str, edge: Align) -> None:
    """A dark pill in the middle of the pane's top or bottom edge."""
    inset = MARGIN + PADDING
    room = QRectF(0, 0, camera.width, camera.height).adjusted(inset, inset, -inset, -inset - SCALE_BAR_ROOM)
    flags = int(edge | Align.AlignHCenter) | int(Qt.TextFlag.TextWordWrap)
    _draw_plate(painter, painter.boundingRect(room, flags, text).adjusted(-3, 3, 3, -3))
    painter.drawText(room, flags, text)


def draw_colour_bar(painter: QPainter, camera: Camera, bar: ColourBar) -> None:
    line = painter.fontMetrics().height() + 2
    height = 2 * line + BAR_HEIGHT
    box = QRectF(MARGIN + PADDING, camera.height - MARGIN - PADDING - height, BAR_WIDTH, height)
    _draw_plate(painter, box)
    title = painter.fontMetrics().elidedText(bar.title, Qt.TextElideMode.ElideRight, BAR_WIDTH)
    painter.drawText(box, Align.AlignTop | Align.AlignLeft, title)
    painter.drawText(box, Align.AlignBottom | Align.AlignLeft, bar.low)
    painter.drawText(box, Align.AlignBottom | Align.AlignRight, bar.high)
    gradient = QLinearGradient(box.topLeft(), box.topRight())
    for index, colour in enumerate(bar.colours):
        gradient.setColorAt(index / (len(bar.colours) - 1), QColor(colour))
    painter.fillRect(QRectF(box.left(), box.top() + line, BAR_WIDTH, BAR_HEIGHT), gradient)


def draw_scale_bar(painter: QPainter, camera: Camera, size: PixelSize | None) -> None:
    """Draw a round length in the lower right corner, in pixels if their size is unknown."""
    step, unit = (size.x, size.unit) if size else (1.0, PIXELS)
    length, text = scale_bar(min(LONGEST_SCALE_BAR, camera.width / 3) / camera.zoom * step, unit)
    bar, metrics = length / step * camera.zoom, painter.fontMetrics()
    width = bar + PADDING + metrics.horizontalAdvance(text)
    box = QRectF(camera.width - MARGIN - width, camera.height - PADDING - metrics.height(), width, metrics.height())
    _draw_plate(painter, box.adjusted(2, 6, -2, -6))
    painter.drawText(box, Align.AlignRight | Align.AlignVCenter, text)
    painter.fillRect(
        QRectF(box.left(), box.center().y() - SCALE_BAR_HEIGHT / 2, bar, SCALE_BAR_HEIGHT), QColor("white")
    )


def draw_tag(painter: QPainter, text: str) -> None:
    """Draw a word or two in the upper left corner."""
    box = painter.boundingRect(QRectF(PADDING, PADDING / 2, 0, 0), Align.AlignLeft | Align.AlignTop, text)
    _draw_plate(painter, box.adjusted(4, 7, -4, -7))
    painter.drawText(box, text)


def draw_crosshair(painter: QPainter, centre: QPointF, bounds: QRectF) -> None:
    """Draw dashed lines across `bounds`, which show on any image and leave the point itself bare."""
    x, y, gap = math.floor(centre.x()), math.floor(centre.y()), CROSSHAIR_GAP
    across = (bounds.left(), min(x - gap, bounds.right())), (max(x + gap, bounds.left()), bounds.right())
    down = (bounds.top(), min(y - gap, bounds.bottom())), (max(y + gap, bounds.top()), bounds.bottom())
    lines = [QLineF(start, y, end, y) for start, end in across if start < end]
    lines += [QLineF(x, start, x, end) for start, end in down if start < end]
    for pen in (QPen(QColor(0, 0, 0, 130), 0), QPen(QColor(255, 255, 255, 200), 0, Qt.PenStyle.DashLine)):
        painter.setPen(pen)
        painter.drawLines(lines)


def _draw_plate(painter: QPainter, content: QRectF) -> None:
    """Leaves the pen ready for the text."""
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(20, 22, 26, 215))
    painter.drawRoundedRect(content.adjusted(-PADDING, -PADDING, PADDING, PADDING), 7, 7)
    painter.setPen(QColor("white"))
