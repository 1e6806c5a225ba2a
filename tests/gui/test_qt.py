"""What the window assumes of Qt, and of keyboards and touchpads that cannot be tried here."""

import threading
from collections import Counter
from functools import partial

import numpy as np
import pytest
from driving import LEFT, NO_KEYS, two_halves
from PySide6.QtCore import QEvent, QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import (
    QDragEnterEvent,
    QInputDevice,
    QKeyEvent,
    QKeySequence,
    QNativeGestureEvent,
    QPointingDevice,
    QWheelEvent,
)
from PySide6.QtTest import QAbstractItemModelTester, QTest
from PySide6.QtWidgets import QApplication, QDialog, QDockWidget, QWidget

from treebrush.gui.panels.thumbnails import Entries
from treebrush.gui.widgets.object_table import ObjectTableView

Phase = Qt.ScrollPhase
# As Qt names them: Ctrl is Command and Alt is Option.
TAKEN_BY_MACOS = (
    "Ctrl+H", "Ctrl+M", "Ctrl+,", "Ctrl+Space", "Ctrl+Tab", "Ctrl+`", "Ctrl+F5", "F11", "Ctrl+Alt+D", "Ctrl+Alt+H",
    "Ctrl+Alt+M", "Ctrl+Alt+Q", "Ctrl+Alt+W", "Ctrl+Alt+8", "Ctrl+Shift+Q", "Ctrl+Shift+3", "Ctrl+Shift+4",
    "Ctrl+Shift+5",
)  # fmt: skip
MOVED_BY_MACOS = ("about", "config", "preference", "options", "setting", "setup", "quit", "exit")


@pytest.fixture
def touchpad(qapp):
    kinds = QInputDevice.DeviceType.TouchPad, QPointingDevice.PointerType.Finger, QInputDevice.Capability.PixelScroll
    return QPointingDevice("touchpad", 9, *kinds, 2, 0)


def test_posted_calls_run_on_the_gui_thread_in_order(user):
    calls, post = [], user.session.tasks.post

    def note(number):
        calls.append((number, threading.current_thread()))

    user.session.tasks.run("Posting", lambda job: [post(partial(note, number)) for number in range(3)])
    user.wait()
    assert calls == [(number, threading.main_thread()) for number in range(3)]


def test_no_key_stands_twice_types_a_character_or_belongs_to_macos(user):
    keys = [key for action in user.window.menus.actions.values() for key in action.shortcuts()]
    keys += [QKeySequence.mnemonic(menu.text()) for menu in user.window.menuBar().actions()]
    assert [key for key, count in Counter(key.toString() for key in keys).items() if count > 1] == []
    for action in user.window.menus.actions.values():
        for key in action.shortcuts():
            held = key[0].keyboardModifiers() & ~Qt.KeyboardModifier.ShiftModifier
            assert held != Qt.KeyboardModifier.AltModifier or key[0].key() >= Qt.Key.Key_Escape, action.text()
            assert key not in map(QKeySequence, TAKEN_BY_MACOS), action.text()


def test_macos_moves_only_about_and_quit_to_the_application_menu(user):
    names = [name.lower() for name in user.window.menus.actions]
    moved = [name for name in names if name.startswith(MOVED_BY_MACOS) or name.endswith("about")]
    assert sorted(moved) == ["about treebrush", "quit"]


@pytest.mark.parametrize("key", ["Ctrl+Del", "Ctrl+Backspace", "Ctrl+Shift+Backspace"])
def test_deleting_words_of_a_name_deletes_no_class_and_no_strokes(user, key):
    user.open_painted()
    painted = user.session.project.painted
    user.key("F2")
    user.key(key)
    assert user.session.project.painted == painted
    user.key("Esc")
    user.wait()
    user.key(key)
    assert user.session.project.painted != painted


def test_a_key_that_is_held_too_long_neither_flickers_a_switch_nor_restarts_a_tool(user):
    actions = user.window.menus.actions
    assert not [name for name, action in actions.items() if action.isCheckable() and action.autoRepeat()]
    assert actions["Undo"].autoRepeat() and actions["Larger brush"].autoRepeat()


def test_the_overlays_return_when_v_is_released_on_a_russian_keyboard(user):
    user.open_painted()
    QTest.keyPress(user.window.windowHandle(), Qt.Key.Key_V)
    assert user.canvas.overlays_hidden
    QApplication.sendEvent(user.canvas, QKeyEvent(QEvent.Type.KeyRelease, 0x41C, NO_KEYS))
    assert not user.canvas.overlays_hidden


@pytest.mark.parametrize(
    ("platform", "pixels", "phase", "zooms"),
    [
        ("cocoa", 20, Phase.ScrollUpdate, False),
        ("cocoa", 20, Phase.NoScrollPhase, True),  # a wheel, on the device that the trackpad has renamed
        ("wayland", 0, Phase.ScrollUpdate, False),  # fingers that moved less than a pixel
        ("wayland", 0, Phase.NoScrollPhase, True),
        ("xcb", 20, Phase.NoScrollPhase, False),
    ],
)
def test_a_wheel_zooms_and_two_fingers_pan(user, monkeypatch, touchpad, platform, pixels, phase, zooms):
    user.open(two_halves()[0])
    monkeypatch.setattr(QApplication, "platformName", lambda: platform)
    before, at = user.canvas.camera, QPointF(200, 200)
    event = QWheelEvent(
        at, at, QPoint(0, pixels), QPoint(0, 40), Qt.MouseButton.NoButton, NO_KEYS, phase, False,
        Qt.MouseEventSource.MouseEventNotSynthesized, touchpad,
    )  # fmt: skip
    QApplication.sendEvent(user.canvas, event)
    after = user.canvas.camera
    if zooms:
        assert after.zoom > before.zoom
    else:
        assert after.zoom == before.zoom and after.to_image(at + QPointF(0, pixels)) == pytest.approx(
            before.to_image(at)
        )


def test_a_pinch_zooms_about_the_pointer(user, touchpad):
    user.open(two_halves()[0])
    at, zoom = QPointF(user.position((30, 40))), user.canvas.camera.zoom
    pinch = Qt.NativeGestureType.ZoomNativeGesture
    event = QNativeGestureEvent(pinch, touchpad, 2, at, at, user.window.mapToGlobal(at), 0.5, QPointF())
    QApplication.sendEvent(user.window.windowHandle(), event)
    assert user.canvas.camera.zoom == pytest.approx(1.5 * zoom)
    assert (QPointF(user.position((30, 40))) - at).manhattanLength() <= 2


def test_some_of_the_image_stays_in_sight_when_the_pane_shrinks(user):
    user.open_painted()
    user.canvas.look_through(user.canvas.camera.panned(QPointF(9000, 0)))
    user.choose("Effect of smoothing")
    assert user.canvas.camera.view.size


@pytest.mark.filterwarnings("ignore:.*QDragEnterEvent:DeprecationWarning")  # the oldest PySide lacks the newer form
def test_a_dragged_file_is_taken_only_as_a_copy_and_never_behind_a_question(user):
    copy, move = Qt.DropAction.CopyAction, Qt.DropAction.MoveAction
    (data := QMimeData()).setUrls([QUrl.fromLocalFile(str(user.folder))])

    def taken(offered):
        event = QDragEnterEvent(QPoint(9, 9), offered, data, LEFT, Qt.KeyboardModifier.ShiftModifier)
        QApplication.sendEvent(user.window, event)
        return event.isAccepted() and event.dropAction()

    assert taken(copy | move) == copy and not taken(move)
    (question := QDialog(user.window)).open()
    behind = taken(copy)
    question.close()
    assert not behind


def test_no_field_catches_a_file_that_is_dropped_on_the_window(user):
    user.open_painted()
    assert [widget for widget in user.window.findChildren(QWidget) if widget.acceptDrops()] == []


def test_our_item_models_pass_qts_own_tester(user, qtlog):
    table, entries = user.window.findChild(ObjectTableView), user.window.findChild(Entries)
    mode = QAbstractItemModelTester.FailureReportingMode.Warning
    for model in (table.objects, entries):
        QAbstractItemModelTester(model, mode, model)
    user.open_painted()
    table.show_objects({"object": np.arange(1, 4), "area": np.array([2.0, 3, 1])}, np.arange(3), "µm")
    table.horizontalHeader().sectionClicked.emit(1)
    table.show_objects({}, np.arange(0), "")
    assert entries.rowCount() == 1 and entries.rowCount(entries.index(0)) == 0
    assert not [record.message for record in qtlog.records if "FAIL" in record.message]


def test_a_panels_width_outlasts_a_start_in_which_it_stayed_hidden(user):
    user.open(two_halves()[0])
    user.window.resizeDocks([user.window.findChild(QDockWidget, "Right panel")], [420], Qt.Orientation.Horizontal)
    user.wait()
    for _ in range(2):
        user.leave()
        user.launch()
    user.open(two_halves()[0])
    assert user.window.findChild(QDockWidget, "Right panel").width() == 420
