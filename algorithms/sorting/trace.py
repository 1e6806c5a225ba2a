"""Triple features of 16 patches at once: T along each line, P over the lines' offsets, Θ over their angles."""

import math

import numpy as np

from treebrush.algorithms.compute.kernels import inline, kernel
from treebrush.algorithms.compute.simd import LANES, Lanes, fma, load, maximum, splat, store
from treebrush.algorithms.data.arrays import Array, Floats
from treebrush.algorithms.sorting.functionals import ANGLES, MIDDLE, SIDE, apply_functional, circus_functional

RADIUS = SIDE / 2  # of the disc that the lines cross
PATCH = SIDE + 4  # its side, with room to interpolate
CENTRE = (PATCH - 1) / 2
LITTLE_COVER = 1e-3


def triple_features(cover: Floats, tones: Floats | None, triples: Array) -> Floats:
    """Return the (LANES, n) features named by the (n, 3) codes of T, P and Θ. No other functional is computed.

    `cover` is (PATCH, PATCH, LANES), from 0 to 1. `tones`, if the lines read those, is already multiplied by it.
    """
    pairs, pair_of = np.unique(triples[:, 0] << 8 | triples[:, 1], return_inverse=True)
    traces, trace_of = np.unique(pairs >> 8, return_inverse=True)
    circuses = _circuses(cover, cover if tones is None else tones, tones is not None, traces, trace_of, pairs & 255)
    return _over_angles(circuses, pair_of, triples[:, 2].copy()).T


@kernel
def _circuses(cover: Floats, tones: Floats, toned: bool, traces: Array, trace_of: Array, diametric: Array) -> Floats:
    """Return the circus function of each pair of T and P: its value at each angle."""
    circuses = np.empty((len(diametric), ANGLES, LANES), np.float32)
    columns = np.empty((len(traces), SIDE, LANES), np.float32)  # of each trace transform, at one angle
    values, weights = np.empty((SIDE, LANES), np.float32), np.empty((SIDE, LANES), np.float32)
    lengths = np.empty((SIDE, LANES), np.float32)
    for angle in range(ANGLES):
        cos, sin = math.cos(math.pi * angle / ANGLES), math.sin(math.pi * angle / ANGLES)
        for line in range(SIDE):
            offset, length = line - MIDDLE, splat(0)
            for sample in range(SIDE):
                along, weight, value = sample - MIDDLE, splat(0), splat(0)
                if offset * offset + along * along <= RADIUS * RADIUS:
                    y, x = CENTRE + offset * cos + along * sin, CENTRE - offset * sin + along * cos
                    weight = _interpolate(cover, y, x)
                    value = _interpolate(tones, y, x) / maximum(weight, LITTLE_COVER) if toned else weight
                store(values, sample * LANES, value)
                store(weights, sample * LANES, weight)
                length += weight
            store(lengths, line * LANES, length)
            for trace in range(len(traces)):
                apply_functional(traces[trace], values, weights, columns, trace * SIDE + line)
        for pair in range(len(diametric)):
            apply_functional(diametric[pair], columns[trace_of[pair]], lengths, circuses, pair * ANGLES + angle)
    return circuses


@inline
def _interpolate(patch: Floats, y: float, x: float) -> Lanes:
    row, column = int(y), int(x)
    first = (row * PATCH + column) * LANES
    second, right = first + PATCH * LANES, splat(x - column)
    upper = fma(load(patch, first + LANES) - load(patch, first), right, load(patch, first))
    lower = fma(load(patch, second + LANES) - load(patch, second), right, load(patch, second))
    return fma(lower - upper, y - row, upper)


@kernel
def _over_angles(circuses: Floats, pair_of: Array, codes: Array) -> Floats:
    features = np.empty((len(codes), LANES), np.float32)
    for index in range(len(codes)):
        store(features, index * LANES, circus_functional(codes[index], circuses[pair_of[index]]))
    return features
