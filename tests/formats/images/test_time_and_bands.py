"""Frame intervals and wavelengths, in files and in the masks of those files."""

import numpy as np
import pytest
import rasterio
import tifffile
import zarr
from instrument_files import gdal

from treebrush.formats.images import read_image
from treebrush.formats.masks import write_mask

FILM = np.arange(3 * 8 * 9, dtype=np.uint16).reshape(3, 8, 9)


@pytest.mark.parametrize(
    ("kind", "stated", "expected"),
    [
        ("imagej", {"finterval": 2.5}, 2.5),
        ("imagej", {"finterval": 10, "tunit": "min"}, 600),
        ("imagej", {"fps": 7}, None),  # only how fast ImageJ plays it
        ("ome", {"TimeIncrement": 250, "TimeIncrementUnit": "ms"}, 0.25),
        ("ome", {"TimeIncrement": 1, "Plane": {"DeltaT": [0, 3, 6]}}, 3),
        ("ome", {}, None),
    ],
)
def test_a_tiffs_frame_interval(tmp_path, kind, stated, expected):
    tifffile.imwrite(
        tmp_path / "a.tif", FILM, photometric="minisblack", metadata={"axes": "TYX", **stated}, **{kind: True}
    )
    assert read_image(tmp_path / "a.tif").frame_interval == expected


def test_masks_keep_the_frame_interval(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", FILM, imagej=True, metadata={"axes": "TYX", "finterval": 90})
    for name in ("mask.tif", "mask.zarr"):
        write_mask(tmp_path / name, np.ones(FILM.shape, np.uint8), read_image(tmp_path / "a.tif"), {}, {})
        assert read_image(tmp_path / name).frame_interval == 90
    with tifffile.TiffFile(tmp_path / "mask.tif") as file:
        assert file.imagej_metadata["finterval"] == 90
    (scales,) = zarr.open(tmp_path / "mask.zarr", mode="r").attrs["multiscales"]
    assert (scales["axes"][0]["unit"], scales["datasets"][0]["coordinateTransformations"][0]["scale"][0]) == (
        "second",
        90,
    )


@pytest.mark.parametrize(
    "tags",
    [
        lambda nm: {"wavelength": nm, "wavelength_units": "Nanometers"},
        lambda nm: {"wavelength": nm / 1000},
        lambda nm: {"ns": "IMAGERY", "CENTRAL_WAVELENGTH_UM": nm / 1000},
    ],
)
def test_wavelengths_as_gdal_writes_them(tmp_path, tags):
    with rasterio.open(gdal(tmp_path / "a.tif", FILM), "r+") as file:
        for band, nm in enumerate((490, 560, 665), 1):
            file.update_tags(band, **tags(nm))
    assert read_image(tmp_path / "a.tif").wavelengths == (490, 560, 665)
