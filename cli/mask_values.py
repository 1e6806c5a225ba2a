"""What the values of the masks that `measure` is given stand for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from treebrush.algorithms.data.arrays import Array, Flags, Labels
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.labels.meaning import Meaning, likely_meaning
from treebrush.algorithms.labels.survey import Survey
from treebrush.algorithms.labels.value_map import OBJECTS, OTHER, ValueMap, class_table, value_map
from treebrush.algorithms.objects.options import Zero
from treebrush.formats.image import Image
from treebrush.formats.legend import Legend
from treebrush.formats.strokes import AmbiguousLabels, Mask, read_mask


@dataclass(frozen=True, eq=False)
class ClassMask:
    """A mask in class numbers, with the arguments that `measure` needs to read it."""

    image: Image
    labels: Labels
    legend: Legend
    zero: Zero
    objects: Array | None = None
    known: Flags | None = None  # where it has data, if 0 alone cannot say that


class MaskReader:
    """Reads masks from other programs by one convention, since a single mask may lack the values that show it."""

    def __init__(self, paths: Sequence[Path], values: str | None, zero: Zero | None) -> None:
        self._paths, self._zero = paths, zero
        self._given = None if values is None else value_map(values)

    def read(self, path: Path) -> ClassMask:
        mask, given = read_mask(path), self._given
        if mask.is_classes and given is None:
            return ClassMask(mask.image, mask.labels, Legend(mask.names, mask.colours), self._zero or "no-data")
        if given is None and (meaning := likely_meaning(self._survey)).kind == "objects":
            if meaning.doubt:
                raise AmbiguousLabels(path, Meaning("objects", OBJECTS, meaning.doubt))
            given = OBJECTS
        if given == OBJECTS:
            labels, legend = (mask.labels > 0).view(np.uint8), Legend({1: str(OBJECTS[OTHER])})
            return self._with_gaps(mask, labels, legend, self._zero or "background", mask.labels)
        if given:
            return self._mapped(path, mask, given)
        return self._with_gaps(mask, np.maximum(mask.labels, 0), Legend(mask.names, mask.colours), self._zero_of(mask))

    @cached_property
    def _survey(self) -> Survey:
        masks = map(read_mask, self._paths)
        return Survey.pooled([mask.survey for mask in masks if self._given is not None or not mask.is_classes])

    def _zero_of(self, mask: Mask) -> Zero:
        if self._zero or mask.is_classes:
            return self._zero or "no-data"
        # A file that marks its gaps in another way has no need of 0 for them.
        if self._survey.is_binary or self._survey.values[0] < 0:
            return "background"
        return "no-data" if mask.names or mask.colours else "unlabelled"

    def _mapped(self, path: Path, mask: Mask, values: ValueMap) -> ClassMask:
        if names := [key for key in values if isinstance(key, str) and key != OTHER]:
            raise InputError(f"{names[0]!r} is no value of a mask. Write the number first, as in 255=Pore.")
        try:
            table, named = class_table(self._survey.values, values, mask.names, {})
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        labels = table[np.searchsorted(self._survey.values, mask.labels)]
        zero = self._zero or ("no-data" if 0 in values else self._zero_of(mask))
        known = (labels > 0) | (mask.labels == 0)
        return ClassMask(mask.image, labels, Legend(named), zero, known=None if known.all() else known)

    @staticmethod
    def _with_gaps(mask: Mask, labels: Labels, legend: Legend, zero: Zero, objects: Array | None = None) -> ClassMask:
        known = mask.labels >= 0
        return ClassMask(mask.image, labels, legend, zero, objects, None if known.all() else known)
