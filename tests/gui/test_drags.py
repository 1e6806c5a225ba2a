"""A stroke lands where it was drawn, whatever happens while the button is down or its job runs."""

import threading

import numpy as np
import PIL.Image
import pytest
from driving import LEFT, NO_KEYS, two_halves
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication


class Hand:
    """Holds the button down on a pixel, and then knows only the screen."""

    def __init__(self, user, point, pane=0):
        user.wait()
        user.canvas.tool.size.box.setValue(1)
        self.user, self.handle, self.before = user, user.window.windowHandle(), user.session.strokes.read()
        self.zoom = user.canvas.camera.zoom
        self.at = user.position(point) + QPoint(int(pane * user.canvas.camera.width), 0)
        QTest.mouseMove(self.handle, self.at)
        QTest.mousePress(self.handle, LEFT, NO_KEYS, self.at)

    def go_down_and_lift(self, pixels):
        """Returns the pixels that the whole drag changed."""
        self.user.wait()
        self.at += QPoint(0, round(pixels * self.zoom))
        QTest.mouseMove(self.handle, self.at)
        QTest.mouseRelease(self.handle, LEFT, NO_KEYS, self.at)
        return np.argwhere(self.user.session.strokes.read() != self.before).tolist()


def column(rows, x):
    return [[y, x] for y in rows]


def scroll(user, at, pixels, angle, phase):
    position = QPointF(user.canvas.mapFrom(user.window, at))
    event = QWheelEvent(position, position, pixels, angle, Qt.MouseButton.NoButton, NO_KEYS, phase, False)
    QApplication.sendEvent(user.canvas, event)


def open_two(user):
    paths = [user.folder / name for name in ("a.png", "b.png")]
    for path in paths:
        PIL.Image.fromarray(two_halves()[0]).save(path)
    user.choose("Open", paths)


@pytest.mark.parametrize("key", ["Ctrl+0", "F9", "F10", "1", "O", "Ctrl+S"])
def test_a_key_during_a_drag_does_not_bend_the_stroke(user, key):
    user.open_painted()
    user.choose("Save project", user.folder / "work.treebrush")
    user.choose("Zoom in")
    hand = Hand(user, (30, 85))
    user.key(key)
    assert hand.go_down_and_lift(5) == column(range(30, 36), 85)
    assert set(user.session.strokes.read()[30:36, 85]) == {2}


def test_two_fingers_do_not_slide_the_image_under_a_drag(user):
    user.open_painted()
    hand = Hand(user, (30, 85))
    user.canvas.look_through(user.canvas.camera.panned(QPointF(90, 0)))
    assert hand.go_down_and_lift(5) == column(range(30, 36), 85)


def test_the_wheel_still_zooms_about_a_brush_that_is_down(user):
    user.open_painted()
    hand = Hand(user, (30, 85))
    scroll(user, hand.at, QPoint(), QPoint(0, 120), Qt.ScrollPhase.NoScrollPhase)
    hand.zoom *= 1.25
    assert user.canvas.camera.zoom == pytest.approx(hand.zoom)
    assert hand.go_down_and_lift(5) == column(range(30, 36), 85)


@pytest.mark.parametrize(("first", "pane", "second"), [("C", 1, "M"), ("M", 0, "C")])
def test_another_number_of_panes_ends_the_drag(user, first, pane, second):
    user.open_painted()
    user.key(first)
    hand = Hand(user, (30, 85), pane)
    user.key(second)
    assert hand.go_down_and_lift(5) == [[30, 85]]


def test_the_image_stays_under_the_brush_when_the_canvas_moves_without_changing_size(user):
    user.open_painted()
    hand = Hand(user, (30, 85))
    top, size = user.canvas.mapTo(user.window, QPoint()).y(), user.canvas.size()
    user.window.pages.move(user.window.pages.pos() + QPoint(0, 40))
    assert user.canvas.size() == size and user.canvas.mapTo(user.window, QPoint()).y() == top + 40
    assert hand.go_down_and_lift(5) == column(range(30, 36), 85)


@pytest.mark.parametrize(("keys", "left"), [(["Ctrl+Del"], []), (["Ctrl+Del", "A"], []), (["X"], [[30, 85]])])
def test_a_drag_stops_when_its_class_is_deleted_or_hidden(user, keys, left):
    user.open(two_halves()[0])
    user.key("2")
    hand = Hand(user, (30, 85))
    for key in keys:
        user.key(key)
    assert hand.go_down_and_lift(5) == left


def test_undo_during_a_drag_takes_back_what_was_painted_so_far(user):
    user.open_painted()
    hand = Hand(user, (30, 85))
    QTest.mouseMove(hand.handle, user.position((33, 85)))
    user.key("Ctrl+Z")
    assert hand.go_down_and_lift(5) == column(range(33, 36), 85)


def test_a_drag_does_not_go_on_in_the_next_image(user):
    open_two(user)
    hand = Hand(user, (30, 85))
    user.key("PgDown")
    assert hand.go_down_and_lift(5) == []
    assert [len(entry.strokes) for entry in user.session.project.images] == [1, 0]


def test_a_drag_ends_when_a_dialog_or_a_field_takes_the_keyboard(user):
    user.open_painted()
    hand = Hand(user, (30, 85))
    user.key("F2")
    assert not user.session.dragging
    assert hand.go_down_and_lift(5) == [[30, 85]]


@pytest.fixture
def slow_jobs(user, monkeypatch):
    """They wait for this event."""
    go_on, run = threading.Event(), user.session.tasks.run

    def held(label, work, *rest, **options):
        return run(label, lambda job: (label.startswith("Opening") or go_on.wait()) and work(job), *rest, **options)

    monkeypatch.setattr(user.session.tasks, "run", held)
    yield go_on
    go_on.set()


@pytest.mark.parametrize(("tool", "marked"), [("F", lambda e: e.strokes), ("Shift+X", lambda e: e.excluded)])
def test_an_area_that_is_late_lands_on_the_image_on_which_it_was_drawn(user, slow_jobs, tool, marked):
    open_two(user)
    user.key(tool)
    user.drag((10, 10), (40, 40))
    with user.qtbot.waitSignal(user.session.image_changed):
        user.key("PgDown")
    slow_jobs.set()
    user.wait()
    assert [bool(marked(entry)) for entry in user.session.project.images] == [True, False]


def test_a_late_fill_keeps_the_strokes_made_meanwhile(user, slow_jobs):
    user.open(np.repeat(np.uint8([[100, 200]]), 64, axis=1).repeat(96, axis=0))
    user.key("F")
    user.drag((10, 10))
    user.key("B")
    user.key("2")
    user.drag((50, 100))
    slow_jobs.set()
    user.wait()
    assert (user.session.strokes.read()[:, :64] == 1).all() and user.session.strokes.read()[50, 100] == 2


def test_a_late_fill_of_a_deleted_class_is_dropped(user, slow_jobs):
    user.open(two_halves()[0])
    user.key("F")
    user.drag((10, 10))
    user.key("Ctrl+Del")
    slow_jobs.set()
    user.wait()
    assert not user.session.project.painted
