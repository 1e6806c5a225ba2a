from pathlib import Path

import numpy as np
import PIL.Image
from driving import two_halves

from treebrush.gui.actions.changes import ChangesLayer
from treebrush.gui.actions.contradictions import ContradictionLayer
from treebrush.gui.actions.opening import open_paths
from treebrush.gui.panels.images import add_paths


def exported(user):
    path = user.folder / f"mask-{len(list(user.folder.glob('mask*')))}.png"
    user.choose("Export mask", path)
    return np.asarray(PIL.Image.open(path))


def test_an_accepted_area_stays_until_it_is_released(user):
    user.open_painted()
    told, area = [], np.s_[22:58, 42:88]
    user.session.message.connect(told.append)
    user.key("T")
    user.drag((30, 48), (32, 48))
    before = exported(user)
    assert before[31, 48] == 2
    user.key("Shift+Y")
    user.drag((20, 40), (60, 90))
    user.wait()
    accepted = user.session.accepted.read()
    assert np.array_equal(accepted[area], before[area]) and not accepted[:18].any()

    user.key("B")
    user.drag((40, 5), (40, 60))
    user.wait()
    assert "Ctrl+Shift+Y releases" in " ".join(told)
    assert user.session.strokes.read()[40, [10, 50]].tolist() == [2, 0]
    assert np.array_equal(exported(user)[area], before[area])

    user.key("Shift+Y")
    user.canvas.tool.subtract.click()
    user.drag((10, 70), (70, 100))
    user.wait()
    assert (user.session.accepted.read()[40, [50, 80]] > 0).tolist() == [True, False]
    user.key("Ctrl+Shift+Y")
    assert user.session.accepted is None
    user.key("Ctrl+Z")
    user.key("Ctrl+Z")
    assert np.array_equal(user.session.accepted.read(), accepted)


def test_one_key_accepts_the_open_outline_or_else_the_image(user):
    user.open_painted()
    user.key("P")
    for corner in ((10, 10), (10, 90), (70, 10)):
        user.drag(corner)
    user.key("Y")
    user.wait()
    assert (user.session.accepted.read()[[20, 60], [20, 80]] > 0).tolist() == [True, False]
    before = exported(user)
    user.key("Y")
    user.wait()
    assert np.array_equal(user.session.accepted.read(), before)
    user.choose("Clear the strokes")
    assert np.array_equal(exported(user), before)


def test_a_stroke_shows_what_it_changed_here_and_on_other_images(user):
    user.open_painted()
    PIL.Image.fromarray(two_halves()[0][:, ::-1]).save(other := user.folder / "other.png")
    add_paths(user.window, [other])
    user.wait()
    session, flashes = user.session, []
    first, second = session.project.images
    session.show_image(first.id)
    user.wait()
    layer = user.window.findChild(ChangesLayer)
    user.canvas.painted.connect(lambda: flashes.append(layer.flash))
    assert not session.drift.shares
    session.set_strokes(session.strokes.relabelled({1: 2, 2: 1}), "swap")
    user.wait()
    assert max(flash.share for flash in flashes if flash) > 0.95
    assert list(session.drift.shares) == [second.id]
    session.show_image(second.id)
    user.wait()
    assert not session.drift.shares and layer.flash is None


def test_a_stroke_that_contradicts_the_others_is_pointed_out_until_it_goes(user):
    user.open_painted()
    layer, told = user.window.findChild(ContradictionLayer), []
    user.session.message.connect(told.append)
    assert not layer.found
    user.drag((88, 8))
    user.wait()
    (found,) = layer.found
    assert found.region.top <= 88 < found.region.bottom and found.region.left <= 8 < found.region.right
    assert told == ["A stroke of Class 2 looks like Class 1. Press Shift+J to see it"]
    user.key("Shift+J")
    assert "Erase it" in told[-1]
    user.key("Ctrl+Z")
    user.wait()
    assert not layer.found


def test_a_project_of_the_first_release_says_that_its_masks_differ(user):
    fixtures = Path(__file__).parents[1] / "project/storing/fixtures"
    for version in (2, 1):
        open_paths(user.window, [fixtures / f"version-{version}.treebrush"])
        user.wait()
        assert ("masks and measurements will differ" in user.window.banner.text.text()) == (version == 1)
