"""The ridge expert reads the finest shapes and no level, so it keeps faint lines on any ground."""

from functools import lru_cache

from treebrush.algorithms.classifier.inputs import Choice, chosen
from treebrush.algorithms.classifier.learning import ExpertConfig, Reliability
from treebrush.algorithms.classifier.metric import Input, Scaling
from treebrush.algorithms.features.catalogue import fine_features
from treebrush.algorithms.features.normalisation import Normaliser

INPUTS: Choice = {
    "band": (0.33, 0.9, (0.0, 1.2)),
    "gradient": (2.2, -1.2, (0.6, 1.2)),
    "curvature": (0.65, -4.0, (0.6, 1.2, 2.4)),
}


@lru_cache(8)
def inputs(normaliser: Normaliser) -> tuple[Input, ...]:
    return chosen(INPUTS, fine_features(normaliser), normaliser, chroma=1.1)


CONFIG = ExpertConfig(
    name="ridge",
    inputs=inputs,
    on_cells=False,
    scaling=Scaling(nearby=2.4, within=0.14, overall=0.01, length=2.7, spread_power=2.2, most_inputs=8),
    landmarks=16,
    penalty=0.43,
    sharpness=17.0,
    reliability=Reliability(bias=2.4, worst=0.3, best=1.3, image=0.0, classes=0.0),
    labelling_weight=2.6,
    weight=12.0,
    doubt=0.00011,
)
