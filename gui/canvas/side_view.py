"""A volume from one side. It lies along an edge of the canvas, and shares the canvas's zoom and place."""

import math
from functools import partial

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QEnterEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QSinglePointEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QSizePolicy, QWidget

from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.section import Section
from treebrush.gui import theme
from treebrush.gui.canvas import side_pictures
from treebrush.gui.canvas.captions import draw_crosshair, draw_tag
from treebrush.gui.canvas.interaction import WHEEL_NOTCH, ZOOM_PER_NOTCH, InteractiveCanvas, by_fingers
from treebrush.gui.canvas.picture import Picture, colour_table
from treebrush.gui.canvas.tool import Pointer, Tool
from treebrush.gui.state.sides import SideResults
from treebrush.project.editing.painting import Point

LEAST_THICKNESS = 72
FIRST_SLICES = 128  # so many are read first, since each may have to come from disk
MOST_SLICES = 4096


class SideView(QWidget):
    """Its points are (slice, pixel along the section), with slices counted from the volume's first."""

    pointed = Signal(object)  # the point that the crosshair should move to

    def __init__(self, canvas: InteractiveCanvas, results: SideResults, axis: int) -> None:
        super().__init__()
        self.canvas, self.session, self.results, self.axis = canvas, (session := canvas.session), results, axis
        self.title = "XZ" if axis else "YZ"
        self.section: Section | None = None
        self.crosshair = 0  # the pixel along the section
        self.pictures: dict[str, Picture] = {}
        self._strokes: side_pictures.StrokesPicture | None = None
        self._middle = 0.0  # the slice in the middle, while not all fit
        self._pointer: Pointer | None = None
        self._painting: Tool | None = None
        self._panning_from: QPointF | None = None
        self._read: object = None
        self._finish: object = None
        tasks = session.tasks
        self._readers = tasks.executor(self._take_first), tasks.executor(partial(self._take, "image"))
        self._renderer = tasks.executor(partial(self._take, "result"))
        self.setAccessibleName(f"{self.title} side view")
        self.setMouseTracking(True)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(LEAST_THICKNESS, LEAST_THICKNESS)
        self.setCursor(Qt.CursorShape.CrossCursor)
        session.looks_changed.connect(self._read_image)
        session.project_changed.connect(self._follow_project)
        session.classes_changed.connect(self._recolour)
        for emitter in (results.changed, session.analysis.changed, canvas.view_changed):
            emitter.connect(self._render)
        canvas.camera_moved.connect(self._follow_camera)
        canvas.restyled.connect(self.update)

    def show_section(self, section: Section | None, crosshair: int = 0) -> None:
        before, self.section, self.crosshair = self.section, section, crosshair
        if (self.session.image, section, self.session.looks) != self._read:
            if not (before and section and (before.planes, before.along) == (section.planes, section.along)):
                self.pictures = {}
            self._read_image()
            self._recolour()
        self._follow_camera()

    # Where things lie

    @property
    def transform(self) -> QTransform:
        """From (pixel along the section, slice) to the widget's own coordinates."""
        camera = self.canvas.camera
        corner, pitch = camera.to_pane((0, 0)), camera.zoom * (self.section.spacing if self.section else 1)
        first = self._thickness / 2 - self._middle * pitch
        if self.axis:
            return QTransform(camera.zoom, 0, 0, pitch, corner.x(), first)
        return QTransform(0, camera.zoom, pitch, 0, first, corner.y())

    def point_at(self, position: QPointF) -> Point:
        point = self.transform.inverted()[0].map(position)
        return point.y(), point.x()

    @property
    def _thickness(self) -> int:
        return self.height() if self.axis else self.width()

    def _seen(self, section: Section) -> Region:
        box, whole = self.transform.inverted()[0].mapRect(QRectF(self.rect())), side_pictures.extent(section)
        top, left = max(0, math.floor(box.top())), max(whole.left, math.floor(box.left()))
        return Region(top, left, math.ceil(box.bottom()), math.ceil(box.right())).within((whole.bottom, whole.right))

    def _follow_camera(self) -> None:
        """Keep the view full of the volume and, unless the mouse is in it, the slice on screen in sight."""
        if section := self.section:
            depth, reach = len(section.planes), self._thickness / 2 / (self.canvas.camera.zoom * section.spacing)
            shown = self.session.plane - section.planes.start + 0.5
            if abs(shown - self._middle) > reach and not self._pointer:
                self._middle = shown
            self._middle = min(max(self._middle, reach), depth - reach) if 2 * reach < depth else depth / 2
            if self.canvas.view.outlined:
                self._render()
            self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._follow_camera()

    # The pictures

    def _read_image(self) -> None:
        image, section, looks = self._read = self.session.image, self.section, self.session.looks
        self._readers[1].cancel()
        if image and section:
            self._readers[0].submit(partial(side_pictures.image_picture, image, section, looks, FIRST_SLICES))
        else:
            self._readers[0].cancel()

    def _take_first(self, picture: Picture) -> None:
        self._take("image", picture)
        image, section, looks = self.session.image, self.section, self.session.looks
        if image and section and len(section.planes) > FIRST_SLICES and self._readers[0].idle:
            self._readers[1].submit(partial(side_pictures.image_picture, image, section, looks, MOST_SLICES))

    def _recolour(self) -> None:
        colours = colour_table(self.session.project.classes)
        self._strokes = side_pictures.StrokesPicture(self.section, colours) if self.section else None
        self._follow_project()
        self._render()

    def _follow_project(self) -> None:
        if self._strokes and (entry := self.session.entry):
            if self._strokes.follow(entry.strokes):
                self.update()
            if (finish := (entry.touch_ups, entry.accepted, entry.excluded)) != self._finish:
                self._finish = finish
                self._render()

    def _render(self) -> None:
        section, session, camera = self.section, self.session, self.canvas.camera
        now, result = session.snapshot, self.results.result(section) if section else None
        if not (section and now and result):
            self._renderer.cancel()
            self._take("result", None)
            return
        finish = partial(side_pictures.finished_mask, result, now, session.analysis.findings, session.results.as_batch)
        if self.canvas.view.outlined:
            sight = self._seen(section), camera.magnification, camera.density
            self._renderer.submit(lambda: side_pictures.outline_picture(finish(), section, now, *sight))
        else:
            background = session.analysis.background
            self._renderer.submit(lambda: side_pictures.mask_picture(finish(), section, now, background))

    def _take(self, name: str, picture: Picture | None) -> None:
        self.pictures.pop(name, None)
        if picture:
            self.pictures[name] = picture
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        canvas, section = self.canvas, self.section
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.current().canvas))
            if section is None:
                return
            overlays, transform = not canvas.overlays_hidden, self.transform
            seen = transform.inverted()[0].mapRect(QRectF(self.rect()))
            painter.setTransform(transform)
            for picture, visible, opacity in (
                (self.pictures.get("image"), True, 1.0),
                (self.pictures.get("result"), overlays and canvas.result_layer.visible, canvas.view.opacity),
                (self._strokes.picture if self._strokes else None, overlays and canvas.strokes_layer.visible, 1.0),
            ):
                if picture and visible:
                    painter.setOpacity(opacity)
                    picture.draw_in(painter, _rectangle(picture.region), seen)
            painter.resetTransform()
            painter.setOpacity(1)
            if overlays:
                centre = QPointF(self.crosshair + 0.5, self.session.plane - section.planes.start + 0.5)
                bounds = transform.mapRect(_rectangle(side_pictures.extent(section)) & seen)
                draw_crosshair(painter, transform.map(centre), bounds)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            draw_tag(painter, self.title)
            if self._pointer and self._panning_from is None and canvas.tool.paints_sections:
                slice_at, along = map(math.floor, self._pointer.point)
                canvas.tool.draw_ring(painter, transform.map(QPointF(along + 0.5, slice_at + 0.5)))

    # The mouse

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if not self.section or self._painting or self._panning_from is not None:
            return
        self.canvas.setFocus()
        tool, pointer = self.canvas.tool, self._track(event)
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.pointed.emit(pointer.point)
        elif event.button() != Qt.MouseButton.LeftButton or self.canvas.pans:
            self._panning_from = event.position()
        elif tool.paints_sections:
            self._painting = tool
            self.session.set_dragging(True)
            self.session.results.set_sketching(True)
            tool.press(pointer)
        else:
            self.pointed.emit(pointer.point)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not event.buttons():  # something else may have taken the release
            self._end_drag()
        pointer = self._track(event)
        if self._panning_from is not None:
            shift, self._panning_from = event.position() - self._panning_from, event.position()
            self._pan(shift)
        elif self._painting:
            self._painting.drag(pointer)
        elif event.buttons() and self.section:
            self.pointed.emit(pointer.point)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if not event.buttons():
            self._track(event)
            self._end_drag()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self._painting:
            return
        if by_fingers(event) and not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self._pan(QPointF(event.pixelDelta()))
            return
        slice_at, along = self._track(event).point
        self.canvas.look_through(self.canvas.camera.zoomed(ZOOM_PER_NOTCH ** (event.angleDelta().y() / WHEEL_NOTCH)))
        self._pan(event.position() - self.transform.map(QPointF(along, slice_at)))

    def enterEvent(self, event: QEnterEvent) -> None:
        self.canvas.enterEvent(event)  # which hears the keys that are held

    def leaveEvent(self, event: QEvent) -> None:
        if not self._painting:
            self._pointer = None
            self.update()

    def _track(self, event: QSinglePointEvent) -> Pointer:
        self._pointer = Pointer(self.point_at(event.position()), section=self.section)
        self.update()
        return self._pointer

    def _pan(self, shift: QPointF) -> None:
        self._middle -= self.point_at(shift)[0] - self.point_at(QPointF())[0]
        along = QPointF(shift.x(), 0) if self.axis else QPointF(0, shift.y())
        self.canvas.look_through(self.canvas.camera.panned(along))

    def _end_drag(self) -> None:
        tool, self._painting, self._panning_from = self._painting, None, None
        if tool and self._pointer:
            tool.release(self._pointer)
            self.session.results.set_sketching(False)
            self.session.set_dragging(False)


def _rectangle(region: Region) -> QRectF:
    return QRectF(region.left, region.top, region.right - region.left, region.bottom - region.top)
