"""Coloured pixels with their place on the image."""

import math
from collections.abc import Iterable

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage, QPainter

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.strokes import HIGHEST_CLASS
from treebrush.gui.canvas.camera import Camera
from treebrush.project.project import PaintClass


class Picture:
    """`pixels` are (h, w) premultiplied 0xAARRGGBB, stretched over `region`. Any thread may make one."""

    def __init__(self, region: Region, pixels: Array, opaque: bool = False) -> None:
        self.region = region
        self.pixels = np.ascontiguousarray(pixels, np.uint32)
        self._format = QImage.Format.Format_RGB32 if opaque else QImage.Format.Format_ARGB32_Premultiplied

    def draw(self, painter: QPainter, camera: Camera) -> None:
        self.draw_in(painter, camera.rectangle(self.region), QRectF(0, 0, camera.width, camera.height))

    def draw_in(self, painter: QPainter, whole: QRectF, pane: QRectF) -> None:
        """Stretch it over `whole`, of which only `pane` is in sight."""
        height, width = self.pixels.shape
        seen = whole.intersected(pane)
        if seen.isEmpty() or not self.pixels.size:
            return
        # Qt scales in fixed point, which overflows far outside the pane: give it only the pixels in sight.
        across, down = whole.width() / width, whole.height() / height
        left, top = int((seen.left() - whole.left()) / across), int((seen.top() - whole.top()) / down)
        columns = min(width, math.ceil((seen.right() - whole.left()) / across)) - left
        rows = min(height, math.ceil((seen.bottom() - whole.top()) / down)) - top
        painter.drawImage(
            QRectF(whole.left() + left * across, whole.top() + top * down, columns * across, rows * down),
            QImage(self.pixels.data, width, height, 4 * width, self._format),
            QRectF(left, top, columns, rows),
        )


def argb(colour: str) -> int:
    return 0xFF000000 | int(colour.removeprefix("#"), 16)


def colour_table(classes: Iterable[PaintClass]) -> Array:
    """Each class number's colour; clear for 0 and for hidden classes."""
    table = np.zeros(HIGHEST_CLASS + 1, np.uint32)
    for each in classes:
        table[each.number] = argb(each.colour) if each.visible else 0
    return table
