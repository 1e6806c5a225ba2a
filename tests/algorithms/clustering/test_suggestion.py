import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import adjusted_rand_score

from treebrush.algorithms.clustering import METHODS, suggestion
from treebrush.algorithms.clustering.bands import without_bands
from treebrush.algorithms.clustering.grid import FeatureGrid
from treebrush.algorithms.clustering.suggestion import suggest_classes
from treebrush.algorithms.compute.threads import Cancelled, cancellable, limit_threads
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.segmenter import Segmenter
from treebrush.algorithms.studies.mosaics import colour_mosaic, grey_mosaic


def agreement(truth, mask):
    return adjusted_rand_score(truth[::2, ::2].ravel(), mask[::2, ::2].ravel())


def discs(count, radius, light=0):
    random, (y, x) = np.random.default_rng(count), np.ogrid[:384, :384]
    truth = np.any([np.hypot(y - a, x - b) < radius for a, b in random.uniform(20, 364, (count, 2))], axis=0)
    return 60 * truth + light * x / 384 + random.normal(0, 8, truth.shape), truth


def noise(*shape):
    return np.random.default_rng(0).random(shape)


@pytest.fixture(scope="module")
def mosaic():
    image, truth = grey_mosaic(50, 4, 384)
    return image, truth, suggest_classes(image)


@pytest.mark.parametrize("make", [grey_mosaic, colour_mosaic])
@pytest.mark.parametrize("count", [2, 3, 6])
def test_mosaics_are_found_without_their_count(make, count):
    image, truth = make(60 + count, count, 384)
    assert agreement(truth, suggest_classes(image).mask()) > 0.85


@pytest.mark.parametrize("scene", [(4, 7), (50, 8), (8, 35), (50, 8, 80)])
def test_scattered_objects_are_one_class_without_halos(scene):
    image, truth = discs(*scene)
    clustering = suggest_classes(image)
    assert (clustering.method, clustering.suggested) == ("tones", 2)
    assert np.mean((clustering.mask() == 2) != truth) < 0.1 * truth.mean()


@pytest.mark.parametrize("side", [256, 384])
def test_a_strong_edge_is_no_region(side):
    assert suggest_classes(colour_mosaic(2, 2, side)[0], "regions").suggested == 2


def test_a_thin_region_dissolves_into_its_like_unless_it_is_of_its_own_kind():
    grid, rows = FeatureGrid(np.ones((64, 64), bool), 8), np.arange(64 * 64) // 64
    labels, halves = np.digitize(rows, [28, 34]), rows >= 32
    features = (2 * halves[:, None] + 0.1 * noise(64 * 64, 3)).astype(np.float32)
    assert_array_equal(without_bands(grid, features, labels), halves)
    features[labels == 1, 0] = 5
    assert_array_equal(without_bands(grid, features, labels), labels)


def test_a_black_bar_does_not_hide_the_textures(mosaic):
    image, truth = (each.copy() for each in mosaic[:2])
    image[-60:], truth[-60:] = 0, 9
    assert agreement(truth, suggest_classes(image).mask()) > 0.8


@pytest.mark.parametrize("method", METHODS)
def test_one_more_class_splits_one_and_renames_none(method):
    clustering = suggest_classes(colour_mosaic(3, 5, 160)[0], method)
    assert clustering.most >= 5
    for count in range(2, clustering.most + 1):
        before, after = clustering.mask(count - 1), clustering.mask(count)
        assert_array_equal(np.unique(after), range(1, count + 1))
        assert_array_equal(before != after, after == count)
        (parent,) = np.unique(before[after == count])
        assert np.sum(after == count) <= np.sum(after == parent)
    for count in (0, 1.5, clustering.most + 1):
        with pytest.raises(InputError, match=f"1 to {clustering.most}"):
            clustering.mask(count)


def test_strokes_are_sparse_and_safe_and_teach_the_same_classes(mosaic):
    image, truth, clustering = mosaic
    strokes = clustering.strokes().read()
    assert 0.005 < np.mean(strokes > 0) < 0.04
    assert adjusted_rand_score(truth[strokes > 0], strokes[strokes > 0]) > 0.99
    assert agreement(truth, Segmenter(image).segment(strokes).mask) > 0.9


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "image",
    [
        noise(1, 1),
        noise(1, 300),
        noise(300, 2, 3),
        noise(48, 1500),
        noise(64, 64) > 0.5,
        noise(70, 70, 3) * 1e30,
        np.eye(100, dtype=np.uint8),
        np.where(noise(80, 80) < 0.45, np.nan, noise(80, 80)),
        np.where(noise(80, 80) < 0.999, np.nan, noise(80, 80)),
        np.ma.masked_greater(np.indices((90, 90)).sum(axis=0) + noise(90, 90), 120),
    ],
    ids=lambda image: f"{image.shape}",
)
def test_every_class_of_an_awkward_image_has_pixels_and_strokes(image, method):
    clustering = suggest_classes(image, method)
    missing = np.isnan(np.atleast_3d(np.ma.filled(image.astype(float), np.nan))).any(axis=2)
    for count in {1, clustering.suggested, clustering.most}:
        mask, strokes = clustering.mask(count), clustering.strokes(count)
        assert_array_equal(mask == 0, missing)
        assert list(strokes.counts) == list(range(1, count + 1))
        assert_array_equal(strokes.read()[strokes.read() > 0], mask[strokes.read() > 0])


@pytest.mark.parametrize("method", METHODS)
def test_a_constant_image_is_one_class(method):
    assert_array_equal(suggest_classes(np.full((80, 80, 3), 7, np.uint8), method).mask(), 1)


def test_a_gap_in_the_data_leaves_the_regions_as_they_are(mosaic):
    image, truth = mosaic[0].astype(float), mosaic[1].copy()
    image[:, 180:220], truth[:, 180:220] = np.nan, 0
    assert agreement(truth, suggest_classes(image).mask()) > 0.85


def test_many_channels_and_chosen_channels(mosaic):
    image, truth = discs(30, 12)
    bands = image[..., None] * np.linspace(-1, 1, 9) + 5 * noise(384, 384, 9)
    assert agreement(truth, suggest_classes(bands).mask()) > 0.9
    assert agreement(mosaic[1], suggest_classes(np.dstack([image, mosaic[0]]), channels=(1,)).mask()) > 0.85


def test_a_large_image_is_thinned_but_answers_at_its_own_size(monkeypatch):
    monkeypatch.setattr(suggestion, "MOST_PIXELS", 150**2)
    image, truth = colour_mosaic(1, 3, 401)
    clustering = suggest_classes(image)
    mask, strokes, part = clustering.mask(), clustering.strokes().read(), Region(7, 100, 401, 333, 2)
    assert (clustering.step, mask.shape) == (3, truth.shape)
    assert agreement(truth, mask) > 0.95
    assert_array_equal(clustering.mask(region=part), mask[part.slices])
    assert_array_equal(np.unique(strokes), [0, 1, 2, 3])
    assert_array_equal(strokes[strokes > 0], mask[strokes > 0])


def test_the_result_depends_neither_on_the_threads_nor_on_a_used_segmenter(mosaic):
    image, truth, clustering = mosaic
    segmenter = Segmenter(image)
    segmenter.segment(truth * np.eye(384, dtype=np.uint8))
    limit_threads(1)
    try:
        assert_array_equal(suggest_classes(image, segmenter=segmenter).leaves, clustering.leaves)
    finally:
        limit_threads(None)


@pytest.mark.parametrize("method", METHODS)
def test_it_can_be_called_off(method):
    event = threading.Event()
    event.set()
    with cancellable(event), pytest.raises(Cancelled):
        suggest_classes(noise(64, 64), method)


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.full((9, 9), np.nan), {}, "no pixel with data"),
        (noise(9, 9), {"method": "best"}, "one of auto"),
        (noise(9, 9, 5), {"method": "colour"}, "1 or 3 channels"),
        (noise(9, 9), {"channels": (2,)}, "only channels 0 to 0"),
        (noise(9, 9), {"segmenter": Segmenter(noise(9, 8))}, "another image"),
        (noise(0, 9), {}, "must have the shape"),
    ],
)
def test_bad_input_is_explained(image, options, message):
    with pytest.raises(InputError, match=message):
        suggest_classes(image, **options)


@pytest.mark.parametrize("width", [10, 30])
@pytest.mark.parametrize("tones", [(60, 130, 210), (130, 40, 210)])
def test_a_thin_layer_between_strong_edges_keeps_its_width(width, tones):
    y, x = np.mgrid[:384, :448]
    depth = y - 200 + 12 * np.sin(x / 40)
    truth = np.digitize(depth, (0, width))
    mask = suggest_classes(np.take(tones, truth) + np.random.default_rng(1).normal(0, 10, y.shape), "regions").mask()
    layer = mask == np.bincount(mask[truth == 1]).argmax()
    assert np.count_nonzero(layer != (truth == 1)) < 0.25 * np.count_nonzero(truth == 1)


@pytest.mark.parametrize("turn", [0, 1, 2, 3])
def test_the_blur_beside_a_sharp_edge_is_no_class(turn):
    bands = np.where(np.arange(96) < 48, 70, 140) + np.random.default_rng(turn).normal(0, 4, (80, 96))
    assert suggest_classes(np.rot90(bands, turn)).suggested == 2
