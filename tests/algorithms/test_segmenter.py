import subprocess
import sys
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scenes import discs, textures
from scipy import ndimage
from specimens import blobs, photographed, scribbled

from treebrush.algorithms import InputError, Segmenter, Settings
from treebrush.algorithms.compute.threads import Cancelled, cancellable, limit_threads
from treebrush.algorithms.data.region import Region


def error(mask, truth):
    return (mask != truth).mean()


def test_the_field_mends_independent_training():
    image, strokes, truth = textures(0)
    result = Segmenter(image).segment(strokes)
    assert result.posteriors.shape == result.independent.shape == (*truth.shape, 3)
    assert_allclose([result.posteriors.sum(axis=2), result.independent.sum(axis=2)], 1, atol=1e-4)
    assert_array_equal(result.mask, result.classes[result.posteriors.argmax(axis=2)])
    assert error(result.mask, truth) < min(0.03, error(result.classes[result.independent.argmax(axis=2)], truth))


@pytest.mark.parametrize(
    ("seed", "noise", "contrast", "count"),
    [(0, 8, 70, 14), (1, 25, -70, 14), (2, 20, 50, 25), (3, 15, 70, 3), (4, 40, 70, 10)],
)
def test_sparse_discs_and_pores_are_all_found_at_their_size(seed, noise, contrast, count):
    image, strokes, truth = discs(seed, noise=noise, contrast=contrast, count=count)
    found = Segmenter(image).segment(strokes).mask == 2
    objects, total = ndimage.label(truth == 2)
    assert ndimage.mean(found, objects, range(1, total + 1)).min() > 0.4
    assert found.sum() == pytest.approx((truth == 2).sum(), rel=0.15)


def test_hairline_cracks_keep_their_width():
    rows, columns = np.indices((300, 300))
    cracks = np.round(rows - 20 * np.sin(columns / 30)) % 70 == 35
    image = 150 - 70 * ndimage.gaussian_filter(cracks * 1.0, 0.5) + np.random.default_rng(0).normal(0, 8, cracks.shape)
    ground = (abs(columns - 200) < 2) & (ndimage.distance_transform_edt(~cracks) > 6)
    found = Segmenter(image).segment(ground + 2 * (cracks & (rows < 70) & (columns < 150))).mask == 2
    assert found[cracks].mean() > 0.8 and found.sum() == pytest.approx(cracks.sum(), rel=0.15)


def test_position_spares_a_small_unpainted_object():
    image, strokes, truth = discs(5, count=3, largest=60, side=400)
    small = ndimage.label(truth == 2)[0] == 1 + np.bincount(ndimage.label(truth == 2)[0].ravel())[1:].argmin()
    assert (Segmenter(image).segment(strokes, Settings(position=2)).mask[small] == 2).mean() > 0.5


def test_objects_that_differ_in_grain_alone_are_found_away_from_the_strokes():
    _, strokes, truth = discs(0, side=420)
    image = 120 + 15 * (truth == 2) + np.where(truth == 2, 35, 10) * np.random.default_rng(0).normal(size=truth.shape)
    result, (objects, count) = Segmenter(image).segment(strokes), ndimage.label(truth == 2)
    assert ndimage.mean(result.mask == 2, objects, range(1, count + 1)).min() > 0.2


def test_the_result_reports_the_experts_weights_and_the_settings_override_them():
    image, strokes, _ = textures(1, side=96)
    segmenter = Segmenter(image)
    own = segmenter.segment(strokes).expert_weights
    assert list(own) == ["fine", "context", "intensity", "ridge"] and own["context"] > own["intensity"]
    shared = segmenter.segment(strokes, Settings(blend=0.25, expert_weights={"ridge": 3}))
    pair = own["fine"] + own["context"]
    assert shared.expert_weights == pytest.approx(own | {"fine": 0.75 * pair, "context": 0.25 * pair, "ridge": 3})
    assert shared.blend == pytest.approx(0.25)
    silent = segmenter.segment(strokes, Settings(expert_weights=dict.fromkeys(own, 0)))
    assert_allclose(silent.independent, 1 / 3, atol=1e-5)


def test_a_model_fitted_on_one_array_predicts_another():
    (image, strokes, _), (other, _, truth) = textures(0), textures(1, side=150)
    model = Segmenter(image).fit(strokes)
    assert error(Segmenter(other).predict(model).mask, truth) < 0.05
    with pytest.raises(InputError, match="reads 1 channels, but the image has 2"):
        Segmenter(np.dstack([other] * 2)).predict(model)


def test_a_volume_is_segmented_whole_from_strokes_on_one_slice():
    truth = blobs((6, 64, 80), size=6)
    volume, strokes = photographed(truth, noise=40), np.zeros_like(truth)
    strokes[2] = scribbled(truth[2], 8)
    segmenter = Segmenter(volume, spacing=1)
    result = segmenter.segment(strokes, segmenter.tune(strokes))
    assert result.posteriors.shape == result.independent.shape == (*truth.shape, 2)
    assert error(result.mask, truth) < 0.08
    assert error(Segmenter(volume[::-1], spacing=1).predict(segmenter.fit(strokes)).mask, truth[::-1]) < 0.08
    with pytest.raises(InputError, match="6 slices"):
        segmenter.segment(strokes[2])


def test_a_dab_mends_its_object_and_those_like_it_after_heavy_painting():
    rows, columns = np.indices((420, 560))
    truth = 1 + (np.hypot(rows % 70 - 35, columns % 70 - 35) < 20).astype(np.uint8)
    odd = (truth == 2) & (columns >= 490)
    image = np.select([odd, truth == 2], [45, 180], 100) + np.random.default_rng(0).normal(0, 12, truth.shape)
    strokes, segmenter = truth * (columns < 420), Segmenter(image)
    assert (segmenter.segment(strokes).mask[odd] == 2).mean() < 0.1
    strokes[np.hypot(rows - 35, columns - 525) < 4] = 2
    mask = segmenter.segment(strokes).mask
    assert (mask[odd] == 2).mean() > 0.8
    assert error(mask[~odd], truth[~odd]) < 0.01


def test_the_callers_opencv_keeps_its_threads():
    program = "import cv2; cv2.setNumThreads(3); import treebrush.algorithms.segmenter; print(cv2.getNumThreads())"
    assert subprocess.check_output([sys.executable, "-P", "-c", program], text=True).strip() == "3"


@pytest.mark.parametrize("settings", [Settings(), Settings(smoothing=30, edge_sensitivity=0), Settings(graphs="trees")])
def test_painted_pixels_keep_their_class_and_numbers_keep_their_gaps(settings):
    image, strokes, _ = textures(2, side=96)
    strokes = np.array([0, 3, 700, 9])[strokes]
    strokes[5, 5] = 9
    result = Segmenter(image).segment(strokes, settings)
    assert result.classes.tolist() == np.unique(result.mask).tolist() == [3, 9, 700]
    assert_array_equal(result.mask[strokes > 0], strokes[strokes > 0])


@pytest.mark.parametrize(
    "convert",
    [
        lambda grey: grey.astype(np.uint16) * 257,
        lambda grey: (grey.astype(np.int16) - 3000).astype(">i2"),
        lambda grey: grey * 1e-9,
        lambda grey: grey + 1e12,
        lambda grey: np.asfortranarray(grey.astype(np.float16)),
        lambda grey: np.dstack([grey] * 3),
        lambda grey: np.dstack([grey, np.full(grey.shape, np.nan)]),
    ],
)
def test_the_way_that_grey_is_stored_makes_no_difference(convert):
    image, strokes, _ = textures(3, side=96)
    grey = image.clip(0, 255).astype(np.uint8)
    assert error(Segmenter(convert(grey)).segment(strokes).mask, Segmenter(grey).segment(strokes).mask) < 0.015


@pytest.mark.parametrize("bands", [2, 3, 4, 7, 30])
def test_the_one_band_that_tells_the_classes_apart_is_found(bands):
    image, strokes, truth = discs(6, side=200, count=6)
    stack = np.random.default_rng(0).normal(500, 90, (*truth.shape, bands))
    stack[..., -1] = image
    segmenter = Segmenter(stack)
    assert error(segmenter.segment(strokes).mask, truth) < 0.02
    assert error(segmenter.segment(strokes, Settings(channels=(0,))).mask, truth) > 0.05


def test_missing_pixels_come_out_as_0_and_do_not_spread():
    image, strokes, truth = discs(7, side=200, count=6)
    image[40:90, 20:150], image[150, 150], image[3, 3] = np.nan, np.inf, 1e30
    result, missing = Segmenter(image).segment(strokes), ~np.isfinite(image)
    assert_array_equal(result.mask == 0, missing)
    assert np.isfinite([result.posteriors, result.independent]).all()
    assert error(result.mask[~missing], truth[~missing]) < 0.01


def test_one_class_fills_the_image():
    assert (Segmenter(np.eye(20)).segment(5 * np.eye(20, dtype=int)).mask == 5).all()


def test_one_pixel_of_each_class_is_enough():
    image, _, truth = discs(8, side=200, count=4, noise=5)
    strokes = np.zeros_like(truth)
    for number in (1, 2):
        strokes.flat[ndimage.distance_transform_edt(truth == number).argmax()] = number
    assert error(Segmenter(image).segment(strokes).mask, truth) < 0.01


def test_a_constant_image_gives_only_painted_classes():
    strokes = np.zeros((40, 40), int)
    strokes[:, 2], strokes[:, -3] = 1, 2
    mask = Segmenter(np.full((40, 40), 7)).segment(strokes).mask
    assert (mask[:, :6] == 1).all() and (mask[:, -6:] == 2).all()


@pytest.mark.parametrize("shape", [(1, 200), (200, 1), (2, 100)])
def test_a_line_of_pixels(shape):
    truth = np.repeat([1, 2], 100).reshape(shape, order="F")
    strokes = truth * (np.arange(200) % 100 // 10 == 4).reshape(shape, order="F")
    assert error(Segmenter(truth * 50.0).segment(strokes).mask, truth) <= 0.02


def test_forty_classes():
    rows, columns = np.indices((200, 320))
    truth, random = rows // 40 * 8 + columns // 40 + 1, np.random.default_rng(0)
    colours = random.permutation(np.indices((4, 4, 4)).reshape(3, -1).T) * 60 + 35
    image = (colours[truth] + random.normal(0, 8, (*truth.shape, 3))).clip(0, 255).astype(np.uint8)
    strokes = truth * (abs(rows % 40 - 20) < 2) * (abs(columns % 40 - 20) < 12)
    right = Segmenter(image).segment(strokes).mask == truth
    assert ndimage.mean(right, truth, range(1, 41)).min() > 0.7 and right.mean() > 0.93


@pytest.mark.parametrize(
    ("image", "strokes", "hint"),
    [
        (np.ones((8, 8)), np.zeros((8, 8)), "Paint a stroke"),
        (np.full((8, 8), np.nan), np.eye(8), "has data"),
        (np.ones((8, 8)), np.ones((8, 9)), "9 x 8 but the image is 8 x 8"),
        (np.ones((8, 8), complex), np.eye(8), "real numbers"),
        (np.ones((20, 20)), np.arange(400).reshape(20, 20), "limit is 255"),
    ],
)
def test_what_cannot_be_segmented_gets_a_hint(image, strokes, hint):
    with pytest.raises(InputError, match=hint):
        Segmenter(image).segment(strokes)


def test_the_result_depends_on_neither_history_nor_threads():
    image, strokes, _ = textures(4, side=384)
    used = Segmenter(image)
    used.segment(strokes * (strokes < 3), Settings(smoothing=3, position=1))
    used.preview(strokes[::-1], Settings(), Region(0, 0, 100, 100))
    used.preview(strokes, Settings(), Region(0, 0, 100, 100))
    try:
        limit_threads(1)
        alone = Segmenter(image).segment(strokes)
        limit_threads(5)
        assert_array_equal(used.segment(strokes).posteriors, alone.posteriors)
    finally:
        limit_threads(None)


def test_a_preview_is_close_to_the_result():
    image, strokes, _ = textures(5, side=720)
    segmenter = Segmenter(image)
    preview = segmenter.preview(strokes, Settings(), Region(30, 50, 700, 900))
    assert preview.region.step > 1
    assert error(preview.mask, segmenter.segment(strokes).mask[preview.region.slices]) < 0.02


def test_cancelled_work_leaves_the_segmenter_usable():
    image, strokes, _ = textures(6)
    segmenter, stop = Segmenter(image), threading.Event()
    stop.set()
    with cancellable(stop), pytest.raises(Cancelled):
        segmenter.segment(strokes)
    assert_array_equal(segmenter.segment(strokes).mask, Segmenter(image).segment(strokes).mask)
