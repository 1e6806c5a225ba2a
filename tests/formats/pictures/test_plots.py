import numpy as np
from PIL import Image

from treebrush.algorithms.data.plots import Pictures, Plot, Series
from treebrush.formats.pictures.plots import draw_plot, write_figure

SERIES = [Series("first", [3, 2]), Series("second", [5, 1])]


def test_curves_hold_the_values_and_the_baseline():
    figure = draw_plot(Plot("name", "Title", "q", "error", [0.5, 0.9], SERIES, ("level", 7), log_y=True))
    assert [list(line.get_ydata()) for line in figure.axes[0].lines] == [[3, 2], [5, 1], [7, 7]]
    assert [text.get_text() for text in figure.legends[0].texts] == ["first", "second", "level"]


def test_names_get_bars():
    (axes,) = draw_plot(Plot("name", "Title", "graph", "error", ["a", "b"], SERIES)).axes
    assert [bar.get_height() for bar in sorted(axes.patches, key=lambda bar: bar.get_x())] == [3, 5, 2, 1]


def test_dollar_signs_are_not_read_as_a_formula(tmp_path):
    text = r"$\broken{$"
    write_figure(tmp_path / "plot.png", Plot("name", text, text, text, [text], [Series(text, [1])], (text, 2)))
    with Image.open(tmp_path / "plot.png") as image:
        assert image.format == "PNG"


def test_pictures_show_their_colours(tmp_path):
    write_figure(tmp_path / "a.png", Pictures("name", ["red", "labels"], [[np.ones((4, 4, 1)) * [1, 0, 0], np.eye(4)]]))
    with Image.open(tmp_path / "a.png") as image:
        assert image.convert("RGB").getpixel((image.width // 4, image.height // 2)) == (255, 0, 0)
