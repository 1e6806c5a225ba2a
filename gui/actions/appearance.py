"""The choice of theme, and the colours that the colour dialog offers."""

from functools import partial

from PySide6.QtCore import QSettings, Qt
from PySide6.QtGui import QActionGroup, QColor, QGuiApplication
from PySide6.QtWidgets import QColorDialog

from treebrush.gui import theme
from treebrush.gui.window import Window
from treebrush.resources.colours import LISTED

CHOICES = {"As the system": "Ctrl+Shift+F5", "Light": "Ctrl+Shift+F6", "Dark": "Ctrl+Shift+F7"}
SCHEMES = {"Light": Qt.ColorScheme.Light, "Dark": Qt.ColorScheme.Dark}
CHANNEL_COLOURS = ("red", "lime", "blue", "cyan", "magenta", "yellow", "white", "black")


def install(window: Window) -> None:
    menu, group = window.menus.submenu("View/theme", "Theme"), QActionGroup(window)
    chosen = QSettings().value("theme", next(iter(CHOICES)))
    for name, key in CHOICES.items():
        tip = "The window's colours"
        group.addAction(window.menus.add(menu, name, key, tip, partial(_choose, name), checked=name == chosen))
    QGuiApplication.styleHints().colorSchemeChanged.connect(_apply, Qt.ConnectionType.QueuedConnection)
    _apply()
    for place, colour in enumerate((*LISTED, *CHANNEL_COLOURS)):
        QColorDialog.setStandardColor(place, QColor(colour))


def _choose(name: str, checked: bool) -> None:
    QSettings().setValue("theme", name)
    _apply()


def _apply() -> None:
    hints, chosen = QGuiApplication.styleHints(), SCHEMES.get(str(QSettings().value("theme")))
    hints.setColorScheme(chosen or Qt.ColorScheme.Unknown)  # for title bars and native dialogs; a system may ignore it
    theme.apply(theme.DARK if (chosen or hints.colorScheme()) == Qt.ColorScheme.Dark else theme.LIGHT)
