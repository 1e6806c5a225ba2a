"""Stacks: a slider for each of Z and T, and a folder of numbered slices opened as one."""

from collections.abc import Set
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QPointF, QSignalBlocker, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from treebrush.formats.images import images_at
from treebrush.formats.images.file_sets import is_dicom_name, likely_pattern
from treebrush.formats.name_patterns import NO_PATTERN, NamePattern
from treebrush.formats.units import duration_text
from treebrush.gui import dialogs, theme
from treebrush.gui.actions.opening import open_entries
from treebrush.gui.session import Session
from treebrush.gui.tasks import Job
from treebrush.gui.widgets.controls import described, label, row
from treebrush.gui.widgets.name_reading import ask_for_pattern
from treebrush.gui.widgets.slider import JumpSlider
from treebrush.gui.window import Window
from treebrush.project.entry import ImageEntry
from treebrush.project.images.grouping import regrouped

# What one step along each axis is called, and the keys that go back and on.
AXES = {"Z": ("Slice", "Shift+PgUp", "Shift+PgDown"), "T": ("Frame", "Alt+PgUp", "Alt+PgDown")}
HANDLE_WIDTH = 14


def install(window: Window) -> None:
    session = window.session
    tip = "Open a folder of numbered files as one volume or film"
    window.menus.add("File/open", "Open a folder as a stac&k…", "Ctrl+Alt+Z", tip, lambda: _open_stack(window))
    for axis, (name, back, on) in AXES.items():
        bar = AxisBar(session, axis)
        window.work_area.addWidget(bar)
        add = partial(window.menus.add, "Image/planes", enabled=bar.in_use)
        add(f"Next {name.lower()}", on, f"One step on along {axis}", partial(bar.step, 1))
        add(f"Previous {name.lower()}", back, f"One step back along {axis}", partial(bar.step, -1))

    def painted_elsewhere() -> list[int]:
        return [plane for plane in (session.entry.labels if session.entry else ()) if plane != session.plane]

    def next_painted() -> None:
        planes = painted_elsewhere()
        session.show_plane(next((plane for plane in planes if plane > session.plane), planes[0]))

    tip = "Go to the next slice or frame that has strokes"
    window.menus.add("Image/planes", "Next painted slice", "/", tip, next_painted, enabled=painted_elsewhere)


def axis_bar(window: Window, axis: str) -> "AxisBar":
    return next(bar for bar in window.findChildren(AxisBar) if bar.axis == axis)


class MarkedSlider(JumpSlider):
    marks: Set[int] = frozenset()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        pitch = (self.width() - HANDLE_WIDTH) / max(1, self.maximum())
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(theme.current().text))
            for mark in self.marks:
                painter.drawEllipse(QPointF(HANDLE_WIDTH / 2 + mark * pitch, self.height() - 3), 2.2, 2.2)


class AxisBar(QWidget):
    """In sight while the image has more than one plane along its axis."""

    def __init__(self, session: Session, axis: str) -> None:
        super().__init__()
        self.session, self.axis, self.name = session, axis, AXES[axis][0]
        tip = f"The {self.name.lower()} on screen. A dot marks each one that has strokes"
        self.slider = described(MarkedSlider(), self.name, tip)
        self.slider.setMinimumHeight(28)
        self.slider.valueChanged.connect(self._slid)
        self.readout = label()
        self.line = row(self.readout, self.slider, spacing=10)
        self.line.setContentsMargins(10, 2, 12, 2)
        self.setLayout(self.line)
        session.image_changed.connect(self._follow_image)
        session.project_changed.connect(self._mark)
        self.hide()

    @property
    def length(self) -> int:
        image = self.session.image
        return dict(zip(image.stack_axes, image.stack_shape, strict=True)).get(self.axis, 1) if image else 1

    def in_use(self) -> bool:
        return self.length > 1

    def step(self, by: int) -> None:
        self.slider.setValue(self.slider.value() + by)

    def _place(self, plane: int) -> dict[str, int]:
        image = self.session.image
        assert image is not None
        return dict(zip(image.stack_axes, map(int, np.unravel_index(plane, image.stack_shape)), strict=True))

    def _slid(self, value: int) -> None:
        if image := self.session.image:
            place = self._place(self.session.plane) | {self.axis: value}
            self.session.show_plane(int(np.ravel_multi_index(tuple(place.values()), image.stack_shape)))

    def _follow_image(self) -> None:
        self.setVisible(self.in_use())
        if self.in_use():
            at = self._place(self.session.plane)[self.axis]
            with QSignalBlocker(self.slider):
                self.slider.setRange(0, self.length - 1)
                self.slider.setValue(at)
            self._mark()

    def _mark(self) -> None:
        entry, image = self.session.entry, self.session.image
        if entry and image and self.in_use():
            at, interval = self.slider.value(), self.axis == "T" and entry.calibrated(image).frame_interval
            time = f", {duration_text(at * interval)}" if interval else ""
            self.readout.setText(f"{self.name} {at + 1} of {self.length}{time}")
            # Or the slider would move under the mouse, as the words beside it change.
            longest = f"Frame 000 of {max(100, self.length)}" + ", 000.0 min" * bool(interval)
            self.readout.setMinimumWidth(self.fontMetrics().horizontalAdvance(longest))
            marks = {self._place(plane)[self.axis] for plane in entry.labels if plane < image.planes}
            if marks != self.slider.marks:
                self.slider.marks = marks
                self.slider.update()


def _open_stack(window: Window) -> None:
    if not (chosen := dialogs.folder(window, "Open a folder of numbered slices or frames")):
        return
    folder, run = chosen.absolute(), partial(window.session.tasks.run, "Opening")

    def find(job: Job) -> tuple[list[Path], NamePattern | None]:
        files = images_at(folder)
        return files, None if any(map(is_dicom_name, files)) else likely_pattern(files, "z")

    def show(found: tuple[list[Path], NamePattern | None]) -> None:
        files, pattern = found
        names = [file.name for file in files]
        if not (pattern and pattern.axes):  # opening it says why
            open_entries(window, [ImageEntry(folder)])
        elif not (text := ask_for_pattern(window, names, pattern)):
            return
        elif text != NO_PATTERN and len(NamePattern.parse(text).sets(names)) == 1:
            open_entries(window, [ImageEntry(folder, {"pattern": text})])
        else:
            run(lambda job: regrouped(files, text), partial(open_entries, window))

    run(find, show)
