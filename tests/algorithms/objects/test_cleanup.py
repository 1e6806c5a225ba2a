import json
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from random_masks import ellipse, random_mask
from scipy import ndimage
from skimage.measure import label

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.objects.cleanup import clean
from treebrush.algorithms.objects.measuring import measure
from treebrush.algorithms.objects.options import CleanUp

SPLIT = CleanUp(split=(1,))


def test_settings_survive_json():
    options = CleanUp(np.int64(5), drop=[3, 1], fill=(2,), max_hole_pixels=40, split={1})
    assert CleanUp(**json.loads(json.dumps(options.to_dict()))) == options == CleanUp(5, (1, 3), (2,), 40, (1,))
    assert options.scaled(4) == CleanUp(20, (1, 3), (2,), 160, (1,))


@pytest.mark.parametrize(
    "values", [{"min_pixels": -1}, {"min_pixels": 1.5}, {"min_pixels": True}, {"fill": "1"}, {"split": [0]}]
)
def test_bad_settings_are_refused(values):
    with pytest.raises(InputError, match="clean-up"):
        CleanUp(**values)


@pytest.mark.parametrize("shape", [(60, 70), (9, 14, 14)])
@pytest.mark.parametrize("seed", range(4))
def test_filling_equals_scipy_but_spares_no_data(shape, seed):
    mask = random_mask(shape, seed, blur=0)
    mask[np.random.default_rng(seed + 9).random(shape) < 0.6] = 2
    expected = np.where(ndimage.binary_fill_holes(mask == 2) & (mask > 0), 2, mask)
    assert (expected != mask).any()
    assert_array_equal(clean(mask, CleanUp(fill=(2,))), expected)


def test_large_holes_can_stay():
    mask = np.full((9, 12), 2, np.uint8)
    mask[1:3, 1:3] = mask[4:7, 5:8] = 1
    assert (clean(mask, CleanUp(fill=(2, 300), max_hole_pixels=4)) == 1).sum() == 9


@pytest.mark.parametrize("shape", [(60, 70), (9, 14, 14)])
@pytest.mark.parametrize("no_data", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_dropping_leaves_no_small_object_and_changes_nothing_else(shape, no_data, seed):
    mask = random_mask(shape, seed, blur=0.4 * seed, no_data=no_data)
    cleaned = clean(mask, CleanUp(12))
    before = label(mask)
    kept = (np.bincount(before.ravel())[before] >= 12) | (mask == 0)
    assert not kept.all() or len(shape) == 3
    assert_array_equal(cleaned[kept], mask[kept])
    assert np.bincount(label(cleaned).ravel())[1:].min() >= 12
    assert no_data or cleaned.all()


def test_a_dropped_object_goes_to_its_longest_neighbour():
    mask = np.ones((10, 10), np.uint8)
    mask[:, 6:] = 2
    expected = mask.copy()
    mask[2:4, 5:8], expected[2:4, 5:8] = 3, 2
    mask[7, 1] = expected[7, 1] = 4
    assert_array_equal(clean(mask, CleanUp(7, drop=(3,))), expected)


def test_a_speck_amid_no_data_disappears():
    assert not clean(np.pad([[1, 2]], 2), CleanUp(3)).any()


@pytest.mark.parametrize("spacing", [(1, 1), (0.5, 1)])
@pytest.mark.parametrize("radius", [5, 12, 40])
@pytest.mark.parametrize("angle", [0, 0.4, 0.8, 1.6])
def test_touching_discs_are_split_evenly(radius, angle, spacing):
    shape, middle = (round(8 * radius / spacing[0]), 8 * radius), 4.0 * radius
    step = 1.75 * radius * np.array([np.sin(angle), np.cos(angle)])
    discs = [ellipse(shape, middle + k * step, (radius, radius), spacing=spacing) for k in (-1, 0, 1)]
    mask = np.where(np.any(discs, axis=0), 1, 2)
    found = measure(mask, spacing, clean_up=SPLIT)
    assert_array_equal(found.mask, mask)
    assert found.classes.objects.tolist() == [3, 1]
    assert_allclose(found.objects.areas[found.objects.classes == 1], np.pi * radius**2, rtol=0.12)


def test_touching_balls_are_split():
    z, y, x = np.ogrid[0:50:2, :30, :30]
    mask = np.minimum((z - 15) ** 2, (z - 33) ** 2) + (y - 15) ** 2 + (x - 15) ** 2 <= 100
    assert_allclose(measure(mask, (2, 1, 1), clean_up=SPLIT).objects.diameters, [20, 20], rtol=0.05)


@pytest.mark.parametrize("angle", range(0, 91, 13))
def test_long_objects_stay_whole(angle):
    y, x = np.indices((300, 300)) - 150.3
    turned = (x + 1j * y) * np.exp(1j * np.radians(angle))
    along, across = turned.real, turned.imag
    shapes = [ellipse((300, 300), (150, 150), (120, width), angle) for width in (3, 10, 40)]
    shapes += [abs(across) < width for width in (1, 2.5, 9)]
    shapes.append(abs(across - 20 * np.sin(along / 25)) < 6)  # a winding fibre
    shapes.append(abs(across) < 4 + 2 * np.sin(along / 12))  # a crack that swells and thins
    shapes.append(abs(np.hypot(along, across) - 80) < 5)
    for shape in shapes:
        shape &= abs(along) < 130
        assert len(measure(shape, clean_up=SPLIT).objects) == label(shape).max()


@pytest.mark.parametrize("seed", range(3))
def test_splitting_keeps_areas_and_makes_no_small_object(seed):
    mask = clean(random_mask((150, 150), seed, blur=3, no_data=False), CleanUp(80))
    whole, split = measure(mask), measure(mask, clean_up=CleanUp(80, drop=(), split=(1, 2)))
    assert_array_equal(split.classes.pixels, whole.classes.pixels)
    assert (split.classes.objects > whole.classes.objects).tolist() == [True, True, False]
    assert split.objects.pixels.min() >= 80


def test_splitting_a_volume_takes_a_few_copies_of_memory():
    mask = random_mask((40, 80, 80), 0, blur=4, no_data=False)
    measure(mask[:9], (3, 1, 1), clean_up=SPLIT)  # loads the kernels
    tracemalloc.start()
    measure(mask, (3, 1, 1), clean_up=SPLIT)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40 * mask.size
