"""How often the accuracy check's 95% intervals hold the truth, with a truth mask answering in a person's place.

python benchmarks/intervals.py SETS [--draws 100] [--per-set 2]

SETS holds a folder for each set, with NAME.image.*, NAME.truth.png and NAME.strokes.png.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from treebrush.algorithms import Segmenter, accuracy_from_points, accuracy_from_truth, draw_points
from treebrush.formats import read_image

RARE = 0.05
STEP = 2  # the masks are thinned, which only saves time


def masks_of(path):
    """The mask from the strokes, one from the upper half of each class's strokes, and the truth."""
    stem = path.name.split(".image.")[0]
    strokes, truth = (np.asarray(Image.open(path.with_name(f"{stem}.{kind}.png"))) for kind in ("strokes", "truth"))
    fewer, rows = strokes.copy(), np.indices(strokes.shape)[0]
    for number in np.unique(strokes[strokes > 0]):
        fewer[(strokes == number) & (rows > np.median(rows[strokes == number]))] = 0
    segmenter = Segmenter(read_image(path).read())
    found = [segmenter.segment(each).mask * (truth > 0) for each in (strokes, fewer)]
    return [np.ascontiguousarray(each[::STEP, ::STEP]) for each in (*found, truth)]


def normal_interval(sample, number):
    """The interval of Olofsson and others, for comparison."""
    value = variance = 0
    for stratum, size in sample.strata.items():
        hits = [point.answer == number for point in sample.points if point.stratum == stratum]
        weight, share = size / sum(sample.strata.values()), np.mean(hits)
        value += weight * share
        variance += weight**2 * share * (1 - share) / max(1, len(hits) - 1)
    return value - 1.96 * variance**0.5, value + 1.96 * variance**0.5


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path)
    parser.add_argument("--draws", type=int, default=100)
    parser.add_argument("--per-set", type=int, default=2)
    args = parser.parse_args()
    held = defaultdict(lambda: defaultdict(list))
    for path in (
        each for folder in sorted(args.sets.glob("*/")) for each in sorted(folder.glob("*.image.*"))[: args.per_set]
    ):
        mask, earlier, truth = masks_of(path)
        exact = accuracy_from_truth(mask, truth)
        for when, drawn_on in (("", mask), (", drawn on an earlier mask", earlier)):
            for seed in range(args.draws):
                sample = draw_points(drawn_on, seed=seed)
                points = tuple(replace(each, answer=int(truth[each.row, each.column])) for each in sample.points)
                sample = replace(sample, points=points)
                found = accuracy_from_points(mask, sample)
                for at, number in enumerate(exact.classes):
                    own, share = (
                        found.classes.index(number) if number in found.classes else None,
                        exact.fractions[at, 0],
                    )
                    size = "rare" if share < RARE else "common"
                    for name in ("fractions", "users", "producers"):
                        _, low, high = (0, 0, 0) if own is None else getattr(found, name)[own]
                        if not np.isnan(low + (value := getattr(exact, name)[at, 0])):
                            held[f"{name}, {size}{when}"][path, number].append(low <= value <= high)
                    low, high = normal_interval(sample, number)
                    held[f"fractions by the normal interval, {size}{when}"][path, number].append(low <= share <= high)
    for name, cases in sorted(held.items()):
        shares = [np.mean(each) for each in cases.values()]
        print(f"{name:70}{np.mean(shares):7.1%} of the draws; worst of {len(shares)} classes {min(shares):.0%}")


if __name__ == "__main__":
    main()
