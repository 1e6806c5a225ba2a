"""Other people's files, each against a reader that shares no decoding path with ours."""

import warnings
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
import pyproj
import pytest
import rasterio
import rasterio.warp
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

from treebrush.formats.images import read_image

DATA = Path(__file__).parents[4] / "shared/data/formats"
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the test data is not beside the repository")


def files(*patterns):
    return pytest.mark.parametrize("path", sorted(p for g in patterns for p in DATA.glob(g)), ids=lambda p: p.name)


def assert_same(ours, theirs, missing=None, tolerance=0):
    theirs = np.atleast_3d(theirs).astype(float)
    if missing is not None:
        theirs[missing] = np.nan
    assert ours.shape[:2] == theirs.shape[:2]
    assert_allclose(np.broadcast_to(ours, theirs.shape), theirs, atol=tolerance, rtol=0)


def by_pillow(path, page=0):
    with path.open("rb") as file, PIL.Image.open(file) as picture:
        picture.seek(page)
        return np.asarray(PIL.ImageOps.exif_transpose(picture).convert("RGBA"))


@files("pngsuite/*.png", "ilastik/*.png")
def test_png(path):
    ours = read_image(path).read()
    if path.stem.endswith("16"):
        theirs = np.atleast_3d(cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED))
        missing = theirs[..., 3] == 0 if theirs.shape[-1] == 4 else None
        if path.stem == "tbwn0g16":  # OpenCV drops a grey image's colour key, here white
            missing = theirs[..., 0] == 65535
        assert_same(ours, theirs[..., 2::-1], missing)
    else:
        theirs = by_pillow(path)
        missing = theirs[..., 0] == 255 if path.stem == "tbbn0g04" else theirs[..., 3] == 0
        assert_same(ours, theirs[..., :3], missing)


@files("exif-orientation/*.jpg", "jpeg/*.jpg")
def test_jpeg(path):
    theirs = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)[..., ::-1]
    assert_allclose(
        read_image(path).overview(300),
        theirs[:: -(-max(theirs.shape) // 300)][:, :: -(-max(theirs.shape) // 300)],
        atol=3,
    )


@files("exif-orientation/*.jpg")
def test_the_exif_files_look_alike(path):
    upright = read_image(path.with_name("Landscape_1.jpg")).overview(200)
    assert np.abs(read_image(path).overview(200) - upright.astype(float)).mean() < 4


@files("tiff/*", "imagej/*", "labkit/*.tif")
def test_tiff(path):
    image = read_image(path)
    if image.dtype == np.uint8 and "4bpp" not in path.name:
        for plane in range(image.planes):
            assert_same(image.read(plane=plane), by_pillow(path, plane)[..., :3], tolerance=1)
        return
    with warnings.catch_warnings(action="ignore"), rasterio.open(path) as file:
        theirs = np.moveaxis(file.read(), 0, -1)
    assert image.dtype == theirs.dtype
    assert_array_equal(image.read(), theirs)


@files("ome-tiff/*")
def test_ome_tiff(path):
    image = read_image(path)
    ours = np.concatenate([np.moveaxis(image.read(plane=plane), -1, 0) for plane in range(image.planes)])
    assert_array_equal(ours, np.stack(cv2.imreadmulti(str(path), flags=cv2.IMREAD_UNCHANGED)[1]))
    with tifffile.TiffFile(path) as file:
        sizes = file.series[0].sizes
    assert (len(image.channel_names), image.planes) == (sizes.get("channel", 1), sizes.get("depth", 1))
    assert not image.is_rgb


@files("geotiff/*")
def test_geotiff(path):
    image = read_image(path)
    with warnings.catch_warnings(action="ignore"), rasterio.open(path) as file:
        bands = [band for band in file.indexes if file.colorinterp[band - 1].name != "alpha"]
        # GDAL's own JPEG decoder smooths the colour planes differently.
        lossy = file.compression is not None and file.compression.name == "jpeg"
        theirs, missing = np.moveaxis(file.read(bands), 0, -1), file.dataset_mask() == 0
        if lossy:
            assert_array_equal(np.isnan(image.read()[..., 0]), missing)
            assert np.nanmean(np.abs(image.read() - theirs.astype(float))) < 2
        else:
            assert_same(image.read(), theirs, missing)
        if not file.transform.is_identity:
            assert_allclose(image.geo.transform, tuple(file.transform)[:6])
        if image.geo and image.geo.epsg:
            assert image.geo.epsg == file.crs.to_epsg()
        if file.crs:
            x, y = file.xy(*np.add(np.divide(file.shape, 2)[:, None], [[0, 0, 1, 1], [0, 1, 1, 0]]), offset="ul")
            corners = rasterio.warp.transform(file.crs, "EPSG:4326", x, y)
            area = abs(pyproj.Geod(ellps="WGS84").polygon_area_perimeter(*corners)[0])
            assert image.pixel_size.x * image.pixel_size.y == pytest.approx(area, rel=0.01)
            assert image.pixel_size.unit == "m"
