"""Shows for a moment what the last stroke changed on the image on screen."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QPainter

from treebrush.algorithms.data.arrays import Flags
from treebrush.gui.canvas.camera import Camera
from treebrush.gui.canvas.canvas import Canvas
from treebrush.gui.canvas.captions import draw_caption
from treebrush.gui.canvas.layers import Layer
from treebrush.gui.canvas.marks import draw_changes
from treebrush.gui.canvas.picture import Picture
from treebrush.gui.canvas.view import ViewInput
from treebrush.gui.requests import Result
from treebrush.gui.window import Window

SHOWN_MILLISECONDS = 1200


def install(window: Window) -> None:
    layer = ChangesLayer(window.canvas)
    window.canvas.layers.append(layer)
    tip = "After each stroke, light up for a moment the pixels whose class it changed"
    window.menus.add("View/layers", "Show what a stroke changed", "Shift+C", tip, layer.set_visible, checked=True)


@dataclass(frozen=True)
class Flash:
    picture: Picture
    share: float  # of the pixels in view


class ChangesLayer(Layer):
    """Compares the last full result before a stroke with the first one after it."""

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self.flash: Flash | None = None
        self._before: Result | None = None
        self._executor = self.session.tasks.executor(self._show)
        self._timer = QTimer(self, interval=SHOWN_MILLISECONDS, singleShot=True)
        self._timer.timeout.connect(self._hide)
        self.session.results.changed.connect(self._follow)
        self.session.drag_ended.connect(self._follow)
        self.session.image_changed.connect(self._hide)

    def draw(self, painter: QPainter, pane: int) -> None:
        if self.flash:
            self.flash.picture.draw(painter, self.canvas.camera)
            if not self.canvas.view.panes[pane]:
                painter.setClipping(False)
                share = f"{self.flash.share:.1%}" if self.flash.share >= 0.001 else "under 0.1%"
                draw_caption(painter, self.canvas.camera, f"Changed {share} of the view", Qt.AlignmentFlag.AlignTop)

    def _follow(self) -> None:
        session = self.session
        before, now = self._before, session.results.final
        if session.dragging:
            self._hide()
        elif not session.results.request:
            self._before = None
        elif now and now is not before:
            self._before = now
            if before and self.visible and _differ_by_strokes(before, now):
                camera = self.canvas.camera
                given = ViewInput(
                    now, camera.view, camera.magnification, camera.density, session.project, 0, None, None
                )
                self._executor.submit(partial(_flash, before, given, camera))

    def _show(self, flash: Flash | None) -> None:
        self.flash = flash
        self._timer.start()
        self.canvas.update()

    def _hide(self) -> None:
        self._executor.cancel()
        if self.flash:
            self.flash = None
            self.canvas.update()


def _differ_by_strokes(before: Result, now: Result) -> bool:
    old, new = before.request, now.request
    comparable = new.shows_same_as(old) and before.segmentation.region == now.segmentation.region
    return comparable and (old.entry.strokes, old.entry.accepted) != (new.entry.strokes, new.entry.accepted)


def _flash(before: Result, given: ViewInput, camera: Camera) -> Flash | None:
    request = given.result.request
    changed: Flags = given.crop(before.segmentation.mask) != given.crop(given.result.segmentation.mask)
    for entry in (request.entry, before.request.entry):  # what lies over the result has hidden the change
        if above := entry.overrides.get(request.plane):
            changed &= above.read(given.region)[: changed.shape[0], : changed.shape[1]] == 0
    if not changed.any():
        return None
    return Flash(given.picture(draw_changes(camera, changed, given.region)), float(np.mean(changed)))
