"""The scale bar, the time plot, and maps in the window."""

import csv
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from driving import LEFT, NO_KEYS, two_halves
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from treebrush.formats.image import PixelSize
from treebrush.gui.actions.opening import open_paths
from treebrush.gui.panels.channels import ChannelPanel
from treebrush.gui.panels.images import add_paths
from treebrush.gui.panels.measuring import MeasurePanel
from treebrush.gui.panels.status import Status
from treebrush.gui.panels.time_plot import TimePlot


def open_tiff(user, pixels, name="image.tif", **options):
    tifffile.imwrite(path := user.folder / name, pixels, **options)
    open_paths(user.window, [path])
    user.wait()


def bar_length(canvas):
    """The longest white run in the canvas's lowest rows, in image pixels."""
    picture = canvas.grab().toImage().convertToFormat(QImage.Format.Format_RGB32)
    rows = np.frombuffer(picture.constBits(), np.uint32).reshape(picture.height(), -1)[-30:] == 0xFFFFFFFF
    runs = (np.diff(np.flatnonzero(np.diff(row, prepend=False, append=False)))[::2] for row in rows)
    return max(run.max(initial=0) for run in runs) / canvas.camera.zoom


def test_the_scale_bar_is_a_round_length_in_the_size_that_is_measured_in(user):
    stated = {"imagej": True, "resolution": (1 / 0.3, 1 / 0.3), "metadata": {"unit": "um"}}
    open_tiff(user, two_halves()[0], **stated)
    session = user.session
    assert bar_length(user.canvas) * 0.3 == pytest.approx(5, abs=0.1)
    session.edit(session.project.with_images([replace(session.entry, pixel_size=PixelSize(7, 7, "nm", "typed"))]), "")
    assert bar_length(user.canvas) * 7 == pytest.approx(100, abs=2)
    user.drag((10, 20), (80, 30))
    tifffile.imwrite(other := user.folder / "other.tif", two_halves()[0], **stated)
    add_paths(user.window, [other])
    user.wait()
    session.show_image(session.project.images[1].id)
    user.wait()
    assert user.canvas.scale_layer.size is None and bar_length(user.canvas) > 5  # its file's size was disproved
    user.choose("Show the scale bar")
    assert bar_length(user.canvas) < 1


def test_the_time_plot_follows_the_work_and_agrees_with_the_tables(user):
    widths = (40, 30, 22, 10)
    film = np.random.default_rng(0).integers(40, 60, (4, 64, 96), np.uint8)
    for frame, width in zip(film, widths, strict=True):
        frame[:, 20 : 20 + width] += 120
    open_tiff(user, film, imagej=True, metadata={"axes": "TYX", "finterval": 600})
    user.drag((8, 80), (56, 85))
    user.key("2")
    user.drag((8, 35), (56, 45))
    user.choose("Plot over time")
    plot = user.window.findChild(TimePlot)
    plot.redraw()
    assert plot.caption.text() == "Area (px²) against time (min)" and plot.chart.times.tolist() == [0, 10, 20, 30]
    np.testing.assert_allclose(plot.chart.lines[1][1], np.multiply(widths, 64), atol=64)
    assert plot.advice.text().startswith("Frame 4 ")

    frames = plot.course.frames
    plot.interval.setFocus()
    plot.interval.selectAll()
    QTest.keyClicks(plot.interval, "12 h")
    QTest.keyClick(plot.interval, Qt.Key.Key_Return)
    QTest.mouseClick(plot.chart, LEFT, NO_KEYS, QPoint(plot.chart.width() - 20, 40))
    user.wait()
    assert user.session.plane == 3 and plot.course.frames is frames  # neither needs measuring again
    plot.classes.setCurrentIndex(2)
    plot.copy.click()
    header, *copied = (line.split("\t") for line in QApplication.clipboard().text().splitlines())
    assert header == ["Time (h)", "Class 2: Area (px²)"]
    (folder := user.folder / "tables").mkdir()
    user.choose("Export measurements", folder)
    with (folder / "classes.csv").open(encoding="utf-8-sig") as file:
        rows = [[f"{float(row['time_s']) / 3600:g}", row["area"]] for row in csv.DictReader(file)][1::2]
    assert copied == rows and [time for time, _ in rows] == ["0", "12", "24", "36"]

    user.drag((8, 24), (56, 25))
    user.wait()
    plot.redraw()
    assert not plot.advice.text()
    plot.quantity.setCurrentText("Count")
    assert plot.chart.lines[0][1].tolist() == [1, 1, 1, 1]
    user.choose("Touch up")
    user.drag((30, 60), (30, 70))
    user.wait()
    plot.redraw()
    assert plot.chart.lines[0][1].tolist() == [1, 1, 1, 2]
    user.choose("Save project", saved := user.folder / "film.treebrush")
    user.choose("Close")
    open_paths(user.window, [saved])
    user.wait()
    assert user.session.entry.frame_interval == 12 * 3600


def test_a_map_opens_in_true_colour_with_its_coordinates_and_hectares(user):
    names = ["B2", "B3", "B4", "B8"]
    bands = np.zeros((4, 96, 128), np.uint16)
    bands[2, :, :64] = bands[0, :, 64:] = bands[3, :48] = 3000  # red, blue, and infrared
    bands[1, -8:] = 3000
    items = "".join(f'<Item name="D" sample="{at}" role="description">{name}</Item>' for at, name in enumerate(names))
    tags = [
        (33550, "d", 3, (10, 10, 0)),
        (33922, "d", 6, (0, 0, 0, 500_000, 4_000_000, 0)),
        (34735, "H", 12, (1, 1, 0, 2, 1024, 0, 1, 1, 3072, 0, 1, 32630)),
        (42112, "s", 0, f"<GDALMetadata>{items}</GDALMetadata>"),
    ]
    open_tiff(user, bands, extratags=tags, photometric="minisblack", planarconfig="separate")
    assert (user.seen((20, 20)), user.seen((20, 100))) == ((255, 0, 0), (0, 0, 255))
    red, green, _ = lists = user.window.findChild(ChannelPanel).bands.lists
    assert [each.currentText() for each in lists] == ["B4", "B3", "B2"]
    for box in (red, green):
        box.setCurrentIndex(3)
        box.activated.emit(3)
    user.wait()
    assert user.seen((20, 20)) == (255, 255, 0) and [each.currentText() for each in lists] == ["B8", "B8", "B2"]

    counting = user.session.project.counting
    assert counting.background == 0 and not counting.separates(2)  # so that polygons cover the map
    user.drag((10, 20), (80, 30))
    user.key("2")
    user.drag((10, 100), (80, 110))
    user.choose("Measure")
    (status := user.window.findChild(Status)).refresh()
    user.wait()
    assert "map 501105, 3999195" in status.pixel.text()
    classes = user.window.findChild(MeasurePanel).classes
    assert classes.headerItem().text(1) == "ha"
    assert sum(float(classes.topLevelItem(row).text(1)) for row in (0, 1)) == pytest.approx(122.88, abs=0.02)
