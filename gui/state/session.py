"""The window's state. Features change it through its methods and follow it through its signals.

It has three floors: `Host` owns the threads, `Desk` holds the work, and `Session` keeps a tuned result for that work.
"""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import QObject, Signal

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.features.dino import NotKept
from treebrush.gui.errors import explain
from treebrush.gui.state.desk import Desk, Opened
from treebrush.gui.threads.background import QUEUED
from treebrush.gui.threads.engine import Request, Result
from treebrush.gui.threads.tuning import Tuning, reading_of
from treebrush.gui.threads.worker import Worker
from treebrush.project.project import Project, plan_of


class Session(Desk):
    result_changed = Signal()
    features_missing = Signal(object)  # a request whose pretrained features have yet to be computed

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.request: Request | None = None  # the newest; None while there is nothing to segment
        self.result: Result | None = None  # may answer an older request, but always about this image and plane
        self.refusal = ""  # why the engine cannot use these strokes
        self.warming_up = True
        self.segmenting = False  # the worker has more to say about `request`: a result, or tuning
        self.as_batch = False  # show what a batch would give; exports never do
        self.adapt_request: Callable[[Request], Request] = lambda request: request
        self.tuning = Tuning(self)
        self.worker = Worker(self)
        self._view = Region(0, 0, 0, 0)
        self._requests = 0
        self.tuning.ended.connect(self._retune)
        self.tuning.changed.connect(self.busy_changed)
        self.worker.warmed_up.connect(self._warmed_up, QUEUED)
        self.worker.answered.connect(self._answered, QUEUED)
        self.worker.failed.connect(self._failed, QUEUED)
        self.worker.finished.connect(self._finished, QUEUED)

    @property
    def idle(self) -> bool:
        return not self.segmenting and super().idle

    def close(self) -> None:
        super().close()
        self.worker.close()

    # Following the work

    def start(self, project: Project, opened: Opened | None = None, *, saved: bool = True, tuned: bool = False) -> None:
        """A project that is `tuned` keeps its settings until its strokes change."""
        self.tuning.restart(project, tuned)
        self.worker.forget()
        super().start(project, opened, saved=saved)

    def set_view(self, view: Region) -> None:
        """The canvas tells what it shows. A preview covers only that, so a new view may need a new one."""
        changed, self._view = view != self._view, view
        if changed and self.request and (not self.final_result or self.final_result.tiled):
            self.ask_for_result(moving=True)

    def view_as_batch(self, as_batch: bool) -> None:
        self.as_batch = as_batch
        self.ask_for_result(previewed=False)

    def _announce_image(self) -> None:
        self.request = self.result = None
        super()._announce_image()
        self.result_changed.emit()
        self.ask_for_result()

    def _announce(self, before: Project, moving: bool = False, previewed: bool = True) -> None:
        pending = self.tuning.pending
        self._amend(self.tuning.follow(self.project))
        self._keep_choices_valid(before)
        if self._engine_inputs(before) != self._engine_inputs(self.project):
            self.ask_for_result(moving, previewed)
        elif self.tuning.pending is not pending and not (pending and pending.outcome.done()):
            self.ask_for_result(moving, previewed=False)
        self._emit_changes(before)

    def _engine_inputs(self, project: Project) -> object:
        """What of a project a result depends on: not its classes' names and colours, for one."""
        shown = self._shown and self._shown.id
        counted = (entry for entry in project.images if entry.strokes or entry.shares_excluded or entry.id == shown)
        return (
            project.settings,
            project.match_brightness,
            [(reading_of(entry), entry.strokes) for entry in counted],
        )

    # Tuning

    def tune(self, against_truth: bool | None = None) -> None:
        """Tune now, even if tuning is off or was stopped."""
        if against_truth is not None:
            self.tuning.against_truth = against_truth
            self.tuning.follow(self.project)
        self.tuning.ask()
        self._retune()

    def stop_tuning(self) -> None:
        """Keep the best settings so far."""
        before = self.project
        self._amend(replace(before, settings=self.tuning.stop(before)))
        self._announce(before, previewed=False)
        self.ask_for_result(previewed=False)

    def undo_tuning(self) -> None:
        self.tuning.stop(self.project)
        self.edit(replace(self.project, settings=plan_of(self.project).start), "untuned settings")
        self._retune()
        self.ask_for_result(previewed=False)

    def _retune(self) -> None:
        self._announce(self.project, previewed=False)

    def _amend(self, project: Project) -> None:
        """Tuned settings are no step to undo, nor a reason to save work that the user has not touched."""
        history = self.history
        if project.settings != history.project.settings:
            if not (history.undo_label or history.redo_label or history.unsaved):
                history.mark_saved(project)
            history.project = project

    # Results

    @property
    def final_result(self) -> Result | None:
        """The full result for the work as it stands, if that has arrived."""
        return self.result if self.result and self.result.final and self.result.request is self.request else None

    def await_project(self) -> Callable[[], Project]:
        """A function for a job to call: it waits for tuning, and gives the work as it stands now with its settings."""
        project, run = self.project, self.tuning.pending

        def wait() -> Project:
            while run and not run.outcome.done():
                self.worker.ask_when_free(lambda engine: run.advance(engine.workbench))
            return replace(project, settings=run.outcome.result()) if run else project

        return wait

    def ask_for_result(self, moving: bool = False, previewed: bool = True) -> None:
        """Unless `previewed`, a full result that is on screen stays until the next one comes."""
        entry, request, self.refusal = self.entry, None, ""
        if entry and self.image and not self._relinking:
            self._requests += 1
            previewed = previewed or not (self.result and self.result.final) or self.result.tiled
            place = self.project, entry, self.image, self.plane, self._view
            request = Request(self._requests, *place, moving, self.as_batch, self.tuning.pending, previewed)
            request = self.adapt_request(request)
        self.worker.submit(request)
        self.request = request if request and request.answerable else None
        if not self.request:
            self._set_result(None)
        self._set_segmenting(self.request is not None)

    def _answered(self, answer: object) -> None:
        if isinstance(answer, Result) and self.request and answer.request.shows_same_as(self.request):
            self._set_result(answer)

    def _failed(self, request: Request | None, error: Exception) -> None:
        if isinstance(error, NotKept):
            self.features_missing.emit(request)
            return
        if request is not None and request is self.request:
            self.refusal = explain(error) if isinstance(error, InputError) else ""
            self.result = None
            self.result_changed.emit()
        if not isinstance(error, InputError):
            self.report(error)

    def _finished(self, request: Request) -> None:
        if request is self.request:
            self._set_segmenting(False)

    def _warmed_up(self) -> None:
        self.warming_up = False
        self.busy_changed.emit()

    def _set_result(self, result: Result | None) -> None:
        if result is not self.result:
            self.result = result
            self.result_changed.emit()

    def _set_segmenting(self, segmenting: bool) -> None:
        if segmenting != self.segmenting:
            self.segmenting = segmenting
            self.busy_changed.emit()
