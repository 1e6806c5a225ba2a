"""Areas on maps, against geodesic polygons and the earth's own area."""

from dataclasses import replace

import numpy as np
import pytest
import rasterio.features
import rasterio.warp
import shapely
from batch_runs import rows
from instrument_files import TRUTH, discs, gdal
from pyproj import Geod

from treebrush.algorithms.objects.measuring import measure
from treebrush.formats.ground import pixel_stretch
from treebrush.formats.image import PixelSize
from treebrush.formats.images import read_image
from treebrush.formats.masks import write_mask
from treebrush.formats.strokes import read_mask, read_strokes
from treebrush.formats.units import METRES
from treebrush.main import main
from treebrush.project.batches import collecting
from treebrush.project.entry import ImageEntry
from treebrush.project.models import apply_model, train_model
from treebrush.project.project import Project
from treebrush.project.results.analysis import Analyser
from treebrush.project.results.exports import Exports
from treebrush.project.results.masking import Masks
from treebrush.project.workbench import Workbench

EARTH = 510_065_621.724e6  # of the WGS 84 ellipsoid, in m²
MAPS = {
    "a small tile in degrees": ("EPSG:4326", (1e-4, 0, 10, 0, -1e-4, 60)),
    "a continent in degrees": ("EPSG:4326", (0.5, 0, -10, 0, -0.5, 72)),
    "across the date line": ("EPSG:4326", (0.01, 0, 179.7, 0, -0.01, -16)),
    "turned, in degrees": ("EPSG:4326", (0.1, 0.05, 10, 0.05, -0.1, 60)),
    "grads": ("EPSG:4807", (0.01, 0, 1, 0, -0.01, 54)),
    "web Mercator at the equator": ("EPSG:3857", (10, 0, 0, 0, -10, 0)),
    "web Mercator in the north": ("EPSG:3857", (5e4, 0, 0, 0, -5e4, 1e7)),
    "polar": ("EPSG:3413", (5e4, 0, -1.6e6, 0, -5e4, 1.6e6)),
    "sinusoidal": ("+proj=sinu +R=6371007.181", (463, 0, 8e6, 0, -463, 5e6)),
}


def geodesic_areas(path):
    """Of `TRUTH`'s classes, from GDAL's outlines."""
    areas = {1: 0, 2: 0}
    with rasterio.open(path) as file:
        earth = Geod(a=6371007.181, f=0) if "sinu" in file.crs.to_proj4() else Geod(ellps="WGS84")
        for outline, number in rasterio.features.shapes(TRUTH, transform=file.transform):
            polygon = shapely.orient_polygons(shapely.geometry.shape(outline).segmentize(file.res[0]))
            polygon = shapely.transform(
                polygon, lambda xy: np.transpose(rasterio.warp.transform(file.crs, "EPSG:4326", *xy.T))
            )
            areas[number] += abs(earth.geometry_area_perimeter(polygon)[0])
    return [areas[1], areas[2]]


def measured(image, mask):
    size = image.pixel_size
    return measure(mask, np.multiply((size.y, size.x), METRES[size.unit]), stretch=pixel_stretch(image, size))


def column(table, name):
    return [row[name] for row in rows(table)]


@pytest.mark.parametrize("name", MAPS)
def test_areas_are_those_on_the_ground(tmp_path, name):
    found = measured(read_image(path := gdal(tmp_path / "a.tif", TRUTH, *MAPS[name])), TRUTH)
    areas = geodesic_areas(path)
    assert found.classes.areas == pytest.approx(areas, rel=2e-4)
    assert found.classes.fractions == pytest.approx(np.divide(areas, sum(areas)), rel=2e-4)
    assert found.objects.areas[found.objects.classes == 2].sum() == pytest.approx(areas[1], rel=2e-4)


def test_a_world_map_has_the_earths_area(tmp_path):
    world = np.ones((180, 360), np.uint8)
    image = read_image(gdal(tmp_path / "a.tif", world, "EPSG:4326", (1, 0, -180, 0, -1, 90)))
    assert measured(image, world).classes.areas[0] == pytest.approx(EARTH, rel=5e-4)


def test_a_round_lake_is_round_at_any_latitude(tmp_path):
    image = read_image(gdal(tmp_path / "a.tif", np.ones((900, 150), "u1"), "EPSG:4326", (0.05, 0, 0, 0, -0.05, 70)))
    longitude, latitude = np.moveaxis(image.geo.to_map(np.dstack(np.indices(image.shape)[::-1]) + 0.5), -1, 0)
    lakes = (
        Geod(ellps="WGS84").inv(longitude, latitude, longitude * 0 + 3.75, latitude * 0 + at)[2] for at in (67, 28)
    )
    found = measured(image, (np.minimum(*lakes) < 1e5).astype(np.uint8)).objects
    assert found.diameters == pytest.approx([2e5] * 2, rel=0.005)
    assert found.axes.ravel() == pytest.approx([2e5] * 4, rel=0.01)
    assert found.perimeters == pytest.approx([2e5 * np.pi] * 2, rel=0.02)


@pytest.mark.parametrize(
    ("system", "corner", "unit"), [(32633, (3e5, 4e6), "m"), (27700, (4e5, 3e5), "m"), (2263, (1e6, 2e5), "ft")]
)
def test_a_map_that_is_true_to_scale_keeps_its_round_size(tmp_path, system, corner, unit):
    image = read_image(gdal(tmp_path / "a.tif", TRUTH, f"EPSG:{system}", (10, 0, corner[0], 0, -10, corner[1])))
    assert image.pixel_size == PixelSize(10, 10, unit, "map")


def test_a_typed_size_holds_everywhere_and_an_old_masks_degrees_do_not(tmp_path):
    image = read_image(gdal(tmp_path / "a.tif", TRUTH, *MAPS["a continent in degrees"]))
    for size in (PixelSize(3, 3, "km", "typed"), PixelSize(0.5, 0.5, "°", "GeoTIFF")):
        write_mask(tmp_path / "m.png", TRUTH, replace(image, pixel_size=size), {}, {})
        mask = read_mask(tmp_path / "m.png")
        assert mask.image.pixel_size == (size if size.source == "typed" else image.pixel_size)
        assert (pixel_stretch(mask.image, mask.image.pixel_size) is None) == (size.source == "typed")


def test_every_way_to_the_tables_gives_the_grounds_areas(tmp_path, monkeypatch):
    path = gdal(tmp_path / "a.tif", discs(40, 200, np.uint8), *MAPS["a continent in degrees"])
    write_mask(tmp_path / "truth.png", TRUTH, read_image(path), {}, {})
    model = train_model([path], [tmp_path / "truth.png"], tune=False)
    apply_model(model, [path], tmp_path / "batch")
    main(["measure", str(tmp_path / "batch/a.tif"), "-o", str(tmp_path / "command")])
    entry = ImageEntry(path, strokes=read_strokes(tmp_path / "truth.png", read_image(path)).planes)
    workbench = Workbench()
    (tmp_path / "window").mkdir()
    Exports(Analyser(Masks(workbench)), Project(images=(entry,)), entry).tables(tmp_path / "window")
    monkeypatch.setattr(collecting, "WHOLE_PIXELS", 0)
    apply_model(model, [path], tmp_path / "counted")
    for way in ("batch", "command", "window", "counted"):
        table = tmp_path / way / "classes.csv"
        assert list(map(float, column(table, "area"))) == pytest.approx(geodesic_areas(path), rel=2e-3), way
        assert column(table, "unit") == ["m", "m"]
