"""Times saving, loading and recovery of a project with many painted images, beside NumPy's own zip of the tiles."""

import argparse
import gc
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.strokes import Strokes
from treebrush.gui.app import SWITCH_SECONDS
from treebrush.project.entry import ImageEntry
from treebrush.project.project import Project
from treebrush.project.storing.project_file import Document, load_project, save_project, write_document
from treebrush.project.storing.recovery import Recovery

SIDE = 1024
STROKE = (9, 400)


def stroked(strokes: Strokes, random: np.random.Generator, number: int) -> Strokes:
    top, left = (int(random.integers(SIDE - length)) for length in STROKE)
    return strokes.edited(Region(top, left, top + STROKE[0], left + STROKE[1]), np.full(STROKE, number))


def report(name: str, work: Callable[[], object]) -> None:
    """`work` runs on a thread, and this one measures how long it is kept from the GIL."""
    thread, longest = threading.Thread(target=work), 0.0
    began, cpu = time.perf_counter(), time.process_time() - time.thread_time()
    thread.start()
    while thread.is_alive():
        before = time.perf_counter()
        thread.join(0.001)
        longest = max(longest, time.perf_counter() - before)
    wall, cpu = time.perf_counter() - began, time.process_time() - time.thread_time() - cpu
    print(f"{name:32}{wall * 1000:8.0f} ms{cpu * 1000:8.0f} ms of CPU   longest stall {longest * 1000:5.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=1000)
    count, random = parser.parse_args().images, np.random.default_rng(0)
    gc.disable()  # as in the window
    sys.setswitchinterval(SWITCH_SECONDS)
    with tempfile.TemporaryDirectory() as name:
        folder, blank = Path(name), Strokes((SIDE, SIDE))
        paint = (stroked(stroked(blank, random, 1), random, 2) for _ in range(count))
        project = Project().with_images(ImageEntry(folder / f"{n}.png", strokes={0: s}) for n, s in enumerate(paint))
        tiles = np.array([tile.labels for entry in project.images for tile in entry.strokes[0].tiles.values()])
        path = folder / "p.treebrush"
        print(f"{count} images, {len(tiles)} tiles")
        report("numpy.savez_compressed", lambda: np.savez_compressed(folder / "bare.npz", tiles))
        report("save", lambda: save_project(project, path))
        report("numpy.load", lambda: np.load(folder / "bare.npz")["arr_0"])
        report("load", lambda: load_project(path))
        document, recovery, entry = write_document(project, Document(), path), Recovery(folder), project.images[-1]
        first, second = (project.with_strokes(entry.id, 0, stroked(entry.strokes[0], random, 1)) for _ in range(2))
        report("recovery, first stroke", lambda: recovery.write(first, project, document))
        while not recovery.write(first, project, document):
            pass
        report("recovery, a later stroke", lambda: recovery.write(second, project, document))
        recovery.discard()
        report("recovery, all of it unsaved", lambda: recovery.write(second, None, Document()))
        recovery.discard()


if __name__ == "__main__":
    main()
