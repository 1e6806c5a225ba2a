import math

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial import cKDTree
from shapely import MultiPoint
from skimage import draw
from skimage.segmentation import expand_labels

from treebrush.algorithms.objects.details import detailed
from treebrush.algorithms.objects.measures import Measures
from treebrush.algorithms.objects.measuring import measure
from treebrush.algorithms.objects.options import CleanUp
from treebrush.algorithms.objects.statistics import percentiles
from treebrush.algorithms.objects.thickness import local_thickness


def details(inside, *groups, spacing=None, image=None, **options):
    found = measure(inside.astype(np.uint8), spacing, image, zero="background")
    return detailed(found, Measures(groups), image, [""], **options)[1]


def bar(shape, length, width, degrees):
    y, x = np.indices(shape) - np.array(shape)[:, None, None] / 2 + 0.3
    turn = math.radians(degrees)
    along, across = x * math.cos(turn) + y * math.sin(turn), y * math.cos(turn) - x * math.sin(turn)
    return (abs(along) < length / 2) & (abs(across) < width / 2)


def ball(shape, centre, radius, spacing=1):
    return np.linalg.norm((np.moveaxis(np.indices(shape), 0, -1) - centre) * spacing, axis=-1) < radius


def test_hulls_equal_shapely_s_on_oblong_pixels():
    inside = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(60, 70)), 2) > 0.08
    columns, (labels, count) = (
        details(inside, "shape", spacing=(2, 0.5)).columns,
        ndimage.label(inside, np.ones((3, 3))),
    )
    turns = np.linspace(0, math.pi, 20_000)
    assert count > 5
    for row in range(count):
        pixels = np.argwhere(labels == row + 1)
        hull = MultiPoint(np.concatenate([pixels + step for step in np.ndindex(2, 2)]) * (2, 0.5)).convex_hull
        widths = np.ptp(np.array(hull.exterior.coords) @ [np.cos(turns), np.sin(turns)], axis=0)
        assert columns["solidity"][row] == pytest.approx(len(pixels) / hull.area)
        assert (columns["feret_max"][row], columns["feret_min"][row]) == pytest.approx(
            (widths.max(), widths.min()), 1e-3
        )


def test_round_shapes_are_round_and_a_box_has_its_diagonal():
    assert details(ball((90, 90), 45, 40), "shape").columns["circularity"] == pytest.approx([1], abs=0.01)
    assert details(ball((30, 30, 30), 15, 12), "shape").columns["sphericity"] == pytest.approx([1], abs=0.02)
    box = details(np.pad(np.ones((3, 4, 12)), 2), "shape").columns
    assert [box[name][0] for name in ("feret_max", "feret_min", "aspect_ratio", "solidity")] == pytest.approx(
        [13, 3, 13 / 3, 1]
    )


def test_intensities_equal_scipy_s_and_skip_what_is_missing():
    random = np.random.default_rng(1)
    inside, image = random.random((30, 40)) > 0.7, random.normal(1e6, 3, (30, 40))
    labels, count = ndimage.label(inside, np.ones((3, 3)))
    image[tuple(np.argwhere(labels == np.bincount(labels[inside]).argmax())[0])] = np.nan
    columns, rest = (
        details(inside, "intensity", image=image).columns,
        (labels * np.isfinite(image), range(1, count + 1)),
    )
    theirs = ndimage.sum_labels, ndimage.standard_deviation, ndimage.minimum, ndimage.maximum
    for name, statistic in zip(("sum", "deviation", "min", "max"), theirs, strict=True):
        assert columns[f"{name}_intensity"] == pytest.approx(statistic(np.nan_to_num(image), *rest))


def test_percentiles_by_size_favour_the_large():
    sizes = np.arange(1.0, 11)
    assert percentiles(sizes) == {"d10": 1, "d50": 5, "d90": 9}
    assert percentiles(sizes, sizes**2) == {"d10": 5, "d50": 8, "d90": 10}  # of 385: 55, 204 and 385


@pytest.mark.parametrize("degrees", [0, 10, 22.5, 45, 70])
@pytest.mark.parametrize("width", [2, 5, 12])
def test_a_bar_has_its_length_and_thickness_at_any_angle(degrees, width):
    found = details(bar((220, 220), 200, width, degrees), "length", "thickness", spacing=0.5)
    assert found.columns["skeleton_length"] == pytest.approx([100], rel=0.02)
    assert found.figures["thickness_d50"][1] == pytest.approx(width / 2, abs=0.5)


def test_rings_branches_and_ragged_edges_have_the_length_of_their_middles():
    ring = ball((120, 120), 60, 53) & ~ball((120, 120), 60, 47)
    cross = bar((120, 120), 100, 5, 20) | bar((120, 120), 100, 5, 110)
    ragged = bar((120, 120), 100, 7, 0)
    ragged[54:57, 20:100:9] = True
    lengths = [details(each, "length").columns["skeleton_length"][0] for each in (ring, cross, ragged)]
    assert lengths == pytest.approx([100 * math.pi, 200, 100], rel=0.03)


@pytest.mark.parametrize("side", [3, 4])
def test_a_rod_in_a_volume_has_its_length(side):
    rod = np.pad(np.ones((40, side, side)), 3)
    assert details(rod, "length", spacing=(2, 1, 1)).columns["skeleton_length"] == pytest.approx([80], rel=0.05)


def test_layers_have_exactly_their_thickness_and_their_share():
    layers = np.repeat([0, 1, 0, 1, 0], [3, 4, 5, 9, 2])[:, None] * np.ones(30)
    found = details(layers, "thickness", spacing=(2, 1))
    assert found.columns["mean_thickness"] == pytest.approx([8, 18])
    assert found.thickness == pytest.approx(np.array([[1, 8, 4 / 13], [1, 18, 9 / 13]]))


@pytest.mark.parametrize("shape", [(50, 60), (16, 18, 20)])
def test_thickness_is_within_a_pixel_of_trying_every_ball(shape):
    inside = ndimage.gaussian_filter(np.random.default_rng(2).normal(size=shape), 3) > 0
    radii, places = ndimage.distance_transform_edt(inside)[inside], np.argwhere(inside)
    covers = np.linalg.norm(places[:, None] - places, axis=2) < radii
    errors = local_thickness(inside, (1,) * len(shape))[inside] - (covers * 2 * radii).max(axis=1)
    assert abs(errors.mean()) < 0.5 and np.percentile(abs(errors), 90) <= 1.01


def test_grain_size_numbers_follow_the_standard_s_table():
    """Table 4 of E112: G = 8 is 1,984 grains a square millimetre, and a mean intercept of 20 µm."""
    points = np.random.default_rng(3).random((2400, 2)) * 550 - 25  # 1,984 in each 500 x 500
    grains = cKDTree(points).query(np.moveaxis(np.indices((500, 500)), 0, -1))[1] + 1
    found = measure(np.ones(grains.shape, np.uint8), 2, objects=grains)
    figures = detailed(found, Measures(("grains",)), millimetres=0.001)[1].figures
    assert figures["grain_size_by_count"] == pytest.approx([8], abs=0.05)
    # A random tessellation's mean intercept is π / 4 of the side of its mean cell.
    intercept = math.pi / 4 * 1000 / math.sqrt(1984)
    assert figures["mean_intercept"] == pytest.approx([intercept], rel=0.03)
    assert figures["grain_size_by_intercepts"] == pytest.approx([8 + 2 * math.log2(20 / intercept)], abs=0.1)
    assert np.isnan(detailed(found, Measures(("grains",)))[1].figures["grain_size_by_count"])


def test_the_boundaries_between_grains_count_towards_their_size():
    squares = (np.indices((200, 200)) + 10) % 20 >= 3
    found = details(squares.all(axis=0), "grains", millimetres=0.001).figures
    assert found["mean_intercept"][1] == pytest.approx(20, rel=0.01)
    assert found["grain_size_by_count"][1] == pytest.approx(math.log2(2500 / 7.75), abs=0.01)


def test_pores_are_open_closed_or_through():
    pores = np.zeros((10, 10, 10), bool)
    pores[:, 2, 2] = pores[5, 5:7, 5:7] = pores[8, 8, 7:] = True
    pores[4, 3, 3] = True  # it meets the channel only at an edge
    found = details(pores, "pores")
    assert {name: round(1000 * values[1]) for name, values in found.figures.items()} == {
        "open_porosity": 13, "closed_porosity": 5, "through_porosity_x": 0, "through_porosity_y": 0,
        "through_porosity_z": 10,
    }  # fmt: skip
    assert found.columns["faces"].tolist() == [0b110000, 0, 0b10]


def test_each_object_is_in_the_region_that_holds_most_of_it():
    inside = ndimage.gaussian_filter(np.random.default_rng(4).normal(size=(80, 90)), 1.5) > 0.1
    regions, (labels, count) = np.indices(inside.shape)[1] // 20 % 3, ndimage.label(inside, np.ones((3, 3)))
    table = details(inside, spacing=2, regions=regions).regions
    assert table.of_objects.tolist() == [np.bincount(regions[labels == at + 1]).argmax() for at in range(count)]
    assert table.areas[:, 1].tolist() == [4 * inside[regions == at].sum() for at in range(3)]


def test_objects_on_the_border_can_be_left_out_and_their_class_keeps_its_area():
    inside = ball((40, 60), (0, 10), 8) | ball((40, 60), (20, 40), 6)
    found = detailed(measure(inside.view(np.uint8), zero="background"), Measures(border=False))[0]
    assert found.classes.objects.tolist() == [0, 1] and found.classes.pixels[1] == inside.sum()
    assert np.array_equal(found.number_image, ball((40, 60), (20, 40), 6))


def test_objects_grow_over_the_background_as_scikit_image_expands_labels():
    mask = np.ones((50, 70), np.uint8)
    for centre in ((10, 12), (14, 31), (38, 50)):
        mask[draw.disk(centre, 6)] = 2
    mask[45:, :10] = 3
    labels = ndimage.label(mask == 2)[0]
    for reach in (4, None):
        found = measure(mask, clean_up=CleanUp(grow=(2,), max_growth=reach), without_objects=[1])
        assert np.array_equal(found.number_image, np.where(mask == 3, 4, expand_labels(labels, reach or 99)))
        assert found.objects.classes.tolist() == [2, 2, 2, 3] and found.classes.pixels[1] == (mask == 2).sum()


def test_only_the_largest_object_of_a_class_counts():
    mask = np.array([[1, 0, 1, 1, 0, 2, 0, 2, 2]], np.uint8)
    assert measure(mask, clean_up=CleanUp(largest=(1,))).number_image.tolist() == [[0, 0, 1, 1, 0, 2, 0, 3, 3]]
