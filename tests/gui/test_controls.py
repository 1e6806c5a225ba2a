"""How the panels' controls answer the mouse and the keyboard."""

import threading

import numpy as np
import PIL.Image
import pytest
from driving import LEFT, NO_KEYS, two_halves
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QColor, QFont
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QCheckBox, QColorDialog, QLabel, QScrollArea, QToolButton

from treebrush.gui import theme
from treebrush.gui.panels.channels import SHOW, TRAIN, ChannelPanel
from treebrush.gui.panels.classes import EYE, ClassList
from treebrush.gui.panels.images import add_paths
from treebrush.gui.panels.smoothing import SmoothingPanel
from treebrush.gui.panels.status import READING, Status
from treebrush.gui.tools.brush import BrushSize
from treebrush.resources.colours import LISTED


def add_images(user, *shapes):
    paths = [user.folder / f"other-{index}.png" for index in range(len(shapes))]
    for path, shape in zip(paths, shapes, strict=True):
        PIL.Image.fromarray(two_halves(shape)[0]).save(path)
    add_paths(user.window, paths)
    user.wait()
    return paths


def test_the_wheel_changes_no_value_in_a_panel(user):
    user.open(two_halves()[0])
    panel, before = user.window.findChild(SmoothingPanel), user.session.project
    next(each for each in panel.findChildren(QToolButton) if each.text() == "Finer controls").click()
    user.wait()

    def turn_wheel(control):
        control.setFocus()
        QTest.wheelEvent(
            user.window.windowHandle(), control.mapTo(user.window, control.rect().center()), QPoint(0, -120)
        )

    for control in (panel.graphs, panel.sliders["position"].groove, panel.sliders["repetitions"].groove):
        turn_wheel(control)
    assert user.session.project == before
    size = user.window.findChild(BrushSize).box
    size.setValue(20)
    turn_wheel(size)
    assert size.value() == 19


def test_a_press_beside_a_sliders_handle_drags_it_from_there_in_one_step(user):
    user.open(two_halves()[0])
    groove, before = user.window.findChild(SmoothingPanel).sliders["smoothing"].groove, user.session.project
    at = [QPoint(round(share * groove.width()), groove.height() // 2) for share in (0.1, 0.9)]
    QTest.mousePress(groove, LEFT, NO_KEYS, at[0])
    assert user.session.project.settings.smoothing == pytest.approx(3, abs=1)
    QTest.mouseMove(groove, at[1])
    QTest.mouseRelease(groove, LEFT, NO_KEYS, at[1])
    assert user.session.project.settings.smoothing == pytest.approx(27, abs=1) and not groove.isSliderDown()
    user.choose("Undo")
    assert user.session.project == before


def test_tab_goes_round_the_window_as_it_is_laid_out(user):
    user.open(two_halves()[0])
    user.canvas.setFocus()
    names = []
    for _ in range(40):
        QTest.keyClick(user.window.windowHandle(), Qt.Key.Key_Tab)
        names.append(QApplication.focusWidget().accessibleName())
    wanted = ["Position", "Pretrained features", "Finer controls", "Brush size", "Classes", "Suggest classes", "Mask"]
    wanted += ["Opacity", "Strokes", "Image"]
    assert [name for name in names[: names.index("Image") + 1] if name in wanted] == wanted


def test_the_eye_hides_a_class_without_choosing_it(user):
    user.open(two_halves()[0])
    listing = user.window.findChild(ClassList)
    eye = listing.viewport().mapTo(user.window, listing.visualRect(listing.model().index(1, EYE)).center())
    for click in (QTest.mouseClick, QTest.mouseDClick):
        click(user.window.windowHandle(), LEFT, NO_KEYS, eye)
        assert [each.visible for each in user.session.project.classes] == [True, False]
        assert user.session.current_class == 1


def test_a_heading_ticks_every_channel_or_the_chosen_one(user):
    user.open(np.dstack([two_halves()[0]] * 6).astype(np.float32), "bands.npy")
    table, session = user.window.findChild(ChannelPanel).table, user.session
    table.setCurrentItem(table.topLevelItem(4))
    for shown, trained in (([0, 1, 2, 3, 4, 5], (4,)), ([4], None)):
        for heading in (SHOW, TRAIN):
            table.header().sectionClicked.emit(heading)
        assert [index for index, look in enumerate(session.looks) if look.visible] == shown
        assert session.project.settings.channels == trained


def test_a_chosen_brush_size_holds_for_the_projects_other_images(user):
    user.open(two_halves()[0])
    box = user.window.findChild(BrushSize).box
    add_images(user, (1500, 1500), (60, 80))
    assert box.value() > 15
    box.setValue(40)
    user.choose("Next image")
    assert box.value() == 40
    user.session.mark_saved(user.session.project)
    user.open(two_halves()[0])
    assert box.value() < 5


def test_the_strip_counts_the_image_on_screen_and_steps_over_an_unreadable_one(user):
    user.open(two_halves()[0])
    add_images(user, (60, 80), (60, 80), (60, 80))[1].write_bytes(b"no image")

    def counts():
        return [each.text() for each in user.window.findChildren(QLabel) if each.text().startswith("Image ")]

    user.choose("Next image")
    assert "other-1.png" in user.problems.pop() and counts() == ["Image 2 of 4"]
    user.choose("Next image")
    assert counts() == ["Image 4 of 4"]


def test_the_status_bar_tells_of_a_slow_read(user, monkeypatch):
    user.open(two_halves()[0])
    status, image, arrived = user.window.findChild(Status), user.session.image, threading.Event()
    read = type(image).read
    monkeypatch.setattr(type(image), "read", lambda *place, **options: arrived.wait() and read(*place, **options))
    try:
        user.canvas.look_through(user.canvas.camera.zoomed(4))
        user.qtbot.waitUntil(lambda: status.activity.text() == READING and status.progress.isVisible())
    finally:
        arrived.set()
    user.qtbot.waitUntil(lambda: status.activity.text() != READING)


def test_a_task_does_not_resize_the_image(user):
    user.open(two_halves()[0])
    status, size, done = user.window.findChild(Status), user.canvas.size(), threading.Event()
    user.session.tasks.run("Waiting", lambda job: done.wait())
    try:
        user.qtbot.waitUntil(status.stop.isVisible)
        QApplication.processEvents()
        assert user.canvas.size() == size
    finally:
        done.set()


@pytest.mark.parametrize("name", ["Light", "Dark"])
def test_a_ticked_box_shows_a_tick_on_the_accent(user, name):
    user.open(two_halves()[0])
    user.choose(name)
    box = next(each for each in user.window.findChildren(QCheckBox) if each.text() == "Strokes")
    picture = box.grab().toImage()
    colours = [picture.pixelColor(x, box.height() // 2 + y) for x in range(2, 12) for y in range(-4, 4)]
    assert QColor(theme.LIGHT.accent) in colours and max(each.red() for each in colours) > 200


def test_no_panel_scrolls_sideways_with_a_large_font(user):
    usual = QApplication.font()
    user.leave()
    QApplication.setFont(QFont(usual.family(), 14))
    try:
        user.launch()
        user.open(two_halves()[0])
        areas = [area for area in user.window.findChildren(QScrollArea) if area.isVisible()]
        assert [area.horizontalScrollBar().maximum() for area in areas] == [0, 0]
    finally:
        QApplication.setFont(usual)


def test_the_colour_dialog_offers_the_classes_colours(user):
    assert tuple(QColorDialog.standardColor(place).name() for place in range(len(LISTED))) == LISTED


def test_no_two_actions_share_a_key(user):
    keys = [key.toString() for action in user.window.menus.actions.values() for key in action.shortcuts()]
    assert sorted(keys) == sorted(set(keys))
