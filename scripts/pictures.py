"""Redraws docs/images by using the real window: python scripts/pictures.py [SCENE...]

A scene is one of the functions that `main` lists. The animation is recorded in real time, so run it on an idle machine.
"""

import os
import sys
import tempfile
import time

import job_pictures
import numpy as np
import PIL.Image
from hand import FOLDER, FRAME_MILLISECONDS, Hand, pause, with_palette
from PySide6.QtCore import QSettings, QSize, QStandardPaths
from PySide6.QtWidgets import QApplication, QLineEdit

from treebrush.gui.actions.changes import SHOWN_MILLISECONDS
from treebrush.gui.actions.opening import open_paths
from treebrush.gui.panels.measuring import MeasurePanel
from treebrush.gui.panels.sorting import SortPanel
from treebrush.gui.panels.tuning_plots import TuningPlots
from treebrush.gui.window import FIRST_SIZE
from treebrush.resources.samples import SAMPLES

FILM_SIZE = QSize(1060, 620)
FILM_COLOURS = 128
LAST_FRAME_MILLISECONDS = 2500

# The class's key, and the points that the stroke passes through.
TEXTURE_STROKES = [
    ("1", [(190, 50), (100, 110), (55, 240), (70, 420)]),
    ("2", [(340, 55), (430, 120), (460, 280), (420, 460)]),
    ("3", [(215, 275), (310, 280), (325, 350), (240, 395)]),
]
KINDS = {"Globule": [(81, 56), (148, 192), (357, 409)], "Needle": [(128, 58), (370, 132), (223, 224)]}


def open_textures(hand: Hand) -> None:
    hand.put_away()
    open_paths(hand.window, [SAMPLES[1].image])
    hand.settle()


def tutorial(hand: Hand) -> None:
    open_textures(hand)
    for stroke, name in zip(TEXTURE_STROKES, (None, "two-strokes.png", "three-strokes.png"), strict=True):
        hand.paint(*stroke, QApplication.processEvents)
        if name:
            hand.save(name)


def film(hand: Hand) -> None:
    hand.choose("Right panel")
    hand.resize(FILM_SIZE)
    open_textures(hand)
    frames, times = [], []

    def shoot() -> None:
        pause(FRAME_MILLISECONDS)
        times.append(time.monotonic())
        frames.append(hand.look())

    for stroke in TEXTURE_STROKES:
        hand.paint(*stroke, shoot)
        for _ in range(5):
            shoot()
    hand.settle()
    shoot()
    pause(SHOWN_MILLISECONDS)
    shoot()
    # One palette and no dithering, so that a frame stores only the pixels that changed.
    palette = PIL.Image.fromarray(np.vstack(frames[:: len(frames) // 4] + frames[-1:]))
    palette = with_palette(palette, FILM_COLOURS)
    first, *rest = (frame.quantize(palette=palette, dither=PIL.Image.Dither.NONE) for frame in frames)
    durations = [*(np.diff(times) * 1000).round(-1).tolist(), LAST_FRAME_MILLISECONDS]
    first.save(FOLDER / "painting.gif", save_all=True, append_images=rest, duration=durations, loop=0, optimize=True)
    hand.resize(FIRST_SIZE)
    hand.choose("Right panel")


def views(hand: Hand) -> None:
    hand.put_away()
    hand.choose("Tissue")
    hand.save("window.png")
    hand.choose("Dark", "Textures", "Effect of smoothing")
    hand.save("window-dark.png")
    hand.choose("Light", "Mask")
    plots = hand.window.findChild(TuningPlots)
    hand.window.bring_forward(plots)
    hand.settle(lambda: plots.up_to_date)
    hand.save("tuning.png")


def objects(hand: Hand) -> None:
    hand.choose("Alloy", "Strokes", "Classify objects")
    panel = hand.window.findChild(SortPanel)
    for name, examples in KINDS.items():
        hand.press(panel, "Add type")
        for example in examples:
            hand.settle_objects()
            hand.drag([example])
        hand.settle_objects()
        hand.press(panel, "Rename type")
        hand.type(next(field for field in panel.kinds.findChildren(QLineEdit) if field.isVisible()), name)
        hand.settle_objects()
    hand.save("sort.png")
    hand.choose("Outlines", "Measure", "Exclude")
    hand.drag([(-5, 470), (250, 490), (517, 517)])
    hand.type(hand.window.findChild(MeasurePanel).findChild(QLineEdit), "0.05")
    hand.choose("Pick")
    hand.settle_objects()
    hand.drag(KINDS["Globule"][1:2])
    hand.settle_objects()
    hand.save("measure.png")
    hand.choose("Strokes")


def main() -> None:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    FOLDER.mkdir(exist_ok=True)
    # Away from the user's own layout, recent projects and recovery files.
    with tempfile.TemporaryDirectory() as home:
        os.environ["XDG_DATA_HOME"] = home
        QStandardPaths.setTestModeEnabled(sys.platform != "linux")
        QSettings.setDefaultFormat(QSettings.Format.IniFormat)
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, home)
        hand = Hand()
        try:
            hand.choose("Light")
            for scene in (tutorial, film, views, objects, *job_pictures.JOBS):
                if scene.__name__ in sys.argv[1:] or not sys.argv[1:]:
                    scene(hand)
        finally:
            hand.window.close_unasked()


if __name__ == "__main__":
    main()
