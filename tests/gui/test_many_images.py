import csv
import shutil
import threading

import numpy as np
import PIL.Image
import pytest
import tifffile
from driving import LEFT, PATIENCE, two_halves
from PySide6.QtGui import QDesktopServices
from PySide6.QtTest import QTest

from treebrush.algorithms.compute.threads import check_cancelled, limit_threads
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.tiles import tiling
from treebrush.gui.actions.opening import open_paths
from treebrush.gui.batch.dialog import BatchDialog
from treebrush.gui.batch.run import seconds_left, time_text
from treebrush.gui.panels import thumbnails
from treebrush.gui.panels.stacks import AxisBar
from treebrush.project.batches import processing
from treebrush.project.models import read_model


def add_others(user, count=2):
    """Mirrored, and each of its own size. Returns their folder and the first one's truth."""
    (folder := user.folder / "others").mkdir()
    for index in range(count):
        PIL.Image.fromarray(two_halves((70 + index, 90))[0][:, ::-1]).save(folder / f"other{index}.png")
    user.choose("Add a folder", folder)
    return folder, two_halves((70, 90))[1][:, ::-1]


def mask(user):
    return user.session.results.final.segmentation.mask


def start_batch(user, action, *answers, inputs=None):
    user.choose(action, *answers)
    dialog = user.window.findChild(BatchDialog)
    for button, answer in (("Folder", inputs), ("Choose", user.folder / "out")):
        if answer:
            user.answers.append(answer)
            dialog.form.buttons[button].click()
    dialog.buttons["Start"].click()
    return dialog


def test_one_model_learns_from_every_image_and_shows_on_unpainted_ones(user):
    user.open_painted()
    folder, truth = add_others(user)
    session, strip = user.session, user.window.findChild(thumbnails.Strip)
    assert session.entry.path.name == "other0.png" and (mask(user) == truth).mean() > 0.95
    user.choose("Add class")
    user.drag((5, 5), (60, 20))
    QTest.mouseClick(strip.viewport(), LEFT, pos=strip.visualRect(strip.entries.index(0)).center())
    user.wait()
    assert session.entry.path.name == "image.png" and 3 in session.results.final.segmentation.classes
    user.choose("Add a folder", folder)
    assert len(session.project.images) == 3

    user.key("PgDown")
    user.wait()
    user.choose("Remove from the project", "Remove")
    assert session.entry.path.name == "other1.png" and 3 not in session.results.final.segmentation.classes
    user.key("Ctrl+Z")
    assert strip.entries.rowCount() == 3 and 3 in session.project.painted


def test_of_a_thousand_images_only_those_in_sight_are_read(user, monkeypatch):
    first, read, reader = user.open(two_halves()[0]), [], thumbnails.open_source
    monkeypatch.setattr(thumbnails, "open_source", lambda entry: read.append(entry.path.name) or reader(entry))
    (folder := user.folder / "many").mkdir()
    for index in range(999):
        shutil.copy(first, folder / f"{index}.png")
    (folder / "999.png").write_text("no image")
    open_paths(user.window, [folder])
    user.wait()
    strip = user.window.findChild(thumbnails.Strip)
    user.qtbot.waitUntil(lambda: strip.horizontalScrollBar().maximum() > 990 * strip.gridSize().width())
    strip.horizontalScrollBar().setValue(strip.horizontalScrollBar().maximum())
    user.qtbot.waitUntil(lambda: "999.png" in read and user.session.idle, timeout=PATIENCE)
    assert len(read) == len(set(read)) < 25
    assert "is not a PNG" in strip.thumbnail(user.session.project.images[-1])


def test_an_image_unlike_the_painted_ones_says_so(user):
    user.open_painted()
    PIL.Image.fromarray(np.random.default_rng(0).integers(0, 2, (64, 64), np.uint8) * 255).save(user.folder / "odd.png")
    user.choose("Add images", [user.folder / "odd.png"])
    assert "unlike" in user.canvas.hint


def test_a_darker_image_is_right_with_or_without_matching_brightness(user):
    truth = user.open_painted()
    PIL.Image.fromarray(two_halves()[0] // 2).save(user.folder / "dark.png")
    user.choose("Add images", [user.folder / "dark.png"])
    assert (mask(user) == truth).mean() > 0.95
    user.choose("Match brightness")
    assert user.session.project.match_brightness and (mask(user) == truth).mean() > 0.95


def test_the_batch_gives_the_masks_that_the_window_shows(user, monkeypatch):
    user.open_painted()
    user.drag((50, 5))  # a wrong dab, which only the stroke itself holds
    folder, _ = add_others(user)
    unpainted = mask(user)
    user.choose("Previous image")
    own = mask(user)
    user.choose("View as unpainted")
    assert not np.array_equal(own, mask(user))
    user.choose("Export mask", user.folder / "mask.png")
    assert np.array_equal(PIL.Image.open(user.folder / "mask.png"), own)

    (folder / "other1.png").write_text("no image")
    dialog = start_batch(user, "Batch")
    user.wait()
    assert np.array_equal(PIL.Image.open(user.folder / "out/image.png"), own)
    assert np.array_equal(PIL.Image.open(user.folder / "out/other0.png"), unpainted)
    assert dialog.status.text() == "Finished: 2 segmented, 1 failed."
    assert [dialog.notes.topLevelItem(0).text(at) for at in (0, 1)] == ["other1.png", "Failed"]
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url, found=(opened := []): not found.append(url))
    dialog.buttons["Contact sheet"].click()
    assert np.asarray(PIL.Image.open(opened[0].toLocalFile())).shape[1] > 100

    dialog.form.posteriors.click()
    dialog.form.brightness.click()
    dialog.buttons["Start"].click()
    user.wait()
    assert (user.folder / "out/other0.posteriors.tif").exists() and user.session.project.match_brightness
    assert '"match_brightness": true' in (user.folder / "out/record.json").read_text()


def test_a_saved_model_is_applied_without_a_project_and_a_cancelled_batch_resumes(user, monkeypatch, request):
    user.open_painted()
    folder, truth = add_others(user, 3)
    user.choose("Save the model", path := user.folder / "halves.tbmodel")
    assert read_model(path).settings.smoothing == user.session.project.settings.smoothing
    user.choose("Close", "Discard")
    limit_threads(1)
    request.addfinalizer(lambda: limit_threads(None))
    reached, go_on, reader = threading.Event(), threading.Event(), processing.open_source

    def held(entry):
        while entry.path.name == "other1.png" and not go_on.wait(0.002):
            reached.set()
            check_cancelled()
        return reader(entry)

    monkeypatch.setattr(processing, "open_source", held)
    dialog = start_batch(user, "Apply a saved model", [path], inputs=folder)
    user.qtbot.waitUntil(reached.is_set, timeout=PATIENCE)
    dialog.buttons["Cancel"].click()
    user.wait()
    assert "after 1 of 3" in dialog.status.text() and dialog.buttons["Start"].text() == "Resume"
    go_on.set()
    dialog.buttons["Start"].click()
    user.wait()
    assert dialog.status.text() == "Finished: 2 segmented, 1 kept from before."
    assert (np.asarray(PIL.Image.open(user.folder / "out/other0.png")) == truth).mean() > 0.95


def test_a_saved_models_batch_takes_a_typed_pixel_size(user):
    user.open_painted()
    user.choose("Save the model", path := user.folder / "halves.tbmodel")
    dialog = start_batch(user, "Apply a saved model", [path])
    user.wait()
    assert "type the pixel size above" in dialog.summary.text()
    QTest.keyClicks(dialog.form.pixel_size.text, "-")
    assert not dialog.buttons["Start"].isEnabled() and "no length" in dialog.form.scale.text()
    dialog.form.pixel_size.text.setText("0,5")
    dialog.form.pixel_size.unit.setCurrentText("nm")
    dialog.buttons["Start"].click()
    user.wait()
    with (user.folder / "out/classes.csv").open(encoding="utf-8-sig") as table:
        rows = list(csv.DictReader(table))
    assert sum(float(row["area"]) for row in rows) == 96 * 128 / 4 and rows[0]["unit"] == "nm"
    dialog.form.use(None)
    assert dialog.form.order.pixel_size is None  # the project's own images get theirs under Measure


def test_a_batch_that_cannot_start_says_why(user):
    user.open_painted()
    (user.folder / "bad.tbmodel").write_text("no model")
    dialog = start_batch(user, "Apply a saved model", [user.folder / "bad.tbmodel"])
    user.wait()
    assert "bad.tbmodel" in dialog.status.text() and not (user.folder / "out").exists()


def test_the_time_left_follows_the_pace_so_far():
    assert seconds_left(10, 5, 20) == 40
    assert seconds_left(10, 0, 20) is seconds_left(0.1, 5, 20) is None
    assert [time_text(each) for each in (1, 41, 58, 7300)] == ["5 s", "40 s", "1 min", "2 h 2 min"]


def test_sliders_go_through_z_and_t_and_any_plane_takes_strokes(user):
    pixels, truth = two_halves()
    tifffile.imwrite(user.folder / "stack.tif", np.tile(pixels, (2, 3, 1, 1)), imagej=True, metadata={"axes": "TZYX"})
    open_paths(user.window, [user.folder / "stack.tif"])
    user.wait()
    depth, time = user.window.findChildren(AxisBar)
    user.drag((10, 20), (80, 30))
    time.slider.setValue(1)
    user.key("Shift+PgDown")
    user.key("2")
    user.drag((10, 100), (80, 110))
    assert list(user.session.entry.strokes) == [0, 4] and depth.slider.marks == {0, 1}
    user.choose("Next slice")
    assert (depth.readout.text(), time.readout.text()) == ("Slice 3 of 3", "Frame 2 of 2")
    assert (mask(user) == truth).mean() > 0.95
    user.choose("Next painted slice")
    assert (user.session.plane, depth.slider.value(), time.slider.value()) == (0, 0, 0)


def test_a_folder_opens_as_a_stack_in_natural_order_and_gaps_are_told_once(user):
    (folder := user.folder / "slices").mkdir()
    for number in (8, 9, 10, 13):
        PIL.Image.fromarray(np.full((20, 20), number, np.uint8)).save(folder / f"z{number}.png")
    user.choose("Open a folder as a stack", folder, True)
    assert "missing: 11 to 12" in user.problems.pop()
    user.choose("Next slice")
    image = user.session.image
    assert [image.read(plane=plane)[0, 0, 0] for plane in range(image.planes)] == [8, 9, 10, 13]


@pytest.fixture
def small_tiles(monkeypatch):
    monkeypatch.setattr(tiling, "WHOLE_BYTES", 0)
    monkeypatch.setattr(tiling, "LONGEST_SIDE", 256)


def test_a_large_image_is_computed_where_the_view_goes(user, small_tiles):
    pixels, truth = two_halves((300, 1200))
    user.open(pixels)
    session, canvas = user.session, user.canvas
    canvas.look_through(canvas.camera.framing(Region(100, 520, 200, 680)))
    user.drag((110, 540), (190, 550))
    user.key("2")
    user.drag((110, 650), (190, 660))
    for left in (520, 1000):
        canvas.look_through(canvas.camera.framing(Region(100, left, 200, left + 160)))
        user.wait()
        result = session.results.final
        assert result.tiled and result.segmentation.region == canvas.camera.view
        assert (mask(user) == truth[canvas.camera.view.slices]).mean() > 0.95
