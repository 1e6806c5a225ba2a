"""SAM in the window: getting its weights, keeping the view encoded for clicks, and letting it separate objects."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QSettings, QTimer
from PySide6.QtWidgets import QCheckBox

from treebrush.algorithms.data.region import Region
from treebrush.algorithms.features import weights
from treebrush.algorithms.objects import sam
from treebrush.formats.composite import ChannelLook, rendering
from treebrush.formats.image import Image
from treebrush.gui import dialogs
from treebrush.gui.actions.objects import object_classes, store_objects
from treebrush.gui.child_process import ChildProcess
from treebrush.gui.tasks import Job
from treebrush.gui.tools.click_object import ClickObject
from treebrush.gui.widgets.controls import described, holder, label, row
from treebrush.gui.window import Window
from treebrush.project.editing.objects import with_objects
from treebrush.project.entry import ImageEntry

USE_KEY = "deep/sam"
REST_MILLISECONDS = 400  # of the view, before it is encoded
MARGIN, LEAST_SHARE = 0.1, 0.3  # an encoding reaches beyond the view, and serves until the view is a small part of it
QUESTION = (
    "SAM 2.1, a network by Meta AI, outlines objects. Download its weights?\n\n"
    f"From: huggingface.co/{sam.CHECKPOINT.repository}\nSize: {sam.CHECKPOINT.megabytes} MB, once\n"
    "Licence: Apache 2.0\n\nYour images stay on this computer."
)
TIP = "Outline with the pretrained network SAM 2.1. Without it, a click takes the object from the present result"


def install(window: Window) -> None:
    Outlining(window)


class Outlining(QObject):
    def __init__(self, window: Window) -> None:
        super().__init__(window)
        self._window, self.session, self.canvas = window, window.session, window.canvas
        self._process, self._weights = ChildProcess(), Path()
        self._seen: tuple[object, Region, Callable[[], sam.Outliner]] | None = None
        self._encoder = self.session.tasks.executor(self._encoded)
        self._rest = QTimer(self, interval=REST_MILLISECONDS, singleShot=True)
        self._rest.timeout.connect(self.outliner)
        self.use, self.hint = described(QCheckBox("SAM"), "Outline with SAM", TIP), label(role="muted")
        self.use.clicked.connect(self._switch)
        self.tool = ClickObject(self.canvas)
        self.tool.options, self.tool.outliner = holder(row(self.use, self.hint, None, spacing=12)), self.outliner
        window.add_tool(self.tool).triggered.connect(self._begin)
        self.session.analysis.watchers.append(lambda: self.canvas.tool is self.tool and not self.use.isChecked())
        for signal in (self.canvas.camera_moved, self.session.image_changed, self.session.looks_changed):
            signal.connect(lambda: self._rest.start() if self._active else None)
        window.closed.connect(self._rest.stop)
        window.destroyed.connect(self._process.close)
        window.menus.add(
            "Analyse/objects", "Separate with SAM", "Shift+Q",
            "Let the pretrained network outline the chosen class's objects on this image, in place of the present ones",
            lambda: self._with_weights(self._separate), enabled=lambda: self.session.results.request,
        )  # fmt: skip
        self._show(encoding=False)

    @property
    def _active(self) -> bool:
        return self.canvas.tool is self.tool and self.use.isChecked()

    def outliner(self) -> Callable[[], sam.Outliner] | None:
        """Return what gives a job the outliner for the present view, and start encoding that if it is new."""
        session, view = self.session, self.canvas.camera.view
        if not (self._active and (image := session.image) and view.size):
            return None
        shown = image, session.plane, session.looks
        if not (self._seen and self._seen[0] == shown and _serves(self._seen[1], view.within(image.shape))):
            region = view.within(image.shape, round(MARGIN * max(view.bottom - view.top, view.right - view.left)))
            make = cache(partial(_outliner, *shown, self._weights, self._process.call, region))
            self._seen = shown, region, make
            self._encoder.submit(lambda: make().encode())
            self._show(encoding=True)
        return self._seen[2]

    def _encoded(self, outcome: None) -> None:
        self._show(encoding=not self._encoder.idle)

    def _show(self, encoding: bool) -> None:
        self.hint.setText("Looking at the view…" if encoding else "Shift+click adds, Ctrl+click takes away")

    def _begin(self) -> None:
        if sam.installed() and QSettings().value(USE_KEY, True, bool) and not self.use.isChecked():
            self._switch(True)
        self.outliner()
        self.session.analysis.refresh()

    def _switch(self, on: bool) -> None:
        def start() -> None:
            QSettings().setValue(USE_KEY, True)
            self.use.setChecked(True)
            self.outliner()

        self.use.setChecked(False)
        if sam.installed():
            QSettings().setValue(USE_KEY, False)  # until the weights are there, so that a refusal is not asked again
        self._with_weights(start) if on else self.session.analysis.refresh()

    def _with_weights(self, then: Callable[[], None]) -> None:
        def found(path: Path | None) -> None:
            if path:
                self._weights = path
                then()
            elif dialogs.ask(self._window, QUESTION, ["Download"]):
                doing = f"Downloading SAM 2.1 ({sam.CHECKPOINT.megabytes} MB)"
                self.session.tasks.run(doing, lambda job: weights.fetch(job.progress, sam.CHECKPOINT), found)

        if sam.installed():
            self.session.tasks.run("Looking for the weights", lambda job: sam.locate(download=False), found)
        else:
            dialogs.offer_command(self._window, sam.HOW_TO_INSTALL)

    def _separate(self) -> None:
        session = self.session
        if not (now := session.snapshot):
            return
        if now.image.depth > 1:
            session.problem.emit("SAM separates objects in flat images and time series, not in volumes.")
            return
        (number, around), pending, known = object_classes(session), session.pending_project, session.known_masks
        outliner = partial(_outliner, now.image, now.plane, session.looks, self._weights, self._process.call)

        def work(job: Job) -> ImageEntry:
            from treebrush.project.results.analysis import Analyser
            from treebrush.project.results.proposals import proposals

            place = Analyser(known(job)), pending.tuned(), now.entry, now.plane
            found = proposals(*place, number, around, outliner, job.progress)
            return with_objects(now.entry, now.image.shape, now.plane, Region.whole(now.image.shape), *found)

        store = partial(store_objects, self._window, now.entry, number, around, "separate with SAM")
        session.tasks.run("Separating with SAM", work, store)


def _serves(encoded: Region, view: Region) -> bool:
    edges = [(each.top, each.left, -each.bottom, -each.right) for each in (encoded, view)]
    covers = all(outer <= inner for outer, inner in zip(*edges, strict=True))
    return covers and view.size * view.step**2 >= LEAST_SHARE * encoded.size * encoded.step**2


def _outliner(
    image: Image, plane: int, looks: tuple[ChannelLook, ...], path: Path, call: Callable[..., Any], region: Region
) -> sam.Outliner:
    """SAM sees what the user sees: the shown channels, in their colours and contrast."""
    return sam.Outliner(rendering(image.read(region, plane), looks), region, path, call)
