"""The controls for further columns, for objects on the border, and for markers."""

from dataclasses import replace
from typing import Any

import numpy as np
from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QCheckBox, QGridLayout, QLineEdit, QWidget

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.objects.measures import GROUPS, Marker
from treebrush.formats.tables.columns import length_power
from treebrush.gui.session import Session
from treebrush.gui.widgets.controls import column, described, holder, label, narrow_combo, row, small_button, swatch
from treebrush.gui.widgets.object_table import title_of

ACROSS = 3
NO_MEASURES = ("object", "class", "kind")
FIELD_WIDTH = 64
OF_CLASSES = ("length", "thickness", "grains", "pores")
BOUNDARIES_TIP = (
    "It becomes the background, and the other classes grow over it. Otherwise a gap in a boundary joins two grains"
)


class MeasuresBox(QWidget):
    figures_asked = Signal()  # for a measure whose answer is a figure of the class

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session, grid = session, QGridLayout()
        self.groups = {
            name: described(QCheckBox(name.title()), f"{name.title()} columns", tip) for name, tip in GROUPS.items()
        }
        for at, box in enumerate(self.groups.values()):
            grid.addWidget(box, *divmod(at, ACROSS))
            box.clicked.connect(lambda: self._set(groups=[name for name, it in self.groups.items() if it.isChecked()]))
        for name in OF_CLASSES:
            self.groups[name].clicked.connect(lambda on: self.figures_asked.emit() if on else None)
        self.boundaries = narrow_combo("Boundaries", BOUNDARIES_TIP)
        self.boundaries.setPlaceholderText("Choose their class")
        self.boundaries.activated.connect(self._grow_over_boundaries)
        question = row(label("Grain boundaries", "heading"), self.boundaries)
        question.setStretch(1, 1)
        self._question = holder(question)
        tip = "Objects that the image's edge or a region's cuts off are left out of every table"
        self.inner = described(QCheckBox("Leave out objects on the border"), "Leave out objects on the border", tip)
        self.inner.clicked.connect(lambda on: self._set(border=not on))
        self.name = described(QLineEdit(placeholderText="Marker's name"), "Marker's name", "Such as Ki67, or Large")
        self.column = narrow_combo("Marker's column", "The column that tells positive objects from others")
        self.column.activated.connect(self._suggest)
        self.threshold = described(QLineEdit(), "Marker's threshold", "Objects with at least this value are positive")
        for field in (self.name, self.threshold):
            field.returnPressed.connect(self.add)
        self.threshold.setFixedWidth(FIELD_WIDTH)
        add = small_button(
            "add", "Add the marker", "Count the positive objects. A marker of this name is replaced", self.add
        )
        self.listed = label(wrap=True)
        self.remove = small_button("delete", "Remove the last marker", "Remove the last marker", self._remove)
        choice = row(label("Positive by"), self.column)
        choice.setStretch(1, 1)
        new = row(self.name, label("at least"), self.threshold, add)
        self.setLayout(column(grid, self._question, self.inner, choice, new, row(self.listed, self.remove), spacing=6))
        self.setContentsMargins(0, 0, 0, 10)
        self._shown: object = None
        session.project_changed.connect(self._follow)
        session.analysis.changed.connect(self._follow_columns)
        self._follow()

    def add(self) -> None:
        findings, chosen = self.session.analysis.findings, self.column.currentData()
        if not (findings and chosen):
            self.session.message.emit("There are no objects to mark yet.")
            return
        try:
            threshold = float(self.threshold.text().replace(",", "."))
        except ValueError:
            self.session.problem.emit("Type the marker's threshold as a number, such as 120 or 0.5.")
            return
        name = " ".join(self.name.text().split()) or self.column.currentText()
        others = [each for each in self.session.project.measures.markers if each.name != name]
        try:
            unit = findings.analysis.report.unit if length_power(chosen) else ""
            self._set(markers=(*others, Marker(name, chosen, threshold, unit)))
            self.figures_asked.emit()
        except InputError as error:
            self.session.problem.emit(str(error))

    def _grow_over_boundaries(self) -> None:
        project, number = self.session.project, self.boundaries.currentData()
        counting = replace(project.counting, background=number)
        clean_up = replace(project.clean_up, grow=tuple(set(project.names) - {number}))
        self.session.edit(replace(project, counting=counting, clean_up=clean_up), "grain boundaries")

    def _remove(self) -> None:
        self._set(markers=self.session.project.measures.markers[:-1])

    def _set(self, **values: Any) -> None:
        project = self.session.project
        self.session.edit(replace(project, measures=replace(project.measures, **values)), "measures")

    def _suggest(self) -> None:
        """The column's mean is a start, since it falls between two groups of values."""
        findings = self.session.analysis.findings
        values = findings.columns.get(self.column.currentData(), np.empty(0)) if findings else np.empty(0)
        if len(values := values[np.isfinite(values)]):
            self.threshold.setText(np.format_float_positional(values.mean(), 4, fractional=False, trim="-"))

    def _follow(self) -> None:
        project = self.session.project
        measures, grown = project.measures, project.counting.background if project.clean_up.grow else None
        if (state := (measures, project.classes, grown)) != self._shown:
            self._shown = state
            self._question.setVisible("grains" in measures.groups)
            self.boundaries.clear()
            for each in project.classes:
                self.boundaries.addItem(swatch(each.colour), each.name, each.number)
            self.boundaries.setCurrentIndex(self.boundaries.findData(grown))
            for name, box in self.groups.items():
                box.setChecked(name in measures.groups)
            self.inner.setChecked(not measures.border)
            lines = (f"{each.name}: {title_of(each.column)} ≥ {each.threshold:g}" for each in measures.markers)
            self.listed.setText("\n".join(lines))
            if not (measures.markers or self.listed.isHidden()):  # the last marker has gone, as with other work
                for field in (self.name, self.threshold):
                    field.setText("")
            for widget in (self.listed, self.remove):
                widget.setVisible(bool(measures.markers))

    def _follow_columns(self) -> None:
        if not (findings := self.session.analysis.findings):
            return
        names = [
            name for name, values in findings.columns.items() if values.dtype.kind in "iuf" and name not in NO_MEASURES
        ]
        if names != [self.column.itemData(at) for at in range(self.column.count())]:
            before = self.column.currentData()
            chosen = before if before in names else next((each for each in names if each.startswith("mean_")), None)
            with QSignalBlocker(self.column):
                self.column.clear()
                for name in names:
                    self.column.addItem(title_of(name), name)
                self.column.setCurrentIndex(max(0, self.column.findData(chosen)))
            self.column.view().setMinimumWidth(self.column.view().sizeHintForColumn(0) + FIELD_WIDTH // 2)
            if chosen != before:
                self._suggest()
        if not (self.threshold.isModified() or self.session.project.measures.markers):
            self._suggest()  # anew for each result, until the user has a threshold
