"""The scale bar on the canvas."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QPainter

from treebrush.formats.image import PixelSize
from treebrush.gui.canvas.captions import draw_scale_bar
from treebrush.gui.canvas.layers import Layer

if TYPE_CHECKING:
    from treebrush.gui.canvas.canvas import Canvas


class ScaleLayer(Layer):
    """It goes by the pixel size in which the image is measured."""

    def __init__(self, canvas: "Canvas") -> None:
        super().__init__(canvas)
        self.size: PixelSize | None = None
        self._inputs: object = None
        self._executor = self.session.tasks.executor(self._take, lambda error: None)  # the result tells of errors
        self.session.image_changed.connect(self._follow)
        self.session.project_changed.connect(self._follow)

    def draw(self, painter: QPainter, pane: int) -> None:
        draw_scale_bar(painter, self.canvas.camera, self.size)

    def _follow(self) -> None:
        if not (now := self.session.snapshot):
            return
        size = now.entry.calibrated(now.image).pixel_size
        typed = [(each.id, each.pixel_size) for each in now.project.images if each.strokes and each.pixel_size]
        if (inputs := (now.entry.id, size, typed)) == self._inputs:
            return
        self._inputs = inputs
        self._executor.cancel()
        # A size that was typed for a painted image may have disproved what this file states.
        in_doubt = size and typed and not now.entry.pixel_size
        self._take(None if in_doubt else size)
        if in_doubt:
            self._executor.submit(partial(self.session.workbench.pixel_size, now.project, now.entry))

    def _take(self, size: PixelSize | None) -> None:
        self.size = size
        self.canvas.update()
