"""The places where someone new to the window might stop or guess."""

import csv
import re
from collections import Counter

import numpy as np
import PIL.Image
import pytest
import tifffile
from driving import two_halves
from PySide6.QtGui import QAction, QDesktopServices, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMenu, QToolButton

from treebrush.gui.actions import recent
from treebrush.gui.actions.opening import open_paths
from treebrush.gui.batch.dialog import BatchDialog
from treebrush.gui.batch.form import unused_folder
from treebrush.gui.panels.classes import STATE, ClassList
from treebrush.gui.panels.images import add_paths
from treebrush.gui.panels.measuring import MeasurePanel
from treebrush.gui.panels.smoothing import SmoothingPanel
from treebrush.gui.panels.status import Status
from treebrush.gui.panels.thumbnails import Strip
from treebrush.gui.tools.brush import BrushSize
from treebrush.gui.widgets.charts import log_ticks
from treebrush.gui.widgets.object_table import ObjectTableView
from treebrush.gui.words import shortened


def measure_panel(user):
    user.choose("Measure")
    return user.window.findChild(MeasurePanel)


def pick_unit(box, unit):
    box.field.unit.setCurrentText(unit)
    box.field.unit.activated.emit(box.field.unit.currentIndex())


def run_batch(user):
    user.choose("Batch")
    dialog = user.window.findChild(BatchDialog)
    dialog.buttons["Start"].click()
    user.wait()
    dialog.hide()
    with user.qtbot.waitActive(user.window):
        user.window.activateWindow()
    return dialog


def test_a_folder_is_measured_in_micrometres_without_naming_a_folder(user, monkeypatch):
    user.open_painted()
    PIL.Image.fromarray(two_halves((60, 80))[0]).save(other := user.folder / "other.png")
    add_paths(user.window, [other])
    user.wait()
    assert "Sizes are in px: for real units" in run_batch(user).summary.text()

    box = measure_panel(user).pixel_size
    assert box.share.isHidden()
    QTest.keyClicks(box.field.text, "0.5\r")
    user.choose("Previous image")
    assert box.share.text() == "Use 0.5 µm for all"
    box.share.click()
    assert box.share.isHidden() and [each.pixel_size.x for each in user.session.project.images] == [0.5, 0.5]
    dialog = run_batch(user)
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url, found=(opened := []): not found.append(url))
    dialog.buttons["Fractions"].click()
    assert user.folder.joinpath("treebrush-results/classes.csv").samefile(opened[0].toLocalFile())
    with (user.folder / "treebrush-results/classes.csv").open(encoding="utf-8-sig") as table:
        rows = list(csv.DictReader(table))
    assert sum(float(row["area"]) for row in rows) == (96 * 128 + 60 * 80) / 4
    mean = np.mean([float(row["area_fraction"]) for row in rows if row["class"] == "1"])
    assert re.fullmatch(f"Mean shares: Class 1 {mean:.1%}, Class 2 .*Sizes are in µm.", dialog.summary.text())


def test_a_batch_names_the_images_that_are_all_one_class(user):
    user.open_painted()
    PIL.Image.fromarray(two_halves()[0][:, :50]).save(dark := user.folder / "dark.png")
    add_paths(user.window, [dark])
    user.wait()
    assert "all one class: dark.png." in run_batch(user).summary.text()


@pytest.mark.parametrize(
    ("name", "short"),
    [("Fine pores", "Fine pores"), ("Coarse precipitates", "Coarse…"), ("x" * 13, "x" * 12 + "…"), ("", "")],
)
def test_a_long_name_is_cut_between_words(name, short):
    assert shortened(name, 12) == short


def test_a_batch_says_where_the_tables_of_a_volume_among_flat_images_are(user):
    user.open_painted()
    volume = np.stack([two_halves()[0]] * 2)
    tifffile.imwrite(stack := user.folder / "stack.tif", volume, imagej=True, metadata={"axes": "ZYX"})
    add_paths(user.window, [stack])
    user.wait()
    assert "see tables-3d-px" in run_batch(user).summary.text()


def test_other_work_gets_its_own_results_folder_unless_one_is_typed(user):
    user.open_painted()
    dialog = run_batch(user)
    user.choose("Close", "Discard")
    user.open_painted()
    user.choose("Batch")
    assert dialog.form.folder.text() == str(user.folder / "treebrush-results-2") and not dialog.summary.text()
    dialog.form.folder.selectAll()
    QTest.keyClicks(dialog.form.folder, "nowhere")
    assert not dialog.buttons["Start"].isEnabled()
    dialog.form.folder.setText(str(user.folder / "new" / "typed"))
    run_batch(user)
    assert (user.folder / "new/typed/image.png").exists()


def test_another_unit_converts_the_files_pixel_size_but_relabels_a_typed_one(user):
    path = user.folder / "scaled.tif"
    tifffile.imwrite(path, two_halves()[0], imagej=True, resolution=(4, 4), metadata={"unit": "um"})
    open_paths(user.window, [path])
    user.wait()
    box = measure_panel(user).pixel_size
    for unit, width in (("nm", 250), ("mm", 0.00025)):
        pick_unit(box, unit)
        assert (user.session.entry.pixel_size.x, user.session.entry.pixel_size.unit) == (pytest.approx(width), unit)
    box.field.text.selectAll()
    QTest.keyClicks(box.field.text, "4\r")
    pick_unit(box, "nm")
    assert (user.session.entry.pixel_size.x, user.session.entry.pixel_size.unit) == (4, "nm")
    user.answers.append("Discard")
    user.open(two_halves()[0])
    assert box.field.typed == ("", "µm")


def test_the_brush_narrows_with_the_zoom_until_a_size_is_chosen(user):
    user.open(np.zeros((3000, 3000), np.uint8))
    box, canvas = user.window.findChild(BrushSize).box, user.canvas
    wide = box.value()
    user.choose("Actual size")
    assert wide > 30 and box.value() == 9
    user.choose("Fit")
    user.choose("Effect of smoothing")
    assert box.value() == wide
    user.choose("Smaller brush")
    chosen = box.value()
    canvas.look_through(canvas.camera.zoomed(8))
    assert box.value() == chosen


def test_the_status_bar_names_the_class_of_a_touch_up(user):
    user.open_painted()
    user.key("1")
    user.choose("Touch up")
    user.drag((50, 80), (52, 80))
    user.wait()
    status = user.window.findChild(Status)
    status.refresh()
    user.wait()
    assert user.session.results.final.segmentation.mask[52, 80] == 2 and status.pixel.text().endswith("Class 1")


def test_an_image_opened_over_unsaved_strokes_can_join_them(user):
    user.open_painted()
    pixels, truth = two_halves((60, 80))
    user.answers.append("Add the image to this project")
    user.open(pixels, "second.png")
    assert [entry.path.name for entry in user.session.project.images] == ["image.png", "second.png"]
    assert (user.session.results.final.segmentation.mask == truth).mean() > 0.95


def test_escape_leaves_a_field_for_the_tools_keys(user):
    user.open_painted()
    field = measure_panel(user).pixel_size.field.text
    field.setFocus()
    user.key("Esc")
    user.key("E")
    assert not field.text() and user.canvas.tool.name == "Eraser"


def test_what_is_unfolded_scrolls_into_sight(user):
    user.open_painted()
    panel = user.window.findChild(SmoothingPanel)
    next(each for each in panel.findChildren(QToolButton) if each.text() == "Finer controls").click()
    last = panel.weights["lines"][-1].groove
    user.qtbot.waitUntil(lambda: panel.y() < 0 and not last.visibleRegion().isEmpty())


def test_no_key_is_bound_twice(user):
    bar = user.window.menuBar()
    keys = [key for action in user.window.findChildren(QAction) for key in action.shortcuts()]
    keys += [QKeySequence.mnemonic(action.text()) for action in bar.actions()]
    groups = [keys, *([QKeySequence.mnemonic(a.text()) for a in menu.actions()] for menu in bar.findChildren(QMenu))]
    assert len(keys) > 100
    for group in groups:
        assert not [key for key, count in Counter(key.toString() for key in group).items() if key and count > 1]


def test_the_tab_and_what_is_unfolded_are_remembered(user):
    def fold():
        return next(each for each in user.window.findChildren(QToolButton) if each.text() == "Clean up objects")

    user.open(two_halves()[0])
    measure_panel(user)
    fold().click()
    user.leave()
    user.launch()
    user.open(two_halves()[0])
    assert fold().isChecked() and user.window.findChild(MeasurePanel).clean_up.isVisible()


@pytest.mark.parametrize("scale", [1e-6, 1e-3, 1, 1e5, 1e9])
def test_no_number_in_the_object_table_is_cut_short(qtbot, scale):
    qtbot.addWidget(table := ObjectTableView())
    areas = scale * np.geomspace(0.1234, 98765, 40)
    table.show_objects({"object": np.arange(40) * 2000, "area": areas, "orientation": -areas}, np.arange(40), "m")
    for at in range(3):
        texts = [table.objects.index(row, at).data() for row in range(40)]
        assert max(map(table.fontMetrics().horizontalAdvance, texts)) + 8 <= table.columnWidth(at)


def test_long_numbers_get_fewer_ticks():
    assert [text for _, text in log_ticks(0.2, 2.1)] == ["2", "5", "10", "20", "50", "100"]
    assert [text for _, text in log_ticks(2.5, 4.95)] == ["1000", "3000", "10000", "30000"]


@pytest.mark.parametrize("key", ["Shift+X", "Shift+L", "Shift+P", "T", "E"])
def test_the_first_drag_on_new_work_paints_whichever_tool_was_last_used(user, key):
    user.open(two_halves()[0])
    brush = user.window.canvas.tool
    user.key(key)
    assert user.window.canvas.tool is not brush
    user.open(two_halves()[0], "other.png")
    user.drag((20, 20), (40, 40))
    assert list(user.session.project.painted) == [1] and not user.session.entry.excluded
    assert user.window.menus.actions["Brush"].isChecked()


def test_samples_in_folders_are_told_apart_and_share_their_results_folder(user):
    for name in ("april/field1.png", "may/field1.png", "may/other.png"):
        (path := user.folder / "study" / name).parent.mkdir(parents=True, exist_ok=True)
        PIL.Image.fromarray(two_halves()[0]).save(path)
    open_paths(user.window, [user.folder / "study"])
    user.wait()
    titles = map(user.window.findChild(Strip).title, user.session.project.images)
    assert list(titles) == ["april/field1", "may/field1", "other"]
    paths = [entry.path for entry in user.session.project.images]
    assert unused_folder(paths).parent.name == "study" and unused_folder(paths[1:]).parent.name == "may"


def test_measuring_fits_a_laptops_screen_whatever_the_welcome_page_lists(user):
    recent.remember(user.window, user.folder / "earlier.treebrush")
    user.open_painted()
    assert measure_panel(user).tables.isVisible() and user.window.minimumSizeHint().height() <= 600


def test_the_class_list_marks_what_has_no_strokes(user):
    user.open(two_halves()[0])
    user.drag((10, 20), (80, 30))
    listing = user.window.findChild(ClassList)
    assert [listing.topLevelItem(at).text(STATE) for at in range(2)] == ["", "unpainted"]


def test_the_mask_is_paler_at_its_rim(user):
    user.open(np.where(two_halves()[1] == 1, 200, 10).astype(np.uint8))
    user.drag((10, 20), (80, 30))
    user.key("2")
    user.drag((10, 100), (80, 110))
    user.wait()
    reds = [user.seen((48, x))[0] for x in range(64, 90)]  # of blue on black
    assert max(reds) > reds[-1] + 30
