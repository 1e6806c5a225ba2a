"""Reads an array as a truth mask."""

import numpy as np
from numpy.typing import ArrayLike

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import size_text
from treebrush.algorithms.data.strokes import Strokes
from treebrush.algorithms.labels.meaning import meaning_as_truth
from treebrush.algorithms.labels.survey import Survey
from treebrush.algorithms.labels.value_map import class_table


def truth_classes(truth: ArrayLike, strokes: Strokes) -> Strokes:
    """The (H, W) mask in the strokes' classes, with 0 where unknown. It may be binary, or number its objects."""
    values = np.asarray(truth)
    whole = values.dtype.kind in "biu" or (values.dtype.kind == "f" and np.all(values == np.rint(values)))
    if values.ndim != 2 or not whole:
        raise InputError(f"A truth mask must be (H, W) whole numbers, not {values.shape} of {values.dtype}.")
    if values.shape != strokes.shape:
        raise InputError(f"The truth mask is {size_text(values.shape)} but the image is {size_text(strokes.shape)}.")
    values = values.astype(np.int64)
    survey = Survey.of([((0, 0, 0), values)], values.size)
    meaning = meaning_as_truth(survey, [(strokes.read(), values)])
    if meaning.doubt or any(isinstance(target, str) for target in meaning.values.values()):
        cause = meaning.doubt or "lacks strokes that would tell its classes"
        raise InputError(f"The truth mask {cause}. Number it as the strokes are numbered, with 0 where unknown.")
    table, _ = class_table(survey.values, meaning.values, {}, {})
    return Strokes.from_array(table[np.searchsorted(survey.values, values)])
