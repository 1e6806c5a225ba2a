"""Previews on a volume's side views, which cost a thin strip of a few slices and not the whole volume."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from treebrush.algorithms import pipeline
from treebrush.algorithms.classifier.model import Model
from treebrush.algorithms.classifier.sampling import Samples
from treebrush.algorithms.classifier.training_set import TrainingSet
from treebrush.algorithms.compute.grids import GridMap, PointGrid
from treebrush.algorithms.compute.padded import PaddedArray
from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.algorithms.data.arrays import Array, Labels
from treebrush.algorithms.data.region import CELL, Region
from treebrush.algorithms.data.section import Section, SidePreview, middles
from treebrush.algorithms.data.settings import Settings
from treebrush.algorithms.data.source import ImageSource, LabelledSlice
from treebrush.algorithms.data.strokes import Strokes
from treebrush.algorithms.features import catalogue
from treebrush.algorithms.features.normalisation import Normaliser
from treebrush.algorithms.features.stack import FeatureStack
from treebrush.algorithms.field.edges import Edges
from treebrush.algorithms.tiles.tiling import PREVIEW_HALO
from treebrush.algorithms.tiles.windows import FeatureWindow

MOST_SLICES, MOST_POINTS = 96, 256  # of a preview's grid
STEP = 2  # the field takes that grid for every second pixel of a slice


class SectionFeatures:
    """The slices' own features along a section, on a coarse grid that fills in a few slices at a time."""

    def __init__(self, source: ImageSource, section: Section, normaliser: Normaliser) -> None:
        self.source, self.section, self.normaliser = source, section, normaliser
        self._planes = section.some_planes(MOST_SLICES)
        self._points = middles(len(section.along), MOST_POINTS)
        self._lines: dict[int, tuple[Array, ...]] = {}  # by the grid's row: fine and context features, and the guide
        self._stack: FeatureStack | None = None

    def extend(self, count: int, first: Collection[int] = ()) -> None:
        """Compute so many more rows: those named `first`, and then each in the middle of the widest gap."""
        rows = np.arange(len(self._planes))
        for _ in range(min(count, len(rows) - len(self._lines))):
            check_cancelled()
            gaps = np.abs(rows[:, None] - [-1, len(rows), *self._lines]).min(axis=1)
            row = max([each for each in first if gaps[each]] or rows.tolist(), key=gaps.__getitem__)
            self._lines[row], self._stack = self._line(self._planes[row]), None

    def labels(self, slices: Sequence[LabelledSlice]) -> Labels:
        """Return the strokes at the grid's points."""
        strokes = {each.plane: each.strokes for each in slices if each.source is self.source}
        labels, region = np.zeros((len(self._planes), len(self._points)), np.uint16), self.section.region
        for row, plane in enumerate(self._planes):
            if plane in strokes:
                labels[row] = strokes[plane].read(region).ravel()[self._points]
        return labels

    def training_set(self, labels: Labels) -> TrainingSet:
        """Return the samples of those `labels` that lie on finished rows."""
        strokes = Strokes.from_array(labels * np.isin(np.arange(len(labels)), list(self._lines))[:, None])
        samples, stack = Samples.of(strokes), self.stack
        if stack.missing is not None:
            samples = samples[~stack.missing[samples.rows, samples.columns]]
        fine, context = (each.values.at(samples.rows, samples.columns) for each in (stack.fine, stack.context))
        return TrainingSet(strokes, (0, 0), samples, fine, context)

    def segment(self, model: Model, settings: Settings) -> SidePreview:
        """Return the classes at the grid's points. The field runs across the slices as across a picture's rows."""
        settings = replace(settings, deep_share=0.0)
        evidence = pipeline.weigh(model, self.stack, model.scores(self.stack, settings), settings)
        return SidePreview(pipeline.segment(evidence, settings).mask, len(self._lines) / len(self._planes))

    @property
    def stack(self) -> FeatureStack:
        """Until a row is finished, the nearest finished one stands in for it."""
        if self._stack is None:
            done = np.array(list(self._lines))
            nearest = done[np.abs(np.arange(len(self._planes))[:, None] - done).argmin(axis=1)].tolist()
            *features, guide = map(np.stack, zip(*(self._lines[row] for row in nearest), strict=True))
            region = Region(0, 0, STEP * len(nearest), STEP * len(self._points), STEP)
            fine, context = (GridMap(PointGrid.of(region), PaddedArray.of(each, np.int16)) for each in features)
            edges, missing = Edges.of(guide), np.isnan(guide[..., 0])
            self._stack = FeatureStack(
                self.normaliser, region, fine, context, edges, edges, missing if missing.any() else None
            )
        return self._stack

    def _line(self, plane: int) -> tuple[Array, ...]:
        source, section = self.source.scaled(self.normaliser.scale), self.section
        window = source.on_grid(section.region).within(source.grid.shape, PREVIEW_HALO)
        window = replace(window, top=window.top // CELL * CELL, left=window.left // CELL * CELL)
        # Pretrained features would take seconds for each strip, so a preview does without them.
        plain = replace(self.normaliser, deep=None)
        features = FeatureWindow(source, plane, window).features(plain)
        along, across = section.along.start + self._points, np.full(len(self._points), section.at)
        ys, xs = (across, along) if section.axis else (along, across)
        rows = np.minimum(((ys + 0.5) * source.zoom[0]).astype(int), window.bottom - 1) - window.top
        columns = np.minimum(((xs + 0.5) * source.zoom[1]).astype(int), window.right - 1) - window.left
        fine, context = features.at(rows, columns)
        pretrained = len(catalogue.context_features(self.normaliser)) - context.shape[1]  # which come last
        return fine, np.pad(context, ((0, 0), (0, pretrained))), features.edges.guide.pixels[rows, columns]
