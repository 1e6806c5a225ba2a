"""The method, step by step. Previews, whole images, tiles, volumes, batches and tuning all call these functions.

They are pure and keep nothing: `driver.py` is what remembers.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from treebrush.algorithms.classifier.experts import EXPERTS
from treebrush.algorithms.classifier.learning import Learner
from treebrush.algorithms.classifier.model import MOST_CLASSES, Model, share_of
from treebrush.algorithms.classifier.self_training import pseudo_labels
from treebrush.algorithms.classifier.training_set import Teacher, TrainingSet
from treebrush.algorithms.compute.grids import GridMap, posteriors_of, weighted_sum
from treebrush.algorithms.data.arrays import Floats, Labels
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.segmentation import Segmentation, blanked
from treebrush.algorithms.data.settings import Settings
from treebrush.algorithms.data.source import ImageSource
from treebrush.algorithms.features.normalisation import Normaliser
from treebrush.algorithms.features.stack import FeatureStack
from treebrush.algorithms.field.cells import PIXEL_EVIDENCE, cell_prior
from treebrush.algorithms.field.combination import combine
from treebrush.algorithms.field.decision import clamp, decide
from treebrush.algorithms.field.evidence import Evidence
from treebrush.algorithms.field.volume import tied_along_z
from treebrush.algorithms.position import USUAL_POSITION, appearance_of


def fit(sets: Sequence[TrainingSet], normaliser: Normaliser, numbers: Sequence[int]) -> Model:
    """Train one model on the strokes of any number of slices, at least one of which has an overview."""
    if len(numbers) > MOST_CLASSES:
        raise InputError(f"The strokes hold {len(numbers)} classes, and the limit is {MOST_CLASSES}. Merge some.")
    if not any(len(each.samples) for each in sets):
        raise InputError("There is nothing to learn from yet. Paint a stroke where the image has data.")
    classes = np.array(numbers)
    # The teacher: an equal weight of painted pixels for each class.
    teacher = Teacher.of(sets, classes)
    # Independent training: each expert learns the teacher, and its reliability sets its weight.
    configs = [config for config in EXPERTS if config.inputs(normaliser)]
    learners = [Learner.fit(config, teacher, normaliser) for config in configs]
    # Self-training: the field labels the pixels around the strokes, and the experts learn again.
    labels, weights = pseudo_labels(sets, [each.labeller for each in learners], classes, teacher.points_each)
    experts = [learner.expert(teacher, labels, weights) for learner in learners]
    contrast, cell_contrast = np.mean([each.contrasts for each in teacher.overviews], axis=0).tolist()
    return Model(normaliser, classes, tuple(experts), contrast, cell_contrast, appearance_of(learners, teacher))


def weigh(
    model: Model,
    features: FeatureStack,
    scores: Mapping[str, GridMap],
    settings: Settings,
    position: GridMap | None = None,
    painted: Labels | None = None,
) -> Evidence:
    """Turn the experts' `scores` on one slice into the evidence for its pixels' field."""
    pixels, cells, weights = features.fine.grid, features.context.grid, model.weights(settings)
    # Independent posteriors: the experts' weighted log-scores.
    independent = [(weights[name], each) for name, each in scores.items()]
    # Position: what this slice's own strokes add nearby.
    nearness = (USUAL_POSITION if settings.position is None else settings.position) if position else 0.0
    terms = [*independent, (nearness, position)] if position else independent
    temper, repetitions, gain = min(1.0, settings.evidence * pixels.step), settings.repetitions, 1.0
    if model.cell_contrast and repetitions:
        # The repetitions run on the cells, where they are cheap, and their marginals are the pixels' prior.
        prior = cell_prior(terms, cells, features.cell_edges, model.cell_contrast, settings)
        coarse = weighted_sum([prior, *(term for term in terms if term[1].grid == cells)], cells)
        terms = [(1.0, coarse), *(term for term in terms if term[1].grid != cells)]
        repetitions, gain = 1, PIXEL_EVIDENCE
    edges = replace(features.edges, contrast=model.contrast) if pixels.step == 1 else features.edges
    field = posteriors_of(terms, pixels, temper * gain), edges, repetitions, painted, features.missing
    return Evidence(features.region, model.classes, *field, independent, weights, nearness, gain)


def segment(evidence: Evidence, settings: Settings) -> Segmentation:
    """Solve the Markov field on the pixels and decide. This overwrites the evidence."""
    # Exact marginals on each acyclic graph, combined by the graphs' weights.
    marginals = combine(evidence.posteriors, evidence.edges, replace(settings, repetitions=evidence.repetitions))
    # The decision: a painted pixel keeps its class, and any other takes its most probable one.
    if evidence.painted is not None:
        clamp(marginals, evidence.painted, evidence.classes)
    missing, terms, grid, weights = evidence.missing, evidence.independent, evidence.grid, evidence.weights
    mask, posteriors = blanked(decide(marginals, evidence.classes), missing), blanked(marginals.pixels, missing)

    def independent() -> Floats:
        return blanked(posteriors_of(terms, grid).pixels, missing)

    shares = share_of(weights, "context", ["fine"]), share_of(weights, "pretrained", ["fine", "context"])
    used = weights, *shares, evidence.position
    return Segmentation(evidence.region, evidence.classes.copy(), mask, posteriors, *used, independent)


def segment_slices(
    source: ImageSource, planes: Iterable[int], settings: Settings, evidence_of: Callable[[int], Evidence]
) -> Iterator[Segmentation]:
    """Yield each slice's result, after the graph along z in a volume. In ascending order, each is weighed once."""
    held: dict[int, Evidence] = {}
    for plane in planes:
        near = source.neighbours(plane)
        if len(near) == 1 or not settings.repetitions:
            yield segment(evidence_of(plane), settings)
            continue
        held = {z: held[z] for z in near if z in held}
        held |= {z: evidence_of(z) for z in near if z not in held}
        yield segment(tied_along_z([held[z] for z in near], near.index(plane), settings, source.spacing), settings)
