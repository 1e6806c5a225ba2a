"""Finds which of a set of unlabelled images are worth painting, and which are alike."""

from collections.abc import Sequence

import numpy as np

from treebrush.algorithms.data.arrays import Array, Floats
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.matching.centres import Reduction, reduce
from treebrush.algorithms.matching.descriptors import DescriptorTable
from treebrush.algorithms.matching.options import MatchOptions
from treebrush.algorithms.matching.thumbnails import GreyScale, Thumbnail

# In micrographs and tiles it matters what an image holds, not where, so the whole image is one fragment.
ANYWHERE = MatchOptions(grid=1)
HANDFUL = 5
MOST_CLUSTERED = 500  # a larger collection's centres are sought among this many, the most varied
BISECTIONS = 12
LEAST_THRESHOLD = 0.02  # images nearer than this are alike, and one of them is enough to paint


class Collection:
    """A set of images to compare. Each is named by its index in `thumbnails`."""

    def __init__(self, thumbnails: Sequence[Thumbnail], options: MatchOptions = ANYWHERE) -> None:
        self._count = len(thumbnails)
        if self._count:
            self._images = DescriptorTable.of(thumbnails, GreyScale.fit(thumbnails), options)
            self._own = np.array([self._one(at).to(self._one(at))[0, 0] for at in range(self._count)])

    def similar(self, image: int) -> list[int]:
        """Return all the images, from the most like this one to the least; it comes first itself."""
        if image not in range(-self._count, self._count):
            raise InputError(f"There is no image {image} among these {self._count}. They are counted from 0.")
        image = int(image) % self._count
        distances = self._distances(image)
        distances[image] = -1
        return np.argsort(distances, kind="stable").tolist()

    def centres(self, most: int = HANDFUL) -> list[int]:
        """Return up to `most` information centres, the one that stands for the most images first."""
        return [group[0] for group in self.groups(most)]

    def groups(self, most: int = HANDFUL) -> list[list[int]]:
        """Return each centre followed by the images that it stands for, the largest group first."""
        if not self._count or most < 1:
            return []
        sample = self._varied()
        table = np.stack([self._distances(image)[sample] for image in sample])
        centres = sample[_finest_reduction(table, most).centres]
        distances = np.stack([self._distances(centre) for centre in centres])
        distances[np.arange(len(centres)), centres] = -1
        nearest, order = distances.argmin(axis=0), np.argsort(distances.min(axis=0), kind="stable")
        return sorted((order[nearest[order] == k].tolist() for k in range(len(centres))), key=len, reverse=True)

    def _one(self, image: int) -> DescriptorTable:
        return self._images[image : image + 1]

    def _distances(self, image: int) -> Floats:
        """Return the mean of ρ both ways, less each image's ρ to itself: symmetric, and 0 for a copy."""
        one = self._one(image)
        both = one.to(self._images)[0] + self._images.to(one)[:, 0]
        return np.maximum(0, (both - self._own - self._own[image]) / 2)

    def _varied(self) -> Array:
        """Choose images by farthest-point sampling, so that a rare kind is not left out."""
        if self._count <= MOST_CLUSTERED:
            return np.arange(self._count)
        chosen, nearest = [0], np.full(self._count, np.inf)
        while len(chosen) < MOST_CLUSTERED:
            nearest = np.minimum(nearest, self._distances(chosen[-1]))
            nearest[chosen[-1]] = -1
            chosen.append(int(nearest.argmax()))
        return np.sort(chosen)


def _finest_reduction(table: Floats, most: int) -> Reduction:
    """Find by bisection the least ρ0 that leaves at most this many clusters."""
    low, high = LEAST_THRESHOLD, float(table.max()) + 2 * LEAST_THRESHOLD
    best = reduce(table, high, len(table))
    for _ in range(BISECTIONS):
        middle = (low * high) ** 0.5
        reduction = reduce(table, middle, len(table))
        if len(reduction.centres) <= most:
            best, high = reduction, middle
        else:
            low = middle
    return best
