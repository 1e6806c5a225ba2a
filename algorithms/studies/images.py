"""Seeded model images: three noise textures in regions of known class."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter

from treebrush.algorithms.data.arrays import Array, Floats

CLASSES = 3
SIDE = 201

# The blur, in pixels, of the noise that shapes the regions. Fixed so that weights only makes the thesis's 2.1% errors.
REGION_SIZE = 9.7

# How far each texture's mean colour lies from the others' centre, in noise deviations. It gives about 31% errors.
TEXTURE_CONTRAST = 0.97

UNSUITABLE_KINDS = ("tiny regions", "thin regions")
TINY_REGION_SIZE = 1.5
THIN_REGION_WIDTH = 2


@dataclass(frozen=True, eq=False)
class ModelImage:
    truth: Array  # (H, W) uint8, classes from 0
    colours: Floats  # (H, W, 2)
    posteriors: Floats  # (H, m, W), from independent training

    @property
    def independent_error(self) -> float:
        return self.error_of(self.posteriors.argmax(axis=1))

    def error_of(self, labels: Array) -> float:
        """Return the share of wrong labels, in per cent."""
        return 100 * np.count_nonzero(labels != self.truth) / self.truth.size


def model_image(seed: int, side: int = SIDE, region_size: float = REGION_SIZE) -> ModelImage:
    random = np.random.default_rng(seed)
    return _textured(_regions(random, side, region_size), random)


def unsuitable_image(kind: str, seed: int, side: int = SIDE) -> ModelImage:
    """Draw one of `UNSUITABLE_KINDS`, in which a pixel's neighbours often are of another class."""
    if kind == "tiny regions":
        return model_image(seed, side, TINY_REGION_SIZE)
    random = np.random.default_rng(seed)
    y, x = np.indices((side, side))
    angle = random.uniform(0, np.pi)
    stripes = (x * np.cos(angle) + y * np.sin(angle)) // THIN_REGION_WIDTH % CLASSES
    return _textured(stripes.astype(np.uint8), random)


def _regions(random: np.random.Generator, side: int, size: float) -> Array:
    """Give each class the pixels where its own blurred noise is highest."""
    fields = gaussian_filter(random.standard_normal((CLASSES, side, side)), (0, size, size), mode="wrap")
    return (fields - fields.mean(axis=(1, 2), keepdims=True)).argmax(axis=0).astype(np.uint8)


def _textured(truth: Array, random: np.random.Generator) -> ModelImage:
    """Fill the regions with Gaussian colours, then fit one Gaussian to each class, with equal priors."""
    angles = 2 * np.pi * truth / CLASSES
    colours = TEXTURE_CONTRAST * np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    colours += random.standard_normal(colours.shape)
    means = np.stack([colours[truth == k].mean(axis=0) for k in range(CLASSES)])
    distances = np.square(colours[:, None] - means[None, :, None]).sum(axis=-1)
    densities = np.exp(-distances / (2 * np.var(colours - means[truth])))
    posteriors = densities / densities.sum(axis=1, keepdims=True)
    return ModelImage(truth, colours.astype(np.float32), posteriors.astype(np.float32))
