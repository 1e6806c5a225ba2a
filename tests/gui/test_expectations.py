"""Small things that a newcomer takes for granted."""

from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import tifffile
from driving import LEFT, two_halves
from PySide6.QtCore import QPoint, QSettings, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QPushButton, QToolButton

from treebrush.gui import dialogs
from treebrush.gui.actions.opening import open_paths
from treebrush.gui.panels.matching import Matcher
from treebrush.gui.panels.measuring import MeasurePanel

PIXELS = two_halves()[0]


def multipage(path, count=5):
    tifffile.imwrite(path, np.stack([PIXELS] * count), photometric="minisblack", metadata=None)
    return path


def take_what_is_offered(monkeypatch):
    monkeypatch.setattr(dialogs, "choose", lambda parent, question, choices, likely=0: likely)


def unfolded_measure_panel(user):
    user.choose("Measure")
    panel = user.window.findChild(MeasurePanel)
    next(each for each in panel.findChildren(QToolButton) if each.text() == "Clean up objects").setChecked(True)
    user.wait()
    return panel


@pytest.mark.parametrize(("channels", "planes"), [(1, 5), (5, 1)])
def test_added_pages_are_offered_as_what_fits_the_project(user, monkeypatch, channels, planes):
    user.open(np.dstack([PIXELS] * channels), "image.npy")
    take_what_is_offered(monkeypatch)
    user.choose("Add images", [multipage(user.folder / "pages.tif")])
    assert user.session.entry.path.name == "pages.tif" and user.session.image.planes == planes


def test_a_later_image_asks_about_its_pages_when_it_is_shown(user):
    open_paths(user.window, [user.open(PIXELS), multipage(user.folder / "pages.tif")])
    user.wait()
    user.choose("Next image", None)
    assert "5 pages" in (problem := user.problems.pop()) and "--pages" not in problem
    user.answers.append(1)
    user.session.show_image(user.session.project.images[1].id)
    user.wait()
    assert user.session.image.planes == 5 and user.session.entry.options == {"pages": "slices"}


def test_a_number_replaces_the_words_in_a_size_field(user):
    user.open_painted()
    box = unfolded_measure_panel(user).clean_up
    box.table.topLevelItem(0).setCheckState(2, Qt.CheckState.Checked)
    for field, name, zero in ((box.least, "min_pixels", 0), (box.hole, "max_hole_pixels", None)):
        QTest.mouseClick(field.lineEdit(), LEFT, pos=QPoint(field.lineEdit().width() - 2, 8))
        QTest.keyClicks(field, "10\r")
        assert getattr(user.session.project.clean_up, name) == 10
        field.selectAll()
        QTest.keyClicks(field, "\b\r")
        assert getattr(user.session.project.clean_up, name) == zero and field.text() == field.specialValueText()
    user.wait()


def test_seven_classes_are_all_in_sight_and_clear_of_the_buttons(user):
    user.open_painted()
    for number in range(3, 8):
        user.key(str(number))
        user.drag((10 * number, 40), (10 * number, 50))
    panel = unfolded_measure_panel(user)
    export = next(each for each in panel.findChildren(QPushButton) if each.text() == "Export…")
    user.qtbot.waitUntil(lambda: panel.classes.geometry().bottom() < export.y())
    for table in (panel.classes, panel.clean_up.table):
        assert table.viewport().rect().contains(table.visualItemRect(table.topLevelItem(6)).bottomLeft())


def test_the_next_free_number_adds_its_class_and_a_higher_one_says_so(user):
    user.open(PIXELS)
    user.session.message.connect((messages := []).append)
    user.key("4")
    assert list(user.session.project.names) == [1, 2] and "no class 4" in messages[-1]
    user.key("3")
    assert list(user.session.project.names) == [1, 2, 3] and user.session.current_class == 3


@pytest.mark.parametrize("action", ["Export mask", "Export measurements", "Save the model"])
def test_exports_start_beside_the_work_and_then_where_it_last_went(user, monkeypatch, action):
    user.open_painted()
    for name in ("new", "out"):
        (user.folder / name).mkdir()
    user.choose("Export mask", user.folder / "old.png")
    user.answers += ["Save…", user.folder / "old.treebrush"]
    user.open(PIXELS, "new/image.png")
    user.drag((10, 20), (80, 30))
    user.key("2")
    user.drag((10, 100), (80, 110))
    user.wait()
    starts = []

    def note(*details):
        starts.append(Path(QSettings().value("folder")))
        return user.answers.pop()

    for name in ("file_to_save", "folder"):
        monkeypatch.setattr(dialogs, name, note)
    dialogs.remember_folder(user.folder)  # as after fetching something from elsewhere
    user.choose(action, None)
    user.choose("Export mask", user.folder / "out/mask.png")
    user.choose(action, None)
    assert [each.name for each in starts] == ["new", "new", "out"]


def test_a_project_reopens_on_the_image_that_was_on_screen(user):
    user.open_painted()
    PIL.Image.fromarray(PIXELS).save(other := user.folder / "other.png")
    user.choose("Add images", [other])
    user.choose("Save project", project := user.folder / "p.treebrush")
    for step, name in ((None, "other.png"), ("Previous image", "image.png")):
        if step:
            user.choose(step)
        user.open(PIXELS, "unrelated.png")
        open_paths(user.window, [project])
        user.wait()
        assert user.session.entry.path.name == name


def test_painted_images_and_their_like_are_not_offered_for_painting(user):
    user.open_painted()
    PIL.Image.fromarray(PIXELS).save(twin := user.folder / "twin.png")
    user.choose("Add images", [twin])
    user.session.message.connect((messages := []).append)
    user.choose("Which should I paint?")
    strip = user.window.findChild(Matcher).strip
    assert not strip.badges and "stand for all" in messages[-1]
    PIL.Image.fromarray(PIXELS // 8).save(dark := user.folder / "dark.png")
    user.choose("Add images", [dark])
    user.choose("Which should I paint?")
    assert [user.session.project.image(each).path for each in strip.badges] == [dark]
