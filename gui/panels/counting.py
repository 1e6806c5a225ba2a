"""The controls for the background, and for how each class forms objects."""

from dataclasses import replace

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QTreeWidgetItem, QWidget

from treebrush.gui.panels.clean_up import SizeBox
from treebrush.gui.session import Session
from treebrush.gui.widgets.controls import column, label, narrow_combo, plain_tip, row, swatch
from treebrush.gui.widgets.short_list import ShortList
from treebrush.project.project import Project

AUTOMATIC = -1
STEPS = {
    "Count": "This class forms objects. Otherwise it has only an area",
    "Apart": "Touching objects come apart, and ragged or doubtful specks do not count. Cracks and networks stay whole",
    "Grow": "The objects grow over the background until they meet, as grains and cells inside membranes do",
    "One": "Only the largest object counts",
}


class CountingBox(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        tip = "The background is not tinted, has no objects, and is 0 in images of objects"
        self.background = narrow_combo("Background", tip)
        self.background.activated.connect(self._choose)
        self.table = ShortList("Objects by class", "Tick how each class forms objects", ["Class", *STEPS])
        self.table.itemChanged.connect(self._ticked)
        self.growth = SizeBox("Greatest growth", "Tick a class under Grow first. No object grows further", "any length")
        self.growth.valueChanged.connect(self._limit)
        choice = row(label("Background"), self.background)
        choice.setStretch(1, 1)
        self.setLayout(column(choice, self.table, row(label("Grow by up to"), None, self.growth), spacing=4))
        self.setContentsMargins(0, 0, 0, 10)
        self._shown: object = None
        session.project_changed.connect(self._follow)
        session.analysis.changed.connect(self._follow)
        self._follow()

    def _choose(self) -> None:
        project, chosen = self.session.project, self.background.currentData()
        counting = replace(project.counting, background=None if chosen == AUTOMATIC else chosen)
        self.session.edit(replace(project, counting=counting), "background")

    def _limit(self, pixels: int) -> None:
        project = self.session.project
        self.session.edit(replace(project, clean_up=replace(project.clean_up, max_growth=pixels or None)), "growth")

    def _ticked(self, item: QTreeWidgetItem, index: int) -> None:
        project, step = self.session.project, list(STEPS)[index - 1]
        counting, clean_up, number = project.counting, project.clean_up, item.data(0, Qt.ItemDataRole.UserRole)
        flipped = tuple(_listed(project)[step] ^ {number})
        if step == "Count":
            counting = replace(counting, areas=flipped)
        elif step == "Apart":
            counting = replace(counting, whole=flipped)
        else:
            clean_up = replace(clean_up, grow=flipped) if step == "Grow" else replace(clean_up, largest=flipped)
        self.session.edit(replace(project, counting=counting, clean_up=clean_up), "objects")
        if step == "Grow" and flipped and not (self.session.analysis.background or counting.areas):
            self.session.message.emit("Objects grow over the background, and there is none yet. Choose one")

    def _follow(self) -> None:
        project, background = self.session.project, self.session.analysis.background
        if (state := (project.counting, project.clean_up, project.classes, background)) == self._shown:
            return
        self._shown, chosen, listed = state, project.counting.background, _listed(project)
        with QSignalBlocker(self.background), QSignalBlocker(self.table), QSignalBlocker(self.growth):
            self.background.clear()
            recognised = f": {project.names.get(background, 'none')}" if chosen is None else ""
            self.background.addItem(f"Automatic{recognised}", AUTOMATIC)
            self.background.addItem("None", 0)
            for each in project.classes:
                self.background.addItem(swatch(each.colour), each.name, each.number)
            self.background.setCurrentIndex(self.background.findData(AUTOMATIC if chosen is None else chosen))
            self.growth.setValue(min(project.clean_up.max_growth or 0, self.growth.maximum()))
            self.growth.setEnabled(bool(project.clean_up.grow))
            classes = [each for each in project.classes if each.number != background]
            for item, each in zip(self.table.rows(len(classes)), classes, strict=True):
                item.setData(0, Qt.ItemDataRole.UserRole, each.number)
                item.setIcon(0, swatch(each.colour))
                item.setText(0, each.name)
                item.setToolTip(0, plain_tip(each.name))
                for index, (step, tip) in enumerate(STEPS.items(), 1):
                    ticked = (each.number in listed[step]) == (step in ("Grow", "One"))
                    item.setCheckState(index, Qt.CheckState.Checked if ticked else Qt.CheckState.Unchecked)
                    item.setToolTip(index, tip)


def _listed(project: Project) -> dict[str, set[int]]:
    """For each step, the classes that differ from the default."""
    counting, clean_up = project.counting, project.clean_up
    whole = project.names if counting.whole is None else counting.whole
    return dict(zip(STEPS, map(set, (counting.areas, whole, clean_up.grow, clean_up.largest)), strict=True))
