"""What the canvas draws, from the bottom up: the image, the result, the strokes."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QObject, QRectF, Signal
from PySide6.QtGui import QColor, QPainter, QPixmap

from treebrush.algorithms.compute.memo import Memo
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.strokes import TILE, Strokes
from treebrush.formats.composite import ChannelLook, composite
from treebrush.formats.image import Image
from treebrush.gui import theme
from treebrush.gui.canvas.finishing import finished_result
from treebrush.gui.canvas.picture import Picture, colour_table
from treebrush.gui.canvas.view import View, ViewInput
from treebrush.gui.requests import Result
from treebrush.project.results.finishing import Finish

if TYPE_CHECKING:
    from treebrush.gui.canvas.canvas import Canvas

OVERVIEW_SIDE = 512


class Layer(QObject):
    """Append one to `canvas.layers`. It draws in a pane's coordinates, clipped to the image; see `canvas.camera`."""

    def __init__(self, canvas: "Canvas") -> None:
        super().__init__(canvas)
        self.canvas, self.session = canvas, canvas.session
        self.visible = True

    def set_visible(self, visible: bool) -> None:
        self.visible = visible
        self.canvas.restyled.emit()

    def draw(self, painter: QPainter, pane: int) -> None:
        raise NotImplementedError


class ImageLayer(Layer):
    """The view is read on an executor, since it may lie on disk. Until it comes, a small overview fills in."""

    def __init__(self, canvas: "Canvas") -> None:
        super().__init__(canvas)
        self._image: Image | None = None
        self._pictures: dict[str, Picture] = {}
        self._scaled: QPixmap | None = None  # smooth scaling is too slow to repeat under a moving brush
        self._executors = {
            name: self.session.tasks.executor(partial(self._take, name)) for name in ("overview", "view")
        }
        self.session.image_changed.connect(self._follow_image)
        self.session.looks_changed.connect(self._follow_image)
        canvas.camera_moved.connect(self._read_view)
        canvas.theme_changed.connect(self._read_view)

    @property
    def sharp(self) -> bool:
        """Whether the view has been read at the screen's resolution."""
        return "view" in self._pictures and self._pictures["view"].region == self.canvas.camera.view

    def draw(self, painter: QPainter, pane: int) -> None:
        camera = self.canvas.camera
        if self._scaled is None:
            self._scaled = QPixmap(round(camera.width * camera.density), round(camera.height * camera.density))
            self._scaled.setDevicePixelRatio(camera.density)
            self._scaled.fill(QColor(theme.current().canvas))
            with QPainter(self._scaled) as scaler:
                if overview := self._pictures.get("overview"):
                    overview.draw(scaler, camera)
                if view := self._pictures.get("view"):
                    scaler.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, camera.magnification < 2)
                    view.draw(scaler, camera)
        painter.drawPixmap(0, 0, self._scaled)

    def _follow_image(self) -> None:
        image = self.session.image
        if image is not self._image:
            self._image, self._pictures = image, {}
            for executor in self._executors.values():
                executor.cancel()
        if image:
            self._read_view()
            self._read("overview", Region.whole(image.shape, -(-max(image.shape) // OVERVIEW_SIDE)))

    def _read_view(self) -> None:
        self._scaled = None
        self._read("view", self.canvas.camera.view)

    def _read(self, name: str, region: Region) -> None:
        if image := self.session.image:
            self._executors[name].submit(partial(_image_picture, image, self.session.plane, region, self.session.looks))

    def _take(self, name: str, picture: Picture) -> None:
        self._pictures[name], self._scaled = picture, None
        self.canvas.update()


def _image_picture(image: Image, plane: int, region: Region, looks: tuple[ChannelLook, ...]) -> Picture:
    return Picture(region, composite(image.read(region, plane), looks), opaque=True)


@dataclass(frozen=True)
class Rendered:
    result: Result  # as the worker gave it
    finished: Result  # as the view got it
    view: View
    pictures: list[Picture]


def _render(view: View, given: ViewInput, memo: Memo) -> Rendered:
    finished = finished_result(given.result, given.project, given.findings, memo)
    return Rendered(given.result, finished, view, view.render(replace(given, result=finished)))


class ResultLayer(Layer):
    """The current view of the result. It is coloured on an executor, so a busy worker does not hold up panning."""

    rendered = Signal()

    def __init__(self, canvas: "Canvas") -> None:
        super().__init__(canvas)
        session = self.session
        self.shown: Rendered | None = None
        self._extras: object = None
        self._executor, self._memo = session.tasks.executor(self._take), Memo()  # only the executor uses the memo
        for emitter in (session.results.changed, session.classes_changed, session.class_chosen):
            emitter.connect(self._refresh)
        for emitter in (session.project_changed, session.analysis.changed):
            emitter.connect(self._follow_extras)
        canvas.camera_moved.connect(self._refresh)
        canvas.view_changed.connect(self._refresh)

    def _follow_extras(self) -> None:
        """Render again if something other than the result has changed that a view shows."""
        session, entry = self.session, self.session.entry
        extras = entry and (session.truth, Finish.of(session.project, entry), session.analysis.findings)
        if (extras, session.analysis.background) != self._extras:
            self._extras = extras, session.analysis.background
            self._refresh()

    def _refresh(self) -> None:
        session, camera = self.session, self.canvas.camera
        if result := session.results.latest:
            work = session.project, session.current_class, session.truth, session.analysis.findings
            given = ViewInput(
                result, camera.view, camera.magnification, camera.density, *work, session.analysis.background
            )
            self._executor.submit(partial(_render, self.canvas.view, given, self._memo))
        else:
            self._executor.cancel()
            self._take(None)

    def draw(self, painter: QPainter, pane: int) -> None:
        if self.shown and pane < len(self.shown.pictures):
            painter.setOpacity(self.shown.view.opacity)
            self.shown.pictures[pane].draw(painter, self.canvas.camera)

    def _take(self, rendered: Rendered | None) -> None:
        self.shown = rendered
        self.rendered.emit()
        self.canvas.update()


class StrokesLayer(Layer):
    """Drawn on the GUI thread, so that paint appears under the brush at once. Only changed tiles are recoloured."""

    def __init__(self, canvas: "Canvas") -> None:
        super().__init__(canvas)
        self._picture: Picture | None = None
        self._drawn = Strokes((0, 0))
        self._colours = colour_table(self.session.project.classes)
        self.session.project_changed.connect(self._follow_strokes)
        self.session.classes_changed.connect(self._recolour)
        self.session.image_changed.connect(self._recolour)

    def draw(self, painter: QPainter, pane: int) -> None:
        view = self.canvas.camera.view
        if self._picture is None or self._picture.region != view:
            self._picture, self._drawn = Picture(view, np.zeros(view.shape, np.uint32)), Strokes((0, 0))
            self._colour_changed_tiles(self._picture)
        if self._drawn.tiles:
            self._picture.draw(painter, self.canvas.camera)

    def _recolour(self) -> None:
        self._colours, self._picture = colour_table(self.session.project.classes), None
        self.canvas.update()

    def _follow_strokes(self) -> None:
        if self._picture:
            changed = QRectF()
            for part in self._colour_changed_tiles(self._picture):
                changed |= self.canvas.camera.rectangle(part)
            self.canvas.update_panes(changed)

    def _colour_changed_tiles(self, picture: Picture) -> list[Region]:
        old, self._drawn = self._drawn.tiles, self.session.strokes
        new, view, step = self._drawn.tiles, picture.region, picture.region.step
        parts = []
        for y, x in old.keys() | new.keys():
            tile = new.get((y, x))
            if tile is old.get((y, x)):
                continue
            row, column = max(0, -((view.top - y) // step)), max(0, -((view.left - x) // step))
            bottom, right = min(y + TILE, view.bottom), min(x + TILE, view.right)
            part = Region(view.top + row * step, view.left + column * step, bottom, right, step)
            rows, columns = part.shape
            if rows and columns:
                labels = tile.labels[part.top - y : bottom - y : step, part.left - x : right - x : step] if tile else 0
                picture.pixels[row : row + rows, column : column + columns] = self._colours.take(labels)
                parts.append(part)
        return parts
