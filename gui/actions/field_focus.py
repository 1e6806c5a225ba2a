"""Keeps the keyboard out of the number and text fields until the user asks, as they would swallow the class keys."""

from typing import cast

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QFocusEvent, QKeyEvent
from PySide6.QtWidgets import QAbstractSpinBox, QApplication, QLineEdit, QWidget

from treebrush.gui.window import Window

TAB_KEYS = Qt.Key.Key_Tab, Qt.Key.Key_Backtab
ENTER_KEYS = Qt.Key.Key_Return, Qt.Key.Key_Enter
TAB_REASONS = Qt.FocusReason.TabFocusReason, Qt.FocusReason.BacktabFocusReason


def install(window: Window) -> None:
    """After every feature that adds a field."""
    FieldFocus(window)


class FieldFocus(QObject):
    """Qt hands the focus on whenever a tab changes, and as if by Tab when its holder is hidden or disabled."""

    def __init__(self, window: Window) -> None:
        super().__init__(window)
        self._window, self._tab_pressed = window, False
        # A name that is being edited in a list is none of these: its list takes Enter.
        self._fields: list[QObject] = [*window.findChildren(QAbstractSpinBox), *window.findChildren(QLineEdit)]
        for field in self._fields:
            field.installEventFilter(self)
        cast(QApplication, QApplication.instance()).focusChanged.connect(self._watch)
        window.tabs.currentChanged.connect(self._tab_changed)

    def eventFilter(self, control: QObject, event: QEvent) -> bool:
        kind, is_field = event.type(), isinstance(control, QAbstractSpinBox | QLineEdit)
        if isinstance(event, QKeyEvent):
            self._tab_pressed = kind == QEvent.Type.KeyPress and event.key() in TAB_KEYS
            if kind == QEvent.Type.KeyPress and event.key() in ENTER_KEYS and control in self._fields:
                self._leave(control)
        elif isinstance(event, QFocusEvent) and event.gotFocus() and is_field:
            if event.reason() in TAB_REASONS and not self._tab_pressed:
                self._leave(control)
        elif isinstance(control, QAbstractSpinBox) and kind == QEvent.Type.MouseButtonRelease:
            self._leave(control)  # the click was on an arrow, as its text takes its own
        return False

    def _tab_changed(self) -> None:
        if isinstance(field := self._window.focusWidget(), QAbstractSpinBox | QLineEdit):
            self._leave(field)

    def _watch(self, before: QWidget | None, focused: QWidget | None) -> None:
        self._tab_pressed = False
        if focused and focused.window() is self._window:
            focused.installEventFilter(self)

    def _leave(self, field: QObject) -> None:
        """Once Qt is done with the event."""
        canvas = self._window.canvas
        QTimer.singleShot(0, field, lambda: canvas.setFocus() if self._window.focusWidget() is field else None)
