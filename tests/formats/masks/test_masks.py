"""Exports, read with the libraries that their consumers use."""

import itertools
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np
import PIL.Image
import PIL.PngImagePlugin
import pytest
import rasterio
import tifffile
import zarr
from image_files import stream_mask, stream_posteriors
from numpy.testing import assert_allclose, assert_array_equal
from skimage.color import deltaE_ciede2000, rgb2lab

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.strokes import Strokes
from treebrush.formats.image import Image, PixelSize
from treebrush.formats.images import read_image, read_slices
from treebrush.formats.masks import writing as masks
from treebrush.formats.masks.export import Export
from treebrush.formats.masks.streaming import tile_writer
from treebrush.formats.strokes import read_mask, read_strokes
from treebrush.resources.colours import LISTED, class_colour, to_rgb

SHAPE = (300, 270)
RANDOM = np.random.default_rng(0)
MASK = RANDOM.choice([0, 1, 2, 7], SHAPE).astype(np.uint16)
POSTERIORS = RANDOM.random((*SHAPE, 3), np.float32)
NAMES, COLOURS = {1: "Pore <µ> & 孔", 2: "=1+1", 7: "a/b"}, {1: "#102030", 2: "#000000"}
LIKE = Image.from_array(MASK, pixel_size=PixelSize(0.25, 0.5, "µm", "typed"))
STACK = Image.from_array(np.zeros((2, 3, *SHAPE), bool), stack_axes="TZ", pixel_size=PixelSize(2, 2, "nm", "OME", 5))


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_a_mask_is_a_palette_image_of_class_numbers(tmp_path, suffix):
    masks.write_mask(tmp_path / f"маска.{suffix}", MASK, LIKE, NAMES, COLOURS)
    with PIL.Image.open(tmp_path / f"маска.{suffix}") as picture:
        assert picture.mode == "P"
        assert_array_equal(picture, MASK)
        assert picture.getpalette()[3:6] + picture.getpalette()[21:24] == [16, 32, 48, *to_rgb(class_colour(7))]


@pytest.mark.parametrize("suffix", ["png", "tif", "zarr"])
@pytest.mark.parametrize("factor", [1, 1000])
def test_a_mask_comes_back_with_its_names_and_scale(tmp_path, suffix, factor):
    masks.write_mask(tmp_path / f"a.{suffix}", MASK * factor, LIKE, NAMES, COLOURS)
    mask = read_mask(tmp_path / f"a.{suffix}")
    assert_array_equal(mask.labels, MASK * factor)
    assert (mask.names, mask.colours, mask.image.pixel_size) == (NAMES, COLOURS | {7: class_colour(7)}, LIKE.pixel_size)


def test_imagej_finds_a_stacks_axes_and_scale(tmp_path):
    stack = np.stack([np.roll(MASK, plane) for plane in range(6)])
    masks.write_mask(tmp_path / "a.tif", stack, STACK, NAMES, {})
    masks.write_posteriors(tmp_path / "p.tif", stack[..., None] * POSTERIORS, STACK, list(NAMES.values()))
    with tifffile.TiffFile(tmp_path / "a.tif") as file:
        assert (file.series[0].axes, file.imagej_metadata["unit"], file.imagej_metadata["spacing"]) == ("TZYX", "nm", 5)
        assert file.pages.first.resolution == (0.5, 0.5)
        assert_array_equal(file.asarray(), stack.reshape(2, 3, *SHAPE))
    with tifffile.TiffFile(tmp_path / "p.tif") as file:
        assert (file.series[0].axes, file.imagej_metadata["Labels"][:3]) == ("TZCYX", list(NAMES.values()))
        assert_array_equal(file.asarray()[1, 2, 1], stack[5] * POSTERIORS[..., 1])
    assert_array_equal(read_mask(tmp_path / "a.tif").labels, stack.reshape(2, 3, *SHAPE))


@pytest.mark.parametrize("crs", ["EPSG:32633", "EPSG:4326", "+proj=laea +lat_0=40 +lon_0=9 +ellps=GRS80"])
def test_exports_lie_on_the_map_where_the_image_does(tmp_path, crs):
    transform = rasterio.Affine(0.01, 0.001, 15, 0.001, -0.01, 40)
    with rasterio.open(tmp_path / "in.tif", "w", "GTiff", *SHAPE[::-1], 1, crs, transform, "uint16") as file:
        file.write(MASK, 1)
    like, whole = read_image(tmp_path / "in.tif"), Region.whole(SHAPE)
    masks.write_mask(tmp_path / "a.png", MASK, like, NAMES, COLOURS)
    masks.write_mask(tmp_path / "a.tif", MASK, read_mask(tmp_path / "a.png").image, NAMES, COLOURS)
    stream_mask(tmp_path / "b.tif", [(whole, MASK, 0)], like, NAMES, COLOURS)
    masks.write_numbers(tmp_path / "n.tif", MASK, like)
    masks.write_posteriors(tmp_path / "p.tif", POSTERIORS, like, list(NAMES.values()))
    stream_posteriors(tmp_path / "q.tif", [(whole, POSTERIORS, 0)], like, list(NAMES.values()))
    for name in ("a.png", "a.tif", "b.tif", "n.tif", "p.tif", "q.tif"):
        with rasterio.open(tmp_path / name) as file, rasterio.open(tmp_path / "in.tif") as original:
            assert file.crs.to_dict() == original.crs.to_dict()
            assert_allclose(file.transform, transform)
            assert_array_equal(np.moveaxis(file.read(), 0, -1).squeeze(), POSTERIORS if name[0] in "pq" else MASK)
            assert name[0] not in "pq" or file.descriptions == tuple(NAMES.values())
            assert name[0] not in "ab" or file.colormap(1)[1] == (16, 32, 48, 255)


def test_black_and_white_masks_are_written_all_or_none(tmp_path):
    with pytest.raises(InputError, match="inputs"):
        (tmp_path / "m-7-a_b.png").touch()
        masks.write_class_masks(tmp_path / "m.png", MASK, LIKE, NAMES, [tmp_path / "m-7-a_b.png"])
    assert len(list(tmp_path.iterdir())) == 1
    for number, path in zip(NAMES, masks.write_class_masks(tmp_path / "m.png", MASK, LIKE, NAMES), strict=True):
        with PIL.Image.open(path) as picture:
            assert_array_equal(picture, 255 * (number == MASK))


@pytest.mark.parametrize("dense", [0, 10**9])
def test_strokes_come_back(tmp_path, monkeypatch, dense):
    monkeypatch.setattr(masks, "DENSE_STROKES", dense)
    planes = {0: Strokes(SHAPE), 4: Strokes(SHAPE).edited(Region(250, 3, 290, 9), MASK[:40, :6])}
    masks.write_strokes(tmp_path / "a.tif", planes, STACK, NAMES, COLOURS)
    assert read_strokes(tmp_path / "a.tif", STACK).planes == planes


@pytest.mark.parametrize("suffix", ["tif", "zarr"])
def test_tiles_of_any_size_in_any_order(tmp_path, suffix):
    tiles = list(itertools.product(Region.whole(SHAPE).tiles(170), range(6)))[::-1]
    labels = ((tile, MASK[tile.slices] * (plane % 2), plane) for tile, plane in tiles)
    stream_mask(tmp_path / f"a.{suffix}", labels, STACK, NAMES, COLOURS)
    values = ((tile, POSTERIORS[tile.slices] + plane, plane) for tile, plane in tiles)
    stream_posteriors(tmp_path / f"p.{suffix}", values, STACK, ["a", "b", "c"])
    theirs = (
        tifffile.imread(tmp_path / "a.tif") if suffix == "tif" else zarr.open(tmp_path / "a.zarr", mode="r")["0"][:]
    )
    assert_array_equal(theirs, MASK * (np.arange(6) % 2).reshape(2, 3, 1, 1))
    image = read_image(tmp_path / f"p.{suffix}")
    assert (image.stack_shape, image.channel_names, image.pixel_size) == ((2, 3), ("a", "b", "c"), STACK.pixel_size)
    assert_array_equal(image.read(plane=4), POSTERIORS + 4)
    assert len(list(tmp_path.iterdir())) == 2


def test_another_process_can_fill_a_zarr(tmp_path):
    tiles = list(Region.whole(SHAPE).tiles(256))
    masks.write_mask(tmp_path / "a.zarr", MASK + 1, LIKE, NAMES, {})
    with (
        tile_writer(tmp_path / "a.zarr", Export.of_classes(LIKE, NAMES, {}, 7)) as write,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
    ):
        list(pool.map(write, tiles, [MASK[tile.slices] for tile in tiles], [0] * len(tiles)))
    assert_array_equal(read_mask(tmp_path / "a.zarr").labels, MASK)


@pytest.mark.parametrize("suffix", ["tif", "zarr"])
def test_a_stream_that_fails_leaves_nothing(tmp_path, suffix):
    with pytest.raises(ValueError, match="Class 700"):
        stream_mask(tmp_path / f"a.{suffix}", [(Region.whole(SHAPE), MASK * 100, 0)], LIKE, NAMES, {})
    assert not list(tmp_path.iterdir())


def test_paths_that_are_refused(tmp_path):
    for name in ("z1.png", "z2.png"):
        masks.write_mask(tmp_path / name, MASK, LIKE, {}, {})
    masks.write_mask(tmp_path / "in.zarr", MASK, LIKE, {}, {})
    zarr.create_group(tmp_path / "theirs.zarr")
    flat_slices = replace(read_slices(tmp_path).image, stack_axes="", stack_shape=())
    for name, like, message in [
        ("a.JPG", LIKE, "with loss"),
        ("a.txt", LIKE, "no format"),
        ("a.png", STACK, "a stack"),
        ("nowhere/a.png", LIKE, "does not exist"),
        ("z1.png", read_image(tmp_path / "z1.png"), "inputs"),
        ("z2.png", flat_slices, "inputs"),
        ("in.zarr", read_image(tmp_path / "in.zarr"), "an input"),
        ("theirs.zarr", LIKE, "not one of"),
    ]:
        with pytest.raises(InputError, match=message):
            masks.check_mask_path(tmp_path / name, like=like)


def least_difference(rgb):
    lab = rgb2lab(rgb)
    first, second = np.triu_indices(len(lab), 1)
    return deltaE_ciede2000(lab[first], lab[second]).min()


def test_class_colours_stay_apart():
    colours = np.array([to_rgb(class_colour(number)) for number in range(1, 41)]) / 255
    assert least_difference(colours) > 15
    # Protanopia and deuteranopia, in linear light (Viénot, Brettel and Mollon 1999).
    protan = [[0.11238, 0.88762, 0], [0.11238, 0.88762, 0], [0.00401, -0.00401, 1]]
    deutan = [[0.29275, 0.70725, 0], [0.29275, 0.70725, 0], [-0.02234, 0.02234, 1]]
    for eye in (protan, deutan):
        assert least_difference((colours[:10] ** 2.2 @ np.transpose(eye)).clip(0, 1) ** (1 / 2.2)) > 10
    assert len(class_colour(65535)) == 7


@pytest.mark.parametrize("mode", ["RGB", "P"])
def test_a_mask_that_another_program_saved_again_keeps_its_numbers(tmp_path, mode):
    blocks = MASK[:30, :27].repeat(10, 0).repeat(10, 1)
    masks.write_mask(tmp_path / "a.png", blocks, LIKE, NAMES, {1: "#ff00ff"})
    with PIL.Image.open(tmp_path / "a.png") as picture:
        text = PIL.PngImagePlugin.PngInfo()
        text.add_text("treebrush", picture.info["treebrush"])
        picture.remap_palette([0, 7, 2, 1]).convert(mode).save(tmp_path / "b.png", pnginfo=text)
    assert_array_equal(read_mask(tmp_path / "b.png").labels, blocks)
    assert read_mask(tmp_path / "b.png").names == NAMES


def test_a_zarr_is_on_the_disk_before_it_replaces_an_old_one(tmp_path, monkeypatch):
    path, tiles, synced = tmp_path / "a.zarr", [(Region.whole(SHAPE), MASK, 0)], []
    stream_mask(path, tiles, LIKE, NAMES, COLOURS)
    old = path.stat().st_ino
    monkeypatch.setattr(os, "fsync", lambda file: synced.append((os.fstat(file).st_ino, path.stat().st_ino)))
    stream_mask(path, tiles, LIKE, NAMES, COLOURS)
    assert set(synced) >= {(file.stat().st_ino, old) for file in path.rglob("*") if file.is_file()}
    assert os.name == "nt" or synced[-1] == (tmp_path.stat().st_ino, path.stat().st_ino)


def test_a_zarr_that_cannot_take_its_place_leaves_the_old_one(tmp_path, monkeypatch):
    path, tiles = tmp_path / "a.zarr", [(Region.whole(SHAPE), MASK, 0)]
    stream_mask(path, tiles, LIKE, NAMES, COLOURS)
    rename, moved = type(path).rename, []

    def refuse_the_second(source, target):
        moved.append(source)
        if len(moved) == 2:
            raise PermissionError("in use")
        return rename(source, target)

    monkeypatch.setattr(type(path), "rename", refuse_the_second)
    with pytest.raises(InputError, match=r"a\.zarr"):
        stream_mask(path, tiles, LIKE, NAMES, COLOURS)
    assert list(tmp_path.iterdir()) == [path] and (read_mask(path).labels == MASK).all()


def test_a_mask_in_the_first_releases_blue_keeps_its_numbers(tmp_path, monkeypatch):
    labels = np.repeat([1, 2, 3], 20).reshape(6, 10).astype(np.uint8)
    like = Image.from_array(labels)
    with monkeypatch.context() as then:
        then.setattr("treebrush.resources.colours.LISTED", (LISTED[0], "#0072b2", *LISTED[2:]))
        masks.write_mask(tmp_path / "old.png", labels, like, {1: "a"}, {})
    with PIL.Image.open(tmp_path / "old.png") as picture:
        picture.convert("RGB").save(tmp_path / "rgb.png")
    for name in ("old.png", "rgb.png"):
        np.testing.assert_array_equal(read_mask(tmp_path / name).labels, labels)


def test_a_zarr_mask_tells_viewers_its_range(tmp_path):
    masks.write_mask(tmp_path / "a.zarr", MASK, LIKE, NAMES, {})
    (channel,) = zarr.open_group(tmp_path / "a.zarr", mode="r").attrs["omero"]["channels"]
    assert channel["window"]["end"] == max(NAMES)
