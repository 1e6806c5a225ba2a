"""The matrix operations that the classifiers spend their time in.

BLAS would bring threads of its own, and results that depend on how many.
"""

import numpy as np

from treebrush.algorithms.compute.kernels import inline, kernel
from treebrush.algorithms.compute.simd import LANES, Lanes, exp, fma, load, log, maximum, splat, store
from treebrush.algorithms.data.arrays import Array, Floats, Scalar

ROWS = 4  # products are made in blocks of ROWS x COLUMNS, which stay in registers
COLUMNS = 2 * LANES


def padded(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def zero_padded(matrix: Array, rows: int, columns: int = 1) -> Floats:
    """Return a float32 copy whose sides are multiples of these."""
    out = np.zeros((padded(matrix.shape[0], rows), padded(matrix.shape[1], columns)), np.float32)
    out[: matrix.shape[0], : matrix.shape[1]] = matrix
    return out


def product(a: Array, b: Array, floor: float = -np.inf, inverted: bool = False) -> Floats:
    """Return what `multiply` gives, for matrices of any shape."""
    left, right = zero_padded(a, ROWS), zero_padded(b, 1, COLUMNS)
    out = np.empty((len(left), right.shape[1]), np.float32)
    _product(left, right, floor, inverted, out)
    return out[: len(a), : b.shape[1]]


@kernel
def _product(a: Floats, b: Floats, floor: float, inverted: bool, out: Floats) -> None:
    multiply(a, b, floor, inverted, out)


@inline
def multiply(a: Floats, b: Floats, floor: float, inverted: bool, out: Floats) -> None:
    """Set out = max(floor, a @ b), or its reciprocal if `inverted`. `out` is a whole number of blocks."""
    rows, width = out.shape
    for row in range(0, rows, ROWS):
        for x in range(0, width, COLUMNS):
            left0 = left1 = left2 = left3 = right0 = right1 = right2 = right3 = splat(0)
            for k in range(len(b)):
                left, right = load(b, k * width + x), load(b, k * width + x + LANES)
                a0, a1, a2, a3 = a[row, k], a[row + 1, k], a[row + 2, k], a[row + 3, k]
                left0, right0 = fma(left, a0, left0), fma(right, a0, right0)
                left1, right1 = fma(left, a1, left1), fma(right, a1, right1)
                left2, right2 = fma(left, a2, left2), fma(right, a2, right2)
                left3, right3 = fma(left, a3, left3), fma(right, a3, right3)
            at = row * width + x
            store(out, at, _finished(left0, floor, inverted))
            store(out, at + LANES, _finished(right0, floor, inverted))
            store(out, at + width, _finished(left1, floor, inverted))
            store(out, at + width + LANES, _finished(right1, floor, inverted))
            store(out, at + 2 * width, _finished(left2, floor, inverted))
            store(out, at + 2 * width + LANES, _finished(right2, floor, inverted))
            store(out, at + 3 * width, _finished(left3, floor, inverted))
            store(out, at + 3 * width + LANES, _finished(right3, floor, inverted))


@inline
def _finished(value: Lanes, floor: float, inverted: bool) -> Lanes:
    value = maximum(value, floor)
    return 1 / value if inverted else value


@inline
def softmax(values: Floats, at: int, stride: int, classes: int) -> None:
    """Turn sixteen pixels' log-scores, a class every `stride` from `at`, into probabilities in place."""
    highest = load(values, at)
    for k in range(1, classes):
        highest = maximum(highest, load(values, at + k * stride))
    mass = splat(0)
    for k in range(classes):
        value = exp(load(values, at + k * stride) - highest)
        store(values, at + k * stride, value)
        mass += value
    share = 1 / mass
    for k in range(classes):
        store(values, at + k * stride, load(values, at + k * stride) * share)


@inline
def bound(values: Floats, at: int, stride: int, classes: int, doubt: Scalar) -> None:
    """Turn sixteen pixels' log-scores into log(p + doubt) in place, so that they cannot veto a class."""
    softmax(values, at, stride, classes)
    for k in range(classes):
        store(values, at + k * stride, log(load(values, at + k * stride) + doubt))


@kernel
def weighted_gram(rows: Array, weights: Array) -> Array:
    """Return the lower triangle of rows.T @ diag(weights) @ rows, in double precision."""
    count, size = rows.shape
    gram = np.zeros((size, size))
    for first in range(0, count, 4):  # four at a time, so that the sums are read and written less often
        n1, n2, n3 = min(first + 1, count - 1), min(first + 2, count - 1), min(first + 3, count - 1)
        r0, r1, r2, r3 = rows[first], rows[n1], rows[n2], rows[n3]
        w0, w1, w2, w3 = weights[first], weights[n1] * (n1 > first), weights[n2] * (n2 > n1), weights[n3] * (n3 > n2)
        for i in range(size):
            sums, c0, c1, c2, c3 = gram[i], w0 * r0[i], w1 * r1[i], w2 * r2[i], w3 * r3[i]
            for j in range(i + 1):
                sums[j] += (c0 * r0[j] + c1 * r1[j]) + (c2 * r2[j] + c3 * r3[j])
    return gram


@kernel
def solved(matrix: Array, targets: Array) -> Array:
    """Return x with matrix @ x = targets, from the lower triangle of a positive definite matrix (Cholesky)."""
    size, upper, x = len(matrix), matrix.T.copy(), targets.copy()
    for i in range(size):
        # An unknown that the earlier ones determine, up to rounding, is left at 0.
        pivot = np.sqrt(upper[i, i]) if upper[i, i] > 1e-8 * matrix[i, i] else np.inf
        row = upper[i]
        for j in range(i, size):
            row[j] /= pivot
        row[i] = pivot
        for k in range(x.shape[1]):
            x[i, k] /= pivot
        for below in range(i + 1, size):
            rest, factor = upper[below, below:], row[below]
            own = row[below:]
            for j in range(len(rest)):
                rest[j] -= factor * own[j]
            for k in range(x.shape[1]):
                x[below, k] -= factor * x[i, k]
    for i in range(size - 1, -1, -1):
        for k in range(x.shape[1]):
            for j in range(i + 1, size):
                x[i, k] -= upper[i, j] * x[j, k]
            x[i, k] /= upper[i, i]
    return x
