"""Results do not depend on what the memory held before, nor on where an array lies in it."""

import numpy as np
import pytest
from scipy import ndimage

from treebrush.algorithms import Segmenter
from treebrush.algorithms.compute import padded
from treebrush.algorithms.objects.splitting import edge_distances


@pytest.mark.parametrize("shape", [(48, 64), (70, 101)])
def test_the_posteriors_are_the_same_whatever_new_arrays_hold(shape, monkeypatch):
    random, aligned, found = np.random.default_rng(0), padded.aligned, set()
    pixels, strokes = random.normal(size=shape), random.integers(1, 4, shape) * (random.random(shape) < 0.05)
    for highest in (1, 3000):

        def dirty(shape, dtype, highest=highest):
            (array := aligned(shape, dtype))[...] = np.random.default_rng(0).integers(highest, size=shape)
            return array

        monkeypatch.setattr(padded, "aligned", dirty)
        found.add(Segmenter(pixels).segment(strokes).posteriors.tobytes())
    assert len(found) == 1


def test_distances_are_exact():
    inside = np.ones((48, 64), bool)
    inside[3, 5] = inside[40, 7] = False
    assert np.array_equal(edge_distances(inside, np.ones(2)), ndimage.distance_transform_edt(inside).astype(np.float32))
