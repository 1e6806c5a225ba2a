"""Adapts a slice that is unlike the training images: another exposure, a softer focus or more noise.

A few corrections are tried on a probe, and the one that makes it most familiar is kept. Familiarity does not depend
on the classes' shares, so an image of one phase, or with few pores, is left as it is.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from treebrush.algorithms.classifier.novelty import NoveltyDetector
from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.features.brightness import Exposure
from treebrush.algorithms.features.correction import NO_CORRECTION, Correction

FAMILIAR_SHARE = 0.05  # with fewer strange places than this, a slice keeps its exposure
LEAST_GAIN = 0.03  # in the mean log of the places' remoteness, for each step
MOSTLY = 0.6
LEAST_SPAN = 0.55  # of the training images' range
GAIN_STEP = 1.15
SHIFT_PENALTY = 0.2  # in the units of LEAST_GAIN, for a shift by the whole range
FILTERS = (1.0, 8), (0.7, 3), (1.4, 8), (0.45, 0), (0.65, 0), (0.9, 0)  # each one's `blur` and `rounds`


@dataclass(frozen=True, eq=False)
class Reference:
    """What the training images are like."""

    novelty: NoveltyDetector
    exposure: Exposure

    def correction(self, places: Callable[[Correction], Array], own: Callable[[], Exposure]) -> Correction:
        """Return the best correction. `places` gives the probe's features under one, and `own` the slice's exposure."""

        def remoteness(correction: Correction) -> Array:
            return self.novelty.remoteness(places(correction))

        best = NO_CORRECTION
        while len(now := remoteness(best)):
            strange = float(np.mean(now > 1))
            # A blurred image can pass for one of a smooth class, so one sharpening is tried on every image.
            filters = () if best.blur else FILTERS if strange >= FAMILIAR_SHARE else FILTERS[:1]
            tried = {replace(best, blur=blur, rounds=rounds): 0.0 for blur, rounds in filters}
            if strange >= FAMILIAR_SHARE and not best.gain:
                tried |= self._exposures(best, own(), strange)
            costs = {each: _cost(remoteness(each)) + penalty for each, penalty in tried.items()}
            if not costs or min(costs.values()) > _cost(now) - LEAST_GAIN:
                break
            best = min(costs, key=costs.__getitem__)
        return best

    def _exposures(self, start: Correction, own: Exposure, strange: float) -> dict[Correction, float]:
        """Return the gains and offsets that align one or both ends of the range, each with a penalty for its size.

        Where the range is far narrower than usual, a phase may be absent, and its ends say little. A shift could then
        pass one phase off as another, so only a gain is tried, and only on an image that is mostly strange.
        """
        ends, usual = np.array([own.dark, own.bright]), np.array([self.exposure.dark, self.exposure.bright])
        span, usual_span, ones = np.ptp(ends, axis=0), np.ptp(usual, axis=0), np.ones(len(own.dark))
        whole = span.sum() >= LEAST_SPAN * usual_span.sum()
        gain = np.divide(usual[1], ends[1], out=ones.copy(), where=(ends[1] > 0) & (usual[1] > 0))
        pairs = [(gain, 0 * ones)] if whole or strange >= MOSTLY else []
        if whole:
            stretch = np.divide(usual_span, span, out=ones.copy(), where=span > 0)
            # The bright end may be clipped, so gains on either side of its own are tried too.
            gains = stretch, ones, ones / GAIN_STEP, ones * GAIN_STEP
            pairs += [(ones, usual[1] - ends[1]), *((each, usual[0] - each * ends[0]) for each in gains)]
        scale = max(float(usual_span.sum()), np.finfo(float).tiny)
        return {
            replace(start, gain=tuple(gain.tolist()), offset=tuple(offset.tolist())): SHIFT_PENALTY
            * min(1.0, np.abs(ends * (gain - 1) + offset).mean(axis=0).sum() / scale)
            for gain, offset in pairs
        }


def _cost(remoteness: Array) -> float:
    return float(np.log(remoteness + 1e-3).mean())
