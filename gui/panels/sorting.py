"""The Classify tab: kinds of objects, and their examples."""

import itertools
from collections import Counter
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QProgressBar, QToolButton, QTreeWidget, QTreeWidgetItem

from treebrush.gui import dialogs
from treebrush.gui.canvas.marks import ExampleLayer
from treebrush.gui.panels.feature_choice import FeatureChoice
from treebrush.gui.panels.live_panel import LivePanel
from treebrush.gui.state.analysis import Findings
from treebrush.gui.tools.picking import ExampleTool
from treebrush.gui.views.kinds import KindsView
from treebrush.gui.widgets.controls import (
    action_button,
    column,
    described,
    folded,
    label,
    plain_tip,
    row,
    small_button,
    swatch,
)
from treebrush.gui.widgets.short_list import ShortList
from treebrush.gui.window import Window
from treebrush.gui.words import shortened
from treebrush.project.project import PaintClass
from treebrush.resources.colours import class_colour

MANY_OBJECTS = 1000  # more than these make the first example wait


def install(window: Window) -> None:
    live, canvas, session = window.session.analysis, window.canvas, window.session
    tool, view, dots = ExampleTool(canvas), KindsView(), ExampleLayer(canvas)
    clicking = window.add_tool(tool, in_toolbar=False)
    showing = window.add_view(view, enabled=lambda: session.project.kinds or session.project.measures.markers)
    panel = SortPanel(window, tool)
    window.add_tab("Classify", "Classify objects into types, from a few examples", panel)
    tip = "Classify objects into types, such as needles and globules, by a few examples"
    window.menus.add(
        "Analyse/objects",
        "Classify objects",
        "Ctrl+Alt+O",
        tip,
        lambda: window.bring_forward(panel),
        enabled=lambda: session.image,
    )
    live.watchers.append(lambda: canvas.view is view)
    clicking.triggered.connect(lambda: window.bring_forward(panel))
    clicking.triggered.connect(showing.trigger)

    def leave() -> None:
        if canvas.tool is tool and not panel.isVisibleTo(window.tabs):
            window.menus.actions["Brush"].trigger()

    window.tabs.currentChanged.connect(leave)
    for signal in (canvas.view_changed, canvas.tool_changed):
        signal.connect(lambda: dots.set_visible(canvas.view is view or canvas.tool is tool))
    session.project_changed.connect(lambda: canvas.update() if canvas.tool is tool else None)


class SortPanel(LivePanel):
    def __init__(self, window: Window, tool: ExampleTool) -> None:
        super().__init__(window.session)
        self.tool, self._clicking = tool, window.menus.actions[tool.name]
        tip = "Click a type to give it examples. Double-click to rename it"
        self.kinds = ShortList("Types", tip, ["Type", "Examples", "Objects"])
        self.kinds.setSelectionMode(QTreeWidget.SelectionMode.SingleSelection)
        self.kinds.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.kinds.setEditTriggers(QTreeWidget.EditTrigger.NoEditTriggers)
        self.kinds.currentItemChanged.connect(lambda item: setattr(tool, "kind", _number(item)))
        self.kinds.itemClicked.connect(self._clicking.trigger)
        self.kinds.itemDoubleClicked.connect(self.rename)
        self.kinds.itemChanged.connect(self._renamed)
        add = small_button("add", "Add type", "Add a type of object, then click a few examples of it", self.add)
        add.setText("Add type")
        add.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self._edits: list[QToolButton] = [
            small_button("rename", "Rename type", "Rename the chosen type", self.rename),
            small_button("colour", "Colour of type", "Change the chosen type's colour", self.recolour),
            small_button("delete", "Delete type", "Delete the chosen type and its examples", self.delete),
        ]
        for button in (add, *self._edits):
            button.setProperty("role", "")
        self.advice, self.busy = label(wrap=True), label(role="muted")
        self.progress = described(
            QProgressBar(maximum=0, textVisible=False), "Classifying", "The objects are being classified"
        )
        self.progress.setFixedWidth(60)
        self.features = FeatureChoice(self.session)
        kinds = (
            self.kinds,
            row(add, None, *self._edits, spacing=0),
            row(action_button(self._clicking, True), None, self.busy, self.progress),
        )
        tip = "How the features that tell the types apart are chosen"
        features = folded("Features", tip, self.features)
        top = column(*kinds, self.note, self.whole, self.advice, spacing=4)
        layout = column(top, features, margin=10, spacing=16)
        layout.addStretch(1)
        self.setLayout(layout)
        self._listed: tuple[object, ...] = ()
        self.session.project_changed.connect(self._show_kinds)
        self._show_kinds()

    @property
    def chosen(self) -> PaintClass | None:
        return next((kind for kind in self.session.project.kinds if kind.number == self.tool.kind), None)

    def add(self) -> None:
        taken = {kind.number for kind in self.session.project.kinds}
        self.tool.kind = number = next(each for each in itertools.count(1) if each not in taken)
        used = {each.colour for each in (*self.session.project.classes, *self.session.project.kinds)}
        colour = next(each for each in map(class_colour, itertools.count(1)) if each not in used)
        self._store(PaintClass(number, f"Type {number}", colour), "add type")
        self._clicking.trigger()

    def rename(self) -> None:
        if item := self.kinds.currentItem():
            self.kinds.editItem(item, 0)

    def recolour(self) -> None:
        if (kind := self.chosen) and (colour := dialogs.colour(self, kind.colour)):
            self._store(replace(kind, colour=colour), "type colour")

    def delete(self) -> None:
        if kind := self.chosen:
            self.session.edit(self.session.project.without_kind(kind.number), "delete type")
            self.session.message.emit(f"Deleted {kind.name} and its examples. Undo brings them back.")

    def show_findings(self, findings: Findings | None) -> None:
        self.features.show_sorting(findings.analysis.sorting if findings else None)
        self._show_kinds()

    def show_state(self) -> None:
        super().show_state()
        self.advice.setText(self._advice())
        busy = bool(self.live.findings) and not self.live.current
        self.busy.setText("Classifying…" * busy)
        self.progress.setVisible(busy)
        self.advice.setVisible(bool(self.advice.text()))

    def _advice(self) -> str:
        findings, project = self.live.findings, self.session.project
        if findings is None or findings.sorting_problem:
            return findings.sorting_problem if findings else ""
        if len(findings.analysis.planes) > 1:
            return "Objects are classified in flat images and time series, not in volumes."
        clicked = {example.kind for entry in project.images for example in entry.examples}
        count = len(findings.analysis.report.objects)
        if clicked and not findings.analysis.sorting and not self.live.current and count > MANY_OBJECTS:
            return f"Describing up to {count:,} objects, which is done once. Go on clicking, or undo to stop."
        if bare := next((kind for kind in project.kinds if kind.number not in clicked), None):
            return f"Click a few objects that are {shortened(bare.name)}."
        if len(project.kinds) < 2:
            return "Add another type." if project.kinds else "To classify objects, add each type and click a few of it."
        if lost := len(findings.analysis.missed):
            return f"Examples on no classified object, drawn hollow: {lost}. They count again if their object returns."
        return "Where an object has the wrong type, choose the right one and click it."

    def _store(self, kind: PaintClass, step: str) -> None:
        project = self.session.project
        kinds = {each.number: each for each in (*project.kinds, kind)}
        self.session.edit(replace(project, kinds=tuple(kinds[number] for number in sorted(kinds))), step)

    def _renamed(self, item: QTreeWidgetItem) -> None:
        for kind in self.session.project.kinds:
            if kind.number == _number(item):
                self._listed = ()
                self._store(replace(kind, name=" ".join(item.text(0).split()) or kind.name), "rename type")
        self._show_kinds()

    def _show_kinds(self) -> None:
        project, findings = self.session.project, self.live.findings
        clicks = Counter(example.kind for entry in project.images for example in entry.examples)
        if (state := (project.kinds, clicks, findings)) == self._listed:
            return
        same_kinds, self._listed = self._listed[:1] == state[:1], state
        found = findings.analysis.report.kinds if findings else None
        if self.chosen is None:
            self.tool.kind = project.kinds[0].number if project.kinds else 0
        with QSignalBlocker(self.kinds):
            for item, kind in zip(self.kinds.rows(len(project.kinds)), project.kinds, strict=True):
                if not same_kinds:  # or Qt would put the old name back while the user types a new one
                    _name(item, kind)
                item.setText(1, str(clicks[kind.number]))
                item.setText(2, f"{np.count_nonzero(found.numbers == kind.number):,}" if found else "")
                if kind.number == self.tool.kind:
                    self.kinds.setCurrentItem(item)
        for button in self._edits:
            button.setEnabled(bool(project.kinds))


def _name(item: QTreeWidgetItem, kind: PaintClass) -> None:
    item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
    item.setData(0, Qt.ItemDataRole.UserRole, kind.number)
    item.setIcon(0, swatch(kind.colour))
    item.setText(0, kind.name)
    item.setToolTip(0, plain_tip(kind.name))
    for index in (1, 2):
        item.setTextAlignment(index, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)


def _number(item: QTreeWidgetItem | None) -> int:
    return item.data(0, Qt.ItemDataRole.UserRole) if item else 0
