"""Times the window's stalls on opening each panel for the first time: python benchmarks/first_looks.py

Also on saving and on switching images. Stalls are as in window.py, and count until the window is idle again.
"""

import argparse
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import PIL.Image
import tifffile
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QDialog
from window import gaps_until, keep_settings_in, run_until, stroke, summary, time_opening, write_image

from treebrush.gui.app import launch
from treebrush.gui.window import FIRST_SIZE, Window
from treebrush.project.storing.project_file import Document
from treebrush.resources.samples import SAMPLES

LEAST_SECONDS = 0.5  # a panel may begin its work from a timer
PLANES = 16


def report(window: Window, name: str, act: Callable[[], object]) -> None:
    until = time.perf_counter() + LEAST_SECONDS
    QTimer.singleShot(0, act)
    gaps = gaps_until(lambda: time.perf_counter() > until and window.session.idle)
    print(f"{name}, stalls (target 16 ms): {summary(gaps)}")
    for dialog in window.findChildren(QDialog):
        dialog.hide()


def report_actions(window: Window, *names: str) -> None:
    for name in names:
        assert window.menus.actions[name].isEnabled(), name
        report(window, name, window.menus.actions[name].trigger)


def open_and_paint(window: Window, path: Path) -> None:
    time_opening(window, path)
    for number, height in ((1, 0.3), (2, 0.7)):
        window.session.choose_class(number)
        stroke(window, height)
    run_until(lambda: window.session.idle)


def write_stack(path: Path, axes: str) -> None:
    grey = np.asarray(PIL.Image.open(SAMPLES[0].image).convert("L"))
    planes = np.stack([np.roll(grey, 2 * plane, axis=0) for plane in range(PLANES)])
    tifffile.imwrite(path, planes, imagej=True, metadata={"axes": axes})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megapixels", type=float, default=1)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        keep_settings_in(name)
        folder, window = Path(name), launch([])
        window.setWindowState(Qt.WindowState.WindowNoState)
        window.resize(FIRST_SIZE)
        window.session.problem.connect(lambda text: print(text, file=sys.stderr))
        (pair := folder / "pair").mkdir()
        write_image(pair / "first.tif", args.megapixels, 3)
        shutil.copy(pair / "first.tif", pair / "second.tif")
        open_and_paint(window, pair)
        window.set_document(Document(folder / "work.treebrush"))
        report_actions(window, "Save project", "Next image", "Previous image", "Measure", "Classify objects")
        report_actions(window, "Check the accuracy", "Batch", "Manual", "Keys")
        window.tabs.setCurrentIndex(0)
        for axes, action in (("ZYX", "Side views"), ("TYX", "Plot over time")):
            write_stack(path := folder / f"{axes}.tif", axes)
            open_and_paint(window, path)
            report_actions(window, action)
        window.close_unasked()


if __name__ == "__main__":
    main()
