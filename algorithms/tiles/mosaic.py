"""Joins the results of tiles into one that covers a view."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.segmentation import Segmentation


def mosaics(view: Region, pieces: Iterable[Segmentation]) -> Iterator[Segmentation]:
    """After each piece, all of `view`, with 0 where nothing has come yet. Each one is filled in further by the next.

    The pieces are parts of the view, on its own thinned grid.
    """
    whole = None
    for piece in pieces:
        if whole is None:
            whole = _blank(view, piece)
        y, x = (piece.region.top - view.top) // view.step, (piece.region.left - view.left) // view.step
        place = np.s_[y : y + piece.mask.shape[0], x : x + piece.mask.shape[1]]
        whole.mask[place], whole.posteriors[place] = piece.mask, piece.posteriors
        whole.independent[place] = piece.independent
        del piece  # or its tile would stay in memory while the next is computed
        yield whole


def snapshot(result: Segmentation) -> Segmentation:
    """A copy that later pieces leave alone, for another thread."""
    mask, posteriors, independent = result.mask.copy(), result.posteriors.copy(), result.independent.copy()
    return replace(result, mask=mask, posteriors=posteriors, find_independent=lambda: independent)


def _blank(view: Region, like: Segmentation) -> Segmentation:
    posteriors, independent = (np.zeros((*view.shape, len(like.classes)), np.float32) for _ in range(2))
    mask = np.zeros(view.shape, like.mask.dtype)
    return replace(like, region=view, mask=mask, posteriors=posteriors, find_independent=lambda: independent)
