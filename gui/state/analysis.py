"""Keeps the measurements and kinds of the image on screen up to date, while something shows them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TYPE_CHECKING

from treebrush.algorithms.data.arrays import Array, Labels
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.sorting.selection import DEFAULT_SELECTION
from treebrush.gui.errors import explain
from treebrush.gui.events import Emitter
from treebrush.gui.requests import Result, Snapshot
from treebrush.gui.state.proxies import PendingProject, WorkbenchProxy
from treebrush.gui.state.results import LiveResults
from treebrush.gui.tasks import Job, TaskRunner
from treebrush.project.project import Project
from treebrush.project.results.finishing import Finish, block_of, pixel_count
from treebrush.project.results.masking import Masks, RawMask

if TYPE_CHECKING:
    from treebrush.project.results.analysis import Analyser, Analysis

LIVE_VOXELS = 4_000_000  # a larger volume is measured on request, since that segments every slice


@dataclass(frozen=True, eq=False)
class Findings:
    project: Project
    analysis: "Analysis"
    mask: Labels  # finished, (planes, H, W), whatever region is measured
    numbers: Array  # the same shape; each pixel's object
    columns: dict[str, Array]
    figures: dict[str, Array]  # of the classes and regions, by column
    sorting_problem: str
    gathered: RawMask | None  # if every plane and tile had to be segmented for this


class LiveAnalysis:
    def __init__(self, tasks: TaskRunner, workbench: WorkbenchProxy, results: LiveResults) -> None:
        self.changed = Emitter[()]()  # the findings, or their state
        self.selected = Emitter[()]()
        self.watchers: list[Callable[[], object]] = [self._cleans_volume]  # nothing is measured unless one is true
        self.findings: Findings | None = None  # may be out of date, but always about the planes on screen
        self.problem = ""
        self.needs_whole_mask = False  # nothing can be measured until the user asks for `segment_whole`
        self.gathered: RawMask | None = None  # the last whole mask, for measurements and exports to start from
        self.selection = 0  # an object's number
        self._tasks, self._workbench, self._results = tasks, workbench, results
        self._snapshot: Snapshot | None = None
        self._paused = False
        self._asked: Project | None = None
        self._objects: object = None  # what of that decides which objects there are
        self._gathering: Job | None = None
        self._executor = tasks.executor(self._take)
        self._recognised: int | None = None  # the background
        self._glanced: Result | None = None
        self._recogniser = tasks.executor(self._take_background)
        self._analyser = cache(partial(_new_analyser, workbench))  # only the executor calls it
        results.changed.connect(self.refresh)

    @property
    def current(self) -> bool:
        return bool(self.findings and self._snapshot and self.findings.project == self._snapshot.project)

    @property
    def background(self) -> int:
        """The class that is chosen or was last recognised, or 0."""
        chosen = self._snapshot.project.counting.background if self._snapshot else 0
        return (self._recognised or 0) if chosen is None else chosen

    def select(self, number: int) -> None:
        if number != self.selection:
            self.selection = number
            self.selected.emit()

    def follow(self, snapshot: Snapshot | None) -> None:
        before, self._snapshot = self._snapshot, snapshot
        same_image = before and snapshot and before.image is snapshot.image
        if not (before and snapshot and same_image and snapshot.plane in block_of(before.image, before.plane)):
            self._clear()
        self.refresh()

    def pause(self, paused: bool) -> None:
        self._paused = paused
        self.refresh()

    def reset(self) -> None:
        """Forget every mask and measurement, as the files may hold other pixels now."""
        self._analyser, self.gathered = cache(self._analyser.__wrapped__), None
        self._recognised = None
        self.follow(None)

    def refresh(self) -> None:
        """Measure, if that is wanted and due. Whoever owns one of the `watchers` calls this when it turns true."""
        now, result = self._snapshot, self._results.final
        if not (now and now.answerable) or self._results.refusal:
            self._clear()
            self._recogniser.cancel()
            if now:
                self._take_background(None)
        elif not any(watcher() for watcher in self.watchers):
            self._withdraw()
            self._glance(now, result)
        elif now.project != self._asked:
            # Describing many objects takes a while, so a further click lets that finish.
            objects = _without_kinds(now.project), any(entry.examples for entry in now.project.images)
            if objects != self._objects:
                self._withdraw()
                self._objects = objects
            if result and not self._paused:
                self._asked = now.project
                self._executor.submit(partial(_analyse, self._analyser, now, result, self.gathered))
            self.changed.emit()

    def segment_whole(self, pending: PendingProject) -> None:
        """Segment all of a large image or volume. Its mask then serves until the strokes or settings change."""
        now, workbench = self._snapshot, self._workbench
        if not (now and now.answerable) or self._gathering in self._tasks.running:
            return

        def gather(job: Job) -> RawMask:
            return Masks(workbench, job.progress).gather(pending.tuned(), now.entry)

        self._gathering = self._tasks.run(f"Measuring {now.entry.name}", gather, self.take_gathered)

    def take_gathered(self, gathered: RawMask) -> None:
        self.gathered = gathered
        if not self.current:
            self._withdraw()
            self.refresh()
        self.changed.emit()

    def _glance(self, now: Snapshot, result: Result | None) -> None:
        """Recognise the background without measuring. Any other plane than the most painted is only a first guess."""
        if result and result is not self._glanced and not self._paused and now.project.counting.background is None:
            if self._recognised is None or (not result.tiled and now.project.most_painted == (now.entry, now.plane)):
                self._recogniser.submit(partial(_recognise, result))
            self._glanced = result

    def _take_background(self, number: int | None) -> None:
        before, self._recognised = self._recognised, number
        if before != number:
            self.changed.emit()

    def _cleans_volume(self) -> bool:
        """The canvas can show a volume's clean-up only once all of the volume is measured."""
        now = self._snapshot
        return bool(now and now.image.depth > 1 and Finish(now.project.clean_up).cleans)

    def _withdraw(self) -> None:
        self._executor.cancel()
        self._asked = self._objects = None

    def _clear(self) -> None:
        self._withdraw()
        if self.findings or self.problem or self.needs_whole_mask:
            self._show(None)

    def _take(self, outcome: Findings | InputError | None) -> None:
        if isinstance(outcome, Findings):
            self.gathered = outcome.gathered or self.gathered
            if outcome.project.counting.background is None:
                self._recognised = outcome.analysis.background
            self._show(outcome)
        else:
            if self._snapshot:
                self._glance(self._snapshot, self._results.final)
            self._show(None, str(outcome or ""), needs_whole_mask=outcome is None)

    def _show(self, findings: Findings | None, problem: str = "", needs_whole_mask: bool = False) -> None:
        before, self.findings, self.problem, self.needs_whole_mask = self.findings, findings, problem, needs_whole_mask
        if not (before and findings and before.analysis.measurements is findings.analysis.measurements):
            self.selection = 0
        self.changed.emit()
        self.selected.emit()


def reuse(masks: Masks, result: Result | None, gathered: RawMask | None) -> Masks:
    """Hand `masks` what the window has computed already."""
    masks.gathered = gathered or masks.gathered
    if result and not result.request.as_batch:
        masks.offer(result.request.project, result.request.entry, result.request.plane, result.segmentation)
    return masks


def _new_analyser(workbench: WorkbenchProxy) -> "Analyser":
    from treebrush.project.results.analysis import Analyser  # a slow import, which the GUI thread must not make

    return Analyser(Masks(workbench))


def _recognise(result: Result) -> int:
    from treebrush.algorithms.objects.background import recognise_background

    return recognise_background(result.segmentation.mask)


def _analyse(
    get_analyser: Callable[[], "Analyser"], now: Snapshot, result: Result, gathered: RawMask | None
) -> Findings | InputError | None:
    """Measure and sort the snapshot's objects. Return None if its image is too large to be segmented unasked."""
    analyser, project, entry, image, plane = get_analyser(), now.project, now.entry, now.image, now.plane
    masks = analyser.masks
    try:
        reuse(masks, result, gathered if gathered and gathered.belongs_to(project, entry) else None)
        if (result.tiled or (image.depth > 1 and pixel_count(image) > LIVE_VOXELS)) and not masks.holds(project, entry):
            return None
        analysis, problem = analyser.measured(project, entry, plane), ""
        mask = masks.block(project, entry, plane)
    except InputError as error:
        return error
    try:
        analysis = analyser.sorted(project, entry, analysis)
    except InputError as error:
        problem = explain(error)
    mask, numbers = (each.reshape(-1, *image.shape) for each in (mask, analysis.measurements.number_image))
    whole = masks.gathered if masks.holds(project, entry) else None
    return Findings(
        project, analysis, mask, numbers, analysis.report.object_columns(), analysis.figures, problem, whole
    )


def _without_kinds(project: Project) -> Project:
    images = tuple(replace(entry, examples=()) if entry.examples else entry for entry in project.images)
    return replace(project, images=images, kinds=(), sorting=DEFAULT_SELECTION)
