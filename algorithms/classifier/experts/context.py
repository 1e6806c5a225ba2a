"""The context expert reads each cell's texture and surroundings. It tells regions apart."""

from functools import lru_cache

from treebrush.algorithms.classifier.inputs import Choice, chosen
from treebrush.algorithms.classifier.learning import ExpertConfig, Reliability, SelfTraining
from treebrush.algorithms.classifier.metric import Input, Scaling
from treebrush.algorithms.features.catalogue import context_features
from treebrush.algorithms.features.normalisation import Normaliser

INPUTS: Choice = {
    "level": (0.45, -1.7, (2.4, 8.0)),
    "band": (1.2, -0.6, None),
    "gradient": (0.99, 1.6, None),
    "curvature": (5.9, 0.8, None),
    "roughness": (1.2, -2.5, None),
    "deviation": (0.6, -1.4, None),
    "edges": (0.41, 0.3, None),
    "energy ratio": (4.5, -1.4, None),
    "direction": (0.8, -1.6, None),
    "coherence 2": (0.46, -1.3, None),
    "coherence 4": (3.4, -0.7, None),
    "extreme": (1.6, -0.5, None),
    "slope": (3.0, 0.2, None),
}


@lru_cache(8)
def inputs(normaliser: Normaliser) -> tuple[Input, ...]:
    return chosen(INPUTS, context_features(normaliser), normaliser, chroma=2.1)


CONFIG = ExpertConfig(
    name="context",
    inputs=inputs,
    on_cells=True,
    scaling=Scaling(nearby=0.0014, within=2.7, overall=0.03, length=0.8, spread_power=0.3, most_inputs=48),
    landmarks=64,
    penalty=0.00029,
    sharpness=6.0,
    reliability=Reliability(bias=0.2, worst=1.4, best=0.3, image=-0.3, classes=1.0),
    labelling_weight=0.67,
    weight=2.3,
    self_training=SelfTraining(landmarks=80, stretch=1.3, strokes=0.051, penalty=0.00019, appearance=0.56),
)
