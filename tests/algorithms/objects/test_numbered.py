import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skimage.measure import regionprops

from treebrush.algorithms.objects.measuring import measure
from treebrush.algorithms.objects.options import CleanUp


@pytest.mark.parametrize("shape", [(12, 14), (4, 5, 6)])
@pytest.mark.parametrize("seed", range(4))
def test_each_number_is_one_object_as_in_scikit_image(shape, seed):
    cells = np.random.default_rng(seed).integers(0, 9, shape) * 1000
    found = measure(cells > 0, objects=cells, zero="background").objects
    expected = sorted(regionprops(cells), key=lambda each: each.coords[0].tolist())
    assert found.pixels.tolist() == [each.area for each in expected]
    assert_allclose(found.centroids - 0.5, [each.centroid for each in expected])


def test_clean_up_goes_by_object_and_a_class_without_numbers_keeps_its_own_objects():
    cells = np.zeros((7, 14), int)
    cells[1:6, 1:6], cells[1:6, 6:11], cells[3, 11], cells[3, 8] = 9, 4, 2, 0
    mask = (cells > 0).astype(np.uint8)
    mask[5:, 13] = mask[:2, 13] = 2
    found = measure(mask, objects=cells, zero="background", clean_up=CleanUp(min_pixels=2, fill=(1,)))
    assert_array_equal([found.objects.classes, found.objects.pixels], [[2, 1, 1, 2], [2, 25, 25, 2]])
