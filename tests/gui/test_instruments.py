"""Opening sets of files, files of many scenes, and pictures with a caption."""

from itertools import product

import pytest
import tifffile
from PySide6.QtWidgets import QPushButton
from vendor_files import noise, write_lif

from treebrush.gui import dialogs
from treebrush.gui.actions.opening import open_paths
from treebrush.gui.panels.images import add_paths


@pytest.fixture
def fields(tmp_path):
    (folder := tmp_path / "fields").mkdir()
    for site, wave in product((1, 2, 3), (1, 2)):
        tifffile.imwrite(folder / f"A01_s{site}_w{wave}.tif", noise(40, 50))
    return folder


def open_with(user, monkeypatch, paths, act, how=open_paths):
    """`act` uses the dialog's body, which is then accepted."""
    monkeypatch.setattr(dialogs, "confirm", lambda parent, question, body, ready: act(body) or True)
    how(user.window, paths)
    user.wait()
    return [entry.name for entry in user.session.project.images]


def test_the_reading_of_names_is_shown_before_it_is_used_and_can_be_changed(user, fields, monkeypatch):
    def accept(reading):
        assert reading.summary.text() == "6 files are 3 images of 2 channels." and not user.session.image

    assert open_with(user, monkeypatch, [fields], accept) == ["A01_s1.tif", "A01_s2.tif", "A01_s3.tif"]
    assert len(user.session.image.channel_names) == 2

    assert open_with(user, monkeypatch, [fields], lambda body: body.boxes[0].setCurrentText("Frames in time")) == [
        "A01_s.tif"
    ]
    assert (user.session.image.stack_axes, len(user.session.image.channel_names)) == ("T", 2)

    def type_one_channel(reading):
        for text, summary in (("{c", "{c is no pattern"), ("*_w{c=2}.tif", "3 files are 3 images.")):
            reading.text.setText(text)
            reading.text.textEdited.emit(text)
            user.qtbot.waitUntil(lambda summary=summary: reading.summary.text().startswith(summary))

    assert len(open_with(user, monkeypatch, [fields], type_one_channel)) == 3
    assert user.session.image.parts == (fields / "A01_s1_w2.tif",)
    assert len(open_with(user, monkeypatch, [fields], lambda reading: reading.alone.click())) == 6


def test_a_numbered_folder_opens_as_a_film(user, tmp_path, monkeypatch):
    for at in range(3):
        tifffile.imwrite(tmp_path / f"embryo_{at:04}.tif", noise(40, 50))
    monkeypatch.setattr(dialogs, "confirm", lambda *asked: asked[2].boxes[0].setCurrentText("Frames in time") or True)
    user.choose("Open a folder as a stack", tmp_path)
    assert (user.session.image.stack_axes, user.session.image.planes) == ("T", 3)


def test_scenes_are_offered_with_their_thumbnails(user, tmp_path, monkeypatch):
    path = write_lif(tmp_path / "a.lif", {"one": ("YX", noise(40, 50)), "two": ("ZYX", noise(3, 30, 20))})

    def pick_second(picker):
        user.qtbot.waitUntil(lambda: picker.item(1).text() == "two\n20 × 30\n3 slices")
        assert picker.chosen == ["one", "two"]
        picker.item(0).setSelected(False)

    assert open_with(user, monkeypatch, [path], pick_second) == ["a.lif (two)"]
    assert user.session.image.planes == 3
    assert open_with(user, monkeypatch, [path], lambda picker: None, add_paths) == ["a.lif (two)", "a.lif (one)"]


def test_a_caption_that_the_file_states_is_offered_for_exclusion(user, tmp_path):
    (tmp_path / "sem.txt").write_text("[SemImageFile]\nDataSize=50x32\nPixelSize=5\n")
    user.open(noise(40, 50), "sem.tif")
    (button,) = (each for each in user.window.findChildren(QPushButton) if each.text() == "Exclude on all images")
    assert button.isVisible()
    button.click()
    entry = user.session.entry
    assert entry.shares_excluded and entry.excluded.read().all(1).tolist() == [False] * 32 + [True] * 8
    assert not button.isVisible()
