import numpy as np
import pytest

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.matching import collection
from treebrush.algorithms.matching.collection import Collection
from treebrush.algorithms.matching.thumbnails import thumbnail

KINDS = np.random.default_rng(0).permutation([0] * 20 + [1] * 9 + [2])


def micrographs(scale=1, dtype=np.uint8):
    random = np.random.default_rng(1)
    images = (random.normal((60, 110, 190)[kind], 12, random.integers(60, 300, 2)) for kind in KINDS)
    return [thumbnail((scale * image).astype(dtype)) for image in images]


@pytest.mark.parametrize("depth", [(1, np.uint8), (8, np.uint16), (1e-4, np.float32)])
@pytest.mark.parametrize("most_clustered", [500, 8])
def test_each_kind_gets_a_centre_even_a_rare_one_and_the_commonest_comes_first(depth, most_clustered, monkeypatch):
    monkeypatch.setattr(collection, "MOST_CLUSTERED", most_clustered)
    images = Collection(micrographs(*depth))
    assert KINDS[images.centres()].tolist() == [0, 1, 2]
    assert [sorted(group) for group in images.groups()] == [np.flatnonzero(k == KINDS).tolist() for k in range(3)]
    assert len(images.centres(2)) == 2


def test_similar_images_come_first():
    order = Collection(micrographs()).similar(first := int(np.argmax(KINDS == 1)))
    assert order[0] == first
    assert KINDS[order].tolist() == [1] * 9 + [0] * 20 + [2]


def test_none_one_and_copies():
    flat = thumbnail(np.zeros((5, 5)))
    assert Collection([]).centres() == []
    assert Collection([flat]).centres() == Collection([flat]).similar(0) == [0]
    assert Collection([flat] * 3).groups() == [[0, 1, 2]]
    assert Collection([flat] * 3).similar(2) == [2, 0, 1]
    with pytest.raises(InputError, match="no image 1"):
        Collection([flat]).similar(1)
