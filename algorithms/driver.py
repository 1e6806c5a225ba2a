"""Runs the pipeline on previews, whole slices, tiles and stacks, and redoes only what a change has made stale."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from treebrush.algorithms import pipeline
from treebrush.algorithms.classifier.model import Model
from treebrush.algorithms.classifier.training_set import Overview, TrainingSet
from treebrush.algorithms.compute.grids import GridMap
from treebrush.algorithms.compute.memo import StageCache
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import CELL, Region
from treebrush.algorithms.data.section import Section, SidePreview
from treebrush.algorithms.data.segmentation import Segmentation
from treebrush.algorithms.data.settings import Settings
from treebrush.algorithms.data.source import ImageSource, LabelledSlice
from treebrush.algorithms.data.strokes import TILE, Strokes
from treebrush.algorithms.features import deep
from treebrush.algorithms.features.choice import chosen_normaliser
from treebrush.algorithms.features.normalisation import Normaliser
from treebrush.algorithms.features.stack import FeatureStack
from treebrush.algorithms.field.evidence import Evidence
from treebrush.algorithms.position import Position
from treebrush.algorithms.sections import SectionFeatures
from treebrush.algorithms.tiles.mosaic import mosaics
from treebrush.algorithms.tiles.resampling import restored, strokes_on_grid
from treebrush.algorithms.tiles.tiling import Tiling, feature_bytes, result_bytes
from treebrush.algorithms.tiles.windows import TRAINING_SIDE, FeatureWindow, painted_windows

BUDGET = 2 << 30  # bytes, for all that is remembered
OVERVIEWS = 4  # the most painted windows give the pseudo-labels; the others only add their samples
SKETCHED_ROWS = 2
PREVIEW_WORK = 650_000  # pixels x (classes + 3): about 5 ms on two cores


@dataclass(frozen=True)
class Task:
    """All that the results on one image depend on."""

    slices: Sequence[LabelledSlice]  # every painted slice of every image, and any that is about to be
    settings: Settings
    source: ImageSource
    as_batch: bool = False  # leaves out what the image's own strokes add: position, and keeping their classes
    model: Model | None = None  # one that was trained before, in place of the slices

    def labelled(self, plane: int) -> LabelledSlice | None:
        own = (labelled for labelled in self.slices if labelled.source is self.source and labelled.plane == plane)
        return None if self.as_batch else next((labelled for labelled in own if labelled.strokes.tiles), None)

    @property
    def painted(self) -> list[LabelledSlice]:
        if painted := [labelled for labelled in self.slices if labelled.strokes.tiles]:
            return painted
        raise InputError("There is nothing to learn from yet. Paint a stroke for each class.")

    @property
    def classes(self) -> list[int]:
        if self.model:
            return self.model.classes.tolist()
        return sorted({number for labelled in self.slices for number in labelled.strokes.counts})


class Driver:
    """Its answers depend on its arguments alone; what it remembers only saves time. One thread at a time."""

    def __init__(self) -> None:
        self._cache = StageCache(BUDGET)
        self._learnt: tuple[Normaliser, list[TrainingSet]] | None = None  # the last training's, for `sketched`

    def preview(self, task: Task, plane: int, view: Region) -> Segmentation:
        """Return a quick approximation on `view`, on as fine a grid as the time allows, without the graph along z."""
        model, tiling = self.model(task), self.tiling(task)
        view, source = tiling.previewed(view), tiling.source
        window = FeatureWindow(source, plane, tiling.preview_window(view))

        def thinned(region: Region) -> Region:
            return replace(region, step=math.ceil(math.sqrt(region.size * (len(model.classes) + 3) / PREVIEW_WORK)))

        part = thinned(source.on_grid(view)).relative_to(window.region)
        inputs = window, part, model.normaliser
        features = self._cache("preview", None, inputs, lambda: self.features(window, model.normaliser).part(part))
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
        if self._learnt is None or bool(self._learnt[0].deep) != task.settings.deep:
            return task
        normaliser, sets = learnt = self._learnt

        def fit() -> Model | None:
            more = []
            for section in sections:
                features = self._section_features(task, section, normaliser)
                labels = features.labels(task.slices)
                features.extend(SKETCHED_ROWS, set(labels.nonzero()[0].tolist()))
                more.append(features.training_set(labels))
            classes = {number for each in (*sets, *more) for number in each.strokes.counts}
            return pipeline.fit([*sets, *more], normaliser, sorted(classes)) if classes <= set(task.classes) else None

        model = self._cache("sketch", None, (learnt, task.slices, sections), fit)
        return replace(task, model=model, as_batch=True) if model else task

    def results(self, task: Task, plane: int, view: Region | None = None) -> Iterator[Segmentation]:
        """Yield the final result: at once and whole if the image fits, else on `view`, filling in from its middle.

        The last one is complete. Those before it share its arrays: see `mosaic.snapshot`.
        """
        tiling = self.tiling(task)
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
        look: Callable[[int, FeatureStack], None] | None = None,
    ) -> Iterator[Segmentation]:
        """Yield the final result on a tile, or a part of one, in each of these slices. `look` sees their features.

        Without `keep`, each slice's features make way for the next one's: an export passes each tile only once.
        """
        model, tiling = self.model(task), self.tiling(task)
        source, region = tiling.source, tiling.window(tiling.tiles(part)[0])

        def evidence_of(plane: int) -> Evidence:
            window = FeatureWindow(source, plane, region)
            features = self.features(window, model.normaliser, keep)
            if look:
                look(plane, features)
            return self._evidence(task, model, window, features, window if keep else None)

        for plane, result in zip(
            planes, pipeline.segment_slices(source, planes, task.settings, evidence_of), strict=True
        ):
            labelled = task.labelled(plane)
            yield restored(result.placed(region), source, part, labelled.strokes if labelled else None)

    def model(self, task: Task) -> Model:
        if task.model:
            return task.model
        sets, normaliser = self.training_sets(task), self.normaliser(task)
        self._learnt = normaliser, list(sets.values())
        return self._cache("model", None, sets, lambda: pipeline.fit(list(sets.values()), normaliser, task.classes))

    def training_sets(self, task: Task) -> Mapping[FeatureWindow, TrainingSet]:
        normaliser = self.normaliser(task)

        def gather() -> dict[FeatureWindow, TrainingSet]:
            painted = self._painted_windows(task, normaliser)
            leading = _leading(painted)
            return {at: self._training_set(at, strokes, normaliser, at in leading) for at, strokes in painted.items()}

        return self._cache("training sets", None, (task.painted, normaliser), gather)

    def normaliser(self, task: Task) -> Normaliser:
        if task.model:
            return task.model.normaliser
        plain = normaliser = chosen_normaliser(task.slices, task.settings, self._cache)
        if task.settings.deep:
            window = self._deep_window(task, plain)
            normaliser = self._cache("pretrained", None, plain, lambda: plain.deepened(window.pixels()))
        self._cache("in use", None, normaliser, lambda: self._cache.forget("features", "overview", "scores"))
        return normaliser

    def tiling(self, task: Task, normaliser: Normaliser | None = None) -> Tiling:
        """Return the tiling of the task's image, whose `source` is that image at the working scale."""
        normaliser = normaliser or self.normaliser(task)
        return Tiling.of(task.source.scaled(normaliser.scale), normaliser, max(2, len(task.classes)))

    def features(self, window: FeatureWindow, normaliser: Normaliser, keep: bool = True) -> FeatureStack:
        size = window.region.size * feature_bytes(normaliser)
        return self._cache(
            "features", window if keep else None, (window, normaliser), partial(window.features, normaliser), size
        )

    def on_grid(self, source: ImageSource, plane: int, strokes: Strokes, kind: str = "strokes") -> Strokes:
        """Return the strokes in the model's pixels. `source` is at the working scale."""
        if not source.zoomed:
            return strokes
        resampled, size = partial(strokes_on_grid, source, strokes), 4 * len(strokes.tiles) * TILE**2
        return self._cache("resampled strokes", (source, plane, kind), strokes, resampled, size)

    def missing_tokens(self, task: Task, plane: int, view: Region) -> list[Callable[[], object]]:
        """Return jobs, for any thread, that compute the pretrained tokens for which a result would have to wait.

        Ask again once they have run, since more may then be known.
        """
        plain = chosen_normaliser(task.slices, task.settings, self._cache)
        ready: set[FeatureWindow] = self._cache("windows with tokens", None, plain, set)

        def jobs(window: FeatureWindow, normaliser: Normaliser) -> list[Callable[[], object]]:
            if window in ready:
                return []
            picture = normaliser.picture(normaliser.normalised(window.pixels())[0])
            if found := deep.missing_tokens(picture, normaliser.deep.step if normaliser.deep else None):
                return [*found, partial(ready.add, window)]
            ready.add(window)
            return []

        if found := jobs(self._deep_window(task, plain), plain):
            return found
        normaliser, tiling = self.normaliser(task), self.tiling(task)
        near = [plane] if tiling.side else tiling.source.neighbours(plane)
        shown = [FeatureWindow(tiling.source, z, tiling.preview_window(tiling.previewed(view))) for z in near]
        windows = dict.fromkeys([*self._painted_windows(task, normaliser), *shown])
        return [job for window in windows for job in jobs(window, normaliser)]

    def _section_features(self, task: Task, section: Section, normaliser: Normaliser) -> SectionFeatures:
        inputs = task.source, section, normaliser
        return self._cache("section", section.axis, inputs, lambda: SectionFeatures(*inputs))

    def _deep_window(self, task: Task, plain: Normaliser) -> FeatureWindow:
        """Return the window on which the pretrained features' components are fitted."""
        first = task.slices[0]
        tiling = Tiling.of(first.source.scaled(plain.scale), plain, 2)
        return FeatureWindow(tiling.source, first.plane, tiling.middle(TRAINING_SIDE))

    def _painted_windows(self, task: Task, normaliser: Normaliser) -> dict[FeatureWindow, Strokes]:
        windows: dict[FeatureWindow, Strokes] = {}
        classes = max(2, len(task.classes))
        for labelled in (each for each in task.slices if each.strokes.tiles):
            tiling = Tiling.of(labelled.source.scaled(normaliser.scale), normaliser, classes)
            windows |= painted_windows(
                tiling, labelled.plane, self.on_grid(tiling.source, labelled.plane, labelled.strokes)
            )
        return windows

    def _training_set(
        self, window: FeatureWindow, strokes: Strokes, normaliser: Normaliser, leads: bool
    ) -> TrainingSet:
        def sample() -> TrainingSet:
            return TrainingSet.of(self.features(window, normaliser), strokes, window.corner)

        def survey() -> Overview:
            return Overview.of(self.features(window, normaliser), region)

        size = (len(strokes.counts) + len(strokes.tiles) // 16) * 1024 * feature_bytes(normaliser)
        samples = self._cache("samples", window, (strokes, normaliser), sample, size)
        if not leads:
            return samples
        region = Overview.region_for(strokes)
        overview = self._cache(
            "overview", window, (region, normaliser), survey, region.size * 8 * feature_bytes(normaliser)
        )
        return replace(samples, overview=overview)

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
            sets = self.training_sets(task).items()
            return Position.fit(
                model, [own for at, own in sets if (at.source, at.plane) == (window.source, window.plane)]
            )

        size = features.region.size * 4 * classes // CELL**2
        near = self._cache("nearness", place, inputs, nearness, size) if settings.position != 0 else None
        painted = self.on_grid(window.source, window.plane, labelled.strokes).read(
            features.region.placed(window.region)
        )
        return pipeline.weigh(model, features, scores, settings, near, painted)


def _leading(painted: Mapping[FeatureWindow, Strokes]) -> list[FeatureWindow]:
    """Return those with the most classes and then the most paint. One class alone would label all around it so."""
    ranked = sorted(painted, key=lambda at: (-len(painted[at].counts), -sum(painted[at].counts.values())))
    return ([at for at in ranked if len(painted[at].counts) > 1] or ranked)[:OVERVIEWS]
