import shutil
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from driving import LEFT, NO_KEYS, two_halves
from PySide6.QtCore import QLockFile
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QToolButton
from sample_projects import many_images, saved_then_moved

from treebrush.gui.actions import saving
from treebrush.gui.actions.recovery import Autosave
from treebrush.gui.actions.relinking import ACCEPT, LinkWatcher
from treebrush.gui.panels.channels import ChannelPanel
from treebrush.project.project import Project
from treebrush.project.storing.project_file import load_project, read_document, save_project

ILASTIK = Path(__file__).parents[3] / "shared" / "data" / "formats" / "ilastik"


@pytest.fixture
def saved(user):
    user.open_painted()
    user.choose("Save project", path := user.folder / "work.treebrush")
    return path


def notice(user, owner=LinkWatcher):
    bar = user.window.findChild(owner).notice
    return bar.text.text() if bar.isVisible() else ""


def press(user, owner, button, *answers):
    user.answers += answers
    QTest.mouseClick(user.window.findChild(owner).notice.buttons[button], LEFT)
    user.wait()


def test_reopening_from_the_empty_window_gives_the_same_mask_without_tuning(user, saved):
    project, mask = user.session.project, user.session.results.final.segmentation.mask
    assert saved.name in user.window.windowTitle() and not user.window.isWindowModified()
    user.restart()
    (button,) = (
        each for each in user.window.findChildren(QToolButton) if saved.name in each.text() and each.isVisible()
    )
    QTest.mouseClick(button, LEFT)
    user.wait()
    assert user.session.project == project and user.session.tuning.shown is None
    assert np.array_equal(user.session.results.final.segmentation.mask, mask)
    user.drag((90, 90), (90, 99))
    assert user.window.isWindowModified()
    user.key("Ctrl+S")
    user.wait()
    assert load_project(saved) == user.session.project != project and not user.window.isWindowModified()


def test_a_save_during_tuning_gets_the_tuned_settings_when_that_ends(user):
    user.open_painted()
    user.drag((90, 90), (90, 99))
    assert user.session.tuning.pending
    user.choose("Save project", path := user.folder / "p.treebrush")
    project, document = read_document(path)
    assert project == user.session.project and document.tuned and not user.window.isWindowModified()


def test_a_setting_that_is_moved_after_a_save_is_not_saved_with_the_tuned_ones(user):
    user.open_painted()
    session = user.session
    session.edit(session.project.with_settings_by_hand(edge_sensitivity=20.0), "edges")
    assert session.tuning.pending
    user.answers.append(path := user.folder / "p.treebrush")
    user.window.save_work(None)
    session.edit(session.project.with_settings_by_hand(edge_sensitivity=3.0), "edges")
    user.wait()
    assert load_project(path).settings.edge_sensitivity == 20 and user.window.has_unsaved_work


def test_exporting_the_strokes_does_not_count_as_saving_the_project(user, saved):
    user.drag((90, 90), (90, 99))
    user.choose("Export strokes", user.folder / "strokes.png")
    assert user.window.has_unsaved_work


def test_painting_goes_on_during_a_save_and_stays_unsaved(user, saved, monkeypatch):
    gate, real = threading.Event(), saving.write_document
    monkeypatch.setattr(saving, "write_document", lambda *details: gate.wait() and real(*details))
    before = user.session.strokes
    user.key("Ctrl+S")
    user.drag((90, 90), (90, 99))
    gate.set()
    user.wait()
    assert load_project(saved).images[0].strokes[0] == before != user.session.strokes
    assert user.window.isWindowModified()


def test_reopening_the_open_project_and_saving_first_keeps_the_new_strokes(user, saved):
    user.drag((90, 90), (90, 99))
    strokes = user.session.strokes
    user.choose("Open", [saved], "Save")
    assert user.session.strokes == strokes


def test_the_save_of_another_window_is_never_replaced_unasked(user, saved):
    save_project(theirs := replace(user.session.project, match_brightness=True), saved)
    user.drag((90, 90), (90, 99))
    user.choose("Save project", None)
    assert "Another window" in user.questions[-1] and load_project(saved) == theirs and user.window.has_unsaved_work
    user.choose("Save project", "Replace")
    assert load_project(saved) == user.session.project
    save_project(theirs, saved)
    user.choose("Save project", "Save as…", user.folder / "mine 1.5.treebrush")
    assert load_project(saved) == theirs and load_project(user.folder / "mine 1.5.treebrush") == user.session.project
    lock = QLockFile(str(user.folder / ".mine 1.5.treebrush.lock"))
    assert lock.tryLock(0)
    user.choose("Save project")
    lock.unlock()
    assert "saving mine 1.5.treebrush just now" in user.problems.pop()


def test_a_failed_save_keeps_the_window_open(user):
    user.open_painted()
    user.answers += ["Save…", user.folder / "no such folder" / "p.treebrush"]
    user.window.close()
    user.wait()
    assert "no such folder" in user.problems.pop() and user.window.isVisible()


def test_a_drag_that_never_ends_is_recovered_after_a_crash(user, saved):
    user.drag((90, 70), (90, 80), release=False)
    autosave, column = user.window.findChild(Autosave), iter(range(10**9))

    def move_until_kept():  # the brush never rests, so a timer that restarted on each move would never fire
        QTest.mouseMove(user.window.windowHandle(), user.position((88 - (step := next(column)) // 50, 70 + step % 50)))
        return autosave.file.path.exists()

    user.qtbot.waitUntil(move_until_kept)
    user.wait_until_kept()
    strokes = user.session.strokes
    QTest.mouseRelease(user.window.windowHandle(), LEFT, NO_KEYS, user.position((90, 80)))
    user.restart(crash=True)
    assert saved.name in notice(user, Autosave)
    user.restart()  # closing without an answer loses nothing
    press(user, Autosave, "Recover")
    assert user.session.strokes == strokes and user.window.has_unsaved_work and user.window.document.path == saved
    user.wait_until_kept()
    user.restart(crash=True)
    press(user, Autosave, "Discard", "Delete")
    assert not notice(user, Autosave) and not list((user.folder / "recovery").iterdir())


def test_work_that_was_let_go_is_not_offered(user):
    user.open_painted()
    user.wait_until_kept()
    assert list((user.folder / "recovery").iterdir())
    user.restart()
    assert not notice(user, Autosave)


def test_an_unwritable_recovery_folder_is_told_once(user):
    (user.folder / "recovery").touch()
    user.open_painted()
    user.qtbot.waitUntil(lambda: bool(user.problems))
    user.window.findChild(Autosave)._write()
    user.wait()
    assert "not protected" in user.problems.pop()


def test_relinking_one_missing_image_finds_the_rest_and_can_be_undone(user):
    project, path, new = saved_then_moved(user.folder)
    user.choose("Open", [path])
    user.problems.clear()
    assert "0.png, 1.png, 2.png cannot be found" in notice(user) and not user.window.banner.isVisible()
    PIL.Image.fromarray(two_halves()[0]).save(wrong := user.folder / "wrong.png")
    press(user, LinkWatcher, "Relink…", [wrong])
    assert "strokes are for 150 x 140" in user.problems.pop() and user.session.project == project
    press(user, LinkWatcher, "Relink…", [new / "0.png"])
    assert user.session.project == replace(many_images(new, 3), auto_tune=False)
    assert user.session.image and not notice(user) and user.window.has_unsaved_work
    user.choose("Undo")
    user.problems.clear()
    assert user.session.project == project and "cannot be found" in notice(user)


def test_a_changed_image_is_noticed_until_it_is_accepted(user, saved):
    PIL.Image.fromarray(two_halves()[0][::-1]).save(user.session.image.path)
    for _ in range(2):
        user.choose("Open", [saved])
        assert "image.png changed" in notice(user)
        user.choose("Save project")
    press(user, LinkWatcher, ACCEPT)
    user.choose("Open", [saved], "Save")
    assert not notice(user)


def test_an_image_of_another_size_leaves_the_strokes_as_they_are(user, saved):
    project = user.session.project
    PIL.Image.fromarray(two_halves((200, 300))[0]).save(user.session.image.path)
    user.choose("Open", [saved])
    user.drag((150, 200), (20, 20))
    user.wait()
    user.problems.clear()
    assert "300 x 200, but the strokes are for 128 x 96" in notice(user) and user.session.project == project
    user.choose("Clear the strokes")
    assert user.canvas.isEnabled() and "changed after" in notice(user)


def test_a_project_with_its_images_inside_opens_alone(user, saved):
    mask = user.session.results.final.segmentation.mask
    user.choose("Keep images inside the project")
    user.session.image.path.unlink()
    user.choose("Close")
    assert not user.window.menus.actions["Keep images inside the project"].isChecked()
    user.choose("Open", [saved])
    assert np.array_equal(user.session.results.final.segmentation.mask, mask) and not notice(user)
    assert user.window.menus.actions["Keep images inside the project"].isChecked()


def test_channel_looks_are_undone_and_saved(user, saved):
    panel, before = user.window.findChild(ChannelPanel), user.session.looks
    for position in (900, 800, 500):
        panel.white.groove.setValue(position)
    moved = user.session.looks
    assert moved[0].white == 127.5
    user.choose("Undo")
    assert user.session.looks == before and not user.window.isWindowModified()
    user.choose("Redo")
    user.choose("Open", [saved], "Save")
    assert user.session.looks == moved
    user.choose("Reset the contrast")
    assert user.session.looks == before


def test_a_bad_project_leaves_the_work_as_it_is(user, saved):
    before = user.session.project
    (cut := user.folder / "cut.treebrush").write_bytes(saved.read_bytes()[:-40])
    user.choose("Open", [cut])
    assert "cut.treebrush is cut off" in user.problems.pop() and user.session.project is before != Project()


@pytest.mark.skipif(not ILASTIK.exists(), reason="needs the shared data")
@pytest.mark.parametrize("name", ["PixelClass.ilp", "PixelClass3Channel.ilp", "pc.ilp"])
def test_an_ilastik_project_opens_with_its_strokes_names_and_colours(user, name):
    import h5py

    folder = shutil.copytree(ILASTIK, user.folder / "ilastik")
    user.choose("Open", [folder / name])
    with h5py.File(folder / name) as file:
        work = file["PixelClassification"]
        names, colours = list(work["LabelNames"].asstr()), ["#" + bytes(list(rgb)).hex() for rgb in work["LabelColors"]]
        count = sum(np.count_nonzero(block[()]) for lane in work["LabelSets"].values() for block in lane.values())
    project = user.session.project
    assert list(project.names.values()) == names and list(project.colours.values()) == colours
    assert sum(project.painted.values()) == count and user.window.document.path is None
    assert user.session.results.final and not notice(user)
    if (image := user.session.image.path).suffix != ".ilp":
        image.rename(moved := user.folder / image.name)
        user.choose("Open", [folder / name])
        user.problems.clear()
        press(user, LinkWatcher, "Relink…", [moved])
        assert user.session.results.final and user.session.strokes == project.images[0].strokes[0]
