"""The kinds of input that experts choose from, each derived from the catalogue's features."""

from collections.abc import Iterator, Mapping, Sequence

from treebrush.algorithms.classifier.metric import NONE, Input
from treebrush.algorithms.features import catalogue
from treebrush.algorithms.features.catalogue import Feature
from treebrush.algorithms.features.normalisation import Normaliser

# Intensities are also read as the bands between two scales, so that local contrast outlives a change of light.
BANDS = {0.0: 1.2, 1.2: 2.4, 4.8: 2.4, 8.0: 4.8, 16.0: 8.0}
USUAL_SCALE, LEAST_SCALE = 2.4, 0.6
KINDS = {
    "intensity": "level",
    "upper curvature": "curvature",
    "lower curvature": "curvature",
    "cos 2": "direction",
    "sin 2": "direction",
    **dict.fromkeys(catalogue.SLOPES, "slope"),
}

# For each kind: its importance at USUAL_SCALE, the power of the scale by which that changes, and the scales to read.
Choice = Mapping[str, tuple[float, float, Sequence[float] | None]]


def chosen(choice: Choice, features: Sequence[Feature], normaliser: Normaliser, chroma: float) -> tuple[Input, ...]:
    """Return the chosen inputs. In a colour picture, those of the two chroma channels count `chroma` times."""
    places, inputs = {feature: index for index, feature in enumerate(features)}, []
    for feature in features:
        for kind, less in _readings(feature):
            importance, power, scales = choice.get(kind, (0, 0, ()))
            if scales is None or feature.scale in scales:
                importance *= (max(feature.scale, LEAST_SCALE) / USUAL_SCALE) ** power
                importance *= chroma if normaliser.white and feature.channel else 1
                inputs.append(Input(places[feature], places[less] if less else NONE, importance, feature.scale))
    return tuple(inputs)


def _readings(feature: Feature) -> Iterator[tuple[str, Feature | None]]:
    """Yield each kind that a feature can be read as, with the feature that is then subtracted from it."""
    if feature.name in catalogue.EXTREMES:
        yield "extreme", feature._replace(name="intensity")
    elif feature.name in catalogue.ENERGIES[1:]:
        yield "energy ratio", feature._replace(name=catalogue.ENERGIES[0])  # both are logarithms
    else:
        yield KINDS.get(feature.name, feature.name), None
    if feature.name == "intensity" and feature.scale in BANDS:
        yield "band", feature._replace(scale=BANDS[feature.scale])
