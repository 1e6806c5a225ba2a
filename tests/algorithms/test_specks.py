import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scenes import phases
from scipy import ndimage

from treebrush.algorithms import Segmenter
from treebrush.algorithms.compute import padded
from treebrush.algorithms.compute.padded import PaddedArray
from treebrush.algorithms.specks import LARGEST, SURE, SURE_BETWEEN, drop_specks

CORNERS = np.ones((3, 3), bool)


def objects(mask):
    return sum(ndimage.label(mask == number, CORNERS)[1] for number in np.unique(mask))


@pytest.mark.parametrize("seed", range(12))
def test_exactly_the_small_unsure_objects_join_a_neighbour(seed, monkeypatch):
    monkeypatch.setattr(padded, "JOB_PIXELS", 1)  # specks then cross from one job's rows into the next
    random = np.random.default_rng(seed)
    scores = ndimage.gaussian_filter(random.normal(0, 4, (*random.integers(1, 70, 2), 2 + seed % 3)), (0.6, 0.6, 0))
    given = (np.exp(scores) / np.exp(scores).sum(axis=2, keepdims=True)).astype(np.float32)
    before = ((given.argmax(axis=2) + 1) * (random.random(given.shape[:2]) > 0.05)).astype(np.uint8)
    mask, marginals, expected = before.copy(), PaddedArray.of(given), np.zeros(before.shape, bool)
    drop_specks(mask, marginals)
    for number in range(1, 5):
        pieces, count = ndimage.label(before == number, CORNERS)
        for own in (pieces == index for index in range(1, count + 1)):
            beside = set(before[ndimage.binary_dilation(own, CORNERS)].tolist()) - {0, number}
            if beside and own.sum() <= LARGEST and given[own].max() < (SURE if len(beside) == 1 else SURE_BETWEEN):
                expected |= own
                assert len(set(mask[own])) == 1 and mask[own][0] in beside
    assert_array_equal(mask != before, expected)
    assert_array_equal((marginals.pixels.argmax(axis=2) + 1)[before > 0], mask[before > 0])


def test_blurred_phases_give_about_as_many_objects_as_there_are():
    image, strokes, truth = phases(8, (0, 5, 10, 17, -10), noise=1, blur=1.2, grains=120)
    assert objects(Segmenter(image).segment(strokes).mask) == pytest.approx(objects(truth), rel=0.25)


@pytest.mark.parametrize(("side", "brightness"), [(1, 30), (2, 10)])
def test_real_dots_stay(side, brightness):
    random = np.random.default_rng(0)
    dots = ndimage.maximum_filter(random.random((300, 300)) < 0.002, side)
    strokes = np.zeros(dots.shape, np.uint8)
    strokes[100:104], strokes[:40] = ~ndimage.maximum_filter(dots, 5)[100:104], 2 * dots[:40]
    mask = Segmenter(dots * brightness + random.normal(size=dots.shape)).segment(strokes).mask
    assert objects(mask) == pytest.approx(objects(dots), rel=0.03)
