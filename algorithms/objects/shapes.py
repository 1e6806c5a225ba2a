"""The size and shape of each object, from its runs. Every result has one row an object, for numbers 1, 2, ...

scikit-image's `regionprops_table` is many times slower, as it visits each object in Python (benchmarks/libraries.py).
It also has no perimeter for oblong pixels, and no surface in 3-D.
"""

import math
from functools import lru_cache

import numpy as np

from treebrush.algorithms.compute.kernels import kernel
from treebrush.algorithms.data.arrays import Array, Flags
from treebrush.algorithms.objects.runs import Runs, Step, forward_steps


def totals(numbers: Array, values: Array) -> Array:
    """The sum of the runs' values over each object."""
    return np.bincount(numbers, values)[1:]


def bounding_boxes(runs: Runs, numbers: Array) -> Array:
    """(n, 2, D): each object's first pixel along each axis, and one past its last."""
    starts = np.full((len(runs.shape), numbers.max() + 1), max(runs.shape))
    stops = np.zeros_like(starts)
    for axis, origin in enumerate(runs.origins):
        np.minimum.at(starts[axis], numbers, origin)
        np.maximum.at(stops[axis], numbers, origin + (runs.lengths if axis == len(runs.shape) - 1 else 1))
    return np.stack([starts.T, stops.T], axis=1)[1:]


def moments(runs: Runs, numbers: Array, pixels: Array) -> tuple[Array, Array]:
    """The mean (n, D) and the covariance (n, D, D) of the pixels' indices."""
    lengths = runs.lengths.astype(float)
    middles = [*runs.origins[:-1], runs.origins[-1] + (lengths - 1) / 2]
    means = np.stack([totals(numbers, middle * lengths) / pixels for middle in middles])
    # Taken about the means, so that a speck far from the origin loses no precision.
    offsets = [middle - np.append(0, mean)[numbers] for middle, mean in zip(middles, means, strict=True)]
    scatter = np.empty((len(pixels), len(middles), len(middles)))
    for a, offset in enumerate(offsets):
        for b in range(a + 1):
            scatter[:, a, b] = scatter[:, b, a] = totals(numbers, offset * offsets[b] * lengths)
    scatter[:, -1, -1] += totals(numbers, lengths * (lengths * lengths - 1) / 12)  # the spread within each run
    return means.T, scatter / pixels[:, None, None]


def ellipses(covariances: Array) -> tuple[Array, Array, Array]:
    """The axes' lengths (n, D), longest first, of the ellipse or ellipsoid with each covariance; and two angles.

    Both are the longest axis's, in degrees from -90 to 90. The orientation runs anticlockwise from the x axis
    as the image is shown. The tilt is out of xy, positive where z grows along the orientation.
    """
    dimensions = covariances.shape[-1]
    variances, directions = np.linalg.eigh(covariances)
    axes = 2 * np.sqrt((dimensions + 2) * np.maximum(variances[:, ::-1], 0))
    longest = np.round(directions[:, :, -1], 12)  # so that rounding errors do not turn 90 into -90
    right, up = longest[:, -1], -longest[:, -2]
    deep = longest[:, 0] if dimensions == 3 else np.zeros_like(up)
    sign = np.sign(np.select([right != 0, up != 0], [right, up], deep))
    orientation = np.arctan2(sign * up, np.abs(right))
    tilt = np.arctan2(sign * deep, np.hypot(right, up))
    return axes, np.degrees(orientation) + 0.0, np.degrees(tilt) + 0.0  # so that no table shows -0


def boundaries(
    runs: Runs, numbers: Array, pixels: Array, outside: Flags, spacing: tuple[float, ...], sides: Array
) -> tuple[Array, Flags]:
    """Each object's perimeter or surface area, and whether it touches the image's edge or a run that is `outside`.

    By Crofton's formula, a perimeter is π times, and a surface 4 times, the mean shadow over all directions,
    counting overlaps. The shadow along a step is the number of pixels from which that step leaves the object.
    `sides` is the size of each object's pixels, or one row for all; it may differ from `spacing` in a flat mask.
    """
    shadows = np.zeros(len(pixels))
    at_border = runs.at_edge
    steps = forward_steps(len(spacing), corners=True)
    probes = np.array([_evened(step, spacing) for step in steps])
    shares = _circle_shares(probes[:, None] * sides) if len(spacing) == 2 else _sphere_shares(spacing)
    for step, share in zip(steps, shares, strict=True):
        contacts = runs.contacts(step)
        _flag_beside(*contacts[:2], outside, at_border)
        probe = _evened(step, spacing)
        leaving = pixels - _count_staying(*(contacts if probe == step else runs.contacts(probe)), numbers, len(pixels))
        shadows += share * leaving * sides.prod(axis=1) / np.linalg.norm(probe * sides, axis=1)
    return shadows * (math.pi if len(spacing) == 2 else 4), totals(numbers, at_border) > 0


def mean_intensities(runs: Runs, numbers: Array, image: Array) -> Array:
    """(n, C) means of an image that has the mask's shape, with or without channels last. Only finite values count."""
    native = {"e": "f", "g": "d"}.get(image.dtype.char, image.dtype.char)  # no half, long or byte-swapped for Numba
    values = np.ascontiguousarray(image, native).reshape(runs.bounds[-1], -1)
    sums, counts = np.zeros((2, numbers.max() + 1, values.shape[1]))
    _add_values(runs.bounds, numbers, values, sums, counts)
    return np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0)[1:]


def _evened(step: Step, spacing: tuple[float, ...]) -> Step:
    """The step lengthened along its finer axes, so that a diagonal stays near 45 degrees on any pixels."""
    longest = max(abs(move) * side for move, side in zip(step, spacing, strict=True))
    return tuple(move * round(longest / side) for move, side in zip(step, spacing, strict=True))


def _circle_shares(steps: Array) -> Array:
    """For each of (4, n, 2) forward steps, the share of all directions that lie nearest to it or to its opposite."""
    angles = np.arctan2(steps[..., 0], steps[..., 1])
    ahead = (angles[None, :] - angles[:, None]) % math.pi
    ahead[np.diag_indices(len(steps))] = math.pi
    return (ahead.min(axis=0) + ahead.min(axis=1)) / (2 * math.pi)


@lru_cache(maxsize=16)
def _sphere_shares(spacing: tuple[float, ...]) -> Array:
    """The same for the forward steps in a volume."""
    from scipy.spatial import SphericalVoronoi

    steps = np.array([_evened(step, spacing) for step in forward_steps(len(spacing), corners=True)]) * spacing
    units = steps / np.linalg.norm(steps, axis=1, keepdims=True)
    cells = SphericalVoronoi(np.concatenate([units, -units])).calculate_areas()
    return cells[: len(steps)] / (2 * math.pi)


@kernel
def _flag_beside(first: Array, second: Array, outside: Flags, flagged: Flags) -> None:
    for k in range(len(first)):
        flagged[first[k]] |= outside[second[k]]
        flagged[second[k]] |= outside[first[k]]


@kernel
def _count_staying(first: Array, second: Array, shared: Array, numbers: Array, objects: int) -> Array:
    staying = np.zeros(objects + 1, np.int64)
    for k in range(len(first)):
        if numbers[first[k]] == numbers[second[k]]:
            staying[numbers[first[k]]] += shared[k]
    return staying[1:]


@kernel
def _add_values(bounds: Array, numbers: Array, values: Array, sums: Array, counts: Array) -> None:
    for run in range(len(numbers)):
        for channel in range(values.shape[1]):
            total, count = 0.0, 0
            for pixel in range(bounds[run], bounds[run + 1]):
                value = values[pixel, channel]
                if np.isfinite(value):
                    total += value
                    count += 1
            sums[numbers[run], channel] += total
            counts[numbers[run], channel] += count
