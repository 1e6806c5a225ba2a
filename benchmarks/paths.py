"""Times Python and the command line, start-up included, as the size, classes, bands and paint vary.

python benchmarks/paths.py
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np
import tifffile
from scipy import ndimage

from treebrush.algorithms import Segmenter, Settings
from treebrush.algorithms.segmenter import warm_up

# Side, classes, bands, and the share of the pixels that is painted.
CASES = [
    (320, 2, 1, 0.01),
    (1024, 2, 1, 0.01),
    (4096, 2, 1, 0.01),
    (1024, 12, 1, 0.01),
    (4096, 12, 1, 0.01),
    (1024, 2, 30, 0.01),
    (4096, 2, 30, 0.01),
    (1024, 2, 1, 0.5),
    (4096, 2, 1, 0.5),
]


def drawn(side, classes, bands, share):
    """Noisy patches, and rows of paint across them."""
    random = np.random.default_rng(0)
    field = ndimage.zoom(random.random((16, 16)), side / 16, order=1)
    truth = np.searchsorted(np.quantile(field[::4, ::4], np.linspace(0, 1, classes + 1)[1:-1]), field).astype(np.uint8)
    image = random.integers(70, 120, (classes, bands), np.uint8)[truth]
    image += random.integers(0, 130, image.shape, np.uint8)
    return image, (truth + 1) * (np.arange(side)[:, None] % 200 < 200 * share)


def seconds(work):
    start = perf_counter()
    work()
    return perf_counter() - start


def in_python(image, strokes):
    segmenter, more, most = Segmenter(image), strokes.copy(), strokes.copy()
    more[-9:, :9], most[-9:, :30] = 1, 1
    yield seconds(lambda: segmenter.segment(strokes))
    yield seconds(lambda: segmenter.segment(more))
    yield seconds(lambda: segmenter.segment(more, Settings(smoothing=10)))
    yield seconds(lambda: segmenter.tune(most))


def on_the_command_line(image, strokes, folder):
    def command(*arguments):
        line = [sys.executable, "-m", "treebrush.main", *arguments]
        return seconds(lambda: subprocess.run(line, cwd=folder, check=True, capture_output=True))

    tifffile.imwrite(folder / "image.tif", np.moveaxis(image, 2, 0), imagej=True, metadata={"axes": "CYX"})
    tifffile.imwrite(folder / "strokes.tif", strokes)
    painted = "image.tif", "--strokes", "strokes.tif", "--values", "classes"  # half painted, it looks like a mask
    yield command("segment", *painted, "-o", "mask.tif", "--no-tune")
    yield command("train", *painted, "-o", "model.tbmodel")
    yield command("apply", "model.tbmodel", "image.tif", "-o", "batch")
    yield command("measure", "mask.tif", "-o", "tables")
    yield command("cluster", "image.tif", "-o", "clusters.tif")


def main():
    warm_up()
    titles = "MP, classes, bands, painted", "First mask", "Stroke", "Slider", "Tuning"
    titles += "`segment --no-tune`", "`train`", "`apply`", "`measure`", "`cluster`"
    print("|", " | ".join(titles), "|\n|" + " --- |" * len(titles))
    for index, case in enumerate([CASES[0], *CASES]):  # the first run fills the cache of compiled kernels
        image, strokes = drawn(*case)
        with tempfile.TemporaryDirectory() as folder:
            times = [*in_python(image, strokes), *on_the_command_line(image, strokes, Path(folder))]
        if index:
            label = f"{case[0] ** 2 / 2**20:.2g}, {case[1]}, {case[2]}, {case[3]:.0%}"
            print("|", " | ".join([label, *(f"{time:.2g}" for time in times)]), "|", flush=True)


if __name__ == "__main__":
    main()
