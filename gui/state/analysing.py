"""Keeps the measurements and kinds of the image on screen up to date, while something shows them."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal

from treebrush.algorithms.compute.threads import Cancelled, cancellable
from treebrush.algorithms.data.arrays import Array, Labels
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.sorting.selection import DEFAULT_SELECTION
from treebrush.gui.errors import explain
from treebrush.gui.state.session import Session
from treebrush.gui.threads.background import Job
from treebrush.gui.threads.engine import Result
from treebrush.project.project import ImageEntry, Project
from treebrush.project.results.finishing import block_of, pixel_count

if TYPE_CHECKING:
    from treebrush.project.results.analysis import Analysis, Analyst
    from treebrush.project.results.masking import Masks

LIVE_VOXELS = 4_000_000  # a larger volume is measured on request, since that segments every slice
DRAG_POLL_MILLISECONDS = 120


@dataclass(frozen=True, eq=False)
class Findings:
    project: Project
    analysis: "Analysis"
    mask: Labels  # finished, (planes, H, W), whatever region is measured
    numbers: Array  # the same shape; each pixel's object
    columns: dict[str, Array]
    sorting_problem: str


def masks_for(session: Session, progress: Callable[[float], object] = lambda share: None) -> "Masks":
    """For a job or a lane: the import is slow."""
    from treebrush.project.results.masking import Masks

    return Masks(lambda question: session.worker.ask(lambda engine: question(engine.workbench)), progress)


class LiveAnalysis(QObject):
    changed = Signal()  # the findings, or their state
    selected = Signal()

    def __init__(self, session: Session, dragging: Callable[[], bool]) -> None:
        super().__init__(session)
        self.session, self._dragging = session, dragging
        self.watchers: list[Callable[[], object]] = []  # nothing is measured unless one of them is true
        self.findings: Findings | None = None  # may be out of date, but always about the planes on screen
        self.problem = ""
        self.waits_to_be_asked = False
        self.selection = 0  # an object's number
        self._asked: object = None
        self._objects: object = None  # what of that decides which objects there are
        self._analyst: Analyst | None = None  # the lane's
        self._gathering: Job | None = None
        self._image, self._entry = self.session.image, self.session.entry
        self._outdated = threading.Event()
        self._lane = self.session.lane(self._take)
        self._timer = QTimer(self, interval=DRAG_POLL_MILLISECONDS, singleShot=True)
        self._timer.timeout.connect(self.refresh)
        self.session.image_changed.connect(self._follow_image)
        self.session.project_changed.connect(self.refresh)
        self.session.result_changed.connect(self.refresh)

    @property
    def current(self) -> bool:
        return self.findings is not None and self.findings.project == self.session.project

    @property
    def held(self) -> tuple[object, str, Labels] | None:
        """The whole raw mask that was last gathered, for an export to start from."""
        return self._analyst.masks.held if self._analyst else None

    def select(self, number: int) -> None:
        if number != self.selection:
            self.selection = number
            self.selected.emit()

    def refresh(self) -> None:
        session = self.session
        project, entry, image, result = session.project, session.entry, session.image, session.final_result
        if not (entry and image) or len(project.painted) < 2 or session.refusal:
            self._forget()
        elif not any(watcher() for watcher in self.watchers):
            self.withdraw()
        elif (wanted := (project, entry.id, block_of(image, session.plane))) != self._asked:
            # Describing many objects takes a while, so a further click lets that finish.
            clicked = any(each.examples for each in project.images)
            if (objects := (_without_kinds(project), clicked, *wanted[1:])) != self._objects:
                self.withdraw()
                self._objects, self._outdated = objects, threading.Event()
            if self._dragging():
                self._timer.start()
            elif result:
                self._asked = wanted
                self._lane.submit(partial(self._attempt, self._outdated, project, entry, result))
            self.changed.emit()

    def measure_whole(self) -> None:
        """Segments all of a large image or volume. Its mask then serves until the strokes or settings change."""
        session = self.session
        tuned, entry = session.await_project(), session.entry
        if not (entry and session.request) or self._gathering in session.jobs.running:
            return

        def gather(job: Job) -> "Masks":
            masks = masks_for(session, job.progress)
            masks.gather(tuned(), entry)
            return masks

        def adopt(masks: "Masks") -> None:
            if self._analyst:
                self._analyst.masks.held = masks.held
            self.withdraw()
            self.refresh()

        self._gathering = session.jobs.run(f"Measuring {entry.path.name}", gather, adopt)

    def start_afresh(self) -> None:
        self._forget()
        self._analyst = None
        self.refresh()

    def _follow_image(self) -> None:
        image, entry, findings = self.session.image, self.session.entry, self.findings
        if image is not self._image and entry and self._entry and entry.id == self._entry.id:
            self._analyst = None  # the file was read again
        if image is not self._image or not (findings and self.session.plane in findings.analysis.planes):
            self._image, self._entry = image, entry
            self._forget()

    def withdraw(self) -> None:
        self._outdated.set()
        self._lane.forget()
        self._asked = self._objects = None

    def _forget(self) -> None:
        self.withdraw()
        if self.findings or self.problem or self.waits_to_be_asked:
            self._take(None)

    def _take(self, outcome: Findings | InputError | bool | None) -> None:
        """True says that the user must ask first."""
        before, self.findings = self.findings, outcome if isinstance(outcome, Findings) else None
        self.problem, self.waits_to_be_asked = str(outcome) if isinstance(outcome, InputError) else "", outcome is True
        if not (before and self.findings and before.analysis.measurements is self.findings.analysis.measurements):
            self.selection = 0
        self.changed.emit()
        self.selected.emit()

    # On the lane

    def _attempt(
        self, outdated: threading.Event, project: Project, entry: ImageEntry, result: Result
    ) -> Findings | InputError | bool | None:
        try:
            with cancellable(outdated):
                return self._analyse(project, entry, result)
        except Cancelled:
            return None
        except InputError as error:
            return error

    def _analyse(self, project: Project, entry: ImageEntry, result: Result) -> Findings | bool:
        from treebrush.project.results.analysis import Analyst

        analyst = self._analyst = self._analyst or Analyst(masks_for(self.session))
        masks, image, plane = analyst.masks, result.request.image, result.request.plane
        large_volume = len(block_of(image, plane)) > 1 and pixel_count(image) > LIVE_VOXELS
        if (large_volume or result.tiled) and not masks.holds(project, entry):
            return True
        if not result.request.as_batch:
            masks.offer(result.request.project, entry, plane, result.segmentation)
        analysis, problem = analyst.measured(project, entry, plane), ""
        try:
            analysis = analyst.sorted(project, entry, analysis)
        except InputError as error:
            problem = explain(error)
        mask, numbers = (
            each.reshape(-1, *image.shape)
            for each in (masks.block(project, entry, plane), analysis.measurements.number_image)
        )
        return Findings(project, analysis, mask, numbers, analysis.report.object_columns(), problem)


def _without_kinds(project: Project) -> Project:
    images = tuple(replace(entry, examples=()) if entry.examples else entry for entry in project.images)
    return replace(project, images=images, kinds=(), sorting=DEFAULT_SELECTION)
