"""Splits the strokes into folds: whole connected strokes of one image, or whole images of several."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.algorithms.data.arrays import Array, Flags, Labels
from treebrush.algorithms.data.strokes import TILE, Strokes, Tile
from treebrush.algorithms.objects.runs import Runs
from treebrush.algorithms.scene import Painting
from treebrush.algorithms.tuning.trials import Exam

FOLDS = 3


@dataclass(frozen=True, eq=False)
class Fold:
    paintings: list[Painting]  # what remains to learn from, one for each painted image
    examined: int  # the image that holds the held-out strokes
    exam: Exam


def folds(paintings: Sequence[Painting]) -> Iterator[Fold]:
    """A class's only stroke, or only image, is never held out: nothing would be left to learn the class from."""
    return _by_stroke(paintings[0]) if len(paintings) == 1 else _by_image(paintings)


def _by_stroke(painting: Painting) -> Iterator[Fold]:
    pieces, owners, sizes = _connected_strokes(painting.strokes)
    turn, dealt = np.full(len(owners), -1), 0
    for number in np.unique(painting.teacher.numbers):
        own = np.flatnonzero(owners == number)
        if len(own) > 1:
            # Dealt out by size, so that each fold lacks about the same share of each class.
            turn[own[np.argsort(-sizes[own], kind="stable")]] = (dealt + np.arange(len(own))) % FOLDS
            dealt += len(own)
    sampled = pieces[painting.teacher.rows, painting.teacher.columns]
    for fold in range(FOLDS):
        if (turn[sampled] == fold).any() and (turn[sampled] != fold).any():
            yield Fold([painting[turn[sampled] != fold]], 0, _exam(painting.strokes, pieces, turn == fold))


def _by_image(paintings: Sequence[Painting]) -> Iterator[Fold]:
    """The most painted images take turns."""
    for index in sorted(range(len(paintings)), key=lambda each: -len(paintings[each].fine))[:FOLDS]:
        painting, rest = paintings[index], list(paintings)
        elsewhere = np.unique(np.concatenate([other.teacher.numbers for other in paintings if other is not painting]))
        shared = np.isin(painting.teacher.numbers, elsewhere)
        if shared.any():
            (pieces, owners, _), rest[index] = _connected_strokes(painting.strokes), painting[~shared]
            yield Fold(rest, index, _exam(painting.strokes, pieces, np.isin(owners, elsewhere)))


def _connected_strokes(strokes: Strokes) -> tuple[Labels, Array, Array]:
    """Each connected stroke's own number from 1, as an image; then the class and the size of each such number."""
    labels = strokes.read()
    check_cancelled()
    runs = Runs.of(labels)
    classes = runs.pick(labels)
    numbers = runs.components(classes, corners=True)
    owners = np.zeros(numbers.max() + 1, classes.dtype)
    owners[numbers] = classes
    check_cancelled()
    return runs.paint(numbers.astype(np.min_scalar_type(len(owners)))), owners, np.bincount(numbers, runs.lengths)


def _exam(strokes: Strokes, pieces: Labels, held: Flags) -> Exam:
    """`held` says of each connected stroke whether it is held out."""
    taught: dict[tuple[int, int], Tile] = {}
    answers: dict[tuple[int, int], Tile] = {}
    for (y, x), tile in strokes.tiles.items():
        check_cancelled()
        own, hidden = pieces[y : y + TILE, x : x + TILE], np.zeros((TILE, TILE), bool)
        hidden[: len(own), : own.shape[1]] = held.take(own)
        for side, labels in ((taught, tile.labels * ~hidden), (answers, tile.labels * hidden)):
            if labels.any():
                side[y, x] = Tile(labels)
    return Exam(Strokes(strokes.shape, taught), Strokes(strokes.shape, answers), pieces)
