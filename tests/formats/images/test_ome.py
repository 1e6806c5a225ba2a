"""OME files that the specifications allow, though they are not the usual ones."""

from dataclasses import replace

import numpy as np
import psutil
import pytest
import tifffile
import zarr
from numpy.testing import assert_array_equal

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.image import AmbiguousImage, PixelSize
from treebrush.formats.images import read_image
from treebrush.formats.masks import write_mask

PIXELS = np.random.default_rng(0).integers(0, 255, (5, 20, 30), np.uint8)


def ome_zarr(path, axes, scale=None, **more):
    level = {"path": "0", "coordinateTransformations": [{"type": "scale", **(scale or {"scale": [4, 3, 2]})}]}
    axes = [{"name": name, "type": kind, "unit": "nanometer"} for name, kind in axes.items()]
    attributes = {"multiscales": [{"axes": axes, "datasets": [level], **more}]}
    group = zarr.create_group(path, zarr_format=2, attributes=attributes)
    group.create_array("0", data=PIXELS)
    group.create_array("sizes", data=np.array([4.0, 3, 2]))
    return path


@pytest.mark.parametrize("scale", [None, {"path": "sizes"}])
@pytest.mark.parametrize("names", ["zyx", ("depth", "row", "column")])
def test_ngff_axes_have_any_names_and_a_scale_may_be_an_array(tmp_path, names, scale):
    image = read_image(ome_zarr(tmp_path / "a.zarr", dict.fromkeys(names, "space"), scale))
    assert (image.stack_axes, image.pixel_size) == ("Z", PixelSize(2, 3, "nm", "OME-Zarr", 4))
    assert_array_equal(image.read(plane=2)[..., 0], PIXELS[2])


def test_an_ngff_axis_of_a_custom_type_is_not_guessed_from_its_first_letter(tmp_path):
    with pytest.raises(AmbiguousImage, match="channels, slices or frames"):
        read_image(ome_zarr(tmp_path / "a.zarr", {"theta": "angle", "y": "space", "x": "space"}))


def test_a_newer_ngff_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match="newer than OME-Zarr"):
        read_image(ome_zarr(tmp_path / "a.zarr", {}, coordinateSystems=[]))


@pytest.mark.parametrize(
    "data", ["<MetadataOnly/>", '<TiffData PlaneCount="1"><UUID FileName="lost.ome.tif">urn:uuid:1</UUID></TiffData>']
)
def test_an_ome_image_without_pixels_does_not_lend_its_scale_to_the_next(tmp_path, data):
    images = "".join(
        f'<Image ID="Image:{size}" Name="{size}x"><Pixels DimensionOrder="XYZCT" Type="uint8" SizeX="30" SizeY="20" '
        f'SizeZ="1" SizeC="1" SizeT="1" PhysicalSizeX="{size}">{inside}</Pixels></Image>'
        for size, inside in ((9, data), (2, "<TiffData/>"))
    )
    description = f'<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:uuid:0">{images}</OME>'
    tifffile.imwrite(tmp_path / "a.ome.tif", PIXELS[0], description=description, metadata=None)
    assert read_image(tmp_path / "a.ome.tif").pixel_size.x == 2


@pytest.mark.parametrize(("stated", "sides"), [("0,25", (0.25, 0.25)), ("0.25", (0.25, 0.25)), ("", None)])
def test_an_ome_size_with_a_decimal_comma_or_without_a_number_does_not_refuse_the_file(tmp_path, stated, sides):
    metadata = {"PhysicalSizeX": stated, "PhysicalSizeY": stated, "PhysicalSizeZ": ""}
    tifffile.imwrite(tmp_path / "a.ome.tif", PIXELS[0], metadata=metadata)
    size = read_image(tmp_path / "a.ome.tif").pixel_size
    assert (size and (size.x, size.y)) == sides


def test_null_stands_for_what_an_ngff_leaves_out(tmp_path):
    axes = [{"name": name, "type": "space", "unit": None} for name in "zyx"]
    level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [1, 1, 1]}]}
    multiscale = {"axes": axes, "datasets": [level], "coordinateTransformations": None}
    group = zarr.create_group(tmp_path / "a.zarr", attributes={"ome": {"multiscales": [multiscale], "omero": None}})
    group.create_array("0", data=PIXELS)
    image = read_image(tmp_path / "a.zarr")
    assert (image.planes, image.pixel_size) == (5, None)


@pytest.mark.parametrize(
    "options", [{"dimension_names": list("xyz")}, {"zarr_format": 2, "attributes": {"_ARRAY_DIMENSIONS": list("xyz")}}]
)
def test_a_bare_zarr_is_read_by_its_dimension_names(tmp_path, options):
    zarr.create_array(tmp_path / "a.zarr", data=PIXELS.T, **options)
    assert_array_equal(read_image(tmp_path / "a.zarr").read(plane=3)[..., 0], PIXELS[3])


def test_a_set_of_ome_tiffs_is_one_stack_and_holds_no_file_open(tmp_path):
    data = "".join(
        f'<TiffData FirstZ="{z}" PlaneCount="1"><UUID FileName="é{z}.ome.tif">urn:uuid:{z}</UUID></TiffData>'
        for z in range(5)
    )
    for z, plane in enumerate(PIXELS):
        description = (
            f'<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:uuid:{z}"><Image><Pixels '
            f'DimensionOrder="XYZCT" SizeX="30" SizeY="20" SizeZ="5" SizeC="1" SizeT="1">{data}</Pixels></Image></OME>'
        )
        tifffile.imwrite(tmp_path / f"é{z}.ome.tif", plane, description=description.encode(), metadata=None)
    image = read_image(tmp_path / "é1.ome.tif")
    assert_array_equal([image.read(plane=z)[..., 0] for z in range(5)], PIXELS)
    assert not [file for file in psutil.Process().open_files() if tmp_path.name in file.path]
    (tmp_path / "é4.ome.tif").unlink()
    with pytest.raises(InputError, match="files together"):
        read_image(tmp_path / "é1.ome.tif")


@pytest.mark.parametrize("unit", ["micrometer", None])
def test_a_mask_keeps_a_zarrs_scale_and_translation(tmp_path, unit):
    def steps(scale, translation):
        return [{"type": "scale", "scale": scale}, {"type": "translation", "translation": translation}]

    def placed(image):
        write_mask(tmp_path / "m.zarr", np.ones(PIXELS.shape, np.uint8), image, {}, {})
        (multiscale,) = zarr.open_group(tmp_path / "m.zarr").attrs["multiscales"]
        return [axis.get("unit") for axis in multiscale["axes"]], multiscale["datasets"][0]["coordinateTransformations"]

    axes = [
        {"name": "t", "type": "time", "unit": "second"},
        *({"name": n, "type": "space", "unit": unit} for n in "yx"),
    ]
    level = {"path": "0", "coordinateTransformations": steps([1, 0.5, 0.25], [0, 100, 200])}
    multiscale = {"axes": axes, "datasets": [level], "coordinateTransformations": steps([30, 2, 2], [5, 1, 1])}
    zarr.create_group(tmp_path / "a.zarr", attributes={"multiscales": [multiscale]}).create_array("0", data=PIXELS)
    image = read_image(tmp_path / "a.zarr")
    assert placed(image) == (["second", unit, unit], steps([30, 1, 0.5], [5, 201, 401]))
    typed = replace(image, pixel_size=PixelSize(2, 2, "nm", "typed"))
    assert placed(typed) == (["second", "nanometer", "nanometer"], steps([30, 2, 2], [5, 402, 1604]))
