import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from random_masks import ellipse, random_mask
from scipy import ndimage
from skimage.measure import label, regionprops

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.objects.measuring import measure
from treebrush.algorithms.objects.options import CleanUp


@pytest.mark.parametrize("shape", [(40, 53), (1, 30), (30, 1), (1, 1), (7, 12, 15), (1, 9, 9), (6, 5, 2)])
@pytest.mark.parametrize("seed", range(3))
def test_objects_equal_regionprops(shape, seed):
    mask = random_mask(shape, seed, blur=seed * 0.6)
    spacing = (2.5, 0.7, 0.3)[-len(shape) :]
    image = np.random.default_rng(seed).random((*shape, 2))
    found = measure(mask, spacing, image)
    objects, numbers = found.objects, label(mask)
    assert_array_equal(found.number_image, numbers)
    for row, truth in enumerate(regionprops(numbers, image, spacing=spacing)):
        assert objects.classes[row] == mask[tuple(truth.coords[0])]
        assert_allclose(objects.areas[row], truth.area)
        assert_allclose(objects.diameters[row], truth.equivalent_diameter_area)
        assert_allclose(objects.centroids[row], np.add(truth.centroid, np.divide(spacing, 2)))
        assert_allclose(objects.intensities[row], truth.intensity_mean)
        assert_allclose(objects.axes[row, 0], truth.axis_major_length, atol=1e-6)
        assert tuple(objects.boxes[row].ravel()) == truth.bbox
    unknown = ndimage.binary_dilation(mask == 0, np.ones((3,) * mask.ndim), border_value=1)
    assert_array_equal(objects.touches_border, np.isin(objects.numbers, numbers[unknown]))
    classes, counts = np.unique(mask[mask > 0], return_counts=True)
    assert_array_equal(found.classes.numbers, classes)
    assert_allclose(found.classes.areas, counts * math.prod(spacing))
    assert_allclose(found.classes.fractions, counts / counts.sum())
    assert found.classes.objects.tolist() == [label(mask == number).max() for number in classes]


def test_perimeter_minor_axis_and_orientation_equal_regionprops():
    mask = random_mask((70, 90), 4)
    objects = measure(mask).objects
    for row, truth in enumerate(regionprops(label(mask))):
        assert_allclose(objects.perimeters[row], truth.perimeter_crofton)
        assert_allclose(objects.axes[row, 1], truth.axis_minor_length, atol=1e-6)
        if truth.eccentricity > 0.1:  # scikit-image counts from the y axis
            assert abs(math.cos(math.radians(objects.orientations[row]) - truth.orientation)) < 1e-6


@pytest.mark.parametrize("spacing", [(1, 1), (0.5, 1), (1, 0.25)])
@pytest.mark.parametrize("angle", [-60, 0, 30, 90])
def test_an_ellipse_is_the_same_on_any_pixels(spacing, angle):
    a, b = 60, 30
    shape = (round(150 / spacing[0]), round(150 / spacing[1]))
    objects = measure(ellipse(shape, (75, 75), (a, b), angle, spacing).astype(np.uint8), spacing).objects
    ramanujan = math.pi * (3 * (a + b) - math.sqrt((3 * a + b) * (a + 3 * b)))
    assert_allclose(objects.areas, [math.pi * a * b], rtol=0.01)
    assert_allclose(objects.axes, [[2 * a, 2 * b]], rtol=0.01)
    assert_allclose(objects.perimeters, [ramanujan], rtol=0.02)
    assert_allclose(objects.orientations, [angle], atol=0.5)
    assert_allclose(objects.centroids, [[75, 75]], atol=0.01)


@pytest.mark.parametrize("spacing", [(1, 1, 1), (2, 0.5, 0.5)])
def test_a_ball_is_the_same_on_any_voxels(spacing):
    z, y, x = np.meshgrid(*(np.arange(0, 50, step) - 24.7 for step in spacing), indexing="ij", sparse=True)
    objects = measure(z * z + y * y + x * x <= 20**2, spacing).objects
    assert_allclose(objects.diameters, [40], rtol=0.005)
    assert_allclose(objects.perimeters, [4 * math.pi * 20**2], rtol=0.02)
    assert_allclose(objects.axes, [[40, 40, 40]], rtol=0.01)


def test_a_rod_in_a_volume_has_its_angles():
    mask = np.zeros((12, 12, 12), np.uint8)
    steps = np.arange(10)
    mask[steps, 10 - steps, steps] = 1
    objects = measure(mask, (math.sqrt(6), 1, 1)).objects
    assert_allclose([objects.orientations[0], objects.tilts[0]], [45, 60])


@pytest.mark.parametrize("shape", [(5, 6), (3, 5, 6)])
def test_no_objects_give_empty_tables(shape):
    found = measure(np.zeros(shape, np.uint8), image=np.ones((*shape, 3)), clean_up=CleanUp(5, fill=(1,), split=(1,)))
    assert len(found.objects) == len(found.classes.numbers) == 0
    assert found.objects.intensities.shape == (0, 3)
    assert not found.number_image.any()


def test_a_region_is_measured_as_its_crop_is():
    mask = random_mask((50, 60), 1, no_data=False)
    region = np.zeros(mask.shape, bool)
    region[10:40, 5:35] = True
    inside, crop = measure(mask, region=region, zero="unlabelled"), measure(mask[10:40, 5:35])
    assert_array_equal(inside.classes.fractions, crop.classes.fractions)
    for column in ("areas", "perimeters", "touches_border"):
        assert_allclose(getattr(inside.objects, column), getattr(crop.objects, column))


def test_a_row_leads_to_its_object_and_a_matrix_needs_none():
    mask = np.ones((20, 30), np.uint8)
    mask[3:7, 10:21] = 9
    found = measure(mask, without_objects=[1])
    assert found.classes.objects.tolist() == [0, 1]
    assert found.objects.region(0).slices == np.s_[3:7:1, 10:21:1]
    assert not found.objects.touches_border[0]


@pytest.mark.parametrize("dtype", ["f2", ">f4", "longdouble"])
def test_missing_intensities_are_left_out(dtype):
    image = np.array([[2, np.nan, -np.inf, 4, np.nan]], dtype)
    assert_array_equal(measure(np.array([[1, 1, 1, 1, 2]]), image=image).objects.intensities, [[3], [np.nan]])


def test_the_gaps_of_masked_arrays_are_no_data():
    found = measure(np.ma.masked_equal([[1, 1, 1, 2, 255]], 255), image=np.ma.masked_less([[2, -9999, 4, 7, 1]], 0))
    assert found.classes.fractions.tolist() == [0.75, 0.25]
    assert found.objects.intensities.tolist() == [[3], [7]]


def test_lists_and_one_pixel_size_for_all_axes_will_do():
    objects = measure([[[1, 1]], [[0, 1]]], 0.5, [[[2, 4]], [[9, 9]]], region=[[1, 1]]).objects
    assert (objects.areas.tolist(), objects.intensities.tolist()) == ([0.375], [[5]])


def test_a_level_object_has_an_angle_of_plain_zero():
    objects = measure([[1, 1, 0], [0, 0, 2], [0, 0, 2]]).objects
    assert str([objects.orientations.tolist(), objects.tilts.tolist()]) == "[[0.0, 90.0], [0.0, 0.0]]"


@pytest.mark.parametrize("shape", [(9, 11), (4, 5, 6)])
def test_a_pixel_leads_to_its_object(shape):
    mask = random_mask(shape, 0, blur=0.5)
    found = measure(mask)
    around = [found.number_at(*np.subtract(place, 1)) for place in np.ndindex(*np.add(shape, 2))]
    assert_array_equal(around, np.pad(label(mask), 1).ravel())


def test_more_objects_than_16_bits_keep_their_numbers():
    mask = np.zeros((600, 600), np.uint8)
    mask[::2, ::2] = 1
    assert_array_equal(measure(mask).number_image[::2, ::2].ravel(), np.arange(1, 90001))


@pytest.mark.parametrize(
    "arguments",
    [
        {"mask": np.ones(4, int)},
        {"mask": np.ones((2, 2))},
        {"mask": -np.ones((2, 2), int)},
        {"spacing": (1, 0)},
        {"spacing": (1, 1, 1)},
        {"image": np.ones((3, 2))},
        {"image": np.ones((2, 2), complex)},
        {"zero": "backgrund"},
        {"region": np.ones((1, 2), bool)},
    ],
)
def test_bad_input_is_refused(arguments):
    with pytest.raises(InputError):
        measure(**{"mask": np.ones((2, 2), int), **arguments})
