"""Files of labels that do not number their classes from 1, and classes whose names differ only in spelling."""

import json
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import tifffile
from label_images import cells, scribbles
from numpy.testing import assert_array_equal

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.image import Image
from treebrush.formats.images import read_image
from treebrush.formats.masks import write_mask
from treebrush.formats.strokes import AmbiguousLabels, read_strokes
from treebrush.project.editing.from_strokes import painted_project
from treebrush.project.entry import ImageEntry

FLOOD = Path(__file__).parents[4] / "shared/data/studies/flood"
ROWS, COLUMNS = np.indices((96, 128))
IMAGE, INSIDE, THREE = Image.from_array(ROWS), cells() > 0, 1 + COLUMNS // 48
NODATA_255 = {"extratags": [(42113, "s", 0, "255", True)]}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(labels, dtype=np.int32, values=None, **options):
    tifffile.imwrite("a.tif", labels.astype(dtype), **options)
    return read_strokes("a.tif", IMAGE, values=values).planes[0].read()


@pytest.mark.parametrize(
    ("labels", "dtype"),
    [(INSIDE, bool), (INSIDE, "u1"), (255 * INSIDE, "u1"), (cells(), "u2"), (cells(first=2**32 - 99), "u4")],
)
def test_a_mask_of_objects_is_two_classes(labels, dtype):
    assert_array_equal(read(labels, dtype), 1 + INSIDE)


def test_objects_in_colours_are_two_classes_too():
    colours = np.random.default_rng(0).integers(60, 256, (37, 3), np.uint8)
    PIL.Image.fromarray(colours[cells()] * INSIDE[..., None]).save("a.png")
    strokes = read_strokes("a.png", IMAGE)
    assert_array_equal(strokes.planes[0].read(), 1 + INSIDE)
    assert (strokes.names, strokes.colours) == ({1: "Background", 2: "Object"}, {})


@pytest.mark.parametrize(
    ("gap", "options"), [(-1, {}), (-9999, {}), (np.nan, {"dtype": "f4"}), (255, {"dtype": "u1", **NODATA_255})]
)
def test_gaps_are_not_the_background(gap, options):
    assert_array_equal(read(np.where(ROWS > 80, gap, INSIDE), **options), (1 + INSIDE) * (ROWS <= 80))


def test_nodata_in_a_palette_is_no_class():
    palette = np.random.default_rng(0).integers(0, 2**16, (3, 256), np.uint16)
    labels = read(np.where(ROWS > 80, 255, THREE), "u1", colormap=palette, photometric="palette", **NODATA_255)
    assert_array_equal(labels, THREE * (ROWS <= 80))


@pytest.mark.parametrize(
    "labels",
    [
        scribbles(THREE),
        scribbles(THREE == 1),
        scribbles(np.array([0, 1, 7, 255])[THREE]),
        THREE * (COLUMNS % 48 < 30),  # filled generously
        THREE,
        (1 + ROWS // 2) * (ROWS % 2) * (COLUMNS < 60),  # a line for each of 48 classes
    ],
)
def test_strokes_keep_their_numbers_without_a_question(labels):
    assert_array_equal(read(labels), labels)


def test_sparse_strokes_inside_a_footprint_keep_their_numbers():
    labels = scribbles(THREE) * (ROWS < 50)
    assert_array_equal(read(np.where(ROWS < 50, labels, 255), "u1", **NODATA_255), labels)


@pytest.mark.parametrize("labels", [cells(), INSIDE * 1])
def test_our_own_masks_are_read_as_they_are_numbered(labels):
    write_mask("a.png", labels, IMAGE, {}, {})
    assert_array_equal(read_strokes("a.png", IMAGE).planes[0].read(), labels)


@pytest.mark.parametrize(
    ("labels", "likely"),
    [
        (cells(12), 1 + (cells(12) > 0)),
        (255 * (cells(3) > 0), 1 + (cells(3) > 0)),
        (THREE - 1, THREE),
        (np.where(scribbles(THREE), THREE - 1, 255), scribbles(THREE)),
        (np.where(ROWS > 90, -1, cells(3) > 0), (1 + (cells(3) > 0)) * (ROWS <= 90)),
    ],
)
def test_an_ambiguous_file_is_refused_with_a_map_that_reads_it(labels, likely):
    with pytest.raises(AmbiguousLabels, match=r"a\.tif .*--values") as caught:
        read(labels)
    assert_array_equal(read(labels, values=caught.value.meaning.values), likely)
    assert_array_equal(read(labels, values="classes"), labels.clip(0))


def test_the_users_map_wins():
    assert_array_equal(read(THREE - 2, values="0=5,-1=4"), np.array([0, 4, 5, 1])[THREE])
    assert_array_equal(read(THREE, values={2: "none", "other": 9}), 9 * (THREE != 2))
    with pytest.raises(InputError, match="no value or class 'pore'"):
        read(THREE, values="pore=1")
    with pytest.raises(InputError, match=r"a\.tif: The value 70036 is no class"):
        read(cells(first=70_001), values="classes")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ([0 * INSIDE, INSIDE * 1 - (ROWS > 90), 1 + 0 * INSIDE], [[1], [1, 2], [2]]),
        ([cells(1), cells(), cells(3)], [[1, 2]] * 3),
        ([INSIDE * 1, INSIDE * 2], [[1], [2]]),
    ],
)
def test_files_that_go_together_are_read_by_one_convention(files, expected):
    paths = [Path(f"{at}.tif") for at in range(len(files))]
    for path, labels in zip(paths, files, strict=True):
        tifffile.imwrite(path, labels.astype(np.int16))
    project = painted_project([ImageEntry(Path("images", path)) for path in paths], paths, lambda _: IMAGE)
    assert [list(entry.strokes[0].counts) for entry in project.images] == expected


@pytest.mark.skipif(not FLOOD.is_dir(), reason="the test data is not beside the repository")
def test_a_real_flood_label():
    strokes = read_strokes(FLOOD / "label.tif", read_image(FLOOD / "S2.tif"))
    assert_array_equal(strokes.planes[0].read(), tifffile.imread(FLOOD / "label.tif") + 1)


def boxes(*classes, **more):
    """Squares of 10 pixels that overlap by half, in a row."""
    rings = [[[x, 0], [x + 10, 0], [x + 10, 10], [x, 10]] for x in range(0, 5 * len(classes), 5)]
    features = [
        {"geometry": {"type": "Polygon", "coordinates": [ring]}, "properties": {"class": name, **more}}
        for ring, name in zip(rings, classes, strict=True)
    ]
    Path("a.geojson").write_text(json.dumps({"features": features}))
    return "a.geojson"


@pytest.mark.parametrize("nothing", [None, "", " "])
def test_a_shape_without_a_class_is_asked_about(nothing):
    with pytest.raises(AmbiguousLabels, match=r"shapes without a class.*classless=none"):
        read_strokes(boxes("pore", nothing, name="box"), IMAGE)
    for target, row, names in [
        ("none", [1, 1, 0], ["pore"]),
        ("Pore", [1, 1, 1], ["pore"]),
        ("a", [1, 1, 2], ["pore", "a"]),
    ]:
        strokes = read_strokes("a.geojson", IMAGE, values=f"classless={target}")
        assert (strokes.planes[0].read()[0, :15:5].tolist(), [*strokes.names.values()]) == (row, names)


def test_capitals_and_spaces_do_not_make_a_class():
    path = boxes("Grey Matrix", "grey  matrix ", "Tumör", "TUMO\u0308R")
    assert read_strokes(path, IMAGE).names == {1: "Grey Matrix", 2: "Tumör"}
    assert read_strokes(path, IMAGE, {4: "tumör"}).planes[0].counts == {4: 150, 5: 100}


def test_a_name_for_each_shape_is_asked_about():
    with pytest.raises(AmbiguousLabels, match="a class for each shape"):
        read_strokes(boxes(*(f"cell {number}" for number in range(20))), IMAGE)


def test_shapes_of_class_zero_stay_apart_from_file_to_file():
    first = read_strokes(boxes(0, 1), IMAGE)
    second = read_strokes(boxes(0, 1, 2), IMAGE, first.names)
    assert (second.planes[0].read()[0, :15:5].tolist(), second.names) == ([2, 1, 3], {2: "0", 3: "2"})
