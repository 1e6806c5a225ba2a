"""Makers of plain controls, so that each has a tooltip, an accessible name and text that stays text."""

import html
from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

from PySide6.QtCore import QEvent, QObject, QRectF, QSettings, QSize, Qt, QTimer
from PySide6.QtGui import QAction, QColor, QFont, QIcon, QPainter, QPen, QPixmap
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractSpinBox,
    QBoxLayout,
    QCheckBox,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QSlider,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from treebrush.gui import theme

Control = TypeVar("Control", bound=QWidget)
Part = QWidget | QLayout | None  # None stretches
SWATCH_SIDE = 60
LAYOUT_MILLISECONDS = 50  # for a change of size to reach the panel that scrolls


class WheelGuard(QObject):
    """Scrolling a panel must not change the values that pass under the mouse."""

    def eventFilter(self, control: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Wheel and _scroll_area(control):
            event.ignore()
            return True
        return False


def described(control: Control, name: str, tip: str) -> Control:
    if isinstance(control, QSlider | QComboBox | QAbstractSpinBox):
        control.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        control.installEventFilter(WheelGuard(control))
    fields: list[QWidget] = [control, *control.findChildren(QLineEdit)]
    for field in fields:
        field.setAcceptDrops(False)  # a dropped file is for the window to open; a field would type its address
    control.setAccessibleName(name)
    control.setAccessibleDescription(tip)
    control.setToolTip(plain_tip(tip))
    return control


def narrow_combo(name: str, tip: str, letters: int = 0) -> QComboBox:
    """A list that does not widen its panel, however long the user's names in it are."""
    box = described(QComboBox(minimumContentsLength=letters), name, tip)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    return box


def plain_tip(text: str) -> str:
    """Qt guesses whether a tooltip is HTML, so make it so and escape it. That also wraps a long one."""
    return f"<qt>{html.escape(text)}</qt>"


def plain_menu_text(text: str) -> str:
    """For a user's text on an action, button or tab, where & would mark a key."""
    return text.replace("&", "&&")


def label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    """`role` is "title", "heading", "muted" or none."""
    made = QLabel()
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setText(text)
    made.setProperty("role", role)
    made.setWordWrap(wrap)
    return made


def action_button(action: QAction, with_text: bool = False) -> QToolButton:
    button = QToolButton()
    button.setDefaultAction(action)
    button.setAccessibleName(action.iconText())
    button.setIconSize(QSize(20, 20))
    if with_text:
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    return button


def action_push_button(action: QAction, text: str = "") -> QPushButton:
    button = QPushButton(text or action.iconText())
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # after a click, Space must still pan
    _stand_for(action, button)
    return button


def action_checkbox(action: QAction, text: str = "") -> QCheckBox:
    box = QCheckBox(text or action.iconText())
    box.setChecked(action.isChecked())
    action.toggled.connect(box.setChecked)
    _stand_for(action, box)
    return box


def _stand_for(action: QAction, button: QAbstractButton) -> None:
    button.setAccessibleName(action.iconText())
    button.setToolTip(action.toolTip())
    button.setEnabled(action.isEnabled())
    button.clicked.connect(action.trigger)
    action.enabledChanged.connect(button.setEnabled)


def push_button(text: str, tip: str, slot: Callable[[], object]) -> QPushButton:
    button = described(QPushButton(text, autoDefault=False), text, tip)
    button.clicked.connect(lambda: slot())
    return button


def small_button(icon: str, name: str, tip: str, clicked: Callable[[], object]) -> QToolButton:
    button = described(QToolButton(), name, tip)
    button.setProperty("role", "small")
    button.setIconSize(QSize(16, 16))
    theme.set_icon(button, icon)
    button.clicked.connect(lambda: clicked())
    return button


def row(*parts: Part, margin: int = 0, spacing: int = 6) -> QBoxLayout:
    return _filled(QHBoxLayout(), parts, margin, spacing)


def column(*parts: Part, margin: int = 0, spacing: int = 8) -> QBoxLayout:
    return _filled(QVBoxLayout(), parts, margin, spacing)


def holder(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def scrolling(page: QWidget) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(page)
    return area


def spacer() -> QWidget:
    widget = QWidget()
    widget.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
    return widget


def _filled(layout: QBoxLayout, parts: tuple[Part, ...], margin: int, spacing: int) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for part in parts:
        if part is None:
            layout.addStretch()
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
    return layout


def folded(title: str, tip: str, content: QWidget) -> QWidget:
    """`content` under a heading that opens it. It starts as it was left."""
    heading = described(QToolButton(), title, tip)
    heading.setProperty("role", "fold")
    heading.setText(title)
    heading.setCheckable(True)
    heading.setIconSize(QSize(14, 14))
    heading.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)

    def unfold(opened: bool) -> None:
        theme.set_icon(heading, "unfolded" if opened else "folded")
        content.setVisible(opened)

    def clicked(opened: bool) -> None:
        QSettings().setValue(f"unfolded/{title}", opened)
        if opened:
            QTimer.singleShot(LAYOUT_MILLISECONDS, whole, lambda: _scroll_to(content, heading))

    heading.clicked.connect(clicked)
    heading.setChecked(bool(QSettings().value(f"unfolded/{title}", False, bool)))
    whole = holder(column(heading, content))  # first, or the content would show as a window of its own
    whole.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)  # spare height is not for its rows
    heading.toggled.connect(unfold)
    unfold(heading.isChecked())
    return whole


def widen_panel(panel: QLayout) -> None:
    """So that it need not scroll sideways, whatever the font. A scroll area asks for no width of its own accord."""
    if area := _scroll_area(panel):
        area.setMinimumWidth(panel.minimumSize().width() + area.verticalScrollBar().sizeHint().width())


def _scroll_to(*widgets: QWidget) -> None:
    """The last one wins, if they do not all fit."""
    if area := _scroll_area(widgets[0]):
        for widget in widgets:
            area.ensureWidgetVisible(widget, 0, 0)


def _scroll_area(inside: QObject | None) -> QScrollArea | None:
    return inside if inside is None or isinstance(inside, QScrollArea) else _scroll_area(inside.parent())


@lru_cache(maxsize=512)
def swatch(colour: str, text: str = "") -> QIcon:
    """A rounded square of a colour, with a few characters on it."""
    pixmap = QPixmap(SWATCH_SIDE, SWATCH_SIDE)
    pixmap.fill(Qt.GlobalColor.transparent)
    fill, square = QColor(colour), QRectF(pixmap.rect()).adjusted(2, 2, -2, -2)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(128, 128, 128, 128), 3))  # or white would vanish in the light theme
        painter.setBrush(fill)
        painter.drawRoundedRect(square, 13, 13)
        font = QFont()
        font.setBold(True)
        font.setPixelSize(min(36, 84 // max(1, len(text))))
        painter.setFont(font)
        painter.setPen(QColor("black" if 0.3 * fill.red() + 0.6 * fill.green() + 0.1 * fill.blue() > 135 else "white"))
        painter.drawText(square, Qt.AlignmentFlag.AlignCenter, text)
    drawn = QIcon(pixmap)
    drawn.addPixmap(pixmap, QIcon.Mode.Selected)  # or Qt would tint the colour
    return drawn
