"""Sorts objects from five examples a kind, beside a random forest on region properties and Hu moments; then times it.

python benchmarks/sorting.py [--seeds N] [--only errors|speed]
"""

import argparse
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import skimage.data
from skimage.measure import regionprops
from sklearn.ensemble import RandomForestClassifier

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.objects.measuring import measure
from treebrush.algorithms.sorting.described import Describer
from treebrush.algorithms.sorting.selection import METHODS, Selection
from treebrush.algorithms.sorting.training import Trainer
from treebrush.algorithms.studies.synthetic_objects import SyntheticObjects, synthetic_shapes, synthetic_textures

EXAMPLES = 5
EACH = 40
FIRST_SEED = 1000  # the defaults were chosen on seed 0
PROPERTIES = (
    *("area", "area_convex", "perimeter", "axis_major_length", "axis_minor_length", "feret_diameter_max"),
    *("eccentricity", "solidity", "extent", "euler_number"),
    *("intensity_mean", "intensity_std", "intensity_min", "intensity_max"),
)


def photographs(seed: int, each: int, tied: bool = True) -> SyntheticObjects:
    return synthetic_textures(seed, each, [skimage.data.brick(), skimage.data.grass(), skimage.data.gravel()], tied)


TASKS: dict[str, Callable[[int, int], SyntheticObjects]] = {
    "shapes": synthetic_shapes,
    "drawn textures": synthetic_textures,
    "photographs": photographs,
    "drawn, own scale": partial(synthetic_textures, tied=False),
    "photographs, own scale": partial(photographs, tied=False),
}


def forest(sheet: SyntheticObjects, seed: int) -> Array:
    rows = []
    for region in regionprops(sheet.measurements.number_image, sheet.image):
        hu = np.concatenate([region.moments_hu, region.moments_weighted_hu])
        rows.append([*(region[name] for name in PROPERTIES), region.perimeter**2 / region.area, *hu])
    y, x, kinds = np.transpose(sheet.clicks(EXAMPLES))
    examples = np.array(rows)[sheet.measurements.number_image[y, x] - 1]
    return RandomForestClassifier(300, random_state=seed).fit(examples, kinds).predict(rows)


def errors(seeds: int) -> None:
    print(f"{'errors (%)':22}", *(f"{name:>15}" for name in ("random forest", *METHODS)))
    for name, make in TASKS.items():
        table = []
        for seed in range(FIRST_SEED, FIRST_SEED + seeds):
            sheet = make(seed, EACH)
            trainer = Trainer([Describer(sheet.image).describe(sheet.measurements)])
            ours = [trainer.sort([sheet.clicks(EXAMPLES)], Selection(method)).kinds[0] for method in METHODS]
            table.append([sheet.error(kinds, EXAMPLES) for kinds in (forest(sheet, seed), *ours)])
        print(f"{name:22}", *(f"{error:15.2f}" for error in np.mean(table, axis=0)), flush=True)


def timed(label: str, work: Callable[[], object]) -> None:
    wall, processor = time.perf_counter(), time.process_time()
    work()
    wall, processor = time.perf_counter() - wall, time.process_time() - processor
    print(f"{label:42}{1000 * wall:8.1f} ms, {1000 * processor:8.1f} ms of processor time")


def speed() -> None:
    warm_up, sheet = synthetic_shapes(FIRST_SEED, 1), synthetic_shapes(FIRST_SEED, 100)
    Describer(warm_up.image).describe(warm_up.measurements)
    describer, clicks = Describer(sheet.image), sheet.clicks(EXAMPLES)
    print(f"\n{len(sheet.kinds)} objects, {len(clicks)} examples")
    timed("from pixels to kinds", lambda: Trainer([describer.describe(sheet.measurements)]).sort([clicks]))

    mask = sheet.measurements.mask.copy()
    mask[tuple(sheet.points[-1])] = 0
    painted = measure(mask)
    timed("after one object changed", lambda: Trainer([describer.describe(painted)]).sort([clicks]))
    trainer = Trainer([describer.describe(painted)])
    for method in METHODS:
        timed(f"{method}: first use", partial(trainer.sort, [clicks[:-1]], Selection(method)))
        timed(f"{method}: a new click", partial(trainer.sort, [clicks], Selection(method)))
        timed(f"{method}: a new k", partial(trainer.sort, [clicks], Selection(method, 0.9)))
        sorter = trainer.sort([clicks], Selection(method)).sorter
        assert sorter is not None
        timed(f"{method}: a saved sorter", partial(sorter.apply, sheet.measurements, sheet.image))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--only", choices=["errors", "speed"])
    args = parser.parse_args()
    if args.only != "speed":
        errors(args.seeds)
    if args.only != "errors":
        speed()
