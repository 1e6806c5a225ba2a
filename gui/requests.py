"""What the GUI thread asks of the worker, and the stages in which the worker answers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.section import Section, SidePreview
from treebrush.algorithms.data.settings import Settings
from treebrush.algorithms.data.strokes import Strokes
from treebrush.algorithms.tuning.plan import Plan
from treebrush.formats.image import Image
from treebrush.project.entry import ImageEntry
from treebrush.project.project import Project

if TYPE_CHECKING:
    from treebrush.algorithms.data.segmentation import Segmentation
    from treebrush.algorithms.tuning.tuner import TuningStep
    from treebrush.project.workbench import Workbench

Truth = tuple[ImageEntry, int, Strokes]  # an image, a plane and its true classes


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The work and what is on screen of it, at one moment. Any thread may be handed one."""

    project: Project
    entry: ImageEntry
    image: Image
    plane: int

    @property
    def strokes(self) -> Strokes:
        return self.entry.strokes_on(self.plane, self.image.shape)

    @property
    def answerable(self) -> bool:
        """Whether it is worth a result. One class alone would cover the whole image."""
        return len(self.project.painted) > 1

    def shows_same_as(self, other: "Snapshot | None") -> bool:
        return other is not None and self.image is other.image and self.plane == other.plane


@dataclass(eq=False)
class TuningRun:
    """One search for settings. Only the worker advances it; any thread may read it or end it."""

    project: Project
    plan: Plan
    truth: Truth | None
    on_step: Callable[["TuningRun"], None]  # called on the worker's thread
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
        self.on_step(self)

    def end(self, settings: Settings) -> None:
        """Set the outcome. If the user stops the search just as it finishes, the first to come decides."""
        with suppress(InvalidStateError):
            self.outcome.set_result(settings)
        self._rest = None


@dataclass(frozen=True, eq=False)
class Request(Snapshot):
    """A snapshot, and how its result is wanted."""

    number: int
    view: Region  # what is on screen, at about the screen's resolution
    as_batch: bool  # without what the image's own strokes add
    moving: bool  # part of a drag, so another request is likely to follow
    wants_preview: bool  # else the full result on screen is better than a preview
    tuning: TuningRun | None  # to be done after the result
    sections: Sequence[Section] = ()  # of the side views
    sketch: bool = False  # the brush is down on one of them, so only a preview is wanted


@dataclass(frozen=True, eq=False)
class Result:
    request: Request
    segmentation: "Segmentation"
    final: bool  # else a preview or a part, which is never exported
    tiled: bool  # the image is too large to be processed whole, so this covers only the view
    zoom: tuple[float, float]  # the size of the image's pixels, as a multiple of the training images'
    share_done: float | None = None  # of the view's tiles, while they come in
    strange: bool = False  # the plane is unlike anything that is painted
    sides: Mapping[Section, SidePreview] = field(default_factory=dict)  # these come with a preview


def preview(workbench: "Workbench", request: Request) -> Result:
    project, entry, sketched = request.project, request.entry, request.sections if request.sketch else ()
    found = workbench.preview(project, entry, request.plane, request.view, request.as_batch, sketched)
    sides = {each: workbench.side_preview(project, entry, each, 1, sketched) for each in request.sections}
    tiled, zoom = workbench.is_tiled(project, entry, sketched), workbench.source(project, entry).zoom
    return Result(request, found, False, tiled, zoom, sides=sides)


def refine(workbench: "Workbench", request: Request, previewed: Result | None) -> Iterator[Result | None]:
    """Yield the slow stages: the full result, None for each step of tuning, and a large image's tiles."""
    project, entry, plane, view, run = request.project, request.entry, request.plane, request.view, request.tuning
    tiled, zoom = workbench.is_tiled(project, entry), workbench.source(project, entry).zoom

    def is_strange() -> bool:
        return plane not in entry.labels and workbench.is_strange(project, entry, plane)

    if not tiled:
        found = workbench.final(project, entry, plane, view, request.as_batch)
        yield Result(request, found, True, tiled, zoom, strange=is_strange())
    while run and not run.outcome.done():
        run.advance(workbench)
        yield None
    # A large view takes long, so it waits for the tuned settings. If they are new, another request brings them.
    if tiled and (run is None or run.outcome.result() == project.settings):
        # Where the preview fills the view, it stays until every tile is there.
        rough = previewed.segmentation if previewed and _area(previewed.segmentation.region) >= _area(view) else None
        strange = is_strange()
        for found, share in workbench.refining(project, entry, plane, view, request.as_batch):
            if share == 1:
                yield Result(request, found, True, tiled, zoom, None, strange)
            else:
                yield Result(request, rough or found, False, tiled, zoom, share, strange)


def _area(region: Region) -> int:
    return (region.bottom - region.top) * (region.right - region.left)
