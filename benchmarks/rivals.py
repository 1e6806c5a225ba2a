"""The combination against TRW-S and alpha-expansion, on the model images' posteriors. Needs PyMaxflow.

Every method picks its smoothing from one grid on one image, and is scored on the others. Times run from the
posteriors to the labels, on one thread, with the methods taking turns at their best smoothing.
"""

import argparse
import time
from functools import partial

import numpy as np
from maxflow.fastmin import aexpansion_grid

from treebrush.algorithms.compute.padded import PaddedArray
from treebrush.algorithms.compute.threads import limit_threads
from treebrush.algorithms.data.settings import Settings
from treebrush.algorithms.field.combination import combine
from treebrush.algorithms.field.decision import decide
from treebrush.algorithms.field.edges import Edges
from treebrush.algorithms.field.trws import costs_of, trws
from treebrush.algorithms.studies.experiments import IMAGES, validate_on_grid
from treebrush.algorithms.studies.images import CLASSES, model_image

SMOOTHINGS = tuple(fifths / 5 for fifths in range(4, 13))
TIMED_IMAGES = 20


def combination(graphs, repetitions, posteriors, smoothing):
    settings = Settings(graphs, smoothing, edge_sensitivity=0, repetitions=repetitions, evidence=1)
    evidence = PaddedArray.of(posteriors.transpose(0, 2, 1))
    return decide(combine(evidence, Edges.none(evidence.shape), settings), np.arange(CLASSES))


def message_passing(posteriors, smoothing):
    *_, last = trws(posteriors, smoothing)
    return last.labels


def alpha_expansion(posteriors, smoothing):
    return aexpansion_grid(costs_of(posteriors), smoothing * (1 - np.eye(CLASSES)))


METHODS = {
    "lines, 6 repetitions": partial(combination, "lines", 6),
    "trees, 6 repetitions": partial(combination, "trees", 6),
    "TRW-S": message_passing,
    "alpha-expansion": alpha_expansion,
}


def milliseconds(method, posteriors, smoothing):
    start = time.perf_counter()
    method(posteriors, smoothing)
    return 1000 * (time.perf_counter() - start)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=IMAGES, help="at least 2")
    images = [model_image(seed) for seed in range(max(2, parser.parse_args().images))]
    limit_threads(1)
    errors = {
        name: np.array([[image.error_of(method(image.posteriors, s)) for s in SMOOTHINGS] for image in images])
        for name, method in METHODS.items()
    }
    best = {name: table.mean(axis=0).argmin() for name, table in errors.items()}
    times = [
        [milliseconds(method, image.posteriors, SMOOTHINGS[best[name]]) for name, method in METHODS.items()]
        for image in images[:TIMED_IMAGES]
    ]
    medians = dict(zip(METHODS, np.median(times, axis=0), strict=True))
    at_best = {name: table[:, best[name]] for name, table in errors.items()}
    rivals = np.minimum(at_best["TRW-S"], at_best["alpha-expansion"])
    print("| Method | Validation error | Best smoothing | Error there | Beats both rivals on | ms | Times sooner |")
    print("| --- " * 7 + "|")
    for name, table in errors.items():
        print(
            f"| {name} | {validate_on_grid(table).mean():.3f}% | {SMOOTHINGS[best[name]]} "
            f"| {at_best[name].mean():.3f}% | {np.count_nonzero(at_best[name] < rivals)} of {len(images)} "
            f"| {medians[name]:.2f} | {medians['alpha-expansion'] / medians[name]:.1f} |"
        )


if __name__ == "__main__":
    main()
