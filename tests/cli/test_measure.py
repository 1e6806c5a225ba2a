import argparse
import csv
import math
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import tifffile
from label_images import cells
from numpy.testing import assert_allclose, assert_array_equal

from treebrush.algorithms.data.errors import InputError
from treebrush.cli import measure
from treebrush.formats.image import Image, PixelSize
from treebrush.formats.masks import write_class_masks, write_mask

NAMES = {1: "matrix", 2: "=1+1"}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(line):
    parser = argparse.ArgumentParser()
    measure.configure(parser)
    measure.run(parser.parse_args([*line.split(), "-o", "out"]))


def column(table, name, kind=float):
    with Path("out", f"{table}.csv").open(encoding="utf-8-sig", newline="") as file:
        return [kind(row[name]) for row in csv.DictReader(file)]


def scene():
    """A 4 x 5 block with a hole of one pixel, and a speck, in a 20 x 30 matrix."""
    mask = np.ones((20, 30), np.uint8)
    mask[2:6, 3:8] = mask[15, 20] = 2
    mask[3, 5] = 1
    return mask


def save(name, mask=None, size=None, axes=""):
    mask = scene() if mask is None else mask
    Path(name).parent.mkdir(exist_ok=True)
    write_mask(name, mask, Image.from_array(mask, stack_axes=axes, pixel_size=size), NAMES, {})


def test_tables_are_in_the_masks_unit_and_rows_lead_to_objects():
    save("µ.png", size=PixelSize(0.5, 2.0, "µm", "typed"))
    pixels = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)
    PIL.Image.fromarray(pixels).save("photo.png")
    run("µ.png --images photo.png")
    assert column("classes", "class_name", str) == ["matrix", "'=1+1"]
    assert_allclose(column("classes", "area_fraction"), [580 / 600, 20 / 600])
    assert column("objects", "area") == [579, 19, 1, 1]
    assert (column("objects", "centroid_x")[-1], column("objects", "centroid_y")[-1]) == (10.25, 31)
    assert set(column("objects", "file", str) + column("objects", "unit", str)) == {"µ.png", "µm"}
    assert column("objects", "touches_border", str) == ["TRUE", "FALSE", "FALSE", "FALSE"]
    numbers = tifffile.imread("out/µ.objects.tif")
    means = [pixels[numbers == number, 1].mean() for number in column("objects", "object")]
    assert_allclose(column("objects", "mean_intensity_Green"), means)
    assert sum(column("sizes", "objects")) == 4
    with PIL.Image.open("out/sizes.png") as picture:
        assert (np.asarray(picture)[..., :3] == (0x08, 0x50, 0xF8)).all(axis=2).any()


def test_clean_up_takes_names_and_numbers():
    save("a.png")
    run("a.png --fill-holes 2 --min-pixels 2 --no-objects Matrix --pixel-size 2 --unit um")
    assert column("objects", "area") == [80]
    assert column("classes", "pixels") == [580, 20]


def test_regions_are_rectangles_or_images():
    save("a.png")
    PIL.Image.fromarray(np.indices((20, 30))[1] < 10).save("left.png")
    run("a.png --region left.png --exclude 0,10,999,999")
    assert column("classes", "area_fraction") == [0.81, 0.19]


def test_no_objects_give_a_header():
    save("a.png", np.zeros((5, 5), np.uint8))
    run("a.png")
    (header,) = Path("out/objects.csv").read_text("utf-8-sig").splitlines()
    assert header.startswith("file,object,class,class_name,area,")


def test_black_is_background_in_black_and_white_masks():
    PIL.Image.fromarray(np.uint8(255) * (scene() == 2)).save("a.png")
    PIL.Image.fromarray(np.zeros((9, 9), np.uint8)).save("b.png")
    run("a.png b.png --min-pixels 3")
    assert column("classes", "pixels") == [581, 19, 81, 0]
    assert column("objects", "touches_border", str) == ["FALSE"]
    assert_allclose(column("summary", "mean_fraction")[1], 19 / 600 / 2)
    run("a.png --fill-holes 255 --exclude 0,19,30,1")
    assert column("classes", "pixels") == [549, 21]


@pytest.mark.parametrize(("ours", "touches"), [(True, "TRUE"), (False, "FALSE")])
def test_zero_counts_nowhere_in_other_masks(ours, touches):
    mask = scene()
    mask[16:] = 0
    save("a.png", mask) if ours else PIL.Image.fromarray(mask).save("a.png")
    run("a.png")
    assert_allclose(column("classes", "area_fraction"), [460 / 480, 20 / 480])
    assert column("objects", "touches_border", str)[-1] == touches


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_one_phase_beside_an_excluded_strip_is_not_taken_for_black_and_white(suffix):
    mask = np.ones((20, 20), np.uint8)
    mask[15:] = 0
    write_mask(f"a.{suffix}", mask, Image.from_array(mask), {}, {})
    run(f"a.{suffix}")
    assert column("classes", "area_fraction") == [1]
    (white_on_black,) = write_class_masks(f"b.{suffix}", mask, Image.from_array(mask), {})
    run(str(white_on_black))
    assert column("classes", "area_fraction") == [0.25, 0.75]


def test_masks_are_pooled_in_one_unit_and_keep_their_own_files():
    save("x/a.png", size=PixelSize(1, 1, "µm", "typed"))
    save("y/a.png", np.ones((10, 10), np.uint8), PixelSize(500, 500, "nm", "typed"))
    run("x/a.png y/a.png")
    assert column("classes", "area") == [580, 20, 25, 0]
    assert column("objects", "equivalent_diameter")[-1] == pytest.approx(math.sqrt(100 / math.pi))
    assert [Path(name).parent.name for name in column("classes", "file", str)] == ["x", "x", "y", "y"]
    assert_allclose(column("summary", "mean_fraction"), [59 / 60, 1 / 60])
    assert [tifffile.imread(f"out/{stem}.objects.tif").max() for stem in ("a", "a-2")] == [4, 1]
    run("x/a.png --unit nm")
    assert column("classes", "area") == [580e6, 20e6]


def test_images_pair_by_name():
    Path("images").mkdir()
    for stem, value in (("a", 10), ("b", 20)):
        save(f"{stem}.png", np.ones((4, 4), np.uint8))
        tifffile.imwrite(f"images/{stem}.tif", np.full((4, 4), value, np.uint16))
    run("a.png b.png --images images/b.tif images/a.tif")
    assert column("objects", "mean_intensity") == [10, 20]


def test_masks_find_their_images_though_the_shell_sorts_them_otherwise():
    for number in (1, 10):
        save(f"a{number}_mask.png", np.ones((4, 4), np.uint8))
        tifffile.imwrite(f"a{number}.tif", np.full((4, 4), number, np.uint16))
    run("a10_mask.png a1_mask.png --images a1.tif a10.tif")
    assert column("objects", "mean_intensity") == [10, 1]


def test_a_volume_is_measured_in_3d_and_a_series_by_frame():
    mask = np.ones((2, 5, 8, 9), np.uint8)
    mask[0, 1:4, 2:4, 2:4] = mask[1, 2, 5, 5] = 2
    size = PixelSize(0.5, 0.5, "µm", "typed", 3)
    save("tz.tif", mask, size, "TZ")
    run("tz.tif --no-objects 1")
    assert (column("objects", "frame"), column("objects", "volume")) == ([1, 2], [9, 0.75])
    assert column("objects", "centroid_z") == [7.5, 7.5]
    assert_array_equal(tifffile.imread("out/tz.objects.tif"), mask - 1)
    save("t.tif", mask[0], size, "T")
    run("t.tif --no-objects 1")
    assert (column("objects", "frame"), column("objects", "area")) == ([2, 3, 4], [1, 1, 1])


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("a.png scaled.png", "a.png is measured in px but scaled.png in µm"),
        ("a.png volume.tif", "a.png is 2-D but volume.tif is 3-D"),
        ("a.png missing.png", "missing.png does not exist"),
        ("a.png --images small.png", "30 x 20 but small.png is 4 x 4"),
        ("a.png --images a.png small.png scaled.png --exclude small.png", "small.png is 4 x 4"),
        ("a.png scaled.png --images small.png", "one image for each"),
        ("a.png scaled.png --images small.png a.png", "is named after a.png"),
        ("a.png --split carbide", "class 'carbide'"),
        ("a.png --split 999", "class '999'"),
        ("a.png --pixel-size 2", "--unit"),
        ("a.png --pixel-size nan --unit um", "above 0"),
        ("a.png --pixel-size 1e300 --unit um", "above 0"),
        ("a.png --unit um", "--pixel-size"),
        ("a.png --unit cubit", "cubit"),
        ("volume.tif --pixel-size 2 --unit um", "X Y Z"),
        ("a.png --exclude 0,50,5,5", "covers nothing"),
        ("a.png --region 1,2,3", "no rectangle"),
        ("a.png --min-pixels -1", "0 or more"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(line, words):
    save("a.png")
    save("small.png", np.ones((4, 4), np.uint8))
    save("scaled.png", size=PixelSize(1, 1, "µm", "typed"))
    save("volume.tif", np.ones((5, 6, 7), np.uint8), axes="Z")
    with pytest.raises(InputError, match=words):
        run(line)
    assert not Path("out").exists()


@pytest.mark.parametrize("name", ["out/sizes.png", "out/a.objects.tif"])
def test_an_input_is_never_replaced(name):
    save("a.png")
    save(name)
    before = Path(name).read_bytes()
    with pytest.raises(InputError, match="inputs"):
        run(f"a.png {name}")
    assert [path.read_bytes() for path in Path("out").iterdir()] == [before]


@pytest.mark.parametrize("first", [1, 70_001])
def test_numbered_objects_are_one_class_and_stay_apart_where_they_touch(first):
    for name, count in (("a.tif", 36), ("b.tif", 2), ("c.tif", 0)):
        tifffile.imwrite(name, cells(count, first, gap=0).astype(np.uint32))
    run("a.tif b.tif c.tif")
    assert column("objects", "pixels") == [144] * 38
    assert column("classes", "class_name", str) == ["Background", "Object"] * 3
    assert_allclose(column("classes", "area_fraction")[1::2], np.array([36, 2, 0]) * 144 / (96 * 128))


def test_a_few_numbered_objects_need_a_word():
    tifffile.imwrite("a.tif", cells(12, gap=0).astype(np.uint8))
    with pytest.raises(InputError, match="--values objects, or --values classes"):
        run("a.tif")
    for word, classes in (("objects", [1] * 12), ("classes", [*range(1, 13)])):
        run(f"a.tif --values {word}")
        assert column("objects", "class") == classes


@pytest.mark.parametrize(("gap", "dtype", "tags"), [(-1, "i2", []), (255, "u1", [(42113, "s", 0, "255", True)])])
def test_gaps_in_a_binary_mask_are_not_its_background(gap, dtype, tags):
    mask = scene().astype(dtype) - 1
    mask[16:] = gap
    tifffile.imwrite("a.tif", mask, extratags=tags)
    run("a.tif")
    assert (column("classes", "class"), column("classes", "pixels")) == ([0, 1], [460, 20])
    run("a.tif --values 0=land,1=water --no-objects land")
    assert (column("classes", "class_name", str), column("classes", "pixels")) == (["land", "water"], [460, 20])


def test_a_mask_of_one_colour_on_black_has_a_background():
    PIL.Image.fromarray(np.uint8([[0, 0, 0], [200, 0, 0]])[scene() - 1]).save("a.png")
    run("a.png")
    assert column("classes", "pixels") == [580, 20]


@pytest.mark.parametrize("name", ["summary.csv", "sizes.png", "a.objects.tif"])
def test_only_its_own_unchanged_files_are_replaced(name):
    save("a.png")
    Path("out").mkdir()
    for why in ("is not one of Treebrush's results", "has been changed"):
        Path("out", name).write_text("mine")
        before = {path: path.read_bytes() for path in Path("out").glob("*.*") if path.is_file()}
        with pytest.raises(InputError, match=f"{name} {why}"):
            run("a.png --min-pixels 5")
        assert {path: path.read_bytes() for path in Path("out").glob("*.*") if path.is_file()} == before
        Path("out", name).unlink()
        run("a.png --min-pixels 5"), run("a.png")
        assert len(column("objects", "area")) == 4
