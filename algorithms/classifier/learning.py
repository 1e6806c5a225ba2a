"""Fits one expert: first to the strokes, and then again with pseudo-labels."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from treebrush.algorithms.classifier.landmarks import landmarks_of
from treebrush.algorithms.classifier.metric import Input, Metric, Scaling
from treebrush.algorithms.classifier.model import Expert, KernelClassifier
from treebrush.algorithms.classifier.regression import KernelRegression, similarities, softmax_of
from treebrush.algorithms.classifier.rims import has_rims
from treebrush.algorithms.classifier.training_set import Teacher, interleaved
from treebrush.algorithms.data.arrays import Array, Floats
from treebrush.algorithms.features.normalisation import Normaliser

USUAL_DOUBT = 0.08  # the shortfall from certainty against which reliability is measured
DENSITY_SAMPLES = 24  # of each class
RIMS_FROM = 0.25  # a less reliable expert is too quiet to draw any
LEAST_DOUBT = 0.01
LEAST_WEIGHT = 0.25  # an expert with less would hardly count, and still cost a pass over the image


@dataclass(frozen=True)
class Reliability:
    """The log-odds that an expert deserves its full weight, as a linear function of a few measures."""

    bias: float
    # These are for minus the log of its doubt: on the worst and the best class's strokes, and over the image.
    worst: float
    best: float
    image: float
    classes: float  # for the log of the number of rivals that a class has

    def __call__(self, on_strokes: Array, on_image: float, classes: int) -> float:
        """`on_strokes` has each class's mean probability on its own strokes, and `on_image` the mean greatest one."""
        sureness = np.log(USUAL_DOUBT / (1 + LEAST_DOUBT - np.array([on_strokes.min(), on_strokes.max(), on_image])))
        odds = (
            self.bias
            + sum(sureness * (self.worst, self.best, self.image))
            + self.classes * math.log(max(1, classes - 1))
        )
        return 1 / (1 + math.exp(-odds))


@dataclass(frozen=True)
class SelfTraining:
    landmarks: int  # half lie on the strokes, and half anywhere
    stretch: float  # of the metric
    strokes: float  # their weight beside the pseudo-labels'
    penalty: float
    appearance: float  # how much the metric counts in telling which cells a stroke is about


@dataclass(frozen=True)
class ExpertConfig:
    name: str
    inputs: Callable[[Normaliser], tuple[Input, ...]]  # none if the expert has nothing to read
    on_cells: bool
    scaling: Scaling
    landmarks: int  # in all, on the strokes
    penalty: float
    sharpness: float  # turns the regression's scores into log-probabilities
    reliability: Reliability
    labelling_weight: float  # at full reliability, in making the pseudo-labels
    weight: float  # at full reliability, in the result
    self_training: SelfTraining | None = None
    lead: float = 0.0  # see `KernelRegression`
    drops_rims: bool = False
    least_density: float | None = None  # see `_balanced`


@dataclass(frozen=True, eq=False)
class Learner:
    """An expert that is fitted to the strokes, with what its second fitting needs."""

    config: ExpertConfig
    classifier: KernelClassifier
    reliability: float
    painted: Floats  # the teacher's points
    unlabelled: Floats

    @classmethod
    def fit(cls, config: ExpertConfig, teacher: Teacher, normaliser: Normaliser) -> "Learner":
        metric = Metric.fit(config.inputs(normaliser), config.scaling, teacher, config.on_cells)
        painted = metric.points(teacher.context if config.on_cells else teacher.fine)
        around = [(each.context if config.on_cells else each.fine)[: teacher.points_each] for each in teacher.overviews]
        unlabelled, targets = metric.points(interleaved(around)), teacher.targets
        landmarks = landmarks_of(painted, teacher, config.landmarks, 3)
        weights = _balanced(painted, teacher, config.least_density)
        fitted = KernelRegression.fit(metric, landmarks, painted, targets, weights, config.penalty)
        fitted = replace(fitted, coefficients=fitted.coefficients * np.float32(config.sharpness), lead=config.lead)

        posteriors = softmax_of(fitted.linear_scores(np.concatenate([painted, unlabelled])))
        on_strokes = teacher.class_means(posteriors[np.arange(len(painted)), teacher.labels])
        reliability = config.reliability(on_strokes, posteriors[len(painted) :].max(axis=1).mean(), teacher.classes)
        rims = config.drops_rims and reliability >= RIMS_FROM and has_rims(teacher, normaliser)
        return cls(config, KernelClassifier(fitted, config.on_cells, rims), reliability, painted, unlabelled)

    @property
    def labeller(self) -> Expert:
        return self._expert(self.classifier, self.config.labelling_weight)

    def expert(self, teacher: Teacher, pseudo_labels: Floats, weights: Array) -> Expert:
        """Return the final expert. `pseudo_labels` are the unlabelled points' probabilities."""
        config, again = self.config, self.config.self_training
        if again is None:
            return self._expert(self.classifier, config.weight)
        on_strokes = landmarks_of(self.painted, teacher, again.landmarks // 2, 2)
        anywhere = self.unlabelled[: max(again.landmarks // 4, again.landmarks - len(on_strokes))]
        fitted = KernelRegression.fit(
            self.classifier.regression.metric.stretched(again.stretch),
            np.concatenate([on_strokes, anywhere]) * np.float32(again.stretch),
            np.concatenate([self.painted, self.unlabelled]) * np.float32(again.stretch),
            np.concatenate([teacher.targets, pseudo_labels]),
            np.concatenate([teacher.weights * again.strokes, weights]),
            again.penalty,
        )
        fitted = replace(fitted, coefficients=fitted.coefficients * np.float32(config.sharpness))
        return self._expert(replace(self.classifier, regression=fitted), config.weight)

    def _expert(self, classifier: KernelClassifier, full_weight: float) -> Expert:
        weight = full_weight * self.reliability
        return Expert(
            self.config.name, classifier, weight if weight >= LEAST_WEIGHT or self.config.self_training else 0.0
        )


def _balanced(points: Floats, teacher: Teacher, least_density: float | None) -> Array:
    """Return the samples' weights, raised where few others are like them, if a `least_density` is given.

    One dab on a new kind of object then counts beside much paint on the usual kinds.
    """
    if least_density is None:
        return teacher.weights
    densities = similarities(points, points[teacher.order < DENSITY_SAMPLES]).mean(axis=1) * teacher.classes
    weights = teacher.weights / (densities + least_density)
    return weights / (np.bincount(teacher.labels, weights) * np.count_nonzero(teacher.order == 0))[teacher.labels]
