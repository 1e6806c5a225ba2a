"""Classes whose tones lie close together, beside others that lie far away."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scenes import discs, phases, textures
from scipy import ndimage

from treebrush.algorithms import Segmenter, Settings
from treebrush.algorithms.compute.memo import StageCache
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.source import ImageSource, LabelledSlice
from treebrush.algorithms.data.strokes import Strokes
from treebrush.algorithms.features.choice import chosen_normaliser
from treebrush.project.models import predict, read_model, train_model, write_model

FIVE = 0, 1, 3, 6, -4


def error(image, strokes, truth):
    return (Segmenter(image).segment(strokes).mask != truth)[truth > 0].mean()


def framed(image, strokes, truth, fill):
    widths = [(40, 40)] * 2
    image = np.pad(image, widths + [(0, 0)] * (image.ndim - 2), constant_values=fill)
    return image, np.pad(strokes, widths), np.pad(truth, widths)


@pytest.mark.parametrize("fill", [-500, 9999, -3.4e38])
@pytest.mark.parametrize(("scene", "most"), [(discs(1), 0.005), (textures(2), 0.03)], ids=["discs", "textures"])
def test_a_border_of_any_value_changes_little(scene, most, fill):
    """Textures are told apart by wide features, which the border spoils in a strip beside it."""
    assert error(*framed(*scene, fill)) < error(*scene) + most


@pytest.mark.parametrize("painted_as", [0, 1, 3])
@pytest.mark.parametrize("bands", [1, 3, 7])
def test_faint_discs_are_found_inside_a_black_border_however_it_is_painted(bands, painted_as):
    image, strokes, truth = discs(2, noise=4, contrast=14)
    image, strokes, truth = framed(np.dstack([image + 9 * k for k in range(bands)]), strokes, truth, 0)
    strokes[10:14, 20:380] = painted_as
    mask = Segmenter(image.astype(np.uint8)).segment(strokes).mask
    assert (mask == 2)[truth > 0].sum() == pytest.approx((truth == 2).sum(), rel=0.1)
    assert (mask != truth)[truth > 0].mean() < 0.01
    assert not painted_as or (mask[truth == 0] == painted_as).mean() > 0.9


def test_dim_cells_are_found_beside_bright_nuclei():
    random = np.random.default_rng(0)
    depth = ndimage.distance_transform_edt(random.random((300, 300)) > 3e-4)
    truth = 1 + (depth < 20).astype(np.uint8) + (depth < 7)
    nuclei = 2000 * np.exp(40 * ndimage.gaussian_filter(random.normal(size=truth.shape), 20))
    image = random.poisson(ndimage.gaussian_filter(np.choose(truth - 1, [20, 28, nuclei]), 1))
    inside = ndimage.minimum_filter(truth, 5) == ndimage.maximum_filter(truth, 5)
    assert error(image, truth * inside * (np.arange(300) % 50 < 3)[:, None], truth) < 0.05


def test_more_paint_keeps_the_colouring_and_two_far_classes_keep_the_whole_range():
    image, strokes, _ = framed(*discs(1), -500)
    source, cache = ImageSource.of(image[..., None]), StageCache(1 << 30)

    def normaliser(labels):
        return chosen_normaliser([LabelledSlice(source, 0, Strokes.from_array(labels))], Settings(), cache)

    assert normaliser(strokes).squeeze and normaliser(strokes * (np.arange(400) % 3 > 0)) is normaliser(strokes)
    strokes[strokes == 2], strokes[10:14] = 1, 2
    assert normaliser(strokes).squeeze is None


@pytest.mark.parametrize(
    "tones", [FIVE, (0, 1, 10, 11), (0, 1, -10), range(8), [(0, 0, 0, 0), (1, 0, 0, 0), (9, 4, 0, 2), (0, 9, 9, 9)]]
)
def test_flat_phases_come_out_at_their_fractions(tones):
    image, strokes, truth = phases(3, list(tones))
    mask = Segmenter(image).segment(strokes).mask
    assert (mask != truth).mean() < 0.04
    assert_allclose(np.bincount(mask.ravel()) / mask.size, np.bincount(truth.ravel()) / mask.size, atol=0.02)


def test_one_phase_is_told_from_all_the_rest():
    image, strokes, truth = phases(5, FIVE)
    assert error(image, np.where(strokes > 2, 1, strokes), np.where(truth > 2, 1, truth)) < 0.025


def test_a_phase_that_two_classes_share_is_left_to_the_other_experts():
    truth = np.repeat([1, 1, 1, 2, 1], 48)[:, None].repeat(240, axis=1).astype(np.uint8)
    image = np.random.default_rng(0).normal(0, 1, truth.shape) * np.where(truth == 2, 0.3, 0.1)
    image[:144] += 5
    assert error(image, truth * (np.arange(240) % 48 // 3 == 7)[:, None], truth) < 0.03


@pytest.mark.parametrize("count", [12, 30])
def test_the_one_marker_among_many_unrelated_channels_is_found(count):
    random, (image, strokes, truth) = np.random.default_rng(0), phases(6, (0, 1), side=200, grains=100)
    channels = ndimage.gaussian_filter(random.normal(0, 15, (*truth.shape, count)), 4, axes=(0, 1))
    channels[..., 7] = image
    assert error(channels, strokes, truth) < 0.03


def test_a_faint_signal_is_found_under_light_that_all_channels_share():
    random, (signal, strokes, truth) = np.random.default_rng(0), phases(7, (0, 0.5), noise=0.08, side=200, grains=100)
    shared = ndimage.gaussian_filter(random.normal(0, 70, truth.shape), 10)
    assert (
        error(np.dstack([shared + random.normal(0, 0.08, truth.shape), 0.8 * shared + signal]), strokes, truth) < 0.03
    )


def test_close_phases_are_told_apart_beside_a_textured_one():
    image, strokes, truth = phases(4, (0, 1, 0, 6, -4), grains=120)
    image += (truth == 3) * ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 8, truth.shape), 1)
    mask = Segmenter(image).segment(strokes).mask
    assert ndimage.mean(mask == truth, truth, range(1, 6)).min() > 0.6


def test_a_blurred_boundary_gets_no_rim_of_the_phase_between():
    truth = np.repeat([[1, 3, 1, 2, 3, 1, 3, 1]], 24, axis=1).repeat(96, axis=0).astype(np.uint8)
    image = ndimage.gaussian_filter(truth * 1.0, 1) + np.random.default_rng(0).normal(0, 0.1, truth.shape)
    strokes = truth * (abs(np.arange(192) % 24 - 12) < 3)
    mask = Segmenter(image).segment(strokes).mask
    assert not (mask[2:-2, np.r_[:68, 100:192]] == 2).any() and (mask != truth).mean() < 0.01


@pytest.mark.parametrize("width", [2, 3])
def test_a_thin_layer_that_was_painted_is_no_rim(width):
    random = np.random.default_rng(0)
    depth = ndimage.distance_transform_edt(ndimage.gaussian_filter(random.normal(size=(256, 256)), 12) > 0)
    truth = 1 + (depth > 0).astype(np.uint8) + (depth > width)
    strokes = truth * (np.arange(256) % 60 < 3)[:, None] * ((depth == 0) | (depth > width + 2))
    strokes[:80][abs(depth[:80] - (width + 1) / 2) < 0.6] = 2
    image = ndimage.gaussian_filter(truth * 1.0, 0.5) + random.normal(0, 0.08, truth.shape)
    assert (Segmenter(image).segment(strokes).mask[truth == 2] == 2).mean() > 0.95


@pytest.mark.parametrize("textured", [False, True])
def test_a_saved_model_and_a_preview_read_such_an_image_alike(tmp_path, textured):
    image, strokes, truth = phases(4, (0, 1, 0 if textured else 3, 6, -4), grains=120, side=200)
    image += textured * (truth == 3) * ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 8, truth.shape), 1)
    image, strokes, truth = framed(image.astype(np.float32), strokes, truth, -999)
    np.save(tmp_path / "a.npy", image)
    Image.fromarray(strokes).save(tmp_path / "strokes.png")
    trained = train_model([tmp_path / "a.npy"], [tmp_path / "strokes.png"], tune=False)
    write_model(tmp_path / "m.tbmodel", trained)
    saved, segmenter = read_model(tmp_path / "m.tbmodel"), Segmenter(image)
    assert saved.model.normaliser.squeeze
    assert textured or any(each.classifier.drops_rims for each in saved.model.experts)
    direct = segmenter.segment(strokes).mask
    assert_array_equal(predict(saved, image), predict(trained, image))
    assert (predict(saved, image) != truth)[truth > 0].mean() < (0.2 if textured else 0.03)
    assert_array_equal(segmenter.preview(strokes, Settings(), Region.whole(direct.shape)).mask, direct)
