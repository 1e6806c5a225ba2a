"""Shows what the parts of files' names are taken to mean, and lets the user say otherwise."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QTreeWidget, QTreeWidgetItem, QWidget

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.images import stem_of
from treebrush.formats.name_patterns import AXES, IGNORE, NO_PATTERN, NameField, NamePattern, natural_order, reading_of
from treebrush.gui import dialogs
from treebrush.gui.widgets.controls import column, described, holder, label
from treebrush.gui.words import shortened
from treebrush.project.images.names import listed

MEANINGS = {"": "Separate images", "c": "Channels", "z": "Slices of a volume", "t": "Frames in time", IGNORE: "Nothing"}
PATTERN_TIP = (
    "{c}, {z} and {t} stand for the channel, slice and frame. Any other name in braces, or *, tells images apart. "
    "{c=1,3} takes only those channels"
)
IMAGES_LISTED = 100
WIDTH = 620
TYPING_PAUSE = 250  # milliseconds; a plate has many thousands of names


def ask_for_pattern(parent: QWidget, names: Sequence[str], pattern: NamePattern, alone: bool = False) -> str | None:
    """Returns the pattern that the user accepts, NO_PATTERN to take each file alone, or None for Cancel."""
    reading = NameReading(names, pattern, alone)
    question = "What do the parts of these files' names stand for?"
    return reading.answer if dialogs.confirm(parent, question, reading, reading.ready) else None


class NameReading(QWidget):
    ready = Signal(bool)

    def __init__(self, names: Sequence[str], pattern: NamePattern, alone: bool = False) -> None:
        super().__init__()
        self.names, self.pattern = names, pattern
        self.boxes: list[QComboBox] = []
        self.text = described(QLineEdit(str(pattern)), "Pattern", PATTERN_TIP)
        self.text.setProperty("role", "field")
        self.summary = label(role="heading", wrap=True)
        self.images = described(QTreeWidget(), "Images", "The images that the files make up")
        self.images.setHeaderLabels(["Image", "Its files"])
        self.images.setRootIsDecorated(False)
        self.images.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.images.setSelectionMode(QTreeWidget.SelectionMode.NoSelection)
        self.images.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.images.setColumnWidth(0, WIDTH // 3)
        self.images.setMinimumSize(WIDTH, 150)
        self.alone = described(
            QCheckBox("Take each file as an image of its own"), "Each file alone", "Ignore the names"
        )
        self.alone.setChecked(alone)
        self._rows = QFormLayout()
        self._rows.setContentsMargins(0, 0, 0, 0)
        self._rows.setLabelAlignment(Qt.AlignmentFlag.AlignLeft)
        self._rows.addRow(label("Pattern", "muted"), self.text)
        self._form = holder(self._rows)
        self.setLayout(column(self._form, self.alone, self.summary, self.images, spacing=10))
        self._pause = QTimer(self, singleShot=True, interval=TYPING_PAUSE)
        self._pause.timeout.connect(self._follow_text)
        self.text.textEdited.connect(self._wait)
        self.alone.toggled.connect(self._show_images)
        self._show_fields()
        self._show_images()

    @property
    def answer(self) -> str:
        return NO_PATTERN if self.alone.isChecked() else str(self.pattern)

    def _wait(self) -> None:
        self.ready.emit(False)
        self._pause.start()

    def _follow_text(self) -> None:
        try:
            self.pattern = NamePattern.parse(self.text.text().strip())
        except InputError as error:
            self.summary.setText(str(error))
            self.images.clear()
            return
        self._show_fields()
        self._show_images()

    def _follow_boxes(self) -> None:
        for at, box in enumerate(self.boxes):
            field, meaning = self.pattern.fields[at], box.currentData()
            if meaning != _meaning(field):
                self.pattern = self.pattern.with_field(at, NameField(meaning or AXES.get(field.role, ""), field.only))
        self.text.setText(str(self.pattern))
        self._show_images()

    def _show_fields(self) -> None:
        for _ in self.boxes:
            self._rows.removeRow(0)
        self.boxes = []
        rows = list(filter(None, map(self.pattern.parts, self.names)))
        for at, field in enumerate(self.pattern.fields):
            word = self.pattern.word_before(at)
            values = sorted({row[at] for row in rows}, key=natural_order)
            examples = listed([shortened(word + value, 16) for value in values]) or str(field)
            box = described(QComboBox(), f"Meaning of part {at + 1}", "What this part of the names stands for")
            for meaning, text in MEANINGS.items():
                box.addItem(text, meaning)
            box.setCurrentIndex(box.findData(_meaning(field)))
            box.currentIndexChanged.connect(self._follow_boxes)
            self._rows.insertRow(at, label(examples), box)
            self.boxes.append(box)
        for first, second in zip(self.boxes, [*self.boxes[1:], self.text], strict=True):
            QWidget.setTabOrder(first, second)

    def _show_images(self) -> None:
        alone = self.alone.isChecked()
        sets = self.pattern.sets(self.names)
        rows = [(name, [name]) for name in self.names] if alone else [(each.name, each.names) for each in sets]
        self._form.setEnabled(not alone)
        self.summary.setText(f"{len(rows):,} separate images." if alone else reading_of(self.pattern, self.names))
        self.images.clear()
        for name, files in rows[:IMAGES_LISTED]:
            QTreeWidgetItem(self.images, [stem_of(Path(name)), listed(files)])
        self.ready.emit(alone or any(not each.flaw for each in sets))


def _meaning(field: NameField) -> str:
    return "" if field.tells_apart else field.role
