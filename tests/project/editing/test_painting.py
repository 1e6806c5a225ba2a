import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import points_in_poly

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.section import Section
from treebrush.algorithms.data.strokes import Strokes
from treebrush.project.editing.painting import flood, line, paint, polygon, section_line

SHAPE = (300, 400)
BLANK = Strokes(SHAPE)


@pytest.mark.parametrize("diameter", [1, 2, 3, 8, 25])
def test_a_dab_is_as_wide_as_the_brush(diameter):
    dab = paint(BLANK, line((50.2, 60.7), (50.2, 60.7), diameter, SHAPE), 1).read()
    assert dab[50, 60] == 1
    assert dab.any(axis=0).sum() == dab.any(axis=1).sum() == diameter


@pytest.mark.parametrize("seed", range(12))
def test_a_line_is_unbroken_and_stays_near_its_path(seed):
    start, end = np.random.default_rng(seed).integers(0, 300, (2, 2))
    diameter = (1, 5, 21)[seed % 3]
    drawn = paint(BLANK, line(tuple(start), tuple(end), diameter, SHAPE), 3).read() == 3
    path = np.zeros(SHAPE, bool)
    path[tuple(np.rint(np.linspace(start, end, 2000)).astype(int).T)] = True
    distance = ndimage.distance_transform_edt(~path)
    assert ndimage.label(drawn, np.ones((3, 3)))[1] == 1
    assert drawn[tuple(start)] and drawn[tuple(end)]
    assert drawn[distance < diameter / 2 - 1].all() and not drawn[distance > diameter / 2 + 1].any()


def test_a_long_line_touches_little_of_a_huge_image():
    assert sum(patch.region.size for patch in line((0, 0), (29_999, 29_999), 5, (30_000, 30_000))) < 5_000_000


def test_painting_outside_the_image_changes_nothing():
    assert paint(BLANK, line((-50, -50), (-90, 900), 9, SHAPE), 1) == BLANK
    assert paint(BLANK, polygon([(10, -50), (90, -50), (50, -9)], SHAPE), 1) == BLANK


def test_kept_classes_survive_the_eraser():
    strokes = Strokes.from_array([[1, 2, 1]])
    assert paint(strokes, line((0, 0), (0, 2), 3, (1, 3)), 0, keep={2}).read().tolist() == [[0, 2, 0]]


@pytest.mark.parametrize("seed", range(5))
def test_a_polygon_equals_scikit_images(seed):
    corners = np.random.default_rng(seed).uniform(-40, 440, (7, 2))
    centres = np.indices(SHAPE).reshape(2, -1).T + 0.5
    drawn = paint(BLANK, polygon(corners, SHAPE), 1).read()
    assert np.array_equal(drawn.ravel() == 1, points_in_poly(centres, corners))


def test_a_huge_polygon_is_refused():
    with pytest.raises(InputError, match="smaller"):
        list(polygon([(0, 0), (0, 29_000), (29_000, 0)], (30_000, 30_000)))


def test_a_flood_stops_at_edges_strokes_and_missing_pixels():
    pixels = np.zeros((20, 30, 1))
    pixels[:, 20:], pixels[5, 5] = 100, np.nan
    labels = np.zeros((20, 30), int)
    labels[10] = 2
    region, strokes, tolerance = Region.whole(labels.shape), Strokes.from_array(labels), np.array([10.0])
    expected = np.zeros((20, 30), bool)
    expected[:10, :20] = True
    expected[5, 5] = False
    assert np.array_equal(flood(pixels, region, strokes, (2, 2), tolerance).inside, expected)
    assert np.array_equal(flood(pixels, region, strokes, (10, 2), tolerance).inside, labels == 2)
    assert not flood(pixels, region, strokes, (5, 5), tolerance).inside.any()


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("spacing", [0.5, 1, 2.5, 11])
def test_a_brush_on_a_side_view_is_round_in_space_and_one_voxel_thick(axis, spacing):
    section = Section.through((30, 30), axis, (60, 60), range(40, 80), spacing)
    volume = np.zeros((40, 60, 60), bool)
    for plane, footprints in section_line((20.2, 25.5), (20.9, 25.5), 15, section).items():
        volume[plane - 40] = paint(Strokes((60, 60)), footprints, 1).read()
    cut = volume[:, 30] if axis else volume[:, :, 30]
    slices, along = np.indices(cut.shape)
    distances = np.hypot((slices - 20) * spacing, along - 25)
    assert cut.sum() == volume.sum() and cut[distances < 7].all() and not cut[distances > 8].any()


def test_a_section_of_a_wide_volume_holds_its_point():
    for column in (0, 3000, 9000, 19_999):
        along = Section.through((5, column), 1, (10, 20_000), range(3)).along
        assert column in along and len(along) == 4096 and along.start >= 0 and along.stop <= 20_000
