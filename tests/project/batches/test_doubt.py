from types import SimpleNamespace

import numpy as np

from treebrush.algorithms.data.region import Region
from treebrush.project.batches.doubt import Doubt
from treebrush.project.results.writing import Piece


def test_other_shares_flag_a_plane_only_with_some_strangeness():
    usual, other = (np.repeat([1, 2], [split, 100 - split])[None].repeat(20, axis=0) for split in (50, 80))
    planes = [(usual, 0.1), (other, 0.1), (usual, 0.33), (other, 0.33), (usual, 0.6)]
    saved = SimpleNamespace(model=SimpleNamespace(classes=np.array([1, 2])), shares=((0.5, 0.5), (0.1, 0.9)))
    doubt = Doubt(saved, SimpleNamespace(planes=len(planes), shape=usual.shape))
    for plane, (mask, strangeness) in enumerate(planes):
        for tile in Region(0, 0, 20, 50), Region(0, 50, 20, 100):
            doubt.add(Piece(tile, plane, mask[tile.slices], strangeness=strangeness))
    assert doubt.unlike.tolist() == [False, False, False, True, True]
