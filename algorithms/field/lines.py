"""The base algorithm on the four graphs made of parallel chains, sixteen chains at a time.

An edge's potential is 1 between equal classes and its `leak` between unequal ones, so the message
from a belief f that sums to 1 is `leak + (1 - leak) f`. A leak of 1 cuts the chain. Each pixel holds
the leak of the edge to its predecessor, and the margins hold 1.
"""

import numpy as np

from treebrush.algorithms.compute.kernels import inline, kernel
from treebrush.algorithms.compute.padded import MARGIN, PaddedArray
from treebrush.algorithms.compute.simd import LANES, Lanes, fma, load, maximum, prefetch, splat, store, transpose
from treebrush.algorithms.compute.threads import parallel_map, spans, thread_count
from treebrush.algorithms.data.arrays import Floats, Scalar

# From a pixel's predecessor to the pixel, in rows and columns.
STEPS = {"rows": (0, 1), "columns": (1, 0), "falling diagonals": (1, 1), "rising diagonals": (1, -1)}

FLOOR = 1e-12  # keeps contradictory certainties from dividing by zero, and floats from going denormal
AHEAD = 4  # rows: a strip's rows lie too far apart for the processor to guess the next
WIDEST_STRIP = 16 * LANES  # wide strips waste least of each cache line; narrow ones keep many cores busy


def add_marginals(
    posteriors: PaddedArray, graph: str, leaks: PaddedArray, weight: float, out: PaddedArray, keep: bool
) -> None:
    """Put `weight` times the exact marginals into `out`, added to what it holds if `keep`. O(H W m) time."""
    height, width = posteriors.shape
    arrays = posteriors.data, leaks.data, out.data, np.float32(weight), keep
    down, shift = STEPS[graph]
    if not down:
        parallel_map(lambda band: _along_rows(*arrays, *band), posteriors.bands())
        return
    # Chain c passes through column c + shift * y.
    first = min(0, -shift * (height - 1))
    chains = width + abs(shift) * (height - 1)
    strip = min(WIDEST_STRIP, LANES * max(4, chains // (LANES * thread_count())))
    parallel_map(
        lambda span: _down_strip(*arrays, width, shift, first + span[0], span[1] - span[0]), spans(chains, strip)
    )


@inline
def _send(beliefs: Floats, at: int, classes: int, mass: Lanes, leak: Lanes, messages: Floats, to: int) -> None:
    """The messages from unnormalised beliefs across an edge, scaled to at most 1."""
    # Summed without a subtraction from `leak`, which would lose the small messages when it is huge.
    scale = 1 / (mass * maximum(leak, 1))
    for k in range(classes):
        belief = load(beliefs, at + k * LANES)
        store(messages, to + k * LANES, fma(mass - belief, leak, belief) * scale)


@kernel
def _sweep(
    posteriors: Floats, leaks: Floats, out: Floats, weight: Scalar, keep: bool,
    margin: int, width: int, shift: int, first: int, chains: int, top: int, bottom: int, beliefs: Floats,
) -> None:  # fmt: skip
    """Down the chains for the filtering posteriors, then up for the interpolating ones."""
    _, classes, pitch = posteriors.shape
    groups, size = (chains + LANES - 1) // LANES, classes * LANES
    ahead = AHEAD * (classes * pitch + shift)
    carried, joint = np.empty(groups * size, np.float32), np.empty(size, np.float32)
    carried[:] = 1
    for y in range(top, bottom):
        for group in range(groups):
            x = first + group * LANES + shift * y
            if -LANES < x < width:
                at, held, mass = y * classes * pitch + margin + x, ((y - top) * groups + group) * size, splat(0)
                prefetch(leaks, (y + AHEAD) * pitch + margin + x + AHEAD * shift)
                for k in range(classes):
                    prefetch(posteriors, at + k * pitch + ahead)
                    belief = (load(posteriors, at + k * pitch) + FLOOR) * load(carried, group * size + k * LANES)
                    store(beliefs, held + k * LANES, belief)
                    mass += belief
                if y + 1 < bottom and -LANES < x + shift < width:
                    leak = load(leaks, (y + 1) * pitch + margin + x + shift)
                    _send(beliefs, held, classes, mass, leak, carried, group * size)
    carried[:] = 1
    for y in range(bottom - 1, top - 1, -1):
        for group in range(groups):
            x = first + group * LANES + shift * y
            if -LANES < x < width:
                at, held = y * classes * pitch + margin + x, ((y - top) * groups + group) * size
                mass, joint_mass = splat(0), splat(0)
                prefetch(leaks, (y - AHEAD) * pitch + margin + x - AHEAD * shift)
                for k in range(classes):
                    prefetch(posteriors, at + k * pitch - ahead)
                    prefetch(out, at + k * pitch - ahead)
                    message = load(carried, group * size + k * LANES)
                    both = load(beliefs, held + k * LANES) * message
                    belief = (load(posteriors, at + k * pitch) + FLOOR) * message
                    store(joint, k * LANES, both)
                    store(beliefs, held + k * LANES, belief)
                    joint_mass += both
                    mass += belief
                _send(beliefs, held, classes, mass, load(leaks, y * pitch + margin + x), carried, group * size)
                share = weight / joint_mass
                for k in range(classes):
                    before = load(out, at + k * pitch) if keep else splat(0)
                    store(out, at + k * pitch, fma(load(joint, k * LANES), share, before))


@kernel
def _down_strip(
    posteriors: Floats, leaks: Floats, out: Floats, weight: Scalar, keep: bool,
    width: int, shift: int, first: int, chains: int,
) -> None:  # fmt: skip
    top, bottom = 0, len(posteriors)
    if shift > 0:
        top, bottom = max(top, 1 - first - chains), min(bottom, width - first)
    elif shift < 0:
        top, bottom = max(top, first - width + 1), min(bottom, first + chains)
    beliefs = np.empty((bottom - top) * (chains + LANES) * posteriors.shape[1], np.float32)
    _sweep(posteriors, leaks, out, weight, keep, 0 * top + MARGIN, width, shift, first, chains, top, bottom, beliefs)


@kernel
def _turn(source: Floats, top: int, rows: int, turned: Floats, back: bool, block: Floats) -> None:
    """Copy up to 32 rows into `turned`, where they are columns, or back from there."""
    _, count, pitch = source.shape
    for y in range(0, rows, LANES):
        whole = min(LANES, rows - y)
        for k in range(count):
            for x in range(0, pitch, LANES):
                here, there = ((top + y) * count + k) * pitch + x, (x * count + k) * turned.shape[2] + y
                stride, turned_stride = count * pitch, count * turned.shape[2]
                if whole == LANES:
                    for row in range(LANES):
                        prefetch(source, here + row * stride + AHEAD * LANES)
                    if back:
                        transpose(turned, there, turned_stride, source, here, stride)
                    else:
                        transpose(source, here, stride, turned, there, turned_stride)
                elif back:
                    transpose(turned, there, turned_stride, block, 0, LANES)
                    for row in range(whole):
                        store(source, here + row * stride, load(block, row * LANES))
                else:
                    for row in range(LANES):
                        store(block, row * LANES, load(source, here + min(row, whole - 1) * stride))
                    transpose(block, 0, LANES, turned, there, turned_stride)


@kernel
def _along_rows(
    posteriors: Floats, leaks: Floats, out: Floats, weight: Scalar, keep: bool, top: int, bottom: int
) -> None:
    """Rows are turned into columns, a few at a time, and swept as those are."""
    _, classes, pitch = posteriors.shape
    rows = 2 * LANES
    turned, turned_out = np.empty((pitch, classes, rows), np.float32), np.empty((pitch, classes, rows), np.float32)
    turned_leaks, block = np.empty((pitch, 1, rows), np.float32), np.empty(LANES * LANES, np.float32)
    beliefs = np.empty(pitch * classes * rows, np.float32)
    no, start = top < 0, 0 * top  # not literals, for which Numba would compile the callees again
    for y in range(top, bottom, rows):
        count = min(rows, bottom - y)
        _turn(posteriors, y, count, turned, no, block)
        _turn(leaks, y, count, turned_leaks, no, block)
        if keep:
            _turn(out, y, count, turned_out, no, block)
        _sweep(turned, turned_leaks, turned_out, weight, keep, start, count, start, start, count, start, pitch, beliefs)
        _turn(out, y, count, turned_out, not no, block)
