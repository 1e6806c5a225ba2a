"""Writes the bundled samples: python scripts/make_samples.py"""

from itertools import pairwise

import numpy as np
import PIL.Image
from scipy import interpolate, ndimage
from skimage import data, draw

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.strokes import Strokes
from treebrush.formats.image import Image
from treebrush.formats.masks import write_mask
from treebrush.project.editing.painting import line, paint
from treebrush.resources.samples import SAMPLES

SIDE = 512
THUMBNAIL_SIDE = 256
Stroke = tuple[int, int, list[tuple[float, float]]]  # class, brush size, and the (x, y) that it passes through


def tissue() -> tuple[Array, list[Stroke]]:
    return data.immunohistochemistry(), [
        (1, 7, [(35, 70), (80, 160), (160, 205), (235, 190)]),
        (1, 7, [(350, 25), (415, 110), (425, 200), (385, 255)]),
        (1, 7, [(30, 235), (95, 320), (115, 400), (85, 480)]),
        (1, 7, [(335, 350), (290, 385), (320, 460)]),
        (2, 7, [(130, 262), (195, 300), (255, 270), (282, 215)]),
        (2, 7, [(195, 365), (190, 440), (240, 490)]),
        (2, 7, [(478, 30), (487, 170), (455, 290), (402, 365)]),
        (3, 7, [(8, 290), (25, 345), (15, 385)]),
        (3, 5, [(318, 85), (345, 138), (370, 180)]),
        (3, 7, [(452, 415), (445, 445), (450, 470)]),
    ]


def textures() -> tuple[Array, list[Stroke]]:
    y, x = np.indices((SIDE, SIDE))
    region = np.where(x > 235 + 45 * np.sin(y / 70), 1, 0)
    region[np.hypot(y - 330, x - 270) < 125 + 14 * np.sin(3 * np.arctan2(y - 330, x - 270))] = 2
    layers = [layer - layer.mean() + 120 for layer in (data.brick(), data.grass(), data.gravel())]
    return np.choose(region, layers).clip(0, 255).astype(np.uint8), [
        (1, 9, [(200, 50), (110, 100), (60, 220)]),
        (1, 9, [(40, 340), (70, 420), (140, 475)]),
        (2, 9, [(330, 60), (420, 110), (450, 220)]),
        (2, 9, [(470, 350), (440, 440), (370, 485)]),
        (3, 9, [(215, 275), (310, 280), (325, 350), (240, 395)]),
    ]


def alloy() -> tuple[Array, list[Stroke]]:
    """Bright globules and needles, and dark pores, on a grainy ground."""
    rng = np.random.default_rng(4)
    truth = np.full((SIDE, SIDE), 2)
    strokes: list[Stroke] = [
        (2, 7, [(40, 150), (130, 110), (230, 140)]),
        (2, 7, [(290, 400), (390, 360), (470, 400)]),
    ]
    taken = painted(strokes).read() > 0
    # Class, count, and the ranges of the two semi-axes.
    kinds = [(1, 26, (14, 24), (13, 19)), (1, 24, (24, 42), (3.5, 5)), (3, 22, (6, 13), (5, 9))]
    for number, count, lengths, widths in kinds:
        placed = 0
        while placed < count:
            (y, x), angle = rng.uniform(10, SIDE - 10, 2), rng.uniform(0, np.pi)
            length, width = rng.uniform(*lengths), rng.uniform(*widths)
            if taken[draw.ellipse(y, x, width + 5, length + 5, truth.shape, angle)].any():
                continue
            inside = draw.ellipse(y, x, width, length, truth.shape, angle)
            truth[inside], taken[inside] = number, True
            if (placed := placed + 1) <= 3:
                dx, dy = 0.55 * length * np.cos(angle), -0.55 * length * np.sin(angle)
                strokes.append((number, 5, [(x - dx, y - dy), (x + dx, y + dy)]))
    grain = ndimage.gaussian_filter(rng.normal(0, 90, truth.shape), (1, 3)) * (truth == 2)
    grey = ndimage.gaussian_filter(np.choose(truth - 1, [178.0, 112.0, 38.0]) + grain, 0.9)
    return (grey + rng.normal(0, 13, truth.shape)).clip(0, 255).astype(np.uint8), strokes


def painted(paths: list[Stroke]) -> Strokes:
    strokes = Strokes((SIDE, SIDE))
    for number, size, points in paths:
        curve = interpolate.CubicSpline(np.linspace(0, 1, len(points)), points)(np.linspace(0, 1, 40))
        for start, end in pairwise(curve[:, ::-1]):
            strokes = paint(strokes, line(tuple(start), tuple(end), size, strokes.shape), number)
    return strokes


def main() -> None:
    for sample, make in zip(SAMPLES, (tissue, textures, alloy), strict=True):
        pixels, paths = make()
        picture = PIL.Image.fromarray(pixels)
        picture.save(sample.image, optimize=True)
        picture.resize((THUMBNAIL_SIDE, THUMBNAIL_SIDE)).quantize(64).save(sample.thumbnail, optimize=True)
        names = dict(enumerate(sample.class_names, 1))
        write_mask(sample.strokes, painted(paths).read(), Image.from_array(pixels), names, {})


if __name__ == "__main__":
    main()
