"""Suggests classes for an image, choosing between wide regions and scattered tones."""

import math
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import ArrayLike

from treebrush.algorithms.clustering import METHODS
from treebrush.algorithms.clustering.bands import without_bands
from treebrush.algorithms.clustering.colour import cluster_colours
from treebrush.algorithms.clustering.grid import FeatureGrid
from treebrush.algorithms.clustering.regions import Regions
from treebrush.algorithms.clustering.result import Clustering
from treebrush.algorithms.clustering.sharpening import sharpened
from treebrush.algorithms.clustering.tones import Tones
from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.settings import Settings
from treebrush.algorithms.features import catalogue
from treebrush.algorithms.features.stack import FeatureStack
from treebrush.algorithms.segmenter import Segmenter, checked_image

MOST_PIXELS = 1 << 23  # a larger image is thinned
LEAST_SIDE = 48  # pixels; a narrower image has no room for regions
LEAST_POINTS = 256  # of the grid, with data

# The strength that regions need: as a rule; if the tones have a valley or the regions are many; if both.
STRENGTHS = 0.27, 0.35, 0.43
FEW_REGIONS = 8

PLAIN_SEPARATION = 3.0  # tones this far apart are the classes, unless the commonest holds several textures
LEAST_GROUND = 0.3  # of the image; a commonest tone with less room than this is not searched for textures
RIM, RIM_PIXELS = 2, 24  # around other tones, the points of the grid and the pixels whose features they reach

# The features that reach only a few pixels.
SHARP = ("intensity", 0.0), ("gradient", 0.6), ("gradient", 1.2), ("roughness", 0.6)


def thinning(shape: tuple[int, ...]) -> int:
    """Return the step at which an image of this shape is clustered."""
    return math.ceil(math.sqrt(shape[0] * shape[1] / MOST_PIXELS))


def suggest_classes(
    image: ArrayLike,
    method: str = "auto",
    *,
    rgb: bool | None = None,
    channels: tuple[int, ...] | None = None,
    segmenter: Segmenter | None = None,
) -> Clustering:
    """Cluster an image, given as for `Segmenter`, by one of `METHODS`. Inside `cancellable`, it can be called off.

    `segmenter` is this image's own, if there is one: its features are then not computed again.
    """
    if method not in METHODS:
        raise InputError(f"The method must be one of {', '.join(METHODS)}, not {method!r}.")
    pixels, settings = checked_image(image), Settings(channels=channels)
    if (step := thinning(pixels.shape)) > 1:
        thinned = suggest_classes(pixels[::step, ::step], method, rgb=rgb, channels=channels)
        return thinned.enlarged((pixels.shape[0], pixels.shape[1]), step)
    if settings.channels and max(settings.channels) >= pixels.shape[2]:
        raise InputError(f"The image has only channels 0 to {pixels.shape[2] - 1}, not {max(settings.channels)}.")
    chosen = bands_with_data(pixels[..., settings.channels] if settings.channels else pixels)
    if method == "colour":
        return cluster_colours(chosen)
    segmenter = segmenter or Segmenter(pixels, rgb=rgb)
    stack = segmenter.features(settings)
    if stack.region.shape != pixels.shape[:2]:
        raise InputError("The segmenter was made for another image. Pass this image's own, or none.")
    grid = FeatureGrid.over(stack)
    roomy = min(pixels.shape[:2]) >= LEAST_SIDE and np.count_nonzero(grid.known) >= LEAST_POINTS
    tones = None if method == "regions" and roomy else Tones.of(stack)
    if tones and (method == "tones" or not roomy or _plain(tones, stack, grid)):
        return tones.clustering(stack)
    features = grid.features(stack)
    regions = Regions.of(grid, features)
    sharp = [(name, scale) in SHARP for name, scale, _ in catalogue.context_features(stack.normaliser)]
    regions = replace(regions, classes=without_bands(grid, features[:, sharp], regions.classes))
    if tones and not _convincing(regions, tones):
        return tones.clustering(stack)
    return sharpened(regions, segmenter, settings)


def bands_with_data(pixels: Array) -> Array:
    """Drop the empty channels of an (H, W, C) image, which would otherwise blank all of it."""
    if pixels.dtype.kind != "f" or (known := np.isfinite(pixels)).all():
        return pixels
    bands = known.any(axis=(0, 1))
    if not bands.any() or not known[..., bands].all(axis=2).any():
        raise InputError("The image has no pixel with data, so there is nothing to cluster. Choose another.")
    return pixels[..., bands]


def _convincing(regions: Regions, tones: Tones) -> bool:
    count = int(regions.classes.max()) + 1
    return count > 1 and regions.strength >= STRENGTHS[(tones.separation > 0) + (count > FEW_REGIONS)]


def _plain(tones: Tones, stack: FeatureStack, grid: FeatureGrid) -> bool:
    """Tell whether the image consists of a few distinct intensities, and no more."""
    if tones.separation < PLAIN_SEPARATION:
        return False
    others = np.ones(tones.known.shape, np.float32)
    others[tones.known] = tones.labels != np.bincount(tones.labels).argmax()
    touched = cv2.resize(others, grid.known.shape[::-1], interpolation=cv2.INTER_AREA) > 0.1
    side = 2 * round(RIM + RIM_PIXELS / grid.spacing) + 1
    inner = replace(grid, known=cv2.dilate(touched.view(np.uint8), np.ones((side, side), np.uint8)) == 0)
    if inner.known.mean() < LEAST_GROUND:
        return True
    features = catalogue.context_features(stack.normaliser)
    textures = [feature.name not in ("intensity", *catalogue.EXTREMES, *catalogue.SLOPES) for feature in features]
    return Regions.of(inner, inner.features(stack)[:, textures]).strength * inner.known.mean() < STRENGTHS[0]
