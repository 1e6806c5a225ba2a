"""Seeded images of known regions and look-alikes, for the studies of clustering and matching."""

import colorsys

import cv2
import numpy as np

from treebrush.algorithms.data.arrays import Array

LAYOUT_TRIALS = 30
WAVELENGTHS = 3.0, 16.0  # pixels
SHAPE_SIDE = 96


def regions(random: np.random.Generator, count: int, side: int) -> Array:
    """Draw Voronoi cells, numbered from 1, whose seeds lie well apart."""
    trials = random.random((LAYOUT_TRIALS, count, 2)) * side
    gaps = np.linalg.norm(trials[:, :, None] - trials[:, None], axis=-1) + side * np.eye(count)
    seeds, (y, x) = trials[gaps.min(axis=(1, 2)).argmax()], np.ogrid[:side, :side]
    return (np.argmin([(y - row) ** 2 + (x - column) ** 2 for row, column in seeds], axis=0) + 1).astype(np.uint8)


def texture(random: np.random.Generator, side: int, wavelength: float, angle: float) -> Array:
    """Return noise of unit deviation around one spatial frequency."""
    down, across = np.fft.fftfreq(side)[:, None] * wavelength, np.fft.fftfreq(side) * wavelength
    band = np.exp(-((down - np.sin(angle)) ** 2 + (across - np.cos(angle)) ** 2) / 0.25)
    values = np.fft.ifft2(np.fft.fft2(random.standard_normal((side, side))) * band).real
    return values / values.std()


def grey_mosaic(seed: int, count: int, side: int) -> tuple[Array, Array]:
    """Return a uint8 image and its truth. The regions have one mean and deviation, and differ only in texture."""
    random = np.random.default_rng(seed)
    truth = regions(random, count, side)
    angles = random.uniform(0, np.pi) + np.pi * random.permutation(count) / count
    fills = [texture(random, side, *each) for each in zip(np.geomspace(*WAVELENGTHS, count), angles, strict=True)]
    return _bytes(128 + 30 * np.choose(truth - 1, fills) + random.normal(0, 6, truth.shape)), truth


def colour_mosaic(seed: int, count: int, side: int) -> tuple[Array, Array]:
    """Return an RGB image and its truth. Pairs of regions share a hue, as the paper's red and brown do."""
    random = np.random.default_rng(seed)
    truth, first, hues = regions(random, count, side), random.random(), (count + 1) // 2
    colours = [colorsys.hsv_to_rgb((first + k // 2 / hues) % 1, 0.7, (0.85, 0.5)[k % 2]) for k in range(count)]
    shading = 1 + 0.07 * texture(random, side, 8, random.uniform(0, np.pi))
    return _bytes(255 * np.array(colours)[truth - 1] * shading[..., None] + random.normal(0, 6, (side, side, 3))), truth


def look_alikes(seed: int, labels: int, each: int) -> tuple[list[Array], list[str]]:
    """Return `each` shifted, turned, relit and noisy views of `labels` blotchy patterns, and their labels."""
    random, size = np.random.default_rng(seed), (SHAPE_SIDE, SHAPE_SIDE)

    def blotches(cells: int) -> Array:
        return cv2.resize(random.standard_normal((cells, cells), np.float32), size, interpolation=cv2.INTER_CUBIC)

    shared, images = blotches(4), []
    for _ in range(labels):
        pattern = 128 + 25 * shared + 18 * random.normal() + 14 * blotches(2) + 16 * blotches(7)
        for _ in range(each):
            move: Array = cv2.getRotationMatrix2D(random.normal(SHAPE_SIDE / 2, 10, 2).tolist(), random.normal(0, 7), 1)
            move[:, 2] += random.normal(0, 2.5, 2)
            view = cv2.warpAffine(pattern, move, size, borderMode=cv2.BORDER_REFLECT)
            images.append(_bytes(view + 4 * blotches(2) + random.normal(0, 4, size)))
    return images, [f"pattern {label + 1}" for label in range(labels) for _ in range(each)]


def _bytes(values: Array) -> Array:
    return np.rint(values).clip(0, 255).astype(np.uint8)
