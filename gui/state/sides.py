"""Keeps the result on a volume's side views up to date: a preview first, and then every slice's own."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from operator import methodcaller

import numpy as np

from treebrush.algorithms.data.arrays import Array, Labels
from treebrush.algorithms.data.section import Section, SidePreview
from treebrush.algorithms.objects.certainty import certainty_of
from treebrush.formats.image import Image
from treebrush.gui.events import Emitter
from treebrush.gui.requests import Request, Result
from treebrush.gui.state.analysis import LiveAnalysis
from treebrush.gui.state.results import LiveResults
from treebrush.gui.tasks import LatestOnlyExecutor, TaskRunner
from treebrush.gui.worker import Worker
from treebrush.project.results.masking import RawMask, raw_inputs

LIVE_VOXELS = 150_000_000  # a larger volume keeps its preview until the user has all of it segmented
ROWS_AT_ONCE = 12  # of a preview, between which the worker is free
FINE_ENOUGH = 0.25  # the share of a preview's rows with which it is better than an outdated one


@dataclass(frozen=True, eq=False)
class SideResult:
    """What is known of the mask on a section. Any thread may be handed one."""

    section: Section
    preview: Labels | None  # at any resolution
    exact: Labels | None  # (slices, H, W): the final masks of the volume's first slices, or of all

    @property
    def share_done(self) -> float:
        return 0 if self.exact is None else len(self.exact) / len(self.section.planes)

    def mask(self) -> Labels:
        section = self.section
        mask = np.zeros(section.shape, np.uint16) if self.preview is None else section.spread(self.preview)
        if self.exact is not None:
            mask[: len(self.exact)] = section.flat(self.exact[:, *section.region.slices])
        return mask


class SideResults:
    """It works only while the slice on screen needs nothing more, and a stroke calls it off."""

    def __init__(self, tasks: TaskRunner, worker: Worker, results: LiveResults, analysis: LiveAnalysis) -> None:
        self.changed = Emitter[()]()
        self.sections: Sequence[Section] = ()
        self._worker, self._results, self._analysis, self._post = worker, results, analysis, tasks.post
        self._previewer: LatestOnlyExecutor[None] = tasks.executor(lambda done: self._refresh())
        self._segmenter: LatestOnlyExecutor[None] = tasks.executor(lambda done: None)
        self._previews: dict[Section, Labels] = {}  # may be out of date
        self._exact: Labels | None = None
        self._volume: object = None  # the image and the planes that all of this is about
        self._inputs: object = None  # of the exact masks
        self._previewed: object = None
        self._run: object = None
        self._latest: Result | None = None
        for emitter in (results.busy_changed, results.changed, analysis.changed):
            emitter.connect(self._refresh)

    def show(self, image: Image | None, sections: Sequence[Section]) -> None:
        """Note the sections that are in sight, all of one volume. With none, nothing is computed."""
        self._results.sections = sections
        self.sections, volume = sections, (image, sections[0].planes) if sections else None
        if volume != self._volume:
            self._volume = volume
            self._restart(None)
        self._refresh()

    def result(self, section: Section) -> SideResult | None:
        preview = self._previews.get(section)
        return None if preview is None and self._exact is None else SideResult(section, preview, self._exact)

    def _refresh(self) -> None:
        results = self._results
        if results.cleared or not self.sections:
            return
        request = None if results.refusal else results.request
        if (inputs := request and (request.as_batch, raw_inputs(request.project))) != self._inputs:
            self._restart(inputs)
        if request is None:
            return
        if results.latest is not self._latest:
            self._latest = results.latest
            if results.latest and results.latest.sides:
                self._take_previews(self._previewed, results.latest.sides, results.latest.request.sketch)
        gathered, planes = self._analysis.gathered, self.sections[0].planes
        whole = self._exact is not None and len(self._exact) == len(planes)
        if gathered and not (whole or request.as_batch) and gathered.belongs_to(request.project, request.entry):
            self._segmenter.cancel()
            self._run, self._exact, whole = None, gathered.planes[planes.start : planes.stop], True
            self.changed.emit()
        if results.final and self._previewed != self.sections:  # even beneath the exact masks, for the next stroke
            self._previewer.cancel()
            self._previewed = sections = list(self.sections)
            self._previewer.submit(
                partial(_preview, self._worker, request, sections, self._teller(self._take_previews, sections))
            )
        # Pretrained features would take seconds for each slice.
        quick = len(planes) * math.prod(request.image.shape) <= LIVE_VOXELS and not request.project.settings.deep
        if quick and results.final and self._previewer.idle and not (whole or self._run or results.busy):
            self._run = run = object()
            self._segmenter.submit(
                partial(_segment, self._worker, request, planes, self._teller(self._take_slices, run, request))
            )

    def _teller(self, take: Callable[..., None], *arguments: object) -> Callable[[object], None]:
        """Return a function with which any thread can have `take` called on the GUI thread."""
        post = self._post
        return lambda found: post(partial(take, *arguments, found))

    def _restart(self, inputs: object) -> None:
        """Call off the work. If a new result is to come, what is on screen stays until then."""
        self._previewer.cancel()
        self._segmenter.cancel()
        self._inputs, self._previewed, self._run = inputs, None, None
        if self._exact is not None or not inputs:
            known = filter(None, map(self.result, self.sections if inputs else ()))
            self._previews, self._exact = {each.section: each.mask() for each in known}, None
            self.changed.emit()

    def _take_previews(self, asked: object, previews: Mapping[Section, SidePreview], urgent: bool = False) -> None:
        if asked is self._previewed:
            known = self._previews
            new = {
                at: each.mask
                for at, each in previews.items()
                if urgent or at not in known or each.share_done >= FINE_ENOUGH
            }
            self._previews = {at: mask for at, mask in (known | new).items() if at in self.sections}
            self.changed.emit()

    def _take_slices(self, run: object, request: Request, done: tuple[Labels, Array]) -> None:
        if run is self._run:
            self._exact = done[0]
            if len(done[0]) == request.image.planes and not request.as_batch:  # so measuring need not segment it again
                self._analysis.take_gathered(RawMask(raw_inputs(request.project), request.entry.id, *done))
            self.changed.emit()


def _preview(
    worker: Worker, request: Request, sections: Sequence[Section], tell: Callable[[Mapping[Section, SidePreview]], None]
) -> None:
    """Fill in the sections' previews by turns, and `tell` each state."""
    while sections:
        asks = (methodcaller("side_preview", request.project, request.entry, each, ROWS_AT_ONCE) for each in sections)
        tell(found := dict(zip(sections, map(worker.call, asks), strict=True)))
        sections = [each for each in sections if found[each].share_done < 1]


def _segment(worker: Worker, request: Request, planes: range, tell: Callable[[tuple[Labels, Array]], None]) -> None:
    """Segment the slices in order, and `tell` the masks and certainty so far after each."""
    project, entry = request.project, request.entry
    masks = np.zeros((len(planes), *request.image.shape), np.min_scalar_type(max(project.painted)))
    certainty = np.zeros(masks.shape, np.uint8)
    count, pieces = worker.call(lambda workbench: workbench.pieces(project, entry, request.as_batch, planes))
    for left in reversed(range(count)):
        piece, plane = worker.call(lambda workbench: next(pieces))
        place = plane - planes.start, *piece.region.slices
        masks[place], certainty[place] = piece.mask, certainty_of(piece.posteriors)
        if left < len(planes):  # a slice is done with its last tile
            tell((masks[: len(planes) - left], certainty))
