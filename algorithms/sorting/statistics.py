"""The features' means, deviations and covariance over a sample of all the objects, clicked or not."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from treebrush.algorithms.data.arrays import Array, Floats
from treebrush.algorithms.sorting.catalogue import FIRST_INTENSITY, Family, families
from treebrush.algorithms.sorting.described import ObjectFeatures
from treebrush.algorithms.sorting.selection import Expansion
from treebrush.algorithms.sorting.sorter import centred

SAMPLE_OBJECTS = 512  # the most objects, specks aside, from which the deviations and the covariance are taken

# Specks have no shape or texture to speak of, yet may be the most numerous, so the sample takes only a few.
SPECK = 16  # pixels
SPECKS_PER_OBJECT = 1 / 16
FEWEST_OBJECTS = 8  # with fewer than this, the specks are what is being sorted

# Floors for the deviations, so that the rounding errors of a constant feature stay small.
LEAST_DEVIATION = 1e-3  # of a logarithm
LEAST_RELATIVE_DEVIATION = 1e-6  # of an intensity

# The few sizes, and the few intensities, count as this many features, or the triple features would drown them.
PLAIN_FAMILY_WORTH = 256


class FeatureStatistics:
    def __init__(self, images: Sequence[ObjectFeatures]) -> None:
        self._values = _sample(images)
        known = np.maximum(1, np.count_nonzero(~np.isnan(self._values), axis=0))
        self.centres = np.nansum(self._values, axis=0, dtype=np.float64) / known
        least = np.full(len(known), LEAST_DEVIATION)
        levels = np.abs(self.centres[FIRST_INTENSITY:])
        least[FIRST_INTENSITY:] = LEAST_RELATIVE_DEVIATION * np.where(levels > 0, levels, levels.max(initial=0) or 1)
        self.deviations = np.maximum(least, np.sqrt(np.square(centred(self._values, self.centres)).sum(axis=0) / known))

        family_of = families(np.arange(len(known)))
        plain_worth = np.sqrt(np.maximum(1, PLAIN_FAMILY_WORTH / np.bincount(family_of)[family_of]))
        self.worth = np.where(family_of >= Family.SIZE, plain_worth, 1)

    def standardise(self, values: Floats) -> Array:
        return centred(values, self.centres) / self.deviations

    @cached_property
    def expansion(self) -> Expansion:
        return Expansion.of(self.standardise(self._values) * self.worth)


def _sample(images: Sequence[ObjectFeatures]) -> Floats:
    """Return the features of objects taken at even steps through their order by size."""
    pixels = np.concatenate([image.specimens.measurements.objects.pixels[image.specimens.rows] for image in images])
    specks, objects = np.split(np.argsort(pixels, kind="stable"), [np.count_nonzero(pixels < SPECK)])
    objects = _spread(objects, SAMPLE_OBJECTS)
    specks = _spread(
        specks, SAMPLE_OBJECTS if len(objects) < FEWEST_OBJECTS else math.ceil(len(objects) * SPECKS_PER_OBJECT)
    )
    chosen = np.zeros(len(pixels), bool)
    chosen[specks] = chosen[objects] = True
    parts = np.split(chosen, np.cumsum([len(image.values) for image in images])[:-1])
    return np.vstack([image.values[part] for image, part in zip(images, parts, strict=True)])


def _spread(items: Array, most: int) -> Array:
    return items[np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)]
