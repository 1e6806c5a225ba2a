"""Pixels of known class on which settings are tried: held-out strokes, or a truth mask."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from treebrush.algorithms.compute.padded import PaddedArray
from treebrush.algorithms.compute.threads import check_cancelled, parallel_map
from treebrush.algorithms.data.arrays import Array, Labels
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.settings import Settings
from treebrush.algorithms.data.strokes import TILE, Strokes
from treebrush.algorithms.evidence import Layer, blend
from treebrush.algorithms.field.edges import Edges
from treebrush.algorithms.model import Model, Scores
from treebrush.algorithms.patch import Patch
from treebrush.algorithms.position import nearness
from treebrush.algorithms.scene import Painting, Scene
from treebrush.algorithms.segmentation import segment_patch

WINDOW = 64  # a large image is tried in squares of this side, at its full resolution
SURROUND = 16  # with this much around each, so that the field has something to work with


@dataclass(frozen=True, eq=False)
class Exam:
    """What one trial may see of an image, and what it must answer."""

    taught: Strokes  # these are clamped, and not judged
    answers: Strokes
    groups: Labels  # (H, W): numbers from 0 shared by pixels whose errors go together, such as a stroke's


@dataclass(frozen=True, eq=False)
class Trial:
    """Windows of an image, one below the other, with all that settings do not change worked out."""

    patch: Patch
    scores: Scores
    nearness: Layer
    position: float  # what is used if the settings leave it open
    taught: Labels
    judged: Array  # flat indices
    answers: Labels  # at those
    groups: Labels

    @classmethod
    def of(cls, scene: Scene, painting: Painting, model: Model, position: float, exam: Exam, budget: int) -> "Trial":
        """`painting` holds only what `model` was taught. About `budget` pixels are kept."""
        cores = _cores(exam.answers, budget)
        windows = [core.within(exam.answers.shape, SURROUND) for core in cores]
        patches = parallel_map(scene.whole.part, windows)
        guide = _stacked([patch.edges.guide.pixels for patch in patches], np.nan)
        region = Region.whole(guide.shape)

        def gathered(layers: Sequence[Layer]) -> Layer:
            # Log-scores count only against each other, so those that come through a softmax are as good.
            parts = [blend([(1.0, layer)], window).pixels for layer, window in zip(layers, windows, strict=True)]
            return Layer.on(region, PaddedArray.of(np.log(_stacked(parts, 1))))

        scores = Scores.joined([model.scores(patch) for patch in patches], gathered)
        near = nearness(painting, model.scores(painting.overview))
        answers = [np.zeros(window.shape, np.uint16) for window in windows]
        for answer, core, window in zip(answers, cores, windows, strict=True):
            answer[core.relative_to(window).slices] = exam.answers.read(core)
        taught = _stacked([exam.taught.read(window) for window in windows], 0)
        groups = _stacked([exam.groups[window.slices] for window in windows], 0)
        known = _stacked(answers, 0) * (np.isfinite(guide[..., 0]) & (taught == 0))
        judged = np.flatnonzero(known)
        patch = replace(patches[0], region=region, edges=Edges.of(guide, model.contrast), missing=None)
        return cls(
            patch,
            scores,
            gathered([near] * len(windows)),
            position,
            taught,
            judged,
            known.ravel()[judged],
            groups.ravel()[judged],
        )

    def mask(self, settings: Settings) -> Labels:
        settings = replace(settings, position=self.position) if settings.position is None else settings
        return segment_patch(self.patch, self.scores, settings, self.taught, self.nearness).mask


def _cores(answers: Strokes, budget: int) -> list[Region]:
    """The whole image if it is small enough; else squares with answers, every class getting its turn."""
    whole = Region.whole(answers.shape)
    squares = list(_answered_squares(answers))
    area = (WINDOW + 2 * SURROUND) ** 2
    if whole.size <= min(budget, area * len(squares)):
        return [whole]
    waiting: dict[int, list[Region]] = {}
    for index in np.random.default_rng(0).permutation(len(squares)):
        square, number = squares[index]
        waiting.setdefault(number, []).append(square)
    # In proportion to each class's squares, but its first comes before any class's second.
    turns = [(turn / len(own), square) for own in waiting.values() for turn, square in enumerate(own)]
    return [square for _, square in sorted(turns, key=lambda pair: pair[0])[: max(1, budget // area)]]


def _answered_squares(answers: Strokes) -> Iterator[tuple[Region, int]]:
    """Each square that holds answers, with its highest class."""
    for (y, x), tile in sorted(answers.tiles.items()):
        check_cancelled()
        covered = Region(y, x, y + TILE, x + TILE).within(answers.shape)
        for square in covered.tiles(WINDOW):
            if number := int(tile.labels[square.relative_to(covered).slices].max()):
                yield square, number


def _stacked(parts: Sequence[Array], filler: float) -> Array:
    """One below the other, left-aligned, with a row of `filler` between them."""
    height, width = sum(len(part) + 1 for part in parts) - 1, max(part.shape[1] for part in parts)
    stack, top = np.full((height, width, *parts[0].shape[2:]), filler, parts[0].dtype), 0
    for part in parts:
        stack[top : top + len(part), : part.shape[1]] = part
        top += len(part) + 1
    return stack
