"""A truth mask: loading it, and the true error, IoU and confusion matrix of the result against it."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QShowEvent
from PySide6.QtWidgets import QAbstractItemView, QCheckBox, QTreeWidget, QTreeWidgetItem, QWidget

from treebrush.algorithms.data.strokes import Strokes
from treebrush.algorithms.quality.agreement import Agreement
from treebrush.formats.strokes import ImportedStrokes
from treebrush.gui.actions.importing import LabelUse, open_labels
from treebrush.gui.requests import Result
from treebrush.gui.session import Session
from treebrush.gui.views.classes import WrongView
from treebrush.gui.widgets.controls import (
    action_push_button,
    column,
    described,
    label,
    plain_tip,
    row,
    small_button,
    swatch,
)
from treebrush.gui.window import Window
from treebrush.project.editing.importing import truth_meaning, with_truth
from treebrush.project.entry import ImageEntry

ROWS_SHOWN = 5
MOST_COLUMNS = 24  # with more classes the matrix is left out, and the IoU stays
MATRIX_TIP = "Each row is a true class: its IoU, then the share of its pixels that went to each class of the result"


def add_truth(window: Window) -> tuple[QAction, QAction]:
    """The actions that load and remove it."""
    session, add = window.session, partial(window.menus.add, "Analyse/truth")
    tip = "Compare the result with a mask that is known to be right"
    load = add("Load a truth mask…", "Shift+W", tip, lambda: _load(window), enabled=lambda: session.image)
    tip = "The same, but you choose the class of each value in the file"
    add(
        "Load a truth mask by value…",
        "Ctrl+Alt+Shift+W",
        tip,
        lambda: _load(window, True),
        enabled=lambda: session.image,
    )

    def unload() -> None:
        if session.entry:
            session.edit_image(replace(session.entry, truth={}), "remove truth mask")

    tip = "Take this image's truth mask out of the project"
    remove = add(
        "Remove the truth mask", "Ctrl+Shift+W", tip, unload, enabled=lambda: session.entry and session.entry.truth
    )
    window.add_view(WrongView(), enabled=lambda: session.entry and session.entry.truth)
    return load, remove


def _load(window: Window, by_value: bool = False) -> None:
    session = window.session

    def add(path: Path, shown: ImageEntry, imported: ImportedStrokes) -> None:
        project = with_truth(session.project, shown.id, imported)
        if not (entry := project.image(shown.id)):
            return
        session.edit(project, "load truth mask")
        window.bring_forward(window.findChildren(TruthPanel)[0])
        numbers = {number for plane in entry.truth.values() for number in plane.counts}
        if project.painted and (unpainted := sorted(numbers - set(project.painted))):
            session.problem.emit(
                f"{path.name} holds class {unpainted[0]}, which has no strokes, so those pixels count as wrong. "
                "Paint that class, or load the truth mask by value."
            )

    open_labels(window, LabelUse("Load a truth mask", "Masks", "Unknown", truth_meaning, add), by_value)


class TruthPanel(QWidget):
    """In sight while the plane on screen has a truth mask."""

    def __init__(self, session: Session, load: QAction, remove: QAction) -> None:
        super().__init__()
        self.session = session
        self.agreement: Agreement | None = None
        self.load_button = action_push_button(load, "Load truth…")
        self.headline = label(role="heading")
        described(self.headline, "True error", "Over the pixels that the truth mask knows, without the painted ones")
        tip = "Tune the settings against the truth mask, as the thesis does, and not against held-out strokes"
        self.against = described(QCheckBox("Tune against the truth"), "Tune against the truth", tip)
        self.against.clicked.connect(self._tune_against)
        self.matrix = described(QTreeWidget(), "IoU and confusion matrix", MATRIX_TIP)
        self.matrix.setRootIsDecorated(False)
        self.matrix.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        self.matrix.header().setMinimumSectionSize(20)
        self.matrix.header().setStretchLastSection(False)
        self.matrix.header().setDefaultAlignment(Qt.AlignmentFlag.AlignRight)
        close = small_button("close", remove.iconText(), "Take the truth mask out of the project", remove.trigger)
        self.setLayout(column(row(self.headline, None, close), self.matrix, self.against, spacing=4))
        self._executor = session.tasks.executor(self._show)
        self._scored: object = None
        for signal in (session.results.changed, session.project_changed, session.image_changed):
            signal.connect(self._follow)
        session.tuning.changed.connect(lambda: self.against.setChecked(session.tuning.against_truth))
        session.classes_changed.connect(lambda: self._show(self.agreement))
        self._show(None)
        self.hide()

    def _tune_against(self, truth: bool) -> None:
        self.session.tuning.against_truth = truth
        self.session.tune()

    def showEvent(self, event: QShowEvent) -> None:
        self._follow()

    def _follow(self) -> None:
        session = self.session
        truth, result = session.truth, session.results.final
        if self.isHidden() == bool(truth):
            self.setVisible(bool(truth))
        if not (truth and session.results.latest):
            if self._scored:
                self._scored = None
                self._executor.cancel()
                self._show(None)
        elif result and self.isVisible() and self._scored != (result, truth):
            self._scored = result, truth
            self._executor.submit(partial(_score, result, truth))

    def _show(self, agreement: Agreement | None) -> None:
        self.agreement = agreement
        self.matrix.setVisible(bool(agreement and agreement.pixels))
        if not (agreement and agreement.pixels):
            self.headline.setText("True error: nothing to compare yet")
            return
        result, project = self.session.results.latest, self.session.project
        self.headline.setText(f"True error{' in view' * bool(result and result.tiled)}: {agreement.error:.2%}")
        columns = agreement.classes if len(agreement.classes) <= MOST_COLUMNS else ()
        self.matrix.clear()
        self.matrix.setColumnCount(2 + len(columns))
        self.matrix.setHeaderLabels(["Truth", "IoU", *(f"as {number}" for number in columns)])
        self.matrix.headerItem().setTextAlignment(0, Qt.AlignmentFlag.AlignLeft)
        for number, iou, counts in zip(agreement.classes, agreement.iou, agreement.confusion.tolist(), strict=True):
            shares = [f"{count / sum(counts):.0%}" if sum(counts) else "" for count in counts[: len(columns)]]
            item = QTreeWidgetItem(self.matrix, ["", "" if math.isnan(iou) else f"{iou:.2f}", *shares])
            item.setIcon(0, swatch(project.colours.get(number, "#888888"), str(number)))
            item.setToolTip(0, plain_tip(project.names.get(number, "")))
            for at in range(1, item.columnCount()):
                item.setTextAlignment(at, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
                item.setToolTip(at, plain_tip(f"{counts[at - 2]:,} pixels" if at > 1 else "Intersection over union"))
        header = self.matrix.header()
        header.setSectionResizeMode(
            header.ResizeMode.Stretch if len(columns) <= ROWS_SHOWN else header.ResizeMode.ResizeToContents
        )
        rows, wide = min(ROWS_SHOWN, len(agreement.classes)), len(columns) > ROWS_SHOWN
        bar = self.matrix.horizontalScrollBar().sizeHint().height() * wide
        self.matrix.setFixedHeight(
            self.matrix.header().sizeHint().height() + rows * self.matrix.sizeHintForRow(0) + bar + 4
        )


def _score(result: Result, truth: Strokes) -> Agreement:
    """Painted and accepted pixels keep their class whatever the model does, so they would only flatter it."""
    found = result.segmentation
    request = result.request
    unpainted = request.strokes.overlaid(request.entry.accepted.get(request.plane)).read(found.region) == 0
    classes = sorted({*found.classes.tolist(), *truth.counts})
    return Agreement.of(found.mask, truth.read(found.region) * unpainted, classes)
