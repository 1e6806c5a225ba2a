"""One image's objects with all their features, kept up to date while the user paints."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from treebrush.algorithms.data.arrays import Array, Floats
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.objects.measuring import Measurements
from treebrush.algorithms.sorting.features import compute_features
from treebrush.algorithms.sorting.specimens import Specimens

MOST_OBJECTS = 100_000  # each holds 13 kB of features; a trained sorter has no such limit
MOST_KIND = 2**31 - 1


class Example(NamedTuple):
    """A clicked pixel with its kind. It stands for whichever object has that pixel now, so it outlives the mask."""

    row: int
    column: int
    kind: int  # from 1


Clicks = Iterable[tuple[int, int, int]]


@dataclass(frozen=True, eq=False)
class ObjectFeatures:
    specimens: Specimens
    values: Floats  # (specimens, features)

    def resolve(self, examples: Clicks) -> tuple[dict[int, int], list[Example]]:
        """Return each clicked specimen's kind, by its latest click, and the clicks that hit no specimen."""
        kinds, missed = {}, []
        for example in map(_checked, examples):
            specimen = self.specimens.at(int(example.row // 1), int(example.column // 1))
            if specimen is None:
                missed.append(example)
            else:
                kinds[specimen] = int(example.kind)
        return kinds, missed


def _checked(click: tuple[int, int, int]) -> Example:
    numbers = np.asarray(click)
    if numbers.shape != (3,) or numbers.dtype.kind not in "iuf" or not np.isfinite(numbers).all():
        raise InputError(f"An example is a row, a column and a kind, not {click!r}. Give each image a list of those.")
    example = Example._make(click)
    if not 1 <= example.kind <= MOST_KIND or example.kind % 1:
        raise InputError(f"An example's kind must be a whole number from 1 to {MOST_KIND}, not {example.kind}.")
    return example


class Describer:
    """Computes the features of one image's objects, and after a change of the mask only those of new objects."""

    def __init__(self, image: Array | None = None, pixel_size: float = 1.0) -> None:
        """`pixel_size` is the size of this image's pixels, as a multiple of the first training image's."""
        self._image = image
        self._pixel_size = pixel_size
        self._latest: ObjectFeatures | None = None

    def describe(self, measurements: Measurements, classes: Collection[int] | None = None) -> ObjectFeatures:
        """Describe the objects of these classes, or of all. If this is cancelled, what was known stays known."""
        specimens = Specimens.of(measurements, self._image, classes, self._pixel_size)
        if len(specimens) > MOST_OBJECTS:
            raise InputError(
                f"There are {len(specimens):,} objects, but examples can be picked among at most {MOST_OBJECTS:,}. "
                "Remove the specks, or pick the examples in a smaller region."
            )
        latest, earlier = self._latest, np.full(len(specimens), -1)
        if latest and np.array_equal(latest.specimens.pixel, specimens.pixel):
            index_of = {key: index for index, key in enumerate(latest.specimens.fingerprints.tolist())}
            earlier[:] = [index_of.get(key, -1) for key in specimens.fingerprints.tolist()]
        new = np.flatnonzero(earlier < 0)
        if latest is None or len(new) == len(specimens):
            values = compute_features(specimens)
        else:
            values = latest.values[earlier]
            values[new] = compute_features(specimens, members=new)
        self._latest = ObjectFeatures(specimens, values)
        return self._latest
