"""The fine expert reads each pixel's intensities, gradients and curvatures. It places boundaries."""

from functools import lru_cache

from treebrush.algorithms.classifier.inputs import Choice, chosen
from treebrush.algorithms.classifier.learning import ExpertConfig, Reliability, SelfTraining
from treebrush.algorithms.classifier.metric import Input, Scaling
from treebrush.algorithms.features.catalogue import fine_features
from treebrush.algorithms.features.normalisation import Normaliser

INPUTS: Choice = {
    "level": (9.6, -1.1, (1.2, 4.8)),
    "band": (0.6, 1.9, None),
    "gradient": (0.56, -0.8, None),
    "curvature": (0.16, -0.9, None),
    "roughness": (0.078, -2.6, None),
}


@lru_cache(8)
def inputs(normaliser: Normaliser) -> tuple[Input, ...]:
    return chosen(INPUTS, fine_features(normaliser), normaliser, chroma=0.64)


CONFIG = ExpertConfig(
    name="fine",
    inputs=inputs,
    on_cells=False,
    scaling=Scaling(nearby=1.2, within=0.41, overall=0.01, length=0.28, spread_power=0.8, most_inputs=16),
    landmarks=64,
    penalty=4.4e-05,
    sharpness=6.0,
    reliability=Reliability(bias=-0.2, worst=1.3, best=-0.6, image=1.2, classes=0.1),
    labelling_weight=0.43,
    weight=1.6,
    self_training=SelfTraining(landmarks=32, stretch=0.28, strokes=5.0, penalty=1.4e-07, appearance=1.2),
)
