"""Fedotov's selection of triple features: accuracy and time against the number of features kept."""

import time
from collections.abc import Callable

import numpy as np

from treebrush.algorithms.data.plots import Plot, Series, Table
from treebrush.algorithms.sorting.catalogue import feature_count
from treebrush.algorithms.sorting.described import Describer
from treebrush.algorithms.sorting.selection import Method, Selection
from treebrush.algorithms.sorting.training import Sorting, Trainer
from treebrush.algorithms.studies.outputs import Outputs
from treebrush.algorithms.studies.synthetic_objects import SyntheticObjects, synthetic_shapes, synthetic_textures

EXAMPLES = 5  # of each kind
GENERATORS: dict[str, Callable[[int, int], SyntheticObjects]] = {
    "shapes": synthetic_shapes,
    "textures": synthetic_textures,
}
METHODS: dict[str, Method] = {
    "Karhunen-Loève": "karhunen-loeve",
    "weights, sum 1": "sum",
    "weights, product 1": "product",
}
KEPT = (3, 10, 30, 100, 500, feature_count(1))
SHARES = (0.5, 0.8, 0.85, 0.9, 0.95, 0.99, 1.0)
SEEDS, QUICK_SEEDS = range(100, 105), range(100, 101)
EACH, QUICK_EACH = 40, 7  # objects of a kind in an image


def features_kept(quick: bool) -> Outputs:
    for name, make in GENERATORS.items():
        by_count, by_share, curves = [], [], []
        for seed in QUICK_SEEDS if quick else SEEDS:
            objects = make(seed, QUICK_EACH if quick else EACH)
            trainer, clicks = (
                Trainer([Describer(objects.image).describe(objects.measurements)]),
                [objects.clicks(EXAMPLES)],
            )
            for method in METHODS.values():
                by_count.append([_applied(objects, trainer.sort(clicks, Selection(method, 1, n))) for n in KEPT])
                yield None
            sortings = [trainer.sort(clicks, Selection("karhunen-loeve", k, KEPT[-1])) for k in SHARES]
            by_share.append([(each.components, 100 - objects.error(each.kinds[0], EXAMPLES)) for each in sortings])
            curves.append(sortings[0].variance_curve)

        means = np.reshape(by_count, (-1, len(METHODS), len(KEPT), 2)).mean(axis=0)
        for index, (figure, label) in enumerate([("accuracy", "accuracy (%)"), ("time", "time (ms an object)")]):
            series = [Series(*pair) for pair in zip(METHODS, means[..., index], strict=True)]
            title = f"Sorting {name}: {figure} against the number of features kept"
            yield Plot(f"{name}-{figure}", title, "features kept", label, list(map(str, KEPT)), series)
        rows = [[k, *figures] for k, figures in zip(SHARES, np.mean(by_share, axis=0), strict=True)]
        yield Table(f"{name}-k", ["k", "features kept", "accuracy (%)"], rows)
        title, counts = f"Karhunen-Loève on the first image of {name}", range(1, len(curves[0]) + 1)
        yield Plot(
            f"{name}-variance", title, "features kept", "share of the variance", counts, [Series(name, curves[0])]
        )


def _applied(objects: SyntheticObjects, sorting: Sorting) -> tuple[float, float]:
    """Return the accuracy, and the milliseconds of processor time an object, when sorting from the pixels."""
    assert sorting.sorter is not None
    start = time.process_time()
    kinds = sorting.sorter.apply(objects.measurements, objects.image)
    return 100 - objects.error(kinds, EXAMPLES), 1000 * (time.process_time() - start) / len(kinds)
