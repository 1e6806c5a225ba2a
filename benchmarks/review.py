"""Times the review of a large batch, and painting beside a wholly accepted image, in the real window.

python benchmarks/review.py [--images 1000] [--times 10] [--side 4000]

The times of single steps are the GUI thread's CPU time, with the repaint. The batch's results are then repeated
`times` over, which tries a larger review without the wait.
"""

import argparse
import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import PIL.Image
from PySide6.QtCore import QSettings, QStandardPaths, Qt
from PySide6.QtWidgets import QApplication

from treebrush.algorithms.data.strokes import Strokes
from treebrush.gui.batch.dialog import BatchDialog
from treebrush.gui.batch.listing import Listing
from treebrush.gui.plugins import PLUGINS
from treebrush.gui.window import Window
from treebrush.project.editing.painting import line, paint
from treebrush.project.entry import ImageEntry
from treebrush.project.project import Project
from treebrush.project.storing.project_file import save_project
from treebrush.resources.samples import SAMPLES

PIXELS, STROKES = (np.asarray(PIL.Image.open(path)) for path in (SAMPLES[2].image, SAMPLES[2].strokes))


def settle(window):
    for _ in range(3):
        QApplication.processEvents()
        while not window.session.idle:
            QApplication.processEvents()
            time.sleep(0.002)


def steps(window, name, step, count=20):
    times = []
    for at in range(count):
        began = time.thread_time()
        step(at)
        QApplication.processEvents()
        times.append(1000 * (time.thread_time() - began))
        settle(window)
    print(f"{name:44} median {np.median(times):6.1f} ms, longest {max(times):6.1f} ms")


def whole(window, name, start):
    began = time.process_time()
    start()
    settle(window)
    print(f"{name:44} {time.process_time() - began:6.2f} s of CPU")


def begin(window, entries):
    window.session.start(replace(Project().with_images(entries), auto_tune=False))
    settle(window)


def reviewing(window, folder, count, times):
    random, entries = np.random.default_rng(0), [ImageEntry(SAMPLES[2].image, strokes={0: Strokes.from_array(STROKES)})]
    for at in range(count - 1):
        (y, x), path = random.integers(0, 384, 2), folder / f"{'abcd'[at % 4]}_{at // 20}_{at}.png"
        PIL.Image.fromarray(PIXELS[y : y + 128, x : x + 128]).save(path)
        entries.append(ImageEntry(path))
    begin(window, entries)
    window.menus.actions["Batch"].trigger()
    dialog = window.findChild(BatchDialog)
    dialog.form.folder.setText(str(folder / "results"))
    dialog.form.changed.emit()
    dialog._made_reviewer = lambda: None  # so that it is timed on its own
    whole(window, f"a batch of {count} images of 128 pixels", dialog.buttons["Start"].click)
    del dialog._made_reviewer
    steps(window, "making the review, as the batch ends", lambda _: dialog._made_reviewer(), 1)
    use(window, dialog)
    review = dialog.reviewer
    review.tabs.setCurrentIndex(1)
    review.groups.pattern.setText("{condition}_{sample}_*.png")
    whole(window, "grouping", review.groups.pattern.editingFinished.emit)
    whole(window, "a rerun after that, with its report", review.buttons["Rerun"].click)
    print(f"the report has {(folder / 'results/report.html').stat().st_size / 1e6:.1f} MB")
    review.tabs.setCurrentIndex(0)
    review.hide()
    found = dialog.run.state.listing.review
    images = tuple(replace(e, label=f"{at}/{e.label}", key=f"{at}{e.key}") for at in range(times) for e in found.images)
    dialog.run.state, review.run = replace(dialog.run.state, listing=Listing.of(replace(found, images=images))), None
    print(f"with {len(images):,} images")
    use(window, dialog)
    review.hide()


def use(window, dialog):
    steps(window, "opening the review", lambda _: dialog.review(), 1)
    review = dialog.reviewer
    table, bar = review.table, review.table.verticalScrollBar()
    steps(window, "scrolling", lambda at: bar.setValue(bar.maximum() * at // 20))
    steps(window, "choosing an image", table.selectRow)
    steps(window, "choosing all", lambda _: (table.clearSelection(), table.selectAll()), 3)
    steps(window, "sorting", lambda at: table.sortByColumn(at % table.rows.columnCount(), Qt.SortOrder.AscendingOrder))
    steps(window, "leaving out", lambda at: (table.selectRow(at), review.buttons["Leave out"].click()))


def accepting(window, folder, side):
    session, times = window.session, -(-side // len(PIXELS))
    PIL.Image.fromarray(np.tile(PIXELS, (times, times))[:side, :side]).save(path := folder / "large.tif")
    strokes = Strokes.from_array(np.pad(STROKES, (0, side - len(STROKES))))
    begin(window, [ImageEntry(path, strokes={0: strokes}), small := ImageEntry(SAMPLES[2].image)])

    def dab(at):
        session.set_strokes(paint(session.strokes, line((9, 9 * at), (12, 9 * at), 7, PIXELS.shape), 2), "dab")

    for stage in ("before", "after"):
        session.show_image(small.id)
        settle(window)
        steps(window, f"a dab on another image, {stage} accepting", dab, 5)
        whole(window, "  until its full result", lambda: dab(9))
        if stage == "before":
            session.set_strokes(Strokes(PIXELS.shape), "clear")
            session.show_image(session.project.images[0].id)
            settle(window)
            whole(
                window,
                f"accepting {side**2 / 1e6:.0f} megapixels, and retraining",
                window.menus.actions["Accept the result"].trigger,
            )
    whole(window, "saving", lambda: save_project(session.project, folder / "large.treebrush"))
    held = sum(tile.labels.nbytes for tile in session.project.images[0].accepted[0].tiles.values())
    print(f"{held / 1e6:.0f} MB of labels; the file has {(folder / 'large.treebrush').stat().st_size / 1e6:.1f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=1000)
    parser.add_argument("--times", type=int, default=10)
    parser.add_argument("--side", type=int, default=4000)
    args = parser.parse_args()
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application = QApplication([])
    with tempfile.TemporaryDirectory() as folder:
        QStandardPaths.setTestModeEnabled(True)
        QSettings.setDefaultFormat(QSettings.Format.IniFormat)
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, folder)
        window = Window(PLUGINS)
        window.session.problem.connect(print)
        window.show()
        window.session.worker.start()
        try:
            if args.images:
                reviewing(window, Path(folder), args.images, args.times)
            if args.side:
                accepting(window, Path(folder), args.side)
        finally:
            window.close_unasked()
    application.quit()


if __name__ == "__main__":
    main()
