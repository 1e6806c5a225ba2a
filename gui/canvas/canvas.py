"""The widget that stacks the layers in one or more panes, and owns the camera and the view."""

from dataclasses import replace

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from treebrush.algorithms.data.region import Region
from treebrush.gui import theme
from treebrush.gui.canvas.camera import Camera
from treebrush.gui.canvas.captions import draw_caption, draw_colour_bar
from treebrush.gui.canvas.layers import ImageLayer, Layer, ResultLayer, StrokesLayer
from treebrush.gui.canvas.scale import ScaleLayer
from treebrush.gui.canvas.view import View
from treebrush.gui.session import Session


class Canvas(QWidget):
    """Only draws. `InteractiveCanvas` adds the mouse, the pen and the keys."""

    camera_moved = Signal()
    view_changed = Signal()
    theme_changed = Signal()
    restyled = Signal()  # a layer was shown or hidden, or the opacity has changed
    painted = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.camera = Camera()
        self.view = View()
        self.hint = ""
        self.overlays_hidden = False
        self._image = session.image
        self._fitting = True  # until the user zooms or pans, the image fits whatever size the canvas has
        session.image_changed.connect(self._follow_image)  # before the layers, which need the new camera
        self.image_layer = ImageLayer(self)
        self.result_layer = ResultLayer(self)
        self.strokes_layer = StrokesLayer(self)
        self.scale_layer = ScaleLayer(self)
        self.layers: list[Layer] = [self.result_layer, self.strokes_layer]
        self.restyled.connect(self.update)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(240, 160)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def set_view(self, view: View) -> None:
        self.view = view
        self._follow_size()
        self.view_changed.emit()

    def set_hint(self, hint: str) -> None:
        if hint != self.hint:
            self.hint = hint
            self.update()

    def hide_overlays(self, hidden: bool) -> None:
        self.overlays_hidden = hidden
        self.restyled.emit()

    def fit(self) -> None:
        self.look_through(self.camera.fitted())
        self._fitting = True

    def look_through(self, camera: Camera) -> None:
        self._fitting = False
        self._set_camera(camera)

    def _set_camera(self, camera: Camera) -> None:
        self.camera = camera
        self.session.results.set_view(camera.view)
        self.camera_moved.emit()
        self.update()

    def update_panes(self, area: QRectF) -> None:
        """Repaint an area of each pane, which costs far less than the whole."""
        if not area.isEmpty():
            area = area.adjusted(-2, -2, 2, 2) & QRectF(0, 0, self.camera.width, self.camera.height)
            for pane in range(len(self.view.panes)):
                self.update(area.translated(pane * self.camera.width, 0).toAlignedRect())

    def _follow_image(self) -> None:
        if (image := self.session.image) is not self._image:  # another plane keeps the camera
            self._image = image
            self.camera = replace(self.camera, shape=image.shape if image else (1, 1))
            self.fit()

    def _resized_camera(self) -> Camera:
        width = max(1, self.width() // len(self.view.panes))
        return replace(self.camera, width=width, height=self.height(), density=self.devicePixelRatioF())

    def _follow_size(self) -> None:
        self.camera = self._resized_camera()
        if self._fitting:
            self.fit()
        else:
            self.look_through(self.camera.panned(QPointF()))  # which keeps some of the image in a smaller pane

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._follow_size()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() in (QEvent.Type.PaletteChange, QEvent.Type.StyleChange):
            self.theme_changed.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.camera.density != self.devicePixelRatioF():  # moved to another screen
            self._follow_size()
        with QPainter(self) as painter:
            painter.fillRect(event.rect(), QColor(theme.current().canvas))
            for pane in range(len(self.view.panes) if self.session.image else 0):
                painter.save()
                painter.translate(pane * self.camera.width, 0)
                self._draw_pane(painter, pane)
                painter.restore()
        self.painted.emit()

    def _draw_pane(self, painter: QPainter, pane: int) -> None:
        camera = self.camera
        bounds = QRectF(0, 0, camera.width, camera.height)
        for layer in [self.image_layer, *([] if self.overlays_hidden else self.layers)]:
            if layer.visible:
                painter.save()
                painter.setClipRect((camera.rectangle(Region.whole(camera.shape)) & bounds).toRect())
                layer.draw(painter, pane)
                painter.restore()
        painter.setClipRect(bounds.toRect())
        if pane:
            painter.setPen(QColor(theme.current().faint))
            painter.drawLine(QPointF(0, 0), QPointF(0, camera.height))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self.draw_tool(painter)
        self._draw_captions(painter, pane)

    def draw_tool(self, painter: QPainter) -> None:
        """The tool's cursor and what it has drawn so far."""

    def _draw_captions(self, painter: QPainter, pane: int) -> None:
        session = self.session
        if self.scale_layer.visible and not self.overlays_hidden:
            self.scale_layer.draw(painter, pane)
        if self.hint and not pane:
            draw_caption(painter, self.camera, self.hint, Qt.AlignmentFlag.AlignBottom)
        if self.result_layer.shown and self.result_layer.visible and not self.overlays_hidden:
            if title := self.view.panes[pane]:
                draw_caption(painter, self.camera, title, Qt.AlignmentFlag.AlignTop)
            if bar := self.view.colour_bar(session.project.paint_class(session.current_class)):
                draw_colour_bar(painter, self.camera, bar)
