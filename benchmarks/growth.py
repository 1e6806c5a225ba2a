"""Times objects, measurements and studies at a usual size and at ten times that, from Python and as commands.

python benchmarks/growth.py
"""

import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import perf_counter

import cv2
import numpy as np
import tifffile

from treebrush.algorithms import Segmenter, accuracy_from_points, accuracy_from_truth, draw_points
from treebrush.algorithms.objects.measures import GROUPS

SIDES = 1024, 3240
FILES, FILE_SIDE = (100, 1000), 256


def nuclei(side, seed=0):
    """Bright discs, some touching, with their truth and a few rows of it as strokes."""
    random, truth = np.random.default_rng(seed), np.ones((side, side), np.uint8)
    for y, x in random.integers(0, side, (side**2 // 1500, 2)).tolist():
        cv2.circle(truth, (x, y), 9, 2, -1)
    image = random.normal(cv2.GaussianBlur(60 * truth, (0, 0), 1), 8).clip(0, 255).astype(np.uint8)
    return image, truth, truth * (np.arange(side)[:, None] % 200 < 4)


def command(folder, *arguments):
    subprocess.run([sys.executable, "-m", "treebrush.main", *arguments], cwd=folder, check=True, capture_output=True)


def one_image(side, folder):
    image, truth, strokes = nuclei(side)
    segmenter, run = Segmenter(image), partial(command, folder)
    model, mask = segmenter.fit(strokes), segmenter.segment(strokes).mask
    unlike = np.random.default_rng(1).normal(0.7 * image, 12).astype(np.float32)
    sample = draw_points(mask)
    answered = replace(sample, points=tuple(replace(each, answer=each.stratum) for each in sample.points))
    for name, pixels in {"image": image, "mask": truth, "strokes": strokes}.items():
        tifffile.imwrite(folder / f"{name}.tif", pixels)
    run("train", "image.tif", "--strokes", "strokes.tif", "-o", "model.tbmodel")
    yield "A model on a familiar image", lambda: Segmenter(image).predict(model)
    yield "On a darker and noisier one", lambda: Segmenter(unlike).predict(model)
    yield "Objects, parted", lambda: segmenter.objects(strokes, 2)
    yield "Drawing 200 points", lambda: draw_points(mask)
    yield "Accuracy from them", lambda: accuracy_from_points(mask, answered)
    yield "Accuracy from a truth", lambda: accuracy_from_truth(mask, truth)
    yield "`apply --objects`", lambda: run("apply", "model.tbmodel", "image.tif", "--objects", "-o", "batch")
    measure = "measure", "mask.tif", "--images", "image.tif", "-o", "tables"
    yield "`measure`", partial(run, *measure)
    for group in GROUPS:
        yield f"`measure --columns {group}`", partial(run, *measure, "--columns", group)
    yield "`measure --grow`", partial(run, *measure, "--split", "2", "--grow", "2", "--no-objects", "1")
    yield "`figure --outlines`", lambda: run("figure", "image.tif", "mask.tif", "--outlines", "-o", "figure.png")


def many_files(count, folder):
    for number in range(count):
        path = folder / f"study/group{number % 2}/sample{number % 10}_{number}.tif"
        path.parent.mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(path, nuclei(FILE_SIDE, number)[0])
    study = "study", "--names", "{condition}/{sample}_*.tif", "--group-by", "condition", "--specimen", "sample"
    batch = partial(command, folder, "apply", "model.tbmodel", *study, "-o", "results")
    yield "`apply` on small files, with groups and the report", batch
    yield "The same again, with nothing changed", batch


def main():
    times = {}
    for side, count in [(FILE_SIDE, 10), *zip(SIDES, FILES, strict=True)]:  # the first run loads the kernels
        with tempfile.TemporaryDirectory() as folder:
            for jobs in (one_image(side, Path(folder)), many_files(count, Path(folder))):
                for name, job in jobs:
                    start = perf_counter()
                    job()
                    times.setdefault(name, []).append(perf_counter() - start)
    print("| Seconds | 1 megapixel, or 100 files | Ten times that |\n| --- | --- | --- |")
    for name, (_, usual, large) in times.items():
        print(f"| {name} | {usual:.2g} | {large:.2g} |")


if __name__ == "__main__":
    main()
