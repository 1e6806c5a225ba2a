"""A map's place and its missing pixels are GDAL's, whichever file states them."""

import numpy as np
import PIL.Image
import pytest
import rasterio
import tifffile
from instrument_files import gdal
from numpy.testing import assert_allclose, assert_array_equal
from rasterio.control import GroundControlPoint

from treebrush.formats.images import read_image
from treebrush.formats.masks import write_mask
from treebrush.formats.strokes import read_mask

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
GAP = np.tri(40, 50, -10, dtype=bool)
ALBERS = "+proj=aea +lat_0=40 +lon_0=15 +lat_1=35 +lat_2=45 +x_0=500000 +y_0=4000000 +datum=WGS84 +units=m"


def bands(count, dtype=np.uint8):
    return np.random.default_rng(0).integers(10, 120, (count, *GAP.shape)).astype(dtype)


def picture(path, **options):
    PIL.Image.fromarray(np.moveaxis(bands(3), 0, -1)).save(path, **options)
    return path


def beside(path, ending, text):
    path.with_name(path.name + ending).write_text(text)
    return path


def assert_missing_as_in_gdal(path, channels):
    with rasterio.open(path) as file:
        theirs, missing = file.read()[:channels].astype(float), file.dataset_mask() == 0
    assert missing.any()
    theirs[:, missing] = np.nan
    assert_array_equal(np.moveaxis(read_image(path).read(), -1, 0), theirs)


@pytest.mark.parametrize("compress", ["lerc", "lerc_deflate", "lerc_zstd"])
@pytest.mark.parametrize("storage", [{"blockysize": 16}, {"tiled": True, "blockxsize": 32, "blockysize": 32}])
@pytest.mark.parametrize(("count", "interleave"), [(1, "band"), (3, "band"), (3, "pixel")])
@pytest.mark.parametrize("alike", [True, False])
def test_lerc_gaps_are_nan(tmp_path, compress, storage, count, interleave, alike):
    values = bands(count, np.float32)
    values[: count if alike else 1, GAP] = np.nan
    values[:, :, 32:] = np.nan  # whole tiles
    path = gdal(tmp_path / "a.tif", values, compress=compress, interleave=interleave, **storage)
    assert_array_equal(np.moveaxis(read_image(path).read(), -1, 0), values)


@pytest.mark.parametrize("compress", ["none", "lerc"])
@pytest.mark.parametrize("count", [2, 4])
def test_alpha(tmp_path, either_way, compress, count):
    values = bands(count)
    values[-1] = 255 * ~GAP
    values[-1, :16, :16] = 255
    options = {"alpha": "yes", "compress": compress, "tiled": True, "blockxsize": 16, "blockysize": 16}
    path = gdal(tmp_path / "a.tif", values, **options)
    with rasterio.open(path) as file:
        assert_array_equal(np.isnan(read_image(path).read()), np.dstack([file.read_masks(1) == 0] * (count - 1)))


@pytest.mark.parametrize("nodata", [None, 0])
@pytest.mark.parametrize("edge", [5, 30, 48])
@pytest.mark.filterwarnings("ignore::rasterio.errors.NodataShadowWarning")
def test_infrared_that_is_tagged_as_alpha_stays_a_band_at_a_mosaics_edge(tmp_path, either_way, nodata, edge):
    values = bands(4)
    values[..., :edge] = 0
    assert_missing_as_in_gdal(gdal(tmp_path / "a.tif", values, photometric="rgb", alpha="yes", nodata=nodata), 4)


@pytest.mark.parametrize("lit", [0, 3])
def test_a_sparse_fourth_stain_is_no_alpha(tmp_path, lit):
    values = bands(4, np.uint16)
    values[3, lit:] = 0
    tifffile.imwrite(tmp_path / "a.tif", np.moveaxis(values, 0, -1), photometric="rgb")
    assert_array_equal(np.moveaxis(read_image(tmp_path / "a.tif").read(), -1, 0), values)


@pytest.mark.parametrize("inside", [True, False])
@pytest.mark.parametrize("nodata", [None, 50])
def test_a_mask_inside_or_beside_the_file_overrules_nodata(tmp_path, either_way, inside, nodata):
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=inside):
        path = gdal(tmp_path / "a.tif", bands(1) // 50 * 50, mask=~GAP, nodata=nodata)
    assert (tmp_path / "a.tif.msk").exists() != inside
    assert_array_equal(read_mask(path).image.read()[..., 0] < 0, GAP)
    assert_missing_as_in_gdal(path, 1)


@pytest.mark.parametrize("own", [None, 50])
@pytest.mark.parametrize(("driver", "dtype"), [("GTiff", "u1"), ("GTiff", "i2"), ("GTiff", "f4"), ("PNG", "u1")])
def test_nodata_in_an_auxiliary_file(tmp_path, either_way, own, driver, dtype):
    values = bands(1, dtype)
    values[:, GAP] = 7
    path = gdal(tmp_path / "a.img", values, driver=driver, nodata=own if driver == "GTiff" else None)
    stated = '<PAMRasterBand band="1"><NoDataValue>7.00000000000000E+00</NoDataValue></PAMRasterBand>'
    assert_missing_as_in_gdal(beside(path, ".aux.xml", f"<PAMDataset>{stated}</PAMDataset>"), 1)


@pytest.mark.parametrize("where", ["tag", "metadata", "bands"])
def test_nodata_that_differs_between_bands(tmp_path, where):
    values = bands(3)
    values[:, GAP] = np.array([[50], [60], [70]])
    path = gdal(tmp_path / "a.tif", values)
    if where == "tag":
        with rasterio.open(path, "r+") as file:
            file.update_tags(NODATA_VALUES="50 60 70")
    else:
        stated = "".join(
            f'<PAMRasterBand band="{n}"><NoDataValue>{n + 4}0</NoDataValue></PAMRasterBand>' for n in (1, 2, 3)
        )
        stated = stated if where == "bands" else '<Metadata><MDI key="NODATA_VALUES">50 60 70</MDI></Metadata>'
        beside(path, ".aux.xml", f"<PAMDataset>{stated}</PAMDataset>")
    assert_missing_as_in_gdal(path, 3)


def test_a_gap_in_one_band_leaves_the_others(tmp_path, either_way):
    values = bands(3, np.int16)
    values[1, GAP] = values[:, 0] = -9999
    with rasterio.open(path := gdal(tmp_path / "a.tif", values, nodata=-9999)) as file:
        assert_array_equal(np.moveaxis(np.isnan(read_image(path).read()), -1, 0), file.read_masks() == 0)


def assert_masks_lie_on(path, crs):
    with rasterio.open(path) as file:
        transform = file.transform
    image = read_image(path)
    assert not transform.is_identity and image.shape == GAP.shape
    for name in ("mask.tif", "mask.png"):
        write_mask(target := path.with_name(name), GAP + np.uint8(1), image, {}, {})
        with rasterio.open(target) as mask:
            assert_allclose(mask.transform, transform)
            assert (mask.crs == crs) if crs else not (mask.crs and (mask.crs.is_geographic or mask.crs.is_projected))
        assert_allclose(read_image(target).geo.transform, transform[:6])
    return image


@pytest.mark.parametrize(
    "names", ["a.tif a.tfw", "a.TIF a.TFW", "a.tiff a.tiffw", "a.png a.pgw", "a.jpg a.jgw", "a.bmp a.wld"]
)
@pytest.mark.parametrize(
    "text", ["0.5\n0\n0\n-0.5\n500000.25\n4000000.75\n", "0,4\r\n0,3\r\n0,3\r\n-0,4\r\n7\r\n9\r\n"]
)
def test_a_world_file_places_the_masks(tmp_path, names, text):
    path, world = (tmp_path / name for name in names.split())
    world.write_text(text)
    image = assert_masks_lie_on(picture(path), None)
    assert image.pixel_size is None and world in image.files


@pytest.mark.parametrize("system", ["EPSG:32633", ALBERS])
@pytest.mark.parametrize("where", ["prj", "aux"])
def test_a_sidecar_names_the_system_and_so_the_unit(tmp_path, system, where):
    crs, path = rasterio.CRS.from_string(system), picture(tmp_path / "a.png")
    if where == "prj":
        (tmp_path / "a.pgw").write_text("2\n0\n0\n-2\n500001\n3999999\n")
        (tmp_path / "a.prj").write_text(crs.to_wkt(version="WKT1_ESRI"))
    else:
        gdal(path, bands(3), crs, (2, 0, 5e5, 0, -2, 4e6), driver="PNG")
    size = assert_masks_lie_on(path, crs).pixel_size
    assert (size.x, size.y, size.unit) == (2, 2, "m")


@pytest.mark.parametrize("raster_type", ["Area", "Point"])
def test_an_auxiliary_file_overrules_the_tags_and_a_world_file_does_not(tmp_path, raster_type):
    with rasterio.open(path := gdal(tmp_path / "a.tif", bands(1)), "r+") as file:
        file.update_tags(AREA_OR_POINT=raster_type)
    (tmp_path / "a.tfw").write_text("3\n0\n0\n-3\n1\n1\n")
    assert assert_masks_lie_on(path, rasterio.CRS.from_epsg(32633)).pixel_size.x == 10
    beside(path, ".aux.xml", "<PAMDataset><GeoTransform>4e5, 5, 0, 3e6, 0, -5</GeoTransform></PAMDataset>")
    assert assert_masks_lie_on(path, rasterio.CRS.from_epsg(32633)).pixel_size.x == 5


def test_a_placed_photo_is_not_turned_and_a_senseless_sidecar_is_passed_over(tmp_path):
    exif = PIL.Image.Exif()
    exif[274] = 6
    path = beside(picture(tmp_path / "a.jpg", exif=exif), ".aux.xml", "<PAMDataset>")
    (tmp_path / "a.jgw").write_text("no numbers")
    assert (read_image(path).geo, read_image(path).shape) == (None, GAP.shape[::-1])
    (tmp_path / "a.jgw").write_text("2\n0\n0\n-2\n1\n1\n")
    assert_masks_lie_on(path, None)


def test_control_points_go_into_the_mask(tmp_path):
    points = [GroundControlPoint(row, column, 10 + column / 99, 50 - row / 99) for row in (0, 40) for column in (0, 50)]
    with rasterio.open(
        path := tmp_path / "a.tif", "w", "GTiff", 50, 40, 1, "EPSG:4326", dtype="uint8", gcps=points
    ) as file:
        file.write(bands(1))
    write_mask(tmp_path / "m.tif", GAP + np.uint8(1), read_image(path), {}, {})
    with rasterio.open(tmp_path / "m.tif") as mask:
        assert [(p.row, p.col, p.x, p.y) for p in mask.gcps[0]] == [(p.row, p.col, p.x, p.y) for p in points]
        assert mask.gcps[1].to_epsg() == 4326


def test_a_file_may_overrule_its_systems_unit(tmp_path):
    keys = (1, 1, 0, 3, 1024, 0, 1, 1, 3072, 0, 1, 32118, 3076, 0, 1, 9003)  # Long Island in metres, but in feet
    tags = [(33550, 12, 3, (2, 2, 0)), (33922, 12, 6, (0, 0, 0, 1e6, 2e5, 0)), (34735, 3, len(keys), keys)]
    tifffile.imwrite(tmp_path / "a.tif", bands(1)[0], extratags=tags)
    image = read_image(tmp_path / "a.tif")
    assert (image.pixel_size.x, image.pixel_size.unit) == (2, "ft")
    write_mask(tmp_path / "m.png", GAP + np.uint8(1), image, {}, {})
    with rasterio.open(tmp_path / "a.tif") as theirs, rasterio.open(tmp_path / "m.png") as ours:
        assert ours.crs.linear_units_factor[1] == pytest.approx(theirs.crs.linear_units_factor[1]) != 1
