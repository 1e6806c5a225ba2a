"""Redraws everything in docs/images, by using the real window with mouse events: python scripts/pictures.py

The animation is recorded in real time, so run this on an idle machine.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import PIL.Image
from PySide6.QtCore import QEventLoop, QPoint, QSettings, QSize, QStandardPaths, Qt, QTimer
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QLineEdit, QWidget
from scipy.interpolate import CubicSpline

from treebrush.gui.actions.changes import SHOWN_MILLISECONDS
from treebrush.gui.actions.opening import open_paths
from treebrush.gui.app import launch
from treebrush.gui.panels.measuring import MeasurePanel
from treebrush.gui.panels.sorting import SortPanel
from treebrush.gui.panels.status import Status
from treebrush.gui.panels.tuning_plots import TuningPlots
from treebrush.gui.window import FIRST_SIZE
from treebrush.resources.samples import SAMPLES

FOLDER = Path(__file__).parent.parent / "docs" / "images"
LEFT, NO_KEYS = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
PATIENCE_SECONDS = 300
FILM_SIZE = QSize(1060, 620)
FILM_COLOURS = 128
FRAME_MILLISECONDS = 60
LAST_FRAME_MILLISECONDS = 2500
PIXELS_PER_FRAME = 18

Point = tuple[float, float]  # (x, y) on the image
# The class's key, and the points that the stroke passes through.
TEXTURE_STROKES = [
    ("1", [(190, 50), (100, 110), (55, 240), (70, 420)]),
    ("2", [(340, 55), (430, 120), (460, 280), (420, 460)]),
    ("3", [(215, 275), (310, 280), (325, 350), (240, 395)]),
]
KINDS = {"Globule": [(81, 56), (148, 192), (357, 409)], "Needle": [(128, 58), (370, 132), (223, 224)]}


class Hand:
    """Uses the window as a person would."""

    def __init__(self) -> None:
        self.window = launch([])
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

    def look(self) -> PIL.Image.Image:
        seen = self.window.grab().toImage().convertToFormat(QImage.Format.Format_RGB888)
        return PIL.Image.frombytes("RGB", seen.size().toTuple(), bytes(seen.bits()), "raw", "RGB", seen.bytesPerLine())

    def save(self, name: str) -> None:
        self.settle()
        pause(SHOWN_MILLISECONDS)  # until what the last stroke changed is no longer lit
        self.look().save(FOLDER / name, optimize=True)

    def _place(self, point: Point) -> QPoint:
        canvas = self.window.canvas
        return canvas.mapTo(self.window, canvas.camera.to_pane((point[1], point[0]))).toPoint()


def pause(milliseconds: int) -> None:
    """Unlike QTest.qWait, an event loop lets go of the GIL."""
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def open_textures(hand: Hand) -> None:
    hand.put_away()
    open_paths(hand.window, [SAMPLES[1].image])
    hand.settle()


def tutorial(hand: Hand) -> None:
    open_textures(hand)
    for stroke, name in zip(TEXTURE_STROKES, (None, "two-strokes.png", "three-strokes.png"), strict=True):
        hand.paint(*stroke, QApplication.processEvents)
        if name:
            hand.save(name)
    hand.put_away()
    hand.save("empty.png")


def film(hand: Hand) -> None:
    hand.choose("Right panel")
    hand.resize(FILM_SIZE)
    open_textures(hand)
    frames, times = [], []

    def shoot() -> None:
        pause(FRAME_MILLISECONDS)
        times.append(time.monotonic())
        frames.append(hand.look())

    for stroke in TEXTURE_STROKES:
        hand.paint(*stroke, shoot)
        for _ in range(5):
            shoot()
    hand.settle()
    shoot()
    pause(SHOWN_MILLISECONDS)
    shoot()
    # One palette and no dithering, so that a frame stores only the pixels that changed.
    palette = PIL.Image.fromarray(np.vstack(frames[:: len(frames) // 4] + frames[-1:]))
    palette = palette.quantize(FILM_COLOURS, PIL.Image.Quantize.MAXCOVERAGE, kmeans=3)
    first, *rest = (frame.quantize(palette=palette, dither=PIL.Image.Dither.NONE) for frame in frames)
    durations = [*(np.diff(times) * 1000).round(-1).tolist(), LAST_FRAME_MILLISECONDS]
    first.save(FOLDER / "painting.gif", save_all=True, append_images=rest, duration=durations, loop=0, optimize=True)
    hand.resize(FIRST_SIZE)
    hand.choose("Right panel")


def views(hand: Hand) -> None:
    hand.put_away()
    hand.choose("Tissue")
    hand.save("window.png")
    hand.choose("Dark", "Textures", "Effect of smoothing")
    hand.save("window-dark.png")
    hand.choose("Light", "Mask")
    plots = hand.window.findChild(TuningPlots)
    hand.window.bring_forward(plots)
    hand.settle(lambda: plots.up_to_date)
    hand.save("tuning.png")


def objects(hand: Hand) -> None:
    hand.choose("Alloy", "Strokes", "Classify objects")
    panel = hand.window.findChild(SortPanel)
    for name, examples in KINDS.items():
        hand.press(panel, "Add kind")
        for example in examples:
            hand.settle_objects()
            hand.drag([example])
        hand.settle_objects()
        hand.press(panel, "Rename kind")
        hand.type(next(field for field in panel.kinds.findChildren(QLineEdit) if field.isVisible()), name)
        hand.settle_objects()
    hand.save("sort.png")
    hand.choose("Outlines", "Measure", "Exclude")
    hand.drag([(-5, 470), (250, 490), (517, 517)])
    hand.type(hand.window.findChild(MeasurePanel).findChild(QLineEdit), "0.05")
    hand.choose("Pick")
    hand.settle_objects()
    hand.drag(KINDS["Globule"][1:2])
    hand.settle_objects()
    hand.save("measure.png")


def main() -> None:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    FOLDER.mkdir(exist_ok=True)
    # Away from the user's own layout, recent projects and recovery files.
    with tempfile.TemporaryDirectory() as home:
        os.environ["XDG_DATA_HOME"] = home
        QStandardPaths.setTestModeEnabled(sys.platform != "linux")
        QSettings.setDefaultFormat(QSettings.Format.IniFormat)
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, home)
        hand = Hand()
        try:
            hand.choose("Light")
            for scene in (tutorial, film, views, objects):
                scene(hand)
        finally:
            hand.window.close_unasked()


if __name__ == "__main__":
    main()
