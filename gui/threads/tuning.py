"""Decides when the window tunes, and keeps what tuning found. The worker does the work."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from treebrush.algorithms.data.settings import Settings
from treebrush.algorithms.data.strokes import Strokes
from treebrush.algorithms.tuning.plan import Plan
from treebrush.gui.threads.background import QUEUED
from treebrush.project.project import ImageEntry, Project, plan_of

if TYPE_CHECKING:
    from treebrush.algorithms.tuning.tuner import TuningStep
    from treebrush.project.workbench import Workbench

Truth = tuple[ImageEntry, int, Strokes]


@dataclass(eq=False)
class Run:
    """One tuning. The worker advances it; any thread may read it or end it."""

    project: Project
    plan: Plan
    truth: Truth | None
    tell: Callable[["Run"], None]
    steps: tuple["TuningStep", ...] = ()
    outcome: Future[Settings] = field(default_factory=Future)
    _rest: Iterator["TuningStep"] | None = None

    def advance(self, workbench: "Workbench") -> None:
        """Take one step. A search that was interrupted starts again, and passes over the steps that are known."""
        if self.outcome.done():
            return
        rest, self._rest = self._rest or workbench.tuning(self.project, self.plan, self.truth), None
        step = next((step for step in rest if step.number >= len(self.steps)), None)
        if step is None:
            self.end(self.steps[-1].settings if self.steps else self.plan.start)
        else:
            self.steps, self._rest = (*self.steps, step), rest
        self.tell(self)

    def end(self, settings: Settings) -> None:
        """If the user stops it just as it finishes, the first to come decides."""
        with suppress(InvalidStateError):
            self.outcome.set_result(settings)
        self._rest = None


class Tuning(QObject):
    changed = Signal()  # it fires on every step, and when tuning becomes due or ends
    ended = Signal()  # the session then calls `follow`
    _advanced = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.pending: Run | None = None  # what the work as it stands is waiting for
        self.shown: Run | None = None  # the newest that has anything to show
        self.against_truth = False
        self._run: Run | None = None
        # What tuning depends on besides the sliders: now, when it was called off, and when it was asked for.
        self._lesson: object = None
        self._held: object = None
        self._asked: object = None
        self._advanced.connect(self._take, QUEUED)

    @property
    def held(self) -> bool:
        """Whether the settings stay as they are until the strokes change."""
        return self._held is not None and self._held == self._lesson

    def restart(self, project: Project, tuned: bool) -> None:
        self.pending = self.shown = self._run = self._asked = None
        self.against_truth = False
        self._held = self._lesson_of(project) if tuned else None
        self.follow(project)
        self.changed.emit()

    def follow(self, project: Project) -> Project:
        """Note the work as it stands. Returns it with the tuned settings, if they are known."""
        lesson, plan, run, before = self._lesson_of(project), plan_of(project), self._run, self._state
        if run is None or (lesson, plan) != (self._lesson, run.plan):
            run = self._run = Run(project, plan, self._truth_of(project), self._advanced.emit)
        self._lesson, answerable = lesson, len(project.painted) > 1
        wanted, done = answerable and not self.held and (project.auto_tune or lesson == self._asked), run.outcome.done()
        self.pending = run if wanted and not done else None
        if not answerable or (not self.pending and self.shown is not run):
            self.shown = run if answerable and (run.steps or done) else None
        if before != self._state:
            self.changed.emit()
        return replace(project, settings=run.outcome.result()) if wanted and done else project

    def stop(self, project: Project) -> Settings:
        """Call it off until the strokes change. Returns the best settings so far."""
        self._held, run = self._lesson, self.pending
        if run is None:
            return project.settings
        run.end(run.steps[-1].settings if run.steps else project.settings)
        return run.outcome.result()

    def ask(self) -> None:
        """Tune these strokes afresh, even if tuning is off or was called off."""
        self._held, self._asked, self._run = None, self._lesson, None

    @property
    def _state(self) -> object:
        return self.pending is None, self.shown, self.held

    def _lesson_of(self, project: Project) -> object:
        truth = self._truth_of(project)
        painted = [
            (*reading_of(entry), entry.strokes) for entry in project.images if entry.strokes or entry.shares_excluded
        ]
        settings = project.settings
        method = project.scheme, project.match_brightness, settings.graphs, settings.channels, settings.deep
        return painted, method, truth and (reading_of(truth[0]), *truth[1:])

    def _truth_of(self, project: Project) -> Truth | None:
        """The plane on which the most is known."""
        if not self.against_truth:
            return None
        known = [(entry, plane, truth) for entry in project.images for plane, truth in entry.truth.items()]
        return max(known, key=lambda each: sum(each[2].counts.get(n, 0) for n in project.painted), default=None)

    def _take(self, run: Run) -> None:
        if run is self.pending:
            self.shown = run
            (self.ended if run.outcome.done() else self.changed).emit()


def reading_of(entry: ImageEntry) -> tuple[object, ...]:
    """What decides which pixels the engine sees."""
    return entry.id, entry.path, entry.options, entry.pixel_size, entry.excluded, entry.shares_excluded
