"""The context expert reads each cell's texture and surroundings. It tells regions apart."""

from functools import lru_cache

from treebrush.algorithms.classifier.inputs import Choice, chosen
from treebrush.algorithms.classifier.learning import ExpertConfig, Reliability, SelfTraining
from treebrush.algorithms.classifier.metric import Input, Scaling
from treebrush.algorithms.features.catalogue import context_features
from treebrush.algorithms.features.normalisation import Normaliser

INPUTS: Choice = {
    "level": (0.45, -1.7, (2.4, 8.0)),
    "band": (1.1, 0.0, None),
    "gradient": (0.95, 1.3, None),
    "curvature": (5.6, 0.4, None),
    "roughness": (1.3, -2.4, None),
    "deviation": (0.51, -1.7, None),
    "edges": (0.56, 0.2, None),
    "energy ratio": (3.8, -1.1, None),
    "direction": (0.56, -1.7, None),
    "coherence 2": (0.45, -1.5, None),
    "coherence 4": (4.2, -0.2, None),
    "extreme": (1.8, -0.7, None),
    "slope": (3.3, 0.0, None),
}


@lru_cache(8)
def inputs(normaliser: Normaliser) -> tuple[Input, ...]:
    return chosen(INPUTS, context_features(normaliser), normaliser, chroma=2.3)


CONFIG = ExpertConfig(
    name="context",
    inputs=inputs,
    on_cells=True,
    scaling=Scaling(nearby=0.00086, within=2.2, overall=0.03, length=0.73, spread_power=0.1, most_inputs=48),
    landmarks=64,
    penalty=0.00032,
    sharpness=6.0,
    reliability=Reliability(bias=0.0, worst=1.2, best=0.3, image=-0.3, classes=1.0),
    labelling_weight=0.5,
    weight=2.3,
    self_training=SelfTraining(landmarks=80, stretch=1.8, strokes=0.053, penalty=0.00022, appearance=0.6),
)
