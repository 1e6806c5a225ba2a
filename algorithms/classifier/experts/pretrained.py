"""The pretrained expert reads the leading components of DINOv2's tokens. It knows objects and materials."""

from functools import lru_cache

from treebrush.algorithms.classifier.learning import ExpertConfig, Reliability, SelfTraining
from treebrush.algorithms.classifier.metric import NONE, Input, Scaling
from treebrush.algorithms.features.catalogue import context_features
from treebrush.algorithms.features.normalisation import Normaliser

RANK_POWER = -1.3  # how a component's importance changes with its rank


@lru_cache(8)
def inputs(normaliser: Normaliser) -> tuple[Input, ...]:
    deep = ((index, each) for index, each in enumerate(context_features(normaliser)) if each.name == "deep")
    return tuple(Input(index, NONE, (1 + feature.channel) ** RANK_POWER) for index, feature in deep)


CONFIG = ExpertConfig(
    name="pretrained",
    inputs=inputs,
    on_cells=True,
    scaling=Scaling(nearby=0.12, within=0.62, overall=1.0, length=2.9, spread_power=0.2, most_inputs=32),
    landmarks=64,
    penalty=0.0007,
    sharpness=6.0,
    reliability=Reliability(bias=0.0, worst=0.4, best=-0.1, image=1.6, classes=0.3),
    labelling_weight=1.0,
    weight=3.1,
    self_training=SelfTraining(landmarks=80, stretch=0.42, strokes=0.039, penalty=0.00041, appearance=3.0),
)
