"""The ridge expert reads the finest shapes and no level, so it keeps faint lines on any ground."""

from functools import lru_cache

from treebrush.algorithms.classifier.inputs import Choice, chosen
from treebrush.algorithms.classifier.learning import ExpertConfig, Reliability
from treebrush.algorithms.classifier.metric import Input, Scaling
from treebrush.algorithms.features.catalogue import fine_features
from treebrush.algorithms.features.normalisation import Normaliser

INPUTS: Choice = {
    "band": (0.17, 1.5, (0.0, 1.2)),
    "gradient": (2.6, -1.7, (0.6, 1.2)),
    "curvature": (0.56, -3.8, (0.6, 1.2, 2.4)),
}


@lru_cache(8)
def inputs(normaliser: Normaliser) -> tuple[Input, ...]:
    return chosen(INPUTS, fine_features(normaliser), normaliser, chroma=0.44)


CONFIG = ExpertConfig(
    name="ridge",
    inputs=inputs,
    on_cells=False,
    scaling=Scaling(nearby=2.9, within=0.035, overall=0.01, length=2.5, spread_power=1.8, most_inputs=8),
    landmarks=12,
    penalty=0.49,
    sharpness=26.0,
    reliability=Reliability(bias=2.2, worst=0.9, best=1.8, image=-0.2, classes=0.5),
    labelling_weight=3.8,
    weight=8.8,
    lead=10.0,
)
