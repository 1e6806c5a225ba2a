from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scenes import phases, textures
from scipy import ndimage

from treebrush.algorithms import Segmenter
from treebrush.algorithms.classifier.novelty import STRANGE_FROM, places_of
from treebrush.algorithms.features.correction import Correction, noise_of
from treebrush.algorithms.features.stack import FeatureStack


def error(image, model, truth):
    return (Segmenter(image).predict(model).mask != truth).mean()


@pytest.mark.parametrize(("gain", "offset"), [(0.6, 0), (1.5, 0), (1, 25), (0.8, -20)])
def test_another_exposure_is_corrected(gain, offset):
    image, strokes, _ = phases(0, (60, 90, 120), noise=5, side=200, grains=80)
    other, _, truth = phases(1, (60, 90, 120), noise=5, side=200, grains=80)
    model = Segmenter(image).fit(strokes)
    assert error(other * gain + offset, model, truth) < error(other, model, truth) + 0.015


@pytest.mark.parametrize("blur", [0.6, 0.9, 1.3])
def test_a_softer_focus_is_corrected(blur):
    image, strokes, truth = textures(0)
    assert error(ndimage.gaussian_filter(image, blur), Segmenter(image).fit(strokes), truth) < 0.05


@pytest.mark.parametrize("shown", [(60,), (120,), (60, 90), (90, 120), (60,) + (120,) * 79])
def test_absent_and_rare_phases_are_not_invented(shown):
    image, strokes, _ = phases(0, (60, 90, 120), noise=5, side=200, grains=80)
    other, _, grains = phases(2, shown, noise=5, side=200, grains=80)
    assert error(other, Segmenter(image).fit(strokes), np.array(shown)[grains - 1] // 30 - 1) < 0.04


def test_sharpening_undoes_a_blur_and_keeps_gaps_where_they_are():
    sharp = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(60, 60, 1)), (1.5, 1.5, 0))
    blurred = ndimage.gaussian_filter(sharp, (1, 1, 0))
    assert_allclose(Correction(blur=1.0)(blurred), sharp, atol=0.05 * sharp.std())
    blurred[10, 20] = np.nan
    assert_array_equal(np.isnan(Correction(blur=1.0)(blurred)), np.isnan(blurred))


def smooth_beside_rough(seed, noise=0):
    rng, truth = np.random.default_rng(seed), 1 + (np.indices((200, 200)).sum(axis=0) // 70 % 2)
    return 100 + rng.normal(size=truth.shape) * np.hypot(np.where(truth == 1, 1, 8), noise), truth


def test_noise_does_not_turn_a_smooth_class_into_a_rough_one():
    (image, truth), (noisy, _) = smooth_beside_rough(0), smooth_beside_rough(1, noise=5)
    model = Segmenter(image).fit(truth * (np.indices(truth.shape)[0] % 40 < 3))
    assert error(noisy, model, truth) < error(noisy, replace(model, reference=None), truth) / 2


@pytest.mark.parametrize("deviation", [0.01, 3, 500])
def test_noise_is_measured_beside_edges_and_clipping(deviation):
    steps = 40 * deviation * (np.indices((160, 160, 2))[1] // 40)
    pixels = np.random.default_rng(0).normal(steps, [deviation, 2 * deviation])
    assert_allclose(noise_of(np.minimum(pixels, 100 * deviation)), [deviation, 2 * deviation], rtol=0.12)


def test_strangeness_ignores_the_shares_and_sees_a_shift_within_the_range():
    image, strokes, _ = phases(0, (60, 90, 120), noise=5, side=200, grains=80)
    model = Segmenter(image).fit(strokes)

    def strangeness(levels):
        pixels = phases(3, levels, noise=5, side=200, grains=80)[0][..., None]
        return model.reference.novelty.strangeness(places_of(FeatureStack.of(pixels, model.normaliser)))

    assert max(map(strangeness, [(60, 90, 120), (60, 60, 60, 90, 120), (90,), (120,)])) < STRANGE_FROM
    assert min(map(strangeness, [(75, 105), (105,)])) > STRANGE_FROM
