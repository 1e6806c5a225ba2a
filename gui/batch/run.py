"""One batch as a job of the window: how far it is, how long is left, and what became of each file."""

import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from treebrush.formats.image import PixelSize
from treebrush.formats.legend import PIXELS
from treebrush.gui.errors import explain, log
from treebrush.gui.events import Emitter
from treebrush.gui.session import Session
from treebrush.gui.state.proxies import PendingProject, WorkbenchProxy
from treebrush.gui.tasks import Job
from treebrush.gui.words import shortened
from treebrush.project.batches.file_names import SHEET_STEM
from treebrush.project.entry import ImageEntry
from treebrush.project.images.grouping import scenes_of
from treebrush.project.images.names import listed
from treebrush.project.images.sources import as_in_project, entries_for, left_out_of, with_sub_folders
from treebrush.project.project import Project
from treebrush.project.storing.links import Fingerprint
from treebrush.project.storing.reopening import ImageChanged
from treebrush.project.study import NO_STUDY

if TYPE_CHECKING:
    from treebrush.gui.batch.listing import Listing
    from treebrush.project.batches.grouping import Groups
    from treebrush.project.batches.processing import Outcome

SECONDS_BEFORE_ESTIMATE = 2
TELL_SECONDS = 0.1
CLASSES_TOLD = 6


@dataclass(frozen=True)
class BatchOrder:
    model: Path | None  # None is the project's
    inputs: Sequence[Path]  # files and folders; none stands for the project's images
    folder: Path
    options: dict[str, Any]  # the fields of the batch's `Options`
    stack: bool = False  # a folder is one stack of slices
    pixel_size: PixelSize | None = None  # of every image, whatever its file says
    pattern: str | None = None  # of the files' names, if the user has changed how they are read
    frame_interval: float | None = None  # in seconds, of every time series


@dataclass(frozen=True)
class BatchState:
    total: int = 0  # of files, once the model is ready
    done: float = 0.0
    seconds_left: float | None = None
    outcomes: tuple["Outcome", ...] = ()
    # The rest is known once all has been written.
    complete: bool = False
    remarks: tuple[str, ...] = ()
    sheet: Path | None = None  # the contact sheet's first page
    summary: str = ""  # of the tables
    listing: "Listing | None" = None
    project: Project | None = None  # the open one, as the batch took it


class BatchRun:
    """Starts the job, and keeps the last state that it sent."""

    def __init__(
        self, session: Session, order: BatchOrder, datasets: Mapping[Path, str], seen: Mapping[Path, Fingerprint]
    ) -> None:
        """`datasets` says which image to read from files that hold several."""
        self.changed = Emitter[()]()
        self.session, self.order, self.state = session, order, BatchState()
        self.history = session.history  # which tells whose work it is, should other work be opened
        self.error = ""  # what spoilt the whole run
        post, take = session.tasks.post, self._take
        inputs = order, session.pending_project, seen, dict(datasets)
        work = partial(_run_batch, *inputs, lambda state: post(partial(take, state)))
        self.job = session.tasks.run("Preparing the batch", work, self._finish, self._fail, writes=True)

    @property
    def running(self) -> bool:
        return self.job in self.session.tasks.running

    @property
    def description(self) -> str:
        if self.error:
            return self.error
        state = self.state
        so_far = f"{int(state.done):,} of {state.total:,}"
        if self.running:
            if self.job.cancelled.is_set():
                return "Stopping…"
            if not state.total:
                return "Getting the model ready…"
            if state.done == state.total:
                return "Writing the tables and the contact sheet…"
            return f"{so_far} done" + (
                "" if state.seconds_left is None else f", about {time_text(state.seconds_left)} left"
            )
        if not state.complete:
            return f"Cancelled after {so_far}. Resume keeps the finished masks." if state.total else "Cancelled."
        counts = Counter(outcome.status for outcome in state.outcomes)
        flagged = sum(bool(each.messages) for each in state.outcomes if each.status != "failed")
        parts = {
            "segmented": counts["done"],
            "kept from before": counts["kept"],
            "failed": counts["failed"],
            "flagged": flagged,
        }
        return f"Finished: {', '.join(f'{count:,} {what}' for what, count in parts.items() if count)}."

    def _take(self, state: BatchState) -> None:
        self.state = state
        self.changed.emit()

    def _finish(self, state: BatchState) -> None:
        failed = sum(outcome.status == "failed" for outcome in state.outcomes)
        news = f"The batch has finished{f', and {failed:,} failed' * bool(failed)}: {self.order.folder}"
        self.session.message.emit(news)
        self._take(state)
        self.session.busy_changed.emit()  # so that the menus offer the review

    def _fail(self, error: Exception) -> None:
        self.error = explain(error)
        log(error)
        if not self.order.model and isinstance(error, ImageChanged):  # the window then offers the ways out
            self.session.problem.emit(self.error)
        self.changed.emit()


def _run_batch(
    order: BatchOrder,
    pending: PendingProject,
    seen: Mapping[Path, Fingerprint],
    datasets: Mapping[Path, str],
    tell: Callable[[BatchState], None],
    job: Job,
) -> BatchState:
    from treebrush.gui.batch.listing import Listing
    from treebrush.project.batches.applying import Options
    from treebrush.project.batches.batch import Batch
    from treebrush.project.batches.own_images import ProjectWork
    from treebrush.project.models import load_with_work

    if order.model:
        saved, work = load_with_work(order.model)
    else:
        saved, work = pending.model(seen), ProjectWork(pending.tuned(), WorkbenchProxy(pending.worker))
    images = work.project.images if work else ()
    inputs = order.inputs if order.stack else with_sub_folders(order.inputs)
    chosen = (
        _entries(replace(order, inputs=inputs), images, saved.traits.channels)
        if order.inputs
        else pending.project.images
    )
    entries = [_as_told(entry, datasets.get(entry.path), order) for entry in chosen]
    name, left_out = str(order.model or "the open project"), () if order.stack else left_out_of(inputs, entries)
    study = (work.project.study if work and order.model else NO_STUDY).overruled_by(pending.project.study)
    batch = Batch(saved, entries, order.folder, Options(**order.options), name, left_out, work=work, study=study)
    outcomes: list[Outcome] = []
    total, done, kept = len(batch), 0.0, 0
    started = told = time.monotonic()

    def so_far() -> BatchState:
        left = seconds_left(time.monotonic() - started, done - kept, total - done)
        return BatchState(total, done, left, tuple(outcomes))

    tell(so_far())
    try:
        with closing(batch.steps()) as steps:  # which frees the folder as soon as the job is cancelled
            for step in steps:
                done = step.done
                if step.outcome:
                    outcomes.append(step.outcome)
                    kept += step.outcome.status == "kept"
                if time.monotonic() - told > TELL_SECONDS or done == total:
                    told = time.monotonic()
                    tell(so_far())
                job.progress(done / total, f"Batch: {int(done):,} of {total:,} images")
    finally:
        tell(so_far())
    state = BatchState(total, done, None, tuple(batch.outcomes), True, tuple(batch.remarks))
    if batch.pooled is None:
        return state
    import_module("treebrush.gui.batch.review")  # here, or opening it would stall the window
    taken, listing = work.project if work and not order.model else pending.project, Listing.of(batch.pooled.review)
    sheet = order.folder / f"{SHEET_STEM}.png"
    return replace(state, sheet=sheet, summary=_summary(order, batch.pooled), listing=listing, project=taken)


def _entries(order: BatchOrder, images: Sequence[ImageEntry], channels: int) -> Sequence[ImageEntry]:
    """A file among `images` is read as it is there. Others get the dataset that its like files share, or all scenes."""
    used = {(entry.path.suffix.lower(), entry.options.get("dataset", "")) for entry in images}
    uses = Counter(suffix for suffix, _ in used)
    usual = {suffix: {"dataset": name} for suffix, name in used if name and uses[suffix] == 1}
    entries = entries_for(
        order.inputs, {"pattern": order.pattern} if order.pattern else {}, order.stack, images, channels
    )

    def as_usual(entry: ImageEntry) -> ImageEntry:
        dataset = usual.get(entry.path.suffix.lower())
        return replace(entry, options={**entry.options, **dataset}) if dataset and not scenes_of(entry)[1:] else entry

    return as_in_project(list(map(as_usual, entries)), images)


def _as_told(entry: ImageEntry, dataset: str | None, order: BatchOrder) -> ImageEntry:
    options = {**entry.options, "dataset": dataset} if dataset else entry.options
    size, interval = order.pixel_size or entry.pixel_size, order.frame_interval or entry.frame_interval
    return replace(entry, options=options, pixel_size=size, frame_interval=interval)


def _summary(order: BatchOrder, pooled: "Groups") -> str:
    """Say each class's mean share, the unit, and which images got only one class."""
    from treebrush.project.batches.review import SHARE

    review, first = pooled.review, pooled.review.first
    means = {name: pooled.means[number, SHARE].get(()) for number, name in review.legend.names.items()}
    shares = [f"{shortened(name)} {found.mean:.1%}" for name, found in means.items() if found]
    if not shares:
        return ""
    told = ", ".join(shares[:CLASSES_TOLD] + ["…"] * (len(shares) > CLASSES_TOLD))
    way = "type the pixel size above" if order.model or order.inputs else "set the pixel size under Measure"
    advice = f": for real units, {way}{', as x × y × z' * first.solid}" * (first.unit == PIXELS)
    uniform = [
        image.label + f" (frame {at})" * (len(image.frames) > 1)
        for image in review.images
        for at, frame in enumerate(image.frames, 1)
        if any(each[SHARE] == 1 for each in frame.classes.values())
    ]
    doubt = f"\nImages that are all one class: {listed(uniform)}. If that is wrong, paint on one of them too."
    return f"Mean shares{' by volume' * first.solid}: {told}. Sizes are in {first.unit}{advice}.{doubt * bool(uniform)}"


def seconds_left(elapsed: float, worked: float, left: float) -> float | None:
    """`worked` leaves out the files kept from an earlier run, which took no time."""
    return elapsed * left / worked if worked > 0 and elapsed >= SECONDS_BEFORE_ESTIMATE else None


def time_text(seconds: float) -> str:
    if seconds < 55:
        return f"{5 * max(1, round(seconds / 5))} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"
