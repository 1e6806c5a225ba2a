"""The "paint here next" key: it goes to the largest uncertain area, and rings it."""

import math
from collections.abc import Callable

from PySide6.QtGui import QColor, QPainter, QPen

from treebrush.algorithms.data.region import Region
from treebrush.algorithms.quality.doubt import doubtful_areas, uncertainty
from treebrush.gui.canvas.canvas import Canvas
from treebrush.gui.canvas.layers import Layer
from treebrush.gui.requests import Result
from treebrush.gui.window import Window
from treebrush.project.editing.painting import Point

SEARCH_SIDE = 512
RING_RADIUS = 26

Place = tuple[Region, Point]  # an area's bounds, and its most doubtful pixel


def install(window: Window) -> None:
    pointer = NextStroke(window.canvas)
    window.canvas.layers.append(pointer)
    tip = "Go to the largest area where the result is unsure. Again, to the next largest"
    action = window.menus.add(
        "Analyse/next",
        "Paint here next",
        "N",
        tip,
        pointer.go,
        icon="target",
        enabled=lambda: window.session.results.request,
    )
    window.add_to_toolbar(action)


class NextStroke(Layer):
    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self.point: Point | None = None
        self._places: list[Place] = []
        self._turn = 0
        self._wanted = False  # the key was pressed before the full result was there
        self._strokes = self.session.strokes
        self._executor = self.session.tasks.executor(self._found)
        self.session.image_changed.connect(self._forget)
        self.session.project_changed.connect(self._follow_strokes)
        self.session.results.changed.connect(self._search)

    def go(self) -> None:
        if self._places:
            self._visit(self._turn + 1)
        else:
            self._wanted, self._strokes = True, self.session.strokes
            self._search()

    def draw(self, painter: QPainter, pane: int) -> None:
        if self.point:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for colour, width in (("black", 5), ("white", 2.5)):
                painter.setPen(QPen(QColor(colour), width))
                painter.drawEllipse(self.canvas.camera.to_pane(self.point), RING_RADIUS, RING_RADIUS)

    def _search(self) -> None:
        result = self.session.results.latest
        # All of a large view would take minutes, so there the part that is known has to do.
        if self._wanted and result and (self.session.results.final or result.tiled):
            self._wanted = False
            self._executor.submit(_finder(result))

    def _found(self, places: list[Place]) -> None:
        if self.session.dragging:  # the image must not jump under the brush
            return
        self._places = places
        if places:
            self._visit(0)
        else:
            self.session.message.emit("The result is sure everywhere. Paint wherever it is wrong")

    def _visit(self, turn: int) -> None:
        self._turn, camera = turn % len(self._places), self.canvas.camera
        bounds, self.point = self._places[self._turn]
        self.canvas.look_through(camera.around(bounds).showing(self.point, 2 * RING_RADIUS))
        self.session.message.emit(
            f"Uncertain area {self._turn + 1} of {len(self._places)}. Paint in the ring; Ctrl+0 shows the whole image"
        )

    def _follow_strokes(self) -> None:
        if (self._places or self._wanted or not self._executor.idle) and self.session.strokes != self._strokes:
            self._forget()

    def _forget(self) -> None:
        self._executor.cancel()
        self._places, self.point, self._wanted = [], None, False
        self.canvas.update()


def _finder(result: Result) -> Callable[[], list[Place]]:
    def find() -> list[Place]:
        found = result.segmentation
        stride = math.ceil(max(found.mask.shape) / SEARCH_SIDE)
        cells, pitch, y, x = (
            (slice(None, None, stride),) * 2,
            stride * found.region.step,
            found.region.top,
            found.region.left,
        )
        areas = doubtful_areas(uncertainty(found.posteriors[cells]) * (found.mask[cells] > 0))
        return [
            (
                Region(y + pitch * box.top, x + pitch * box.left, y + pitch * box.bottom, x + pitch * box.right),
                (y + pitch * row + 0.5, x + pitch * column + 0.5),
            )
            for box, (row, column) in ((area.bounds, area.peak) for area in areas)
        ]

    return find
