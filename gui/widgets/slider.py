"""A named slider over real numbers, with its value in words."""

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QSlider, QStyle, QStyleOptionSlider, QWidget

from treebrush.gui.widgets.controls import column, described, label, row, small_button


class JumpSlider(QSlider):
    """A press beside the handle brings the handle there, where Qt would move it by a page."""

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        option, x = QStyleOptionSlider(), round(event.position().x())
        self.initStyleOption(option)
        parts = QStyle.ComplexControl.CC_Slider, option, QStyle.SubControl.SC_SliderHandle
        handle = self.style().subControlRect(*parts, self)
        if event.button() == Qt.MouseButton.LeftButton and not handle.left() <= x <= handle.right():
            self.setSliderDown(True)  # before the jump, which is part of the drag
            button = Qt.MouseButton.MiddleButton  # the one for which Qt does jump
            event = QMouseEvent(
                event.type(), event.position(), event.globalPosition(), button, button, event.modifiers()
            )
        super().mousePressEvent(event)


class ValueSlider(QWidget):
    moved = Signal(float)  # by the user, never by `show_value`
    reset_asked = Signal()

    def __init__(self, name: str, tip: str, least: float, greatest: float, steps: int = 100) -> None:
        super().__init__()
        self.extent = (least, greatest)
        self.gesture = object()  # the same throughout one drag
        self.groove = described(JumpSlider(), name, tip)
        self.groove.setRange(0, steps)
        self.groove.setPageStep(max(1, steps // 10))
        self.groove.valueChanged.connect(self._slid)
        self.groove.sliderPressed.connect(self._begin_gesture)
        self.groove.sliderReleased.connect(self._begin_gesture)
        self.readout = label(role="muted")
        self.reset = small_button("reset", f"Reset {name}", "Back to the default", self.reset_asked.emit)
        self.reset.hide()
        title = label(name)
        title.setMinimumHeight(self.reset.sizeHint().height())
        self.setToolTip(self.groove.toolTip())
        self.setLayout(column(row(title, None, self.readout, self.reset), self.groove, spacing=2))

    def show_value(self, value: float, text: str, can_reset: bool = False) -> None:
        least, greatest = self.extent
        with QSignalBlocker(self.groove):
            self.groove.setValue(round(min(1, max(0, (value - least) / (greatest - least))) * self.groove.maximum()))
        self.readout.setText(text)
        self.reset.setVisible(can_reset)

    def _slid(self, position: int) -> None:
        least, greatest = self.extent
        self.moved.emit(least + (greatest - least) * position / self.groove.maximum())

    def _begin_gesture(self) -> None:
        self.gesture = object()
