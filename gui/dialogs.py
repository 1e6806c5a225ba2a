"""Every question that the window asks. Their texts are plain, since they carry users' names."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QSettings, Qt, SignalInstance
from PySide6.QtGui import QColor, QGuiApplication, QIcon, QPixmap
from PySide6.QtWidgets import (
    QAbstractButton,
    QColorDialog,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QGridLayout,
    QListWidget,
    QMessageBox,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from treebrush.formats.images import IMAGE_SUFFIXES, suffix_of
from treebrush.gui.widgets.controls import column, described, label, narrow_combo, scrolling
from treebrush.project.images.names import listed

FileKinds = Mapping[str, Sequence[str]]  # a name for users, and its suffixes

CHOICES_IN_SIGHT = 12
TALLEST_LIST = 420  # pixels
# Each system places these apart from the safe answers.
DESTRUCTIVE = {
    "Discard": "Lose the changes",
    "Replace": "Write over what is there, which cannot be undone",
    "Delete": "This cannot be undone",
}
TIPS = {"Cancel": "Change nothing (Esc)", "Close": "Close this (Esc)", "OK": "Take the chosen one"} | DESTRUCTIVE
# Qt's own file dialog draws these in black, whatever the theme.
ARROWS = {
    "backButton": Qt.ArrowType.LeftArrow,
    "forwardButton": Qt.ArrowType.RightArrow,
    "toParentButton": Qt.ArrowType.UpArrow,
}


@dataclass(frozen=True)
class ChoiceRow:
    """A row of `choose_each`."""

    picture: QPixmap
    title: str
    detail: str
    choices: Sequence[tuple[QIcon, str]]
    likely: int


def tell(parent: QWidget, text: str) -> None:
    box = QMessageBox(QMessageBox.Icon.NoIcon, "Treebrush", text, QMessageBox.StandardButton.Close, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    _answered(box)


def offer_command(parent: QWidget, advice: str) -> None:
    """Show advice that ends as `how_to_install` does, with a button that copies its command."""
    words, _, command = advice.partition(": ")
    if ask(parent, f"{words}\n\n{command}", ["Copy the command"]):
        QGuiApplication.clipboard().setText(command)


def ask(parent: QWidget, question: str, answers: Sequence[str]) -> str | None:
    """The button pressed, or None for Cancel. The first answer is the default, so make it the safe one."""
    box = QMessageBox(QMessageBox.Icon.Question, "Treebrush", question, QMessageBox.StandardButton.Cancel, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    role = QMessageBox.ButtonRole
    buttons = [
        box.addButton(each, role.DestructiveRole if each in DESTRUCTIVE else role.AcceptRole) for each in answers
    ]
    box.setDefaultButton(buttons[0])
    if answers[0].startswith("Keep"):  # which is all that Cancel would do
        box.setStandardButtons(QMessageBox.StandardButton.NoButton)
        box.setEscapeButton(buttons[0])
    _answered(box)
    return next((each for each, button in zip(answers, buttons, strict=True) if button is box.clickedButton()), None)


def may_replace(parent: QWidget, paths: Iterable[Path]) -> bool:
    """For files of one folder that no file dialog has asked about."""
    if not (taken := sorted(path for path in paths if os.path.lexists(path))):
        return True
    question = f"The folder {taken[0].parent} already holds {listed([path.name for path in taken])}."
    return ask(parent, question, ["Keep them" if taken[1:] else "Keep it", "Replace"]) == "Replace"


def choose(parent: QWidget, question: str, choices: Sequence[str], likely: int = 0) -> int | None:
    """The index of one of a list of choices, or None for Cancel."""
    dialog = QDialog(parent)
    listing = described(QListWidget(), "Choices", "Pick one, then press OK")
    listing.addItems(list(choices))
    listing.setCurrentRow(likely)
    listing.setSpacing(2)
    listing.setFixedHeight((listing.sizeHintForRow(0) + 4) * min(len(choices), CHOICES_IN_SIGHT) + 8)
    listing.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    listing.setTextElideMode(Qt.TextElideMode.ElideMiddle)
    listing.itemDoubleClicked.connect(dialog.accept)
    return listing.currentRow() if _confirmed(dialog, question, listing) else None


def choose_each(parent: QWidget, question: str, items: Sequence[ChoiceRow]) -> list[int] | None:
    """For each item, the index of one of its choices; or None for Cancel."""
    dialog, rows, boxes = QDialog(parent), QWidget(), []
    grid = QGridLayout(rows)
    grid.setContentsMargins(0, 4, 0, 4)
    grid.setHorizontalSpacing(12)
    grid.setColumnStretch(2, 1)
    for at, item in enumerate(items):
        boxes.append(box := narrow_combo(item.title, "What this stands for", 20))
        for icon, text in item.choices:
            box.addItem(icon, text)
        box.setCurrentIndex(item.likely)
        picture = label()
        picture.setPixmap(item.picture)
        grid.addWidget(picture, at, 0)
        grid.addLayout(column(None, label(item.title), label(item.detail, "muted"), None, spacing=0), at, 1)
        grid.addWidget(box, at, 2)
    area = scrolling(rows)
    area.setFixedHeight(min(rows.sizeHint().height(), TALLEST_LIST))
    area.setMinimumWidth(rows.sizeHint().width() + area.verticalScrollBar().sizeHint().width())
    return [box.currentIndex() for box in boxes] if _confirmed(dialog, question, area) else None


def confirm(parent: QWidget, question: str, body: QWidget, ready: SignalInstance) -> bool:
    """Whether the user accepts what `body` shows. `ready` tells whether that may be done."""
    return bool(_confirmed(QDialog(parent), question, body, ready))


def colour(parent: QWidget, start: str) -> str | None:
    chosen = QColorDialog.getColor(QColor(start), parent, "Choose a colour")
    return chosen.name() if chosen.isValid() else None


def files_to_open(parent: QWidget, title: str, kinds: FileKinds, several: bool = False) -> list[Path]:
    dialog = _file_dialog(parent, title, [*_filters(kinds), "All files (*)"])
    dialog.setOption(QFileDialog.Option.HideNameFilterDetails)  # too many suffixes for one line
    dialog.setFileMode(QFileDialog.FileMode.ExistingFiles if several else QFileDialog.FileMode.ExistingFile)
    return _chosen(dialog)


def folder(parent: QWidget, title: str) -> Path | None:
    dialog = _file_dialog(parent, title, [])
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.setOption(QFileDialog.Option.ShowDirsOnly)
    return next(iter(_chosen(dialog)), None)


def file_to_save(parent: QWidget, title: str, name: str, kinds: FileKinds) -> Path | None:
    """A name without one of the suffixes gets the chosen kind's.

    Qt's `defaultSuffix` will not do. It passes over a name with a dot, such as "sample 1.5", and with a native dialog
    it is added after the question about replacing.
    """
    filters = _filters(kinds)
    dialog = _file_dialog(parent, title, list(filters))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.selectFile(name)
    known = {suffix for suffixes in kinds.values() for suffix in suffixes}
    if known.intersection(IMAGE_SUFFIXES):  # the writer says why a mask is no JPEG
        known.update(IMAGE_SUFFIXES)
    path = next(iter(_chosen(dialog)), None)
    if path is None or suffix_of(path) in known:
        return path
    path = path.with_name(path.name + filters.get(dialog.selectedNameFilter(), [suffix_of(Path(name))])[0])
    return path if may_replace(parent, [path]) else None


def remember_folder(folder: Path) -> None:
    """Where the next file dialog starts."""
    QSettings().setValue("folder", str(folder))


def _filters(kinds: FileKinds) -> dict[str, Sequence[str]]:
    return {f"{name} ({' '.join('*' + suffix for suffix in suffixes)})": suffixes for name, suffixes in kinds.items()}


def _file_dialog(parent: QWidget, title: str, filters: list[str]) -> QFileDialog:
    dialog = QFileDialog(parent, title, str(QSettings().value("folder", "")))
    dialog.setNameFilters(filters)
    for button in dialog.findChildren(QToolButton):
        button.setArrowType(ARROWS.get(button.objectName(), Qt.ArrowType.NoArrow))
    return dialog


def _chosen(dialog: QFileDialog) -> list[Path]:
    paths = [Path(name) for name in dialog.selectedFiles()] if _answered(dialog) else []
    if paths:
        remember_folder(paths[0].parent)
    return paths


def _confirmed(dialog: QDialog, question: str, choices: QWidget, ready: SignalInstance | None = None) -> int:
    dialog.setWindowTitle("Treebrush")
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
    buttons.accepted.connect(dialog.accept)
    buttons.rejected.connect(dialog.reject)
    if ready:
        ready.connect(buttons.button(QDialogButtonBox.StandardButton.Ok).setEnabled)
    layout = QVBoxLayout(dialog)
    for widget in (label(question, wrap=True), choices, buttons):
        layout.addWidget(widget)
    dialog.setMinimumWidth(max(440, layout.minimumSize().width()))
    return _answered(dialog)


def _answered(dialog: QDialog) -> int:
    """Shows it until it is closed. It can be read until the caller returns to the event loop, or opens another."""
    for button in dialog.findChildren(QAbstractButton):
        if (text := button.text().replace("&", "")) and not button.toolTip():
            described(button, text, TIPS.get(text, text))
    outcome = dialog.exec()
    dialog.deleteLater()
    return outcome
