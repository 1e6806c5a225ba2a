"""From the networks' scores to the result: evidence, the Markov field, the decision."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from treebrush.algorithms.compute.padded import PaddedArray
from treebrush.algorithms.data.arrays import Array, Flags, Floats, Labels
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.settings import Settings
from treebrush.algorithms.decision import decide
from treebrush.algorithms.evidence import Layer, Source, blend
from treebrush.algorithms.field.combination import combine
from treebrush.algorithms.field.edges import Edges
from treebrush.algorithms.model import Scores
from treebrush.algorithms.patch import Patch
from treebrush.algorithms.specks import drop_specks
from treebrush.algorithms.teacher import clamp


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Where the image has no data, the mask and every posterior are 0."""

    region: Region  # the pixels that the arrays cover: all of them, except in a preview or on a large image
    classes: Array  # the class numbers, ascending
    mask: Labels  # (H, W)
    posteriors: Floats  # (H, W, m), after the Markov field
    blend: float  # the values that were used, whether given or automatic
    position: float
    find_independent: Callable[[], Floats] = field(repr=False)

    @cached_property
    def independent(self) -> Floats:
        """(H, W, m), from each pixel's own features alone."""
        return self.find_independent()

    def placed(self, window: Region) -> "Segmentation":
        """With its region, which was counted from the corner of `window`, counted from the image's."""
        return replace(self, region=placed(self.region, window))

    def cut(self, region: Region) -> "Segmentation":
        """A part of an unthinned result, sharing its memory."""
        if region == self.region:
            return self
        part = region.relative_to(self.region).slices
        mask, posteriors = self.mask[part], self.posteriors[part]
        return replace(
            self, region=region, mask=mask, posteriors=posteriors, find_independent=lambda: self.independent[part]
        )

    def without(self, excluded: Flags) -> "Segmentation":
        """With these pixels like those that have no data. It takes over this result's arrays."""
        _blanked(self.mask, excluded)
        _blanked(self.posteriors, excluded)
        return replace(self, find_independent=lambda: _blanked(self.independent, excluded))


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the field is given for one plane. It holds no features, so a run of slices can be kept."""

    region: Region
    classes: Array
    posteriors: PaddedArray  # tempered, and certain where painted
    edges: Edges
    painted: Labels | None
    missing: Flags | None
    sources: Sequence[Source]
    blend: float
    position: float

    @classmethod
    def of(
        cls,
        patch: Patch,
        scores: Scores,
        settings: Settings,
        painted: Labels | None = None,
        nearness: Layer | None = None,
    ) -> "Evidence":
        """`painted` is the strokes on the patch. `nearness` counts as much as `settings.position` says."""
        model, step = scores.model, patch.region.step
        sources = scores.sources(settings.blend, settings.deep_share)
        position = [(settings.position, nearness)] if nearness and settings.position else []
        # On a thinned patch each pixel stands for a run of them.
        posteriors = blend(sources + position, patch.region, min(1.0, settings.evidence * step))
        if painted is not None:
            clamp(posteriors, painted, model.classes)
        edges = replace(patch.edges, contrast=model.contrast) if step == 1 else patch.edges
        used = model.blend if settings.blend is None else settings.blend, position[0][0] if position else 0.0
        return cls(patch.region, model.classes, posteriors, edges, painted, patch.missing, sources, *used)

    def settled(self, settings: Settings) -> Segmentation:
        """The result of the Markov field, which overwrites the evidence."""
        region, sources, missing = self.region, self.sources, self.missing
        marginals = combine(self.posteriors, self.edges, settings)
        if self.painted is not None:
            clamp(marginals, self.painted, self.classes)  # not even q = 1 overrules a stroke
        mask, posteriors = (_blanked(each, missing) for each in (decide(marginals, self.classes), marginals.pixels))
        if region.step == 1 and settings.repetitions and settings.edge_sensitivity and settings.smoothing > 0:
            drop_specks(mask, marginals)

        def independent() -> Floats:
            return _blanked(blend(sources, region).pixels, missing)

        return Segmentation(region, self.classes.copy(), mask, posteriors, self.blend, self.position, independent)


def segment_patch(
    patch: Patch, scores: Scores, settings: Settings, painted: Labels | None = None, nearness: Layer | None = None
) -> Segmentation:
    return Evidence.of(patch, scores, settings, painted, nearness).settled(settings)


def placed(region: Region, window: Region) -> Region:
    """Undoes `region.relative_to(window)`."""
    return region.relative_to(Region(-window.top, -window.left, 0, 0))


def _blanked(values: Array, missing: Flags | None) -> Array:
    if missing is not None:
        values[np.nonzero(missing)] = 0
    return values
