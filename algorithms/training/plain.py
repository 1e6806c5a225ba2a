"""Decides whether the phases' mean tones should stand in for the plain network, and how far they are trusted."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.features.catalogue import Feature
from treebrush.algorithms.independent.discriminant import MIXTURES, Discriminant
from treebrush.algorithms.independent.network import Network
from treebrush.algorithms.training import phases
from treebrush.algorithms.training.examples import Examples, class_means
from treebrush.algorithms.training.layout import ramp
from treebrush.algorithms.training.phases import Phase

# The sharpest mixture of tones is taken that does this well on the strokes, or within this of the best one.
ENOUGH, SLACK = 0.94, 0.01
REACH = 0.12  # a sharper mixture seldom does this much better than the two smoothest

# Each counts for nothing at its first value and in full from its second. Three classes or more are trusted where
# their means explain both the worst class's strokes and the image's flat parts.
ON_STROKES, ON_IMAGE = (0.92, 0.97), (0.75, 0.88)
# Less of each will do where the fine network does far worse, and two classes lie so few of the image's deviations
# apart that its noise must be to blame. The lead is a share of the way from guessing to certainty.
FAIRLY_ON_STROKES, FAIRLY_ON_IMAGE, LEAD, CLOSE = (0.65, 0.8), (0.5, 0.65), (0.45, 0.65), (1.2, 0.8)
LEAST_TRUST = 0.3  # less would hardly count, and still cost a pass over the image

Posteriors = Callable[[Array], Array]  # from (n, features) samples


@dataclass(frozen=True, eq=False)
class Plain:
    """The network that reads tones alone, under the names that `Model` has for it."""

    plain: Network | None = None
    plainness: float = 0.0
    plain_classes: tuple[int, ...] | None = None
    drops_rims: bool = False


def best_plain(
    learnt: Plain, features: Sequence[Feature], painted: Examples, background: Examples, rival: Network
) -> Plain:
    """`learnt`, unless mean tones earn more trust. `rival` is the fine network."""
    best, chosen = learnt, (classes := phases.classes_as_phases(painted.fine, painted.labels))
    for candidate in _candidates(features, classes, rival) if learnt.plainness < 1 and len(classes) > 1 else ():
        found = _by_means(features, candidate, classes, background.fine, rival)
        if found.plainness > max(best.plainness, LEAST_TRUST) and not (best.plain and _abstains(candidate, rival)):
            best, chosen = found, candidate
        if best.plainness == 1:
            break
    has_rims = best.plain is not None and len(chosen) > 2
    return replace(best, drops_rims=has_rims and not phases.has_thin_layer(features, chosen))


def _candidates(features: Sequence[Feature], classes: list[Phase], rival: Network) -> Iterator[list[Phase]]:
    """A phase for each class; then, if the fine network is in trouble, the distinct ones, if most have some."""
    yield classes
    if not _lead(1, _worst(classes, np.arange(len(rival.output)), rival.posteriors), len(classes)):
        return
    flat = phases.distinct(features, [part for each in classes for part in phases.divided(features, each)])
    if flat != classes and len({phase.owner for phase in flat}) > max(1, len(classes) / 2):
        yield flat


def _abstains(chosen: Sequence[Phase], rival: Network) -> bool:
    return len({phase.owner for phase in chosen}) < len(rival.output)


def _by_means(
    features: Sequence[Feature], chosen: Sequence[Phase], classes: Sequence[Phase], background: Array, rival: Network
) -> Plain:
    """It is judged on all of its classes' strokes, including the phases that were not chosen."""
    owners, whole = np.array([phase.owner for phase in chosen]), not _abstains(chosen, rival)
    classes, covered = [each for each in classes if each.owner in owners], np.unique(owners)
    theirs = _worst(classes, covered, lambda samples: rival.posteriors(samples)[:, covered])
    tones = phases.middle_tones(features, chosen)
    closest = np.linalg.norm(tones[:, None] - tones, axis=2)[owners[:, None] != owners].min()
    drowned, many = ramp(closest, *CLOSE) * (_lead(1, theirs, len(classes)) > 0), whole and len(classes) > 2
    if not (drowned or many):
        return Plain()
    fair = max(theirs + LEAD[0] * (1 - 1 / len(classes)), (FAIRLY_ON_STROKES if whole else ON_STROKES)[0])
    needed = min(fair if drowned else 1, ON_STROKES[0] if many else 1)
    fit, mark = _sharpest(features, chosen, partial(_worst, classes, owners), needed)
    if mark <= needed:
        return Plain()
    places = background[np.isin(rival.posteriors(background).argmax(axis=1), covered)]
    if not len(places):
        return Plain()
    slopes = phases.slopes_of(features, places)
    explained = fit.explained(places[slopes <= np.median(slopes)])
    well = many * ramp(mark, *ON_STROKES) * ramp(explained, *ON_IMAGE)
    fairly = drowned * ramp(mark, *FAIRLY_ON_STROKES if whole else ON_STROKES) * ramp(explained, *FAIRLY_ON_IMAGE)
    trust = float(max(well, fairly * _lead(mark, theirs, len(classes))))
    return Plain(fit.network, trust, None if whole and len(owners) == len(classes) else tuple(owners.tolist()))


def _lead(ours: float, theirs: float, classes: int) -> float:
    return ramp((ours - theirs) / (1 - 1 / classes), *LEAD)


def _sharpest(
    features: Sequence[Feature], chosen: Sequence[Phase], marking: Callable[[Posteriors], float], needed: float
) -> tuple[Discriminant, float]:
    """The fit to take, and the best mark that any got. It gives up early if `needed` is out of reach."""
    marks: dict[Discriminant, float] = {}
    for mixture in reversed(MIXTURES):
        fit = Discriminant.fit(features, mixture, [phase.samples for phase in chosen])
        marks[fit] = marking(fit.posteriors)
        if len(marks) > 1 and max(marks.values()) < needed - REACH:
            break
    best = max(marks.values())
    return next(fit for fit in reversed(marks) if marks[fit] >= min(ENOUGH, best - SLACK)), best


def _worst(classes: Sequence[Phase], owners: Array, posteriors: Posteriors) -> float:
    """The least mean posterior of a class on its own samples. `owners` has the class of each column."""
    found = posteriors(np.concatenate([each.samples for each in classes]))
    labels = np.repeat([each.owner for each in classes], [len(each.samples) for each in classes])
    own = (found * (owners == labels[:, None])).sum(axis=1) / (found.sum(axis=1) + 1e-6)
    return float(class_means(labels, own).min())
