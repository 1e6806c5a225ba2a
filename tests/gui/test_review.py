"""Reviewing a batch, checking the accuracy and exporting a figure, in the window."""

import numpy as np
import PIL.Image
from batch_runs import rows
from driving import two_halves
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from treebrush.gui.batch.dialog import BatchDialog
from treebrush.gui.batch.form import unused_folder
from treebrush.gui.panels.accuracy import AccuracyDialog


def test_a_batch_is_reviewed_corrected_grouped_and_rerun(user):
    user.open_painted()
    pixels, folder = two_halves()[0], user.folder / "in"
    folder.mkdir()
    for shift, name in enumerate(("dry_1", "dry_2", "wet_1", "wet_2")):
        PIL.Image.fromarray(pixels[:, 9 * shift :]).save(folder / f"{name}.png")
    PIL.Image.fromarray(pixels * 0).save(folder / "wet_3.png")
    user.choose("Batch")
    dialog = user.window.findChild(BatchDialog)
    user.answers.append(folder)
    for button in (dialog.form.buttons["Folder"], dialog.buttons["Start"]):
        button.click()
        user.wait()
    user.choose("Review the batch")
    review, out = dialog.reviewer, dialog.run.order.folder
    table = review.table

    def press(name, label=None):
        if label:
            table.choose(label)
        review.buttons[name].click()
        user.wait()

    user.qtbot.waitUntil(lambda: not review.overlay.pixmap().isNull())
    assert table.chosen[0].label == "wet_3.png" and "Blank" in review.flags.text()
    press("Leave out")
    table.sortByColumn(4, Qt.SortOrder.AscendingOrder)
    assert [table.rows.image(row).label for row in range(3)] == ["wet_3.png", "wet_2.png", "wet_1.png"]
    assert "keeps all the masks" in review.state.text()
    review.tabs.setCurrentIndex(1)
    for pattern in ("{condition}_{sample}.png", "{condition"):
        review.groups.pattern.setText(pattern)
        review.groups.pattern.editingFinished.emit()
        user.wait()
    assert "is no pattern" in review.groups.example.text()
    assert [row[:4] for row in review.groups.tables[0].cells.table.rows[:2]] == [
        ("Class 1", c, 2, 2) for c in ("dry", "wet")
    ]
    press("Rerun")
    assert {each.status for each in dialog.run.state.outcomes} == {"kept"} and "Up to date" in review.state.text()
    assert rows(out / "by-group.csv")[1]["specimens"] == "2"

    seen = np.asarray(PIL.Image.open(out / "dry_2.png"))
    press("Accept", "dry_2.png")
    assert np.array_equal(user.session.project.images[1].accepted[0].read(), seen)
    assert "4 images again, and keeps the accepted mask of one image" in review.state.text()
    press("Open", "wet_1.png")
    assert user.session.entry.path.name == "wet_1.png" and review.isHidden()
    user.window.activateWindow()
    user.choose("Touch up")
    user.drag((20, 10), (22, 10))
    user.choose("Review the batch")
    press("Accept", "wet_1.png")
    assert "has changed since" in review.state.text() and not user.session.accepted
    press("Rerun")
    found = {row["file"][:5]: row["status"] for row in rows(out / "images.csv")}
    assert [found[name] for name in sorted(found)] == ["automatic", "accepted", "corrected", "automatic", "left out"]
    assert np.asarray(PIL.Image.open(out / "wet_1.png"))[21, 10] == 2
    assert np.array_equal(np.asarray(PIL.Image.open(out / "dry_2.png")), seen) and "Up to date" in review.state.text()

    press("Open", "dry_1.png")
    user.choose("Review the batch")
    assert "Up to date" in review.state.text()
    press("Open", "dry_1.png")
    user.window.activateWindow()
    user.drag((20, 10), (22, 10))
    user.choose("Review the batch")
    assert "Rerun segments one image" in review.state.text()
    press("Rerun")
    assert [each.name for each in dialog.run.state.outcomes if each.status == "done"] == ["dry_1.png"]


def test_an_accepted_area_larger_than_the_measured_region_is_not_the_whole_image(user):
    user.open_painted()
    user.choose("Region")
    user.drag((10, 10), (20, 20))
    user.wait()
    user.choose("Batch")
    dialog = user.window.findChild(BatchDialog)
    dialog.buttons["Start"].click()
    user.wait()
    dialog.hide()
    user.window.activateWindow()
    user.choose("Accept an area")
    user.drag((5, 5), (60, 100))
    user.wait()
    user.choose("Review the batch")
    user.wait()
    review = dialog.reviewer
    assert list(review.table.rows.statuses.values()) == ["changed"]
    for name in ("Rerun", "Accept"):
        review.buttons[name].click()
        user.wait()
    assert list(review.table.rows.statuses.values()) == ["accepted"]


def test_a_studys_folder_stands_for_its_sub_folders_and_gets_the_results(user):
    user.open_painted()
    for name in ("dry", "wet"):
        (folder := user.folder / "study" / name).mkdir(parents=True)
        PIL.Image.fromarray(two_halves()[0]).save(folder / "a.png")
    user.choose("Batch")
    dialog = user.window.findChild(BatchDialog)
    user.answers.append(folder.parent)
    for button in (dialog.form.buttons["Folder"], dialog.buttons["Start"], dialog.buttons["Start"]):
        button.click()
        user.wait()
    out = folder.parent / "treebrush-results"
    assert sorted(row["file"] for row in rows(out / "images.csv")) == ["dry/a.png", "wet/a.png"]
    assert unused_folder(list(folder.parent.glob("[dw]*/a.png"))) == out.with_name("treebrush-results-2")


def test_points_are_classified_by_key_with_the_mask_hidden_and_never_train(user):
    truth = user.open_painted()
    request = user.session.results.request
    user.choose("Check the accuracy")
    dialog = user.window.findChild(AccuracyDialog)
    assert user.canvas.overlays_hidden
    for key in (Qt.Key.Key_1, Qt.Key.Key_Backspace, Qt.Key.Key_Space):
        QTest.keyClick(dialog, key)
        user.wait()
    for point in dialog.sample.points[1:31]:
        QTest.keyClick(dialog, str(truth[point.row, point.column]))
        user.wait()
    dialog.buttons["Show the result"].click()
    user.wait()
    (found,) = dialog.accuracies
    assert (found.counts.sum(), found.unclear) == (30, 1) and found.fractions[0, 1] < 0.5 < found.fractions[0, 2]
    assert user.session.results.request is request and not user.canvas.overlays_hidden
    user.answers.append(path := user.folder / "accuracy.csv")
    dialog.buttons["Export…"].click()
    user.wait()
    assert [int(row["truly_1"]) for row in rows(path)[:2]] == found.counts[:, 0].tolist()
    dialog.reject()
    user.session.edit(user.session.project.without_class(2, 1), "merge")
    assert {point.answer for point in user.session.entry.points.points} == {-1, 0, 1}


def test_a_figure_is_exported_at_print_size(user):
    user.open_painted()
    user.choose("Export a figure for print", [0, 2, 0], path := user.folder / "figure.png")
    with PIL.Image.open(path) as picture:
        assert picture.width == round(170 / 25.4 * 300)
