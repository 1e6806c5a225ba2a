"""Strokes as other tools save them."""

import json
from pathlib import Path

import cv2
import h5py
import numpy as np
import PIL.Image
import pytest
import rasterio.features
import tifffile
from numpy.testing import assert_array_equal
from roifile import ROI_TYPE, ImagejRoi, roiwrite

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.objects.measuring import measure
from treebrush.formats.image import GeoReference, Image
from treebrush.formats.images import read_image
from treebrush.formats.legend import Legend
from treebrush.formats.outlines import write_imagej_rois, write_qupath_geojson
from treebrush.formats.strokes import read_ilastik, read_mask, read_strokes

DATA = Path(__file__).parents[4] / "shared/data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the test data is not beside the repository")
SHAPE = (150, 200)
IMAGE = Image.from_array(np.zeros(SHAPE), Path("cells.tif"))
STACK = Image.from_array(np.zeros((3, *SHAPE)), Path("stack.tif"), stack_axes="Z")
LABELS = np.zeros(SHAPE, np.uint8)
LABELS[10:15, 10:190], LABELS[40, 20:140], LABELS[140, 199] = 1, 2, 5
PAINTS = [(237, 28, 36), (255, 242, 0), (34, 177, 76), (63, 72, 204)]


def labels_in(path, image=IMAGE, **options):
    return read_strokes(path, image, **options).planes[0].read()


def saved(path, pixels, palette=None, **options):
    picture = PIL.Image.fromarray(pixels)
    if palette is not None:
        picture.putpalette(np.array(palette, np.uint8).tobytes())
    picture.save(path, **options)
    return path


def as_palette_of_greys(path):
    return saved(path, np.searchsorted([0, 1, 2, 5], LABELS).astype(np.uint8), np.repeat([0, 1, 2, 5], 3))


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("grey.png", lambda path: saved(path, LABELS)),
        ("grey.bmp", lambda path: saved(path, LABELS)),
        ("keyed.png", lambda path: saved(path, LABELS, transparency=0)),
        ("16.png", lambda path: saved(path, LABELS.astype(np.uint16))),
        ("rgb.png", lambda path: saved(path, np.dstack([LABELS] * 3))),
        ("rgba.png", lambda path: saved(path, np.dstack([LABELS] * 3 + [np.full_like(LABELS, 255)]))),
        ("rgb.webp", lambda path: saved(path, np.dstack([LABELS] * 3), lossless=True)),
        ("palette.png", lambda path: saved(path, LABELS, [(255, 255, 255), *PAINTS, (0, 0, 0)])),
        ("palette.tif", lambda path: saved(path, LABELS, [(0, 0, 0), *PAINTS, (9, 9, 200)])),
        ("shrunk.png", as_palette_of_greys),
        ("napari.tif", lambda path: tifffile.imwrite(path, LABELS.astype(np.int32), compression="zlib")),
        ("float.tif", lambda path: tifffile.imwrite(path, np.where(LABELS, LABELS, np.nan))),
        ("ilastik.npy", lambda path: np.save(path, LABELS[..., None].astype(np.int64))),
    ],
)
def test_label_images_keep_their_numbers(tmp_path, name, save):
    save(tmp_path / name)
    assert_array_equal(labels_in(tmp_path / name), LABELS)
    assert_array_equal(read_mask(tmp_path / name).labels.clip(0), LABELS)


@pytest.mark.parametrize("options", [{"photometric": "minisblack"}, {"photometric": "rgb", "planarconfig": "separate"}])
def test_a_stack_of_labels(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", np.stack([0 * LABELS, 0 * LABELS, LABELS]).astype(np.uint16) * 300, **options)
    planes = read_strokes(tmp_path / "a.tif", STACK).planes
    assert {plane: list(strokes.counts) for plane, strokes in planes.items()} == {0: [], 2: [300, 600, 1500]}


def painting(width, softness, ground, gamma):
    """Four crossing strokes with soft edges, and each one's visible share of each pixel."""
    shares = []
    for start, end in [((10, 20), (190, 60)), ((20, 130), (150, 10)), ((10, 90), (190, 90)), ((100, 5), (120, 145))]:
        fine = cv2.line(np.zeros((600, 800), np.float32), np.multiply(start, 4), np.multiply(end, 4), 1, 4 * width)
        cover = cv2.resize(fine, SHAPE[::-1], interpolation=cv2.INTER_AREA)
        cover = cv2.GaussianBlur(cover, None, softness) if softness else cover
        shares = [share * (1 - cover) for share in shares] + [cover]
    shares = np.dstack(shares)
    opacity, light = shares.sum(-1, keepdims=True), shares @ np.power(PAINTS, gamma)
    if ground == "black":
        return np.rint(light ** (1 / gamma)).astype(np.uint8), shares
    colours = (light / np.maximum(opacity, 1e-6)) ** (1 / gamma)
    opacity = np.rint(opacity * (255 if ground == "clear" else 150))
    premultiplied = np.rint(colours * opacity / 255)
    return np.dstack([np.rint(premultiplied * 255 / np.maximum(opacity, 1)).clip(0, 255), opacity]).astype(
        np.uint8
    ), shares


@pytest.mark.parametrize("gamma", [1.0, 2.2])
@pytest.mark.parametrize("ground", ["black", "clear", "clear, in a faded layer"])
@pytest.mark.parametrize(("width", "softness"), [(1, 0), (2, 0), (7, 0), (12, 1.5), (10, 3)])
def test_soft_brush_edges_are_no_classes(tmp_path, width, softness, ground, gamma):
    pixels, shares = painting(width, softness, ground, gamma)
    strokes = read_strokes(saved(tmp_path / "a.png", pixels), IMAGE)
    labels = strokes.planes[0].read()
    assert list(strokes.planes[0].counts) == list(strokes.colours) == [1, 2, 3, 4]
    for number, stroke in enumerate(range(4), 1):
        assert np.mean(labels[shares[..., stroke] > 0.9 * shares[..., stroke].max()] == number) > (
            0.7 if softness > 2 else 0.9
        )
        assert np.mean(shares[labels == number, stroke] ** (1 / gamma) > 0.3) > 0.99


def test_hard_colours_are_classes_however_alike_or_small(tmp_path):
    for colours in ([(128, 0, 0), (255, 0, 0), (255, 255, 255)], [(1, 0, 0), (2, 0, 0), (3, 0, 0)]):
        table = np.array([(0, 0, 0), *colours[:2], (0, 0, 0), (0, 0, 0), colours[2]], np.uint8)
        labels = labels_in(saved(tmp_path / "a.png", table[LABELS]))
        assert len(set(zip(labels.ravel(), LABELS.ravel(), strict=True))) == len(np.unique(labels)) == 4


def test_black_is_paint_on_a_clear_ground(tmp_path):
    pixels = np.dstack([(LABELS == 2) * 255, (LABELS > 0) * 255]).astype(np.uint8)
    assert read_strokes(saved(tmp_path / "a.png", pixels), IMAGE).colours == {1: "#000000", 2: "#ffffff"}


def test_a_colour_keeps_its_number_from_file_to_file(tmp_path):
    both = saved(tmp_path / "a.png", np.dstack([LABELS == 1, LABELS == 9, LABELS == 2]) * np.uint8(255))
    blue = saved(tmp_path / "b.png", np.dstack([LABELS == 9, LABELS == 9, LABELS == 1]) * np.uint8(250))
    assert_array_equal(labels_in(blue, known=read_strokes(both, IMAGE).names), 2 * (LABELS == 1))


def photo():
    return cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (*SHAPE, 3), np.uint8), None, 0.7)


@pytest.mark.parametrize(
    ("name", "pixels", "message"),
    [
        ("a.png", lambda: LABELS[:100], r"a.png is 200 x 100 but cells.tif is 200 x 150"),
        ("a.png", lambda: LABELS.T, "Turn the strokes"),
        ("a.jpg", lambda: LABELS, "with loss"),
        ("a.webp", lambda: np.dstack([LABELS] * 3), "with loss"),
        ("a.png", photo, "as in a photo"),
        ("a.png", lambda: photo()[..., 0], "as in a photo"),
        ("a.png", lambda: painting(7, 1, "black", 1)[0].max(-1), "soft brush"),
        ("a.png", lambda: np.where(LABELS[..., None], PAINTS[0], 255).astype(np.uint8), "mostly white"),
        ("a.tif", lambda: LABELS / np.float32(4), "whole numbers"),
        ("a.tif", lambda: LABELS.astype(np.int32) - 2, "does not say whether 0"),
    ],
)
def test_doubtful_strokes_are_refused(tmp_path, name, pixels, message):
    with pytest.raises(InputError, match=message):
        read_strokes(saved(tmp_path / name, pixels()), IMAGE)


def feature(kind, coordinates, **properties):
    return {"type": "Feature", "geometry": {"type": kind, "coordinates": coordinates}, "properties": properties}


def geojson(path, features, **members):
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features, **members}), "utf-8-sig")
    return path


@pytest.mark.parametrize("seed", range(8))
def test_polygons_fill_as_gdal_fills_them(tmp_path, seed):
    rings = [[*ring, ring[0]] for ring in np.random.default_rng(seed).uniform(-40, 640, (2, 7, 2)).tolist()]
    shape = feature("Polygon", rings)
    labels = labels_in(geojson(tmp_path / "a.geojson", [shape]), Image.from_array(np.zeros((600, 500))))
    assert_array_equal(labels, rasterio.features.rasterize([shape["geometry"]], (600, 500)))


def test_qupath_annotations(tmp_path):
    tumour = {"classification": {"name": "Tumör", "color": [200, 0, 0]}}
    features = [
        feature("Polygon", [[[0, 0], [200, 0], [200, 150], [0, 150]]], objectType="annotation", name="field"),
        feature("MultiPolygon", [[[[10, 10], [190, 10], [190, 15], [10, 15]]]], **tumour),
        feature("LineString", [[20.5, 40.5], [139.5, 40.5]], classification={"name": "Stroma", "colorRGB": -16776961}),
        feature("Point", [199.2, 140.9], **tumour),
    ]
    for each in features:
        each["geometry"]["plane"] = {"c": -1, "z": 2, "t": 0}
    strokes = read_strokes(geojson(tmp_path / "a.geojson", features), STACK, values="classless=none")
    assert (strokes.names, strokes.colours) == ({1: "Tumör", 2: "Stroma"}, {1: "#c80000", 2: "#0000ff"})
    assert_array_equal(strokes.planes[2].read(), np.where(LABELS == 5, 1, LABELS))


def test_map_coordinates(tmp_path):
    transform = rasterio.Affine(10, 0, 5e5, 0, -10, 4e6)
    image = Image.from_array(LABELS, geo=GeoReference(tuple(transform)[:6], 32633))
    shapes = rasterio.features.shapes(LABELS, LABELS > 0, transform=transform)
    features = [feature("Polygon", shape["coordinates"], Class=number) for shape, number in shapes]
    assert_array_equal(labels_in(geojson(tmp_path / "a.geojson", features), image), LABELS)
    other_zone = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::32634"}}
    degrees = [feature("LineString", [[15.01, 36.1], [15.02, 36.2]])]
    for path in (geojson(tmp_path / "b.geojson", features, crs=other_zone), geojson(tmp_path / "c.geojson", degrees)):
        with pytest.raises(InputError, match="EPSG:32633"):
            read_strokes(path, image)
    with pytest.raises(InputError, match=r"cells\.tif is 200 x 150"):
        read_strokes(tmp_path / "a.geojson", IMAGE)


def test_an_unknown_class_property_is_not_guessed(tmp_path):
    features = [feature("Point", [5, 5], cover="wood"), feature("Point", [9, 9], cover="water")]
    with pytest.raises(InputError, match="which of cover"):
        read_strokes(geojson(tmp_path / "a.geojson", features), IMAGE)


def test_imagej_rois(tmp_path):
    rois = [
        ImagejRoi(roitype=ROI_TYPE.RECT, name="pore", top=10, left=10, bottom=15, right=100),
        ImagejRoi(roitype=ROI_TYPE.RECT, name="pore-1", top=10, left=100, bottom=15, right=190),
        ImagejRoi(roitype=ROI_TYPE.LINE, name="crack", x1=20, y1=40, x2=139, y2=40),
    ]
    roiwrite(tmp_path / "a.zip", rois)
    strokes = read_strokes(tmp_path / "a.zip", IMAGE)
    assert strokes.names == {1: "pore", 2: "crack"}
    assert_array_equal(strokes.planes[0].read(), LABELS * (LABELS < 5))
    oval = ImagejRoi(roitype=ROI_TYPE.OVAL, name="0050-0060", top=40, left=30, bottom=60, right=90, group=7, position=2)
    oval.tofile(tmp_path / "a.roi")
    rows, columns = np.indices(SHAPE) + 0.5
    inside = np.hypot((rows - 50) / 10, (columns - 60) / 30) < 1
    assert_array_equal(read_strokes(tmp_path / "a.roi", STACK).planes[1].read(), 7 * inside)
    ImagejRoi(roitype=ROI_TYPE.LINE, x1=20, y1=40, x2=120, y2=40, stroke_width=5).tofile(tmp_path / "b.roi")
    assert np.flatnonzero(labels_in(tmp_path / "b.roi")[:, 70]).tolist() == [38, 39, 40, 41, 42]


def test_labkit_stack(tmp_path):
    document = {"interval": {"min": [0, 0, 0], "max": [199, 149, 2]}, "labels": {"empty": [], "cell": [[199, 3, 1]]}}
    (tmp_path / "a.labeling").write_text(json.dumps(document | {"colors": {"cell": "#FF0000"}}))
    strokes = read_strokes(tmp_path / "a.labeling", STACK)
    assert (strokes.names, strokes.colours) == ({1: "empty", 2: "cell"}, {2: "#ff0000"})
    assert np.argwhere(strokes.planes[1].read() == 2).tolist() == [[3, 199]]


def test_ilastik_lanes_from_another_computer(tmp_path):
    (tmp_path / "data").mkdir()
    saved(tmp_path / "data/cells.tif", LABELS)
    with h5py.File(tmp_path / "a.ilp", "w") as file:
        for lane, name in enumerate(("lost", "cells")):
            info = file.create_group(f"Input Data/infos/lane{lane:04}/Raw Data")
            info.update(nickname=name, location="FileSystem", filePath=rf"C:\work\data\{name}.tif", shape=(200, 150, 1))
            info["axistags"] = json.dumps({"axes": [{"key": key} for key in "xyc"]})
        file["PixelClassification/LabelSets/labels001/block0000"] = LABELS.T[10:, 5:, None]
        file["PixelClassification/LabelSets/labels001/block0000"].attrs["blockSlice"] = "[10:200,5:150,0:1]"
        file["PixelClassification/LabelNames"] = ["Zellkern", "背景"]
    project = read_ilastik(tmp_path / "a.ilp")
    assert project.names == {1: "Zellkern", 2: "背景"}
    assert [lane.path.exists() for lane in project.lanes] == [False, True]
    assert_array_equal(labels_in(tmp_path / "a.ilp", read_image(project.lanes[1].path)), LABELS)
    with pytest.raises(InputError, match="lost, cells"):
        read_strokes(tmp_path / "a.ilp", STACK)


@needs_data
@pytest.mark.parametrize("name", ["pc", "PixelClass", "PixelClass3Channel"])
def test_real_ilastik_projects(name):
    path = DATA / f"formats/ilastik/{name}.ilp"
    lane = read_ilastik(path).lanes[0]
    image = read_image(lane.path, "channels", lane.dataset)
    strokes, expected = read_strokes(path, image), np.zeros(image.shape, np.uint8)
    with h5py.File(path, locking=False) as file:
        for block in file["PixelClassification/LabelSets/labels000"].values():
            spans = [slice(*map(int, span.split(":"))) for span in block.attrs["blockSlice"][1:-1].split(",")]
            expected[*spans[:2]] |= block[..., 0]
    assert_array_equal(strokes.planes[0].read(), expected)
    assert (strokes.names[2], strokes.colours[2]) == ("Label 2", "#0082c8")


@needs_data
def test_real_labkit_labeling():
    path = DATA / "formats/labkit/leaf.tif.labeling"
    strokes = read_strokes(path, read_image(path.with_suffix("")))
    for number, (name, pixels) in enumerate(json.loads(path.read_text())["labels"].items(), 1):
        assert strokes.names[number] == name
        assert sorted(np.argwhere(number == strokes.planes[0].read().T).tolist()) == sorted(pixels)


@needs_data
def test_real_truths_and_strokes_keep_their_numbers():
    for path in [*DATA.glob("sets/*/*.truth.png"), *DATA.glob("sets/*/*.strokes.png")]:
        with PIL.Image.open(path) as picture:
            assert_array_equal(read_mask(path).labels, np.asarray(picture), path.name)


def test_orange_paint_is_told_from_where_red_crosses_yellow(tmp_path):
    paints, pixels = [(255, 0, 0), (255, 128, 0), (255, 255, 0)], np.zeros((*SHAPE, 3), np.uint8)
    for paint, start, end in zip(paints, [(9, 9), (9, 120), (9, 90)], [(190, 90), (190, 140), (190, 9)], strict=True):
        cv2.line(pixels, start, end, paint, 2, cv2.LINE_AA)
    strokes = read_strokes(saved(tmp_path / "a.png", pixels), IMAGE)
    assert strokes.colours == {1: "#ff0000", 2: "#ff8000", 3: "#ffff00"}
    assert np.count_nonzero(strokes.planes[0].read()[:110] == 2) < 4


@pytest.mark.parametrize(("name", "write"), [("a.zip", write_imagej_rois), ("a.geojson", write_qupath_geojson)])
def test_our_own_outlines_come_back_with_their_holes(tmp_path, name, write):
    mask, names = np.random.default_rng(0).choice([0, 1, 1, 1, 2], (30, 40)), {1: "matrix", 2: "pore"}
    write(tmp_path / name, measure(mask), Legend(names))
    assert_array_equal(labels_in(tmp_path / name, Image.from_array(mask), known=names), mask)
