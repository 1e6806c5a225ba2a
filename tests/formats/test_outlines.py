import json
from pathlib import Path

import numpy as np
import pyogrio.raw
import pytest
import rasterio
import rasterio.features
import rasterio.warp
import roifile
import shapely
from numpy.testing import assert_allclose, assert_array_equal
from random_masks import random_mask
from rasterio.crs import CRS
from rasterio.transform import Affine

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.objects.measuring import measure
from treebrush.algorithms.objects.options import CleanUp
from treebrush.formats.images import read_image
from treebrush.formats.legend import Legend
from treebrush.formats.outlines import write_imagej_rois, write_map_geojson, write_qupath_geojson

LEGEND = Legend({1: '=1+1 "µ" 細胞', 2: "../a\\b😀"}, {1: "#102030"})
SHARED = sorted((Path(__file__).parents[3] / "shared/data/formats/geotiff").glob("*.tif"))
ROTATED = Affine(17.3, 5, 400000, 10, -8.7, 2000000)


def holey_mask(seed):
    """Full of holes, islands in holes, and pixels that meet at corners."""
    mask = random_mask((30, 37), seed, blur=0.4 * (seed % 3))
    mask[np.random.default_rng(seed + 99).random(mask.shape) < 0.1 * seed] = 1
    return mask


@pytest.mark.parametrize("seed", range(9))
def test_qupath_outlines_are_valid_and_cover_their_pixels(tmp_path, seed):
    found = measure(holey_mask(seed), clean_up=CleanUp(split=(1,)))
    write_qupath_geojson(tmp_path / "o.geojson", found, LEGEND)
    features = json.loads((tmp_path / "o.geojson").read_text())["features"]
    shapes = [shapely.geometry.shape(feature["geometry"]) for feature in features]
    assert shapely.is_valid(shapes).all()
    assert_array_equal(shapely.area(shapes), found.objects.pixels)
    burnt = rasterio.features.rasterize(zip(shapes, found.objects.numbers, strict=True), found.mask.shape)
    assert_array_equal(burnt, found.number_image)
    properties = features[found.objects.classes.argmin()]["properties"]
    assert properties["classification"] == {"name": LEGEND.name(1), "color": [16, 32, 48]}


@pytest.mark.parametrize("seed", [0, 2, 7])
def test_imagej_rois_cover_their_pixels(tmp_path, seed):
    found = measure(holey_mask(seed))
    write_imagej_rois(tmp_path / "rois.zip", found, LEGEND)
    rois = roifile.roiread(tmp_path / "rois.zip")
    assert len(rois) == len(found.objects)
    assert {roi.composite for roi in rois} == {False, True}
    y, x = np.indices(found.mask.shape) + 0.5
    for number, roi in enumerate(rois, 1):
        rings = roi.coordinates(multi=True)
        crossings = sum(shapely.contains_xy(shapely.Polygon(ring), x, y) for ring in rings)
        assert_array_equal(crossings % 2, found.number_image == number)
        assert int(roi.name.split()[0]) == number and not set(roi.name) & set("/\\")
        assert roi.hexcolor(roi.stroke_color) == LEGEND.colour(found.objects.classes[number - 1])


def test_rois_reach_past_15_bits_and_are_refused_past_imagejs_limit(tmp_path):
    mask = np.ones((1, 60000), np.uint8)
    mask[0, 50000:] = 2
    write_imagej_rois(tmp_path / "rois.zip", measure(mask), LEGEND)
    spans = [np.unique(roi.coordinates(multi=True)[0][:, 0]).tolist() for roi in roifile.roiread(tmp_path / "rois.zip")]
    assert spans == [[0, 50000], [50000, 60000]]
    with pytest.raises(InputError, match="GeoJSON"):
        write_imagej_rois(tmp_path / "rois.zip", measure(np.ones((1, 70000), np.uint8)), LEGEND)


def test_no_objects_give_empty_files_and_a_volume_is_refused(tmp_path):
    nothing = measure(np.zeros((4, 4), np.uint8))
    write_qupath_geojson(tmp_path / "o.geojson", nothing, LEGEND)
    write_imagej_rois(tmp_path / "o.zip", nothing, LEGEND)
    assert json.loads((tmp_path / "o.geojson").read_text())["features"] == roifile.roiread(tmp_path / "o.zip") == []
    with pytest.raises(InputError, match="slice"):
        write_qupath_geojson(tmp_path / "o.geojson", measure(np.ones((2, 4, 4), np.uint8)), LEGEND)


def geotiff(path, crs, transform=ROTATED):
    with rasterio.open(path, "w", "GTiff", 37, 30, 1, crs, transform, "uint8") as file:
        file.write(np.ones((1, 30, 37), np.uint8))
    return path


def check_on_the_map(image_path, tmp_path):
    """GDAL reads the outlines, moves them into the raster's system as it understands that, and burns them in."""
    mask = holey_mask(5)
    write_map_geojson(tmp_path / "map.geojson", measure(mask), LEGEND, read_image(image_path).geo)
    meta, _, geometries, fields = pyogrio.raw.read(tmp_path / "map.geojson")
    shapes = shapely.from_wkb(geometries)
    assert shapely.is_valid(shapes).all()
    assert all(part.exterior.is_ccw for part in shapely.get_parts(shapes))
    with rasterio.open(image_path) as raster:
        classes = fields[list(meta["fields"]).index("class")]
        burnt = rasterio.features.rasterize(zip(shapes, classes, strict=True), mask.shape, transform=raster.transform)
        assert_array_equal(burnt, mask)
        ours = CRS.from_user_input(meta["crs"])
        if raster.crs is None:
            assert not ours.is_geographic and not ours.is_projected
            return
        x, y = ([value] for value in raster.xy(raster.height // 2, raster.width // 2))
        places = [rasterio.warp.transform(crs, "EPSG:4326", x, y) for crs in (ours, raster.crs)]
        assert_allclose(*places, rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    "crs",
    [
        None,
        "EPSG:32633",
        "+proj=utm +zone=18 +south +ellps=intl +towgs84=-87,-98,-121",
        "+proj=tmerc +lat_0=3 +lon_0=11 +k=0.9 +x_0=7000 +y_0=-300 +datum=WGS84 +units=us-ft",
        "+proj=lcc +lat_1=33 +lat_2=45 +lat_0=30 +lon_0=-97 +x_0=10 +y_0=20 +datum=NAD83",
        "+proj=lcc +lat_1=40 +lat_0=40 +k_0=0.99 +lon_0=7 +ellps=bessel",
        "+proj=aea +lat_1=29 +lat_2=45 +lat_0=23 +lon_0=-91 +datum=NAD83",
        "+proj=laea +lat_0=50 +lon_0=12 +x_0=5 +ellps=GRS80",
        "+proj=stere +lat_0=-90 +lat_ts=-68 +lon_0=15 +datum=WGS84",
        "+proj=stere +lat_0=90 +k=0.98 +lon_0=-40 +datum=WGS84",
        "+proj=merc +lat_ts=20 +lon_0=5 +datum=WGS84",
        "+proj=merc +k=0.9 +lon_0=5 +datum=WGS84",
        "+proj=sinu +lon_0=3 +R=6371007.181",
        "+proj=moll +lon_0=9 +datum=WGS84",
        *(f"+proj={name} +lat_ts=25 +lon_0=4 +datum=WGS84" for name in ("eqc", "cea")),
        *(f"+proj={name} +lon_0=4 +R=6370000" for name in ("mill", "robin", "vandg")),
        *(
            f"+proj={name} +lat_0=35 +lon_0=4 +x_0=90 +datum=WGS84"
            for name in ("aeqd", "stere", "sterea", "cass", "gnom", "ortho", "poly", "eqdc +lat_1=20 +lat_2=50")
        ),
    ],
)
def test_map_outlines_land_on_a_rotated_raster(tmp_path, crs):
    check_on_the_map(geotiff(tmp_path / "a.tif", crs), tmp_path)


@pytest.mark.parametrize("crs", ["EPSG:4326", "+proj=longlat +ellps=intl +towgs84=-87,-98,-121"])
def test_map_outlines_land_in_degrees(tmp_path, crs):
    check_on_the_map(geotiff(tmp_path / "a.tif", crs, Affine(1e-6, 0, 12, 0, 1e-6, 48)), tmp_path)


@pytest.mark.parametrize("path", SHARED, ids=lambda path: path.name)
def test_map_outlines_land_on_real_rasters(tmp_path, path):
    check_on_the_map(path, tmp_path)


def test_a_system_that_cannot_be_named_is_refused(tmp_path):
    geo = read_image(geotiff(tmp_path / "a.tif", "+proj=omerc +lat_0=4 +lonc=102 +alpha=30 +datum=WGS84")).geo
    with pytest.raises(InputError, match=r"map\.geojson.*projection"):
        write_map_geojson(tmp_path / "map.geojson", measure(holey_mask(0)), LEGEND, geo)
    assert not (tmp_path / "map.geojson").exists()
