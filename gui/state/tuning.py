"""Decides when the window tunes, and keeps what tuning found. The worker does the search."""

from functools import partial

from treebrush.algorithms.data.settings import Settings
from treebrush.gui.events import Emitter
from treebrush.gui.requests import Truth, TuningRun
from treebrush.gui.tasks import Post
from treebrush.project.project import Project, plan_of


class Tuning:
    def __init__(self, post: Post) -> None:
        self.changed = Emitter[()]()  # on every step, and when tuning becomes due or ends
        self.ended = Emitter[()]()  # the session then calls `follow`
        self.pending: TuningRun | None = None  # what the work as it stands is waiting for
        self.shown: TuningRun | None = None  # the newest that has anything to show
        self.against_truth = False
        take = self._take_step
        self._on_step = lambda run: post(partial(take, run))
        self._run: TuningRun | None = None
        # What tuning depends on besides the sliders: now, when it was stopped, and when it was asked for.
        self._inputs: object = None
        self._stopped_at: object = None
        self._asked_at: object = None

    @property
    def held(self) -> bool:
        """Whether the settings stay as they are until the strokes change."""
        return self._stopped_at is not None and self._stopped_at == self._inputs

    def restart(self, project: Project, tuned: bool) -> None:
        """Turn to other work. If that is `tuned` already, it keeps its settings until its strokes change."""
        self.pending = self.shown = self._run = self._asked_at = None
        self.against_truth = False
        self._stopped_at = self._inputs_of(project) if tuned else None
        self.follow(project)
        self.changed.emit()

    def follow(self, project: Project) -> Settings:
        """Note the work as it stands. Return the tuned settings if they are known and wanted, or else its own."""
        inputs, plan, run, before = self._inputs_of(project), plan_of(project), self._run, self._state
        if run is None or (inputs, plan) != (self._inputs, run.plan):
            run = self._run = TuningRun(project, plan, self._truth_of(project), self._on_step)
        self._inputs, answerable, done = inputs, len(project.painted) > 1, run.outcome.done()
        wanted = answerable and not self.held and (project.auto_tune or inputs == self._asked_at)
        self.pending = run if wanted and not done else None
        if not answerable or (not self.pending and self.shown is not run):
            self.shown = run if answerable and (run.steps or done) else None
        if before != self._state:
            self.changed.emit()
        return run.outcome.result() if wanted and done else project.settings

    def stop(self, project: Project) -> Settings:
        """Call it off until the strokes change, and return the best settings so far."""
        self._stopped_at, run = self._inputs, self.pending
        if run is None:
            return project.settings
        run.end(run.steps[-1].settings if run.steps else project.settings)
        return run.outcome.result()

    def ask(self, project: Project) -> None:
        """Tune these strokes afresh, even if tuning is off or was stopped."""
        self._stopped_at, self._asked_at, self._run = None, self._inputs_of(project), None

    @property
    def _state(self) -> object:
        return self.pending is None, self.shown, self.held

    def _inputs_of(self, project: Project) -> object:
        truth, settings = self._truth_of(project), project.settings
        counted = (each for each in project.images if each.labels or each.shares_excluded)
        painted = [(each.reading, each.strokes, each.accepted) for each in counted]
        method = project.scheme, project.match_brightness, settings.graphs, settings.channels, settings.deep
        return painted, method, truth and (truth[0].reading, *truth[1:])

    def _truth_of(self, project: Project) -> Truth | None:
        """Return the plane on which the most is known, if the truth is what to tune against."""
        if not self.against_truth:
            return None
        known = [(entry, plane, truth) for entry in project.images for plane, truth in entry.truth.items()]
        return max(known, key=lambda each: sum(each[2].counts.get(n, 0) for n in project.painted), default=None)

    def _take_step(self, run: TuningRun) -> None:
        if run is self.pending:
            self.shown = run
            (self.ended if run.outcome.done() else self.changed).emit()
