"""The intensity expert reads nearly raw pixels. Where they suffice, nothing finds flat phases and dots better."""

from functools import lru_cache

from treebrush.algorithms.classifier.inputs import Choice, chosen
from treebrush.algorithms.classifier.learning import ExpertConfig, Reliability
from treebrush.algorithms.classifier.metric import Input, Scaling
from treebrush.algorithms.features.catalogue import fine_features
from treebrush.algorithms.features.normalisation import Normaliser

INPUTS: Choice = {
    "level": (0.81, -5.7, (0.0, 1.2, 2.4)),
}


@lru_cache(8)
def inputs(normaliser: Normaliser) -> tuple[Input, ...]:
    return chosen(INPUTS, fine_features(normaliser), normaliser, chroma=2.3)


CONFIG = ExpertConfig(
    name="intensity",
    inputs=inputs,
    on_cells=False,
    scaling=Scaling(
        nearby=0.0,
        within=0.82,
        overall=0.002,
        length=0.66,
        spread_power=0.8,
        most_inputs=16,
        cap=13.0,
        shrinkage=0.0023,
    ),
    landmarks=24,
    penalty=0.014,
    sharpness=7.3,
    reliability=Reliability(bias=-1.2, worst=2.4, best=0.8, image=0.8, classes=1.2),
    labelling_weight=2.9,
    weight=3.4,
    doubt=0.00028,
    drops_rims=True,
    rarity=1.0,
)
