"""Drawn images, volumes and strokes whose truth is known, and projects made of them."""

from pathlib import Path

import numpy as np
import PIL.Image
from scipy import ndimage

from treebrush.algorithms.data.strokes import Strokes
from treebrush.project.entry import ImageEntry
from treebrush.project.project import Project

TONES = np.array([0, 90, 160])


def blobs(shape, seed=0, size=8.0):
    """Classes 1 and 2 in smooth patches, in 2-D or 3-D."""
    return 1 + (ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), size) > 0).astype(np.uint8)


def photographed(truth, seed=0, noise=25.0):
    return (
        (TONES[truth] + np.random.default_rng(seed + 1000).normal(0, noise, truth.shape)).clip(0, 255).astype(np.uint8)
    )


def scribbled(truth, every=24):
    """Rows of strokes that keep off the boundaries."""
    strokes = np.zeros_like(truth)
    inside = ndimage.minimum_filter(truth, 5) == ndimage.maximum_filter(truth, 5)
    strokes[every // 2 :: every] = (truth * inside)[every // 2 :: every]
    return strokes


def saved(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.fromarray(pixels).save(path)
    return path


def loaded(path):
    with PIL.Image.open(path) as picture:
        return np.array(picture)


def entry_for(path, planes=(), **fields):
    """`planes` maps a plane to its (H, W) strokes."""
    return ImageEntry(Path(path), strokes={at: Strokes.from_array(each) for at, each in dict(planes).items()}, **fields)


def project_of(*entries):
    return Project().with_images(entries)


def wrong(mask, truth):
    return float(np.mean(mask != truth))
