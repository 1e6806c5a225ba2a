"""The intensity expert reads nearly raw pixels. Where they suffice, nothing finds flat phases and dots better."""

from functools import lru_cache

from treebrush.algorithms.classifier.inputs import Choice, chosen
from treebrush.algorithms.classifier.learning import ExpertConfig, Reliability
from treebrush.algorithms.classifier.metric import Input, Scaling
from treebrush.algorithms.features.catalogue import fine_features
from treebrush.algorithms.features.normalisation import Normaliser

INPUTS: Choice = {
    "level": (0.86, -5.7, (0.0, 1.2, 2.4)),
}


@lru_cache(8)
def inputs(normaliser: Normaliser) -> tuple[Input, ...]:
    return chosen(INPUTS, fine_features(normaliser), normaliser, chroma=1.4)


CONFIG = ExpertConfig(
    name="intensity",
    inputs=inputs,
    on_cells=False,
    scaling=Scaling(
        nearby=0.0, within=1.5, overall=0.002, length=0.66, spread_power=0.7, most_inputs=16, cap=3.3, shrinkage=0.0017
    ),
    landmarks=16,
    penalty=0.003,
    sharpness=7.0,
    reliability=Reliability(bias=-0.9, worst=2.0, best=0.8, image=0.8, classes=1.5),
    labelling_weight=1.6,
    weight=3.8,
    lead=9.2,
    drops_rims=True,
    least_density=0.02,
)
