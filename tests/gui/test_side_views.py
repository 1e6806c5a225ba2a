"""A volume's side views: where things lie on them, what they show, and painting on them."""

import numpy as np
import pytest
import tifffile
from driving import LEFT, NO_KEYS
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtTest import QTest

from treebrush.algorithms.tiles.windows import FeatureWindow
from treebrush.gui.actions.opening import open_paths
from treebrush.gui.canvas.picture import colour_table
from treebrush.gui.panels.side_views import SideViews
from treebrush.gui.state import sides as side_results
from treebrush.project.workbench import Workbench

SHIFT = Qt.KeyboardModifier.ShiftModifier
SPACING = 3


def ball(shape=(12, 48, 64)):
    """Bright on dark, and round if the slices lie SPACING pixels apart."""
    z, y, x = np.indices(shape)
    inside = (SPACING * (z - 6)) ** 2 + (y - 24) ** 2 + (x - 24) ** 2 < 14**2
    return (50 + 120 * inside + np.random.default_rng(0).normal(0, 8, shape)).astype(np.uint8), 1 + inside


def open_volume(user, pixels, axes="ZYX"):
    metadata = {"axes": axes, "spacing": SPACING / 2, "unit": "um"}
    tifffile.imwrite(path := user.folder / "ball.tif", pixels, imagej=True, resolution=(2, 2), metadata=metadata)
    open_paths(user.window, [path])
    user.wait()
    return user.window.findChild(SideViews)


def place(user, view, point):
    return view.mapTo(user.window, view.transform.map(QPointF(point[1] + 0.5, point[0] + 0.5))).toPoint()


def drag(user, view, *points, keys=NO_KEYS, release=True):
    handle, places = user.window.windowHandle(), [place(user, view, point) for point in points]
    QTest.mousePress(handle, LEFT, keys, places[0])
    for each in places[1:]:
        QTest.mouseMove(handle, each)
    if release:
        QTest.mouseRelease(handle, LEFT, keys, places[-1])
    user.wait()


def shown_classes(user, view):
    table = colour_table(user.session.project.classes)[:4]
    return (view.pictures["result"].pixels[..., None] == table).argmax(axis=2)


def paint_both(user, sides):
    yz, xz = sides.views
    drag(user, xz, (1, 50), (10, 56))
    user.key("2")
    drag(user, yz, (5, 20), (7, 28))


def test_the_three_views_share_a_crosshair_and_a_scale(user):
    pixels = ball()[0]
    sides = open_volume(user, pixels)
    yz, xz = sides.views
    QTest.mouseClick(user.window.windowHandle(), LEFT, SHIFT, user.position((20, 30)))
    user.wait()
    assert sides.crosshair == (20, 30) and not user.session.project.painted
    for view, cut in ((xz, pixels[:, 20]), (yz, pixels[:, :, 30])):
        np.testing.assert_array_equal(view.pictures["image"].pixels & 255, cut)
    at = place(user, yz, (6, 26))
    assert user.window.grab().toImage().pixelColor(at).red() == pixels[6, 26, 30]
    drag(user, yz, (2, 5), (9, 40), keys=SHIFT)
    assert (user.session.plane, sides.crosshair) == (9, (40, 30)) and not user.session.project.painted

    under, zoom = place(user, xz, (4, 10)), user.canvas.camera.zoom
    QTest.wheelEvent(user.window.windowHandle(), under, QPoint(0, 360))
    assert user.canvas.camera.zoom > 1.9 * zoom and (place(user, xz, (4, 10)) - under).manhattanLength() <= 2
    assert place(user, xz, (0, 17)).x() == user.position((0, 17)).x()
    assert place(user, yz, (0, 17)).y() == user.position((17, 0)).y()
    step = place(user, xz, (5, 15)) - place(user, xz, (0, 0))
    assert step.y() == pytest.approx(step.x(), abs=1)  # five slices are as long as fifteen pixels
    user.choose("Side views")
    assert not xz.isVisible() and not sides.visible


def test_strokes_from_the_side_teach_are_one_undo_step_and_give_the_exported_mask(user):
    pixels, truth = ball()
    sides, session = open_volume(user, pixels), user.session
    yz, xz = sides.views
    paint_both(user, sides)
    painted = np.stack([session.entry.strokes_on(plane, (48, 64)).read() for plane in range(12)])
    assert set(np.nonzero(painted == 1)[1]) == {24} and set(np.nonzero(painted == 2)[2]) == {32}
    assert painted[1, 24, 50] == painted[10, 24, 56] == 1 and painted[5, 20, 32] == 2 and session.plane == 0
    user.choose("Touch up")
    drag(user, xz, (1, 5), (3, 5))
    user.choose("Export mask", path := user.folder / "mask.tif")
    mask = tifffile.imread(path)
    assert np.mean(mask != truth) < 0.02 and mask[2, 24, 5] == 2
    np.testing.assert_array_equal(shown_classes(user, xz), mask[:, 24])
    np.testing.assert_array_equal(shown_classes(user, yz), mask[:, :, 32])

    gathered = session.analysis.gathered
    drag(user, xz, (8, 20), keys=SHIFT)
    np.testing.assert_array_equal(shown_classes(user, yz), mask[:, :, 20])
    assert session.analysis.gathered is gathered  # neither the crosshair nor the slice needs segmenting again
    user.choose("Outlines")
    assert 0 < np.mean(xz.pictures["result"].pixels > 0) < 0.1
    user.choose("Undo")
    user.choose("Undo")
    assert list(session.project.painted) == [1] and "result" not in xz.pictures


def test_a_volume_too_large_to_segment_unasked_keeps_its_preview_frame_by_frame(user, monkeypatch):
    monkeypatch.setattr(side_results, "LIVE_VOXELS", 0)
    pixels, truth = ball()
    sides, session = open_volume(user, np.stack([pixels, pixels[:, :, ::-1]]), "TZYX"), user.session
    paint_both(user, sides)
    assert np.mean(shown_classes(user, sides.views[1]) != truth[:, 24]) < 0.05 and "Preview" in sides.note.text()
    user.choose("Next frame")
    assert np.mean(shown_classes(user, sides.views[1]) != truth[:, 24, ::-1]) < 0.05
    drag(user, sides.views[1], (6, 40))
    assert max(session.entry.strokes) in (12 + 6, 12 + 7)
    user.answers.append("Discard")
    user.open(pixels[0])
    assert not sides.views[0].isVisible()


def test_the_previews_follow_the_brush_without_the_features_of_each_new_slice(user, monkeypatch):
    pixels, truth = ball()
    pixels[:, :, 48:] = 250  # a third phase, which at first passes for the ball's
    truth[:, :, 48:] = 3
    sides, session = open_volume(user, pixels), user.session
    xz = sides.views[1]
    session.show_plane(6)
    user.drag((3, 3), (3, 40))
    user.key("2")
    user.drag((20, 20), (28, 28), release=False)
    user.wait()
    assert session.dragging and np.mean(shown_classes(user, xz)[:, :48] != truth[:, 24, :48]) < 0.08
    QTest.mouseRelease(user.window.windowHandle(), LEFT, NO_KEYS, user.position((28, 28)))
    user.wait()

    computed, compute = [], FeatureWindow.features
    monkeypatch.setattr(FeatureWindow, "features", lambda *args: computed.append(args[0].plane) or compute(*args))
    user.key("3")
    drag(user, xz, (1, 55), (5, 56), (10, 55), release=False)
    assert not computed and not session.results.final
    assert np.mean(shown_classes(user, xz) != truth[:, 24]) < 0.08
    assert np.mean(session.results.latest.segmentation.mask != truth[6]) < 0.08
    QTest.mouseRelease(user.window.windowHandle(), LEFT, NO_KEYS, place(user, xz, (10, 55)))
    user.wait()
    fresh = Workbench().final(session.project, session.entry, 6)
    np.testing.assert_array_equal(session.results.final.segmentation.mask, fresh.mask)
