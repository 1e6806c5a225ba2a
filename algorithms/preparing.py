"""Prepares the pipeline's inputs for the driver: the normaliser, corrected windows, features and training sets."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

from treebrush.algorithms.classifier.adaptation import Reference
from treebrush.algorithms.classifier.novelty import PLACES, NoveltyDetector, places_of
from treebrush.algorithms.classifier.training_set import Overview, TrainingSet
from treebrush.algorithms.compute.memo import StageCache
from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.source import ImageSource, LabelledSlice
from treebrush.algorithms.data.strokes import TILE, Strokes
from treebrush.algorithms.features import deep
from treebrush.algorithms.features.brightness import Exposure
from treebrush.algorithms.features.choice import DECIDING_SLICES, chosen_normaliser
from treebrush.algorithms.features.correction import NO_CORRECTION, Correction, noise_of
from treebrush.algorithms.features.normalisation import Normaliser
from treebrush.algorithms.features.stack import FeatureStack
from treebrush.algorithms.task import Task
from treebrush.algorithms.tiles.probe import Probe
from treebrush.algorithms.tiles.resampling import pixels_in, strokes_on_grid
from treebrush.algorithms.tiles.tiling import Tiling, feature_bytes
from treebrush.algorithms.tiles.windows import TRAINING_SIDE, FeatureWindow, painted_windows

OVERVIEWS = 4  # the most painted windows give the pseudo-labels; the others only add their samples


class Inputs:
    """It keeps what it makes in the driver's cache."""

    def __init__(self, cache: StageCache) -> None:
        self._cache = cache

    def normaliser(self, task: Task) -> Normaliser:
        if task.model:
            return task.model.normaliser
        plain = normaliser = chosen_normaliser(task.slices, task.settings, self._cache)
        if task.settings.deep:
            window = self._deep_window(task, plain)
            normaliser = self._cache("pretrained", None, plain, lambda: plain.deepened(window.pixels()))
        self._cache("in use", None, normaliser, lambda: self._cache.forget("features", "overview", "scores"))
        return normaliser

    def tiling(self, task: Task) -> Tiling:
        """Return the tiling of the task's image, whose `source` is that image at the working scale."""
        normaliser = self.normaliser(task)
        return Tiling.of(task.source.scaled(normaliser.scale), normaliser, max(2, len(task.classes)))

    def window(self, task: Task, plane: int, region: Region) -> FeatureWindow:
        """Return a window on the task's image, with its correction. A painted one is read as in training."""
        source, reference = self.tiling(task).source, task.model.reference if task.model else None
        if not task.model and task.classes:
            for at in self.training_sets(task):
                if at.source is source and at.plane // source.depth == plane // source.depth:
                    return FeatureWindow(source, plane, region, at.correction)
            reference = self.reference(task)
        return FeatureWindow(source, plane, region, self._correction(reference, source, plane, self.normaliser(task)))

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

    def training_sets(self, task: Task) -> Mapping[FeatureWindow, TrainingSet]:
        normaliser, painted = self.normaliser(task), task.painted

        def gather() -> dict[FeatureWindow, TrainingSet]:
            return self._sets(self._painted_windows(task, normaliser), normaliser)

        return self._cache("training sets", None, (painted, normaliser), gather)

    def reference(self, task: Task) -> Reference:
        return self._reference("all", task.painted, self.training_sets(task), self.normaliser(task))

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
        if found := [job for window in self._painted_windows(task, normaliser) for job in jobs(window, normaliser)]:
            return found
        near, region = (
            [plane] if tiling.side else tiling.source.neighbours(plane),
            tiling.preview_window(tiling.previewed(view)),
        )
        return [job for z in near for job in jobs(self.window(task, z, region), normaliser)]

    def _correction(
        self, reference: Reference | None, source: ImageSource, plane: int, normaliser: Normaliser
    ) -> Correction:
        """A volume's middle slice decides for all of it, so that its slices go on fitting each other."""
        if reference is None:
            return NO_CORRECTION
        plane += source.depth // 2 - plane % source.depth

        probe, plain = Probe(source.grid.shape), replace(normaliser, deep=None)
        pixels = cache(lambda: probe.read(lambda window: pixels_in(source, window, plane)))

        def places(correction: Correction) -> Array:
            def find() -> Array:
                return places_of(FeatureStack.of(correction(pixels()), plain, local=True), probe.inner_cells)

            size = PLACES * 8 * feature_bytes(plain)
            return self._cache("probe", (source, plane, correction), normaliser, find, size)

        noise = partial(self._cache, "noise", (source, plane), None, lambda: noise_of(pixels()))
        choose = partial(reference.correction, places, partial(self._exposure, source, plane), noise)
        return self._cache("correction", (source, plane), reference, choose)

    def _exposure(self, source: ImageSource, plane: int) -> Exposure:
        return self._cache("exposure", (source, plane), None, partial(Exposure.of, source, plane))

    def _deep_window(self, task: Task, plain: Normaliser) -> FeatureWindow:
        """Return the window on which the pretrained features' components are fitted."""
        first = task.slices[0]
        tiling = Tiling.of(first.source.scaled(plain.scale), plain, 2)
        return FeatureWindow(tiling.source, first.plane, tiling.middle(TRAINING_SIDE))

    def _reference(
        self,
        key: str,
        slices: Sequence[LabelledSlice],
        sets: Mapping[FeatureWindow, TrainingSet],
        normaliser: Normaliser,
    ) -> Reference:
        def describe() -> Reference:
            first = ((each.source.scaled(normaliser.scale), each.plane) for each in slices[:DECIDING_SLICES])
            exposure = Exposure.usual([self._exposure(*each) for each in first])
            return Reference(NoveltyDetector.of(list(sets.values()), normaliser), exposure)

        return self._cache("reference", key, [(each.samples, each.overview) for each in sets.values()], describe)

    def _painted_windows(self, task: Task, normaliser: Normaliser) -> dict[FeatureWindow, Strokes]:
        """An image with one painted class keeps the correction that it had unpainted, or that class would flood it."""
        windows: dict[FeatureWindow, Strokes] = {}
        classes: dict[ImageSource, set[int]] = defaultdict(set)
        painted, count = [each for each in task.slices if each.strokes.tiles], max(2, len(task.classes))
        for labelled in painted:
            tiling = Tiling.of(labelled.source.scaled(normaliser.scale), normaliser, count)
            strokes = self.on_grid(tiling.source, labelled.plane, labelled.strokes)
            windows |= painted_windows(tiling, labelled.plane, strokes)
            classes[tiling.source] |= strokes.counts.keys()
        full = {at: strokes for at, strokes in windows.items() if len(classes[at.source]) > 1}
        known = {number for at in full for number in classes[at.source]}
        if not (partial_ones := {at for at in windows.keys() - full.keys() if classes[at.source] <= known}):
            return windows
        slices = [each for each in painted if len(classes[each.source.scaled(normaliser.scale)]) > 1]
        reference = self._reference("full", slices, self._sets(full, normaliser), normaliser)

        def corrected(at: FeatureWindow) -> FeatureWindow:
            return replace(at, correction=self._correction(reference, at.source, at.plane, normaliser))

        return {corrected(at) if at in partial_ones else at: strokes for at, strokes in windows.items()}

    def _sets(
        self, painted: Mapping[FeatureWindow, Strokes], normaliser: Normaliser
    ) -> dict[FeatureWindow, TrainingSet]:
        leading = _leading(painted)
        return {at: self._training_set(at, strokes, normaliser, at in leading) for at, strokes in painted.items()}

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


def _leading(painted: Mapping[FeatureWindow, Strokes]) -> list[FeatureWindow]:
    """Return those with the most classes and then the most paint. One class alone would label all around it so."""
    ranked = sorted(painted, key=lambda at: (-len(painted[at].counts), -sum(painted[at].counts.values())))
    return ([at for at in ranked if len(painted[at].counts) > 1] or ranked)[:OVERVIEWS]
