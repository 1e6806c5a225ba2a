import numpy as np
import PIL.Image
import pytest
from numpy.testing import assert_allclose
from skimage.measure import label, regionprops

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.image import PixelSize
from treebrush.formats.legend import Legend
from treebrush.formats.pictures.contact_sheet import COLUMNS, ROWS, thumbnail, write_contact_sheets
from treebrush.formats.pictures.drawing import fitted, font
from treebrush.formats.pictures.overlay import overlay_picture, write_overlay
from treebrush.formats.units import scale_bar

LEGEND = Legend({1: "Ферит\nµ", 300: "x" * 500}, {1: "#ff0000", 300: "#0000ff"})


def scene(shape):
    mask = np.zeros(shape, np.uint16)
    mask[:, : shape[1] // 3], mask[:, shape[1] // 3 : shape[1] // 2] = 1, 300
    return np.full((*shape, 3), 100, np.uint8), mask


def test_classes_are_tinted_and_listed_and_no_data_is_bare():
    rendering, mask = scene((300, 600))
    pixels = np.asarray(overlay_picture(rendering, mask, LEGEND))
    assert_allclose(pixels[5, [5, 250, 500]], [[170, 55, 55], [55, 55, 170], [100, 100, 100]], atol=1)
    assert {(255, 0, 0), (0, 0, 255)} <= set(map(tuple, pixels[300:].reshape(-1, 3)))
    assert (rendering == 100).all()


@pytest.mark.parametrize(("width", "bar"), [(1000, 200), (120, 80)])
def test_the_bar_is_as_long_as_it_says(width, bar):
    """50 µm on the large image; 5 µm on the small one, which is enlarged four times."""
    pixels = np.asarray(overlay_picture(*scene((100, width)), LEGEND, PixelSize(0.25, 9, "µm", "typed")))
    assert max(part.bbox[3] - part.bbox[1] for part in regionprops(label(pixels.max(axis=2) == 0))) == bar


@pytest.mark.parametrize(
    ("longest", "unit", "length", "text"),
    [(0.7, "µm", 0.5, "500 nm"), (1000, "nm", 1000, "1 µm"), (4900, "m", 2000, "2 km"), (19, "px", 10, "10 px")],
)
def test_bars_have_round_lengths(longest, unit, length, text):
    assert scale_bar(longest, unit) == (pytest.approx(length), text)


def test_the_font_has_more_than_ascii():
    missing = bytes(font(20).getmask("\uffff"))
    assert all(bytes(font(20).getmask(letter)) != missing for letter in "µμÅłЖאع")


def test_long_labels_keep_both_ends():
    text = fitted("start" + "_" * 300 + "017.tif", 13, 200)
    assert text.startswith("start") and text.endswith("017.tif") and font(13).getlength(text) <= 200


@pytest.mark.parametrize(("shape", "name"), [((1, 1), "a.png"), ((900, 3), "a.JPG"), ((2, 900), "a.tif")])
def test_any_shape_is_written(tmp_path, shape, name):
    write_overlay(tmp_path / name, *scene(shape), LEGEND)
    with PIL.Image.open(tmp_path / name) as picture:
        assert picture.width >= shape[1] and picture.height >= shape[0]


def test_an_unknown_ending_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"a\.doc"):
        write_overlay(tmp_path / "a.doc", *scene((9, 9)), LEGEND)


def test_contact_sheets_are_paged_and_lose_no_image(tmp_path):
    small = thumbnail("a.tif", scene((5, 100))[0], scene((50, 1000))[1], LEGEND)
    pages = write_contact_sheets(tmp_path / "sheet.png", (small for _ in range(COLUMNS * ROWS + 3)), LEGEND)
    assert [page.name for page in pages] == ["sheet.png", "sheet-2.png"]
    counts = []
    for page in pages:
        with PIL.Image.open(page) as picture:
            counts.append(label((np.asarray(picture) == small.pixels[0, 0]).all(axis=2)).max())
    assert counts == [COLUMNS * ROWS, 3]
    assert write_contact_sheets(tmp_path / "none.png", [], LEGEND) == []
