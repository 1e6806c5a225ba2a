"""The menu bar. Plugins add their actions to named groups, so the plugins' order does not matter."""

from collections.abc import Callable, Sequence
from typing import cast

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QAbstractSpinBox, QApplication, QLineEdit, QMainWindow, QMenu, QWidget

from treebrush.gui import theme
from treebrush.gui.widgets.controls import plain_tip

Keys = str | Sequence[str]

DELETING = (Qt.Key.Key_Delete, Qt.Key.Key_Backspace)

# A menu or a group that is not listed here goes at the end. A menu shows once it has an action.
MENUS = {
    "&File": ("open", "save", "import", "export", "quit"),
    "&Edit": ("history", "strokes", "accept", "settings"),
    "&Classes": ("edit", "choose"),
    "&Tools": ("tools", "size"),
    "&Image": (),
    "&Analyse": (),
    "&View": ("views", "layers", "zoom", "window"),
    "&Help": (),
}


class Menus(QObject):
    def __init__(self, window: QMainWindow) -> None:
        super().__init__(window)
        self._window = window
        self._menus: dict[str, QMenu] = {}
        self._group_ends: dict[str, QAction] = {}
        self._conditions: dict[QAction, Callable[[], object]] = {}
        self.actions: dict[str, QAction] = {}  # by their first text, without "&" and "…"
        for title, groups in MENUS.items():
            name = title.replace("&", "")
            self._menus[name] = window.menuBar().addMenu(title)
            self._menus[name].menuAction().setVisible(False)
            self._group_ends |= {f"{name}/{group}": self._menus[name].addSeparator() for group in groups}
        cast(QApplication, QApplication.instance()).focusChanged.connect(self._watch_field)

    def add(
        self,
        place: str | QMenu,
        text: str,
        keys: Keys,
        tip: str,
        slot: Callable[..., object],
        *,
        icon: str = "",
        enabled: Callable[[], object] | None = None,
        checked: bool | None = None,
    ) -> QAction:
        """An action at `place`: "Menu/group", or a submenu.

        `enabled` is asked after each change of the session. With `checked`, `slot` gets the new state.
        """
        action = QAction(text, self)
        action.setShortcuts([QKeySequence(key) for key in ([keys] if isinstance(keys, str) else keys) if key])
        shown_key = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        action.setToolTip(plain_tip(f"{tip} ({shown_key})" if shown_key else tip))
        action.setIconText(text.replace("&", "").removesuffix("…"))
        action.setCheckable(checked is not None)
        action.setChecked(bool(checked))
        action.setAutoRepeat(checked is None)  # or a held key would flicker a switch, and restart a tool in mid-drag
        action.triggered.connect(lambda: slot(action.isChecked()) if action.isCheckable() else slot())
        if icon:
            theme.set_icon(action, icon)
        if enabled:
            self._conditions[action] = enabled
            action.setEnabled(bool(enabled()))
        self.actions[action.iconText()] = action
        self._insert(place, action)
        return action

    def submenu(self, place: str, title: str) -> QMenu:
        menu = QMenu(title, self._window)
        self._insert(place, menu.menuAction())
        return menu

    def refresh(self) -> None:
        for action, enabled in self._conditions.items():
            action.setEnabled(bool(enabled()))

    def _watch_field(self, before: QWidget | None, focused: QWidget | None) -> None:
        if isinstance(focused, QLineEdit | QAbstractSpinBox):
            focused.installEventFilter(self)

    def eventFilter(self, field: QObject, event: QEvent) -> bool:
        """A text field would leave Ctrl+Del and its like to the menus, where they delete a class."""
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride and event.key() in DELETING:
            event.accept()
            return True
        return False

    def _insert(self, place: str | QMenu, action: QAction) -> None:
        if isinstance(place, QMenu):
            place.setToolTipsVisible(True)
            place.addAction(action)
            return
        name = place.partition("/")[0]
        if name not in self._menus:
            self._menus[name] = self._window.menuBar().addMenu(name)
        menu = self._menus[name]
        if place not in self._group_ends:
            self._group_ends[place] = menu.addSeparator()
        menu.insertAction(self._group_ends[place], action)
        menu.setToolTipsVisible(True)
        menu.menuAction().setVisible(True)
