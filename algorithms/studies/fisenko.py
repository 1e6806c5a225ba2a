"""Fisenko's experiments, and the measurement behind our rule for stopping."""

import numpy as np

from treebrush.algorithms.clustering import METHODS
from treebrush.algorithms.clustering.colour import Colours, by_hue, cluster_colours, merge_tree, steps
from treebrush.algorithms.clustering.kmeans import transfer_pass
from treebrush.algorithms.clustering.moments import Moments
from treebrush.algorithms.clustering.suggestion import bands_with_data, suggest_classes
from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.plots import Pictures, Plot, Series, Table
from treebrush.algorithms.segmenter import checked_image
from treebrush.algorithms.studies.examples import LabelledImages
from treebrush.algorithms.studies.mosaics import colour_mosaic, grey_mosaic
from treebrush.algorithms.studies.outputs import Outputs

IMAGES, QUICK_IMAGES = 50, 3  # the paper has 50
SIDE, QUICK_SIDE = 256, 128
PASSES = 10
SHOWN = 4
STEP_NAMES = "1 hue", "2 K-means", "3 split", "4 K-means", "6 merged"
SEPARATIONS = 0.6, 0.9, 1.2, 1.5, 1.8, 2.1, 2.4, 3.0, 3.6
COUNTS = range(2, 9)
MOSAICS_PER_COUNT = 4


def adjusted_rand(truth: Array, mask: Array) -> float:
    """Return the adjusted Rand index, for which 1 is full agreement and 0 is chance. Truth 0 is left out."""
    rows, columns = (each[truth > 0].astype(np.intp) for each in (truth, mask))
    width = columns.max() + 1
    table = np.bincount(rows * width + columns, minlength=(rows.max() + 1) * width).reshape(-1, width).astype(float)
    both, ours, theirs, everything = (
        float(np.sum(counts * (counts - 1))) for counts in (table, table.sum(axis=0), table.sum(axis=1), table.sum())
    )
    chance, most = ours * theirs / everything, (ours + theirs) / 2
    return (both - chance) / (most - chance) if most > chance else 1.0


def colour_steps(quick: bool, examples: LabelledImages | None = None) -> Outputs:
    """Plot the squared error against the passes (the paper's figure 9.6), and show each step (figure 9.8)."""
    images = [image for image, _ in _colour_mosaics(quick)] if examples is None else examples.images
    curves, counts = [], []
    pictures: list[list[Array]] = []
    for image in images:
        pixels = bands_with_data(checked_image(image))
        colours = Colours.of(pixels)
        labels, errors = by_hue(colours), []
        for _ in range(PASSES + 1):
            moments = Moments.of(colours.points, labels)
            errors.append(moments.sizes @ moments.variances)
            labels = transfer_pass(colours.points, labels)
        curves.append(np.array(errors) / errors[0] if errors[0] else np.ones(len(errors)))
        stages = [*steps(colours), cluster_colours(pixels).mask()[colours.known] - 1]
        counts.append([stage.max() + 1 for stage in stages])
        if len(pictures) < SHOWN:
            shown = [colours.points, *(Moments.of(colours.points, stage).centres[stage] for stage in stages)]
            pictures.append([_painted(colours, values) for values in shown])
        yield None
    ratios = np.array(curves)
    series = [Series("mean", ratios.mean(0)), Series("least", ratios.min(0)), Series("greatest", ratios.max(0))]
    yield Plot("passes", "Squared error against K-means passes", "passes", "D / Dmax", range(PASSES + 1), series)
    rows = zip(STEP_NAMES, np.mean(counts, axis=0).round(1), np.max(counts, axis=0), strict=True)
    yield Table("clusters", ["step", "mean clusters", "most clusters"], list(rows))
    yield Pictures("examples", ["image", *STEP_NAMES], pictures)


def stopping(quick: bool) -> Outputs:
    scores = []
    for image, truth in _colour_mosaics(quick):
        colours = Colours.of(image)
        labels = steps(colours)[-1]
        tree = merge_tree(colours, labels)
        masks = (colours.spread(tree.groups[tree.count_before(limit) - 1][labels]) for limit in SEPARATIONS)
        scores.append([adjusted_rand(truth, mask) for mask in masks])
        yield None
    series = [Series("colour mosaics", np.mean(scores, axis=0))]
    yield Plot("separation", "Where to stop merging", "separation", "adjusted Rand index", SEPARATIONS, series)


def methods(quick: bool) -> Outputs:
    counts, side = (COUNTS[:2], QUICK_SIDE) if quick else (COUNTS, 2 * SIDE)
    for name, mosaic in (("grey", grey_mosaic), ("colour", colour_mosaic)):
        scores = np.zeros((len(METHODS), len(counts), 1 if quick else MOSAICS_PER_COUNT))
        for column, seed in np.ndindex(scores.shape[1:]):
            image, truth = mosaic(seed, counts[column], side)
            scores[:, column, seed] = [adjusted_rand(truth, suggest_classes(image, each).mask()) for each in METHODS]
            yield None
        series = [Series(*pair) for pair in zip(METHODS, scores.mean(axis=2), strict=True)]
        yield Plot(name, f"The methods on {name} mosaics", "regions", "adjusted Rand index", counts, series)


def _colour_mosaics(quick: bool) -> list[tuple[Array, Array]]:
    count, side = (QUICK_IMAGES, QUICK_SIDE) if quick else (IMAGES, SIDE)
    return [colour_mosaic(seed, COUNTS[seed % len(COUNTS)], side) for seed in range(count)]


def _painted(colours: Colours, values: Array) -> Array:
    picture = np.zeros((*colours.known.shape, 3))
    picture[colours.known] = (values / 255).clip(0, 1)
    return picture
