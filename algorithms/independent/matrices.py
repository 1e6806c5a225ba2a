"""The two operations that the networks spend their time in.

BLAS would bring threads of its own, and results that depend on how many.
"""

from treebrush.algorithms.compute.kernels import inline
from treebrush.algorithms.compute.simd import LANES, exp, fma, load, maximum, splat, store
from treebrush.algorithms.data.arrays import Floats

ROWS = 4  # products are made in blocks of ROWS x COLUMNS, which stay in registers
COLUMNS = 2 * LANES


def padded(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


@inline
def multiply(a: Floats, turned: bool, b: Floats, floor: float, out: Floats) -> None:
    """out = max(floor, a @ b), or with `a` transposed if `turned`. `out` is a whole number of blocks."""
    rows, width = out.shape
    for row in range(0, rows, ROWS):
        for x in range(0, width, COLUMNS):
            left0 = left1 = left2 = left3 = right0 = right1 = right2 = right3 = splat(0)
            for k in range(len(b)):
                left, right = load(b, k * width + x), load(b, k * width + x + LANES)
                if turned:
                    a0, a1, a2, a3 = a[k, row], a[k, row + 1], a[k, row + 2], a[k, row + 3]
                else:
                    a0, a1, a2, a3 = a[row, k], a[row + 1, k], a[row + 2, k], a[row + 3, k]
                left0, right0 = fma(left, a0, left0), fma(right, a0, right0)
                left1, right1 = fma(left, a1, left1), fma(right, a1, right1)
                left2, right2 = fma(left, a2, left2), fma(right, a2, right2)
                left3, right3 = fma(left, a3, left3), fma(right, a3, right3)
            at = row * width + x
            store(out, at, maximum(left0, floor))
            store(out, at + LANES, maximum(right0, floor))
            store(out, at + width, maximum(left1, floor))
            store(out, at + width + LANES, maximum(right1, floor))
            store(out, at + 2 * width, maximum(left2, floor))
            store(out, at + 2 * width + LANES, maximum(right2, floor))
            store(out, at + 3 * width, maximum(left3, floor))
            store(out, at + 3 * width + LANES, maximum(right3, floor))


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
