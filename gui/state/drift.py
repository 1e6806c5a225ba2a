"""Watches whether strokes on one image have changed the others much."""

from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING

from treebrush.algorithms.data.errors import InputError
from treebrush.gui.events import Emitter
from treebrush.gui.requests import Request
from treebrush.gui.state.results import LiveResults
from treebrush.gui.tasks import TaskRunner
from treebrush.gui.worker import Worker
from treebrush.project.entry import ImageEntry

if TYPE_CHECKING:
    from treebrush.project.drift import Drift

WATCHED = 24
MUCH = 0.05  # of an image's pixels


class DriftWatch:
    """It works only while the worker has nothing else to do, and a stroke calls it off."""

    def __init__(self, tasks: TaskRunner, worker: Worker, results: LiveResults) -> None:
        self.changed = Emitter[()]()
        self.shares: dict[str, float] = {}  # by id, of the images that changed much since they were on screen
        self._worker, self._results = worker, results
        self._executor = tasks.executor(self._take)
        self._drift = cache(_new_drift)  # only the executor calls it
        self._asked: Request | None = None
        self._paused = False
        results.busy_changed.connect(self._refresh)

    def pause(self, paused: bool) -> None:
        self._paused = paused
        self._refresh()

    def reset(self) -> None:
        self._executor.cancel()
        self._drift, self._asked, self.shares = cache(_new_drift), None, {}
        self.changed.emit()

    def _refresh(self) -> None:
        request = self._results.request
        if request:
            self._take({request.entry.id: 0})
        if self._paused or self._results.busy or not request or self._results.refusal:
            if not self._executor.idle:
                self._executor.cancel()
                self._asked = None
        # Pretrained features would take seconds for each image.
        elif request is not self._asked and len(request.project.images) > 1 and not request.project.settings.deep:
            self._asked = request
            self._executor.submit(partial(_compare, self._drift, self._worker, request))

    def _take(self, shares: dict[str, float]) -> None:
        much = {image_id: share for image_id, share in (self.shares | shares).items() if share >= MUCH}
        if much != self.shares:
            self.shares = much
            self.changed.emit()


def _new_drift() -> "Drift":
    from treebrush.project.drift import Drift  # a slow import, which the GUI thread must not make

    return Drift()


def _compare(get_drift: Callable[[], "Drift"], worker: Worker, request: Request) -> dict[str, float]:
    try:
        model = worker.call(lambda workbench: workbench.model(request.project, objects=False), interruptible=True)
    except InputError:
        return {}
    return get_drift().changed(model, _watched(request), request.entry.id)


def _watched(request: Request) -> list[ImageEntry]:
    """Return the image on screen, then those that hold work, then its neighbours in the project."""
    images = request.project.images
    here = next(at for at, each in enumerate(images) if each.id == request.entry.id)
    order = sorted(range(len(images)), key=lambda at: (at != here, not images[at].strokes, abs(at - here)))
    return [images[at] for at in order[:WATCHED]]
