"""Uses the real window with mouse events, and takes its picture for the manual."""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import PIL.Image
from PySide6.QtCore import QEventLoop, QPoint, QSize, Qt, QTimer
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QLineEdit, QWidget
from scipy.interpolate import CubicSpline

from treebrush.gui.actions.changes import SHOWN_MILLISECONDS
from treebrush.gui.app import launch
from treebrush.gui.panels.status import Status
from treebrush.gui.window import FIRST_SIZE

FOLDER = Path(__file__).parent.parent / "docs" / "images"
LEFT, NO_KEYS = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
PATIENCE_SECONDS = 300
FRAME_MILLISECONDS = 60
PIXELS_PER_FRAME = 18

Point = tuple[float, float]  # (x, y) on the image


class Hand:
    """Uses the window as a person would."""

    def __init__(self) -> None:
        self.window = launch([])
        sys.excepthook = sys.__excepthook__  # the window would keep an error to itself
        self.window.setWindowState(Qt.WindowState.WindowNoState)
        self.window.activateWindow()
        self.resize(FIRST_SIZE)

    def resize(self, size: QSize) -> None:
        self.window.resize(size)
        self.settle()

    def settle(self, ready: Callable[[], object] = lambda: True) -> None:
        give_up = time.monotonic() + PATIENCE_SECONDS
        pause(FRAME_MILLISECONDS)
        while not (self.window.session.idle and ready()):
            if time.monotonic() > give_up:
                raise TimeoutError("The window did not come to rest.")
            pause(FRAME_MILLISECONDS)
        self.window.findChild(Status).refresh()

    def settle_objects(self) -> None:
        self.settle(lambda: self.window.session.analysis.current)

    def choose(self, *actions: str) -> None:
        for action in actions:
            self.window.menus.actions[action].trigger()
            self.settle()

    def put_away(self) -> None:
        """Without the question about unsaved work."""
        self.window.session.mark_saved(self.window.session.project)
        self.choose("Close")

    def press(self, panel: QWidget, name: str) -> None:
        QTest.mouseClick(next(b for b in panel.findChildren(QAbstractButton) if b.accessibleName() == name), LEFT)

    def type(self, field: QLineEdit, text: str) -> None:
        field.selectAll()
        QTest.keyClicks(field, text)
        QTest.keyClick(field, Qt.Key.Key_Return)

    def drag(self, points: list[Point], after_each: Callable[[], object] = QApplication.processEvents) -> None:
        handle, places = self.window.windowHandle(), [self._place(point) for point in points]
        QTest.mouseMove(handle, places[0])
        QTest.mousePress(handle, LEFT, NO_KEYS, places[0])
        for place in places:
            QTest.mouseMove(handle, place)
            after_each()
        QTest.mouseRelease(handle, LEFT, NO_KEYS, places[-1])

    def paint(self, key: str, points: list[Point], after_each: Callable[[], object]) -> None:
        if int(key) > len(self.window.session.project.classes):
            self.window.menus.actions["Add class"].trigger()
            self.window.canvas.setFocus()
        QTest.keyClick(self.window.windowHandle(), key)
        steps = round(np.hypot(*np.diff(points, axis=0).T).sum() / PIXELS_PER_FRAME)
        self.drag(CubicSpline(np.linspace(0, 1, len(points)), points)(np.linspace(0, 1, steps)).tolist(), after_each)

    def look(self, at: QWidget | None = None) -> PIL.Image.Image:
        seen = (at or self.window).grab().toImage().convertToFormat(QImage.Format.Format_RGB888)
        return PIL.Image.frombytes("RGB", seen.size().toTuple(), bytes(seen.bits()), "raw", "RGB", seen.bytesPerLine())

    def save(self, name: str, of: QWidget | None = None) -> None:
        self.settle()
        pause(SHOWN_MILLISECONDS)  # until what the last stroke changed is no longer lit
        with_palette(self.look(of)).save(FOLDER / name, optimize=True)

    def _place(self, point: Point) -> QPoint:
        canvas = self.window.canvas
        return canvas.mapTo(self.window, canvas.camera.to_pane((point[1], point[0]))).toPoint()


def with_palette(picture: PIL.Image.Image, colours: int = 256) -> PIL.Image.Image:
    """A third of the bytes, and no dithering to blur the lettering."""
    return picture.quantize(colours, PIL.Image.Quantize.MAXCOVERAGE, kmeans=3, dither=PIL.Image.Dither.NONE)


def pause(milliseconds: int) -> None:
    """Unlike QTest.qWait, an event loop lets go of the GIL."""
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()
