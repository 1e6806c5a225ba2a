"""Ways to lose work or get a wrong figure: ill-timed jobs, a wrong file, a second batch, a borrowed pixel size."""

import csv
import shutil
import threading
from dataclasses import replace

import numpy as np
import PIL.Image
import pytest
import tifffile
from driving import LEFT, PATIENCE, two_halves
from particles import DISCS, painted_project
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QComboBox, QLineEdit
from sample_projects import many_images, saved_then_moved

from treebrush.gui import dialogs
from treebrush.gui.actions import recovery, saving
from treebrush.gui.actions.opening import open_paths, start
from treebrush.gui.actions.relinking import ACCEPT, LinkWatcher
from treebrush.gui.batch.dialog import BatchDialog
from treebrush.gui.panels.measuring import MeasurePanel
from treebrush.gui.panels.sorting import SortPanel
from treebrush.project.entry import ObjectExample
from treebrush.project.models import predict, read_model
from treebrush.project.storing.project_file import Document, load_project
from treebrush.project.storing.recovery import Recovery, leftovers


@pytest.fixture(autouse=True)
def own_recovery_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(recovery, "recovery_folder", lambda: tmp_path / "recovery")


def meanwhile(monkeypatch, dialog, happening, answer):
    """The event loop runs on while a dialog is open."""
    monkeypatch.setattr(dialogs, dialog, lambda *details, **options: (happening(), answer)[1])


def batch_dialog(user):
    user.choose("Batch")
    return user.window.findChild(BatchDialog)


def click(user, button, *answers):
    user.answers += answers
    button.click()
    user.wait()


def areas(path, name):
    with path.open(encoding="utf-8-sig") as table:
        return [(float(row["area"]), row["unit"]) for row in csv.DictReader(table) if row["file"] == name]


@pytest.mark.parametrize("stated", [False, True], ids=["no size", "the size that was corrected"])
def test_the_window_its_exports_and_a_batch_measure_in_the_same_pixel_size(user, stated):
    scale = {"imagej": True, "resolution": (4, 4), "metadata": {"unit": "um"}} if stated else {}
    for path in (paths := [user.folder / "a.tif", user.folder / "b.tif"]):
        tifffile.imwrite(path, two_halves()[0], **scale)
    open_paths(user.window, paths)
    user.wait()
    user.drag((10, 20), (80, 30))
    user.key("2")
    user.drag((10, 100), (80, 110))
    user.choose("Measure")
    box = user.window.findChild(MeasurePanel).pixel_size
    box.field.text.selectAll()
    QTest.keyClicks(box.field.text, "0.5\r")
    user.choose("Next image")
    assert (box.field.text.text(), box.field.text.placeholderText()) == ("", "unknown")
    assert ("you corrected" if stated else "does not say") in box.origin.text()
    assert user.window.session.analysis.findings.analysis.report.classes.areas.sum() == 96 * 128
    user.choose("Export measurements", user.folder)
    dialog = batch_dialog(user)
    click(user, dialog.buttons["Start"])
    exported, results = areas(user.folder / "classes.csv", "b.tif"), user.folder / "treebrush-results"
    assert exported == areas(results / "tables-2d-px/classes.csv", "b.tif") and exported[0][1] == "px"
    assert sum(area for area, _ in areas(results / "classes.csv", "a.tif")) == 96 * 128 / 4
    QTest.keyClicks(box.field.text, "1\r")
    user.wait()
    assert box.origin.text() == "Typed by you"
    assert user.window.session.analysis.findings.analysis.report.classes.areas.sum() == 96 * 128


def test_a_batch_of_other_images_spares_the_last_results_and_exported_tables(user):
    user.open_painted()
    dialog = batch_dialog(user)
    for name in "ab":
        (folder := user.folder / name).mkdir()
        shutil.copy(user.session.image.path, folder / f"{name}.png")
        click(user, dialog.form.buttons["Folder"], folder)
        click(user, dialog.buttons["Start"])
    assert all(areas(user.folder / name / "treebrush-results/classes.csv", f"{name}.png") for name in "ab")
    user.choose("Export measurements", user.folder / "a")
    click(user, dialog.form.buttons["Choose"], user.folder / "a")
    click(user, dialog.buttons["Start"])
    assert "classes.csv is not one of" in dialog.status.text() and areas(user.folder / "a/classes.csv", "image.png")


def test_the_batch_dialog_says_what_it_ignores_and_leads_to_what_needs_a_look(user):
    user.open_painted()
    PIL.Image.fromarray(np.random.default_rng(0).integers(0, 2, (64, 64), np.uint8) * 255).save(user.folder / "odd.png")
    (user.folder / "worse.png").write_text("no image")
    user.choose("Add images", [user.folder / "odd.png", user.folder / "worse.png"])
    user.choose("Previous image")
    user.choose("Touch up")
    user.drag((50, 20), (52, 20))
    dialog = batch_dialog(user)
    assert not dialog.form.left_out.text()  # the project's own model keeps the touch-up
    click(user, dialog.buttons["Start"])
    assert [dialog.notes.topLevelItem(row).text(0) for row in range(2)] == ["worse.png", "odd.png"]
    dialog.notes.itemDoubleClicked.emit(dialog.notes.topLevelItem(1), 0)
    user.wait()
    assert user.session.entry.path.name == "odd.png"
    controls = [each for kind in (QAbstractButton, QComboBox, QLineEdit) for each in dialog.findChildren(kind)]
    assert len(controls) > 15 and all(each.toolTip() and each.accessibleName() for each in controls)
    tall = dialog.height()
    user.choose("Close", "Discard")
    assert dialog.height() < tall - 150


def test_neither_a_batch_nor_a_model_learns_from_an_overwritten_image_until_the_user_accepts_it(user):
    user.open_painted()
    PIL.Image.fromarray(two_halves()[0][:, ::-1]).save(user.session.image.path)
    user.choose("Save the model", user.folder / "m.tbmodel")
    assert "changed since it was painted on" in user.problems.pop() and not (user.folder / "m.tbmodel").exists()
    dialog = batch_dialog(user)
    click(user, dialog.buttons["Start"])
    assert "changed since it was painted on" in dialog.status.text() and user.problems.pop()
    click(user, user.window.findChild(LinkWatcher).notice.buttons[ACCEPT])
    click(user, dialog.buttons["Start"])
    assert dialog.status.text().startswith("Finished: 1 segmented")


def test_a_batch_that_fails_behind_its_closed_dialog_says_so(user):
    (path := user.folder / "bad.tbmodel").write_text("no model")
    user.open_painted()
    user.choose("Apply a saved model", [path])
    dialog = user.window.findChild(BatchDialog)
    dialog.buttons["Start"].click()
    click(user, dialog.buttons["Close"])
    assert "bad.tbmodel" in user.problems.pop()


def test_a_folder_opens_although_its_first_file_is_no_image(user):
    (user.folder / "0.png").write_text("no image")
    PIL.Image.fromarray(two_halves()[0]).save(user.folder / "1.png")
    user.choose("Open folder", user.folder)
    assert user.session.image.name == "1.png"
    assert [entry.path.name for entry in user.session.project.images] == ["0.png", "1.png"]


def test_relinking_by_another_of_the_missing_files_keeps_each_images_strokes_on_it(user):
    _, path, new = saved_then_moved(user.folder)
    user.choose("Open", [path])
    user.problems.clear()
    user.choose("Relink the image", [new / "2.png"])
    assert user.session.project.images == many_images(new, 3).images
    user.choose("Relink the image", [new / "1.png"])
    assert "another of this project's images" in user.problems.pop()


def test_the_mask_follows_an_image_that_is_put_back(user):
    user.open_painted()
    path, mask = user.session.image.path, user.session.results.final.segmentation.mask
    original = path.read_bytes()
    user.choose("Save project", saved := user.folder / "work.treebrush")
    PIL.Image.fromarray(two_halves((128, 96))[0].T).save(path)
    user.choose("Open", [saved])
    assert not np.array_equal(user.session.results.final.segmentation.mask, mask)
    path.write_bytes(original)
    user.choose("Relink the image", [path])
    assert np.array_equal(user.session.results.final.segmentation.mask, mask)


@pytest.mark.parametrize(("action", "dialog"), [("Export mask", "file_to_save"), ("Export measurements", "folder")])
def test_an_image_that_opens_behind_the_dialog_is_not_exported_under_the_others_name(user, monkeypatch, action, dialog):
    user.open_painted()
    user.choose("Add images", [shutil.copy(user.session.image.path, user.folder / "other.png")])
    (out := user.folder / "out").mkdir()
    meanwhile(monkeypatch, dialog, lambda: user.choose("Previous image"), out if dialog == "folder" else out / "m.png")
    user.choose(action)
    assert "another image" in user.problems.pop() and not list(out.iterdir())


@pytest.mark.parametrize("action", ["Export mask", "Save the model"])
def test_what_is_being_written_is_finished_although_other_work_is_opened(user, action):
    truth = user.open_painted()
    user.drag((90, 90), (90, 99))
    user.answers += [path := user.folder / ("m.png" if action == "Export mask" else "m.tbmodel"), "Discard"]
    user.window.menus.actions[action].trigger()
    assert user.session.tasks.running
    user.choose("Close")
    mask = np.asarray(PIL.Image.open(path)) if path.suffix == ".png" else predict(read_model(path), two_halves()[0])
    assert (mask == truth).mean() > 0.95


def test_closing_during_a_save_loses_nothing(user, monkeypatch):
    user.open_painted()
    user.choose("Save project", path := user.folder / "work.treebrush")
    gate, real = threading.Event(), saving.write_document
    monkeypatch.setattr(saving, "write_document", lambda *rest: gate.wait() and real(*rest))
    user.key("Ctrl+S")
    user.drag((90, 90), (90, 99))
    strokes = user.session.strokes
    user.answers += ["Stop and close", "Save"]
    closed = user.window.close()
    gate.set()
    user.qtbot.waitUntil(lambda: not user.window.isVisible(), timeout=PATIENCE)
    assert not closed and load_project(path).images[0].strokes[0] == strokes


def test_a_class_that_an_image_lacks_is_listed_with_nothing(user):
    user.open_painted()
    PIL.Image.fromarray(two_halves()[0][:, :50]).save(user.folder / "dark.png")
    user.choose("Add images", [user.folder / "dark.png"])
    user.choose("Measure")
    row = user.window.findChild(MeasurePanel).classes.topLevelItem(1)
    assert [row.text(at) for at in range(4)] == ["Class 2", "0", "0.00%", "0"]


def test_masks_per_class_ask_whatever_the_case_of_the_name(user):
    user.open_painted()
    user.choose("Export a mask per class", user.folder / "m.png")
    user.choose("Export a mask per class", user.folder / "M.png", "Keep them")
    assert "m-1-" in user.questions[-1]


def test_a_save_that_starts_behind_the_dialog_does_not_take_back_the_new_name(user, monkeypatch):
    user.open_painted()
    user.choose("Save project", old := user.folder / "old.treebrush")
    gate, real, new = threading.Event(), saving.write_document, user.folder / "new.treebrush"
    monkeypatch.setattr(saving, "write_document", lambda *rest: (rest[2] == new or gate.wait()) and real(*rest))
    meanwhile(monkeypatch, "file_to_save", user.window.menus.actions["Save project"].trigger, new)
    user.window.menus.actions["Save project as"].trigger()
    running = len(user.session.tasks.running)
    gate.set()
    user.wait()
    assert running == 1 and user.window.document.path == new and load_project(new) == load_project(old)


def test_discarding_deletes_the_work_that_was_asked_about(user, monkeypatch):
    for name in "ab":
        (user.folder / name).mkdir()
        file = Recovery(user.folder / "recovery")
        file.write(painted_project(user.folder / name), None, Document())
        file.close()
    recovery.offer_leftovers(user.window)
    user.wait()
    buttons, other = user.window.findChild(recovery.Autosave).notice.buttons, leftovers(user.folder / "recovery")[1]
    meanwhile(monkeypatch, "ask", lambda: click(user, buttons["Recover"]), "Delete")
    QTest.mouseClick(buttons["Discard"], LEFT)
    assert other.path.exists()


def test_a_name_being_typed_outlasts_the_sorting_that_ends_meanwhile(user):
    start(user.window, painted_project(user.folder))
    user.wait()
    user.choose("Classify objects")
    panel, session = user.window.findChild(SortPanel), user.session
    panel.add()
    panel.rename()
    QTest.keyClicks(user.window.focusWidget(), "Dis")
    clicked = replace(session.entry, examples=(ObjectExample(0, *DISCS[0], 1),))
    session.edit(session.project.with_images([clicked]), "example")
    user.wait()
    QTest.keyClicks(user.window.focusWidget(), "cs\r")
    user.wait()
    assert session.project.kinds[0].name == "Discs"
