"""Keeps the channels that mark a class, where the principal components of many unrelated ones would lose them."""

from dataclasses import replace

import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.features.focus import Painted, gaps, intensities_of, with_data
from treebrush.algorithms.features.normalisation import MOST_COMPONENTS, MOST_PLAIN_CHANNELS, Normaliser

# A marker puts two classes this many deviations apart, and this many times further than all the channels together do.
LEAST_GAP, LEAST_GAIN = 1.0, 1.3


def may_lose_markers(normaliser: Normaliser) -> bool:
    return len(normaliser.channels) > MOST_COMPONENTS


def markers(normaliser: Normaliser, painted: Painted) -> tuple[int, ...]:
    """The best few, as ascending places among the normaliser's channels."""
    classes = [own for pixels in painted.values() if len(own := with_data(pixels, normaliser))]
    if len(classes) < 2:
        return ()
    own = gaps([pixels[:, normaliser.channels].T.astype(np.float64) for pixels in classes])
    kept = np.linalg.norm(gaps([intensities_of(pixels, normaliser) for pixels in classes]), axis=1, keepdims=True)
    gains = (own / np.maximum(LEAST_GAP, LEAST_GAIN * kept)).max(axis=0)
    return tuple(sorted(at for at in np.argsort(-gains, kind="stable")[:MOST_PLAIN_CHANNELS].tolist() if gains[at] > 1))


def with_markers(normaliser: Normaliser, places: tuple[int, ...], pixels: Array) -> Normaliser:
    """They become the first channels, in place of the last components. The (n, C) `pixels` give their spread."""
    if normaliser.squeeze:
        pixels = pixels[~normaliser.squeeze.out_of_focus(intensities_of(pixels, normaliser).T[None])[0]]
    alone = replace(normaliser, channels=tuple(normaliser.channels[at] for at in places)).refitted(pixels)
    mixing = np.zeros((len(normaliser.channels), len(places)))
    mixing[list(places)] = alone.mixing
    return replace(normaliser, mixing=np.hstack([mixing, normaliser.mixing[:, : -len(places)]]))
