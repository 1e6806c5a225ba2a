import numpy as np
import PIL.Image
import tifffile
from driving import LEFT
from particles import DISCS, NEEDLES, painted_project, particles
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from skimage import draw, measure

from treebrush.gui.panels.measuring import MeasurePanel

PAIR = (130, 40), (130, 60)


def start(user):
    pixels = particles()[0]
    for centre in PAIR:
        pixels[draw.disk(centre, 12)] = 180
    user.session.start(painted_project(user.folder, pixels))
    user.wait()
    return user.window.findChild(MeasurePanel)


def numbers(user):
    user.wait()
    user.qtbot.waitUntil(lambda: user.session.analysis.current and user.session.idle, timeout=300_000)
    user.wait()
    return user.session.analysis.findings.numbers[0]


def test_the_background_is_bare_until_the_user_says_that_there_is_none(user):
    box = start(user).counting
    assert np.ptp(user.seen((110, 200))) == 0 < np.ptp(user.seen(DISCS[4]))
    assert box.background.currentText() == "Automatic: Class 1" and user.session.analysis.findings is None
    box.background.setCurrentIndex(1)
    box.background.activated.emit(1)
    user.wait()
    assert np.ptp(user.seen((110, 200))) > 0


def test_clicks_merge_cut_and_delete_and_outlive_painting_and_undo(user):
    start(user)
    user.choose("Edit objects")
    request, buttons = user.session.results.request, user.canvas.tool.buttons
    assert numbers(user).max() == 16 and user.seen(PAIR[0]) != user.seen(PAIR[1])
    for action, path, count in (
        ("Merge", [(130, 46)], 15),
        ("Delete", [DISCS[5]], 14),
        ("Cut", [(70, 30), (100, 30)], 15),
    ):
        QTest.mouseClick(buttons[action], LEFT)
        user.drag(*path)
        assert numbers(user).max() == count
    assert user.session.results.request is request, "nothing is segmented again"
    assert user.seen(PAIR[0]) == user.seen(PAIR[1]) and np.ptp(user.seen(DISCS[5])) == 0
    user.choose("Brush")
    user.drag((110, 5), (110, 160))
    found = numbers(user)
    assert found[PAIR[0]] == found[PAIR[1]] and not found[DISCS[5]] and found[85, 20] != found[85, 40]
    for _ in range(3):
        user.choose("Undo")
    assert numbers(user)[DISCS[5]] and len(user.session.entry.edits) == 1


def test_a_label_image_is_imported_without_strokes_corrected_and_exported(user):
    pixels, truth = particles()
    labels = measure.label(truth == 2).astype(np.uint16)
    labels[20:30, 20:42][truth[20:30, 20:42] == 2] = 900
    PIL.Image.fromarray(labels).save(theirs := user.folder / "image_cp_masks.png")
    user.open(pixels)
    user.choose("Import objects", [theirs])
    assert np.array_equal(numbers(user), measure.label(labels))
    user.choose("Edit objects")
    QTest.mouseClick(user.canvas.tool.buttons["Merge"], LEFT)
    user.drag((24, 30))
    user.wait()
    user.choose("Export objects", ours := user.folder / "objects.tif")
    assert np.array_equal(tifffile.imread(ours), measure.label(truth == 2))


def test_the_tab_chooses_columns_markers_and_regions(user):
    panel = start(user)
    user.choose("Measure")
    user.choose("Count in regions")
    user.canvas.tool.names.setEditText("Top")
    user.drag((-3, -3), (32, 303))
    numbers(user)
    panel.measures.groups["shape"].click()
    numbers(user)
    panel.measures.name.setText("Long")
    panel.measures.column.setCurrentIndex(panel.measures.column.findData("aspect_ratio"))
    panel.measures.threshold.setText("2,5")
    panel.measures.add()
    numbers(user)
    figures = panel.figures.objects.columns
    assert figures["region"].tolist() == ["All", "Elsewhere", "Top"] and figures["objects"].tolist() == [16, 10, 6]
    assert figures["Long_positive"].tolist() == [6, 6, 0] and panel.figures.isVisible()
    user.choose("Classified objects")
    assert user.seen(NEEDLES[4])[0] > user.seen(NEEDLES[4])[2] and user.seen(DISCS[4])[0] < user.seen(DISCS[4])[2]
    panel.measures.groups["thickness"].click()
    user.choose("Thickness")
    numbers(user)
    assert sum(user.seen(DISCS[2])) > sum(user.seen(NEEDLES[4])) and user.canvas.view.colour_bar(None).high.endswith(
        "px"
    )
    panel.counting.table.topLevelItem(0).setCheckState(3, Qt.CheckState.Checked)
    assert numbers(user).all()
    user.window.tabs.setCurrentIndex(0)
    assert not panel.tables.isVisible()


def test_a_figure_that_is_asked_for_comes_into_sight(user):
    panel = start(user)
    user.choose("Measure")
    numbers(user)
    assert panel.table.isVisible()
    panel.measures.groups["pores"].click()
    numbers(user)
    names = panel.figures.objects.names
    assert panel.figures.isVisible() and names.index("open_porosity") < names.index("d10")
    panel.measures.name.setText("pH3")
    panel.measures.name.setFocus()
    QTest.keyClick(panel.measures.name, Qt.Key.Key_Return)
    assert not panel.figures.isEnabled(), "the figures are out of date"
    numbers(user)
    assert panel.figures.objects.heading("pH3_percent_positive")[0] == "pH3 % positive"
    assert panel.figures.isEnabled() and user.canvas.hasFocus()


def test_naming_the_boundaries_makes_grains_that_fill_the_image(user):
    box = start(user).measures
    user.choose("Measure")
    box.groups["grains"].click()
    assert box.boundaries.currentIndex() == -1 and not numbers(user).all()
    box.boundaries.setCurrentIndex(0)
    box.boundaries.activated.emit(0)
    assert numbers(user).all() and box.boundaries.currentText() == "Class 1"
    user.choose("Undo")
    assert box.boundaries.currentIndex() == -1


def test_a_marker_leaves_nothing_behind_for_the_next_work(user):
    box = start(user).measures
    user.choose("Measure")
    numbers(user)
    box.name.setText("pH3")
    box.add()
    user.session.start(painted_project(user.folder, particles()[0].astype(np.uint16) * 200))
    numbers(user)
    mean = user.session.analysis.findings.columns["mean_intensity"].mean()
    assert not box.name.text() and int(box.threshold.text()) == round(mean, -1)
