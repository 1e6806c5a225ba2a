"""How well a review's order follows the true errors, among a set's other images.

python benchmarks/doubt.py SETS [--per-set 3]

SETS holds a folder for each set, with NAME.image.*, NAME.truth.png and NAME.strokes.png.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import stats

from treebrush.project import Batch, Options, train_model
from treebrush.project.entry import ImageEntry

NO_COMMON_CLASSES = {"grabcut", "outex", "prague"}


def beside(path, kind):
    return path.with_name(f"{path.name.split('.image.')[0]}.{kind}.png")


def review_of(painted, others):
    """Each image's true error, and its place in the review by doubt and by flags first."""
    model = train_model([painted], [beside(painted, "strokes")], tune=False)
    with tempfile.TemporaryDirectory() as folder:
        batch = Batch(model, list(map(ImageEntry, others)), folder, Options(format="png"))
        list(batch.steps())
        rows = []
        for image in (each for each in batch.review.images if each.mask) if batch.review else ():
            mask, truth = (np.asarray(Image.open(path)) for path in (image.mask, beside(image.source, "truth")))
            rows.append((np.mean((mask != truth)[truth > 0]), image.urgency, image.urgency + bool(image.flags)))
    return np.array(rows).T


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path)
    parser.add_argument("--per-set", type=int, default=3)
    args = parser.parse_args()
    reviews = []
    for folder in sorted(args.sets.glob("*/")):
        paths = sorted(folder.glob("*.image.*")) if folder.name not in NO_COMMON_CLASSES else []
        found = (review_of(path, [each for each in paths if each != path]) for path in paths[: args.per_set])
        reviews += [each for each in found if each.size and each.shape[1] > 2]
    print(f"{len(reviews)} batches. Rank correlation with the true error, and how much worse the first image is.")
    for at, name in enumerate(("by doubt", "with flagged images first"), 1):
        within = np.mean([stats.spearmanr(each[0], each[at])[0] for each in reviews])
        pooled = stats.spearmanr(*np.hstack(reviews)[[0, at]])[0]
        first, usual, worst = np.mean([(e[0, e[at].argmax()], e[0].mean(), e[0].max()) for e in reviews], axis=0)
        print(f"{name:28}in a batch {within:.2f}, over all {pooled:.2f}; first {first:.1%} wrong", end="")
        print(f" (mean {usual:.1%}, worst {worst:.1%})")


if __name__ == "__main__":
    main()
