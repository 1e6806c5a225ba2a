import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from treebrush.algorithms import InputError
from treebrush.algorithms.classifier.sampling import SAMPLES_PER_CLASS, Samples
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.strokes import Strokes


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(1, 9))
def test_edits_and_reads_match_a_plain_array(seed, step):
    random = np.random.default_rng(seed)
    dense, strokes = np.zeros((300, 270), int), Strokes((300, 270))
    for _ in range(6):
        (top, bottom), (left, right) = np.sort(random.integers(0, 271, (2, 2))).tolist()
        region = Region(top, left, bottom, right)
        dense[region.slices] = random.integers(0, 3)
        strokes = strokes.edited(region, dense[region.slices])
    thinned = Region(top, left, 300, 270, step)
    assert_array_equal(strokes.read(thinned), dense[thinned.slices])
    assert strokes.counts == {k: (dense == k).sum() for k in (1, 2) if (dense == k).any()}
    assert strokes == Strokes.from_array(dense)
    assert strokes.relabelled({1: 2}) == Strokes.from_array(2 * (dense > 0))


@pytest.mark.parametrize("labels", [[[0.5]], [[-1]], [[70000]], [[np.nan]], [1, 2], [["a"]]])
def test_strokes_that_are_not_class_numbers_are_refused(labels):
    with pytest.raises(InputError):
        Strokes.from_array(labels)


def test_the_samples_are_bounded_and_keep_a_dab_beside_a_fill():
    labels = np.zeros((600, 600), np.uint8)
    labels[:, :400], labels[500, 500], labels[10, 590] = 1, 1, 2
    samples = Samples.of(Strokes.from_array(labels))
    assert_array_equal(labels[samples.rows, samples.columns], samples.numbers)
    assert len(samples) <= SAMPLES_PER_CLASS + 1
    assert {(500, 500), (10, 590)} <= set(zip(samples.rows, samples.columns, strict=True))


def test_a_dab_leaves_the_other_samples_where_they_were():
    labels = np.zeros((400, 400), np.uint8)
    labels[20::60, 10:390] = 1
    before = Samples.of(Strokes.from_array(labels))
    labels[48:54, 200:206] = 1
    after = Samples.of(Strokes.from_array(labels))
    old, new = (set(zip(each.rows, each.columns, strict=True)) for each in (before, after))
    assert 0 < len(new - old) < 5 and all(48 <= y < 54 for y, _ in new - old)
