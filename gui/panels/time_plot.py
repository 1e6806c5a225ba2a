"""A time series' plot of each class's area, share or object count, under the image."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QSignalBlocker, QTimer
from PySide6.QtWidgets import QApplication, QComboBox, QLineEdit, QPushButton, QSizePolicy, QWidget

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.errors import InputError
from treebrush.formats.tables.csv_file import pasted_table
from treebrush.formats.units import area_unit, duration_text, time_unit
from treebrush.gui.panels.stacks import AxisBar, axis_bar
from treebrush.gui.state.time_course import TimeCourse
from treebrush.gui.widgets.controls import action_checkbox, column, described, label, narrow_combo, row, swatch
from treebrush.gui.widgets.time_chart import TimeChart
from treebrush.gui.window import Window
from treebrush.project.editing.calibration import typed_interval
from treebrush.project.project import PaintClass

QUANTITIES = {"Area": "areas", "Share": "fractions", "Count": "objects"}  # the class table's columns
REDRAW_MILLISECONDS = 100
ADVICE = "Frame {} comes out far from the painted ones. Look at it, and paint there too."


def install(window: Window) -> None:
    bar = axis_bar(window, "T")
    plot = TimePlot(window, bar)
    window.work_area.addWidget(plot)

    def show() -> None:
        plot.setVisible(action.isChecked() and bar.in_use())
        plot.follow()

    tip = "Plot each class's area or number of objects against time"
    action = window.menus.add(
        "Analyse/objects", "Plot over time", "Shift+T", tip, lambda _: show(), checked=False, enabled=bar.in_use
    )
    bar.line.addWidget(action_checkbox(action))
    window.session.image_changed.connect(show)


class TimePlot(QWidget):
    def __init__(self, window: Window, bar: AxisBar) -> None:
        super().__init__()
        self.session, self._slider = (session := window.session), bar.slider
        self.course = TimeCourse(session.tasks, session.workbench)
        self.quantity = described(QComboBox(), "Quantity plotted", "Area, share of all that counts, or objects")
        self.quantity.addItems(list(QUANTITIES))
        self.classes = narrow_combo("Class plotted", "Whose line is drawn", 10)
        self.caption = label(role="muted")
        self.caption.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        tip = "The time from one frame to the next, such as 30 s or 24 h. Leave it empty for the file's own"
        self.interval = described(QLineEdit(placeholderText="e.g. 5 min"), "Frame interval", tip)
        self.interval.setProperty("role", "field")
        self.interval.setFixedWidth(84)
        self.copy = described(QPushButton("Copy"), "Copy the plot's numbers", "Copy these numbers, for a spreadsheet")
        self.chart = TimeChart(session.tasks)
        self.advice = label(role="heading")
        self.advice.setSizePolicy(self.caption.sizePolicy())  # and it keeps its line, or the image would jump
        top = row(self.quantity, self.classes, self.caption, label("Frames every"), self.interval, self.copy)
        top.setStretch(2, 1)
        self.setLayout(column(top, self.chart, self.advice, margin=8, spacing=4))
        self.hide()

        self._timer = QTimer(self, interval=REDRAW_MILLISECONDS, singleShot=True)  # frames may come faster than this
        self._timer.timeout.connect(self.redraw)
        self.course.changed.connect(lambda: None if self._timer.isActive() else self._timer.start())
        self.chart.picked.connect(self._slider.setValue)
        self.copy.clicked.connect(self._copy)
        self.interval.editingFinished.connect(self._type_interval)
        self._drawn: object = None
        for box in (self.quantity, self.classes):
            box.currentIndexChanged.connect(self.redraw)
        for emitter in (session.project_changed, session.busy_changed, session.drag_ended, session.results.changed):
            emitter.connect(self.follow)

    def follow(self) -> None:
        session, results = self.session, self.session.results
        now = None if self.isHidden() else session.snapshot
        settled = bool(results.final) and not (results.busy or session.dragging)
        self.course.follow(now if now and now.answerable else None, settled)
        drawn = now and (now.image, now.plane, self._seconds, self._painted)
        if drawn != self._drawn:
            self._drawn = drawn
            self._show_choices()
            self.redraw()

    def redraw(self) -> None:
        if self.isHidden() or not self.session.image:
            return
        course, (times, time_name), (columns, unit) = self.course, self._times(), self._columns()
        lines = [(each.colour, values) for each, values in columns]
        self.chart.show_lines(times, lines, self._slider.value(), not course.current)
        done = len(course.frames) * course.current
        self.copy.setEnabled(done == len(times))
        frame = course.unchecked if done == len(times) else None
        self.advice.setText("" if frame is None else ADVICE.format(frame + 1))
        if course.problem or len(self._painted) < 2:
            self.caption.setText(course.problem or "Paint strokes of two classes to get a plot.")
        elif done < len(times):
            self.caption.setText(f"Measuring frame {done + 1} of {len(times)}…")
        else:
            self.caption.setText(f"{unit} against {time_name}")

    @property
    def _seconds(self) -> float | None:
        entry, image = self.session.entry, self.session.image
        return entry.calibrated(image).frame_interval if entry and image else None

    @property
    def _painted(self) -> list[PaintClass]:
        return [each for each in self.session.project.classes if each.number in self.session.project.painted]

    def _times(self) -> tuple[Array, str]:
        """Return each frame's time, and what the axis is called."""
        frames, interval = np.arange(self._slider.maximum() + 1), self._seconds
        if not interval:
            return frames + 1, "frame"
        seconds, name = time_unit(frames[-1] * interval)
        return frames * interval / seconds, f"time ({name})"

    def _columns(self) -> tuple[list[tuple[PaintClass, Array]], str]:
        """Return the chosen classes with their values in the frames measured so far, and what those are."""
        tables, unit, quantity = self.course.frames, self.course.unit, self.quantity.currentText()
        if quantity != "Area":
            factor, title = (100.0, "Share (%)") if quantity == "Share" else (1.0, "Objects")
        elif self.session.image and self.session.image.depth > 1:
            factor, title = 1.0, f"Volume ({unit}³)"
        else:
            factor, unit = area_unit(tables[0].areas.sum() if tables else 0, unit)
            title = f"Area ({unit})"

        def values(number: int) -> Array:
            return factor * np.array([getattr(t, QUANTITIES[quantity])[t.numbers == number].sum() for t in tables])

        chosen = self.classes.currentData()
        return [(each, values(each.number)) for each in self._painted if chosen in (0, each.number)], title

    def _show_choices(self) -> None:
        chosen = self.classes.currentData()
        with QSignalBlocker(self.classes):
            self.classes.clear()
            self.classes.addItem("All classes", 0)
            for each in self._painted:
                self.classes.addItem(swatch(each.colour), each.name, each.number)
            self.classes.setCurrentIndex(max(0, self.classes.findData(chosen)))
        if not self.interval.isModified():
            self.interval.setText(duration_text(self._seconds) if self._seconds else "")

    def _type_interval(self) -> None:
        session, text = self.session, self.interval.text().strip()
        if self.interval.isModified() and session.entry:
            self.interval.setModified(False)
            try:
                entry = replace(session.entry, frame_interval=typed_interval(text) if text else None)
                session.edit_image(entry, "frame interval")
            except InputError as error:
                session.report(error)
            self._show_choices()

    def _copy(self) -> None:
        (times, time_name), (columns, title) = self._times(), self._columns()
        header = [time_name.capitalize(), *(f"{each.name}: {title}" for each, _ in columns)]
        rows = zip(times, *(values for _, values in columns), strict=False)
        QApplication.clipboard().setText(pasted_table(header, rows, self.locale().decimalPoint()))
        self.session.message.emit(f"Copied {len(times):,} rows, for a spreadsheet")
