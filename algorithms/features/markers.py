"""Keeps the channels that mark a class, where the principal components of many unrelated ones would lose them."""

from dataclasses import replace

import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.features.colouring import MOST_COMPONENTS, MOST_PLAIN_CHANNELS, Colouring
from treebrush.algorithms.features.focus import Painted, gaps, tones_of, with_data

# A marker puts two classes this many deviations apart, and this many times further than all the planes together do.
LEAST_GAP, LEAST_GAIN = 1.0, 1.3


def may_lose_markers(colouring: Colouring) -> bool:
    return len(colouring.channels) > MOST_COMPONENTS


def markers(colouring: Colouring, painted: Painted) -> tuple[int, ...]:
    """The best few, as ascending places among the colouring's channels."""
    classes = [own for pixels in painted.values() if len(own := with_data(pixels, colouring))]
    if len(classes) < 2:
        return ()
    own = gaps([pixels[:, colouring.channels].T.astype(np.float64) for pixels in classes])
    kept = np.linalg.norm(gaps([tones_of(pixels, colouring) for pixels in classes]), axis=1, keepdims=True)
    gains = (own / np.maximum(LEAST_GAP, LEAST_GAIN * kept)).max(axis=0)
    return tuple(sorted(at for at in np.argsort(-gains, kind="stable")[:MOST_PLAIN_CHANNELS].tolist() if gains[at] > 1))


def with_markers(colouring: Colouring, places: tuple[int, ...], pixels: Array) -> Colouring:
    """They become the first planes, in place of the last components. The (n, C) `pixels` give their spread."""
    if colouring.squeeze:
        pixels = pixels[~colouring.squeeze.out_of_focus(tones_of(pixels, colouring).T[None])[0]]
    alone = replace(colouring, channels=tuple(colouring.channels[at] for at in places)).refitted(pixels)
    mixing = np.zeros((len(colouring.channels), len(places)))
    mixing[list(places)] = alone.mixing
    return replace(colouring, mixing=np.hstack([mixing, colouring.mixing[:, : -len(places)]]))
