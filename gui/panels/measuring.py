"""The Measure tab: the pixel size, the clean-up, each class's area, the size histogram and the object table."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QRectF, QSignalBlocker, Qt
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QDockWidget, QPushButton, QTabWidget, QWidget

from treebrush.algorithms.objects.statistics import size_histogram
from treebrush.formats.legend import Legend
from treebrush.formats.units import area_unit
from treebrush.gui.canvas.marks import DrawnLayer, draw_objects
from treebrush.gui.panels.clean_up import CleanUpBox
from treebrush.gui.panels.counting import CountingBox
from treebrush.gui.panels.live_panel import LivePanel
from treebrush.gui.panels.measures import MeasuresBox
from treebrush.gui.panels.pixel_size import PixelSizeBox
from treebrush.gui.state.analysis import Findings
from treebrush.gui.tools.picking import Pick
from treebrush.gui.tools.scale_bar import ScaleBar
from treebrush.gui.widgets.charts import Chart
from treebrush.gui.widgets.controls import (
    action_button,
    column,
    described,
    folded,
    holder,
    label,
    narrow_combo,
    plain_tip,
    row,
    swatch,
)
from treebrush.gui.widgets.object_table import ObjectTableView, number_text
from treebrush.gui.widgets.short_list import ShortList
from treebrush.gui.window import Area, Window

LEAST_ON_SCREEN = 16  # pixels across an object that a row shows
TABLES_HEIGHT = 190


def install(window: Window) -> None:
    live, canvas, session = window.session.analysis, window.canvas, window.session
    window.add_tool(ScaleBar(canvas), in_toolbar=False)
    pick = window.add_tool(Pick(canvas), in_toolbar=False)
    panel = MeasurePanel(window)
    window.add_tab("Measure", "Areas, objects and their sizes", panel)
    pick.triggered.connect(lambda: window.bring_forward(panel))
    tip = "Show the classes' areas and the object table"
    window.menus.add(
        "Analyse/objects", "Measure", "Shift+M", tip, lambda: window.bring_forward(panel), enabled=lambda: session.image
    )

    def copy() -> None:
        count = sum(table.copy_rows() for table in (panel.table, panel.figures) if table.isVisible())
        done = f"Copied {count:,} row{'s' * (count > 1)}, for a spreadsheet"
        session.message.emit(done if count else "Select rows in the Measure tab's table first")

    tip = "Copy the rows that are selected in the object table, for a spreadsheet"
    window.menus.add("Edit/objects", "Copy objects", "Ctrl+C", tip, copy, enabled=lambda: session.image)

    def objects() -> tuple[object, ...]:
        findings = live.findings
        wanted = findings and panel.isVisible()
        return (findings, session.plane, live.selection) if wanted else ()

    layer = DrawnLayer(canvas, objects, draw_objects)
    for signal in (live.selected, session.image_changed, window.tabs.currentChanged):
        signal.connect(layer.refresh)


class MeasurePanel(LivePanel):
    def __init__(self, window: Window) -> None:
        super().__init__(window.session)
        self._canvas, actions = window.canvas, window.menus.actions
        self.pixel_size, self.clean_up = PixelSizeBox(window), CleanUpBox(self.session)
        self.classes = ShortList(
            "Class areas", "Each class's area, its share of all that counts, and its objects", [""] * 4
        )
        self.filter = narrow_combo("Objects shown", "Whose objects the histogram and the table show")
        self.filter.activated.connect(self._show_objects)
        self.caption = label(role="muted", wrap=True)
        self.histogram = Chart(
            self.session.tasks, "Size histogram", "How many objects have each equivalent diameter", 92
        )
        self.table = ObjectTableView()
        self.figures = ObjectTableView("Figures", "Each class's count, density and sizes, and the same in each region")
        self.counting, self.measures = CountingBox(self.session), MeasuresBox(self.session)
        tabs = QTabWidget()
        tabs.addTab(self.table, "Objects")
        tabs.addTab(self.figures, "Classes and regions")
        self.tables = _tables_below(window, tabs)
        self.measures.figures_asked.connect(lambda: tabs.setCurrentWidget(self.figures))
        self.table.chosen.connect(self._show_object)
        self.live.selected.connect(self._mark)
        self.tables.visibilityChanged.connect(self._hide_if_idle)
        named = [action_button(actions[name], with_text=True) for name in ("Exclude", "Region", "Touch up")]
        more = [action_button(actions[name], with_text=True) for name in ("Edit objects", "Count in regions")]
        tools = column(row(*named, None, spacing=0), row(*more, None, spacing=0), spacing=0)
        export = described(QPushButton("Export…"), "Export measurements", "Save this image's tables, for a spreadsheet")
        export.clicked.connect(actions["Export measurements"].trigger)
        every = described(QPushButton("Measure all images…"), "Measure all images", "Run a batch, into one table")
        every.clicked.connect(actions["Batch"].trigger)
        objects = row(self.filter, action_button(actions["Pick"], True), spacing=2)
        objects.setStretch(0, 1)
        results = column(self.classes, row(export, every), objects, self.caption, self.histogram, spacing=4)
        self.results = holder(results)
        clean_up = folded(
            "Clean up objects", "Remove small objects, fill holes and split touching objects", self.clean_up
        )
        counting = folded("Background and objects", "Which classes form objects, and how", self.counting)
        measures = folded("Columns and markers", "Measure more, and count positive objects", self.measures)
        folds = column(counting, clean_up, measures, spacing=0)
        self.setLayout(
            column(self.pixel_size, tools, folds, self.note, self.whole, self.results, None, margin=10, spacing=4)
        )

    def _hide_if_idle(self, shown: bool) -> None:
        """The window restores its last layout, in which the tables may have been in sight."""
        if shown and not self._shown:
            self.tables.hide()

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():
            self.tables.hide()

    def show_state(self) -> None:
        super().show_state()
        if findings := self.live.findings:
            report, entry = findings.analysis.report, self.session.entry
            words = [f"Diameters in {report.unit}; n = {len(self.table.objects.rows):,}"]
            words += ["in 3-D"] * (report.dimensions == 3) + ["in the region"] * bool(entry and entry.measured)
            whole = report.classes.pixels[report.classes.objects > 0].sum()
            if (rest := whole - report.objects.pixels.sum()) > 0:  # specks, and what was deleted or is on the border
                words[-1] += f" ({rest:,} px left out)"
            self.caption.setText(", ".join(words) if self.live.current else "Updating…")
            for figures in (self.classes, self.figures):  # a volume's take seconds, and must not pass for the answer
                figures.setEnabled(self.live.current)

    def show_findings(self, findings: Findings | None) -> None:
        self.results.setVisible(findings is not None)
        self.tables.setVisible(findings is not None)
        if findings is None:
            return
        report = findings.analysis.report
        table, legend, size = report.classes, report.legend, report.size_name
        factor, unit = area_unit(table.areas.sum(), report.unit) if size == "area" else (1, f"{report.unit}³")
        self.classes.setHeaderLabels(["Class", unit, "Share", "Objects"])
        found = zip(
            table.numbers.tolist(), zip(table.areas * factor, table.fractions, table.objects, strict=True), strict=True
        )
        rows = sorted((dict.fromkeys(findings.project.painted, (0, 0, 0)) | dict(found)).items())
        chosen = self.filter.currentData()
        with QSignalBlocker(self.filter):
            self.filter.clear()
            self.filter.addItem("All objects", 0)
            for item, (number, (area, share, count)) in zip(self.classes.rows(len(rows)), rows, strict=True):
                item.setIcon(0, swatch(legend.colour(number)))
                item.setToolTip(0, plain_tip(legend.name(number)))
                objects = "–" if number == findings.analysis.background else f"{count:,}"
                for index, text in enumerate((legend.name(number), number_text(area), f"{share:.2%}", objects)):
                    item.setText(index, text)
                    side = Qt.AlignmentFlag.AlignRight if index else Qt.AlignmentFlag.AlignLeft
                    for each in (item, self.classes.headerItem()):
                        each.setTextAlignment(index, side | Qt.AlignmentFlag.AlignVCenter)
                if number != findings.analysis.background:
                    self.filter.addItem(swatch(legend.colour(number)), legend.name(number), number)
            kinds = report.kinds.legend if report.kinds else Legend()
            for kind, name in kinds.names.items():
                self.filter.addItem(swatch(kinds.colour(kind)), name, -kind)  # negative, so as to equal no class
            self.filter.setCurrentIndex(max(0, self.filter.findData(chosen)))
        self.figures.show_objects(findings.figures, np.arange(len(findings.figures.get("class", ()))), report.unit)
        self._show_objects()

    def _show_objects(self) -> None:
        if findings := self.live.findings:
            report, number = findings.analysis.report, self.filter.currentData()
            objects, groups, colours = report.objects, report.objects.classes, report.legend.colours
            if number < 0 and report.kinds:
                groups, colours = report.kinds.numbers, report.kinds.legend.colours
            rows = np.flatnonzero(groups == abs(number)) if number else np.arange(len(objects))
            self.table.show_objects(findings.columns, rows, report.unit)
            self.histogram.show_histogram(size_histogram(objects.diameters[rows], groups[rows]), colours)
            self.show_state()

    def _mark(self) -> None:
        number = self.live.selection
        if number and self.isVisible() and number - 1 not in self.table.objects.rows:
            self.filter.setCurrentIndex(0)
            self._show_objects()
        self.table.mark(number)

    def _show_object(self, number: int) -> None:
        """The camera moves only as much as it must: to have all of the object in sight, and not too small."""
        findings, camera = self.live.findings, self._canvas.camera
        if findings is None:
            return
        self.live.select(number)
        objects, planes = findings.analysis.report.objects, findings.analysis.planes
        if len(planes) > 1:
            first, beyond = objects.boxes[number - 1, :, 0].tolist()
            if not first <= self.session.plane - planes.start < beyond:
                self.session.show_plane(planes.start + (first + beyond - 1) // 2)
        box = objects.region(number - 1)
        framed, seen = camera.framing(box), camera.rectangle(box)
        small = max(seen.width(), seen.height()) < LEAST_ON_SCREEN
        if small or not QRectF(0, 0, camera.width, camera.height).contains(seen):
            zoom = min(max(camera.zoom, LEAST_ON_SCREEN / max(box.shape)), framed.zoom)
            reach = camera.height / zoom / 2, camera.width / zoom / 2
            y, x = map(_keeping_pane_full, framed.centre, camera.shape, reach)
            self._canvas.look_through(replace(framed, zoom=zoom, centre=(y, x)))


def _tables_below(window: Window, tabs: QTabWidget) -> QDockWidget:
    """Return a dock under the canvas, whose edge the user can drag. The side panels keep their full height."""
    dock = QDockWidget("Tables", window)
    tabs.setAccessibleName("Tables")
    dock.setObjectName("Tables")
    dock.setFeatures(QDockWidget.DockWidgetFeature.NoDockWidgetFeatures)
    dock.setTitleBarWidget(QWidget())
    dock.setWidget(tabs)
    window.setCorner(Qt.Corner.BottomLeftCorner, Area.LeftDockWidgetArea)
    window.setCorner(Qt.Corner.BottomRightCorner, Area.RightDockWidgetArea)
    window.addDockWidget(Area.BottomDockWidgetArea, dock)
    window.resizeDocks([dock], [TABLES_HEIGHT], Qt.Orientation.Vertical)
    dock.hide()
    return dock


def _keeping_pane_full(centre: float, length: int, reach: float) -> float:
    return min(max(centre, reach), length - reach) if 2 * reach < length else length / 2
