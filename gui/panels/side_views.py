"""A volume's two side views around the canvas, and the crosshair that they share with it."""

import math
from functools import partial

from PySide6.QtCore import QEvent, QObject, QPointF, QRectF, QSettings, Qt
from PySide6.QtGui import QPainter, QSinglePointEvent
from PySide6.QtWidgets import QGridLayout, QSizePolicy

from treebrush.algorithms.data.section import Section
from treebrush.formats.image import Image
from treebrush.gui.canvas.captions import draw_crosshair
from treebrush.gui.canvas.layers import Layer
from treebrush.gui.canvas.side_view import SideView
from treebrush.gui.panels.stacks import axis_bar
from treebrush.gui.state.sides import SideResults
from treebrush.gui.widgets.controls import action_checkbox, described, label
from treebrush.gui.window import Window
from treebrush.project.editing.painting import Point
from treebrush.project.results.finishing import block_of

DEEPEST_SHARE = 0.75  # the room that a side view takes at most, against the canvas's
PRESSES = (QEvent.Type.MouseButtonPress, QEvent.Type.MouseButtonDblClick, QEvent.Type.TabletPress)
MOVES = (QEvent.Type.MouseMove, QEvent.Type.TabletMove)
HOW = "Shift+click moves the crosshair."


def install(window: Window) -> None:
    sides, bar = SideViews(window), axis_bar(window, "Z")

    def show(shown: bool) -> None:
        QSettings().setValue("side_views", shown)
        sides.set_wanted(shown)

    tip = f"Show the volume from two sides as well. {HOW}"
    action = window.menus.add("View/layers", "Side views", "Z", tip, show, checked=sides.wanted, enabled=bar.in_use)
    bar.line.addWidget(action_checkbox(action))


class SideViews(Layer):
    """As a layer of the canvas, it draws the crosshair there."""

    def __init__(self, window: Window) -> None:
        super().__init__(window.canvas)
        session, canvas = window.session, window.canvas
        self.wanted = bool(QSettings().value("side_views", True, bool))
        self.crosshair = (0, 0)  # a row and a column
        self.results = SideResults(session.tasks, session.worker, session.results, session.analysis)
        self.views = [SideView(canvas, self.results, axis) for axis in (0, 1)]
        self.note = described(label(role="muted", wrap=True), "Side views' state", HOW)
        self.note.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.note.setMargin(5)
        self._image: Image | None = None
        self._pointing = False  # the crosshair is being dragged on the canvas

        self._grid = grid = QGridLayout()
        grid.setSpacing(2)
        window.work_area.removeWidget(canvas)
        window.work_area.insertLayout(0, grid, 1)
        for index, widget in enumerate((canvas, *self.views, self.note)):
            grid.addWidget(widget, *divmod(index, 2))
        for view in self.views:
            view.pointed.connect(partial(self._point_from, view.axis))
        canvas.layers.append(self)
        canvas.installEventFilter(self)
        session.image_changed.connect(self._follow)
        session.project_changed.connect(self._follow_spacing)
        self.results.changed.connect(self._tell)
        self._lay_out([])

    def set_wanted(self, wanted: bool) -> None:
        self.wanted = wanted
        self._follow()

    def move_crosshair(self, row: float, column: float) -> None:
        if image := self.session.image:
            y, x = (min(max(math.floor(at), 0), side - 1) for at, side in zip((row, column), image.shape, strict=True))
            self.crosshair = y, x
            self._follow()
            self.canvas.update()

    def draw(self, painter: QPainter, pane: int) -> None:
        camera, (row, column) = self.canvas.camera, self.crosshair
        draw_crosshair(painter, camera.to_pane((row + 0.5, column + 0.5)), QRectF(0, 0, camera.width, camera.height))

    def eventFilter(self, canvas: QObject, event: QEvent) -> bool:
        """With Shift, a press on the canvas takes the crosshair, whatever the tool."""
        if not (self.visible and isinstance(event, QSinglePointEvent) and event.type() in (*PRESSES, *MOVES)):
            return False
        if event.type() in PRESSES:
            self._pointing = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier) and not self.session.dragging
        self._pointing &= bool(event.buttons())
        if self._pointing:
            camera, position = self.canvas.camera, event.position()
            beside = camera.width * (len(self.canvas.view.panes) > 1 and position.x() >= camera.width)
            self.move_crosshair(*camera.to_image(position - QPointF(beside, 0)))
            event.accept()
        return self._pointing

    def _point_from(self, axis: int, point: Point) -> None:
        planes, (row, column) = self.results.sections[0].planes, self.crosshair
        self.move_crosshair(*((row, point[1]) if axis else (point[1], column)))
        self.session.show_plane(planes[min(max(math.floor(point[0]), 0), len(planes) - 1)])

    def _sections(self) -> list[Section]:
        entry, image = self.session.entry, self.session.image
        if not (self.wanted and entry and image and image.depth > 1):
            return []
        size, planes = entry.calibrated(image).pixel_size, block_of(image, self.session.plane)
        spacings = (size.z / size.y, size.z / size.x) if size and size.z else (1.0, 1.0)
        return [Section.through(self.crosshair, axis, image.shape, planes, spacings[axis]) for axis in (0, 1)]

    def _follow_spacing(self) -> None:
        if self._sections() != self.results.sections:
            self._follow()

    def _follow(self) -> None:
        if (image := self.session.image) is not self._image:
            self._image, self.crosshair = image, (image.shape[0] // 2, image.shape[1] // 2) if image else (0, 0)
        sections = self._sections()
        self._lay_out(sections)
        self.results.show(image, sections)
        for view in self.views:
            view.show_section(sections[view.axis] if sections else None, self.crosshair[view.axis])
        self._tell()

    def _lay_out(self, sections: list[Section]) -> None:
        """Share the room as the volume's sides do, so that all three views fit at one zoom."""
        self.visible = bool(sections)
        for widget in (*self.views, self.note):
            widget.setVisible(self.visible)
        shape = self._image.shape if self._image else (1, 1)
        shares = [len(each.planes) * each.spacing / shape[1 - each.axis] for each in sections] or [0, 0]
        for stretch, share in zip((self._grid.setColumnStretch, self._grid.setRowStretch), shares, strict=True):
            stretch(0, 100)
            stretch(1, math.ceil(100 * min(share, DEEPEST_SHARE)))

    def _tell(self) -> None:
        entry, image, sections = self.session.entry, self.session.image, self.results.sections
        if entry and image and sections:
            size, result = entry.calibrated(image).pixel_size, self.results.result(sections[0])
            done = result.share_done if result else 1
            state = "" if done == 1 else f"Refining: {done:.0%}." if done else "Preview."
            spacing = "" if size and size.z else "The slice spacing is unknown: type it under Measure."
            self.note.setText("\n".join(filter(None, (state, HOW, spacing))))
            # With each new text Qt asks for all its height again, and would push a side view over the canvas.
            self.note.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
