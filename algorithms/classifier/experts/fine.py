"""The fine expert reads each pixel's intensities, gradients and curvatures. It places boundaries."""

from functools import lru_cache

from treebrush.algorithms.classifier.inputs import Choice, chosen
from treebrush.algorithms.classifier.learning import ExpertConfig, Reliability, SelfTraining
from treebrush.algorithms.classifier.metric import Input, Scaling
from treebrush.algorithms.features.catalogue import fine_features
from treebrush.algorithms.features.normalisation import Normaliser

INPUTS: Choice = {
    "level": (7.1, -1.5, (1.2, 4.8)),
    "band": (0.44, 1.9, None),
    "gradient": (1.6, -0.1, None),
    "curvature": (0.14, -0.6, None),
    "roughness": (0.08, -2.8, None),
}


@lru_cache(8)
def inputs(normaliser: Normaliser) -> tuple[Input, ...]:
    return chosen(INPUTS, fine_features(normaliser), normaliser, chroma=0.31)


CONFIG = ExpertConfig(
    name="fine",
    inputs=inputs,
    on_cells=False,
    scaling=Scaling(nearby=1.3, within=0.28, overall=0.01, length=0.25, spread_power=0.7, most_inputs=16),
    landmarks=64,
    penalty=3.2e-05,
    sharpness=6.0,
    reliability=Reliability(bias=-0.1, worst=1.8, best=-0.8, image=0.6, classes=0.4),
    labelling_weight=0.42,
    weight=1.6,
    self_training=SelfTraining(landmarks=32, stretch=0.22, strokes=6.6, penalty=2e-07, appearance=0.88),
)
