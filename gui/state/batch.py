"""One batch as a job of the window: how far it is, how long is left, and what became of each file."""

import csv
import os
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, QStandardPaths, Signal

from treebrush.formats.image import PixelSize
from treebrush.formats.images import is_folder
from treebrush.formats.legend import PIXELS
from treebrush.gui.errors import explain
from treebrush.gui.state.session import Session
from treebrush.gui.threads.background import QUEUED, Job
from treebrush.gui.words import shortened
from treebrush.project.batches.file_names import SHEET_STEM
from treebrush.project.images.names import listed
from treebrush.project.images.sources import as_in_project, entries_for, left_out_of
from treebrush.project.project import ImageEntry
from treebrush.project.storing.links import Fingerprint
from treebrush.project.storing.reopening import ImageChanged, check_unchanged
from treebrush.resources.samples import SAMPLES

if TYPE_CHECKING:
    from treebrush.formats.model_file import SavedModel
    from treebrush.project.batches.batch import Outcome

MODEL_KINDS = {"Models": (".tbmodel",)}
BRIGHTNESS_TIP = "Give each image the brightness and contrast of the painted ones, for a series whose exposure drifts"
SECONDS_BEFORE_ESTIMATE = 2
TELL_SECONDS = 0.1
RESULTS_FOLDER = "treebrush-results"
CLASSES_TOLD = 6


def await_model(session: Session, seen: Mapping[Path, Fingerprint]) -> Callable[[], "SavedModel"]:
    """A function for a job to call: it waits for tuning, and gives the model of the work as it stands now.

    `seen` holds the images as they were when painted on.
    """
    tuned = session.await_project()

    def wait() -> "SavedModel":
        project = tuned()
        check_unchanged(project, seen)
        return session.worker.ask_when_free(lambda engine: engine.workbench.model(project))

    return wait


@dataclass(frozen=True)
class Order:
    model: Path | None  # None is the project's
    inputs: Sequence[Path]  # files and folders; none stands for the project's images
    folder: Path
    options: dict[str, Any]  # the fields of the batch's `Options`
    stack: bool = False  # a folder is one stack of slices
    pixel_size: PixelSize | None = None  # of every image, whatever its file says


class BatchRun(QObject):
    """The job's thread writes the figures, and `changed` tells the GUI thread to look at them."""

    changed = Signal()
    doubted = Signal()  # it has finished, but for files that need an answer
    _moved = Signal()

    def __init__(
        self,
        session: Session,
        order: Order,
        datasets: Mapping[Path, str],
        seen: Mapping[Path, Fingerprint],
        parent: QObject,
    ) -> None:
        """`datasets` says which image to read from files that hold several."""
        super().__init__(parent)
        self.session, self.order, self._datasets = session, order, dict(datasets)
        self.total = 0  # of files, once the model is ready
        self.done = 0.0
        self.seconds_left: float | None = None
        self.outcomes: list[Outcome] = []
        self.remarks: list[str] = []
        self.sheet: Path | None = None  # the contact sheet's first page, once all has been written
        self.summary = ""  # of the tables, likewise
        self.error = ""  # what spoilt the whole run
        self.complete = False
        self._images = session.project.images
        self._model = None if order.model else await_model(session, seen)
        self._moved.connect(self.changed, QUEUED)
        self.job = session.jobs.run("Preparing the batch", self._work, self._finish, self._fail, writes=True)
        session.jobs.changed.connect(self.changed)

    @property
    def running(self) -> bool:
        return self.job in self.session.jobs.running

    def _work(self, job: Job) -> Path | None:
        from treebrush.project.batches.applying import Options
        from treebrush.project.batches.batch import Batch
        from treebrush.project.models import load_with_images

        order, name = self.order, str(self.order.model or "the open project")
        saved, images = (self._model(), self._images) if self._model else load_with_images(order.model or "")
        entries, left_out = (
            list(map(self._as_told, self._entries(images))),
            () if order.stack else left_out_of(order.inputs),
        )
        batch = Batch(saved, entries, order.folder, Options(**order.options), name, left_out)
        self.total, kept, told = len(batch), 0, 0.0
        self._moved.emit()
        started = time.monotonic()
        with closing(batch.steps()) as steps:  # which frees the folder as soon as the job is cancelled
            for step in steps:
                self.done, now = step.done, time.monotonic()
                if step.outcome:
                    self.outcomes.append(step.outcome)
                    kept += step.outcome.status == "kept"
                self.seconds_left = seconds_left(now - started, self.done - kept, self.total - self.done)
                if now - told > TELL_SECONDS or self.done == self.total:
                    told = now
                    self._moved.emit()
                job.progress(self.done / self.total, f"Batch: {int(self.done):,} of {self.total:,} images")
        self.outcomes, self.remarks = batch.outcomes, batch.remarks
        if not any(outcome.mask for outcome in self.outcomes):
            return None
        self.summary = _summary(order, saved.legend.names)
        return order.folder / f"{SHEET_STEM}.png"

    def _entries(self, images: Sequence[ImageEntry]) -> Sequence[ImageEntry]:
        """A file among `images` is read as it is there. Others get the dataset that its like files share."""
        if not self.order.inputs:
            return self._images
        used = {(entry.path.suffix.lower(), entry.options.get("dataset", "")) for entry in images}
        uses = Counter(suffix for suffix, _ in used)
        usual = {suffix: {"dataset": name} for suffix, name in used if name and uses[suffix] == 1}
        entries = entries_for(self.order.inputs, stack=self.order.stack)
        return as_in_project(
            [replace(each, options=usual.get(each.path.suffix.lower(), {})) for each in entries], images
        )

    def _as_told(self, entry: ImageEntry) -> ImageEntry:
        if dataset := self._datasets.get(entry.path):
            entry = replace(entry, options={**entry.options, "dataset": dataset})
        return replace(entry, pixel_size=self.order.pixel_size or entry.pixel_size)

    def _finish(self, sheet: Path | None) -> None:
        self.sheet, self.complete = sheet, True
        failed = sum(outcome.status == "failed" for outcome in self.outcomes)
        self.session.message.emit(
            f"The batch has finished{f', and {failed:,} failed' * bool(failed)}: {self.order.folder}"
        )
        self.changed.emit()
        if any(outcome.doubt for outcome in self.outcomes):
            self.doubted.emit()

    def _fail(self, error: Exception) -> None:
        self.error = explain(error)
        self.session.log(error)
        if self._model and isinstance(error, ImageChanged):  # the window then offers the ways out
            self.session.problem.emit(self.error)
        self.changed.emit()


def unused_folder(first_input: Path) -> Path:
    """Where results go unless the user says otherwise: with the images, and never over an earlier batch's."""
    parent = first_input if is_folder(first_input) else first_input.parent
    if not os.access(parent, os.W_OK) or parent == SAMPLES[0].image.parent:
        parent = Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation))
    folders = (parent / (f"{RESULTS_FOLDER}-{number}" if number > 1 else RESULTS_FOLDER) for number in count(1))
    return next(folder for folder in folders if not os.path.lexists(folder))


def _summary(order: Order, names: Mapping[int, str]) -> str:
    """Each class's mean share, the unit, and which images got only one class, as the tables have them."""
    folder = order.folder
    with (folder / "summary.csv").open(encoding="utf-8-sig", newline="") as table:
        rows = list(csv.DictReader(table))
    with (folder / "classes.csv").open(encoding="utf-8-sig", newline="") as table:
        areas = list(csv.DictReader(table))
    if not (rows and areas):
        return ""
    shares = [f"{shortened(names.get(int(row['class']), ''))} {float(row['mean_fraction']):.1%}" for row in rows]
    told = ", ".join(shares[:CLASSES_TOLD] + ["…"] * (len(shares) > CLASSES_TOLD))
    way = "type the pixel size above" if order.model or order.inputs else "set the pixel size under Measure"
    solid = "volume" in areas[0]
    advice = f": for real units, {way}{', as x × y × z' * solid}" * (areas[0]["unit"] == PIXELS)
    fraction = "volume_fraction" if solid else "area_fraction"
    whole = (row for row in areas if float(row[fraction] or 0) == 1)
    uniform = [row["file"] + f" (frame {row.get('frame')})" * bool(row.get("frame")) for row in whole]
    doubt = f"\nImages that are all one class: {listed(uniform)}. If that is wrong, paint on one of them too."
    title = "Mean shares by volume" if solid else "Mean shares"
    return f"{title}: {told}. Sizes are in {areas[0]['unit']}{advice}.{doubt * bool(uniform)}"


def seconds_left(elapsed: float, worked: float, left: float) -> float | None:
    """`worked` leaves out the files kept from an earlier run, which took no time."""
    return elapsed * left / worked if worked > 0 and elapsed >= SECONDS_BEFORE_ESTIMATE else None


def time_text(seconds: float) -> str:
    if seconds < 55:
        return f"{5 * max(1, round(seconds / 5))} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"
