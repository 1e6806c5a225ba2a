import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage
from skimage.color import rgb2lab

from treebrush.algorithms.compute.grids import GridMap, PointGrid, posteriors_of
from treebrush.algorithms.compute.padded import PaddedArray
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.features.bank import FilterResponses
from treebrush.algorithms.features.catalogue import Feature, context_features
from treebrush.algorithms.features.normalisation import Normaliser
from treebrush.algorithms.features.structure import UNIT


@pytest.mark.parametrize("scale", [1.2, 2.4, 4.8])
def test_intensities_and_curvatures_match_scipy(scale):
    image = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(96, 100, 1)), (3, 3, 0))
    normaliser = Normaliser.fit(image, rgb=False)
    features, plane = FilterResponses.of(image, normaliser), normaliser.normalised(image)[0][0]

    def stored(name, planes=features.fine):
        return planes.pixels[..., context_features(normaliser).index(Feature(name, scale, 0))] / UNIT

    inner = np.s_[20:-20, 20:-20]
    yy, xy, xx = (ndimage.gaussian_filter(plane, scale, order) * scale**2 for order in ((2, 0), (1, 1), (0, 2)))
    lower, upper = np.moveaxis(np.linalg.eigvalsh(np.moveaxis([[yy, xy], [xy, xx]], (0, 1), (2, 3))), 2, 0)
    assert_allclose(stored("intensity")[inner], ndimage.gaussian_filter(plane, scale)[inner], atol=0.03)
    assert_allclose(stored("upper curvature")[inner] / 4, upper[inner], atol=0.05)
    assert_allclose(stored("lower curvature")[inner] / 4, lower[inner], atol=0.05)
    assert_allclose(
        stored("intensity", features.context), stored("intensity").reshape(24, 4, 25, 4).mean(axis=(1, 3)), atol=0.003
    )


def test_only_true_colour_goes_through_lab():
    image = np.random.default_rng(1).integers(0, 256, (30, 30, 3), np.uint8)
    for rgb, expected in ((True, rgb2lab(image)), (False, image)):
        planes, _ = Normaliser.fit(image, rgb).normalised(image)
        assert all(np.corrcoef(planes[k].ravel(), expected[..., k].ravel())[0, 1] > 0.999 for k in range(3))


def test_a_coarse_layer_is_interpolated_then_normalised():
    coarse, region = np.random.default_rng(3).normal(size=(6, 9, 3)), Region(1, 2, 24, 36, 3)
    places = (np.mgrid[region.slices] - 1.5) / 4
    scores = np.dstack([ndimage.map_coordinates(coarse[..., k], places, order=1, mode="nearest") for k in range(3)])
    got = posteriors_of(
        [(2.0, GridMap(PointGrid(1.5, 1.5, 4, (6, 9)), PaddedArray.of(coarse)))], PointGrid.of(region), temper=0.5
    ).pixels
    assert_allclose(got, np.exp(scores) / np.exp(scores).sum(axis=2, keepdims=True), atol=1e-5)
