"""The status bar: what is going on, the pixel under the pointer and the zoom."""

import math
from functools import partial

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QProgressBar, QSizePolicy

from treebrush.algorithms.data.region import Region
from treebrush.formats.ground import place_text
from treebrush.formats.image import Image
from treebrush.gui.requests import Result
from treebrush.gui.tasks import Job
from treebrush.gui.widgets.controls import described, holder, label, row, small_button
from treebrush.gui.window import Window
from treebrush.gui.words import shortened

REFRESH_MILLISECONDS = 100
MESSAGE_MILLISECONDS = 8000
SLOW_START_MILLISECONDS = 4000  # the kernels are compiling, or the computer is busy
SLOW_READ_MILLISECONDS = 400  # a quicker read of the view is not worth a word
VALUES_SHOWN = 5
READING = "Reading the image…"
FIRST_START = "Getting ready, which takes longest on the first start. You can paint meanwhile."


def install(window: Window) -> None:
    status = Status(window)
    tasks = window.session.tasks
    tip = "Cancel what the status bar shows"
    window.menus.add("Edit/jobs", "Stop the running task", "Ctrl+.", tip, status.cancel, enabled=lambda: tasks.running)


class Status(QObject):
    """A timer refreshes it, so that a moving brush does not pay for each change of a label."""

    def __init__(self, window: Window) -> None:
        super().__init__(window)
        self.session, self.canvas = window.session, window.canvas
        self.activity = described(label(), "Activity", "What Treebrush is doing")
        self.activity.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.progress = described(QProgressBar(textVisible=False), "Progress", "How far the task has come")
        self.progress.setFixedWidth(110)
        self.stop = small_button("close", "Cancel", "Stop this task", self.cancel)
        self.activity.setMinimumHeight(self.stop.sizeHint().height())  # or each task would resize the image
        self.pixel = described(label(role="muted"), "Pixel", "The pixel under the pointer: its place, values and class")
        self.zoom = described(label(role="muted"), "Size and zoom", "The image's width and height, and the zoom")
        left, right = (
            row(self.progress, self.stop, self.activity),
            row(self.pixel, self.zoom, spacing=18),
        )
        left.setStretch(2, 1)
        for layout in (left, right):
            layout.setContentsMargins(8, 2, 8, 2)
        bar = window.statusBar()
        bar.setSizeGripEnabled(False)
        bar.addPermanentWidget(holder(left), 1)
        bar.addPermanentWidget(holder(right))

        self._message = ""
        self._probed: object = None
        self._probe = self.session.tasks.executor(self.pixel.setText)
        self._timer = self._make_timer(REFRESH_MILLISECONDS)
        self._message_timer = self._make_timer(MESSAGE_MILLISECONDS)
        self._starting = self._make_timer(SLOW_START_MILLISECONDS)
        self._starting.start()
        self._view_is_new = self._make_timer(SLOW_READ_MILLISECONDS)
        window.started.connect(self._message_timer.stop)
        self.session.message.connect(self._show_message)
        session, canvas = self.session, self.canvas
        for signal in (session.busy_changed, session.results.changed, canvas.hovered, canvas.camera_moved):
            signal.connect(self._refresh_soon)
        canvas.camera_moved.connect(self._view_is_new.start)
        canvas.result_layer.rendered.connect(self._refresh_soon)
        self.refresh()

    def cancel(self) -> None:
        if job := self._job:
            job.cancel()
            self._show_message(f"Cancelled: {job.label}")

    @property
    def _job(self) -> Job | None:
        return next((job for job in reversed(self.session.tasks.running) if not job.cancelled.is_set()), None)

    @property
    def _reading(self) -> bool:
        """Zoomed out, a large image without a pyramid has to be read whole, and the canvas is empty meanwhile."""
        session = self.session
        return bool(session.image) and not (
            self.canvas.image_layer.sharp or self._view_is_new.isActive() or session.idle
        )

    def _make_timer(self, milliseconds: int) -> QTimer:
        timer = QTimer(self, interval=milliseconds, singleShot=True)
        timer.timeout.connect(self.refresh)
        return timer

    def _refresh_soon(self) -> None:
        if not self._timer.isActive():
            self._timer.start()

    def _show_message(self, text: str) -> None:
        self._message = text
        self._message_timer.start()
        self.refresh()

    def refresh(self) -> None:
        session, job = self.session, self._job
        result, image, reading = session.results.latest, session.image, self._reading
        share = job.share_done if job else result.share_done if result and session.results.busy else None
        slow_start = session.results.warming_up and not self._starting.isActive()
        self.activity.setText(f"{job.label}…" if job else READING if reading else self._describe_activity())
        self.progress.setVisible(bool(job) or reading or slow_start or share is not None)
        self.progress.setMaximum(0 if share is None else 100)
        self.progress.setValue(round(100 * (share or 0)))
        self.stop.setVisible(bool(job))
        if job or reading:
            self._refresh_soon()
        size = f"{image.shape[1]} × {image.shape[0]}   " if image else ""
        self.zoom.setText(size and f"{size}{100 * self.canvas.camera.magnification:.0f}%")
        self._probe_pixel()

    def _describe_activity(self) -> str:
        session = self.session
        if self._message_timer.isActive():
            return self._message
        if session.results.warming_up:
            return "Getting ready…" if self._starting.isActive() else FIRST_START
        result, run = session.results.latest, session.tuning.pending
        if run and session.results.busy and (session.results.final or run.steps):
            return f"Tuning, step {len(run.steps)}…" if run.steps else "Tuning…"
        if result and result is session.results.final:
            return "The result in view is up to date" if result.tiled else "The result is up to date"
        if result and result.share_done is not None and session.results.busy:
            return f"Computing what is in view: {result.share_done:.0%}. Zoom in for a quicker result"
        if session.results.busy:
            return ("Refining…" if result.final else "Preview; refining…") if result else "Segmenting…"
        return ""

    def _probe_pixel(self) -> None:
        """On an executor, since the pixel may have to be read from disk."""
        session, pointer = self.session, self.canvas.pointer
        y, x = map(math.floor, pointer.point) if pointer else (-1, -1)
        image = session.image
        if not (image and 0 <= y < image.shape[0] and 0 <= x < image.shape[1]):
            self._probed = None
            self._probe.cancel()
            self.pixel.clear()
            return
        shown = self.canvas.result_layer.shown  # whose mask has the clean-up and the touch-ups
        number = _class_at(shown.finished, y, x) if shown else 0
        probed = (image, session.plane, y, x, session.project.names.get(number, ""))
        if probed != self._probed:
            self._probed = probed
            self._probe.submit(partial(_describe_pixel, *probed))


def _class_at(result: Result, y: int, x: int) -> int:
    region, mask = result.segmentation.region, result.segmentation.mask
    down, across = (y - region.top) // region.step, (x - region.left) // region.step
    return int(mask[down, across]) if 0 <= down < mask.shape[0] and 0 <= across < mask.shape[1] else 0


def _describe_pixel(image: Image, plane: int, y: int, x: int, name: str) -> str:
    values = image.read(Region(y, x, y + 1, x + 1), plane)[0, 0].tolist()
    texts = [str(v) if isinstance(v, int) else "no data" if math.isnan(v) else f"{v:.5g}" for v in values]
    shown = ", ".join(texts[:VALUES_SHOWN] + ["…"] * (len(texts) > VALUES_SHOWN))
    place = f"   {place_text(image.geo, y, x)}" if image.geo else ""
    return f"x {x}, y {y}{place}   [{shown}]   {shortened(name, 30)}".strip()
