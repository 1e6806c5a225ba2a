"""The batch dialog with every kind of input."""

from dataclasses import replace

import h5py
import numpy as np
import PIL.Image
import pytest
import tifffile
from driving import two_halves
from PySide6.QtWidgets import QLabel

from treebrush.algorithms.data.strokes import Strokes
from treebrush.gui.batch.dialog import BatchDialog
from treebrush.project.batches import collecting

PIXELS, TRUTH = two_halves((48, 64))
STACK = np.stack([PIXELS] * 5)
GEO_TAGS = [
    (33550, "d", 3, (2.0, 2.0, 0.0)),
    (33922, "d", 6, (0, 0, 0, 500_000.0, 4_000_000.0, 0)),
    (34735, "H", 12, (1, 1, 0, 2, 1024, 0, 1, 1, 3072, 0, 1, 32633)),
]
WRITERS = {
    "flat": lambda path: tifffile.imwrite(path, PIXELS),
    "volume": lambda path: tifffile.imwrite(path, STACK, imagej=True, metadata={"axes": "ZYX"}),
    "frames": lambda path: tifffile.imwrite(path, STACK, imagej=True, metadata={"axes": "TYX"}),
    "both": lambda path: tifffile.imwrite(path, np.stack([STACK] * 2), imagej=True, metadata={"axes": "TZYX"}),
    "pages": lambda path: tifffile.imwrite(path, STACK, photometric="minisblack", metadata=None),
    "map": lambda path: tifffile.imwrite(path, PIXELS, extratags=GEO_TAGS),
    "broken": lambda path: path.write_text("no image"),
}


@pytest.fixture
def dialog(user):
    user.open_painted()
    (user.folder / "in").mkdir()
    user.choose("Batch")
    return user.window.findChild(BatchDialog)


def written(user, *kinds):
    paths = [user.folder / "in" / f"{kind}.tif" for kind in kinds]
    for kind, path in zip(kinds, paths, strict=True):
        WRITERS[kind](path)
    return paths


def pick(user, dialog, inputs):
    user.answers.append(inputs)
    dialog.form.buttons["Files" if isinstance(inputs, list) else "Folder"].click()


def run(user, dialog, *answers):
    user.answers += answers
    dialog.buttons["Start"].click()
    user.wait()
    return dialog.status.text()


def test_every_mix_of_inputs_ends_in_a_summary(user, dialog):
    for kinds in ("volume flat", "flat volume", "frames flat", "both frames", "map flat", "pages", "broken volume"):
        pick(user, dialog, written(user, *kinds.split()))
        good = [kind for kind in kinds.split() if kind != "broken"]
        assert run(user, dialog).startswith(f"Finished: {len(good)} segmented"), kinds
        summary, folder = dialog.summary.text(), dialog.run.order.folder
        assert ("by volume" in summary) == (good[0] in ("volume", "both", "pages"))
        assert ("see tables-" in summary) == (len(good) > 1 and kinds != "frames flat")
        for kind in good:
            assert (tifffile.imread(folder / f"{kind}.tif") == TRUTH).mean() > 0.95


def test_a_volume_of_one_class_is_named(user, dialog):
    tifffile.imwrite(path := user.folder / "in/dark.tif", STACK[..., :24], imagej=True, metadata={"axes": "ZYX"})
    pick(user, dialog, [path])
    run(user, dialog)
    assert "all one class: dark.tif" in dialog.summary.text()


@pytest.mark.parametrize("kind", ["flat", "volume", "frames"])
def test_an_image_too_large_to_measure_gets_its_shares(user, dialog, monkeypatch, kind):
    monkeypatch.setattr(collecting, "WHOLE_PIXELS", 100)
    pick(user, dialog, written(user, kind))
    assert run(user, dialog) == "Finished: 1 segmented, 1 flagged." and "Mean shares" in dialog.summary.text()


def test_failures_go_when_other_images_are_chosen(user, dialog):
    pick(user, dialog, written(user, "broken"))
    assert run(user, dialog) == "Finished: 1 failed." and dialog.notes.isVisible()
    tall = dialog.height()
    pick(user, dialog, written(user, "flat"))
    assert dialog.status.text().startswith("Writes") and not dialog.notes.isVisible() and dialog.height() < tall - 150


def test_an_error_goes_when_its_folder_is_changed(user, dialog):
    pick(user, dialog, written(user, "flat"))
    for folder, refused in (("in", True), ("out", False)):
        user.answers.append(user.folder / folder)
        dialog.form.buttons["Choose"].click()
        assert dialog.status.text().startswith("Writes")
        assert ("holds the input" in run(user, dialog)) == refused


def test_a_batch_that_ended_behind_its_closed_dialog_is_still_shown(user, dialog):
    user.choose("Save the model", model := user.folder / "m.tbmodel")
    user.choose("Apply a saved model", [model])
    dialog.buttons["Start"].click()
    dialog.buttons["Close"].click()
    user.wait()
    user.choose("Batch")
    assert dialog.status.text() == "Finished: 1 segmented."


def test_the_dialog_asks_once_which_dataset_to_read(user, dialog):
    paths = [user.folder / "in" / name for name in ("a.h5", "b.h5")]
    for path in paths:
        with h5py.File(path, "w") as file:
            file["mirrored"], file["raw"] = PIXELS[:, ::-1], PIXELS
    pick(user, dialog, [*paths, *written(user, "flat")])
    assert run(user, dialog, None) == "Finished: 1 segmented, 2 failed."
    why = dialog.notes.topLevelItem(0)
    assert "Start" in why.text(2) and "--" not in why.text(2) + why.toolTip(2).replace(str(user.folder), "")
    assert run(user, dialog, 1) == "Finished: 2 segmented, 1 kept from before."
    assert (np.asarray(PIL.Image.open(dialog.run.order.folder / "b.png")) == TRUTH).mean() > 0.95


def test_a_folder_of_slices_takes_the_results_that_are_offered_and_resumes(user, dialog):
    for index in range(3):
        PIL.Image.fromarray(PIXELS).save(user.folder / f"in/{index}.png")
    pick(user, dialog, user.folder / "in")
    assert run(user, dialog) == "Finished: 3 segmented."
    dialog.form.stack.click()
    assert dialog.status.text().startswith("Writes")
    assert run(user, dialog) == "Finished: 1 segmented."
    assert tifffile.imread(dialog.run.order.folder / "in.tif").shape == (3, *PIXELS.shape)
    assert run(user, dialog) == "Finished: 1 kept from before."
    PIL.Image.fromarray(PIXELS[::-1]).save(user.folder / "in/3.png")
    assert run(user, dialog) == "Finished: 1 segmented."
    dialog.form.folder.setText(str(user.folder / "in"))
    assert "holds the input" in run(user, dialog)


def test_a_region_is_offered_only_with_a_model_that_has_one(user, dialog):
    strip = Strokes.from_array(np.indices((96, 128))[0] >= 90)
    for shared in (False, True):
        entry = replace(user.session.entry, excluded=strip, shares_excluded=shared)
        user.session.edit(user.session.project.with_images([entry]), "region")
        dialog.form.use(None)
        pick(user, dialog, written(user, "flat"))
        assert ("On all images" in dialog.form.left_out.text()) != shared
        user.choose("Save the model", model := user.folder / f"{shared}.tbmodel")
        user.choose("Apply a saved model", [model])
        assert dialog.form.exclusion.isVisible() == dialog.form.exclusion.isChecked() == shared
    tifffile.imwrite(path := user.folder / "in/same.tif", two_halves()[0])
    pick(user, dialog, [path])
    for excluded in (6 * 128, 0):
        run(user, dialog)
        assert np.sum(tifffile.imread(dialog.run.order.folder / "same.tif") == 0) == excluded
        dialog.form.exclusion.click()


def test_every_file_of_a_folder_is_accounted_for(user, dialog):
    written(user, "flat")[0].rename(user.folder / "in/a.lsm")
    (user.folder / "in/b.czi").write_bytes(b"ZISRAWFILE" + bytes(99))
    (user.folder / "in/notes.txt").write_text("Tuesday")
    pick(user, dialog, user.folder / "in")
    assert run(user, dialog) == "Finished: 1 segmented, 1 failed." and "notes.txt" in dialog.summary.text()


def test_no_text_is_cut_off_when_the_batch_has_ended(user):
    user.open_painted()
    user.choose("Batch")
    dialog = user.window.findChild(BatchDialog)
    dialog.buttons["Start"].click()
    user.wait()
    dialog.resize(0, 0)
    user.wait()
    texts = [each for each in dialog.findChildren(QLabel) if each.isVisible() and each.wordWrap()]
    assert dialog.summary in texts and all(each.height() >= each.heightForWidth(each.width()) for each in texts)


def test_a_typed_frame_interval_reaches_the_tables(user, dialog):
    pick(user, dialog, written(user, "frames"))
    dialog.form.interval.setText("5")
    assert not dialog.buttons["Start"].isEnabled() and "no frame interval" in dialog.form.scale.text()
    dialog.form.interval.setText("5 min")
    run(user, dialog)
    rows = (dialog.run.order.folder / "classes.csv").read_text("utf-8-sig").splitlines()
    assert rows[0].split(",")[2] == "time_s" and rows[3].split(",")[1:3] == ["2", "300"]
