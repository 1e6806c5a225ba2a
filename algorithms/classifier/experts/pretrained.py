"""The pretrained expert reads the leading components of DINOv2's tokens. It knows objects and materials."""

from functools import lru_cache

from treebrush.algorithms.classifier.learning import ExpertConfig, Reliability, SelfTraining
from treebrush.algorithms.classifier.metric import NONE, Input, Scaling
from treebrush.algorithms.features.catalogue import context_features
from treebrush.algorithms.features.normalisation import Normaliser

RANK_POWER = -1.5  # how a component's importance changes with its rank


@lru_cache(8)
def inputs(normaliser: Normaliser) -> tuple[Input, ...]:
    deep = ((index, each) for index, each in enumerate(context_features(normaliser)) if each.name == "deep")
    return tuple(Input(index, NONE, (1 + feature.channel) ** RANK_POWER) for index, feature in deep)


CONFIG = ExpertConfig(
    name="pretrained",
    inputs=inputs,
    on_cells=True,
    scaling=Scaling(nearby=0.11, within=0.81, overall=1.0, length=2.1, spread_power=0.4, most_inputs=32),
    landmarks=64,
    penalty=0.0013,
    sharpness=6.0,
    reliability=Reliability(bias=-0.2, worst=-0.1, best=0.0, image=0.9, classes=0.5),
    labelling_weight=0.41,
    weight=1.2,
    self_training=SelfTraining(landmarks=80, stretch=0.47, strokes=0.079, penalty=0.00032, appearance=3.6),
)
