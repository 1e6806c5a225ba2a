"""Keeps the result for the image on screen up to date, by asking the worker whenever its inputs change."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.section import Section
from treebrush.gui.errors import explain
from treebrush.gui.events import Emitter
from treebrush.gui.requests import Request, Result, Snapshot, TuningRun
from treebrush.gui.state.pretrained import PretrainedFeatures
from treebrush.gui.tasks import OnError
from treebrush.gui.worker import Worker


class LiveResults:
    def __init__(self, worker: Worker, pretrained: PretrainedFeatures, report: OnError) -> None:
        self.changed = Emitter[()]()
        self.busy_changed = Emitter[()]()
        self.request: Request | None = None  # the newest; None while there is nothing to segment
        self.latest: Result | None = None  # may answer an older request, but always about this image and plane
        self.refusal = ""  # why these strokes cannot be used
        self.warming_up = True
        self.busy = False  # the worker has more to say about `request`: a result, or tuning
        self.as_batch = False  # show what a batch would give; exports never do
        self.sections: Sequence[Section] = ()  # of the side views, which each preview also covers
        self._sketching = False
        self._worker, self._pretrained, self._report = worker, pretrained, report
        self._snapshot: Snapshot | None = None
        self._tuning: TuningRun | None = None
        self._view = Region(0, 0, 0, 0)
        self._count = 0
        worker.warmed_up.connect(self._warmed_up)
        worker.answered.connect(self._answered)
        worker.lacks_features.connect(self._compute_features)
        worker.failed.connect(self._failed)
        worker.finished.connect(lambda request: self._set_busy(False) if request is self.request else None)

    @property
    def final(self) -> Result | None:
        """The full result for the work as it stands, if that has arrived."""
        return self.latest if self.latest and self.latest.final and self.latest.request is self.request else None

    @property
    def cleared(self) -> bool:
        """Whether no image is on screen, or another plane is just being put there."""
        return self._snapshot is None

    def follow(
        self, snapshot: Snapshot | None, tuning: TuningRun | None, moving: bool = False, preview: bool = True
    ) -> None:
        """Note the work as it stands and the tuning that is due for it, and ask for a result if they need one."""
        before, self._snapshot = self._snapshot, snapshot
        was_due, self._tuning = self._tuning, tuning
        if not (snapshot and before and snapshot.shows_same_as(before)):
            self.request = self.latest = None
            self._pretrained.reset()
            self.ask()
            self.changed.emit()
        elif _inputs(snapshot) != _inputs(before):
            if not snapshot.project.settings.deep:
                self._pretrained.reset()
            self.ask(moving, preview)
        elif tuning is not was_due and (tuning or (was_due and not was_due.outcome.done())):
            self.ask(moving, preview=False)

    def clear(self) -> None:
        """Drop the result without a word. The next `follow` tells of it."""
        self._snapshot = self.request = self.latest = None
        self._sketching = False

    def set_view(self, view: Region) -> None:
        """Note what the canvas shows. A preview covers only that, so a new view may need a new one."""
        changed, self._view = view != self._view, view
        if changed and self.request and (not self.final or self.final.tiled):
            self.ask(moving=True)

    def set_as_batch(self, as_batch: bool) -> None:
        self.as_batch = as_batch
        self.ask(preview=False)

    def set_sketching(self, sketching: bool) -> None:
        """Note whether the brush is down on a side view. The full result waits until it is lifted."""
        self._sketching = sketching
        if not sketching and self.request and self.request.sketch:
            self.ask(preview=False)

    def ask(self, moving: bool = False, preview: bool = True) -> None:
        """Send the worker a new request. Without `preview`, a full result stays on screen until the next one."""
        request, self.refusal = None, ""
        if now := self._snapshot:
            project, tuning = now.project, self._tuning
            if self._pretrained.unavailable:
                project, tuning = replace(project, settings=replace(project.settings, deep=False)), None
            latest, sketch = self.latest, self._sketching
            # After a sketch, a preview would learn from all its slices, and no new stroke could interrupt that.
            stands = latest and (latest.request.sketch or (latest.final and not latest.tiled))
            preview = preview or sketch or not stands
            self._count += 1
            how = self._count, self._view, self.as_batch, moving, preview, tuning, self.sections, sketch
            request = Request(project, now.entry, now.image, now.plane, *how)
        self._worker.submit(request)
        self.request = request if request and request.answerable else None
        if self.latest and not self.request:
            self._show(None)
        self._set_busy(self.request is not None)

    def _compute_features(self, request: Request, missing: list[Callable[[], object]]) -> None:
        now = self._snapshot
        if now and now.shows_same_as(request) and now.project.settings.deep and not self._pretrained.unavailable:
            self._pretrained.compute(missing, then=lambda: self.ask(preview=False))
            self.ask(preview=False)

    def _answered(self, result: Result) -> None:
        if result.request.shows_same_as(self.request):
            self._show(result)

    def _failed(self, request: Request | None, error: Exception) -> None:
        if request is not None and request is self.request:
            self.refusal = explain(error) if isinstance(error, InputError) else ""
            self._show(None)
        if not isinstance(error, InputError):
            self._report(error)

    def _warmed_up(self) -> None:
        self.warming_up = False
        self.busy_changed.emit()

    def _show(self, result: Result | None) -> None:
        self.latest = result
        self.changed.emit()

    def _set_busy(self, busy: bool) -> None:
        if busy != self.busy:
            self.busy = busy
            self.busy_changed.emit()


def _inputs(snapshot: Snapshot) -> object:
    """Return what of the project a result depends on: not its classes' names and colours, for one."""
    project = snapshot.project
    counted = (each for each in project.images if each.labels or each.shares_excluded or each is snapshot.entry)
    return project.settings, project.match_brightness, [(each.reading, each.strokes, each.accepted) for each in counted]
