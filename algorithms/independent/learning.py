"""Fits a network to labelled samples with Adam, from a fixed seed."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from treebrush.algorithms.compute.kernels import inline, kernel
from treebrush.algorithms.compute.simd import LANES, fma, if_greater, load, splat, sqrt, store, total
from treebrush.algorithms.data.arrays import Array, Floats
from treebrush.algorithms.independent.matrices import COLUMNS, ROWS, multiply, padded, softmax
from treebrush.algorithms.independent.network import Network

BATCH = 128
UNITS, STEPS = COLUMNS, 128  # for up to FEW_CLASSES; more classes get more of both
FEW_CLASSES = 8
MOST_UNITS, MOST_STEPS = 4 * UNITS, 4 * STEPS
MOST_BOOST = 100.0  # how many times more often a mistaken sample may be drawn
PATTERNS = 512  # of noise
LEAST_SPREAD = 2  # in stored units: rounding must not be magnified into a signal


@dataclass(frozen=True, eq=False)
class Lesson:
    """How one network is taught. Each draw of a sample is disturbed, so that a few strokes generalise."""

    inputs: Array  # (2, inputs): each input is one stored feature less another, or less nothing where -1
    noise: Array  # (inputs,): each input's own Gaussian noise, in its deviations over the image
    drift: Array  # (inputs,): one more Gaussian, the same for all inputs, in stored units
    borrowing: Array  # (patterns, inputs): how far each input moves towards another random sample's
    length: float = 1.0  # of the training, against the usual
    lean: bool = False  # three quarters of the hidden units, for a network that runs on every pixel
    rate: float = 0.02
    decay: float = 0.15
    mistakes: float = 0.1  # the share of each class's later draws that goes to samples which it still gets wrong
    checked: int | None = None  # how many of the first samples have labels sure enough to insist on; None is all


def learn(lesson: Lesson, samples: Array, labels: Array, chances: Array, classes: int, background: Array) -> Network:
    """Fit to (n, features) `samples`, drawn in proportion to `chances`. `background` is a sample of all the pixels."""
    count, features = lesson.inputs.shape[1], samples.shape[1]
    width, effort = padded(count + 1, LANES), max(1, classes / FEW_CLASSES)
    units, steps = min(MOST_UNITS, UNITS * round(effort)), round(lesson.length * min(MOST_STEPS, STEPS * effort))

    def widened(values: Array) -> Floats:
        wide = np.zeros((*values.shape[:-1], width), np.float32)
        wide[..., :count] = values
        return wide

    def raw_inputs(some: Array) -> Floats:
        return _inputs(some, lesson.inputs, np.zeros(count, np.float32), np.ones(count, np.float32), width)[:, :count]

    order, gaussians = _randomness(steps * BATCH, width)
    centre = raw_inputs(samples[_draws(chances, np.arange(BATCH))]).mean(axis=0)
    gain = 1 / (raw_inputs(background).std(axis=0) + LEAST_SPREAD)
    noise = gaussians * widened(lesson.noise) + gaussians[:, -1:] * widened(lesson.drift * gain)
    hidden = gaussians.ravel()[: width * units].reshape(width, units) * np.float32(count**-0.5)
    kept = units * 3 // 4 if lesson.lean else units
    hidden[:, kept:] = 0  # these never fire, and so never learn
    output, bias = np.zeros((padded(classes, ROWS), units), np.float32), np.zeros(padded(classes, LANES), np.float32)
    data = _inputs(samples, lesson.inputs, centre, gain, width), labels.astype(np.intp), chances, order
    pace = lesson.rate, lesson.decay, lesson.mistakes, lesson.checked or len(samples)
    _descend(*data, noise, widened(lesson.borrowing), *pace, classes, hidden, output, bias)

    # The differences and the scaling fold into the first layer, so they cost nothing at each pixel.
    weights, folded = hidden[:count] * gain[:, None], np.zeros((features + 1, units), np.float32)
    np.add.at(folded, lesson.inputs[0], weights)
    np.subtract.at(folded, lesson.inputs[1], weights)
    folded[-1] = hidden[count] - (weights * centre[:, None]).sum(axis=0)
    used = np.unique(lesson.inputs[lesson.inputs >= 0])
    return Network(
        used, folded[[*used, -1], :kept].T.copy(), np.column_stack([output[:classes, :kept], bias[:classes]])
    )


@lru_cache(16)
def _randomness(draws: int, width: int) -> tuple[Array, Floats]:
    random = np.random.default_rng(0)
    gaussians = random.standard_normal((PATTERNS // 2, width), np.float32)
    return random.permutation(draws), np.concatenate([gaussians, -gaussians])


@kernel
def _inputs(samples: Array, pairs: Array, centre: Floats, gain: Floats, width: int) -> Floats:
    """The standardised inputs, then a 1 for the bias, then zeros."""
    values = np.zeros((len(samples), width), np.float32)
    for i in range(len(samples)):
        for k in range(len(gain)):
            less = samples[i, pairs[1, k]] if pairs[1, k] >= 0 else 0
            values[i, k] = (np.float32(samples[i, pairs[0, k]] - less) - centre[k]) * gain[k]
        values[i, len(gain)] = 1
    return values


@inline
def _adam(values: Floats, slopes: Floats, moments: Floats, rate: float, decay: float, step: int) -> None:
    size = values.size
    shrink = np.float32(1 - rate * decay)
    scaled = np.float32(rate * np.sqrt(1 - 0.99 ** (step + 1)) / (1 - 0.9 ** (step + 1)))
    for at in range(0, size, LANES):
        slope = load(slopes, at)
        mean = fma(load(moments, at), 0.9, fma(slope, 0.1, 1e-20))
        square = fma(load(moments, size + at), 0.99, fma(slope, slope * 0.01, 1e-20))
        store(moments, at, mean)
        store(moments, size + at, square)
        store(values, at, load(values, at) * shrink - mean * scaled / (sqrt(square) + 1e-5))


@kernel
def _draws(chances: Array, order: Array) -> Array:
    """Samples in exact proportion to their chances, shuffled by the permutation `order`."""
    draws, spacing, sample, reached = np.empty(len(order), np.intp), chances.sum() / len(order), 0, chances[0]
    for draw in range(len(order)):
        while reached < (draw + 0.5) * spacing and sample + 1 < len(chances):
            sample += 1
            reached += chances[sample]
        draws[order[draw]] = sample
    return draws


@kernel
def _forward(
    batch: Floats, hidden: Floats, output: Floats, bias: Floats, classes: int, active: Floats, out: Floats
) -> None:
    """The (BATCH, units) activations and the (classes, BATCH) probabilities."""
    units = hidden.shape[1]
    multiply(batch, False, hidden, 0.0, active)
    for i in range(BATCH):
        for k in range(classes):
            logit = splat(0)
            for x in range(0, units, LANES):
                logit = fma(load(active, i * units + x), load(output, k * units + x), logit)
            out[k, i] = total(logit) + bias[k]
    for i in range(0, BATCH, LANES):
        softmax(out, i, BATCH, classes)


@kernel
def _boosted(chances: Array, wrong: Array, labels: Array, classes: int, share: float) -> Array:
    """Within each class, up to `share` of the chances moves to the samples in proportion to `wrong`."""
    totals, errors, boosted = np.zeros(classes), np.zeros(classes), np.empty(len(chances))
    for i in range(len(chances)):
        totals[labels[i]] += chances[i]
        errors[labels[i]] += wrong[i]
    for i in range(len(chances)):
        total, error = totals[labels[i]], errors[labels[i]] + 1e-12
        moved = min(share, MOST_BOOST * error / total)
        boosted[i] = (1 - moved) * chances[i] + moved * total * wrong[i] / error
    return boosted


@kernel
def _descend(
    samples: Floats, labels: Array, chances: Array, order: Array, noise: Floats, borrowing: Floats,
    rate: float, decay: float, mistakes: float, checked: int,
    classes: int, hidden: Floats, output: Floats, bias: Floats,
) -> None:  # fmt: skip
    width, units = hidden.shape
    batch, active = np.empty((BATCH, width), np.float32), np.empty((BATCH, units), np.float32)
    errors, blame = np.zeros((len(output), BATCH), np.float32), np.empty((BATCH, units), np.float32)
    hidden_slopes, output_slopes, bias_slopes = np.empty_like(hidden), np.empty_like(output), np.zeros_like(bias)
    hidden_moments, output_moments = np.zeros(2 * hidden.size, np.float32), np.zeros(2 * output.size, np.float32)
    bias_moments = np.zeros(2 * bias.size, np.float32)
    draws, steps = _draws(chances, order), len(order) // BATCH
    for step in range(steps):
        if mistakes > 0 and step == steps // 3:
            # A correction is a few pixels that contradict the rest; drawn in proportion, they would be ignored.
            wrong = np.zeros(len(samples))
            for first in range(0, checked, BATCH):
                count = min(BATCH, checked - first)
                for at in range(0, count * width, LANES):
                    store(batch, at, load(samples, first * width + at))
                _forward(batch, hidden, output, bias, classes, active, errors)
                for i in range(count):
                    wrong[first + i] = chances[first + i] * (1 - errors[labels[first + i], i]) ** 2
            draws = _draws(_boosted(chances, wrong, labels, classes, mistakes), order)
        first = step * BATCH
        for i in range(BATCH):
            own, other = draws[first + i] * width, draws[len(draws) - 1 - first - i] * width
            pattern, offset = (first + i) % len(borrowing) * width, order[first + i] % len(noise) * width
            for x in range(0, width, LANES):
                value = load(samples, own + x)
                value = fma(load(samples, other + x) - value, load(borrowing, pattern + x), value)
                store(batch, i * width + x, value + load(noise, offset + x))
        _forward(batch, hidden, output, bias, classes, active, errors)
        for i in range(BATCH):
            errors[labels[draws[first + i]], i] -= 1
        for k in range(classes):
            slope = splat(0)
            for i in range(0, BATCH, LANES):
                slope += load(errors, k * BATCH + i)
            bias_slopes[k] = total(slope)
        multiply(errors, False, active, -np.inf, output_slopes)
        multiply(errors, True, output, -np.inf, blame)
        for at in range(0, blame.size, LANES):
            store(blame, at, if_greater(load(active, at), 0, load(blame, at), 0))
        multiply(batch, True, blame, -np.inf, hidden_slopes)
        pace = rate * min(1.0, 2 * (steps - step) / steps)  # slowing to a stop averages the noise away
        _adam(hidden, hidden_slopes, hidden_moments, pace, decay, step)
        _adam(output, output_slopes, output_moments, pace, decay, step)
        _adam(bias, bias_slopes, bias_moments, pace, 0.0, step)
