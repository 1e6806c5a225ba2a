"""A square of the bare image, with a sight on its middle pixel."""

from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from treebrush.algorithms.data.region import Region
from treebrush.formats.composite import ChannelLook, composite
from treebrush.formats.image import Image
from treebrush.gui import theme
from treebrush.gui.widgets.controls import described
from treebrush.gui.widgets.previews import opaque_image

SIDE = 340
SIGHT = 6, 22  # where its hairs begin and end, from the pixel's edge

Surroundings = tuple[QImage, QRectF]  # the pixels, and where they lie from the point's centre


def surroundings(image: Image, looks: tuple[ChannelLook, ...], place: tuple[int, int, int], reach: int) -> Surroundings:
    """Read the pixels within `reach` of a plane, row and column. Any thread may call."""
    plane, y, x = place
    region = Region(y, x, y + 1, x + 1).within(image.shape, reach)
    height, width = region.shape
    picture = opaque_image(composite(image.read(region, plane), looks))
    return picture, QRectF(region.left - x - 0.5, region.top - y - 0.5, width, height)


class PointView(QWidget):
    def __init__(self, name: str, reach: int) -> None:
        super().__init__()
        described(self, name, "Judge the one pixel in the middle of the sight")
        self.reach = reach
        self.shown: Surroundings | None = None
        self.setFixedSize(SIDE, SIDE)

    def show_point(self, shown: Surroundings | None) -> None:
        self.shown = shown
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.current().canvas))
            if self.shown is None:
                return
            (picture, place), zoom = self.shown, SIDE / (2 * self.reach + 1)
            painter.translate(SIDE / 2, SIDE / 2)
            painter.drawImage(QRectF(place.topLeft() * zoom, place.size() * zoom), picture)
            ways = (QPointF(*way) for way in ((1, 0), (-1, 0), (0, 1), (0, -1)))
            hairs = [QLineF(way * (zoom / 2 + SIGHT[0]), way * (zoom / 2 + SIGHT[1])) for way in ways]
            for colour, width in (("black", 4), ("yellow", 2)):
                painter.setPen(QPen(QColor(colour), width))
                painter.drawLines(hairs)
