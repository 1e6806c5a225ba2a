"""Focuses the normaliser on the intensities in which the painted classes differ.

A black border, a caption or deep pores can take up nearly all of an image's range, and two phases are then too close
for any later step to tell apart. The image alone divides its pixels into groups, and the strokes only choose one, so
painting seldom changes the normaliser and with it the features.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from treebrush.algorithms.compute.memo import Memo
from treebrush.algorithms.data.arrays import Array, Flags
from treebrush.algorithms.features.components import best_cut
from treebrush.algorithms.features.normalisation import FARTHEST, Normaliser, Squeeze

SAMPLE_PIXELS = 8192
LEAST_PIXELS = 64
NARROW = 0.45  # of the whole group's spread; half of a bell has 0.6, and half of a flat histogram 0.5
DEEPEST = 3
# Two classes share a half if they lie in it almost wholly, or in part and with intensities this many deviations apart.
WHOLLY, PARTLY, APART = 0.85, 0.2, 1.5
CLEAREST = 50.0  # two classes without any noise count as so far apart

# In a half's own deviations: this share of its pixels keep their intensities, and so does all that is as near as this.
NEAR_SHARE, NEAR = 0.98, 2.5
# For the other half. More room places its boundary better, but spoils the wide features of the pixels near it.
ROOM, PAINTED_ROOM = 1.5, 3.5
TRIMMING_ROUNDS, TRIMMED_FROM = 2, 3.0
UNBOUNDED = Squeeze(FARTHEST, 2 * FARTHEST, FARTHEST)

Painted = Mapping[int, Array]  # each class's (n, C) pixels


@dataclass(frozen=True, eq=False)
class Group:
    """Pixels, and the normaliser that gives them unit spread."""

    normaliser: Normaliser
    pixels: Array  # (n, C), all with data

    @classmethod
    def of(cls, image: Array, normaliser: Normaliser) -> "Group":
        """All of an (H, W, C) image, or of pixels that stand for one."""
        height, width, _ = image.shape
        places = np.random.default_rng(0).integers(height * width, size=SAMPLE_PIXELS)
        return cls(normaliser, with_data(image[np.divmod(places, width)], normaliser))

    @cached_property
    def narrow_halves(self) -> list["Half"]:
        """Those sides of the threshold that explains the most variance which are far narrower than both together."""
        if len(self.pixels) < 2 * LEAST_PIXELS:
            return []
        intensities = intensities_of(self.pixels, self.normaliser)
        channel, threshold = best_cut(intensities)
        halves = (Half(self, channel, threshold, above) for above in (False, True))
        return [half for half in halves if self._is_narrow(intensities, half.side(intensities))]

    def focus(self, painted: Painted, depth: int = DEEPEST) -> Normaliser | None:
        """The normaliser of the narrowest part in which two classes must be told apart; None if that is all of it."""
        usable = {number: own for number, each in painted.items() if len(own := with_data(each, self.normaliser))}
        for half in self.narrow_halves if depth and len(usable) > 1 else []:
            if inner := half.shared(usable):
                if len(inner) < len(usable):  # going deeper would flatten the slope to the class outside
                    return half.normaliser(inner, PAINTED_ROOM)
                return half.group.focus(inner, depth - 1) or half.normaliser(inner, ROOM)
        return None

    def _is_narrow(self, intensities: Array, inside: Flags) -> bool:
        pixels = self.pixels[inside][:, self.normaliser.channels]
        varied = len(pixels) >= LEAST_PIXELS and (pixels != pixels[0]).any()
        return bool(varied and intensities[:, inside].var(axis=1).sum() < NARROW**2 * intensities.var(axis=1).sum())


@dataclass(frozen=True, eq=False)
class Half:
    """A group's pixels on one side of a threshold."""

    whole: Group
    channel: int
    threshold: float
    above: bool
    _memo: Memo = field(default_factory=Memo, repr=False)  # features are kept by their normaliser's identity

    def side(self, intensities: Array) -> Flags:
        return (intensities[self.channel] > self.threshold) == self.above

    def shared(self, painted: Painted) -> Painted:
        """What is painted in this half, if two classes must be told apart in it; else nothing."""
        held = _each(self._holds, painted)
        inner = {number: pixels[held[number]] for number, pixels in painted.items()}
        shares = {number: len(inner[number]) / len(pixels) for number, pixels in painted.items()}
        inner = {number: pixels for number, pixels in inner.items() if shares[number] >= PARTLY}
        # All that lies outside comes to look nearly alike, which only one class can bear.
        needed = sum(share < 0.5 for share in shares.values()) <= 1 and any(
            min(shares[a], shares[b]) >= WHOLLY or _are_apart(inner[a], inner[b], self.group.normaliser)
            for a, b in combinations(inner, 2)
        )
        return inner if needed else {}

    def normaliser(self, inner: Painted, room: float) -> Normaliser:
        """Fitted without the rims that blur into the other half, unless a class is as rare and remote as they are."""
        sizes = _each(lambda pixels: _sizes(pixels, self._focused(True, ROOM)), inner)
        trimmed = all(np.mean(own < NEAR) > 0.5 for own in sizes.values())
        return self._focused(trimmed, room)

    @cached_property
    def group(self) -> Group:
        return Group(self._focused(False, ROOM), self.whole.pixels[self._holds(self.whole.pixels)])

    def _holds(self, pixels: Array) -> Flags:
        return self.side(intensities_of(pixels, self.whole.normaliser))

    def _focused(self, trimmed: bool, room: float) -> Normaliser:
        return self._memo((trimmed, room), None, lambda: self._fitted(trimmed, room))

    def _fitted(self, trimmed: bool, room: float) -> Normaliser:
        inside, refitted = self._holds(self.whole.pixels), self.whole.normaliser.refitted
        pixels, others = self.whole.pixels[inside], self.whole.pixels[~inside]
        for _ in range(TRIMMING_ROUNDS * trimmed):
            sizes = _sizes(pixels, refitted(pixels))
            pixels = pixels[sizes <= max(TRIMMED_FROM, np.median(sizes))]
        normaliser = replace(refitted(pixels), squeeze=UNBOUNDED)
        near = max(NEAR, float(np.quantile(_sizes(pixels, normaliser), NEAR_SHARE)))
        far = max(near + room, float(np.median(_sizes(others, normaliser))))
        return replace(normaliser, squeeze=Squeeze(near, far, room))


def _each(work: Callable[[Array], Array], painted: Painted) -> dict[int, Array]:
    """A value for each pixel, from one call for all classes: a call costs more than its pixels."""
    ends = np.cumsum([len(pixels) for pixels in painted.values()])[:-1]
    return dict(zip(painted, np.split(work(np.concatenate(list(painted.values()))), ends), strict=True))


def with_data(pixels: Array, normaliser: Normaliser) -> Array:
    return pixels[np.isfinite(pixels[:, normaliser.channels]).all(axis=1)]


def intensities_of(pixels: Array, normaliser: Normaliser) -> Array:
    """(channels, n)."""
    return normaliser.normalised(pixels[None])[0][:, 0]


def _sizes(pixels: Array, normaliser: Normaliser) -> Array:
    return np.abs(intensities_of(pixels, normaliser)).max(axis=0)


def _are_apart(first: Array, second: Array, normaliser: Normaliser) -> bool:
    return bool(gaps([intensities_of(first, normaliser), intensities_of(second, normaliser)]).max() > APART)


def gaps(classes: Sequence[Array]) -> Array:
    """From each class's (channels, n) values to each pair's (pairs, channels) distances, in their own deviations."""
    means, deviations = (np.array([moment(own, axis=1) for own in classes]) for moment in (np.mean, np.std))
    first, second = np.triu_indices(len(classes), 1)
    apart = np.abs(means[first] - means[second])
    return apart / np.maximum(
        (deviations[first] + deviations[second]) / 2 + apart / CLEAREST, np.finfo(np.float32).tiny
    )
