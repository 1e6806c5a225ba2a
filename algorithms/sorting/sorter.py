"""A trained sorter: plain arrays and numbers that give any image's objects their kinds."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from treebrush.algorithms.compute.threads import check_cancelled, spans
from treebrush.algorithms.data.arrays import Array, Floats
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.objects.measuring import Measurements
from treebrush.algorithms.sorting.catalogue import VERSION, Family, families, feature_count
from treebrush.algorithms.sorting.described import MOST_KIND, ObjectFeatures
from treebrush.algorithms.sorting.features import compute_features
from treebrush.algorithms.sorting.specimens import Specimens

OBJECTS_AT_ONCE = 2048  # whose features are held in memory
SCORED_AT_ONCE = 64  # few enough to stay in the processor's cache
MOST_CHANNELS = 1 << 20
LARGEST_NUMBER = 1e100  # in a saved sorter; sums of products of such numbers cannot overflow

# Each array's kinds of dtype and its number of axes.
_ARRAYS = {"features": ("iu", 1), "centres": ("f", 1), "weights": ("f", 2), "offsets": ("f", 1), "kinds": ("iu", 1)}


@dataclass(frozen=True, eq=False)
class Sorter:
    """A nearest-neighbour classifier: it gives each object the kind of its nearest example.

    Scaling, selection and distance are all linear, so they fold into one score for each of the E examples:
    `(values - centres) @ weights + offsets`, which is highest for the nearest.
    """

    classes: tuple[int, ...] | None  # the segmentation classes whose objects it sorts; None for all
    channels: int  # of the images that it learnt from
    features: Array  # (F,) the numbers of those that it needs, ascending
    centres: Array  # (F,)
    weights: Array  # (F, E)
    offsets: Array  # (E,)
    kinds: Array  # (E,)

    @property
    def needs_image(self) -> bool:
        return not np.isin(families(self.features), (Family.SHAPE, Family.SIZE)).all()

    def apply(self, measurements: Measurements, image: Array | None = None, pixel_size: float = 1.0) -> Array:
        """Return the kind of each row of the object table, 0 if its class is not sorted. It computes only `features`.

        `pixel_size` is this image's as a multiple of the training images': 2 at half the magnification.
        """
        specimens = Specimens.of(measurements, image if self.needs_image else None, self.classes, pixel_size)
        self._check_channels(specimens)
        kinds = np.empty(len(specimens), np.int64)
        for start, stop in spans(len(specimens), OBJECTS_AT_ONCE):
            kinds[start:stop] = self._decide(compute_features(specimens, self.features, np.arange(start, stop)))
        return specimens.by_row(kinds)

    def sort(self, described: ObjectFeatures) -> Array:
        """Return the kind of each specimen whose features are known already."""
        self._check_channels(described.specimens)
        kinds = np.empty(len(described.values), np.int64)
        for start, stop in spans(len(kinds), SCORED_AT_ONCE):
            check_cancelled()
            kinds[start:stop] = self._decide(described.values[start:stop].take(self.features, axis=1))
        return kinds

    def _decide(self, values: Floats) -> Array:
        return self.kinds[np.argmax(centred(values, self.centres) @ self.weights + self.offsets, axis=1)]

    def _check_channels(self, specimens: Specimens) -> None:
        if specimens.channels != self.channels and self.needs_image:
            given = f"this image has {specimens.channels}" if specimens.channels else "no image was given"
            raise InputError(
                f"The kinds were learnt from images of {self.channels} channel(s), but {given}. "
                "Give an image like those, or pick examples on this one."
            )

    def to_plain(self) -> tuple[dict[str, Array], dict[str, Any]]:
        """Return the sorter as arrays by name, and values that JSON can hold."""
        classes = None if self.classes is None else list(self.classes)
        values = {"version": VERSION, "classes": classes, "channels": self.channels}
        return {name: getattr(self, name) for name in _ARRAYS}, values

    @classmethod
    def from_plain(cls, arrays: Mapping[str, Array], values: object) -> "Sorter":
        """Reverse `to_plain` for what was read from a file. The caller adds the file's name to an `InputError`."""
        if not isinstance(values, Mapping) or not {"version", "classes", "channels"} <= values.keys():
            raise _damaged("description")
        if values["version"] != VERSION:
            raise InputError("The object sorter is from another version of Treebrush. Save it again from its project.")
        classes, channels = values["classes"], values["channels"]
        if classes is not None and not (isinstance(classes, list) and all(_is_count(c, 2**63 - 1) for c in classes)):
            raise _damaged("classes")
        if not _is_count(channels, MOST_CHANNELS):
            raise _damaged("channels")
        features, centres, weights, offsets, kinds = (_read_array(arrays, name) for name in _ARRAYS)
        if np.any(features < 0) or np.any(features >= feature_count(channels)) or np.any(np.diff(features) <= 0):
            raise _damaged("features")
        if not len(kinds) or kinds.min() < 1 or kinds.max() > MOST_KIND:
            raise _damaged("kinds")
        if (centres.shape, weights.shape, offsets.shape) != (features.shape, features.shape + kinds.shape, kinds.shape):
            raise _damaged("weights")
        return cls(None if classes is None else tuple(classes), channels, features, centres, weights, offsets, kinds)


def centred(values: Floats, centres: Array) -> Array:
    """Subtract the centres in double precision. A missing value counts as an average one."""
    differences = values - centres
    differences[np.isnan(values)] = 0
    return differences


def _is_count(value: object, most: int) -> bool:
    return type(value) is int and 0 <= value <= most


def _read_array(arrays: Mapping[str, Array], name: str) -> Array:
    array, (dtypes, axes) = arrays.get(name), _ARRAYS[name]
    if not isinstance(array, np.ndarray) or array.dtype.kind not in dtypes or array.ndim != axes:
        raise _damaged(name)
    array = array.astype(np.float64 if dtypes == "f" else np.int64)
    if not np.all(np.abs(array) < LARGEST_NUMBER):
        raise _damaged(name)
    return array


def _damaged(part: str) -> InputError:
    return InputError(f"The object sorter is damaged: its {part} cannot be read. Save it again from its project.")
