"""The batch form's row that says how the inputs' names are read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QPushButton, QWidget

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.images.file_sets import likely_pattern
from treebrush.formats.name_patterns import NO_PATTERN, NamePattern, reading_of
from treebrush.gui.session import Session
from treebrush.gui.widgets.controls import described, label, row
from treebrush.gui.widgets.name_reading import ask_for_pattern
from treebrush.project.entry import ImageEntry
from treebrush.project.images.sources import entries_for, inputs_at, open_source, with_sub_folders


@dataclass(frozen=True)
class InputNames:
    names: Sequence[str] = ()
    pattern: NamePattern | None = None  # None if the names have nothing in common
    alone: bool = True  # whether each file is an image of its own
    has_caption: bool = False  # the first image


class NamesRow(QWidget):
    changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.found = InputNames()
        self.pattern: str | None = None  # the user's own
        self.text = label(wrap=True)
        self.text.setIndent(2)
        tip = "Say which parts of the names are channels, slices or frames"
        self.button = described(QPushButton("Change…", autoDefault=False), "Change how the names are read", tip)
        self.button.clicked.connect(self._ask)
        layout = row(self.text, self.button)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self._executor = session.tasks.executor(self._take)

    def follow(self, inputs: Sequence[Path], stack: bool, images: Sequence[ImageEntry]) -> None:
        self.pattern, self.found = None, InputNames()
        self._executor.cancel()
        if inputs:
            self._executor.submit(partial(_survey, inputs, stack, images))

    def _take(self, found: InputNames) -> None:
        self.found = found
        pattern = None if found.alone else found.pattern
        self.text.setText(reading_of(pattern, found.names) if pattern else "Each file is an image of its own.")
        self.changed.emit()

    def _ask(self) -> None:
        found = self.found
        if found.pattern and (
            text := ask_for_pattern(self, found.names, found.pattern, found.alone and found.pattern.axes != "")
        ):
            alone, self.pattern = text == NO_PATTERN, text
            self._take(
                InputNames(found.names, found.pattern if alone else NamePattern.parse(text), alone, found.has_caption)
            )


def _survey(inputs: Sequence[Path], stack: bool, images: Sequence[ImageEntry]) -> InputNames:
    """What is wrong with the inputs is told when the batch starts."""
    try:
        inputs = inputs if stack else with_sub_folders(inputs)
        files = [file for path in inputs for file in inputs_at(path)]
        entries = entries_for(inputs, {}, stack, images)
        used = next((entry.options["pattern"] for entry in entries if "pattern" in entry.options), None)
        is_scan = any("series" in entry.options for entry in entries)
        pattern = NamePattern.parse(used) if used else None if is_scan else likely_pattern(files, "z" * stack)
        found = InputNames([file.name for file in files], pattern, not (used or stack))
    except InputError:
        return InputNames()
    try:
        return InputNames(found.names, pattern, found.alone, bool(entries and open_source(entries[0]).caption_rows))
    except InputError:
        return found
