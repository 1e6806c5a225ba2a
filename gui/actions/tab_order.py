"""Makes Tab go through the controls as they are laid out. Left to Qt, it follows the order they were made in."""

from collections.abc import Iterator
from itertools import pairwise

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLayout, QScrollArea, QTabWidget, QWidget

from treebrush.gui.window import Window


def install(window: Window) -> None:
    """After every feature that adds a control."""
    # The tabs would be a second stop for their bar, and Tab would circle between the two.
    window.tabs.setFocusProxy(None)  # type: ignore[arg-type]
    window.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    parts = window.toolbar, window.left_panel, window.centralWidget(), window.tabs, window.statusBar()
    for first, second in pairwise(control for part in parts for control in _controls(part)):
        QWidget.setTabOrder(first, second)


def _controls(part: QWidget | QLayout | None) -> Iterator[QWidget]:
    if isinstance(part, QLayout):
        # Not by `itemAt`: its items are no QObjects, so PySide would not hear of their deletion.
        owner = part.parentWidget()
        assert owner is not None
        near = (*part.children(), *owner.children())
        inside = [each for each in near if isinstance(each, QWidget | QLayout) and part.indexOf(each) >= 0]
        for each in sorted(inside, key=part.indexOf):
            yield from _controls(each)
    elif isinstance(part, QTabWidget):
        yield part.tabBar()
        for page in map(part.widget, range(part.count())):
            yield from _controls(page)
    elif isinstance(part, QScrollArea):
        yield from _controls(part.widget())
    elif part:
        yield from [part] if part.focusPolicy() & Qt.FocusPolicy.TabFocus else _controls(part.layout())
