"""Every call that the window makes to the algorithms. Only the worker's thread runs this."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.strokes import Strokes
from treebrush.algorithms.features import dino
from treebrush.formats.image import Image
from treebrush.gui.threads.tuning import Run
from treebrush.project.project import ImageEntry, Project

if TYPE_CHECKING:
    from treebrush.algorithms.segmentation import Segmentation
    from treebrush.project.workbench import Workbench


@dataclass(frozen=True, eq=False)
class Request:
    """All that a result depends on, at one moment."""

    number: int
    project: Project
    entry: ImageEntry
    image: Image
    plane: int
    view: Region  # what is on screen, at about the screen's resolution
    moving: bool = False  # part of a drag, so another request is likely to follow
    as_batch: bool = False  # without what the image's own strokes add
    tuning: Run | None = None  # to be done after the result
    previewed: bool = True  # else the full result on screen is better than a preview
    kept_only: bool = False  # raise `dino.NotKept` rather than wait for pretrained features; tiles do wait

    @property
    def strokes(self) -> Strokes:
        return self.entry.strokes_on(self.plane, self.image.shape)

    @property
    def answerable(self) -> bool:
        """One class alone would cover the whole image, which tells the user nothing."""
        return len(self.project.painted) > 1

    def shows_same_as(self, other: "Request") -> bool:
        return self.image is other.image and self.plane == other.plane


@dataclass(frozen=True, eq=False)
class Result:
    request: Request
    segmentation: "Segmentation"
    final: bool  # else a preview or a part, which is never exported
    tiled: bool = False  # the image is too large to be processed whole, so this covers only the view
    share_done: float | None = None  # of the view's tiles, while they come in
    strange: bool = False  # the plane is unlike anything that is painted


class Engine:
    @cached_property
    def workbench(self) -> "Workbench":
        from treebrush.project.workbench import Workbench

        return Workbench()

    def forget(self) -> None:
        """Let go of the images and features of work that is no longer open."""
        vars(self).pop("workbench", None)

    def warm_up(self) -> None:
        """Import the algorithms and load or compile their kernels."""
        from treebrush.algorithms.segmenter import warm_up

        warm_up()
        self.workbench  # noqa: B018 (its modules are imported now, not during a stroke)

    def prepare(self, request: Request) -> None:
        """The once-per-image work, done while the user paints the first class."""
        with dino.kept_only(request.kept_only):
            self.workbench.prepare(*self._place(request))

    def preview(self, request: Request) -> Result:
        with dino.kept_only(request.kept_only):
            preview = self.workbench.preview(*self._place(request), request.view, request.as_batch)
        return Result(request, preview, False, self._is_tiled(request))

    def refine(self, request: Request, preview: Result | None) -> Iterator[Result | None]:
        """The slow stages that follow a preview, until a newer request cancels them. None marks a step of tuning."""
        with dino.kept_only(request.kept_only):
            tiled, run = self._is_tiled(request), request.tuning
            final = None if tiled else self.final(request)
        if final:
            yield final
        while run and not run.outcome.done():
            run.advance(self.workbench)
            yield None
        # A large view takes long, so it waits for the tuned settings. If they are new, another request brings them.
        if tiled and (run is None or run.outcome.result() == request.project.settings):
            yield from self._tiles(request, preview)

    def final(self, request: Request) -> Result:
        result = self.workbench.final(*self._place(request), request.view, request.as_batch)
        return Result(request, result, True, self._is_tiled(request), strange=self._is_strange(request))

    def _tiles(self, request: Request, preview: Result | None) -> Iterator[Result]:
        """Where a preview fills the view, it stays until every tile is there."""
        view, seen = request.view, preview.segmentation if preview else None
        if seen and _area(seen.region) < _area(view):
            seen = None
        strange = self._is_strange(request)
        for result, share in self.workbench.refining(*self._place(request), view, request.as_batch):
            if share == 1:
                yield Result(request, result, True, True, None, strange)
            else:
                yield Result(request, seen or result, False, True, share, strange)

    def _place(self, request: Request) -> tuple[Project, ImageEntry, int]:
        self.workbench.offer(request.entry, request.image)
        return request.project, request.entry, request.plane

    def _is_tiled(self, request: Request) -> bool:
        return self.workbench.is_tiled(*self._place(request)[:2])

    def _is_strange(self, request: Request) -> bool:
        return not request.strokes.tiles and self.workbench.is_strange(*self._place(request))


def _area(region: Region) -> int:
    return (region.bottom - region.top) * (region.right - region.left)
