"""Turns painted images into a `Model`, making every automatic choice on the way.

The networks learn twice: from the strokes, and again with the pixels that the first result labels around them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from treebrush.algorithms.data.arrays import Labels
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.settings import Settings
from treebrush.algorithms.features.colouring import Colouring
from treebrush.algorithms.independent.learning import PATTERNS
from treebrush.algorithms.model import Model
from treebrush.algorithms.position import nearness
from treebrush.algorithms.scene import Painting
from treebrush.algorithms.training.examples import Examples
from treebrush.algorithms.training.layout import sketch, wideness
from treebrush.algorithms.training.plain import Plain
from treebrush.algorithms.training.school import School

MOST_CLASSES = 255

# For scattered objects, and for wide regions.
BLEND = 0.5, 0.7
DEEP_SHARE = 0.35, 0.45
POSITION = 2.0
LEAST_WIDENESS = 0.2  # below it, position is off

# From this wideness on, the strokes are grown with position on and more smoothing.
WIDE = 0.5
GROWING = Settings(smoothing=10, edge_sensitivity=12, evidence=0.4)
GROWN_SAMPLES = 3072
PAINTED_IN_BACKGROUND = 16


@dataclass(frozen=True, eq=False)
class Training:
    model: Model
    positions: tuple[float, ...]  # for each painting, how much position counts unless the settings say
    grown: Examples | None


def train(
    paintings: Sequence[Painting],
    colouring: Colouring,
    classes: Sequence[int],
    like: Training | None = None,
    hurried: bool = False,
) -> Training:
    """One model from the strokes on any number of images, all with this colouring.

    With `like`, the networks learn only once: the automatic choices and the grown pixels are that training's.
    `hurried` shortens that round, for a preview.
    """
    if len(classes) > MOST_CLASSES:
        raise InputError(f"The strokes hold {len(classes)} classes, and the limit is {MOST_CLASSES}. Merge some.")
    if not any(len(painting.fine) for painting in paintings):
        raise InputError("There is nothing to learn from yet. Paint a stroke where the image has data.")
    numbers, count = np.array(classes), len(paintings)
    painted = Examples.painted(paintings, numbers)
    focused = [_in_focus(painting, colouring) for painting in paintings]
    background = Examples.joined([Examples.anywhere(each.overview, -(-PATTERNS // count)) for each in focused])
    if colouring.squeeze:  # a feature that varies only out of focus must not be magnified without bound
        background = Examples.joined([background, painted.some(PAINTED_IN_BACKGROUND)])
    school = School(colouring, len(numbers), painted, background, hurried)
    overviews = [painting.overview for painting in focused]
    if like:
        usual = hurried and not (like.model.plain or like.model.thin)
        networks = school.networks(like.grown, Plain() if usual else None)
        special = {} if usual else school.specialists(networks, overviews)
        return replace(like, model=replace(like.model, **networks.fields | special))

    networks, contrast = school.networks(), float(np.mean([painting.contrast for painting in paintings]))
    model = _weighted(Model(colouring, numbers, contrast, 0, 0, **networks.fields), 0.5)
    paintings = [own if _holds_every_class(own) else whole for own, whole in zip(focused, paintings, strict=True)]
    wide, grown = _grown(paintings, model)
    special = school.specialists(networks, overviews)
    model = replace(_weighted(model, float(np.mean(wide))), **school.networks(grown, networks.tones).fields | special)
    # Pretrained features know regions well enough, and position then does more harm than good.
    strengths = (0 if model.deep else how * (1 - model.plain_lead) for how in wide)
    return Training(model, tuple(POSITION * how if how >= LEAST_WIDENESS else 0.0 for how in strengths), grown)


def _grown(paintings: Sequence[Painting], model: Model) -> tuple[Sequence[float], Examples]:
    """Each painting's wideness, and the pixels that a first result labels around all the strokes."""
    wide, masks = zip(*(_survey(painting, model) for painting in paintings), strict=True)
    samples, weight = max(PATTERNS, GROWN_SAMPLES // len(paintings)), 1 / len(paintings)
    return wide, Examples.joined(
        [Examples.grown(*pair, samples, weight) for pair in zip(paintings, masks, strict=True)]
    )


def _in_focus(painting: Painting, colouring: Colouring) -> Painting:
    """As if there were no data where the tones are out of focus, since a border says nothing of the classes."""
    overview = painting.overview
    if colouring.squeeze is None:
        return painting
    ignored = colouring.squeeze.out_of_focus(overview.edges.guide.pixels)
    missing = ignored if overview.missing is None else ignored | overview.missing
    return replace(painting, overview=replace(overview, missing=missing))


def _holds_every_class(painting: Painting) -> bool:
    """Whether most of each class's strokes lie where its overview has data."""
    overview, teacher = painting.overview, painting.teacher
    if overview.missing is None:
        return True
    lost = np.bincount(teacher.numbers, overview.missing[teacher.on(overview.region)])
    return bool((2 * lost <= np.bincount(teacher.numbers)).all())


def _weighted(model: Model, wide: float) -> Model:
    blend, deep_share = (float(np.interp(wide, (0, 1), ends)) for ends in (BLEND, DEEP_SHARE))
    return replace(model, blend=blend, deep_share=deep_share)


def _survey(painting: Painting, model: Model) -> tuple[float, Labels]:
    """How wide the image's regions are, and a rough mask of its overview."""
    scores = model.scores(painting.overview)
    # Pretrained features are too coarse for thin classes, and would make every image look wide.
    rough = sketch(painting, scores.sources(deep_share=0), model.classes)
    wide = wideness(painting, rough, scores)
    if wide < WIDE:
        return wide, rough
    scores = replace(scores, model=_weighted(model, 1))
    position = [] if model.deep else [(POSITION, nearness(painting, scores))]
    return wide, sketch(painting, scores.sources() + position, model.classes, GROWING)
