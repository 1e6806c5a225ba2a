"""Files that other tools' specifications and sources allow, though they are not the usual ones."""

import json
import zipfile

import h5py
import mrcfile
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
import shapely
import zarr
from numpy.testing import assert_array_equal
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi, roiread, roiwrite

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.objects.measuring import measure
from treebrush.formats.image import GeoReference, Image
from treebrush.formats.images import read_image
from treebrush.formats.legend import Legend
from treebrush.formats.outlines import write_imagej_rois, write_qupath_geojson
from treebrush.formats.strokes import read_ilastik, read_strokes
from treebrush.project.images.sources import open_source
from treebrush.project.storing.from_ilastik import project_from_ilastik

PIXELS = np.random.default_rng(0).integers(0, 255, (5, 20, 30), np.uint8)


def tags(axes):
    return json.dumps({"axes": [{"key": key} for key in axes]})


def ilastik_project(path, file, axes, shape=(20, 20, 1)):
    """With one dot, at [2, 7] of the stored array."""
    with h5py.File(path, "w") as project:
        info = project.create_group("Input Data/infos/lane0000/Raw Data")
        info.update(nickname="a", location="FileSystem", filePath=file, shape=shape, axistags=tags(axes))
        block = project.create_dataset("PixelClassification/LabelSets/labels000/block0000", data=[[[1]]])
        block.attrs.update(blockSlice="[2:3,7:8,0:1]", axistags=tags(axes))
    return path


@pytest.mark.parametrize("axes", ["yxc", "xyc"])
@pytest.mark.parametrize("file", ["a.npy", "a.h5/bare", "a.h5/yxc", "a.h5/xyc"])
def test_ilastik_strokes_stay_on_their_pixels_whatever_the_project_calls_an_arrays_axes(tmp_path, file, axes):
    stored = np.zeros((20, 20, 1), np.uint8)
    stored[2, 7] = 200
    np.save(tmp_path / "a.npy", stored)
    with h5py.File(tmp_path / "a.h5", "w") as arrays:
        arrays["bare"] = stored
        for own in ("yxc", "xyc"):
            arrays.create_dataset(own, data=stored).attrs["axistags"] = tags(own)
    (lane,) = read_ilastik(ilastik_project(tmp_path / "a.ilp", file, axes)).lanes
    assert read_image(lane.path, "channels", lane.dataset).read()[lane.planes[0].read() > 0].tolist() == [[200]]


def test_an_old_ilastik_project_is_not_called_damaged(tmp_path):
    with h5py.File(ilastik_project(tmp_path / "a.ilp", "a.png", "yxc"), "r+") as project:
        del project["Input Data/infos/lane0000/Raw Data/axistags"]
    with pytest.raises(InputError, match="a current ilastik"):
        read_ilastik(tmp_path / "a.ilp")


def square(side, **properties):
    ring = [[0, 0], [side, 0], [side, side], [0, side], [0, 0]]
    return {"type": "Feature", "geometry": {"type": "Polygon", "coordinates": [ring]}, "properties": properties}


def test_qupaths_child_objects_are_read_and_cover_their_parent(tmp_path):
    child = square(3, classification={"name": "Tumor"})
    (tmp_path / "a.geojson").write_text(
        json.dumps([square(9, classification={"name": "Stroma"}, childObjects=[child])])
    )
    strokes = read_strokes(tmp_path / "a.geojson", Image.from_array(PIXELS[0]))
    counts = np.bincount(strokes.planes[0].read().ravel())
    assert {name: counts[number] for number, name in strokes.names.items()} == {"Stroma": 72, "Tumor": 9}


def test_an_older_qupaths_shapes_are_in_pixels_on_a_geotiff_too(tmp_path):
    (tmp_path / "a.geojson").write_text(json.dumps([square(8, object_type="annotation")]))
    image = Image.from_array(PIXELS[0], geo=GeoReference((2, 0, 0, 0, -2, 40), 32633))
    assert read_strokes(tmp_path / "a.geojson", image).planes[0].read()[:8, :8].all()


def test_qupaths_derived_classes_stay_apart_and_its_regions_are_no_class(tmp_path):
    features = [
        square(9, classification={"parentClass": {"name": "Stroma"}, "name": "Positive", "colorRGB": -1}),
        square(6, classification={"parentClass": {"name": "Tumor"}, "name": "Positive", "colorRGB": -1}),
        square(3, classification={"names": ["Stroma", "Positive"], "color": [1.0, 2.0, 3.0, 128]}),
        square(20, classification={"name": "Region*", "color": [0, 0, 180]}),
    ]
    (tmp_path / "a.geojson").write_text(json.dumps(features))
    strokes = read_strokes(tmp_path / "a.geojson", Image.from_array(PIXELS[0]))
    assert strokes.names == {1: "Stroma: Positive", 2: "Tumor: Positive"}
    assert strokes.planes[0].counts == {1: 81 - 36 + 9, 2: 36 - 9}


def test_long_class_codes_in_a_column_of_reals_stay_apart(tmp_path):
    features = [square(9, class_id=3301010101.0), square(3, class_id=3301010102.0)]
    (tmp_path / "a.geojson").write_text(json.dumps(features))
    strokes = read_strokes(tmp_path / "a.geojson", Image.from_array(PIXELS[0]))
    assert (strokes.names, strokes.planes[0].counts) == ({1: "3301010101", 2: "3301010102"}, {1: 81 - 9, 2: 9})


def test_an_ilastik_project_opens_though_its_images_path_cannot_be_looked_up(tmp_path):
    slices = ":".join(f"slice{number}.png" for number in range(99))
    (lane,) = read_ilastik(ilastik_project(tmp_path / "a.ilp", slices, "yxc")).lanes
    assert lane.planes[0].counts == {1: 1}


@pytest.mark.parametrize(
    ("encoding", "names"), [("utf-8", ["фон", "лес"]), ("cp1251", [r"\xf4\xee\xed", r"\xeb\xe5\xf1"])]
)
def test_a_labeling_in_a_windows_code_page_keeps_its_classes(tmp_path, encoding, names):
    document = {"interval": {"min": [0, 0], "max": [29, 19]}, "labels": {"фон": [[1, 2]], "лес": [[3, 4]]}}
    document["pixelSizes"] = [{"size": 0.5, "unit": "µm"}] * 2
    (tmp_path / "a.labeling").write_text(json.dumps(document, ensure_ascii=False), encoding)
    strokes = read_strokes(tmp_path / "a.labeling", Image.from_array(PIXELS[0]))
    assert (list(strokes.names.values()), strokes.planes[0].counts) == (names, {1: 1, 2: 1})


@pytest.fixture(params=range(1, 9))
def photo(request, tmp_path):
    """In each EXIF orientation, with one bright pixel at [2, 7] as stored."""
    stored, exif = np.zeros((140, 300), np.uint8), PIL.Image.Exif()
    stored[2, 7], exif[274] = 1, request.param
    PIL.Image.fromarray(stored).save(tmp_path / "a.png", exif=exif)
    return read_image(tmp_path / "a.png")


def test_other_tools_strokes_turn_with_their_photo(tmp_path, photo):
    project = ilastik_project(tmp_path / "a.ilp", "a.png", "yxc", (140, 300, 1))
    ImagejRoi(roitype=ROI_TYPE.RECT, top=2, left=7, bottom=3, right=8).tofile(tmp_path / "a.roi")
    (tmp_path / "a.geojson").write_text('{"type": "Point", "coordinates": [7.5, 2.5]}')
    (tmp_path / "a.labeling").write_text('{"interval": {"min": [0, 0], "max": [299, 139]}, "labels": {"a": [[7, 2]]}}')
    with PIL.Image.open(photo.path) as picture:
        upright = np.asarray(PIL.ImageOps.exif_transpose(picture))
    for name in ("a.ilp", "a.roi", "a.geojson", "a.labeling", "a.png"):
        assert_array_equal(read_strokes(tmp_path / name, photo).planes[0].read(), upright, name)
    assert_array_equal(read_ilastik(project).lanes[0].planes[0].read(), upright)


def test_outlines_lie_on_a_photo_as_it_is_stored(tmp_path, photo):
    found = measure(photo.read()[..., 0])
    write_imagej_rois(tmp_path / "a.zip", found, Legend(), orientation=photo.orientation)
    write_qupath_geojson(tmp_path / "a.geojson", found, Legend(), orientation=photo.orientation)
    (roi,) = roiread(tmp_path / "a.zip")
    shapes = shapely.Polygon(roi.coordinates()), shapely.from_geojson((tmp_path / "a.geojson").read_text())
    assert [shape.bounds for shape in shapes] == [(7, 2, 8, 3)] * 2


def test_imagejs_curves_have_the_areas_that_imagej_gives_them(tmp_path):
    """The counts are from ImageJ 1.53t, but for the parabola's, which is two thirds of its triangle."""
    rounded = ImagejRoi(roitype=ROI_TYPE.RECT, left=10, top=20, right=110, bottom=100, rounded_rect_arc_size=60)
    spline = ImagejRoi.frompoints([[20.3, 30.2], [90.6, 10.7], [150.2, 60.4], [120.5, 130.9], [40.1, 110.3]])
    spline.roitype, spline.options = ROI_TYPE.POLYGON, spline.options | ROI_OPTIONS.SPLINE_FIT
    cases = [(rounded, 7228), (spline, 13566)]
    for curve in ([2, 70, 130, 130, 10], [3, 50, 90, 90, 90, 130, 10]):
        path = np.array([0, 10, 10, *curve, 4], np.float32)
        cases.append((ImagejRoi(roitype=ROI_TYPE.RECT, multi_coordinates=path, shape_roi_size=len(path)), 4800))
    for at, (roi, pixels) in enumerate(cases):
        roi.tofile(tmp_path / f"{at}.roi")
        strokes = read_strokes(tmp_path / f"{at}.roi", Image.from_array(np.zeros((150, 200))))
        assert strokes.planes[0].counts[1] == pytest.approx(pixels, rel=0.003)


def test_imagejs_points_keep_their_counters_and_slices(tmp_path):
    roi = ImagejRoi.frompoints([[1, 2], [3, 4], [5, 6]], name="cell")
    roi.roitype, roi.counters, roi.counter_positions = ROI_TYPE.POINT, np.uint8([0, 1, 0]), np.uint32([1, 1, 4])
    roi.tofile(tmp_path / "a.roi")
    strokes = read_strokes(tmp_path / "a.roi", Image.from_array(PIXELS, stack_axes="Z"))
    assert strokes.names == {1: "cell", 2: "cell counter 1"}
    assert {plane: each.counts for plane, each in strokes.planes.items()} == {0: {1: 1, 2: 1}, 3: {1: 1}}


def test_a_roi_without_a_group_does_not_join_one(tmp_path):
    rois = [
        ImagejRoi(roitype=ROI_TYPE.RECT, name=f"0001-000{at}", left=at, right=at + 1, bottom=1, group=at)
        for at in (0, 1)
    ]
    roiwrite(tmp_path / "a.zip", rois)
    assert read_strokes(tmp_path / "a.zip", Image.from_array(PIXELS[0])).planes[0].read()[0, :2].tolist() == [2, 1]


@pytest.mark.parametrize(
    ("file", "name", "position", "plane"),
    [
        ("0005-0015-0015", "", 0, 4),
        ("00005-00015-00015", "", 0, 4),
        ("a", "0005-0015-0015-1", 0, 4),
        ("0005-0015-0015", "", 2, 1),
        ("0005-0015", "", 0, 0),
        ("2024-0101-1200", "", 0, 0),
    ],
)
def test_a_roi_without_a_position_lies_on_the_slice_in_its_name(tmp_path, file, name, position, plane):
    roi = ImagejRoi(roitype=ROI_TYPE.RECT, name=name, position=position, right=3, bottom=3)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr(f"set/{file}.roi", roi.tobytes())
    planes = read_strokes(tmp_path / "a.zip", Image.from_array(PIXELS, stack_axes="Z")).planes
    assert [at for at, strokes in planes.items() if strokes.tiles] == [plane]


@pytest.mark.parametrize(
    ("plane", "stated"), [({"z": 2}, (3, 0, 0)), ({"t": 2}, (3, 0, 0)), ({"t": 1, "z": 0}, (0, 1, 2))]
)
def test_exported_rois_name_their_slice(tmp_path, plane, stated):
    write_imagej_rois(tmp_path / "a.zip", measure(np.ones((9, 9), np.uint8)), Legend(), plane=plane)
    (roi,) = roiread(tmp_path / "a.zip")
    assert (roi.position, roi.z_position, roi.t_position) == stated
    stack = Image.from_array(np.zeros((4, 2, 9, 9) if len(plane) > 1 else (4, 9, 9)), stack_axes="".join(plane).upper())
    assert [at for at, strokes in read_strokes(tmp_path / "a.zip", stack).planes.items() if strokes.tiles] == [2]


@pytest.mark.filterwarnings("ignore:Setting the (dtype|shape):DeprecationWarning")
def test_shapes_lie_on_an_mrc_file_as_bio_formats_shows_it(tmp_path):
    """That is with the file's last row at the top."""
    stored = np.zeros((140, 300), np.int8)
    stored[137, 7] = 1
    mrcfile.write(tmp_path / "a.mrc", stored)
    image = read_image(tmp_path / "a.mrc")
    ImagejRoi(roitype=ROI_TYPE.RECT, top=2, left=7, bottom=3, right=8).tofile(tmp_path / "a.roi")
    (tmp_path / "a.geojson").write_text('{"type": "Point", "coordinates": [7.5, 2.5]}')
    for name in ("a.roi", "a.geojson"):
        assert_array_equal(read_strokes(tmp_path / name, image).planes[0].read(), stored, name)
    write_qupath_geojson(tmp_path / "b.geojson", measure(stored), Legend(), orientation=image.fiji_orientation)
    assert shapely.from_geojson((tmp_path / "b.geojson").read_text()).bounds == (7, 2, 8, 3)


def test_ilastiks_strokes_fit_a_photo_that_is_found_only_later(tmp_path, photo):
    (entry,) = project_from_ilastik(ilastik_project(tmp_path / "a.ilp", "b.png", "yxc", (140, 300, 1))).images
    photo.path.rename(tmp_path / "b.png")
    assert_array_equal(open_source(entry).read()[..., 0], entry.strokes[0].read())


@pytest.mark.parametrize(("axes", "shape"), [("yxc", (20, 30, 1)), ("tzyxc", (1, 1, 20, 30, 1))])
def test_ilastik_1_3_3_saved_labels_with_axes_of_its_own(tmp_path, axes, shape):
    with h5py.File(ilastik_project(tmp_path / "a.ilp", "a.png", axes, shape), "r+") as project:
        project.update(ilastikVersion="1.3.3post1", workflowName="Object Classification (from pixel classification)")
        del (labels := project["PixelClassification/LabelSets/labels000"])["block0000"]
        labels.create_dataset("block0000", data=np.ones((1, 2, 1, 1, 1))).attrs["blockSlice"] = "[0:1,7:9,2:3,0:1,0:1]"
    assert np.argwhere(read_ilastik(tmp_path / "a.ilp").lanes[0].planes[0].read()).tolist() == [[2, 7], [2, 8]]


@pytest.mark.parametrize("level", [0, 1])
@pytest.mark.parametrize("inside", ["", "/A/1"])
def test_ilastiks_strokes_lie_on_the_level_of_a_zarr_that_they_were_painted_on(tmp_path, level, inside):
    levels = [{"path": f"s{k}", "coordinateTransformations": [{"type": "scale", "scale": [2**k] * 2}]} for k in (0, 1)]
    axes = [{"name": name, "type": "space", "unit": "micrometer"} for name in "yx"]
    group = zarr.create_group(store := tmp_path / "my data/é.zarr", zarr_format=2)
    group = group.create_group(inside[1:]) if inside else group
    group.attrs["multiscales"] = [{"axes": axes, "datasets": levels}]
    for k in (0, 1):
        group.create_array(f"s{k}", data=np.ones((40 >> k, 60 >> k), np.uint8))
    (tmp_path / "work").mkdir()
    path = ilastik_project(tmp_path / "work/a.ilp", store.as_uri() + inside, "yxc", (40 >> level, 60 >> level, 1))
    with h5py.File(path, "r+") as project:
        project["Input Data/infos/lane0000/Raw Data/working_scale"] = f"s{level}"
    (entry,) = project_from_ilastik(path).images
    image = open_source(entry)
    assert (image.shape, image.pixel_size.x) == (entry.strokes[0].shape, 2**level)
