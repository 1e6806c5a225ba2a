"""One model from the strokes on any number of images, planes and tiles, redoing only what a stroke changed."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from treebrush.algorithms.compute.memo import Memo
from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region, size_text
from treebrush.algorithms.data.settings import Settings
from treebrush.algorithms.data.source import ImageSource, LabelledSlice
from treebrush.algorithms.data.strokes import TILE, Strokes, Tile
from treebrush.algorithms.features.colouring import Colouring
from treebrush.algorithms.scene import Painting, Scene
from treebrush.algorithms.teacher import Teacher
from treebrush.algorithms.tiles.resampling import pixels_in, strokes_on_grid
from treebrush.algorithms.tiles.tiling import Tiling, scene_bytes
from treebrush.algorithms.training.colourist import Colourist
from treebrush.algorithms.training.fitting import Training, train
from treebrush.algorithms.tuning.plan import Plan
from treebrush.algorithms.tuning.tuner import TuningStep, tuning_steps

SCENE_BUDGET = 1400 << 20  # the four tiles around a corner of a large grey image
SAMPLE_BUDGET = 512 << 20
LEADING_SPOTS = 12  # so many make the automatic choices and are tuned on; the others only add their samples
FURTHER_SAMPLES = 256  # of each class from each of those others
QUICK_GROWTH = 2  # a class whose paint has grown more than this gets a full training, even for a preview
SPOT_SIDE = 512  # a large image is learnt from in squares of this side, with one TILE around each


@dataclass(frozen=True)
class Spot:
    """A plane, or a window on a large one, in the model's pixels."""

    source: ImageSource
    plane: int
    window: Region


@dataclass(frozen=True, eq=False)
class Trained:
    training: Training
    spots: Sequence[Spot]  # the leading ones, for which `training` has positions
    paintings: Sequence[Painting]

    def position_at(self, spot: Spot) -> float:
        return self.training.positions[self.spots.index(spot)] if spot in self.spots else 0.0


class Trainer:
    """Its answers, except quick ones, depend on its arguments alone; what it remembers only saves time."""

    def __init__(self) -> None:
        self._memo, self._scenes, self._samples = Memo(), Memo(SCENE_BUDGET), Memo(SAMPLE_BUDGET)
        self._colourist, self._paintings = Colourist(), Memo(LEADING_SPOTS + 1)
        self._full: tuple[tuple[Sequence[LabelledSlice], Colouring], Trained] | None = None

    def colouring(self, slices: Sequence[LabelledSlice], settings: Settings) -> Colouring:
        colouring = self._colourist.colouring(slices, settings)
        self._memo("colouring", colouring, self._scenes.clear)  # another colouring's features only take up room
        return colouring

    def scene(self, spot: Spot, colouring: Colouring) -> Scene:
        size = spot.window.size * scene_bytes(colouring)
        return self._scenes(spot, colouring, partial(scene_at, spot, colouring), size)

    def painting(self, spot: Spot, strokes: Strokes, colouring: Colouring) -> Painting:
        """`strokes` lie on the spot's window."""
        return self._paintings(spot, (strokes, colouring), lambda: self.scene(spot, colouring).painted(strokes), 1)

    def on_grid(self, labelled: LabelledSlice) -> Strokes:
        """The labelled's strokes in the model's pixels."""
        if not labelled.source.zoomed:
            return labelled.strokes
        resampled, size = (
            partial(strokes_on_grid, labelled.source, labelled.strokes),
            len(labelled.strokes.tiles) * TILE**2,
        )
        return self._samples((labelled.source, labelled.plane), labelled.strokes, resampled, 2 * size)

    def trained(self, slices: Sequence[LabelledSlice], settings: Settings, quick: bool = False) -> Trained:
        """`quick` is for previews: while a stroke grows, the last full training's choices stand."""
        slices = painted_slices(slices)
        colouring = self.colouring(slices, settings)
        inputs = slices, colouring
        if quick and self._full and self._full[0] != inputs and _resembles(*self._full[0], *inputs):
            earlier = self._full[1]
            return self._memo("quick", inputs, lambda: self._train(slices, colouring, earlier))
        if not self._full or self._full[0] != inputs:
            self._full = inputs, self._train(slices, colouring)
        return self._full[1]

    def tuning(
        self, slices: Sequence[LabelledSlice], plan: Plan, truth: LabelledSlice | None = None
    ) -> Iterator[TuningStep]:
        """`truth` holds a plane's true classes, 0 where unknown, to tune against instead of held-out strokes."""
        trained = self.trained(slices, plan.start)
        training, colouring = trained.training, trained.training.model.colouring
        if truth is None:
            return tuning_steps(trained.paintings, lambda at: self.scene(trained.spots[at], colouring), training, plan)
        if truth.strokes.shape != truth.source.shape:
            sizes = [size_text(shape) for shape in (truth.strokes.shape, truth.source.shape)]
            raise InputError(f"The truth mask is {sizes[0]} but the image is {sizes[1]}. Use this image's own mask.")
        if not truth.strokes.tiles:
            return iter(())
        classes = len(training.model.classes)
        known = self._spots(replace(truth, strokes=strokes_on_grid(truth.source, truth.strokes)), colouring, classes)
        spot = max(known, key=lambda each: (len(known[each].counts), sum(known[each].counts.values())))
        taught = self._painted_spots(slices, colouring, classes).get(spot) or Strokes(spot.window.shape)
        training = replace(training, positions=(trained.position_at(spot),))
        paintings, answers = [self.painting(spot, taught, colouring)], (0, known[spot])
        return tuning_steps(paintings, lambda _: self.scene(spot, colouring), training, plan, answers)

    def _train(self, slices: Sequence[LabelledSlice], colouring: Colouring, earlier: Trained | None = None) -> Trained:
        classes = classes_of(slices)
        painted = self._painted_spots(slices, colouring, len(classes))
        spots = _leading(painted)
        paintings = [self.painting(spot, painted[spot], colouring) for spot in spots]
        like = earlier.training if earlier and earlier.spots == spots else None
        training = train(paintings, colouring, classes, like, hurried=like is not None)
        further = [self._few(spot, strokes, colouring) for spot, strokes in painted.items() if spot not in spots]
        if further:
            *teacher, fine, context = (np.concatenate(column) for column in zip(*further, strict=True))
            rest = replace(paintings[0], teacher=Teacher(*teacher), fine=fine, context=context)
            training = train([*paintings, rest], colouring, classes, like=training)
        return Trained(training, spots, paintings)

    def _few(self, spot: Spot, strokes: Strokes, colouring: Colouring) -> tuple[Array, ...]:
        """A thinned teacher's columns, then its features: small enough to keep for thousands of spots."""

        def thinned() -> tuple[Array, ...]:
            painting = self.scene(spot, colouring).painted(strokes)
            _, starts, counts = np.unique(painting.teacher.numbers, return_index=True, return_counts=True)
            strides = np.repeat(-(-counts // FURTHER_SAMPLES), counts)
            kept = (np.arange(len(strides)) - np.repeat(starts, counts)) % strides == 0
            few = painting[kept]
            teacher = few.teacher
            return (
                teacher.rows,
                teacher.columns,
                teacher.numbers,
                teacher.weights * strides[kept],
                few.fine,
                few.context,
            )

        size = len(strokes.counts) * FURTHER_SAMPLES * 4 * scene_bytes(colouring)
        return self._samples(spot, (strokes, colouring), thinned, size)

    def _painted_spots(
        self, slices: Sequence[LabelledSlice], colouring: Colouring, classes: int
    ) -> dict[Spot, Strokes]:
        on_grid = (replace(labelled, strokes=self.on_grid(labelled)) for labelled in slices)
        return {
            spot: strokes for labelled in on_grid for spot, strokes in self._spots(labelled, colouring, classes).items()
        }

    @staticmethod
    def _spots(labelled: LabelledSlice, colouring: Colouring, classes: int) -> dict[Spot, Strokes]:
        """Where a labelled, in the model's pixels, has strokes; and those strokes, counted from each spot's corner."""
        source = labelled.source
        if Tiling.of(source, colouring, classes).side is None:
            return {Spot(source, labelled.plane, source.grid): labelled.strokes}
        squares: dict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)
        for y, x in labelled.strokes.tiles:
            squares[y - y % SPOT_SIDE, x - x % SPOT_SIDE].append((y, x))
        spots: dict[Spot, Strokes] = {}
        for (top, left), corners in sorted(squares.items()):
            window = Region(top, left, top + SPOT_SIDE, left + SPOT_SIDE).within(source.grid.shape, TILE)
            tiles: dict[tuple[int, int], Tile] = {
                (y - window.top, x - window.left): labelled.strokes.tiles[y, x] for y, x in corners
            }
            spots[Spot(source, labelled.plane, window)] = Strokes(window.shape, tiles)
        return spots


def painted_slices(slices: Sequence[LabelledSlice]) -> list[LabelledSlice]:
    painted = [labelled for labelled in slices if labelled.strokes.tiles]
    if not painted:
        raise InputError("There is nothing to learn from yet. Paint a stroke for each class.")
    return painted


def classes_of(slices: Sequence[LabelledSlice]) -> list[int]:
    return sorted({number for labelled in slices for number in labelled.strokes.counts})


def scene_at(spot: Spot, colouring: Colouring) -> Scene:
    return Scene.of(pixels_in(spot.source, spot.window, spot.plane), colouring)


def _resembles(before: Sequence[LabelledSlice], old: Colouring, after: Sequence[LabelledSlice], new: Colouring) -> bool:
    """Whether the same classes are painted, each about as much."""
    was, now = (
        sum((Counter(labelled.strokes.counts) for labelled in each), Counter[int]()) for each in (before, after)
    )
    return old is new and was.keys() == now.keys() and all(was[k] <= now[k] <= QUICK_GROWTH * was[k] for k in was)


def _leading(painted: dict[Spot, Strokes]) -> list[Spot]:
    """Those with the most classes and then the most paint, in their own order."""
    ranked = sorted(painted, key=lambda spot: (-len(painted[spot].counts), -sum(painted[spot].counts.values())))
    chosen = set(ranked[:LEADING_SPOTS])
    return [spot for spot in painted if spot in chosen]
