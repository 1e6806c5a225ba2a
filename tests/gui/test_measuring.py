import csv
import io
import json
from dataclasses import replace
from random import Random

import numpy as np
import PIL.Image
import pytest
import tifffile
from driving import LEFT, NO_KEYS
from particles import DISCS, EXAMPLES, KINDS, NEEDLES, RING, SPECK, box, changed, painted_project, particles
from PySide6.QtCore import QLocale, QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QScrollArea

from treebrush.algorithms.tiles import tiling
from treebrush.gui.panels.measuring import MeasurePanel
from treebrush.gui.panels.side_views import SideViews
from treebrush.gui.panels.sorting import SortPanel
from treebrush.gui.state import analysis
from treebrush.gui.widgets.object_table import ObjectModel, ObjectTableView, number_text
from treebrush.project.entry import ImageEntry
from treebrush.project.project import PaintClass, Project
from treebrush.project.results.analysis import Analyser
from treebrush.project.results.masking import Masks
from treebrush.project.storing.project_file import Document
from treebrush.project.workbench import Workbench


def start(user, project, tab="Measure"):
    user.session.start(project)
    user.wait()
    if tab:
        user.choose(tab)
    return user.window.findChild(SortPanel if tab == "Classify objects" else MeasurePanel)


def settled(user):
    live = user.window.session.analysis
    user.qtbot.waitUntil(lambda: live.current and user.session.idle, timeout=300_000)
    user.wait()
    return live.findings


def press(panel, name):
    QTest.mouseClick(next(b for b in panel.findChildren(QAbstractButton) if b.accessibleName() == name), LEFT)


def type_into(field, text):
    field.selectAll()
    QTest.keyClicks(field, text)
    QTest.keyClick(field, Qt.Key.Key_Return)


def cells(table, name):
    model = table.objects
    return [model.index(row, model.names.index(name)).data() for row in range(model.rowCount())]


def click_row(table, row):
    QTest.mouseClick(table.viewport(), LEFT, NO_KEYS, table.visualRect(table.objects.index(row, 0)).center())


def is_particle(colour):
    return colour[2] > colour[0]


def test_nothing_is_measured_until_the_tab_is_shown_and_the_brush_rests(user):
    panel, live = start(user, painted_project(user.folder), tab=""), user.window.session.analysis
    assert user.session.results.final and live.findings is None
    user.choose("Measure")
    first = settled(user)
    assert panel.classes.topLevelItem(1).text(3) == str(len(DISCS) + len(NEEDLES) + 2)
    assert float(panel.classes.topLevelItem(1).text(2)[:-1]) == pytest.approx(
        100 * np.mean(particles()[1] == 2), abs=0.3
    )
    assert sum(bar.opts["height"].sum() for bar in panel.histogram.plot.getPlotItem().items) == 14
    user.drag((110, 5), (110, 60), release=False)
    user.wait()
    assert live.findings is first and panel.caption.text() == "Updating…"
    QTest.mouseRelease(user.window.windowHandle(), LEFT, NO_KEYS, user.position((110, 60)))
    assert settled(user) is not first


def test_a_row_shows_its_object_and_an_object_its_row(user):
    panel = start(user, painted_project(user.folder))
    findings, table = settled(user), panel.table
    plain, number = user.seen(NEEDLES[4]), int(findings.numbers[0][NEEDLES[4]])
    user.choose("Pick")
    user.drag(NEEDLES[4])
    user.wait()
    assert cells(table, "object")[table.currentIndex().row()] == str(number) and user.seen(NEEDLES[4]) != plain
    header = table.horizontalHeader()
    QTest.mouseClick(header.viewport(), LEFT, NO_KEYS, QPoint(header.sectionViewportPosition(2) + 20, 9))
    assert cells(table, "object")[table.currentIndex().row()] == str(number)
    user.canvas.look_through(replace(user.canvas.camera, zoom=20, centre=(20, 20)))
    table.scrollToTop()
    click_row(table, 0)
    view = user.canvas.camera.view
    assert view.top < SPECK[0] < view.bottom and view.left < SPECK[1] < view.right


def test_no_area_reads_as_a_fraction_where_the_comma_is_the_decimal_sign():
    assert [number_text(value) for value in (9054.2, 9.0542)] == ["9\u202f054", "9.054"]


def copied():
    return list(csv.reader(io.StringIO(QApplication.clipboard().text()), delimiter="\t"))


def test_selected_rows_are_copied_in_the_order_shown(user):
    table = start(user, painted_project(user.folder)).table
    settled(user)
    table.horizontalHeader().sectionClicked.emit(2)
    click_row(table, 3)
    held = Qt.KeyboardModifier.ControlModifier
    QTest.mouseClick(table.viewport(), LEFT, held, table.visualRect(table.objects.index(1, 0)).center())
    user.wait()
    user.key("Ctrl+C")
    header, *rows = copied()
    assert header[:3] == ["Object", "Class", "Area (px²)"]
    assert [row[0] for row in rows] == cells(table, "object")[1:4:2]
    assert user.window.session.analysis.selection == int(rows[0][0])
    user.key("Ctrl+A")
    user.key("Ctrl+C")
    assert [row[0] for row in copied()[1:]] == cells(table, "object")


@pytest.mark.parametrize(("locale", "number"), [("en_US", "-1234.56789"), ("de_DE", "-1234,56789")])
def test_a_spreadsheet_takes_copied_names_as_text_and_numbers_as_numbers(qtbot, locale, number):
    qtbot.addWidget(table := ObjectTableView())
    table.setLocale(QLocale(locale))
    names = np.array(["=1+1", "a.b\t=2\n=3"], object)
    table.show_objects({"class_name": names, "tilt": np.array([-1234.56789, np.nan])}, np.arange(2), "µm")
    table.selectAll()
    assert table.copy_rows() == 2 and copied()[1:] == [["'=1+1", number], [names[1], ""]]


def test_the_table_of_50_000_objects_makes_only_the_cells_in_sight(qtbot, monkeypatch):
    areas, asked, data = np.random.default_rng(0).random(50_000), set(), ObjectModel.data
    monkeypatch.setattr(
        ObjectModel, "data", lambda self, index, role=0: asked.add(index.row()) or data(self, index, role)
    )
    counted, count = [], ObjectModel.rowCount
    monkeypatch.setattr(ObjectModel, "rowCount", lambda *arguments: counted.append(1) or count(*arguments))
    qtbot.addWidget(table := ObjectTableView())
    table.show_objects({"object": np.arange(1, 50_001), "area": areas}, np.arange(50_000), "µm")
    table.show()
    for _ in range(2):
        table.horizontalHeader().sectionClicked.emit(1)
    table.grab()
    assert table.objects.index(0, 0).data() == str(areas.argmax() + 1) and 0 < len(asked) < 100
    counted.clear()
    table.selectAll()
    table.grab()
    assert 0 < len(counted) < 5000


def test_the_pixel_size_says_where_it_came_from_and_can_be_typed_or_drawn(user):
    panel = start(user, painted_project(user.folder, PhysicalSizeX=0.5, PhysicalSizeY=0.5))
    size, pixels = panel.pixel_size, settled(user).analysis.report.objects.pixels
    assert size.field.typed == ("0.5", "µm") and "OME" in size.origin.text()
    type_into(size.field.text, "20 nm")
    assert np.allclose(settled(user).columns["area"], 400 * pixels) and "Typed" in size.origin.text()
    type_into(size.field.text, "wide")
    assert "wide" in user.problems.pop() and size.field.typed == ("20", "nm")
    user.window.banner.hide()
    user.choose("Scale bar")
    user.drag((150, 20), (151, 220))
    type_into(user.window.focusWidget(), "50")
    assert user.session.entry.pixel_size.x == pytest.approx(0.25, rel=0.005) and "scale bar" in size.origin.text()
    user.choose("Export mask", path := user.folder / "mask.tif")
    with tifffile.TiffFile(path) as file:
        assert np.divide(*file.pages[0].tags["XResolution"].value) == pytest.approx(4, rel=0.005)
    press(size, "Reset the pixel size")
    assert size.field.typed == ("0.5", "µm")


def test_the_canvas_shows_what_is_exported(user):
    panel = start(user, painted_project(user.folder))
    request = user.session.results.request
    assert is_particle(user.seen(SPECK)) and not is_particle(user.seen(RING))
    panel.clean_up.least.setValue(80)
    panel.clean_up.table.topLevelItem(1).setCheckState(2, Qt.CheckState.Checked)
    user.choose("Touch up")
    user.key("2")
    user.drag((120, 20), (120, 60))
    user.choose("Pan")
    settled(user)
    assert user.session.results.request is request, "nothing is trained or segmented again"
    user.choose("Exclude")
    user.drag((145, -3), (163, 302))
    user.choose("Region")
    user.drag((-3, -3), (150, 100))
    user.choose("Pan")
    assert settled(user).analysis.report.classes.pixels.sum() == pytest.approx(145 * 100, rel=0.02)
    user.choose("Export mask", path := user.folder / "mask.png")
    mask = np.asarray(PIL.Image.open(path))
    for point, number in ((SPECK, 1), (RING, 2), ((120, 40), 2)):
        assert mask[point] == number and is_particle(user.seen(point)) == (number == 2)
    assert not mask[146:].any() and np.ptp(user.seen((155, 50))) == 0
    assert sum(user.seen((55, 200))) < sum(user.seen((55, 50)))
    user.choose("Touch up")
    user.canvas.tool.erase.click()
    user.drag((120, 20), (120, 60))
    assert not user.session.entry.touch_ups
    for _ in range(3):
        user.choose("Undo")
    assert settled(user).mask.all() and user.seen((155, 50)) == (particles()[0][155, 50],) * 3


def test_a_large_volume_is_measured_when_asked_and_a_row_goes_to_its_slice(user, monkeypatch):
    user.window.findChild(SideViews).set_wanted(False)  # they would segment it all unasked
    monkeypatch.setattr(analysis, "LIVE_VOXELS", 1000)
    pixels = np.stack([particles()[0]] * 7)
    pixels[5:, 110:125, 20:35] = 180
    panel = start(user, painted_project(user.folder, pixels, axes="ZYX"))
    assert panel.whole.isVisible() and not panel.table.isVisible()
    press(panel, "Segment it all")
    findings = settled(user)
    assert "volume" in findings.columns and not panel.whole.isVisible()
    panel.table.scrollToBottom()
    click_row(panel.table, len(findings.analysis.report.objects) - 1)
    user.wait()
    assert user.session.plane == 5 and settled(user).analysis.measurements is findings.analysis.measurements


def test_a_tiled_image_is_measured_when_asked_and_cleaned_without_segmenting_again(user, monkeypatch):
    monkeypatch.setattr(tiling, "WHOLE_BYTES", 1)
    monkeypatch.setattr(tiling, "LONGEST_SIDE", 256)
    panel = start(user, painted_project(user.folder))
    assert user.session.results.final.tiled and panel.whole.isVisible()
    press(panel, "Segment it all")
    assert len(settled(user).analysis.report.objects) == 14
    monkeypatch.setattr(Workbench, "pieces", None)
    panel.clean_up.least.setValue(80)
    assert len(settled(user).analysis.report.objects) == 13 and not is_particle(user.seen(SPECK))
    user.choose("Export mask", path := user.folder / "mask.png")
    assert np.array_equal(np.asarray(PIL.Image.open(path)), settled(user).mask[0])


def test_the_table_follows_the_frame_and_the_image_on_screen(user):
    pixels = np.stack([particles()[0]] * 2)
    pixels[1, 110:] = 90
    PIL.Image.fromarray(pixels[0, :60]).save(other := user.folder / "discs.png")
    project = painted_project(user.folder, pixels, axes="TYX").with_images([ImageEntry(other)])
    table = start(user, changed(replace(project, kinds=KINDS), examples=EXAMPLES)).table
    user.choose("Classified objects")
    for show, count in (
        (lambda: None, 14),
        (lambda: user.session.show_plane(1), 12),
        (lambda: user.session.show_image(project.images[1].id), 6),
    ):
        show()
        user.wait()
        settled(user)
        assert table.objects.rowCount() == count and np.argmax(user.seen(DISCS[4])) == 0
    assert cells(table, "kind_name").count("=1+1") == len(DISCS)
    user.session.start(Project())
    user.wait()
    assert user.window.session.analysis.findings is None


def test_an_excluded_region_reaches_other_images_once_the_user_says_so(user):
    PIL.Image.fromarray(particles()[0]).save(other := user.folder / "other.png")
    project = changed(painted_project(user.folder), excluded=box(145, 0, 160, 300)).with_images([ImageEntry(other)])
    start(user, project)
    user.choose("Exclude")
    user.choose("Next image")
    assert settled(user).mask.all() and not user.canvas.tool.origin.text()
    user.choose("Previous image")
    user.canvas.tool.share.click()
    user.choose("Next image")
    assert not settled(user).mask[0, 145:].any() and user.seen((155, 50)) != (particles()[0][155, 50],) * 3
    assert project.images[0].path.name in user.canvas.tool.origin.text() and not user.canvas.tool.share.isChecked()
    user.drag((-3, -3), (10, 20))
    assert settled(user).mask[0, [5, 80, 155], 5].astype(bool).tolist() == [False, True, False]
    user.choose("Previous image")
    assert settled(user).mask[0, [5, 80, 155], 5].astype(bool).tolist() == [True, True, False]


def test_every_export_is_in_the_menu_and_spares_the_project(user):
    project = changed(replace(painted_project(user.folder), kinds=KINDS), examples=EXAMPLES)
    start(user, project.with_classes([PaintClass(2, "=1+1<b>", "#0000ff")]), tab="")
    assert not user.window.menus.actions["Export outlines for QGIS"].isEnabled()
    for name, file in [
        ("an overlay picture", "o.jpg"), ("outlines for QuPath", "o.geojson"), ("outlines for ImageJ", "o.zip"),
        ("classified objects", "k.tif"), ("mask", "m.zarr"), ("measurements", ""),
    ]:  # fmt: skip
        user.choose(f"Export {name}", user.folder / file)
        assert (user.folder / (file or "objects.csv")).exists()
    assert ",'=1+1<b>,2,<b>," in (user.folder / "objects.csv").read_text("utf-8-sig")
    (table := user.folder / "objects.csv").write_text("mine")
    user.choose("Export measurements", user.folder, "Keep it")
    user.window.set_document(Document(path=table))
    user.choose("Export measurements", user.folder, "Replace")
    assert "inputs" in user.problems.pop() and table.read_text() == "mine"


def test_outlines_of_a_map_lie_on_the_map(user):
    rasterio, shapely = pytest.importorskip("rasterio"), pytest.importorskip("shapely.geometry")
    project, (pixels, _) = painted_project(user.folder), particles()
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(2, 0, 500_000, 0, -2, 4_000_000)}
    with rasterio.open(project.images[0].path, "w", "GTiff", 300, 160, 1, dtype="uint8", **place) as file:
        file.write(pixels, 1)
    start(user, changed(replace(project, kinds=KINDS), examples=EXAMPLES), tab="")
    user.choose("Export outlines for QGIS", path := user.folder / "map.geojson")
    user.choose("Export mask", user.folder / "mask.tif")
    with rasterio.open(user.folder / "mask.tif") as file:
        assert file.transform == place["transform"] and file.crs.to_epsg() == 32633
        point = shapely.Point(file.xy(*NEEDLES[3]))
    (found,) = (f for f in json.loads(path.read_text())["features"] if shapely.shape(f["geometry"]).contains(point))
    assert found["properties"]["kind_name"] == "<b>"


def test_a_few_clicks_sort_all_the_objects(user):
    panel = start(user, painted_project(user.folder), "Classify objects")
    for points, colour in ((DISCS, "#ff0000"), (NEEDLES, "#00ff00")):
        press(panel, "Add type")
        user.answers.append(colour)
        press(panel, "Colour of type")
        for point in points[:2]:
            settled(user)
            user.drag(point)
    press(panel, "Rename type")
    type_into(user.window.focusWidget(), "<b>Needle")
    findings = settled(user)
    assert [np.argmax(user.seen(point)) for point in (*DISCS[3:], *NEEDLES[3:])] == [0, 0, 0, 1, 1, 1]
    assert [panel.kinds.topLevelItem(1).text(index) for index in range(3)] == ["<b>Needle", "2", "6"]
    panel.features.method.setCurrentIndex(2)
    panel.features.method.activated.emit(2)
    many = settled(user).analysis.sorting.components
    panel.features.share.groove.setValue(0)
    assert settled(user).analysis.sorting.components < many and panel.features.share.readout.text() == "50.0%"
    assert settled(user).analysis.measurements is findings.analysis.measurements
    user.drag(NEEDLES[0])
    user.drag(DISCS[0])
    assert [each.kind for each in user.session.entry.examples] == [1, 2, 2]
    user.choose("Undo")
    user.choose("Undo")
    user.choose("Measure")
    user.key("1")
    user.drag((110, 5), (110, 60))
    settled(user)
    assert cells(user.window.findChild(MeasurePanel).table, "kind_name").count("<b>Needle") >= 2
    panel.delete()
    assert len(user.session.entry.examples) == 2


@pytest.mark.parametrize("tab", ["Measure", "Classify objects"])
def test_the_tabs_fit_a_small_screen(user, tab):
    project = changed(replace(painted_project(user.folder), kinds=KINDS), examples=EXAMPLES)
    start(user, project.with_classes([PaintClass(2, "A long name " * 20, "#0000ff")]), tab)
    settled(user)
    area = user.window.tabs.currentWidget()
    assert isinstance(area, QScrollArea) and user.canvas.width() > 700
    assert not area.horizontalScrollBar().isVisible() and not area.verticalScrollBar().isVisible()


@pytest.mark.parametrize("seed", range(2))
def test_random_use_ends_with_the_table_that_a_fresh_start_gives(user, seed):
    random = Random(seed)
    sort = start(
        user, changed(replace(painted_project(user.folder), kinds=KINDS), examples=EXAMPLES), "Classify objects"
    )
    panel, actions = user.window.findChild(MeasurePanel), user.window.menus.actions
    names = [
        "Touch up",
        "Exclude",
        "Region",
        "Pick",
        "Click examples",
        "Brush",
        "Undo",
        "Redo",
        "Measure",
        "Classified objects",
    ]

    def drag():
        user.drag(*((random.randrange(160), random.randrange(300)) for _ in range(2)))

    steps = [
        *(actions[name].trigger for name in names),
        *(drag, drag, drag, drag, drag, user.wait, sort.add, sort.delete),
        lambda: panel.clean_up.least.setValue(random.randrange(200)),
        lambda: panel.clean_up.table.topLevelItem(1).setCheckState(random.randint(1, 3), Qt.CheckState.Checked),
    ]
    for _ in range(60):
        random.choice(steps)()
    user.wait()
    user.choose("Measure")
    shown, project, bench = settled(user).columns, user.session.project, Workbench()
    analyser, entry = Analyser(Masks(bench)), project.images[0]
    fresh = analyser.sorted(project, entry, analyser.measured(project, entry, 0)).report.object_columns()
    assert shown.keys() == fresh.keys() and all(np.array_equal(shown[name], fresh[name]) for name in fresh)
