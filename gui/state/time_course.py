"""Keeps each frame's class areas and object counts up to date, while a plot shows them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.gui.errors import explain
from treebrush.gui.events import Emitter
from treebrush.gui.requests import Snapshot
from treebrush.gui.tasks import LatestOnlyExecutor, TaskRunner
from treebrush.project.project import Project
from treebrush.project.results.finishing import blocks
from treebrush.project.results.masking import Masks, MaskSource

if TYPE_CHECKING:
    from treebrush.algorithms.objects.measuring import ClassTable

FAR = 2  # times the share that a class has in the painted frames


class TimeCourse:
    """The frames come in one by one, and any change to the work stops them."""

    def __init__(self, tasks: TaskRunner, workbench: MaskSource) -> None:
        self.changed = Emitter[()]()
        self.frames: list[ClassTable] = []  # from the first frame on
        self.current = False  # whether they are of the work as it stands
        self.unit = ""  # of lengths
        self.problem = ""
        self._workbench, self._post = workbench, tasks.post
        self._executor: LatestOnlyExecutor[None] = tasks.executor(lambda done: None, self._fail)
        self._masks = Masks(workbench)  # only the executor uses it
        self._snapshot: Snapshot | None = None
        self._inputs: Project | None = None
        self._run: object = None

    @property
    def unchecked(self) -> int | None:
        """The last frame in which a class's share is far from that in all the painted ones, as a lost class's is."""
        if not (self._snapshot and self.current):
            return None
        now = self._snapshot
        painted = sorted({plane // now.image.depth for plane in now.entry.labels})
        if not painted or painted[-1] >= len(self.frames):
            return None
        shares = np.array(
            [np.bincount(each.numbers, each.fractions, max(now.project.names) + 1) for each in self.frames]
        )
        far = (shares * FAR < shares[painted].min(0)) | (shares > FAR * shares[painted].max(0))
        return max(np.flatnonzero(far.any(1)).tolist(), default=None)

    def follow(self, now: Snapshot | None, settled: bool) -> None:
        """Note the work as it stands, or None if no plot is wanted. Measuring starts once the result has `settled`."""
        before, self._snapshot = self._snapshot, now
        inputs = _measured_part(now.project) if now else None
        same_image = (before and before.image) is (now and now.image)
        if not same_image:
            self._masks, self.frames = Masks(self._workbench), []
        if not same_image or inputs != self._inputs:
            self._executor.cancel()
            was_shown = self.current or self.problem or not same_image
            self._inputs, self._run, self.current, self.problem = inputs, None, False, ""
            if was_shown:
                self.changed.emit()
        if now and settled and not self._run:
            run, post, take = object(), self._post, self._take
            self._run = run
            self._executor.submit(partial(_measure, self._masks, now, lambda *got: post(partial(take, run, *got))))

    def _take(self, run: object, table: "ClassTable", unit: str) -> None:
        if run is self._run:
            self.frames = [*self.frames, table] if self.current else [table]
            self.unit, self.current = unit, True
            self.changed.emit()

    def _fail(self, error: Exception) -> None:
        self.frames, self.problem = [], explain(error)
        self.changed.emit()


def _measure(masks: Masks, now: Snapshot, tell: Callable[["ClassTable", str], None]) -> None:
    from treebrush.project.results.analysis import Analyser  # a slow import, which the GUI thread must not make

    for planes in blocks(now.image):
        check_cancelled()
        # A new analyser for each frame, since one would remember every frame's objects.
        report = Analyser(masks).measured(now.project, now.entry, planes.start).report
        tell(report.classes, report.unit)


def _measured_part(project: Project) -> Project:
    """Return the project without what changes only how the plot and the image look."""
    images = tuple(replace(entry, looks=(), frame_interval=None) for entry in project.images)
    return replace(project, classes=(), images=images)
