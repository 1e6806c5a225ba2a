"""Tunes the settings on a user's own images. It has a budget of steps, so its result never depends on the clock."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from treebrush.algorithms import pipeline
from treebrush.algorithms.classifier.model import Model
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import size_text
from treebrush.algorithms.data.settings import Settings
from treebrush.algorithms.data.source import LabelledSlice
from treebrush.algorithms.driver import Driver
from treebrush.algorithms.position import Position
from treebrush.algorithms.task import Task
from treebrush.algorithms.tiles.windows import painted_windows
from treebrush.algorithms.tuning.folds import FOLDS, folds
from treebrush.algorithms.tuning.plan import Plan
from treebrush.algorithms.tuning.schemes import expert_coordinate, scheme_stages, setting_coordinate
from treebrush.algorithms.tuning.scoring import ValidationScorer
from treebrush.algorithms.tuning.search import Stage, coordinate_search
from treebrush.algorithms.tuning.validation import ValidationSet, nearness, region_around

CANDIDATE_WORK = 1_500_000  # pixels x (classes + 2), over all folds
TREE_COST = 4  # how much slower the spanning trees are than the lines
TRUTH_EFFORT = 2  # errors come in patches, which a small sample of the truth would miss
STEP_BUDGET = 24
# An accepted result agrees with the settings that drew it, except where the user corrected it.
ACCEPTED_WEIGHT = 0.25

SMOOTHING_GRID = (2.0, 4.0, 8.0, 12.0, 18.0, 24.0, 30.0)
WEIGHT_GRID = (0.0, 0.5, 0.8)
REPETITION_GRID = (0, 1, 2, 3, 4, 5)
SHARE_GRID = (0.0, 0.25, 0.5, 0.75, 1.0)
POSITION_GRID = (0.0, 1.0, 2.0, 3.0)
EXPERT_GRID = (0.0, 0.5, 2.0, 6.0)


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
    on_truth: bool  # else the errors are those of held-out strokes


def tuning_steps(
    driver: Driver, slices: Sequence[LabelledSlice], plan: Plan, truth: LabelledSlice | None = None
) -> Iterator[TuningStep]:
    """Yield each step. The last holds the result, and there are none if nothing can be held out.

    `truth` holds a slice's true classes, 0 where unknown, to tune against instead.
    """
    if truth and truth.strokes.shape != truth.source.shape:
        sizes = [size_text(shape) for shape in (truth.strokes.shape, truth.source.shape)]
        raise InputError(f"The truth mask is {sizes[0]} but the image is {sizes[1]}. Use this image's own mask.")
    task, start = Task(slices, plan.start, (truth or slices[0]).source), plan.start
    model = driver.model(task)
    budget = CANDIDATE_WORK // (len(model.classes) + 2) // (TREE_COST if start.graphs == "trees" else 1)
    made = (
        _on_truth(driver, task, truth, budget * TRUTH_EFFORT) if truth else _on_strokes(driver, task, budget // FOLDS)
    )
    sets = [each for each in made if len(each.judged)]
    if not sets or len(model.classes) < 2:
        return
    scorer = ValidationScorer(sets, exact=truth is not None)
    independent_error = scorer.errors([start, replace(start, repetitions=0)])[1]
    stages = _stages(model, plan, position=any(each.position for each in sets))
    steps = coordinate_search(
        scorer.errors, start, stages, locked=plan.locked, prefers=scorer.prefers, budget=STEP_BUDGET
    )
    for number, step in enumerate(steps):
        name, scan = step.coordinate.name if step.coordinate else "", (step.values, step.errors)
        yield TuningStep(number, name, *scan, step.settings, step.error, independent_error, truth is not None)


def _stages(model: Model, plan: Plan, position: bool) -> list[Stage]:
    grids: dict[str, Sequence[float]] = {"deep_share": SHARE_GRID} if model.normaliser.deep else {}
    grids |= {"repetitions": REPETITION_GRID, "blend": SHARE_GRID} | ({"position": POSITION_GRID} if position else {})
    coordinates = [setting_coordinate(name, grid) for name, grid in grids.items()]
    coordinates += [expert_coordinate(name, EXPERT_GRID) for name in ("intensity", "ridge")]
    return [
        [[each] for each in coordinates],
        *scheme_stages(plan.scheme, plan.start.graphs, SMOOTHING_GRID, WEIGHT_GRID),
    ]


def _on_strokes(driver: Driver, task: Task, budget: int) -> Iterator[ValidationSet]:
    windows, normaliser = driver.inputs.training_sets(task), driver.inputs.normaliser(task)
    for fold in folds(list(windows.values())):
        window, remaining = list(windows)[fold.examined], fold.sets[fold.examined]
        model, region = pipeline.fit(fold.sets, normaliser, task.classes), region_around(remaining.strokes, budget)
        features, pieces = driver.inputs.features(window, normaliser).part(region), fold.pieces[region.slices]
        labelled = next(
            each
            for each in task.slices
            if (each.source.scaled(normaliser.scale), each.plane) == (window.source, window.plane)
        )
        accepted, corrected = (
            driver.inputs.on_grid(window.source, window.plane, getattr(labelled, kind), kind).read(
                region.placed(window.region)
            )
            for kind in ("accepted", "corrected")
        )
        weights = np.where(accepted > corrected, ACCEPTED_WEIGHT, 1.0)
        near = nearness(Position.fit(model, [remaining]), features, window.corner)
        yield ValidationSet.of(
            model, features, near, remaining.strokes.read(region) * fold.held[pieces], pieces, weights
        )


def _on_truth(driver: Driver, task: Task, truth: LabelledSlice, budget: int) -> Iterator[ValidationSet]:
    if not truth.strokes.tiles:
        return
    model, tiling = driver.model(task), driver.inputs.tiling(task)
    known = painted_windows(
        tiling, truth.plane, driver.inputs.on_grid(tiling.source, truth.plane, truth.strokes, "truth")
    )
    window = max(known, key=lambda each: (len(known[each].counts), sum(known[each].counts.values())))
    region, painted = region_around(known[window], budget), driver.inputs.training_sets(task).get(window)
    features, answers = driver.inputs.features(window, model.normaliser).part(region), known[window].read(region)
    near = nearness(Position.fit(model, [painted] if painted else []), features, window.corner)
    answers = answers * (painted.strokes.read(region) == 0) if painted else answers
    yield ValidationSet.of(model, features, near, answers, np.zeros_like(answers), np.ones(answers.shape))
