"""Points out the strokes on screen that contradict the others, and goes to each in turn."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from treebrush.algorithms.data.errors import InputError
from treebrush.gui.canvas.canvas import Canvas
from treebrush.gui.canvas.layers import Layer
from treebrush.gui.requests import Request
from treebrush.gui.window import Window
from treebrush.gui.words import shortened
from treebrush.gui.worker import Worker

if TYPE_CHECKING:
    from treebrush.algorithms.quality.contradictions import Contradiction

MOST = 8  # more marks would hide the image, and mean that the classes look alike
MARGIN, BADGE = 6, 16  # in screen pixels
COLOUR = "#ffc933"


def install(window: Window) -> None:
    layer = ContradictionLayer(window.canvas)
    window.canvas.layers.append(layer)
    tip = "Go to a stroke that looks like another class, by all your other strokes. Again, to the next"
    window.menus.add(
        "Analyse/next",
        "Show a doubtful stroke",
        "Shift+J",
        tip,
        layer.go,
        enabled=lambda: window.session.results.request,
    )


class ContradictionLayer(Layer):
    """They are looked for once the worker has nothing else to do."""

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self.found: list[Contradiction] = []
        self._told: list[Contradiction] = []
        self._asked: Request | None = None
        self._turn = -1
        self._executor = self.session.tasks.executor(self._take)
        for emitter in (self.session.results.busy_changed, self.session.drag_ended, self.session.image_changed):
            emitter.connect(self._follow)

    def go(self) -> None:
        if not self.found:
            self.session.message.emit("No stroke here is known to contradict the others")
            return
        self._turn = (self._turn + 1) % len(self.found)
        stroke, camera = self.found[self._turn], self.canvas.camera
        self.canvas.look_through(camera.around(stroke.region))
        self.session.message.emit(f"{self._words(stroke)}. Erase it if it is wrong; if it is right, paint more like it")

    def draw(self, painter: QPainter, pane: int) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for stroke in self.found if self.canvas.strokes_layer.visible else ():
            box = self.canvas.camera.rectangle(stroke.region).adjusted(-MARGIN, -MARGIN, MARGIN, MARGIN)
            painter.setBrush(Qt.BrushStyle.NoBrush)
            for pen in (QPen(QColor("black"), 3), QPen(QColor(COLOUR), 1.6, Qt.PenStyle.DashLine)):
                painter.setPen(pen)
                painter.drawRoundedRect(box, MARGIN, MARGIN)
            badge = QRectF(0, 0, BADGE, BADGE)
            badge.moveCenter(box.topRight())
            painter.setPen(QColor("black"))
            painter.setBrush(QColor(COLOUR))
            painter.drawEllipse(badge)
            painter.drawText(badge, Qt.AlignmentFlag.AlignCenter, "?")

    def _follow(self) -> None:
        session = self.session
        request = session.results.request
        if request is self._asked:
            return
        self._executor.cancel()
        if self.found:
            self.found = []
            self.canvas.update()
        self._asked = None
        if (
            request
            and session.results.final
            and request.strokes.tiles
            and not (session.results.busy or session.dragging)
        ):
            self._asked = request
            self._executor.submit(partial(_search, session.worker, request))

    def _take(self, found: list["Contradiction"]) -> None:
        news = [each for each in found if each not in self._told]
        self.found, self._told, self._turn = found, found, -1
        if news:
            self.session.message.emit(f"{self._words(news[0])}. Press Shift+J to see it")
        if found:
            self.canvas.update()

    def _words(self, stroke: "Contradiction") -> str:
        painted, other = (shortened(self.session.project.names.get(n, "")) for n in (stroke.painted, stroke.resembles))
        return f"A stroke of {painted} looks like {other}"


def _search(worker: Worker, request: Request) -> list["Contradiction"]:
    """What is accepted is left out: the user has judged it, and no tool changes it."""
    project, entry, plane = request.project, request.entry, request.plane
    try:
        found = worker.call(lambda workbench: workbench.contradictions(project, entry, plane), interruptible=True)
    except InputError:
        return []
    accepted = entry.accepted.get(plane)

    def is_stroke(each: "Contradiction") -> bool:
        own = request.strokes.read(each.region) == each.painted
        return bool((own & (accepted.read(each.region) == 0) if accepted else own).any())

    return list(filter(is_stroke, found))[:MOST]
