from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.strokes import Strokes
from treebrush.formats.composite import ChannelLook, composite, default_looks
from treebrush.formats.image import Image
from treebrush.gui.canvas.camera import Camera
from treebrush.gui.canvas.view import ViewInput
from treebrush.gui.views.classes import OutlineView
from treebrush.gui.views.posteriors import PROBABILITY_COLOURS, uncertainty
from treebrush.project.project import Project
from treebrush.resources.colours import class_colour, to_rgb

LEFT_HALF, RIGHT_HALF, ON_STROKE = (50, 45), (50, 85), (10, 20)


def test_each_view_shows_the_result_on_screen(user):
    user.open_painted()
    QTest.keyPress(user.window.windowHandle(), Qt.Key.Key_V)
    bare = user.seen(LEFT_HALF)
    assert len(set(bare)) == len(set(user.seen(ON_STROKE))) == 1
    QTest.keyRelease(user.window.windowHandle(), Qt.Key.Key_V)
    assert user.seen(ON_STROKE) == to_rgb(class_colour(1))
    assert user.seen(LEFT_HALF) == pytest.approx(0.6 * np.array(bare) + 0.4 * np.array(to_rgb(class_colour(1))), abs=2)

    def show(key):
        user.key(key)
        user.canvas.view.opacity = 1
        user.wait()

    show("O")
    assert user.seen(LEFT_HALF) == bare and user.canvas.result_layer.shown.pictures[0].pixels.any()
    show("R")
    assert user.seen(RIGHT_HALF) == pytest.approx(to_rgb(PROBABILITY_COLOURS[-1]), abs=15)
    assert user.seen(LEFT_HALF) == pytest.approx(to_rgb(PROBABILITY_COLOURS[0]), abs=15)
    show("U")
    assert user.seen(LEFT_HALF) == pytest.approx(bare, abs=30)
    show("C")
    assert user.seen(RIGHT_HALF, pane=0) == user.seen(RIGHT_HALF, pane=1) == to_rgb(class_colour(2))


def test_a_large_image_is_drawn_at_screen_size_without_mixing_labels(user):
    user.open(np.zeros((2100, 3000), np.uint8))
    labels = np.zeros((2100, 3000), np.uint8)
    labels[100:700, 130:900:2] = 1
    user.session.set_strokes(Strokes.from_array(labels), "stripes")
    user.window.grab()
    view, drawn = user.canvas.camera.view, user.canvas.strokes_layer._picture.pixels
    assert view.step > 1 and np.array_equal(drawn > 0, labels[view.slices] > 0) and len(np.unique(drawn)) == 2


def test_a_gigapixel_view_has_about_as_many_samples_as_the_screen():
    camera = Camera((30_000, 30_000), 800, 600).fitted()
    for _ in range(12):
        assert camera.view.size <= 1.6**2 * 800 * 600
        camera = camera.zoomed(1.6)


@pytest.mark.parametrize("seed", range(30))
def test_a_crop_holds_the_pixels_that_its_region_names(seed):
    rng, numbered = np.random.default_rng(seed), np.arange(90 * 90).reshape(90, 90)
    covered, view = (Region(*rng.integers(0, 40, 2), *rng.integers(50, 90, 2), rng.integers(1, 6)) for _ in range(2))
    scene = ViewInput(
        SimpleNamespace(segmentation=SimpleNamespace(region=covered)), view, 1, 1, Project(), 1, None, None
    )
    assert np.array_equal(scene.crop(numbered[covered.slices]), numbered[scene.region.slices])
    assert scene.region.top <= max(view.top, covered.top) and scene.region.right >= min(view.right, covered.right)


@pytest.mark.parametrize("density", [1, 2, 3])
@pytest.mark.parametrize("zoom", [0.3, 1, 1.3, 6])
def test_outlines_are_about_as_wide_on_any_screen(zoom, density):
    camera = Camera((60, 60), 400, 400, density, zoom, (30, 30))
    result = SimpleNamespace(region=Region.whole((60, 60)), mask=1 + np.indices((60, 60))[1] // 30)
    shown = SimpleNamespace(segmentation=result)
    scene = ViewInput(shown, camera.view, camera.magnification, density, Project(), 1, None, None)
    (picture,) = OutlineView().render(scene)
    assert 1.7 < (picture.pixels[0] > 0).mean() * camera.rectangle(picture.region).width() < 4.1


def test_uncertainty_is_the_margin():
    posteriors = np.random.default_rng(0).dirichlet(np.ones(4), (5, 6)).astype(np.float32)
    ranked = np.sort(posteriors)
    assert np.allclose(uncertainty(posteriors), 1 - ranked[..., -1] + ranked[..., -2], atol=1e-6)


def test_channels_add_up_each_with_its_own_contrast():
    green, magenta = ChannelLook("#00ff00", 0, 100, (0, 100)), ChannelLook("#ff00ff", 10, 20, (0, 100))
    pixels = np.array([[[100, 10], [20, 99], [np.nan, -np.inf]]])
    assert composite(pixels, [green, magenta]).tolist() == [[0xFF00FF00, 0xFFFF33FF, 0xFF000000]]
    assert composite(pixels, [replace(green, visible=False), magenta])[0, 1] == 0xFFFF00FF


@pytest.mark.parametrize("pixels", [np.arange(400, dtype=np.uint16), np.arange(400) * 1e-9, np.full(400, 7.0)])
def test_no_image_starts_out_black(pixels):
    image = Image.from_array(pixels.reshape(20, 20))
    assert (composite(image.read(), default_looks(image)) & 255).mean() == pytest.approx(128, abs=3)
