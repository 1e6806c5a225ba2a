"""Splits the strokes into folds: whole connected strokes of one image, or whole images of several."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from treebrush.algorithms.classifier.training_set import TrainingSet
from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.algorithms.data.arrays import Array, Labels
from treebrush.algorithms.data.strokes import TILE, Strokes
from treebrush.algorithms.objects.runs import Runs

FOLDS = 3
LARGEST_STROKE = TILE**2 // 2  # pixels; a fill or an accepted area beyond that is held out a square at a time
SQUARE = TILE // 2


@dataclass(frozen=True, eq=False)
class Fold:
    sets: list[TrainingSet]  # what remains to learn from, one for each painted window
    examined: int  # the one that holds the held-out strokes
    pieces: Labels  # (H, W): each of its strokes' own number, from 1
    held: Array  # whether each such number is held out


def folds(sets: Sequence[TrainingSet]) -> Iterator[Fold]:
    """Yield the folds. A class's only stroke, or only image, is never held out: nothing would be left to learn from."""
    leading = [index for index, each in enumerate(sets) if each.overview]
    return _by_stroke(sets, leading[0]) if len(leading) == 1 else _by_image(sets, leading)


def connected_strokes(strokes: Strokes) -> tuple[Labels, Array, Array]:
    """Return each connected stroke's own number from 1, as an image, and the class and size of each such number."""
    labels = strokes.read()
    check_cancelled()
    runs = Runs.of(labels)
    classes = runs.pick(labels)
    numbers = runs.components(classes, corners=True)
    owners = np.zeros(numbers.max() + 1, classes.dtype)
    owners[numbers] = classes
    check_cancelled()
    return runs.paint(numbers.astype(np.int32)), owners, np.bincount(numbers, runs.lengths)


def _pieces(strokes: Strokes) -> tuple[Labels, Array, Array]:
    """Return the connected strokes, with the largest cut into the three colours of a chequerboard of squares."""
    pieces, owners, sizes = connected_strokes(strokes)
    if not (large := sizes > LARGEST_STROKE).any():
        return pieces, owners, sizes
    for (y, x), _ in strokes.tiles.items():
        own = pieces[y : y + TILE, x : x + TILE]
        colours = np.add.outer(np.arange(y, y + len(own)) // SQUARE, np.arange(x, x + own.shape[1]) // SQUARE) % FOLDS
        own += large.take(own) * colours * len(owners)
    sizes = np.concatenate([np.where(large, sizes / FOLDS, sizes), *[large * sizes / FOLDS] * (FOLDS - 1)])
    return pieces, np.tile(owners, FOLDS) * (sizes > 0), sizes


def _by_stroke(sets: Sequence[TrainingSet], index: int) -> Iterator[Fold]:
    painted = sets[index]
    pieces, owners, sizes = _pieces(painted.strokes)
    turn, dealt = np.full(len(owners), -1), 0
    for number in np.unique(painted.samples.numbers):
        own = np.flatnonzero(owners == number)
        if len(own) > 1:
            # Dealt out by size, so that each fold lacks about the same share of each class.
            turn[own[np.argsort(-sizes[own], kind="stable")]] = (dealt + np.arange(len(own))) % FOLDS
            dealt += len(own)
    sampled = turn[pieces[painted.samples.rows, painted.samples.columns]]
    for fold in range(FOLDS):
        if (sampled == fold).any() and (sampled != fold).any():
            yield Fold([*sets[:index], painted[sampled != fold], *sets[index + 1 :]], index, pieces, turn == fold)


def _by_image(sets: Sequence[TrainingSet], leading: Sequence[int]) -> Iterator[Fold]:
    """The most painted images take turns."""
    for index in sorted(leading, key=lambda each: -len(sets[each].samples))[:FOLDS]:
        painted = sets[index]
        elsewhere = np.unique(np.concatenate([other.samples.numbers for other in sets if other is not painted]))
        shared = np.isin(painted.samples.numbers, elsewhere)
        if shared.any():
            pieces, owners, _ = connected_strokes(painted.strokes)
            yield Fold([*sets[:index], painted[~shared], *sets[index + 1 :]], index, pieces, np.isin(owners, elsewhere))
