"""The result on one slice, or on a part of one."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from treebrush.algorithms.data.arrays import Array, Flags, Floats, Labels
from treebrush.algorithms.data.region import Region


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Where the image has no data, the mask and every posterior are 0."""

    region: Region  # the pixels that the arrays cover: all of them, except in a preview or on a large image
    classes: Array  # the class numbers, ascending
    mask: Labels  # (H, W)
    posteriors: Floats  # (H, W, m), after the Markov field
    # The values that were used, whether given or automatic.
    expert_weights: Mapping[str, float]
    blend: float
    deep_share: float
    position: float
    find_independent: Callable[[], Floats] = field(repr=False)

    @cached_property
    def independent(self) -> Floats:
        """(H, W, m), from each pixel's own features alone."""
        return self.find_independent()

    def placed(self, window: Region) -> "Segmentation":
        """Return it with its region, which was counted from the corner of `window`, counted from the image's."""
        return replace(self, region=self.region.placed(window))

    def cut(self, region: Region) -> "Segmentation":
        """Return a part of an unthinned result, sharing its memory."""
        if region == self.region:
            return self
        part = region.relative_to(self.region).slices
        mask, posteriors = self.mask[part], self.posteriors[part]
        return replace(
            self, region=region, mask=mask, posteriors=posteriors, find_independent=lambda: self.independent[part]
        )

    def without(self, excluded: Flags) -> "Segmentation":
        """Return it with these pixels like those that have no data. It takes over this result's arrays."""
        blanked(self.mask, excluded)
        blanked(self.posteriors, excluded)
        return replace(self, find_independent=lambda: blanked(self.independent, excluded))


def stacked(slices: Iterable[Segmentation]) -> Segmentation:
    """Return the slices' results as one, whose arrays have a first axis z."""
    first, *_ = results = list(slices)
    mask, posteriors = np.stack([each.mask for each in results]), np.stack([each.posteriors for each in results])
    finders = [each.find_independent for each in results]
    return replace(first, mask=mask, posteriors=posteriors, find_independent=lambda: np.stack([f() for f in finders]))


def blanked(values: Array, missing: Flags | None) -> Array:
    """Set the values to 0 where data are missing, in place."""
    if missing is not None:
        values[np.nonzero(missing)] = 0
    return values
