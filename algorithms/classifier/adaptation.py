"""Adapts a slice that is unlike the training images: another exposure, a softer focus or more noise.

A few corrections are tried on a probe, and the one that makes it most familiar is kept. Familiarity does not depend
on the classes' shares, so an image of one phase, or with few pores, is left as it is.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from treebrush.algorithms.classifier.novelty import NoveltyDetector
from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.features.brightness import Exposure
from treebrush.algorithms.features.correction import NO_CORRECTION, Correction

# All four measure strangeness. A step must leave less than a share of it, less a margin for chance.
FAMILIAR = 0.15
STEP_SHARE, STEP_MARGIN = 0.85, 0.02
HOPELESS = 0.8  # a correction that leaves more has not found the cause, and is as likely to harm

LEAST_SPAN = 0.4  # of the training images' range
CLIPPED_GAIN = 1 / 1.15
BLURS = 0.7, 1.0, 1.4, 1.9
NOISE_SHARES = 0.7, 1.0  # of the slice's own: the training images have some too


@dataclass(frozen=True, eq=False)
class Reference:
    """What the training images are like."""

    novelty: NoveltyDetector
    exposure: Exposure

    def correction(
        self, places: Callable[[Correction], Array], exposure: Callable[[], Exposure], noise: Callable[[], Array]
    ) -> Correction:
        """Return the best correction. `places` gives the probe's features under one; the rest are the slice's own."""
        strangeness, best = cache(lambda correction: self.novelty.strangeness(places(correction))), NO_CORRECTION

        def climbed(ladder: Iterable[Correction]) -> Correction:
            last = best
            for rung in ladder:
                if strangeness(rung) >= strangeness(last):
                    break
                last = rung
            return last

        while strangeness(best) > FAMILIAR:
            tried = [] if best.gain else self._exposures(best, exposure())
            if not best.halo:
                tried.append(climbed(replace(best, blur=blur) for blur in BLURS))
                tried.append(climbed(replace(best, noise=tuple((share * noise()).tolist())) for share in NOISE_SHARES))
            step = min(tried, key=strangeness, default=best)
            if strangeness(step) > STEP_SHARE * strangeness(best) - STEP_MARGIN:
                break
            best = step
        return best if strangeness(best) < HOPELESS else NO_CORRECTION

    def _exposures(self, start: Correction, own: Exposure) -> list[Correction]:
        """Return the gains and offsets that align one or both ends of the range.

        Where the range is far narrower than usual, a phase may be absent, and its ends say little. A shift could then
        pass one phase off as another, so the slice is only brought within the usual range.
        """
        (dark, bright), (usual_dark, usual_bright) = (np.array([e.dark, e.bright]) for e in (own, self.exposure))
        zeros, ones = np.zeros(len(dark)), np.ones(len(dark))

        def ratio(wanted: Array, found: Array) -> Array:
            return np.divide(wanted, found, out=ones.copy(), where=(wanted > 0) & (found > 0))

        if (bright - dark).sum() < LEAST_SPAN * (usual_bright - usual_dark).sum():
            pairs = [(np.minimum(np.maximum(1, ratio(usual_dark, dark)), ratio(usual_bright, bright)), zeros)]
        else:
            gains = ratio(usual_bright - usual_dark, bright - dark), ones, ones * CLIPPED_GAIN
            pairs = [(ratio(usual_bright, bright), zeros), *((gain, usual_dark - gain * dark) for gain in gains)]
        return [replace(start, gain=tuple(gain.tolist()), offset=tuple(offset.tolist())) for gain, offset in pairs]
