"""A drawn micrograph whose objects are known, as a file and as a painted project."""

from dataclasses import replace

import numpy as np
import tifffile
from skimage import draw

from treebrush.algorithms.data.strokes import Strokes
from treebrush.project.entry import ImageEntry, ObjectExample
from treebrush.project.project import PaintClass, Project

SHAPE = 160, 300
MATRIX, PARTICLE = 1, 2
DISCS = [(30, x) for x in range(30, 280, 48)]
NEEDLES = [(85, x) for x in range(30, 280, 48)]
RING, SPECK = (130, 256), (130, 150)  # the ring's hole lies across the border of two tiles
KINDS = PaintClass(1, "=1+1", "#ff0000"), PaintClass(2, "<b>", "#00ff00")
EXAMPLES = tuple(ObjectExample(0, *at, kind) for kind, row in enumerate((DISCS, NEEDLES), 1) for at in row[:2])


def particles():
    """The pixels and their true mask."""
    truth = np.full(SHAPE, MATRIX, np.uint8)
    for index, (disc, needle) in enumerate(zip(DISCS, NEEDLES, strict=True)):
        truth[draw.disk(disc, 10 + index % 3)] = PARTICLE
        truth[draw.ellipse(*needle, 4, 20, rotation=0.5 * index)] = PARTICLE
    truth[draw.disk(RING, 16)] = truth[draw.disk(SPECK, 4)] = PARTICLE
    truth[draw.disk(RING, 6)] = MATRIX
    return (truth * 90 + np.random.default_rng(1).normal(0, 4, SHAPE)).astype(np.uint8), truth


def strokes():
    truth, painted = particles()[1], np.zeros(SHAPE, bool)
    painted[[30, 85], :120] = painted[55, :] = True
    return Strokes.from_array(truth * painted)


def painted_project(folder, pixels=None, **metadata):
    """With `pixels` that are a stack, give its `axes`."""
    pixels = particles()[0] if pixels is None else pixels
    tifffile.imwrite(path := folder / "particles.tif", pixels, ome=True, metadata={"axes": "YX", **metadata})
    return Project(auto_tune=False).with_images([ImageEntry(path, strokes={0: strokes()})])


def changed(project, **values):
    """With these fields of its first image replaced."""
    return project.with_images([replace(project.images[0], **values)])


def box(top, left, bottom, right, number=1):
    labels = np.zeros(SHAPE, np.uint16)
    labels[top:bottom, left:right] = number
    return Strokes.from_array(labels)
