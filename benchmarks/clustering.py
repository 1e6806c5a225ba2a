"""Suggest classes against K-means that is given the true count, and its speed.

python benchmarks/clustering.py FOLDER...   each holding NAME.image.png and NAME.truth.png
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from treebrush.algorithms.clustering import METHODS
from treebrush.algorithms.clustering.grid import FeatureGrid, slow_components
from treebrush.algorithms.clustering.suggestion import suggest_classes
from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.segmenter import Segmenter
from treebrush.algorithms.studies.mosaics import colour_mosaic, grey_mosaic

Change = Callable[[Array, int], Array]  # of an image or its truth, with the interpolation that suits it
CHANGES: dict[str, Change] = {
    "turned and cropped": lambda pixels, _: np.rot90(pixels)[60:, :-80].copy(),
    "flipped": lambda pixels, _: pixels[:, ::-1].copy(),
    "x 0.6": lambda pixels, how: cv2.resize(pixels, None, fx=0.6, fy=0.6, interpolation=how),
    "x 1.6": lambda pixels, how: cv2.resize(pixels, None, fx=1.6, fy=1.6, interpolation=how),
}
REPEATS = 3


def score(truth: Array, mask: Array) -> float:
    return adjusted_rand_score(truth[truth > 0], mask[truth > 0])


def kmeans(features: Array, truth: Array) -> float:
    """On (h, w, features) values that cover the image."""
    count = len(np.unique(truth[truth > 0]))
    labels = KMeans(count, n_init=4, random_state=0).fit_predict(features.reshape(-1, features.shape[2]))
    small = labels.reshape(features.shape[:2]).astype(np.uint8)
    return score(truth, cv2.resize(small, truth.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT))


def scores(image: Array, truth: Array) -> dict[str, float]:
    patch = Segmenter(image).features()
    context, grid = patch.context.planes.pixels.astype(np.float32), FeatureGrid.over(patch)
    pooled = grid.features(patch)
    found = {method: score(truth, suggest_classes(image, method).mask()) for method in METHODS}
    found["K-means, context features"] = kmeans((context - context.mean((0, 1))) / (context.std((0, 1)) + 1), truth)
    found["K-means, pooled features"] = kmeans(grid.spread(pooled), truth)
    found["K-means, slow components"] = kmeans(grid.spread(slow_components(grid, pooled)[0]), truth)
    for name, change in CHANGES.items():
        mask = suggest_classes(change(image, cv2.INTER_AREA)).mask()
        found[f"auto, {name}"] = score(change(truth, cv2.INTER_NEAREST_EXACT), mask)
    return found


def report_speed(side: int) -> None:
    for name, mosaic in (("grey", grey_mosaic), ("colour", colour_mosaic)):
        image = mosaic(0, 6, side)[0]
        for method in METHODS:
            times = []
            for _ in range(REPEATS):
                start, busy = time.perf_counter(), time.process_time()
                suggest_classes(image, method).mask()
                times.append((time.perf_counter() - start, time.process_time() - busy))
            print(f"{side} x {side} {name:7}{method:8}{min(times)[0]:6.2f} s, {min(times)[1]:.2f} s of CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--side", type=int, default=1024, help="of the timed images; 0 skips the timing")
    args = parser.parse_args()
    for folder in args.folders:
        rows = []
        for path in sorted(folder.glob("*.image.*")):
            truth = path.with_name(path.name.split(".image.")[0] + ".truth.png")
            rows.append(scores(np.array(Image.open(path)), np.array(Image.open(truth))))
        print(f"{folder.name}: the mean and least adjusted Rand index of {len(rows)} images")
        for name in rows[0] if rows else ():
            values = [row[name] for row in rows]
            print(f"  {name:28}{np.mean(values):6.3f}{min(values):7.3f}")
    if args.side:
        report_speed(args.side)


if __name__ == "__main__":
    main()
