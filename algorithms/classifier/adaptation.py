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
FILTERS = (1.0, 8), (0.7, 3), (1.4, 8), (0.45, 0), (0.65, 0)  # each one's `blur` and `rounds`


@dataclass(frozen=True, eq=False)
class Reference:
    """What the training images are like."""

    novelty: NoveltyDetector
    exposure: Exposure

    def correction(self, places: Callable[[Correction], Array], own: Callable[[], Exposure]) -> Correction:
        """Return the best correction. `places` gives the probe's features under one, and `own` the slice's exposure."""

        def remoteness(correction: Correction) -> Array:
            return self.novelty.remoteness(places(correction))

        best, exposed, filtered = NO_CORRECTION, False, False
        while len(now := remoteness(best)):
            strange = np.mean(now > 1) >= FAMILIAR_SHARE
            exposures = self._exposures(own()) if strange and not exposed else []
            # A blurred image can pass for one of a smooth class, so one sharpening is tried on every image.
            filters = () if filtered else FILTERS if strange else FILTERS[:1]
            tried = [replace(best, gain=gain, offset=offset) for gain, offset in exposures]
            tried += [replace(best, blur=blur, rounds=rounds) for blur, rounds in filters]
            costs = [_cost(remoteness(each)) for each in tried]
            if not costs or min(costs) > _cost(now) - LEAST_GAIN:
                break
            best = tried[int(np.argmin(costs))]
            exposed, filtered = bool(best.gain), bool(best.blur)
        return best

    def _exposures(self, own: Exposure) -> list[tuple[tuple[float, ...], tuple[float, ...]]]:
        """Return the gains and offsets that align both ends of the range, or the bright end, or the dark one."""
        usual, ones = self.exposure, np.ones(len(own.dark))
        lit = (np.array(own.bright) > 0) & (np.array(usual.bright) > 0)
        pairs = (
            usual.correction(own),
            (np.divide(usual.bright, own.bright, out=ones.copy(), where=lit), 0 * ones),
            (ones, np.subtract(usual.bright, own.bright)),
            (ones, np.subtract(usual.dark, own.dark)),
        )
        return [(tuple(gain.tolist()), tuple(offset.tolist())) for gain, offset in pairs]


def _cost(remoteness: Array) -> float:
    return float(np.log(remoteness + 1e-3).mean())
