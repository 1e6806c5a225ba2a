import threading

import numpy as np
import PIL.Image
import pytest
import tifffile
from driving import LEFT, NO_KEYS, two_halves
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QInputDevice, QPointingDevice, QTabletEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from scipy import ndimage

from treebrush.algorithms import Segmenter
from treebrush.algorithms.data.region import Region
from treebrush.gui.actions import next_stroke

Pen = QPointingDevice.PointerType


def pen_stroke(user, points, pressure=1.0, end=Pen.Pen, milliseconds=0):
    device = QPointingDevice("pen", 7, QInputDevice.DeviceType.Stylus, end, QInputDevice.Capability.Pressure, 1, 3)
    kinds = [QEvent.Type.TabletPress, *[QEvent.Type.TabletMove] * (len(points) - 1), QEvent.Type.TabletRelease]
    for kind, point in zip(kinds, [*points, points[-1]], strict=True):
        position, lifted, none = QPointF(user.position(point)), kind == kinds[-1], Qt.MouseButton.NoButton
        event = QTabletEvent(
            kind, device, position, user.window.mapToGlobal(position), 0 if lifted else pressure, 0, 0, 0, 0, 0,
            NO_KEYS, none if kind == QEvent.Type.TabletMove else LEFT, none if lifted else LEFT,
        )  # fmt: skip
        event.setTimestamp(milliseconds)
        QApplication.sendEvent(user.window.windowHandle(), event)
        assert event.isAccepted()


def test_mouse_strokes_become_the_exported_mask(user):
    truth = user.open_painted()
    user.choose("Export mask", path := user.folder / "mask.png")
    exported = np.asarray(PIL.Image.open(path))
    assert np.mean(exported == truth) > 0.98
    fresh = Segmenter(two_halves()[0]).segment(user.session.strokes.read(), user.session.project.settings)
    assert np.array_equal(exported, fresh.mask)


def test_pen_strokes_become_the_exported_mask(user):
    pixels, truth = two_halves()
    user.open(pixels)
    user.canvas.tool.size.box.setValue(12)
    pen_stroke(user, [(10, 20), (80, 20)])
    user.key("2")
    pen_stroke(user, [(10, 100), (80, 100)], pressure=1 / 3)
    assert np.bincount(user.session.strokes.read()[40]).tolist()[1:] == [12, 6]
    pen_stroke(user, [(40, 5), (40, 125)], end=Pen.Eraser)
    assert not user.session.strokes.read()[40].any()
    user.choose("Export mask", path := user.folder / "mask.png")
    assert np.mean(np.asarray(PIL.Image.open(path)) == truth) > 0.98


def test_a_double_tap_of_the_pen_fills_a_polygon(user):
    user.open(two_halves()[0])
    user.key("P")
    for milliseconds, corner in {1000: (10, 10), 1100: (10, 90), 3000: (80, 50), 5000: (80, 50)}.items():
        pen_stroke(user, [corner], milliseconds=milliseconds)
    assert len(user.canvas.tool.corners) == 3
    pen_stroke(user, [(80, 50)], milliseconds=5100)
    user.wait()
    assert user.session.strokes.read()[30, 50] == 1


def test_a_fast_drag_is_unbroken_and_one_undo_step(user):
    user.open(two_halves()[0])
    user.drag((2, 3), (90, 60), (5, 120), (-4, 125))
    labels = user.session.strokes.read()
    assert labels[2, 3] == labels[90, 60] == labels[5, 120] == 1
    assert ndimage.label(labels, np.ones((3, 3)))[1] == 1
    user.key("Ctrl+Z")
    assert not user.session.strokes.tiles and not user.window.isWindowModified()
    user.key("Ctrl+Shift+Z")
    assert np.array_equal(user.session.strokes.read(), labels) and user.window.isWindowModified()


def test_the_result_follows_the_brush_before_it_is_lifted(user):
    user.open(two_halves()[0])
    user.drag((10, 20), (80, 30))
    assert "Class 2" in user.canvas.hint and user.session.results.latest is None
    user.key("2")
    user.drag((10, 100), (80, 110), release=False)
    user.wait()
    assert user.session.dragging and user.canvas.result_layer.shown and not user.canvas.hint
    QTest.mouseRelease(user.window.windowHandle(), LEFT, NO_KEYS, user.position((80, 110)))


def test_keys_choose_the_tool_and_its_size(user):
    user.open(two_halves()[0])
    user.canvas.tool.size.box.setValue(5)
    for key in "]][":
        user.key(key)
    user.drag((40, 10), (40, 100))
    assert user.session.strokes.read()[:, 50].sum() == 7
    user.key("E")
    user.drag((10, 50), (80, 50))
    assert (user.session.strokes.read()[40, 10:100] == 0).sum() == 7


@pytest.mark.parametrize("closing", ["enter", "first corner", "double click"])
def test_a_polygon_is_filled(user, closing):
    user.open(two_halves()[0])
    user.key("P")
    for corner in [(10, 10), (10, 50), (40, 50), (40, 10)]:
        user.drag(corner)
    assert not user.session.strokes.tiles
    if closing == "double click":
        QTest.mouseDClick(user.window.windowHandle(), LEFT, NO_KEYS, user.position((40, 10)))
    else:
        user.key("Return") if closing == "enter" else user.drag((10, 10))
    user.wait()
    assert user.session.strokes.read()[11:40, 11:50].all() and user.session.project.painted[1] <= 31 * 41


def test_a_fill_stops_at_an_edge(user):
    truth = two_halves()[1]
    user.open((truth * 100).astype(np.uint8))
    user.key("F")
    user.drag((20, 20))
    user.wait()
    assert np.array_equal(user.session.strokes.read() == 1, truth == 1)


def test_zooming_keeps_the_point_under_the_mouse_and_space_pans(user):
    user.open(two_halves()[0])
    at, fitted = user.position((30, 40)), user.canvas.camera
    local = QPointF(user.canvas.mapFrom(user.window, at))
    wheel = QWheelEvent(
        local, local, QPoint(), QPoint(0, 360), Qt.MouseButton.NoButton, NO_KEYS, Qt.ScrollPhase.NoScrollPhase, False
    )
    QApplication.sendEvent(user.canvas, wheel)
    assert user.canvas.camera.zoom > 1.9 * fitted.zoom
    assert user.canvas.camera.to_image(local) == pytest.approx(fitted.to_image(local))
    end = user.position((35, 50))
    QTest.keyPress(user.window.windowHandle(), Qt.Key.Key_Space)
    user.drag((30, 40), (35, 50))
    QTest.keyRelease(user.window.windowHandle(), Qt.Key.Key_Space)
    assert (user.position((30, 40)) - end).manhattanLength() <= 2 and not user.session.strokes.tiles
    user.drag((30, 40))
    assert user.session.strokes.read()[30, 40] == 1
    user.key("Ctrl+0")
    assert user.canvas.camera == fitted


def test_undo_goes_to_the_plane_that_it_changes(user):
    tifffile.imwrite(
        path := user.folder / "stack.tif", np.zeros((5, 30, 40), np.uint8), imagej=True, metadata={"axes": "ZYX"}
    )
    user.choose("Open", [path])
    user.session.show_plane(3)
    user.drag((10, 10))
    user.choose("Zoom in")
    camera = user.canvas.camera
    user.session.show_plane(1)
    assert not user.session.strokes.tiles and user.canvas.camera == camera
    user.choose("Undo")
    assert user.session.plane == 3 and not user.session.project.painted


def test_no_tool_turns_into_the_brush_while_the_panels_are_hidden(user):
    user.open_painted()
    user.key("F10")
    for name in ("Click examples", "Pick", "Scale bar", "Exclude", "Region", "Touch up"):
        user.choose(name)
        assert user.canvas.tool.name == name


def test_the_image_stays_under_the_brush_when_a_message_resizes_the_canvas(user):
    user.open_painted()
    height, zoom, place = user.canvas.height(), user.canvas.camera.zoom, user.position((90, 120))
    user.drag((20, 80), (25, 80), release=False)
    user.window.banner.tell("Something to know")
    user.wait()
    assert user.canvas.height() < height and (user.position((90, 120)) - place).manhattanLength() <= 1
    QTest.mouseRelease(user.window.windowHandle(), LEFT, NO_KEYS, user.position((25, 80)))
    assert user.canvas.camera.zoom < zoom


def test_a_late_answer_to_paint_here_next_does_not_move_the_image_under_a_drag(user, monkeypatch):
    user.open_painted()
    user.choose("Zoom out")
    go_on, camera = threading.Event(), user.canvas.camera
    place = Region(40, 60, 44, 64), (42, 62)
    monkeypatch.setattr(next_stroke, "_finder", lambda result: lambda: go_on.wait() and [place])
    user.key("N")
    user.key("T")
    user.drag((20, 80), (25, 80), release=False)
    go_on.set()
    user.wait()
    moved = user.canvas.camera != camera
    QTest.mouseRelease(user.window.windowHandle(), LEFT, NO_KEYS, user.position((25, 80)))
    assert not moved
