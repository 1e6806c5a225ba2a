"""One batch as a job of the window: how far it is, how long is left, and what became of each file."""

import csv
import os
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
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
from treebrush.project.images.names import listed
from treebrush.project.images.sources import entries_for
from treebrush.project.project import ImageEntry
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


def await_model(session: Session) -> Callable[[], "SavedModel"]:
    """A function for a job to call: it waits for tuning, and gives the model of the work as it stands now."""
    tuned = session.await_project()

    def wait() -> "SavedModel":
        project = tuned()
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

    def __init__(self, session: Session, order: Order, datasets: Mapping[Path, str], parent: QObject) -> None:
        """`datasets` says which image to read from files that hold several."""
        super().__init__(parent)
        self.session, self.order, self._datasets = session, order, dict(datasets)
        self.total = 0  # of files, once the model is ready
        self.done = 0.0
        self.seconds_left: float | None = None
        self.outcomes: list[Outcome] = []
        self.strays: list[str] = []
        self.sheet: Path | None = None  # the contact sheet's first page, once all has been written
        self.summary = ""  # of the tables, likewise
        self.error = ""  # what spoilt the whole run
        self.complete = False
        self._images = session.project.images
        self._model = None if order.model else await_model(session)
        self._moved.connect(self.changed, QUEUED)
        self.job = session.jobs.run("Preparing the batch", self._work, self._finish, self._fail, writes=True)
        session.jobs.changed.connect(self.changed)

    @property
    def running(self) -> bool:
        return self.job in self.session.jobs.running

    def _work(self, job: Job) -> Path | None:
        from treebrush.project.batches.applying import Options
        from treebrush.project.batches.batch import Batch
        from treebrush.project.batches.ledger import SHEET_PAGE
        from treebrush.project.models import load_model

        order, entries = self.order, list(map(self._as_told, self._entries()))
        saved = self._model() if self._model else load_model(order.model or "")
        batch = Batch(saved, entries, order.folder, Options(**order.options), str(order.model or "the open project"))
        self.total, kept, told = len(batch), 0, 0.0
        self._moved.emit()
        started = time.monotonic()
        for step in batch.steps():
            self.done, now = step.done, time.monotonic()
            if step.outcome:
                self.outcomes.append(step.outcome)
                kept += step.outcome.status == "kept"
            self.seconds_left = seconds_left(now - started, self.done - kept, self.total - self.done)
            if now - told > TELL_SECONDS or self.done == self.total:
                told = now
                self._moved.emit()
            job.progress(self.done / self.total, f"Batch: {len(self.outcomes):,} of {self.total:,} images")
        self.strays = batch.strays
        if any(outcome.mask for outcome in self.outcomes):
            self.summary = _summary(order, saved.legend.names)
        pages = (path for path in order.folder.glob("*.png") if SHEET_PAGE.fullmatch(path.stem))
        return min(pages, key=lambda path: (len(path.name), path.name), default=None)

    def _entries(self) -> Sequence[ImageEntry]:
        """A file that the project holds is read as it is there. Others get the dataset that its like files share."""
        if not self.order.inputs:
            return self._images
        own = {entry.path: entry for entry in self._images} if self._model else {}
        used = {(path.suffix.lower(), entry.options.get("dataset", "")) for path, entry in own.items()}
        uses = Counter(suffix for suffix, _ in used)
        usual = {suffix: {"dataset": name} for suffix, name in used if name and uses[suffix] == 1}
        return [
            own.get(entry.path) or replace(entry, options=usual.get(entry.path.suffix.lower(), {}))
            for entry in entries_for(self.order.inputs, stack=self.order.stack)
        ]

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
    others = ", ".join(sorted(path.parent.name for path in folder.glob("tables-*/summary.csv")))
    apart = f"\nThat leaves out the images in other units or dimensions: see {others} in the folder." * bool(others)
    title = "Mean shares by volume" if solid else "Mean shares"
    return f"{title}: {told}. Sizes are in {areas[0]['unit']}{advice}.{apart}{doubt * bool(uniform)}"


def seconds_left(elapsed: float, worked: float, left: float) -> float | None:
    """`worked` leaves out the files kept from an earlier run, which took no time."""
    return elapsed * left / worked if worked > 0 and elapsed >= SECONDS_BEFORE_ESTIMATE else None


def time_text(seconds: float) -> str:
    if seconds < 55:
        return f"{5 * max(1, round(seconds / 5))} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"
