import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scenes import phases, textures
from scipy import ndimage

from treebrush.algorithms import Segmenter
from treebrush.algorithms.features.correction import Correction


def error(image, model, truth):
    return (Segmenter(image).predict(model).mask != truth).mean()


@pytest.mark.parametrize(("gain", "offset"), [(0.6, 0), (1.5, 0), (1, 25), (0.8, -20)])
def test_another_exposure_is_corrected(gain, offset):
    image, strokes, _ = phases(0, (60, 90, 120), noise=5, side=200, grains=80)
    other, _, truth = phases(1, (60, 90, 120), noise=5, side=200, grains=80)
    model = Segmenter(image).fit(strokes)
    assert error(other * gain + offset, model, truth) < error(other, model, truth) + 0.015


def test_a_softer_focus_is_corrected():
    image, strokes, truth = textures(0)
    assert error(ndimage.gaussian_filter(image, 0.9), Segmenter(image).fit(strokes), truth) < 0.05


@pytest.mark.parametrize("shown", [(60,), (120,), (60, 90), (90, 120), (60,) + (120,) * 79])
def test_absent_and_rare_phases_are_not_invented(shown):
    image, strokes, _ = phases(0, (60, 90, 120), noise=5, side=200, grains=80)
    other, _, grains = phases(2, shown, noise=5, side=200, grains=80)
    assert error(other, Segmenter(image).fit(strokes), np.array(shown)[grains - 1] // 30 - 1) < 0.04


def test_sharpening_undoes_a_blur_and_keeps_gaps_where_they_are():
    sharp = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(60, 60, 1)), (1.5, 1.5, 0))
    blurred = ndimage.gaussian_filter(sharp, (1, 1, 0))
    assert_allclose(Correction(blur=1.0, rounds=8)(blurred), sharp, atol=0.05 * sharp.std())
    blurred[10, 20] = np.nan
    assert_array_equal(np.isnan(Correction(blur=1.0, rounds=8)(blurred)), np.isnan(blurred))
