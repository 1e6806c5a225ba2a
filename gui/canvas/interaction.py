"""Turns the mouse, the pen, the wheel and held keys into zooming, panning and calls to the tool."""

from dataclasses import replace

from PySide6.QtCore import QEvent, QObject, QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QEnterEvent,
    QFocusEvent,
    QInputDevice,
    QKeyEvent,
    QMouseEvent,
    QNativeGestureEvent,
    QPainter,
    QPointingDevice,
    QSinglePointEvent,
    QTabletEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QApplication, QLineEdit

from treebrush.gui.canvas.camera import Camera
from treebrush.gui.canvas.canvas import Canvas
from treebrush.gui.canvas.tool import Pointer, Tool
from treebrush.gui.canvas.view import View
from treebrush.gui.session import Session

Button = Qt.MouseButton
ZOOM_PER_NOTCH = 1.25
WHEEL_NOTCH = 120
NON_LATIN_KEYS = range(0x100, Qt.Key.Key_Escape)


class InteractiveCanvas(Canvas):
    hovered = Signal(object)  # the (y, x) under the pointer, or None
    tool_changed = Signal()
    key_released = Signal(object)  # its code, or None when the canvas can no longer tell

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.tool = Tool(self)
        self.pointer: Pointer | None = None
        self._drag: tuple[Button, int] | None = None  # the button held, and the pane it went down in
        self._panning_from: QPointF | None = None
        self._corner = QPoint()  # the canvas's, in the window, as the drag last knew it
        self._size_is_due = False
        self._last_tap = (0, QPointF())  # of a pen: its time in milliseconds, and its place
        self._space_held = False
        self.setMouseTracking(True)
        self.setTabletTracking(True)
        self.installEventFilter(self)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)

    @property
    def pans(self) -> bool:
        """Whether a drag would now move the image."""
        return self._space_held or self.tool.pans

    def set_tool(self, tool: Tool) -> None:
        self._abandon()
        self.tool = tool
        self._show_cursor()
        self.tool_changed.emit()

    def set_view(self, view: View) -> None:
        if len(view.panes) != len(self.view.panes):
            self._end_drag()
        super().set_view(view)

    def look_through(self, camera: Camera) -> None:
        """Under a tool that is down it may only zoom about the pointer, or the next move would draw a streak."""
        if self._drag and self._panning_from is None and self.pointer:
            point = self.pointer.point
            if (camera.to_pane(point) - self.camera.to_pane(point)).manhattanLength() > 1:
                self._size_is_due = True  # so that Fit follows the stroke
                return
        super().look_through(camera)

    def _follow_image(self) -> None:
        self._set_drag(None)
        super()._follow_image()
        self._abandon()

    def _set_drag(self, drag: tuple[Button, int] | None) -> None:
        self._drag, self._panning_from = drag, None
        self.session.set_dragging(drag is not None)

    def _abandon(self) -> None:
        self.tool.cancel()
        self._set_drag(None)
        self._show_cursor()
        self._catch_up_with_size()

    def _follow_size(self) -> None:
        """If a bar comes or goes during a drag, the image stays under the brush until that is lifted."""
        if not self._drag:
            super()._follow_size()
            return
        camera, corner = self._resized_camera(), self.mapTo(self.window(), QPoint())
        middle = QPointF(camera.width / 2 + self._drag[1] * (camera.width - self.camera.width), camera.height / 2)
        self._set_camera(replace(camera, centre=self.camera.to_image(middle + QPointF(corner - self._corner))))
        self._corner, self._size_is_due = corner, True

    def _catch_up_with_size(self) -> None:
        if self._size_is_due:
            self._size_is_due = False
            self._follow_size()

    def draw_tool(self, painter: QPainter) -> None:
        painter.save()
        self.tool.draw(painter, None if self._panning_from is not None or self._space_held else self.pointer)
        painter.restore()

    # The mouse and the pen

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._press(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._move(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._release(event)

    def mouseDoubleClickEvent(self, event: QSinglePointEvent) -> None:
        if self._space_held or event.button() != Button.LeftButton or not self.tool.double_click():
            self._press(event)

    def tabletEvent(self, event: QTabletEvent) -> None:
        handlers = {QEvent.Type.TabletPress: self._tap, QEvent.Type.TabletRelease: self._release}
        handlers.get(event.type(), self._move)(event)
        event.accept()  # or Qt would send it again as a mouse event

    def _tap(self, event: QSinglePointEvent) -> None:
        """Qt makes double clicks of mouse events only."""
        (then, there), now, here = self._last_tap, event.timestamp(), event.position()
        self._last_tap, hints = (now, here), QApplication.styleHints()
        near = (here - there).manhattanLength() <= hints.touchDoubleTapDistance()
        if near and 0 < now - then <= hints.mouseDoubleClickInterval():
            self.mouseDoubleClickEvent(event)
        else:
            self._press(event)

    def _press(self, event: QSinglePointEvent) -> None:
        if not self.session.image or (self._drag and self._drag[0] != event.button()):
            return
        self.setFocus()
        self._set_drag((event.button(), self._pane_at(event.position())))
        self._corner = self.mapTo(self.window(), QPoint())
        pointer = self._track(event)
        if self.pans or event.button() != Button.LeftButton:
            self._panning_from = event.position()
            self._show_cursor()
        else:
            self.tool.press(pointer)

    def _move(self, event: QSinglePointEvent) -> None:
        if self._drag and not event.buttons() & self._drag[0]:  # something else took the release
            self._end_drag()
        if self._panning_from is not None:
            self.look_through(self.camera.panned(event.position() - self._panning_from))
            self._panning_from = event.position()
        pointer = self._track(event)
        if self._drag and self._panning_from is None:
            self.tool.drag(pointer)

    def _release(self, event: QSinglePointEvent) -> None:
        if self._drag and self._drag[0] == event.button():
            self._track(event)
            self._end_drag()

    def _end_drag(self) -> None:
        if not self._drag:
            return
        was_panning = self._panning_from is not None
        self._set_drag(None)
        if was_panning:
            self._show_cursor()
        elif self.pointer:
            self.tool.release(self.pointer)
        self._catch_up_with_size()

    def _track(self, event: QSinglePointEvent) -> Pointer:
        if self._drag and self._corner != self.mapTo(self.window(), QPoint()):  # Qt tells only the parent that moved
            self._follow_size()
        pen = isinstance(event, QTabletEvent)
        pointer = Pointer(
            self.camera.to_image(self._in_pane(event.position())),
            event.pressure() if isinstance(event, QTabletEvent) and event.pressure() else None,
            pen and event.pointerType() == QPointingDevice.PointerType.Eraser,
        )
        self._set_pointer(pointer)
        return pointer

    def _set_pointer(self, pointer: Pointer | None) -> None:
        for each in (self.pointer, pointer):
            self.update_panes(self.tool.extent(each) if each else QRectF())
        self.pointer = pointer
        self.hovered.emit(pointer and pointer.point)

    def _pane_at(self, position: QPointF) -> int:
        return min(len(self.view.panes) - 1, max(0, int(position.x() // self.camera.width)))

    def _in_pane(self, position: QPointF) -> QPointF:
        pane = self._drag[1] if self._drag else self._pane_at(position)
        return position - QPointF(pane * self.camera.width, 0)

    def enterEvent(self, event: QEnterEvent) -> None:
        # Space must pan as soon as the mouse is here, but a name being typed keeps the keyboard.
        if not isinstance(QApplication.focusWidget(), QLineEdit):
            self.setFocus()

    def leaveEvent(self, event: QEvent) -> None:
        if not self._drag:
            self._set_pointer(None)

    # Zooming

    def wheelEvent(self, event: QWheelEvent) -> None:
        """A wheel zooms. Two fingers on a touchpad pan, or zoom with Ctrl."""
        if by_fingers(event) and not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.look_through(self.camera.panned(QPointF(event.pixelDelta())))
        else:
            self._zoom_at(event.position(), ZOOM_PER_NOTCH ** (event.angleDelta().y() / WHEEL_NOTCH))
        self._track(event)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Not `event`: PySide may crash on an exception in a handler that is called through `super().event`."""
        if isinstance(event, QNativeGestureEvent) and event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture:
            # Qt hands a gesture on with its position still in the window's coordinates.
            self._zoom_at(self.mapFromGlobal(event.globalPosition()), 1 + event.value())
            return True
        return False

    def _zoom_at(self, position: QPointF, factor: float) -> None:
        self.look_through(self.camera.zoomed(factor, self._in_pane(position)))

    # Keys that are held, and those that a tool takes

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space:
            self._hold_space(True)
        elif not self.tool.key_pressed(event.key()):
            event.ignore()

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if not event.isAutoRepeat():
            if event.key() == Qt.Key.Key_Space:
                self._hold_space(False)
            # A Latin shortcut fires on a Russian or Greek layout too, but its release names the local letter.
            self.key_released.emit(None if event.key() in NON_LATIN_KEYS else event.key())

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._end_drag()
        self._hold_space(False)
        self.key_released.emit(None)

    def _hold_space(self, held: bool) -> None:
        if held != self._space_held:
            self._space_held = held
            self._show_cursor()

    def _show_cursor(self) -> None:
        if self._panning_from is not None:
            self.setCursor(Qt.CursorShape.ClosedHandCursor)
        else:
            self.setCursor(Qt.CursorShape.OpenHandCursor if self._space_held else self.tool.cursor)
        self.update()


def by_fingers(event: QWheelEvent) -> bool:
    """X11 gives no phases. On macOS a wheel may share the trackpad's device, and gives pixels too."""
    if event.phase() != Qt.ScrollPhase.NoScrollPhase:
        return True
    touchpad = event.deviceType() == QInputDevice.DeviceType.TouchPad
    return touchpad and not event.pixelDelta().isNull() and QApplication.platformName() != "cocoa"
