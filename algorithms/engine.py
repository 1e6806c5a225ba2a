"""The pipeline for painted images: features, independent posteriors, position, acyclic graphs, mask."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from treebrush.algorithms.compute.memo import Memo
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.settings import Settings
from treebrush.algorithms.data.source import ImageSource, LabelledSlice
from treebrush.algorithms.evidence import Layer
from treebrush.algorithms.model import Scores
from treebrush.algorithms.patch import Patch
from treebrush.algorithms.position import nearness
from treebrush.algorithms.segmentation import Evidence, Segmentation, placed
from treebrush.algorithms.tiles.mosaic import mosaics
from treebrush.algorithms.tiles.resampling import restored
from treebrush.algorithms.tiles.tiling import Tiling, result_bytes
from treebrush.algorithms.trainer import Spot, Trained, Trainer, classes_of, painted_slices, scene_at
from treebrush.algorithms.volume import settle_planes

PREVIEW_WORK = 650_000  # pixels x (classes + 3): about 5 ms on two cores
SCORE_BUDGET = 512 << 20
# On a large image a preview covers at most this much around the view's middle, in the model's pixels. Its features
# reach to the next multiple of PREVIEW_SNAP, so that a little panning needs no new ones.
PREVIEW_SHAPE = 1200, 2000
PREVIEW_SNAP = 128
PREVIEW_HALO = 32


@dataclass(frozen=True)
class Task:
    """All that the results on one image depend on."""

    slices: Sequence[LabelledSlice]  # every painted plane of every image
    settings: Settings
    source: ImageSource
    as_batch: bool = False  # leaves out what the image's own strokes add: position, and keeping their classes
    quick: bool = False  # for a preview, which may lean on an earlier training

    def labelled(self, plane: int) -> LabelledSlice | None:
        own = (labelled for labelled in self.slices if labelled.source is self.source and labelled.plane == plane)
        return None if self.as_batch else next(own, None)


class Engine:
    """Its answers depend on its arguments alone; what it remembers only saves time. One thread at a time."""

    def __init__(self) -> None:
        self.trainer = Trainer()
        self._memo, self._scores = Memo(), Memo(SCORE_BUDGET)

    def tiling(self, task: Task) -> Tiling:
        slices = painted_slices(task.slices)
        return Tiling.of(task.source, self.trainer.colouring(slices, task.settings), len(classes_of(slices)))

    def preview(self, task: Task, plane: int, view: Region) -> Segmentation:
        """A quick approximation that covers `view`, on as fine a grid as the time allows, without the graph along z."""
        task = replace(task, quick=True)
        source, tiling, model = task.source, self.tiling(task), self._trained(task).training.model
        view = _visible(replace(view, step=1), source)
        view = _middle(view, source) if tiling.side else view
        spot = Spot(source, plane, tiling.window(view, PREVIEW_HALO, PREVIEW_SNAP))

        def thinned(region: Region) -> Region:
            return replace(region, step=math.ceil(math.sqrt(region.size * (len(model.classes) + 3) / PREVIEW_WORK)))

        part = thinned(spot.window if source.zoomed else view).relative_to(spot.window)
        patch = self._memo(
            "patch", (spot, part, model.colouring), lambda: self.trainer.scene(spot, model.colouring).whole.part(part)
        )
        scores = self._memo("scores", (model, patch), lambda: model.scores(patch))
        result = self._evidence(task, spot, patch, scores).settled(task.settings).placed(spot.window)
        labelled = task.labelled(plane)
        return restored(result, source, thinned(view), labelled.strokes if labelled else None)

    def results(self, task: Task, plane: int, view: Region | None = None) -> Iterator[Segmentation]:
        """The final result: at once and whole if the image fits, else on `view`, filling in from its middle.

        The last one is complete. Those before it share its arrays: see `mosaic.snapshot`.
        """
        tiling = self.tiling(task)
        if tiling.side is None:
            return self.pieces(task, Region.whole(task.source.shape), [plane])
        view = _visible(view, task.source)
        middle = view.top + view.bottom, view.left + view.right
        parts = sorted(view.tiles(tiling.side), key=lambda p: math.dist(middle, (p.top + p.bottom, p.left + p.right)))
        return mosaics(view, (next(self.pieces(task, part, [plane])) for part in parts))

    def final(self, task: Task, plane: int = 0, view: Region | None = None) -> Segmentation:
        *_, last = self.results(task, plane, view)
        return last

    def pieces(self, task: Task, part: Region, planes: Sequence[int], keep: bool = True) -> Iterator[Segmentation]:
        """The final result on a tile of `tiling`, or on a part of one, in each of these planes.

        Without `keep`, no features stay in memory: an export passes each tile only once.
        """
        tiling, model = self.tiling(task), self._trained(task).training.model
        window = tiling.window(tiling.tiles(part)[0])

        def evidence_of(plane: int) -> Evidence:
            spot, size = Spot(task.source, plane, window), window.size * result_bytes(len(model.classes)) // 2
            if not keep:
                patch = scene_at(spot, model.colouring).whole
                return self._evidence(task, spot, patch, model.scores(patch))
            patch = self.trainer.scene(spot, model.colouring).whole
            return self._evidence(task, spot, patch, self._scores(spot, model, lambda: model.scores(patch), size))

        results = settle_planes(task.source, planes, task.settings, evidence_of)
        for plane, result in zip(planes, results, strict=True):
            labelled = task.labelled(plane)
            yield restored(result.placed(window), task.source, part, labelled.strokes if labelled else None)

    def _trained(self, task: Task) -> Trained:
        return self.trainer.trained(task.slices, task.settings, task.quick)

    def _evidence(self, task: Task, spot: Spot, patch: Patch, scores: Scores) -> Evidence:
        labelled, settings, model = task.labelled(spot.plane), task.settings, scores.model
        if labelled is None:
            return Evidence.of(patch, scores, settings)
        strokes = self.trainer.on_grid(labelled)
        if settings.position is None:
            settings = replace(settings, position=self._trained(task).position_at(spot))

        def near() -> Layer:
            painting = self.trainer.painting(spot, strokes, model.colouring)
            return nearness(painting, model.scores(painting.overview))

        # Position needs the way from every pixel to the strokes, which no tile can know.
        whole = settings.position and self.tiling(task).side is None
        painted = strokes.read(placed(patch.region, spot.window))
        return Evidence.of(patch, scores, settings, painted, self._memo("near", (model, spot), near) if whole else None)


def _visible(view: Region | None, source: ImageSource) -> Region:
    return view.within(source.shape) if view and view.within(source.shape).size else Region.whole(source.shape)


def _middle(view: Region, source: ImageSource) -> Region:
    height, width = (
        min(side, math.ceil(most / max(1, zoom)))
        for side, most, zoom in zip(view.shape, PREVIEW_SHAPE, source.zoom, strict=True)
    )
    top, left = (view.top + view.bottom - height) // 2, (view.left + view.right - width) // 2
    return Region(top, left, top + height, left + width)
