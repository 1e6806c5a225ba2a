"""Tells what a label image's values most likely mean, from how they lie and from the strokes that lie on them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from treebrush.algorithms.data.arrays import Array, Labels
from treebrush.algorithms.data.strokes import HIGHEST_CLASS
from treebrush.algorithms.labels.survey import NO_DATA, Survey
from treebrush.algorithms.labels.value_map import OBJECTS, OTHER, ValueMap

SPARSE = 0.1  # strokes cover less of an image than this
MOSTLY = 0.75
FEW_OBJECTS = 5  # so many blobs with a value each may be objects,
SOME_OBJECTS = 10  # so many may be, even if they are as sparse as strokes,
MANY_OBJECTS = 25  # and so many are
MOST_CLASSES = 100  # that anyone paints
WHITE = 255  # also the usual mark for pixels to ignore
DARKEST_GREY = 64  # darker greys cannot be seen, so they are numbers and not paint
OBJECTS_OR_CLASSES = "may number its objects or its classes"


@dataclass(frozen=True)
class Meaning:
    """With a `doubt`, which completes a sentence about the file, the user has to confirm `values`."""

    kind: Literal["classes", "binary", "from zero", "objects"] = "classes"
    values: ValueMap = field(default_factory=dict)
    doubt: str = ""


def likely_meaning(survey: Survey) -> Meaning:
    """The values are class numbers and 0 is none, unless the file shows that it is a mask of another convention."""
    positive, negative, dense = survey.positive, survey.negative, survey.cover >= SPARSE
    if objects := _as_objects(survey):
        return objects
    if 0 not in survey.values:
        return Meaning()
    from_zero = Meaning("from zero", {value: f"Value {value}" for value in (0, *positive)})
    unsure = replace(from_zero, doubt="does not say whether 0 is a class")
    if negative:
        return from_zero if dense and len(negative) == 1 else unsure
    if len(positive) == 1 and (dense or positive[0] in (WHITE, 2**16 - 1)):
        doubt = "" if dense else "may hold strokes of one class, or small objects on their background"
        return Meaning("binary", {0: OBJECTS[0], positive[0]: OBJECTS[OTHER]}, doubt)
    if len(positive) < 2 or not dense:
        return Meaning()
    if positive[-1] == WHITE and positive[-2] < DARKEST_GREY:
        return Meaning("from zero", {**from_zero.values, WHITE: 0}, f"does not say whether 0 and {WHITE} are classes")
    return unsure if NO_DATA in survey.values else Meaning()


def meaning_as_strokes(survey: Survey) -> Meaning:
    """Strokes of two classes seldom meet. Where they do, it is a mask, and its 0 may be a class."""
    meaning = likely_meaning(survey)
    if meaning.kind == "objects" and not SPARSE <= survey.cover < 1 and len(survey.positive) <= MOST_CLASSES:
        return replace(meaning, doubt=OBJECTS_OR_CLASSES)
    is_mask = survey.shared_outline > (1 - MOSTLY) * survey.outline and 1 - MOSTLY < survey.cover < 1 - SPARSE
    if meaning.kind == "classes" and is_mask:
        values: ValueMap = {value: f"Value {value}" for value in (0, *survey.positive)}
        return Meaning("from zero", values, "is a mask and not strokes, so its 0 may be a class")
    return meaning


def meaning_as_truth(
    survey: Survey, painted: Iterable[tuple[Labels, Array]], numbers: Mapping[int, int] | None = None
) -> Meaning:
    """The strokes tell which class a value is.

    `painted` holds pieces of the strokes, each with the truth's values under it. `numbers` gives a value its class
    where that is not its own number.
    """
    own = {value: (numbers or {}).get(value, value) for value in survey.positive}
    paint, meaning = _paint_by_class(painted), likely_meaning(survey)
    owners = _owners(paint)
    agrees = all(owners.get(value, number) == number for value, number in own.items())
    # A class that lies on 0 is just not known there, if the truth has the painted classes and no others.
    zero_is_owned = 0 in owners and not (owners[0] in own.values() and paint.keys() >= set(own.values()))
    confirmed = len(own.keys() & owners.keys()) > 1 and len(own) < MANY_OBJECTS
    if len(own) == 1 and 0 in survey.values and not survey.negative:  # one class alone says nothing of the errors
        meaning = Meaning("binary", {0: OBJECTS[0], next(iter(own)): OBJECTS[OTHER]}, "does not say which class 0 is")
    elif agrees and not zero_is_owned and (confirmed or meaning.kind == "classes"):
        return Meaning()
    elif meaning.kind == "classes":
        meaning = Meaning("classes", {value: own.get(value, 0) for value in survey.values[survey.values >= 0].tolist()})
    if meaning.kind == "objects":
        owners = _owners({number: _merged(counts) for number, counts in paint.items()})
    if not owners:
        return meaning
    values = {value: owners.get(value, target) for value, target in meaning.values.items()}
    # Where the values could be the classes' own numbers, the strokes alone do not overrule them.
    settled = all(value in owners for value, target in values.items() if target) and (
        meaning.kind == "objects" or len(paint.keys() & own.values()) < 2
    )
    return Meaning(meaning.kind, values, "" if settled else meaning.doubt or "is not numbered as the strokes are")


def _as_objects(survey: Survey) -> Meaning | None:
    count = len(survey.positive)
    blobs = count >= FEW_OBJECTS and survey.blobs.mean() > 0.5
    if blobs and count >= MANY_OBJECTS:
        return Meaning("objects", OBJECTS)
    on_ground = survey.cover < 1 - SPARSE and (survey.cover >= SPARSE or count >= SOME_OBJECTS)
    if (blobs and on_ground) or count > MOST_CLASSES or survey.values[-1] > HIGHEST_CLASS:
        return Meaning("objects", OBJECTS, OBJECTS_OR_CLASSES if count > 1 else "")
    return None


def _paint_by_class(painted: Iterable[tuple[Labels, Array]]) -> dict[int, Counter[int | str]]:
    """For each class, how many of its pixels lie on each value of 0 and above."""
    paint: dict[int, Counter[int | str]] = defaultdict(Counter)
    for strokes, values in painted:
        for number in np.unique(strokes[strokes > 0]).tolist():
            under, counts = np.unique(values[(strokes == number) & (values >= 0)], return_counts=True)
            paint[number].update(dict(zip(under.tolist(), counts.tolist(), strict=True)))
    return paint


def _owners(paint: Mapping[int, Counter[int | str]]) -> dict[int | str, int]:
    """For each value, the class that lies mostly on it, if no other class has much of its paint there."""
    claims = defaultdict(list)
    for number, counts in paint.items():
        total = counts.total()
        for value, count in counts.items():
            if count > (1 - MOSTLY) * total:
                claims[value].append(number if count >= MOSTLY * total else 0)
    return {value: numbers[0] for value, numbers in claims.items() if len(numbers) == 1 and numbers[0]}


def _merged(counts: Counter[int | str]) -> Counter[int | str]:
    return Counter({0: counts[0], OTHER: counts.total() - counts[0]})
