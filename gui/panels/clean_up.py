"""The controls that drop small objects, fill holes and split touching objects."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QFocusEvent, QKeyEvent
from PySide6.QtWidgets import QSpinBox, QTreeWidgetItem, QWidget

from treebrush.gui.session import Session
from treebrush.gui.widgets.controls import column, described, label, plain_tip, row, swatch
from treebrush.gui.widgets.short_list import ShortList

LARGEST_SIZE = 10**9
STEPS = {
    "drop": ("Remove\nsmall", "Remove this class's small objects"),
    "fill": ("Fill\nholes", "Fill this class's holes"),
    "split": ("Cut at\nnecks", "Cut this class's objects at every neck, by their shape alone, in place of Apart"),
}


class SizeBox(QSpinBox):
    """A count of pixels, with words for 0."""

    def __init__(self, name: str, tip: str, zero: str) -> None:
        super().__init__(maximum=LARGEST_SIZE, singleStep=5, suffix=" px")
        self.setSpecialValueText(zero)
        self.setKeyboardTracking(False)
        self.setFixedWidth(104)
        described(self, name, tip)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Typing replaces the words. Qt would refuse a digit beside them."""
        if event.text() and self.text() == self.specialValueText():
            self.lineEdit().selectAll()
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._take_empty_as_zero()
        super().keyPressEvent(event)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._take_empty_as_zero()
        super().focusOutEvent(event)

    def _take_empty_as_zero(self) -> None:
        """Qt would go back to the number that it had."""
        if not any(map(str.isdigit, self.text())):
            self.setValue(0)


class CleanUpBox(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        tip = "Smaller objects of the ticked classes take the class around them. In a volume, in voxels"
        self.least = SizeBox("Smallest object", tip, "keep all")
        self.hole = SizeBox("Largest hole", "Tick a class under Fill holes first. Larger holes stay open", "any size")
        self.least.valueChanged.connect(lambda size: self._set(min_pixels=size))
        self.hole.valueChanged.connect(lambda size: self._set(max_hole_pixels=size or None))
        titles = ["Class", *(title for title, _ in STEPS.values())]
        self.table = ShortList("Clean-up by class", "Tick what to do with each class's objects", titles)
        self.table.itemChanged.connect(self._ticked)
        sizes = row(label("Remove objects under"), None, self.least), row(label("Fill holes up to"), None, self.hole)
        self.setLayout(column(self.table, *sizes, spacing=4))
        self.setContentsMargins(0, 0, 0, 10)
        self._shown: object = None
        session.project_changed.connect(self._follow)
        self._follow()

    def _set(self, **values: Any) -> None:
        project = self.session.project
        self.session.edit(replace(project, clean_up=replace(project.clean_up, **values)), "clean-up")

    def _ticked(self, item: QTreeWidgetItem, index: int) -> None:
        step, every = list(STEPS)[index - 1], set(self.session.project.names)
        number, before = item.data(0, Qt.ItemDataRole.UserRole), getattr(self.session.project.clean_up, step)
        numbers = (every if before is None else set(before)) ^ {number}
        self._set(**{step: None if step == "drop" and numbers == every else numbers})

    def _follow(self) -> None:
        clean_up, classes = self.session.project.clean_up, self.session.project.classes
        if (clean_up, classes) == self._shown:
            return
        self._shown = clean_up, classes
        with QSignalBlocker(self.least), QSignalBlocker(self.hole), QSignalBlocker(self.table):
            self.least.setValue(min(clean_up.min_pixels, LARGEST_SIZE))
            self.hole.setValue(min(clean_up.max_hole_pixels or 0, LARGEST_SIZE))
            self.hole.setEnabled(bool(clean_up.fill))
            for item, each in zip(self.table.rows(len(classes)), classes, strict=True):
                item.setData(0, Qt.ItemDataRole.UserRole, each.number)
                item.setIcon(0, swatch(each.colour))
                item.setText(0, each.name)
                item.setToolTip(0, plain_tip(each.name))
                for index, (step, (_, tip)) in enumerate(STEPS.items(), 1):
                    numbers = getattr(clean_up, step)
                    ticked = numbers is None or each.number in numbers
                    item.setCheckState(index, Qt.CheckState.Checked if ticked else Qt.CheckState.Unchecked)
                    item.setToolTip(index, tip)
