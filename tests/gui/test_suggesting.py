import threading

import numpy as np
import pytest
import tifffile
from driving import PATIENCE, two_halves

from treebrush.algorithms.clustering import suggestion
from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.strokes import Strokes
from treebrush.gui.actions.opening import open_paths
from treebrush.gui.panels.suggesting import Suggester
from treebrush.project.editing import suggesting

MIDDLES = (48, 20), (48, 60), (48, 100)


def three_bands():
    truth = np.broadcast_to(1 + np.arange(120) // 40, (96, 120))
    return (truth * 70 + np.random.default_rng(0).normal(0, 4, truth.shape)).astype(np.uint8), truth


def suggest(user):
    user.choose("Suggest classes")
    return user.window.findChild(Suggester)


def colours_seen(user):
    """Of the overlay, whatever grey lies under it."""
    return {tuple(np.rint(np.diff(user.seen(point)) / 12)) for point in MIDDLES}


def test_the_slider_is_live_and_accepting_is_one_undo_step(user):
    pixels, truth = three_bands()
    user.open(pixels)
    before, suggester = user.session.project, suggest(user)
    assert suggester.bar.readout.text() == "3 classes" and len(colours_seen(user)) == 3
    user.key("Shift+Left")
    user.wait()
    assert suggester.bar.readout.text() == "2 classes" and len(colours_seen(user)) == 2
    user.key("Shift+Right")
    assert user.session.project is before
    user.key("Ctrl+Return")
    user.wait()
    mask = user.session.results.final.segmentation.mask
    assert len({mask[point] for point in MIDDLES}) == len(user.session.project.classes) == 3
    assert (np.array([0, *(mask[point] for point in MIDDLES)])[truth] == mask).mean() > 0.97
    assert not suggester.bar.isVisible()
    user.choose("Undo")
    assert user.session.project == before and not user.session.history.undo_label


def test_cancel_leaves_nothing(user):
    user.open(three_bands()[0])
    before, hint, layers = user.session.project, user.canvas.hint, list(user.canvas.layers)
    suggester = suggest(user)
    user.key("Esc")
    user.wait()
    assert (user.session.project, user.canvas.hint, user.canvas.layers) == (before, hint, layers)
    assert colours_seen(user) == {(0, 0)} and not suggester.bar.isVisible() and not user.session.history.undo_label


def test_painted_classes_keep_their_strokes_and_their_clusters(user):
    pixels, truth = three_bands()
    user.open(pixels)
    user.drag((10, 100), (80, 100))
    user.key("2")
    user.drag((10, 20), (80, 20))
    own = user.session.strokes.read()
    suggest(user)
    assert "1 new class" in user.canvas.hint
    user.choose("Accept the suggestion")
    strokes = user.session.strokes.read()
    assert (strokes == own)[own > 0].all() and np.count_nonzero(strokes) > np.count_nonzero(own)
    assert (strokes == np.array([0, 2, 3, 1])[truth])[strokes > 0].all()


def test_a_cluster_that_holds_two_painted_classes_gets_no_strokes(user):
    user.open(three_bands()[0])
    user.drag((10, 10), (10, 30))
    user.key("2")
    user.drag((80, 10), (80, 30))
    own = user.session.strokes.read()
    suggest(user)
    user.choose("Accept the suggestion")
    assert np.array_equal(user.session.strokes.read()[:, :38], own[:, :38])
    assert list(user.session.project.painted) == [1, 2, 3, 4]


def test_excluded_pixels_get_no_class(user):
    user.open(three_bands()[0])
    session = user.session
    excluded = Strokes.from_array(three_bands()[1] == 3)
    entry = type(session.entry)(session.entry.path, excluded=excluded)
    for method in ("auto", "colour"):
        clustering = suggesting.suggest(session.project, entry, session.image, 0, method)
        assert np.array_equal(clustering.mask() == 0, excluded.read() > 0)


@pytest.mark.parametrize("how", ["Cancel the suggestion", "Stop the running task"])
def test_it_can_be_called_off_while_it_runs(user, monkeypatch, how):
    def endless(*arguments, **options):
        while not threading.Event().wait(0.005):
            check_cancelled()

    monkeypatch.setattr(suggesting, "suggest_classes", endless)
    user.open(three_bands()[0])
    user.key("G")
    bar = user.window.findChild(Suggester).bar
    assert bar.isVisible() and not user.window.menus.actions["Accept the suggestion"].isEnabled()
    user.choose(how)
    assert not bar.isVisible() and "Paint" in user.canvas.hint


def test_a_method_that_refuses_leaves_the_last_suggestion(user):
    tifffile.imwrite(path := user.folder / "two.tif", np.stack([three_bands()[0]] * 2), imagej=True)
    open_paths(user.window, [path])
    user.wait()
    suggester = suggest(user)
    for method in ("regions", "tones", "tones"):
        user.choose("Suggest by the next method")
        assert suggester.bar.method.currentData() == method
    assert "two.tif" in user.problems.pop() and suggester.clustering.method == "tones"


def test_a_thinned_slice_of_a_stack_gets_strokes_in_their_places(user, monkeypatch):
    monkeypatch.setattr(suggestion, "MOST_PIXELS", 200_000)
    pixels, truth = two_halves((1100, 600))
    stack = np.stack([np.zeros_like(pixels), pixels, pixels])
    tifffile.imwrite(path := user.folder / "stack.tif", stack, imagej=True, metadata={"axes": "ZYX"})
    open_paths(user.window, [path])
    user.wait()
    user.session.show_plane(0)
    suggester = suggest(user)
    assert suggester.bar.readout.text() == "1 class" and "only one" in user.canvas.hint
    user.session.show_plane(2)
    assert suggester.clustering is None
    assert suggest(user).clustering.step == 2
    user.key("Ctrl+Return")
    user.qtbot.waitUntil(lambda: bool(user.session.entry.strokes), timeout=PATIENCE)
    strokes = user.session.entry.strokes[2].read(Region.whole(pixels.shape))
    assert list(user.session.entry.strokes) == [2]
    assert sorted(len(np.unique(truth[strokes == number])) for number in (1, 2)) == [1, 1]
