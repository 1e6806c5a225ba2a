"""Does the guide's six jobs in the window, on drawn scenes, and takes their pictures."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import scenes
from hand import Hand
from PySide6.QtCore import QSize, QTimer
from PySide6.QtWidgets import QApplication, QComboBox, QLineEdit
from scipy import ndimage

from treebrush.algorithms.data.arrays import Array
from treebrush.gui.actions.opening import open_paths
from treebrush.gui.batch.dialog import BatchDialog
from treebrush.gui.batch.review import ReviewDialog
from treebrush.gui.panels.accuracy import AccuracyDialog
from treebrush.gui.panels.measuring import MeasurePanel
from treebrush.gui.panels.time_plot import TimePlot
from treebrush.gui.tools.brush import BrushSize
from treebrush.project.project import PaintClass

SIZE = QSize(1300, 700)
TRIES = 4000  # random lines for each stroke


@contextmanager
def painted(
    hand: Hand, scene: Callable[[Path, np.random.Generator], Array], brushes: dict[str, int], strokes: int = 3
) -> Iterator[Array]:
    """Open a scene's folder, and paint each named class with its size of brush. Yield the true classes."""
    window, rng = hand.window, np.random.default_rng(1)
    with tempfile.TemporaryDirectory() as folder:
        truth = scene(Path(folder), rng)
        hand.put_away()
        hand.resize(SIZE)
        agreeing = QTimer(interval=100)  # to what is made of the files' names
        agreeing.timeout.connect(lambda: (box := QApplication.activeModalWidget()) and box.accept())
        agreeing.start()
        open_paths(window, [Path(folder)])
        hand.settle(lambda: window.session.image)
        agreeing.stop()
        window.activateWindow()
        classes = [PaintClass.numbered(*each) for each in enumerate(brushes, 1)]
        window.session.edit(window.session.project.with_classes(classes), "name the classes")
        hand.choose("Mask")
        for number, size in enumerate(brushes.values(), 1):
            window.session.choose_class(number)
            window.findChild(BrushSize).box.setValue(size)
            room = ndimage.distance_transform_edt(truth == number) >= size / 2
            for part in np.array_split(np.argwhere(room.T), strokes):  # from left to right
                hand.drag(_longest_line(room.T, part, rng).tolist())
        hand.settle()
        yield truth
        hand.put_away()


def _longest_line(room: Array, points: Array, rng: np.random.Generator) -> Array:
    """Return the two ends of a line between some of the `points`, which lies within the `room`."""
    starts = rng.choice(points, TRIES)
    ends = np.clip(starts + rng.normal(0, 18, starts.shape), 0, np.subtract(room.shape, 1))
    inside = room[*np.linspace(starts, ends, 60).round().astype(int).T].all(axis=1)
    best = np.argmax(np.hypot(*(ends - starts).T) * inside)
    return np.array([starts[best], ends[best]]) + 0.5


def _measure(hand: Hand, unfolded: bool = True) -> MeasurePanel:
    hand.choose("Measure")
    hand.settle_objects()
    panel = hand.window.findChild(MeasurePanel)
    if panel.measures.isVisible() != unfolded:
        hand.press(panel, "Columns and markers")
    return panel


def _pick(box: QComboBox, words: str) -> None:
    box.setCurrentIndex(next(at for at in range(box.count()) if words in box.itemText(at)))
    box.activated.emit(box.currentIndex())


def nuclei(hand: Hand) -> None:
    with painted(hand, scenes.plate, {"Ground": 5, "Nuclei": 5}, 5):
        box = _measure(hand).measures
        _pick(box.column, "GFP")
        hand.type(box.name, "GFP")
        hand.settle_objects()
        hand.choose("Classified objects")
        hand.save("nuclei.png")


def phases(hand: Hand) -> None:
    with painted(hand, scenes.samples, {"Matrix": 5, "Carbide": 5}):
        hand.choose("Batch")
        batch = hand.window.findChild(BatchDialog)
        for name in ("Start", "Review"):
            hand.settle(lambda: not batch.running)
            batch.buttons[name].click()
        review = hand.window.findChild(ReviewDialog)
        review.resize(860, 740)
        review.tabs.setCurrentWidget(review.groups)
        for box, field in ((review.groups.by, "folder"), (review.groups.specimen, "position")):
            hand.settle()
            _pick(box, field)
        hand.save("phases.png", review.groups)
        for dialog in (review, batch):
            dialog.hide()


def grains(hand: Hand) -> None:
    with painted(hand, scenes.metal, {"Grains": 7, "Boundaries": 1}, 4):
        panel = _measure(hand)
        hand.type(panel.findChild(QLineEdit), "0.5")
        panel.measures.groups["grains"].click()
        _pick(panel.measures.boundaries, "Boundaries")
        hand.choose("Objects")
        hand.settle_objects()
        hand.save("grains.png")


def pores(hand: Hand) -> None:
    with painted(hand, scenes.tomogram, {"Solid": 3, "Pores": 3}):
        _measure(hand).measures.groups["pores"].click()
        hand.settle_objects()
        hand.save("pores.png")


def wound(hand: Hand) -> None:
    with painted(hand, scenes.wound, {"Cells": 9, "Wound": 9}, 2):
        hand.window.tabs.setCurrentIndex(0)
        hand.choose("Plot over time", "Outlines", "Next frame", "Next frame", "Next frame")
        plot = hand.window.findChild(TimePlot)
        _pick(plot.classes, "Wound")
        hand.settle(plot.copy.isEnabled)
        hand.save("wound.png")
        hand.choose("Plot over time")


def land(hand: Hand) -> None:
    with painted(hand, scenes.land, {"Fields": 5, "Water": 5, "Woods": 5}) as truth:
        _measure(hand, unfolded=False)
        hand.choose("Outlines")
        hand.save("land.png")
        hand.choose("Check the accuracy")
        check = hand.window.findChild(AccuracyDialog)
        while (at := check.sample.next_open) is not None:
            check.answer(int(truth[check.sample.points[at].row, check.sample.points[at].column]))
            hand.settle()
        table = check.tables[0][1]
        table.setFixedHeight(96)
        hand.save("accuracy.png", table)
        check.reject()


JOBS = nuclei, phases, grains, pores, wound, land
