"""Tunes the settings on a user's own images. It has a budget of steps, so its result never depends on the clock."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from treebrush.algorithms.data.settings import Settings
from treebrush.algorithms.data.strokes import Strokes
from treebrush.algorithms.scene import Painting, Scene
from treebrush.algorithms.training.fitting import Training, train
from treebrush.algorithms.tuning.folds import FOLDS, folds
from treebrush.algorithms.tuning.judge import Judge
from treebrush.algorithms.tuning.plan import Plan
from treebrush.algorithms.tuning.schemes import scheme_stages, setting_coordinate
from treebrush.algorithms.tuning.search import Stage, Step, coordinate_search
from treebrush.algorithms.tuning.trials import Exam, Trial

TRIAL_WORK = 1_500_000  # pixels x (classes + 2) for one candidate, over all folds
TREE_COST = 4  # how much slower the spanning trees are than the lines
TRUTH_EFFORT = 4  # errors come in patches, which a small sample of the truth would miss
STEP_BUDGET = 24

SMOOTHING_GRID = (3.0, 6.0, 10.0, 14.0, 18.0, 24.0, 30.0)
WEIGHT_GRID = (0.0, 0.5, 0.8)
REPETITION_GRID = (0, 1, 2, 3, 4, 5)
BLEND_GRID = (0.0, 0.25, 0.5, 0.75, 1.0)
POSITION_GRID = (0.0, 1.0, 2.0, 3.0)


@dataclass(frozen=True)
class TuningStep:
    """One scan of one coordinate, and the best settings so far. Errors are shares of the judged pixels."""

    number: int  # 0 scores the start, and has no scan
    coordinate: str
    values: tuple[float, ...]
    errors: tuple[float, ...]
    settings: Settings
    error: float
    independent_error: float  # the start's, without the Markov field
    on_truth: bool  # else the errors are estimates on held-out strokes


def tuning_steps(
    paintings: Sequence[Painting],
    scene_of: Callable[[int], Scene],
    training: Training,
    plan: Plan,
    truth: tuple[int, Strokes] | None = None,
) -> Iterator[TuningStep]:
    """The last step holds the result. There are none if nothing can be held out.

    `training` is what all the paintings gave, and `scene_of` gives a painting's scene by its index.
    `truth` is such an index and that image's true classes, 0 where unknown, to tune against instead.
    """
    model, start = training.model, plan.start
    budget = TRIAL_WORK // (len(model.classes) + 2) // (TREE_COST if start.graphs == "trees" else 1)
    if truth:
        trials = [_on_truth(paintings[truth[0]], scene_of(truth[0]), training, *truth, budget * TRUTH_EFFORT)]
    else:
        trials = list(_on_strokes(paintings, scene_of, training, budget // FOLDS))
    trials = [trial for trial in trials if len(trial.judged)]
    if not trials or len(model.classes) < 2:
        return
    judge = Judge(trials, exact=truth is not None)
    independent_error = judge.errors([start, replace(start, repetitions=0)])[1]
    grids = {"repetitions": REPETITION_GRID, "blend": BLEND_GRID, "position": POSITION_GRID}
    if model.deep:
        grids = {"deep_share": BLEND_GRID, **grids}
    if len(paintings) > 1 and not truth:
        del grids["position"]  # an image that is held out whole has no strokes to be near
    stages: list[Stage] = [[[setting_coordinate(name, grid)] for name, grid in grids.items()]]
    stages += scheme_stages(plan.scheme, start.graphs, SMOOTHING_GRID, WEIGHT_GRID)
    steps = coordinate_search(
        judge.errors, start, stages, locked=plan.locked, prefers=judge.prefers, budget=STEP_BUDGET
    )
    for number, step in enumerate(steps):
        yield _reported(number, step, independent_error, truth is not None)


def _reported(number: int, step: Step, independent_error: float, on_truth: bool) -> TuningStep:
    name = step.coordinate.name if step.coordinate else ""
    return TuningStep(number, name, step.values, step.errors, step.settings, step.error, independent_error, on_truth)


def _on_strokes(
    paintings: Sequence[Painting], scene_of: Callable[[int], Scene], training: Training, budget: int
) -> Iterator[Trial]:
    whole = training.model
    for fold in folds(paintings):
        taught = [painting for painting in fold.paintings if len(painting.fine)]
        # The automatic choices stay those of the real model, since they are what a candidate must beat.
        # Its grown pixels would give the held-out strokes away.
        model = train(taught, whole.colouring, whole.classes.tolist(), like=replace(training, grown=None)).model
        position = training.positions[0] if len(paintings) == 1 else 0.0
        yield Trial.of(scene_of(fold.examined), fold.paintings[fold.examined], model, position, fold.exam, budget)


def _on_truth(painting: Painting, scene: Scene, training: Training, index: int, truth: Strokes, budget: int) -> Trial:
    exam = Exam(painting.strokes, truth, np.zeros(truth.shape, np.uint8))
    return Trial.of(scene, painting, training.model, training.positions[index], exam, budget)
