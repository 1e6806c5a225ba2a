"""What the shared benchmark leaves out: other sizes, tuning, accepted areas and flooding, on real images.

python benchmarks/steering.py BENCH sizes|tuning|square|flooding [--per-set N]
"""

import argparse
import importlib
import sys
from pathlib import Path

import cv2
import numpy as np

from treebrush.algorithms import Segmenter
from treebrush.algorithms.data.settings import DEFAULTS
from treebrush.algorithms.data.source import ImageSource, LabelledSlice
from treebrush.algorithms.data.strokes import Strokes
from treebrush.algorithms.driver import Driver
from treebrush.algorithms.quality.doubt import uncertainty
from treebrush.algorithms.task import Task

TILED_PIXELS = 20_000_000


def wrong(mask, truth, strokes):
    return 100 * np.mean((mask != truth)[(truth > 0) & (strokes == 0)])


def sizes(image, strokes, truth, _):
    """Enlarged by cubic interpolation; and mirrored out to 20 megapixels, judged on the painted copy."""
    found = {"own size": wrong(Segmenter(image).segment(strokes).mask, truth, strokes)}
    for factor in (2, 3, 4):
        channels = np.moveaxis(np.atleast_3d(image), 2, 0)
        large = np.dstack([cv2.resize(c, None, fx=factor, fy=factor, interpolation=cv2.INTER_CUBIC) for c in channels])
        painted, known = (each.repeat(factor, 0).repeat(factor, 1) for each in (strokes, truth))
        found[f"{factor} times"] = wrong(Segmenter(large).segment(painted).mask, known, painted)
    side = int(TILED_PIXELS**0.5)
    widths = [(0, side - length) for length in truth.shape]
    large = np.pad(image, widths + [(0, 0)] * (image.ndim - 2), "symmetric")
    mask = Segmenter(large).segment(np.pad(strokes, widths)).mask
    return found | {"tiled": wrong(mask[: len(truth), : truth.shape[1]], truth, strokes)}


def tuning(image, strokes, truth, _):
    segmenter = Segmenter(image)
    choices = {"defaults": DEFAULTS, "tuned": segmenter.tune(strokes), "on truth": segmenter.tune(strokes, truth=truth)}
    return {name: wrong(segmenter.segment(strokes, each).mask, truth, strokes) for name, each in choices.items()}


def square(image, strokes, truth, _):
    """The truth is given on the most doubtful sixteenth of the image, and the errors are counted outside it."""
    segmenter, (height, width) = Segmenter(image), np.array(truth.shape) // 4
    before = segmenter.segment(strokes)
    doubt = cv2.blur(uncertainty(before.independent) * (truth > 0), (width, height), anchor=(0, 0))
    doubt = doubt[: -height + 1, : -width + 1]
    y, x = np.unravel_index(doubt.argmax(), doubt.shape)
    given, place = strokes.copy(), np.s_[y : y + height, x : x + width]
    given[place] = np.where(truth[place] > 0, truth[place], strokes[place])
    after = segmenter.segment(given, segmenter.tune(given)).mask
    return {"before": wrong(before.mask, truth, given), "after": wrong(after, truth, given)}


def flooding(image, strokes, truth, sibling):
    """Three dabs of one class on a second image: that class's share there, and the errors on the first."""
    other, known = sibling
    number = min(np.intersect1d(strokes[strokes > 0], known), key=lambda each: abs(np.mean(known == each) - 0.3))
    depth, dabs = cv2.distanceTransform(np.uint8(known == number), cv2.DIST_L2, 3), np.zeros_like(known)
    for y, x in np.random.default_rng(0).choice(np.argwhere(depth >= min(5, depth.max())), 3):
        cv2.circle(dabs, (x, y), 4, int(number), -1)
    rgb = image.ndim == 3 and image.shape[2] == 3 and image.dtype == np.uint8
    first, second = (ImageSource.of(np.atleast_3d(each), rgb) for each in (image, other))
    slices = [LabelledSlice(first, 0, Strokes.from_array(strokes)), LabelledSlice(second, 0, Strokes.from_array(dabs))]
    found, driver = {"true share": 100 * np.mean(known == number)}, Driver()
    for name, painted in (("before", slices[:1]), ("after", slices)):
        found[f"share {name}"] = 100 * np.mean(driver.final(Task(painted, DEFAULTS, second)).mask == number)
        found[f"first {name}"] = wrong(driver.final(Task(painted, DEFAULTS, first)).mask, truth, strokes)
    return found


def main():
    modes = {each.__name__: each for each in (sizes, tuning, square, flooding)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path)
    parser.add_argument("mode", choices=modes)
    parser.add_argument("--per-set", type=int, default=3)
    args = parser.parse_args()
    sys.path.append(str(args.bench))
    cases, table = importlib.import_module("cases"), importlib.import_module("table")
    every, heads = cases.find_cases(), []

    def figures(case):
        others = (each for each in every if each.dataset == case.dataset and each != case)
        sibling = next(each for each in others if cases.read(each.image).ndim == cases.read(case.image).ndim)
        own = map(cases.read, (case.image, case.strokes, case.truth))
        found = modes[args.mode](*own, (cases.read(sibling.image), cases.read(sibling.truth)))
        heads[:] = found
        return list(found.values())

    rows = table.by_set(figures, every, args.per_set)
    table.show(heads, rows)


if __name__ == "__main__":
    main()
