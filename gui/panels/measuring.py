"""The Measure tab: the pixel size, the clean-up, each class's area, the size histogram and the object table."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QRectF, QSignalBlocker, Qt
from PySide6.QtWidgets import QComboBox, QPushButton

from treebrush.algorithms.objects.statistics import size_histogram
from treebrush.formats.units import area_unit
from treebrush.gui.canvas.marks import DrawnLayer, draw_objects
from treebrush.gui.panels.clean_up import CleanUpBox
from treebrush.gui.panels.live_panel import LivePanel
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
    plain_tip,
    row,
    swatch,
)
from treebrush.gui.widgets.object_table import POWERS, ObjectTableView, number_text
from treebrush.gui.widgets.short_list import ShortList
from treebrush.gui.window import Window

LEAST_ON_SCREEN = 16  # pixels across an object that a row shows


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
        count = panel.table.copy_rows() if panel.table.isVisible() else 0
        done = f"Copied {count:,} row{'s' * (count > 1)}, for a spreadsheet"
        session.message.emit(done if count else "Select rows in the Measure tab's table first")

    tip = "Copy the rows that are selected in the object table, for a spreadsheet"
    window.menus.add("Edit/objects", "Copy objects", "Ctrl+C", tip, copy, enabled=lambda: session.image)

    def objects() -> tuple[object, ...]:
        findings = live.findings
        wanted = findings and panel.isVisible() and (live.selection or findings.project.clean_up.split)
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
        self.filter = described(QComboBox(), "Objects shown", "Whose objects the histogram and the table show")
        self.filter.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.filter.activated.connect(self._show_objects)
        self.caption = label(role="muted", wrap=True)
        self.histogram = Chart(
            self.session.tasks, "Size histogram", "How many objects have each equivalent diameter", 92
        )
        self.table = ObjectTableView()
        self.table.chosen.connect(self._show_object)
        self.live.selected.connect(self._mark)
        named = [action_button(actions[name], with_text=True) for name in ("Exclude", "Region", "Touch up")]
        tools = row(*named, None, spacing=0)
        export = described(QPushButton("Export…"), "Export measurements", "Save this image's tables, for a spreadsheet")
        export.clicked.connect(actions["Export measurements"].trigger)
        every = described(QPushButton("Measure all images…"), "Measure all images", "Run a batch, into one table")
        every.clicked.connect(actions["Batch"].trigger)
        objects = row(self.filter, action_button(actions["Pick"], True), spacing=2)
        objects.setStretch(0, 1)
        results = column(self.classes, row(export, every), objects, self.caption, self.histogram, self.table, spacing=4)
        results.setStretchFactor(self.table, 1)
        self.results = holder(results)
        clean_up = folded(
            "Clean up objects", "Remove small objects, fill holes and split touching objects", self.clean_up
        )
        layout = column(
            self.pixel_size, tools, clean_up, self.note, self.whole, self.results, None, margin=10, spacing=4
        )
        layout.setStretchFactor(self.results, 1)
        self.setLayout(layout)

    def show_state(self) -> None:
        super().show_state()
        if findings := self.live.findings:
            report, entry = findings.analysis.report, self.session.entry
            words = [f"Diameters in {report.unit}; n = {len(self.table.objects.rows):,}"]
            words += ["in 3-D"] * (report.dimensions == 3) + ["in the region"] * bool(entry and entry.measured)
            self.caption.setText(", ".join(words) if self.live.current else "Updating…")

    def show_findings(self, findings: Findings | None) -> None:
        self.results.setVisible(findings is not None)
        if findings is None:
            return
        report = findings.analysis.report
        table, legend, size = report.classes, report.legend, report.size_name
        factor, unit = area_unit(table.areas.sum(), report.unit) if size == "area" else (1, report.unit + POWERS[size])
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
                for index, text in enumerate((legend.name(number), number_text(area), f"{share:.2%}", f"{count:,}")):
                    item.setText(index, text)
                    side = Qt.AlignmentFlag.AlignRight if index else Qt.AlignmentFlag.AlignLeft
                    for each in (item, self.classes.headerItem()):
                        each.setTextAlignment(index, side | Qt.AlignmentFlag.AlignVCenter)
                self.filter.addItem(swatch(legend.colour(number)), legend.name(number), number)
            for kind in findings.project.kinds if report.kinds else ():
                self.filter.addItem(swatch(kind.colour), kind.name, -kind.number)  # negative, so as to equal no class
            self.filter.setCurrentIndex(max(0, self.filter.findData(chosen)))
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


def _keeping_pane_full(centre: float, length: int, reach: float) -> float:
    return min(max(centre, reach), length - reach) if 2 * reach < length else length / 2
