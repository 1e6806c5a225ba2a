"""The tools that mark the excluded region and the one that is measured on its own."""

from dataclasses import replace
from typing import Any

from PySide6.QtGui import QPolygonF
from PySide6.QtWidgets import QCheckBox, QComboBox, QPushButton, QWidget

from treebrush.algorithms.data.strokes import Strokes
from treebrush.gui.canvas.canvas import Canvas
from treebrush.gui.canvas.tool import Pointer
from treebrush.gui.tools.polygon import Polygon
from treebrush.gui.widgets.controls import described, holder, label, row
from treebrush.gui.words import shortened
from treebrush.project.editing.painting import Point, paint, polygon
from treebrush.project.entry import ImageEntry
from treebrush.project.images.exclusion import excluded_on
from treebrush.project.images.names import listed

NAME_LETTERS = 20  # so that the toolbar holds them


class RegionTool(Polygon):
    field = ""  # of the image's entry
    region_name = ""

    def __init__(self, canvas: Canvas, *others: QWidget) -> None:
        super().__init__(canvas)
        tip = "Drag a rectangle, or click an outline's corners and press Enter"
        self.shape = described(QComboBox(), f"Shape of the {self.region_name}", tip)
        self.shape.addItems(["Rectangle", "Outline"])
        self.shape.currentIndexChanged.connect(self.cancel)
        self.subtract = described(
            QCheckBox("Subtract"), "Subtract", f"Take what you draw out of the {self.region_name}"
        )
        tip = f"Remove the whole {self.region_name}"
        self.clear_button = described(QPushButton("Clear"), f"Clear the {self.region_name}", tip)
        self.clear_button.clicked.connect(self.clear)
        title = label(self.region_name.capitalize(), "muted")
        self.options = holder(row(title, self.shape, self.subtract, self.clear_button, *others, None, spacing=8))

    @property
    def colour(self) -> str:
        return "white"

    @property
    def region(self) -> Strokes | None:
        return getattr(self.session.entry, self.field, None)

    @property
    def _boxing(self) -> bool:
        return self.shape.currentIndex() == 0

    def clear(self) -> None:
        if entry := self.session.entry:
            self._store(entry, None, f"clear the {self.region_name}")

    def may_begin(self) -> bool:
        return True

    def drag(self, pointer: Pointer) -> None:
        if not self._boxing:
            super().drag(pointer)

    def release(self, pointer: Pointer) -> None:
        if not self._boxing:
            super().release(pointer)
        elif self.corners:
            start = self.corners[0]
            self.cancel()
            if not self._near(start, pointer.point):
                self.finished(_box(start, pointer.point))

    def double_click(self) -> bool:
        return not self._boxing and super().double_click()

    def finished(self, corners: list[Point]) -> None:
        shape, value = self.session.strokes.shape, int(not self.subtract.isChecked())
        self.change_in_job(
            "Marking the region",
            lambda entry: getattr(entry, self.field) or Strokes(shape),
            lambda region: paint(region, polygon(corners, shape), value),
            lambda entry, region: self._store(entry, region, self.region_name),
        )

    def _outline(self, pointer: Pointer | None) -> QPolygonF:
        if not (self._boxing and pointer):
            return super()._outline(pointer)
        corners = _box(self.corners[0], pointer.point)
        return QPolygonF([self.canvas.camera.to_pane(point) for point in (*corners, corners[0])])

    def _store(self, entry: ImageEntry, region: Strokes | None, label: str) -> None:
        change: dict[str, Any] = {self.field: region}
        self.session.edit_image(replace(entry, **change), label)


class Exclude(RegionTool):
    name, key, icon = "Exclude", "Shift+X", "exclude"
    tip = "Drag over what must count nowhere, such as a microscope's caption strip"
    field, region_name = "excluded", "excluded region"

    def __init__(self, canvas: Canvas) -> None:
        tip = "Exclude this image's region on every image of its size, in batches and in the saved model too"
        share, origin = described(QCheckBox("On all images"), "Exclude on all images", tip), label(role="muted")
        super().__init__(canvas, share, origin)
        self.share, self.origin = share, origin
        self.shown: Strokes | None = None  # this image's region, with those that others share
        share.clicked.connect(self._share)
        self.session.project_changed.connect(self._follow)
        self.session.image_changed.connect(self._follow)

    def _share(self, on: bool) -> None:
        if entry := self.session.entry:
            self.session.edit_image(replace(entry, shares_excluded=on), self.region_name)

    def _follow(self) -> None:
        """A shared region is changed on the image that it was drawn on, so that image is named."""
        project, entry, image = self.session.project, self.session.entry, self.session.image
        self.shown = excluded_on(project, entry, image.shape) if entry and image else None
        self.share.setChecked(bool(entry and entry.shares_excluded))
        sharing = (each for each in project.images if each.shares_excluded and each is not entry)
        names = [each.name for each in sharing if image and each.excluded and each.excluded.shape == image.shape]
        self.origin.setText(f"Plus the region of {shortened(listed(names), NAME_LETTERS)}" if names else "")


class OwnRegion(RegionTool):
    name, key, icon = "Region", "Shift+R", "region"
    tip = "Drag over a part to measure it on its own"
    field, region_name = "measured", "measured region"


def _box(one: Point, other: Point) -> list[Point]:
    return [one, (one[0], other[1]), other, (other[0], one[1])]
