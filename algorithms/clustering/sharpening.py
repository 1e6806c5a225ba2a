"""Takes the grid's regions to the pixel: the experts learn from their interiors, and the Markov field decides."""

import math

import cv2
import numpy as np

from treebrush.algorithms.clustering.bands import trimmed_layers
from treebrush.algorithms.clustering.interiors import depths
from treebrush.algorithms.clustering.merging import merge
from treebrush.algorithms.clustering.moments import renumbered
from treebrush.algorithms.clustering.regions import Regions, merge_costs
from treebrush.algorithms.clustering.result import Clustering
from treebrush.algorithms.data.arrays import Array, Floats
from treebrush.algorithms.data.settings import Settings
from treebrush.algorithms.segmenter import Segmenter

MARGIN = 3.5  # points of the grid next to a boundary, which teach nothing
DOTS = 96  # a side: the lattice of pixels that teach
FINER = 4  # a class is cut into parts on a grid this much finer than the regions'
LEAST_PART = 12  # points


def sharpened(regions: Regions, segmenter: Segmenter, settings: Settings) -> Clustering:
    """Refine the regions to the pixel. The leaves are parts of the new classes, so the suggested count gives those."""
    grid, guide = regions.grid, segmenter.features(settings).edges.guide
    shape = guide.shape
    classes = segmenter.segment(_dots(regions, guide.pixels), settings).mask
    labels, owners = _parts(regions)
    leaves = np.zeros(shape, np.uint8)
    for owner in range(owners.max() + 1):
        own = np.flatnonzero(owners == owner)
        nearest = _nearest_part(grid.spread(labels + 1).astype(np.uint8), own + 1)
        np.copyto(leaves, _resized(nearest, shape), where=classes == owner + 1)

    # A part, or on the edge of missing data a whole class, may have kept no pixel: its points join another's.
    held = np.bincount(leaves.ravel(), minlength=len(owners) + 1)[1:] > 0
    numbers = np.maximum(0, np.cumsum(held) - 1)
    owners = renumbered(owners[held])
    tree = merge(len(owners), merge_costs(grid, regions.points, numbers[labels]), owners)
    return Clustering.of("regions", np.array([0, *numbers + 1], np.uint8).take(leaves), tree, int(owners.max()) + 1)


def _dots(regions: Regions, guide: Floats) -> Array:
    """Return strokes of single pixels, spread over each class's interior."""
    classes, shape = regions.grid.spread(regions.classes + 1).astype(np.uint8), guide.shape[:2]
    interiors = np.zeros_like(classes)
    for number in range(1, classes.max() + 1):
        depth = depths(classes, number)
        interiors[depth >= min(MARGIN, np.quantile(depth[depth > 0], 0.5, method="lower"))] = number
    step, dots = max(1, round(math.sqrt(math.prod(shape)) / DOTS)), np.zeros(shape, np.uint8)
    lattice = tuple(slice(min(step // 2, side - 1), None, step) for side in shape)
    whole, inner = (_resized(each, dots[lattice].shape) for each in (classes, interiors))
    dots[lattice] = trimmed_layers(regions.grid, regions.classes, whole, inner, guide[lattice])
    return dots


def _parts(regions: Regions) -> tuple[Array, Array]:
    """Return each point's part, and each part's class. A sliver joins its class's largest part."""
    count = regions.parts.max() + 1
    overlaps = np.bincount(regions.classes * count + regions.parts, minlength=(regions.classes.max() + 1) * count)
    overlaps = overlaps.reshape(-1, count)
    kept = (overlaps >= LEAST_PART) & (overlaps == overlaps.max(axis=0))
    parts = np.where(kept[regions.classes, regions.parts], regions.parts, overlaps.argmax(axis=1)[regions.classes])
    codes, labels = np.unique(regions.classes * count + parts, return_inverse=True)
    return labels, codes // count


def _nearest_part(parts: Array, numbers: Array) -> Array:
    """Return for each point of a finer grid which of these parts it lies in, or nearest to."""

    def remoteness(number: int) -> Array:
        signed = depths((parts != number).view(np.uint8), 1) - depths(parts, number).clip(0, len(parts))
        return cv2.resize(cv2.GaussianBlur(signed, (0, 0), 1), None, fx=FINER, fy=FINER)

    return numbers.astype(np.uint8)[np.argmin([remoteness(number) for number in numbers], axis=0)]


def _resized(labels: Array, shape: tuple[int, ...]) -> Array:
    return cv2.resize(labels, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
