"""Pretrained features: DINOv2's tokens, cut to their leading components and spread over the cells."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from treebrush.algorithms.data.arrays import Array, Floats
from treebrush.algorithms.data.region import CELL, Region
from treebrush.algorithms.features import dino
from treebrush.algorithms.features.components import leading_axes

TOKENS = 2500  # for an image of ordinary size
STEPS = 7.0, 28.0  # the least and the most image pixels for a token's side
MOST_TOKENS = 4096  # in one pass, whose time grows with their square; a larger image is read in windows
WINDOW, OVERLAP = 48, 8  # in tokens
COMPONENTS = 32


@dataclass(frozen=True, eq=False)
class DeepBasis:
    """components = (tokens - `centre`) @ `axes`, each of unit spread on the image that was first painted."""

    step: float
    centre: Array  # (dino.WIDTH,)
    axes: Array  # (dino.WIDTH, COMPONENTS)

    @classmethod
    def fit(cls, picture: Floats) -> "DeepBasis":
        """From a standardised (H, W, 3) picture."""
        step = _step(picture)
        sample = _tokens(picture, step).reshape(-1, dino.WIDTH)
        sample = sample[:: -(-len(sample) // MOST_TOKENS)].astype(np.float64)
        centre, spread = sample.mean(axis=0), sample.std(axis=0) + 1e-3
        standard = (sample - centre) / spread
        variances, axes = leading_axes(standard.T @ standard / len(sample), COMPONENTS)
        axes = axes / spread[:, None] / np.sqrt(np.maximum(variances, 1))
        return cls(step, centre.astype(np.float32), axes.astype(np.float32))

    def cells(self, picture: Floats) -> Floats:
        """(h, w, COMPONENTS), on the picture's cells."""
        components = (_tokens(picture, self.step) - self.centre) @ self.axes
        rows, columns = (-(-side // CELL) for side in picture.shape[:2])
        return np.asarray(cv2.resize(components, (columns, rows), interpolation=cv2.INTER_LINEAR))


def missing_tokens(picture: Floats, step: float | None) -> list[Callable[[], object]]:
    """Return a job for each part whose tokens are not at hand. Without a `step`, that of a new basis is taken."""
    parts = (part for _, _, part in _parts(picture, step or _step(picture)))
    return [partial(dino.tokens, part) for part in parts if not dino.is_kept(part)]


def _step(picture: Floats) -> float:
    return float(np.clip(math.sqrt(picture.shape[0] * picture.shape[1] / TOKENS), *STEPS))


def _shape(picture: Floats, step: float) -> tuple[int, int]:
    return max(1, round(picture.shape[0] / step)), max(1, round(picture.shape[1] / step))


def _parts(picture: Floats, step: float) -> Iterator[tuple[Region, Region, Floats]]:
    """Yield the tokens that each pass is for, those that it covers, and the picture that it reads."""
    shape, blending = _shape(picture, step), cv2.INTER_AREA if step > dino.PATCH else cv2.INTER_CUBIC
    scaled: Array = np.asarray(
        cv2.resize(picture, (shape[1] * dino.PATCH, shape[0] * dino.PATCH), interpolation=blending)
    )
    whole = Region.whole(shape)
    for core in [whole] if whole.size <= MOST_TOKENS else whole.tiles(WINDOW):
        window = core.within(shape, OVERLAP)
        rows, columns = (slice(each.start * dino.PATCH, each.stop * dino.PATCH) for each in window.slices)
        yield core, window, scaled[rows, columns]


def _tokens(picture: Floats, step: float) -> Array:
    found = np.empty((*_shape(picture, step), dino.WIDTH), np.float16)
    for core, window, part in _parts(picture, step):
        found[core.slices] = dino.tokens(part)[core.relative_to(window).slices]
    return found
