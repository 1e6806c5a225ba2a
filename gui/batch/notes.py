"""The batch dialog's list of the files that failed, or whose masks need a look."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem

from treebrush.gui.widgets.controls import described, plain_tip

if TYPE_CHECKING:
    from treebrush.project.batches.processing import Outcome

WHY_CHARACTERS = 58  # a longer line would be cut short


class FileNotes(QTreeWidget):
    def __init__(self) -> None:
        super().__init__()
        tip = "The files that failed, or whose masks need a look. Double-click one of the project's to show it"
        described(self, "Files to check", tip)
        self._listed = 0
        self.setHeaderLabels(["File to check", "State", "Why"])
        self.setRootIsDecorated(False)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)  # the names of a series differ at their ends
        self.setColumnWidth(0, 210)
        self.setColumnWidth(1, 70)
        self.setMinimumHeight(140)

    def show_outcomes(self, outcomes: Sequence["Outcome"]) -> None:
        """Add those that are new. Failures go to the top, where no crowd of flags hides them."""
        for outcome in outcomes[self._listed :]:
            if outcome.messages:
                failed, why, source = outcome.status == "failed", " ".join(outcome.messages), outcome.source
                why = f"{outcome.doubt.question} Press Start to choose one." if outcome.doubt else why
                short = why.replace(str(source), "It").replace(source.name, "It").replace(". ", ".\n")
                short = "\n".join(textwrap.fill(line, WHY_CHARACTERS) for line in short.splitlines())
                item = QTreeWidgetItem([outcome.name, "Failed" if failed else "Flagged", short])
                item.setData(0, Qt.ItemDataRole.UserRole, str(source))
                item.setToolTip(0, plain_tip(str(source)))
                item.setToolTip(2, plain_tip(why))
                self.insertTopLevelItem(0 if failed else self.topLevelItemCount(), item)
        self._listed = max(self._listed, len(outcomes))

    def forget(self) -> None:
        self._listed = 0
        self.clear()

    @staticmethod
    def path_of(item: QTreeWidgetItem) -> Path:
        return Path(item.data(0, Qt.ItemDataRole.UserRole))
