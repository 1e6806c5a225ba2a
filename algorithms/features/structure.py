"""Edges, ridges and their directions at one scale, in one pass over the blurred channel."""

import cv2
import numpy as np

from treebrush.algorithms.compute.kernels import inline, kernel
from treebrush.algorithms.compute.padded import MARGIN
from treebrush.algorithms.compute.simd import LANES, Lanes, fma, load, log, maximum, minimum, rounded, sqrt, store
from treebrush.algorithms.data.arrays import Array, Floats, Scalar
from treebrush.algorithms.data.region import CELL

UNIT = 512  # features are stored as int16 multiples of 1 / UNIT, which halves their memory
QUIET = 2e-3  # added before a logarithm, in deviations of the image
SHAPE_GAIN = 4  # spreads gradients and curvatures over more of the stored range
HALVED_FROM = 2.0
ENERGIES = 8  # edge, ridge, valley, anisotropy, then the second and fourth circular harmonics


def structure(blurred: Floats, sigma: float, fine: Array, first: int) -> Array:
    """Write four fine features from channel `first` on, and return each cell's (h, ENERGIES, w) means.

    The features are the root of the gradient magnitude, the Hessian's eigenvalues and the log of
    the pooled gradient magnitude. `blurred` is a whole number of cells high, and as wide as `fine`.
    """
    height, width = blurred.shape
    gradient, energies = np.empty_like(blurred), np.zeros((height // CELL, ENERGIES, width), np.float32)
    _derivatives(
        cv2.copyMakeBorder(blurred, 1, 1, 1, 1, cv2.BORDER_REFLECT), np.float32(sigma), fine, first, gradient, energies
    )
    store_feature(pool(gradient, 2 * sigma), True, fine, first + 3)
    cells = cv2.resize(energies.reshape(-1, width), None, fx=1 / CELL, fy=1, interpolation=cv2.INTER_AREA)
    return cells.reshape(height // CELL, ENERGIES, -1)


def pool(channel: Floats, sigma: float) -> Array:
    """A blur that is made at half the resolution if it is wide, so it must not be differentiated."""
    if sigma < HALVED_FROM:
        return blur(channel, sigma)
    half = blur(shrink(channel, 2), np.sqrt(sigma**2 - 1) / 2)
    return cv2.resize(half, channel.shape[::-1], interpolation=cv2.INTER_LINEAR)


def blur(channel: Floats, sigma: float) -> Array:
    """A Gaussian cut at three deviations."""
    side = 2 * int(np.ceil(3 * sigma)) + 1
    return cv2.GaussianBlur(channel, (side, side), sigma, borderType=cv2.BORDER_REFLECT)


def shrink(channel: Floats, factor: int) -> Array:
    return cv2.resize(channel, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)


@inline
def _stored(value: Lanes) -> Lanes:
    return rounded(minimum(maximum(value * UNIT, -32767), 32767))


@kernel
def store_feature(channel: Array, logarithm: bool, fine: Array, index: int) -> None:
    height, width = channel.shape
    _, count, pitch = fine.shape
    for y in range(height):
        for x in range(0, width, LANES):
            value = load(channel, y * width + x)
            store(fine, (y * count + index) * pitch + MARGIN + x, _stored(log(value + QUIET) if logarithm else value))


@kernel
def _derivatives(framed: Array, sigma: Scalar, fine: Array, first: int, gradient: Floats, energies: Floats) -> None:
    height, width = gradient.shape
    _, count, pitch = fine.shape
    row, slope, bend = width + 2, np.float32(sigma / 2), sigma * sigma
    for y in range(height):
        for x in range(0, width, LANES):
            at = (y + 1) * row + x + 1
            centre, left, right = load(framed, at), load(framed, at - 1), load(framed, at + 1)
            above, below = load(framed, at - row), load(framed, at + row)
            dx, dy = (right - left) * slope, (below - above) * slope
            xx, yy = (left + right - 2 * centre) * bend, (above + below - 2 * centre) * bend
            corners = load(framed, at + row + 1) - load(framed, at + row - 1)
            xy = (corners - load(framed, at - row + 1) + load(framed, at - row - 1)) * (bend / 4)
            edge = sqrt(fma(dx, dx, dy * dy))
            mean, gap = (xx + yy) * 0.5, sqrt(fma((xx - yy) * 0.5, (xx - yy) * 0.5, xy * xy))
            store(gradient, y * width + x, edge)
            to = (y * count + first) * pitch + MARGIN + x
            store(fine, to, _stored(sqrt(edge) * SHAPE_GAIN))
            store(fine, to + pitch, _stored((mean + gap) * SHAPE_GAIN))
            store(fine, to + 2 * pitch, _stored((mean - gap) * SHAPE_GAIN))
            inverse = 1 / (edge + 1e-6)
            cos2, sin2 = (dx * dx - dy * dy) * inverse, 2 * dx * dy * inverse
            cos4, sin4 = (cos2 * cos2 - sin2 * sin2) * inverse, 2 * cos2 * sin2 * inverse
            to = y // CELL * ENERGIES * width + x
            for energy in (edge, maximum(gap - mean, 0), maximum(gap + mean, 0), gap, cos2, sin2, cos4, sin4):
                store(energies, to, fma(energy, 1 / CELL, load(energies, to)))
                to += width
