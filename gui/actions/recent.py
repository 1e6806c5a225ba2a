"""Recent projects, in the File menu and on the empty window. Listing them touches no disk, which may be asleep."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QSettings, Qt
from PySide6.QtWidgets import QMenu, QToolButton

from treebrush.gui.widgets.controls import column, described, holder, label, plain_menu_text, row
from treebrush.gui.window import Window
from treebrush.project.storing.project_file import PROJECT_SUFFIX

KEY = "recent"
KEPT = 10
ON_EMPTY_WINDOW = 4
BUTTON_TEXT_WIDTH = 190
MENU_TEXT_WIDTH = 520


def install(window: Window) -> None:
    menu = window.menus.submenu("File/open", "Open &recent")
    buttons = [QToolButton() for _ in range(ON_EMPTY_WINDOW)]
    heading = row(None, label("Recent projects", "heading"), None)
    section = holder(column(heading, row(None, *buttons, None, spacing=10), spacing=10))
    section.setContentsMargins(0, 16, 0, 0)
    window.welcome_extras.addWidget(section)
    shown: list[Path] = []

    def refresh() -> None:
        shown[:] = projects()
        menu.menuAction().setEnabled(bool(shown))
        section.setVisible(bool(shown))
        for index, button in enumerate(buttons):
            path = shown[index] if index < len(shown) else Path()
            lines = (path.name, f"in {path.parent.name or path.parent}")
            button.setText("\n".join(_shortened(window, line, BUTTON_TEXT_WIDTH) for line in lines))
            described(button, f"Recent project: {path.stem}", str(path)).setVisible(index < len(shown))

    for index, button in enumerate(buttons):
        button.setProperty("role", "card")
        button.setCursor(Qt.CursorShape.PointingHandCursor)
        button.clicked.connect(lambda _=False, index=index: _open(window, shown[index]))
    menu.aboutToShow.connect(partial(_fill, window, menu))
    window.recent_changed.connect(refresh)
    refresh()


def projects() -> list[Path]:
    """Newest first."""
    return [Path(name) for name in QSettings().value(KEY, [], list) or ()]  # type: ignore[attr-defined]


def remember(window: Window, path: Path) -> None:
    _store(window, [path, *(each for each in projects() if each != path)])


def _store(window: Window, paths: list[Path]) -> None:
    QSettings().setValue(KEY, [str(path) for path in paths[:KEPT]])
    window.recent_changed.emit()


def _fill(window: Window, menu: QMenu) -> None:
    menu.clear()
    for path in projects():
        text = _shortened(window, f"{path.stem}  –  {path.parent}", MENU_TEXT_WIDTH)
        menu.addAction(text, partial(_open, window, path))
    menu.addSeparator()
    menu.addAction("Clear this list", lambda: _store(window, []))


def _open(window: Window, path: Path) -> None:
    window.openers[PROJECT_SUFFIX](path)


def _shortened(window: Window, text: str, width: int) -> str:
    return plain_menu_text(window.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, width))
