"""Runs the pipeline on previews, whole slices, tiles and stacks, and redoes only what a change has made stale."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from treebrush.algorithms import pipeline
from treebrush.algorithms.classifier.model import Model
from treebrush.algorithms.classifier.training_set import TrainingSet
from treebrush.algorithms.compute.grids import GridMap
from treebrush.algorithms.compute.memo import StageCache
from treebrush.algorithms.data.region import CELL, Region
from treebrush.algorithms.data.section import Section, SidePreview
from treebrush.algorithms.data.segmentation import Segmentation
from treebrush.algorithms.features.normalisation import Normaliser
from treebrush.algorithms.features.stack import FeatureStack
from treebrush.algorithms.field.evidence import Evidence
from treebrush.algorithms.position import Position
from treebrush.algorithms.preparing import Inputs
from treebrush.algorithms.sections import SectionFeatures
from treebrush.algorithms.task import Task
from treebrush.algorithms.tiles.mosaic import mosaics
from treebrush.algorithms.tiles.resampling import restored
from treebrush.algorithms.tiles.tiling import result_bytes
from treebrush.algorithms.tiles.windows import FeatureWindow

BUDGET = 2 << 30  # bytes, for all that is remembered
RECENT_GROWTH = 1.15  # of any class's paint, up to which a preview keeps the last model
SKETCHED_ROWS = 2
PREVIEW_WORK = 650_000  # pixels x (classes + 3): about 5 ms on two cores


class _Training(NamedTuple):
    model: Model
    sets: list[TrainingSet]
    paint: Counter[int]


class Driver:
    """Its final results depend on its arguments alone; only previews lean on earlier work. One thread at a time."""

    def __init__(self) -> None:
        self._cache = StageCache(BUDGET)
        self.inputs = Inputs(self._cache)
        self._last: _Training | None = None  # previews lean on it

    def preview(self, task: Task, plane: int, view: Region) -> Segmentation:
        """Return a quick approximation on `view`, on as fine a grid as the time allows, without the graph along z."""
        model, tiling = self._recent_model(task) or self.model(task), self.inputs.tiling(task)
        view, source = tiling.previewed(view), tiling.source
        window = self.inputs.window(task, plane, tiling.preview_window(view))

        def thinned(region: Region) -> Region:
            return replace(region, step=math.ceil(math.sqrt(region.size * (len(model.classes) + 3) / PREVIEW_WORK)))

        part = thinned(source.on_grid(view)).relative_to(window.region)
        inputs = window, part, model.normaliser
        features = self._cache(
            "preview", None, inputs, lambda: self.inputs.features(window, model.normaliser).part(part)
        )
        result = pipeline.segment(self._evidence(task, model, window, features, None), task.settings)
        labelled = task.labelled(plane)
        return restored(result.placed(window.region), source, thinned(view), labelled.strokes if labelled else None)

    def side_preview(self, task: Task, section: Section, rows: int) -> SidePreview:
        """Return a quick approximation on a section, once so many more of its rows have their features."""
        model = self.model(task)
        features = self._section_features(task, section, model.normaliser)
        features.extend(rows)
        return features.segment(model, task.settings)

    def sketched(self, task: Task, sections: Sequence[Section]) -> Task:
        """Return the task with a quick model, for previews while the brush moves on a side view.

        Such a stroke enters a new slice with every move, and learning from it in full needs that slice's features.
        So this model adds the strokes on the sections, with the sections' own features, to the last training.
        """
        if self._last is None or bool(self._last.model.normaliser.deep) != task.settings.deep:
            return task
        normaliser, sets = self._last.model.normaliser, self._last.sets

        def fit() -> Model | None:
            more = []
            for section in sections:
                features = self._section_features(task, section, normaliser)
                labels = features.labels(task.slices)
                features.extend(SKETCHED_ROWS, set(labels.nonzero()[0].tolist()))
                more.append(features.training_set(labels))
            classes = {number for each in (*sets, *more) for number in each.strokes.counts}
            return pipeline.fit([*sets, *more], normaliser, sorted(classes)) if classes <= set(task.classes) else None

        model = self._cache("sketch", None, (normaliser, sets, task.slices, sections), fit)
        return replace(task, model=model, as_batch=True) if model else task

    def results(self, task: Task, plane: int, view: Region | None = None) -> Iterator[Segmentation]:
        """Yield the final result: at once and whole if the image fits, else on `view`, filling in from its middle.

        The last one is complete. Those before it share its arrays: see `mosaic.snapshot`.
        """
        tiling = self.inputs.tiling(task)
        if tiling.side is None:
            return self.pieces(task, Region.whole(task.source.shape), [plane])
        view = tiling.visible(view)
        middle = view.top + view.bottom, view.left + view.right
        parts = sorted(view.tiles(tiling.side), key=lambda p: math.dist(middle, (p.top + p.bottom, p.left + p.right)))
        return mosaics(view, (next(self.pieces(task, part, [plane])) for part in parts))

    def final(self, task: Task, plane: int = 0, view: Region | None = None) -> Segmentation:
        *_, last = self.results(task, plane, view)
        return last

    def pieces(
        self,
        task: Task,
        part: Region,
        planes: Sequence[int],
        keep: bool = True,
        look: Callable[[FeatureWindow, FeatureStack], None] | None = None,
    ) -> Iterator[Segmentation]:
        """Yield the final result on a tile, or a part of one, in each of these slices. `look` sees their features.

        Without `keep`, each slice's features make way for the next one's: an export passes each tile only once.
        """
        model, tiling = self.model(task), self.inputs.tiling(task)
        source, region = tiling.source, tiling.window(tiling.tiles(part)[0])

        def evidence_of(plane: int) -> Evidence:
            window = self.inputs.window(task, plane, region)
            features = self.inputs.features(window, model.normaliser, keep)
            if look:
                look(window, features)
            return self._evidence(task, model, window, features, window if keep else None)

        for plane, result in zip(
            planes, pipeline.segment_slices(source, planes, task.settings, evidence_of), strict=True
        ):
            labelled = task.labelled(plane)
            yield restored(result.placed(region), source, part, labelled.strokes if labelled else None)

    def model(self, task: Task) -> Model:
        if task.model:
            return task.model
        sets, normaliser = self.inputs.training_sets(task), self.inputs.normaliser(task)
        model = self._cache("model", None, sets, lambda: pipeline.fit(list(sets.values()), normaliser, task.classes))
        self._last = _Training(model, list(sets.values()), task.paint)
        return model

    def _recent_model(self, task: Task) -> Model | None:
        """Return the last model while the paint has hardly grown since. Position alone then follows the brush."""
        if task.model or not self._last or self._last.model.normaliser is not self.inputs.normaliser(task):
            return None
        before, now = self._last.paint, task.paint
        alike = before.keys() == now.keys() and all(before[k] <= now[k] <= RECENT_GROWTH * before[k] for k in now)
        return self._last.model if alike and before != now else None

    def _section_features(self, task: Task, section: Section, normaliser: Normaliser) -> SectionFeatures:
        inputs = task.source, section, normaliser
        return self._cache("section", section.axis, inputs, lambda: SectionFeatures(*inputs))

    def _evidence(
        self, task: Task, model: Model, window: FeatureWindow, features: FeatureStack, place: Hashable
    ) -> Evidence:
        """The scores are kept under `place`."""
        settings, labelled, classes = task.settings, task.labelled(window.plane), len(model.classes)
        heard = [name for name, weight in model.weights(settings).items() if weight]
        inputs, size = (model, features.region, window), features.region.size * result_bytes(classes) // 2
        scores = self._cache("scores", place, (inputs, heard), partial(model.scores, features, settings), size)
        if labelled is None:
            return pipeline.weigh(model, features, scores, settings)

        def nearness() -> GridMap | None:
            position = self._cache("position", None, (model, window.source, window.plane), fit_position)
            return position.scores(features, window.corner) if position else None

        def fit_position() -> Position | None:
            sets = self.inputs.training_sets(task).items()
            return Position.fit(
                model, [own for at, own in sets if (at.source, at.plane) == (window.source, window.plane)]
            )

        size = features.region.size * 4 * classes // CELL**2
        near = self._cache("nearness", place, inputs, nearness, size) if settings.position != 0 else None
        painted = self.inputs.on_grid(window.source, window.plane, labelled.strokes).read(
            features.region.placed(window.region)
        )
        return pipeline.weigh(model, features, scores, settings, near, painted)
