import itertools

import numpy as np
import pytest
from specimens import blobs, photographed, scribbled, wrong

from treebrush.algorithms.compute.padded import PaddedArray
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.settings import DEFAULTS, Settings
from treebrush.algorithms.data.source import ImageSource, LabelledSlice
from treebrush.algorithms.data.strokes import Strokes
from treebrush.algorithms.driver import Driver
from treebrush.algorithms.field import volume
from treebrush.algorithms.field.edges import Edges
from treebrush.algorithms.field.evidence import Evidence
from treebrush.algorithms.task import Task


@pytest.mark.parametrize("spacing", [1, 4])
def test_marginals_along_z_equal_enumeration(spacing):
    rng, depth, shape, classes = np.random.default_rng(0), 4, (3, 37), 3
    posteriors, guides = rng.dirichlet(np.ones(classes), (depth, *shape)), rng.normal(size=(depth, *shape, 1))
    slices = [
        Evidence(Region.whole(shape), np.arange(classes), PaddedArray.of(p), Edges.of(g, 2.0), 1, None, None, [], {}, 0)
        for p, g in zip(posteriors, guides, strict=True)
    ]
    settings = Settings(smoothing=6, edge_sensitivity=3)
    edges = np.diff(guides[..., 0], axis=0) ** 2 / (2.0 * volume.CONTRAST_ALONG_Z)
    leaks = np.exp(-6 * volume.SMOOTHING_ALONG_Z / spacing**0.5 / (1 + 3 * edges))
    expected = np.zeros((*shape, classes))
    for labels in itertools.product(range(classes), repeat=depth):
        weight = np.prod([posteriors[z, ..., k] for z, k in enumerate(labels)], axis=0)
        expected[..., labels[1]] += weight * np.prod(leaks[np.diff(labels) != 0], axis=0)
    expected /= expected.sum(axis=2, keepdims=True)
    np.testing.assert_allclose(volume.along_z(slices, 1, settings, spacing).pixels, expected, atol=1e-4)


def test_the_graph_along_z_saves_errors_and_a_slice_alone_equals_the_slice_in_a_run():
    truth = blobs((12, 96, 96), size=6)
    pixels, masks = photographed(truth, noise=130)[..., None], {}
    for depth in (1, 12):
        source = ImageSource((96, 96), 1, False, lambda region, z: pixels[z][region.slices], 12, depth)
        slices = [LabelledSlice(source, z, Strokes.from_array(scribbled(truth[z], 12))) for z in (2, 9)]
        task = Task(slices, DEFAULTS, source)
        masks[depth] = np.array([each.mask for each in Driver().pieces(task, source.grid, range(12))])
    assert wrong(masks[12], truth) < 0.75 * wrong(masks[1], truth)
    np.testing.assert_array_equal(Driver().final(task, 5).mask, masks[12][5])
    painted = slices[0].strokes.read()
    np.testing.assert_array_equal(masks[12][2][painted > 0], painted[painted > 0])


def test_no_chain_leaves_its_volume():
    source = ImageSource((4, 4), 1, False, lambda region, z: None, planes=10, depth=5)
    assert [source.neighbours(z) for z in (0, 4, 5)] == [range(4), range(1, 5), range(5, 9)]
