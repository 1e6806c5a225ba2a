import gc
from collections import Counter

import numpy as np
import PIL.Image
from driving import LEFT, NO_KEYS, two_halves
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractSpinBox,
    QComboBox,
    QDialog,
    QLabel,
    QMenu,
    QScrollArea,
    QSlider,
    QTreeWidget,
)

from treebrush.gui import theme
from treebrush.gui.panels.channels import SHOW, TRAIN, ChannelPanel
from treebrush.gui.panels.classes import ClassList
from treebrush.gui.panels.smoothing import SmoothingPanel
from treebrush.gui.panels.status import Status
from treebrush.project.project import Project


def test_every_change_to_a_class_can_be_undone(user):
    user.open_painted()
    user.choose("Show what a stroke changed")  # off, or it would tint the stroke
    before = user.session.project
    user.choose("Add class")
    user.drag((90, 70), (90, 90))
    user.key("F2")
    editor = user.window.focusWidget()
    QTest.keyClicks(editor, "<b>Bone & 1")
    QTest.keyClick(editor, Qt.Key.Key_Return)
    user.wait()
    user.choose("Colour", "#123456")
    assert user.session.project.names[3] == "<b>Bone & 1" and user.seen((90, 80)) == (0x12, 0x34, 0x56)
    user.choose("Show or hide")
    user.drag((5, 70), (5, 90))
    assert len(set(user.seen((90, 80)))) == 1 and not user.session.strokes.read()[5, 80]
    user.key("2")
    user.choose("Merge into", 1)
    assert list(user.session.results.latest.segmentation.classes) == [1, 3]
    user.choose("Export mask", path := user.folder / "mask.png")
    assert np.unique(np.asarray(PIL.Image.open(path))).tolist() == [1, 3]
    for _ in range(2):
        user.choose("Delete")
    assert user.session.results.latest is None and user.window.findChild(ClassList).topLevelItemCount() == 0
    user.drag((5, 70), (5, 90))
    for _ in range(8):
        user.key("Ctrl+Z")
    user.wait()
    assert user.session.project == before and user.session.results.final


def test_a_slider_is_live_and_its_drag_is_one_step(user):
    user.open_painted()
    panel, before = user.window.findChild(SmoothingPanel), user.session.results.latest.segmentation.posteriors.copy()
    groove = panel.sliders["smoothing"].groove
    handle = QPoint(7 + (groove.width() - 14) * groove.value() // groove.maximum(), groove.height() // 2)
    QTest.mousePress(groove, LEFT, NO_KEYS, handle)
    for x in (80, 40, 0):
        QTest.mouseMove(groove, QPoint(x, handle.y()))
    user.wait()
    assert user.session.project.settings.smoothing == 0 and "smoothing" in user.session.project.set_by_hand
    assert not np.allclose(user.session.results.latest.segmentation.posteriors, before)
    QTest.mouseRelease(groove, LEFT, NO_KEYS, QPoint(0, handle.y()))
    user.choose("Undo")
    assert np.array_equal(user.session.results.latest.segmentation.posteriors, before)


def test_every_slider_reaches_the_result_and_resets(user):
    user.open_painted()
    panel = user.window.findChild(SmoothingPanel)
    for value in (0, 20):
        panel.sliders["position"].moved.emit(value / 10)
        user.wait()
        assert user.session.results.final.segmentation.position == value / 10
    for slider in panel.sliders.values():
        slider.groove.setValue(slider.groove.maximum())
    panel.weights["lines"][1].groove.setValue(100)
    panel.weights["lines"][1].groove.setValue(70)
    user.wait()
    asked = user.session.results.final.request.project
    assert asked.set_by_hand == {*panel.sliders, "weights"}
    assert np.allclose(asked.settings.graph_weights, [0.1, 0.7, 0.1, 0.1])
    panel.graphs.setCurrentIndex(1)
    panel.graphs.activated.emit(1)
    user.wait()
    assert user.session.results.final.request.project.settings.graphs == "trees"
    user.choose("Reset the smoothing")
    assert (user.session.project.settings, user.session.project.set_by_hand) == (Project().settings, set())


def test_channels_can_be_hidden_or_left_out_of_training(user):
    grey = two_halves()[0]
    user.open(np.dstack([grey, grey, grey]))
    table = user.window.findChild(ChannelPanel).table
    table.topLevelItem(0).setCheckState(SHOW, Qt.CheckState.Unchecked)
    for index in range(3):
        table.topLevelItem(index).setCheckState(TRAIN, Qt.CheckState.Unchecked)
    user.wait()
    assert user.seen((5, 5)) == (0, grey[5, 5], grey[5, 5])
    assert user.session.project.settings.channels == (2,)
    assert table.topLevelItem(2).checkState(TRAIN) == Qt.CheckState.Checked


def test_the_status_bar_names_the_pixel_under_the_mouse(user):
    user.open_painted()
    QTest.mouseMove(user.window.windowHandle(), user.position((50, 90)))
    status = user.window.findChild(Status)
    status.refresh()
    user.wait()
    assert status.pixel.text() == f"x 90, y 50   [{two_halves()[0][50, 90]}]   Class 2"


def test_every_control_explains_itself_and_every_action_has_its_own_key(user):
    user.open_painted()
    kinds = (QAbstractButton, QSlider, QAbstractSpinBox, QComboBox, QTreeWidget)
    qts_own = ("qt_", "Scroll")
    controls = [c for kind in kinds for c in user.window.findChildren(kind) if not c.objectName().startswith(qts_own)]
    assert len(controls) > 40
    assert not [control for control in controls if not (control.toolTip() and control.accessibleName())]
    assert all(label.textFormat() == Qt.TextFormat.PlainText for label in user.window.findChildren(QLabel))
    actions = user.window.menus.actions
    assert not [name for name, action in actions.items() if action.shortcut().isEmpty()]
    keys = Counter(key.toString() for action in actions.values() for key in action.shortcuts())
    assert not [key for key, count in keys.items() if count > 1]


def test_the_window_fits_a_small_screen(user):
    assert user.window.minimumSizeHint().height() <= 700
    user.open_painted()
    assert (user.window.width(), user.window.height()) == (1366, 700) and user.canvas.width() > 700
    areas = [area for area in user.window.findChildren(QScrollArea) if area.isVisible()]
    assert areas and not any(area.horizontalScrollBar().isVisible() for area in areas)


def test_the_layout_and_the_theme_are_remembered(user):
    user.open(two_halves()[0])
    user.choose("Right panel")
    user.choose("Dark")
    user.leave()
    theme.apply(theme.LIGHT)
    user.launch()
    user.open(two_halves()[0])
    assert not user.window.tabs.isVisible() and theme.current() is theme.DARK


def test_the_list_of_keys_has_every_action(user):
    user.choose("Keys")
    table = user.window.findChild(QDialog).findChild(QTreeWidget)
    listed = {
        item.text(0): item.text(1)
        for item in table.findItems("", Qt.MatchFlag.MatchContains | Qt.MatchFlag.MatchRecursive)
    }
    assert listed["Brush"] == "B" and listed.keys() >= {each.iconText() for each in user.window.menus.actions.values()}
    gc.collect()
    user.choose("Tissue")
    assert all(menu.isWidgetType() for menu in map(QMenu.menuInAction, user.window.menuBar().actions()))
