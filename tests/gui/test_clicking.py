import numpy as np
import pytest
from driving import LEFT
from particles import DISCS, NEEDLES, painted_project, particles
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QCheckBox
from scipy import ndimage

from treebrush.algorithms.objects import proposing, sam
from treebrush.gui.child_process import ChildProcess

SHIFT, CONTROL = Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier
TRUE = ndimage.label(particles()[1] == 2)[0]


def click(user, point, keys=Qt.KeyboardModifier.NoModifier):
    QTest.mouseClick(user.window.windowHandle(), LEFT, keys, user.position(point))
    user.wait()
    return user.session.strokes.read()


def overlap(flags, *points):
    truth = np.isin(TRUE, [TRUE[point] for point in points])
    return (flags & truth).sum() / (flags | truth).sum()


@pytest.fixture
def network(user, monkeypatch, tmp_path):
    """In SAM's place, the bright patches under the points. It lists the pictures that were encoded."""
    pictures = []

    def decode(path, picture, shape, places, inside, threads):
        grey = np.frombuffer(picture, np.uint8).reshape(shape)[..., 0]
        patches = ndimage.label(
            ndimage.zoom(grey, 256 / np.array(grey.shape), order=1, grid_mode=True, mode="nearest") > 128
        )[0]
        held = patches[tuple((places[:, ::-1] / 4).astype(int).T)]
        chosen = np.isin(patches, list(set(held[inside]) - set(held[~inside])))
        outlines = [chosen, ndimage.binary_erosion(chosen, iterations=4)][: 1 + (len(places) == 1)]
        return np.where(outlines, 9, -9).astype(np.float32), np.array([1, 0.2])[: len(outlines)]

    monkeypatch.setattr(sam, "installed", lambda: True)
    monkeypatch.setattr(sam, "locate", lambda download: tmp_path)
    monkeypatch.setattr(sam, "_prepare", lambda path, picture, shape, threads: pictures.append(shape))
    monkeypatch.setattr(sam, "_decode", decode)
    monkeypatch.setattr(ChildProcess, "call", lambda self, function, *arguments: function(*arguments))
    return pictures


def test_without_sam_a_click_takes_the_object_from_the_result(user):
    user.session.start(painted_project(user.folder))
    user.wait()
    user.key("3")
    user.choose("Click an object")
    assert overlap(click(user, DISCS[4]) == 3, DISCS[4]) > 0.9
    user.answers.append(None)
    user.canvas.tool.options.findChild(QCheckBox).click()
    assert user.questions[0].startswith("SAM 2.1 needs the deep extra")


def test_clicks_outline_add_and_take_away_in_one_step_without_any_strokes(user, network):
    user.open(particles()[0])
    user.choose("Click an object")
    assert network == [(160, 300, 3)], "it is encoded before the first click"
    assert overlap(click(user, DISCS[1]) == 1, DISCS[1]) > 0.9
    assert 0.2 < overlap(click(user, DISCS[1]) == 1, DISCS[1]) < 0.7, "a second click takes the next outline"
    assert overlap(click(user, NEEDLES[2], SHIFT) == 1, DISCS[1], NEEDLES[2]) > 0.85
    assert overlap(click(user, DISCS[1], CONTROL) == 1, NEEDLES[2]) > 0.8
    click(user, DISCS[3])
    user.choose("Undo")
    user.choose("Undo")
    assert not user.session.entry.marked and len(network) == 1


def test_a_close_view_is_encoded_on_its_own(user, network):
    user.open(np.tile(particles()[0], (6, 4)))
    user.choose("Click an object")
    user.canvas.look_through(user.canvas.camera.framing(sam.Region(160, 300, 260, 450)))
    painted = click(user, np.add(DISCS[1], (160, 300))) == 1
    assert overlap(painted[160:320, 300:600], DISCS[1]) > 0.9 and network[-1][1] < 400


def test_sam_s_objects_are_kept_and_tiles_cut_none(user, network, monkeypatch):
    monkeypatch.setattr(proposing, "LEAST_TILE", 100)
    monkeypatch.setattr(proposing, "TILE", 1)
    user.session.start(painted_project(user.folder))
    user.wait()
    user.choose("Separate with SAM")
    user.wait()
    numbers = user.session.analysis.findings.numbers[0]
    assert len(user.session.entry.objects[0].counts) == numbers.max() == 14
    assert min(overlap(numbers == numbers[point], point) for point in (*DISCS, *NEEDLES)) > 0.8


@pytest.mark.skipif(not (sam.installed() and sam.locate(download=False)), reason="needs the deep extra and SAM")
def test_the_real_network_outlines_a_disc():
    outliner = proposing.outliner_for(particles()[0][..., None])(sam.Region(0, 100, 160, 300))
    logits, scores = outliner.candidates(point := np.array([DISCS[4]]) + 0.5, np.ones(1, bool))
    region, inside = outliner.outline(logits[scores.argmax()], point)
    flags = np.zeros(TRUE.shape, bool)
    flags[region.slices] = inside
    assert overlap(flags, DISCS[4]) > 0.85
