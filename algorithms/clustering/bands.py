"""Removes the artefacts of wide filters along strong edges: false thin regions, and thin layers that grew."""

import cv2
import numpy as np

from treebrush.algorithms.clustering.grid import FeatureGrid
from treebrush.algorithms.clustering.interiors import depths
from treebrush.algorithms.clustering.moments import renumbered
from treebrush.algorithms.data.arrays import Array, Floats

DEEPEST_BAND = 45.0  # pixels from a band's middle to its side
WIDEST_SHARE = 0.17  # of the image's side: in a small image, every region is thin
FAMILIAR = 0.4  # a mean squared distance, in a region's own deviations, within which a point could be its own
LEAST_SPREAD = 0.15  # in deviations over the image
FAMILIAR_SHARE = 0.4
REACH = 4.0  # points
SMOOTHING = 1.0

DEEPEST_LAYER = 2 * DEEPEST_BAND  # it has a band on each side
FOREIGN = 12.0  # a mean squared distance beyond which a tone is no wide region's
LEAST_OWN_SHARE = 0.07  # of a thin region, for those tones to be a layer
LEAST_TONE = 1e-6


def without_bands(grid: FeatureGrid, sharp: Floats, labels: Array) -> Array:
    """Remove bands: thin regions whose `sharp` features, which reach a few pixels, are those of wide regions.

    Its points then go to the nearby wide region that they are most like. A thin layer of its own kind stays.
    """
    wide = _wide(grid, labels, DEEPEST_BAND)
    if not 0 < len(wide) <= labels.max():
        return labels
    distances = np.stack([_distances(sharp, sharp[labels == k]) for k in wide], axis=1)
    familiar = np.bincount(labels, distances.min(axis=1) < FAMILIAR) / np.bincount(labels)
    bands = familiar > FAMILIAR_SHARE
    bands[wide] = False
    nearness = grid.blurred((labels[:, None] == wide).astype(np.float32), REACH)
    likeness = grid.blurred((1 / (1 + distances) ** 2).astype(np.float32), SMOOTHING)
    return renumbered(np.where(bands[labels], wide[(likeness * (nearness + 1e-3)).argmax(axis=1)], labels))


def trimmed_layers(grid: FeatureGrid, labels: Array, regions: Array, dots: Array, guide: Floats) -> Array:
    """Return training pixels that give a thin layer its true width, where its intensity is distinct.

    Wide features see such a layer as several times too wide, so each dot in it goes to the nearest tone. `regions`
    (the grid's `labels`, from 1), `dots` and the (h, w, C) `guide` lie on one lattice.
    """
    wide, dots, known = _wide(grid, labels, DEEPEST_LAYER) + 1, dots.copy(), np.isfinite(guide).all(axis=2)
    if len(wide) > labels.max() or not known.any():
        return dots
    tones = guide / (guide[known].std(axis=0).max() + LEAST_TONE)
    grounds = {int(k): members for k in wide if len(members := tones[known & (dots == k)])}
    for thin in np.setdiff1d(np.arange(1, labels.max() + 2), wide):
        inside = known & (regions == thin)
        around = cv2.dilate(inside.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
        beside = [k for k in grounds if k in regions[around]]
        if not beside:
            continue
        points = tones[inside]
        own = np.min([_distances(points, grounds[k]) for k in beside], axis=0) > FOREIGN
        if own.mean() >= LEAST_OWN_SHARE:
            centres = np.array([np.median(each, axis=0) for each in (points[own], *map(grounds.__getitem__, beside))])
            dots[inside] = np.array([thin, *beside])[np.square(points[:, None] - centres).sum(axis=2).argmin(axis=1)]
    return dots


def _wide(grid: FeatureGrid, labels: Array, depth: float) -> Array:
    image = grid.spread(labels + 1).astype(np.uint8)
    deepest = np.array([depths(image, k + 1).max() for k in range(labels.max() + 1)])
    return np.flatnonzero(deepest > min(depth / grid.spacing, WIDEST_SHARE * min(image.shape)))


def _distances(points: Floats, members: Floats) -> Array:
    """Measure the distances by medians, since a wide region has its share of points near the edge too."""
    centre = np.median(members, axis=0)
    spread = 1.5 * np.median(np.abs(members - centre), axis=0) + LEAST_SPREAD
    return np.square((points - centre) / spread).mean(axis=1)
