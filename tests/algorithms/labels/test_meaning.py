import numpy as np
import pytest
from label_images import cells, scribbles
from numpy.testing import assert_array_equal

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.strokes import Strokes
from treebrush.algorithms.labels.survey import Survey
from treebrush.algorithms.labels.truth import truth_classes
from treebrush.algorithms.labels.value_map import as_text, value_map

ROWS, COLUMNS = np.indices((96, 128))
INSIDE = cells() > 0
THREE = 1 + COLUMNS // 48


def read(truth, classes):
    return truth_classes(truth, Strokes.from_array(scribbles(classes))).read()


@pytest.mark.parametrize("seed", range(5))
def test_a_survey_by_blocks_counts_as_numpy_does(seed):
    values = np.random.default_rng(seed).choice([-1, 0, 0, 0, 3, 2**40], (9, 11)).repeat(3, 0).repeat(2, 1)
    blocks = [((0, part.top, part.left), values[part.slices]) for part in Region.whole(values.shape).tiles(4)]
    survey = Survey.of([(place, block) for place, block in blocks if block.any()], values.size)
    assert_array_equal((survey.values, survey.pixels), np.unique(values, return_counts=True))


@pytest.mark.parametrize("classes", [1 + INSIDE, 2 - INSIDE, 7 - 4 * INSIDE])
@pytest.mark.parametrize("truth", [INSIDE, 255 * INSIDE, ~INSIDE * 1.0, cells(), cells(first=70_001), 100 + INSIDE])
def test_the_strokes_tell_which_class_is_the_background(truth, classes):
    assert_array_equal(read(truth, classes), classes)


def test_a_few_numbered_objects_are_one_class_too():
    assert_array_equal(read(cells(12), 1 + (cells(12) > 0)), 1 + (cells(12) > 0))


def test_below_zero_is_unknown_and_zero_is_then_a_class():
    assert_array_equal(read(np.where(ROWS < 9, -1, INSIDE), 2 - INSIDE), (2 - INSIDE) * (ROWS >= 9))


@pytest.mark.parametrize("known", [ROWS >= 0, ROWS > 40, ROWS == 3, (THREE > 1) | (ROWS == 0)])
def test_zero_among_the_classes_numbers_is_unknown(known):
    assert_array_equal(read(THREE * known, THREE), THREE * known)


@pytest.mark.parametrize("truth", [THREE - 1, THREE % 3, 4 - THREE, THREE == 1, (THREE == 1) & (ROWS > 40)])
def test_a_truth_that_the_strokes_contradict_or_leave_open_is_refused(truth):
    with pytest.raises(InputError, match="Number it as the strokes"):
        read(truth, THREE)


def test_a_map_as_text():
    values = {0: "dry land", -1: 3, 255: 0, "other": "water"}
    assert value_map(" 0 = dry land,-1=3, 255=none,other=water") == values == value_map(as_text(values))


@pytest.mark.parametrize("given", ["", "object", "0=", "0=1,0=2", "1=-1", "1=70000", {0: None}, {0.5: 1}])
def test_a_bad_map_is_refused(given):
    with pytest.raises(InputError, match="Write it like"):
        value_map(given)
