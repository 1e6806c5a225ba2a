"""The tool that draws the named regions in which objects are counted."""

from dataclasses import replace

from PySide6.QtWidgets import QComboBox

from treebrush.algorithms.data.strokes import Strokes
from treebrush.gui.canvas.canvas import Canvas
from treebrush.gui.tools.regions import RegionTool
from treebrush.gui.widgets.controls import described
from treebrush.project.editing.painting import Point, paint, polygon
from treebrush.project.entry import ImageEntry

FIRST_NAME = "Region 1"
NAME_LETTERS = 10


class NamedRegion(RegionTool):
    name, key, icon = "Count in regions", "Shift+D", "regions"
    tip = "Type a name and drag over its region. Each object counts once, in the region that holds most of it"
    field, region_name = "regions", "named regions"

    def __init__(self, canvas: Canvas) -> None:
        names = QComboBox(editable=True, minimumContentsLength=NAME_LETTERS)
        names.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        names.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        super().__init__(canvas, described(names, "Region's name", "Type a new name, or choose a region to add to"))
        self.names, self._listed = names, tuple[str, ...]()
        names.setEditText(FIRST_NAME)
        self.session.project_changed.connect(self._follow)

    def finished(self, corners: list[Point]) -> None:
        shape, name = self.session.strokes.shape, " ".join(self.names.currentText().split()) or FIRST_NAME
        names = self.session.entry.region_names if self.session.entry else ()
        if not self.subtract.isChecked() and name not in names:
            names = (*names, name)
        number = 0 if self.subtract.isChecked() else names.index(name) + 1
        self.change_in_job(
            "Marking the region",
            lambda entry: entry.regions or Strokes(shape),
            lambda regions: paint(regions, polygon(corners, shape), number),
            lambda entry, regions: self._store(replace(entry, region_names=names), regions, self.region_name),
        )

    def _store(self, entry: ImageEntry, region: Strokes | None, label: str) -> None:
        super()._store(entry if region and region.tiles else replace(entry, region_names=()), region, label)

    def _follow(self) -> None:
        """The names of all images are offered, so that their rows can be compared."""
        names = tuple(dict.fromkeys(name for entry in self.session.project.images for name in entry.region_names))
        if names != self._listed:
            self._listed, typed = names, self.names.currentText()
            self.names.clear()
            self.names.addItems(names)
            self.names.setEditText(typed)
