import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.strokes import Strokes
from treebrush.algorithms.objects.options import CleanUp
from treebrush.formats.image import PixelSize
from treebrush.project.editing.calibration import size_from_bar, typed_size
from treebrush.project.results.finishing import Finish, finished


@given(st.integers(0, 1000))
@settings(max_examples=20, deadline=None, derandomize=True)
def test_touch_ups_come_after_the_clean_up_and_never_reach_what_is_excluded(seed):
    random = np.random.default_rng(seed)
    mask = (1 + (random.random((40, 150)) < 0.7)).astype(np.uint8)
    excluded, touched = np.zeros((2, *mask.shape), np.uint16)
    excluded[30:], touched[random.random(mask.shape) < 0.1] = 1, 300
    finish = Finish(CleanUp(fill=(2,)), Strokes.from_array(excluded), {3: Strokes.from_array(touched)})
    expected = np.where(ndimage.binary_fill_holes(mask[:30] == 2), 2, 1)
    before = mask.copy()
    assert np.array_equal(finished(mask, finish, plane=0)[:30], expected)
    assert np.array_equal(finished(mask, finish, plane=3)[:30], np.where(touched[:30], 300, expected))
    assert not finished(mask, finish, plane=3)[30:].any() and np.array_equal(mask, before)
    plain, part = Finish(excluded=finish.excluded, touch_ups=finish.touch_ups), Region(3, 100, 38, 150, 2)
    assert np.array_equal(finished(mask[part.slices], plain, 3, part), finished(mask, plain, 3)[part.slices])


def test_a_volume_s_objects_are_judged_whole():
    mask = np.ones((5, 9, 9), np.uint8)
    mask[:, 2, 2] = mask[2, 6, 5:8] = 2
    kept = finished(mask, Finish(CleanUp(min_pixels=4))) == 2
    assert kept[:, 2, 2].all() and kept.sum() == 5


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" 0,25 ", (0.25, 0.25, "µm", 2)),
        ("0,125", (0.125, 0.125, "µm", 2)),
        ("50nm", (50, 50, "nm", 2000)),
        ("2e-3 mm", (0.002, 0.002, "mm", 0.002)),
        ("1 x 2", (1, 2, "µm", 2)),
        ("1×1×5 microns", (1, 1, "µm", 5)),
    ],
)
def test_a_typed_size_is_read_as_meant(text, expected):
    size = typed_size(text, "µm", PixelSize(9, 9, "µm", "OME", 2))
    assert (size.x, size.y, size.unit, size.z) == pytest.approx(expected)


@pytest.mark.parametrize(
    "text", ["", "0", "-1", "nan", "inf", "1,000", "1 000", "5 apples", "1x2x3x4", "1e999", "3 px"]
)
def test_what_is_no_size_is_refused(text):
    with pytest.raises(InputError):
        typed_size(text, "µm", None)


def test_a_scale_bar_may_slant_over_oblong_pixels():
    assert size_from_bar((0, 0), (30, 40), "10", "nm", None).x == pytest.approx(0.2)
    size = size_from_bar((0, 0), (15, 40), "10", "nm", PixelSize(1, 2, "µm", "OME"))
    assert (size.x, size.y) == pytest.approx((0.2, 0.4))
