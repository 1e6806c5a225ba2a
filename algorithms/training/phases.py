"""Finds the flat phases that the classes' strokes lie on. A class such as "the rest" may hold several."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.features.catalogue import Feature
from treebrush.algorithms.features.components import best_cut
from treebrush.algorithms.features.structure import SHAPE_GAIN, UNIT
from treebrush.algorithms.independent.discriminant import ranked, steps, trimmed
from treebrush.algorithms.rims import REACH

SAMPLES = 256  # of each class
SCALE = 1.2  # of the tones and slopes that are looked at
LEAST_SEPARATION = 3.0  # between two phases, in their deviations
# A class is cut where no sample lies in a gap of this many deviations of its flattest part, but for a few strays.
GAP, STRAYS = 4.0, 0.03
LEAST_GAP = 0.2  # of the deviation of all its samples; the strays alone leave 0.08 in a bell
LEAST_SHARE, LEAST_SAMPLES, MOST_CUTS = 0.06, 12, 3
RIM_BEND = 0.7  # on a rim the tones bend less than this, for their slope


@dataclass(frozen=True, eq=False)
class Phase:
    owner: int  # its class's index
    samples: Array  # (n, features)
    share: float  # of that class's samples


def classes_as_phases(samples: Array, labels: Array) -> list[Phase]:
    places = {index: np.flatnonzero(labels == index) for index in np.unique(labels).tolist()}
    return [Phase(index, samples[own[:: -(-len(own) // SAMPLES)]], 1.0) for index, own in places.items()]


def divided(features: Sequence[Feature], phase: Phase, cuts: int = MOST_CUTS) -> list[Phase]:
    """Cut at the clear gaps in its tones."""
    tones = tones_of(features, phase.samples)
    plane, threshold = best_cut(tones.T)
    values, least = tones[:, plane], max(LEAST_SAMPLES, LEAST_SHARE * len(tones) / phase.share)
    sides = values <= threshold, values > threshold
    if not cuts or min(side.sum() for side in sides) < least:
        return [phase]
    gap = ranked(values[sides[1]], STRAYS) - ranked(values[sides[0]], 1 - STRAYS)
    if gap < LEAST_GAP * values.std():
        return [phase]
    halves = (Phase(phase.owner, phase.samples[side], phase.share * float(side.mean())) for side in sides)
    parts = [part for half in halves for part in divided(features, half, cuts - 1)]
    deviation = min(trimmed(tones_of(features, part.samples))[:, plane].std() for part in parts)
    return parts if gap > GAP * deviation else [phase]


def distinct(features: Sequence[Feature], phases: Sequence[Phase]) -> list[Phase]:
    """Those that remain when, of two classes' overlapping phases, the stray or else the more varied one goes."""
    tones = [trimmed(tones_of(features, phase.samples)) for phase in phases]
    means, variances = (np.array([moment(own, axis=0) for own in tones]) for moment in (np.mean, np.var))
    squares = np.square(means[:, None] - means) / ((variances[:, None] + variances) / 2 + UNIT**-2)
    owners, kept = np.array([phase.owner for phase in phases]), np.ones(len(phases), bool)
    overlap = (squares.sum(axis=2) < LEAST_SEPARATION**2) & (owners[:, None] != owners)
    while len(torn := np.flatnonzero(kept & overlap[:, kept].any(axis=1)).tolist()):
        kept[max(torn, key=lambda index: (-min(phases[index].share, 0.5), variances[index].sum()))] = False
    shares = Counter[int]()
    for phase, keep in zip(phases, kept, strict=True):
        shares[phase.owner] += phase.share * keep
    return [phase for phase, keep in zip(phases, kept, strict=True) if keep and shares[phase.owner] > 0.5]


def has_thin_layer(features: Sequence[Feature], phases: Sequence[Phase]) -> bool:
    """Whether one was painted mostly on rims: slopes that span more than the step to the nearest other phase."""
    for phase, step in zip(phases, steps(middle_tones(features, phases)), strict=True):
        slopes = slopes_of(features, phase.samples)
        bends = np.abs(_at_scale(features, phase.samples, "upper curvature", "lower curvature")).max(axis=1)
        if np.mean((slopes * 2 * REACH / SCALE > step) & (bends / SHAPE_GAIN < RIM_BEND * slopes)) > 0.5:
            return True
    return False


def middle_tones(features: Sequence[Feature], phases: Sequence[Phase]) -> Array:
    return np.array([ranked(tones_of(features, phase.samples), 0.5) for phase in phases])


def tones_of(features: Sequence[Feature], samples: Array) -> Array:
    """(n, planes), in the image's deviations."""
    return _at_scale(features, samples, "tone")


def slopes_of(features: Sequence[Feature], samples: Array) -> Array:
    """The change of tone over SCALE pixels. The features hold its root."""
    return np.linalg.norm(np.square(_at_scale(features, samples, "gradient") / SHAPE_GAIN), axis=1)


def _at_scale(features: Sequence[Feature], samples: Array, *names: str) -> Array:
    return samples[:, [at for at, each in enumerate(features) if each.name in names and each.scale == SCALE]] / UNIT
