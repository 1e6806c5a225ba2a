"""Files written by other libraries come back with their pixels, axes and scale."""

import json
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import h5py
import imagecodecs
import mrcfile
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
import rasterio
import tifffile
import zarr
from numpy.testing import assert_allclose, assert_array_equal

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region
from treebrush.formats.image import Image, PixelSize
from treebrush.formats.images import AmbiguousImage, layout, list_images, read_image, read_slices


def noise(*shape, dtype=np.uint8):
    return np.random.default_rng(0).integers(1, 120, shape).astype(dtype)


def planes_of(image):
    return np.stack([image.read(plane=plane) for plane in range(image.planes)])


def random_regions(shape):
    rng = np.random.default_rng(1)
    for _ in range(12):
        (top, bottom), (left, right) = (np.sort(rng.choice(side + 1, 2, replace=False)).tolist() for side in shape)
        yield Region(top, left, bottom, right, int(rng.choice([1, 1, 2, 3, 19])))


@pytest.fixture(params=["whole", "by region"])
def either_way(request, monkeypatch):
    if request.param == "by region":
        monkeypatch.setattr(layout, "WHOLE_IMAGE_BYTES", 0)
        monkeypatch.setattr(layout, "WHOLE_STACK_BYTES", 0)


@pytest.mark.parametrize("dtype", ["u1", "i1", ">u2", "i2", "u4", ">i4", "f2", ">f4", "f8"])
@pytest.mark.parametrize(
    "storage", [{}, {"tile": (16, 32), "compression": "lzw"}, {"rowsperstrip": 7, "compression": "zlib"}]
)
def test_tiff_regions_equal_slices_from_any_thread(tmp_path, either_way, dtype, storage):
    pixels, path = noise(5, 45, 70, dtype=dtype), tmp_path / "образ 画像.tif"
    tifffile.imwrite(path, pixels, photometric="minisblack", planarconfig="separate", **storage)
    image, regions = read_image(path), list(random_regions((45, 70)))
    assert image.dtype == np.dtype(dtype).newbyteorder("=") and not image.is_rgb
    with ThreadPoolExecutor(3) as pool:
        for region, part in zip(regions, pool.map(image.read, regions), strict=True):
            assert part.dtype == image.dtype
            assert_array_equal(part, np.moveaxis(pixels, 0, -1)[region.slices])


@pytest.mark.parametrize("axes", ["TZCYX", "ZTCYX", "CZTYX"])
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_ome_axes_names_and_scale(tmp_path, either_way, axes, compression):
    pixels, path = noise(2, 4, 3, 20, 30), tmp_path / "a.ome.tif"
    metadata = {"axes": axes, "PhysicalSizeX": 0.5, "PhysicalSizeY": 250, "PhysicalSizeYUnit": "nm", "PhysicalSizeZ": 2}
    metadata["Channel"] = {"Name": ["DAPI", "GFP", "µ"]}
    stored = pixels.transpose(["TZCYX".index(axis) for axis in axes])
    tifffile.imwrite(path, stored, photometric="minisblack", metadata=metadata, compression=compression)
    image = read_image(path)
    assert (image.stack_axes, image.stack_shape, image.is_rgb) == ("TZ", (2, 4), False)
    assert image.channel_names == ("DAPI", "GFP", "µ")
    assert image.pixel_size == PixelSize(0.5, pytest.approx(0.25), "µm", "OME", 2)
    assert_array_equal(planes_of(image), np.moveaxis(pixels, 2, -1).reshape(8, 20, 30, 3))


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (20, 30, 1), (20, 30, 2), (20, 30, 6), (1, 20, 30)])
def test_odd_shapes_as_tifffile_and_numpy_save_them(tmp_path, either_way, shape):
    pixels = noise(*shape, dtype=np.float32)
    tifffile.imwrite(tmp_path / "a.tif", pixels)
    np.save(tmp_path / "a.npy", np.asfortranarray(pixels))
    for name in ("a.tif", "a.npy"):
        assert_array_equal(
            read_image(tmp_path / name).read(), np.atleast_3d(pixels[0] if shape == (1, 20, 30) else pixels)
        )


@pytest.mark.parametrize("writer", ["tifffile", "appended", "pillow", "npy"])
def test_unnamed_pages_are_asked_about(tmp_path, writer):
    pixels, path = noise(5, 20, 30), tmp_path / ("a.npy" if writer == "npy" else "a.tif")
    if writer == "pillow":
        first, *rest = map(PIL.Image.fromarray, pixels)
        first.save(path, save_all=True, append_images=rest)
    elif writer == "appended":
        for page in pixels:
            tifffile.imwrite(path, page, append=True)
    else:
        (np.save if writer == "npy" else tifffile.imwrite)(path, pixels)
    with pytest.raises(AmbiguousImage, match=r"5 pages.*--pages: channels, slices") as asked:
        read_image(path)
    assert pickle.loads(pickle.dumps(asked.value)).choices == (
        "channels",
        "slices",
        "frames",
    )  # as from a worker process
    assert_array_equal(read_image(path, "channels").read(), np.moveaxis(pixels, 0, -1))
    assert_array_equal(planes_of(read_image(path, "slices"))[..., 0], pixels)


def test_several_ome_positions_are_asked_about(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        for value in (1, 2):
            file.write(np.full((9, 9), value, np.uint8))
    with pytest.raises(AmbiguousImage, match="--dataset: 1, 2"):
        read_image(tmp_path / "a.ome.tif")
    assert read_image(tmp_path / "a.ome.tif", dataset="2").read().min() == 2


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["png", "tif", "webp", "jpg"])
def test_orientation_equals_pillows(tmp_path, either_way, orientation, suffix):
    path, exif = tmp_path / f"a.{suffix}", PIL.Image.Exif()
    exif[274] = orientation
    PIL.Image.fromarray(noise(21, 34, 3)).save(path, exif=exif, lossless=True)
    with path.open("rb") as file, PIL.Image.open(file) as picture:
        upright = np.asarray(PIL.ImageOps.exif_transpose(picture))
    image = read_image(path)
    assert image.shape == upright.shape[:2] and image.is_rgb
    for region in random_regions(image.shape):
        assert_array_equal(image.read(region), upright[region.slices])


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB"])
def test_bmp_under_a_wrong_suffix(tmp_path, mode):
    picture = PIL.Image.fromarray(noise(9, 13, 3) * 2).convert(mode)
    picture.save(tmp_path / "a.png", "BMP")
    expected = np.asarray(picture.convert("RGB"))
    assert_array_equal(np.broadcast_to(read_image(tmp_path / "a.png").read(), expected.shape), expected)


def test_only_transparent_pixels_make_an_image_float(tmp_path):
    pixels = np.dstack([noise(9, 9, 3, dtype=np.uint16) * 500, np.full((9, 9), 65535, np.uint16)])
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(pixels))
    assert read_image(tmp_path / "a.png").dtype == np.uint16
    pixels[2, 3, 3] = 0
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(pixels))
    image = read_image(tmp_path / "a.png")
    assert (image.dtype, image.stored_dtype, image.is_rgb) == (np.float32, np.uint16, True)
    assert_array_equal(image.read(), np.where(pixels[..., 3:] > 0, pixels[..., :3], np.nan))


def test_a_fourth_band_tagged_as_alpha_is_kept(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", noise(30, 30, 4) - 1, photometric="rgb")
    assert_array_equal(read_image(tmp_path / "a.tif").read(), noise(30, 30, 4) - 1)


def test_a_lookup_table_does_not_colour_imagejs_measurements(tmp_path):
    table = np.zeros((3, 256), np.uint16)
    table[1] = np.arange(256) * 257
    tifffile.imwrite(tmp_path / "a.tif", noise(9, 9), imagej=True, colormap=table)
    assert_array_equal(read_image(tmp_path / "a.tif").read()[..., 0], noise(9, 9))


def imagej(unit, per_unit):
    return {"imagej": True, "resolution": (per_unit, per_unit), "metadata": {"unit": unit}}


def vendor(code, text):
    return {"extratags": [(code, 1, len(text), text, True)], "metadata": None}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (imagej("micron", 4), (0.25, "µm", "ImageJ")),
        (imagej("\\u00B5m", 4), (0.25, "µm", "ImageJ")),
        (vendor(34682, b"[Scan]\r\nPixelWidth=2.5e-009\r\nPixelHeight=2.5e-009\r\n"), (2.5, "nm", "FEI")),
        (vendor(34118, b"0\r\nAP_IMAGE_PIXEL_SIZE\r\nImage Pixel Size = 1.5 \xb5m\r\n"), (1.5, "µm", "Zeiss")),
        (vendor(34118, b"0\r\nAP_PIXEL_SIZE\r\nPixel Size = 8 nm\r\n"), (4, "nm", "Zeiss")),
        ({"resolution": (300, 300), "resolutionunit": "INCH"}, None),
        ({"resolution": (5000, 5000), "resolutionunit": "CENTIMETER"}, None),
        (imagej("inch", 600), None),
        (imagej("pixel", 1), None),
        ({"ome": True, "metadata": {"PhysicalSizeX": 352.7778, "PhysicalSizeY": 352.7778}}, None),
    ],
)
def test_pixel_size_comes_from_instruments_and_never_from_dpi(tmp_path, options, expected):
    tifffile.imwrite(tmp_path / "a.tif", noise(4, 2048), **options)
    size = read_image(tmp_path / "a.tif").pixel_size
    assert (size and (round(size.x, 9), size.unit, size.source)) == expected


@pytest.mark.parametrize("raster_type", ["Area", "Point"])
def test_geotiff_with_nodata_equals_gdal(tmp_path, either_way, raster_type):
    bands, transform = noise(2, 20, 30, dtype=np.int16), rasterio.Affine(2, 0.5, 6e6, 0.5, -2, 2e6)
    bands[0, 3, 4] = -9999
    profile = {"count": 2, "dtype": "int16", "crs": "EPSG:2227", "transform": transform, "nodata": -9999}
    with rasterio.open(tmp_path / "a.tif", "w", width=30, height=20, **profile) as file:
        file.write(bands)
        file.update_tags(AREA_OR_POINT=raster_type)
        file.descriptions = ("Red & <edge>", "Infrared")
    image = read_image(tmp_path / "a.tif")
    assert (image.geo.epsg, image.pixel_size.unit, image.channel_names) == (2227, "ft", ("Red & <edge>", "Infrared"))
    assert_allclose(image.geo.transform, tuple(transform)[:6], rtol=1e-12)
    assert_array_equal(image.geo.to_pixels(image.geo.to_map([[3, 4]])).round(6), [[3, 4]])
    assert np.argwhere(np.isnan(image.read())).tolist() == [[3, 4, 0]]


def test_hdf5_datasets_and_axes(tmp_path, either_way):
    pixels, path = noise(30, 20, 3, dtype=np.uint16), tmp_path / "a.h5"
    with h5py.File(path, "w") as file:
        file["colours"] = noise(3, 3)
        file["volume/data"] = pixels
        file["volume/data"].attrs["axistags"] = json.dumps({"axes": [{"key": key} for key in "xyz"]})
        file["volume/data"].attrs["element_size_um"] = (2, 0.5, 0.25)
    image = read_image(path)
    assert image.pixel_size == PixelSize(0.25, 0.5, "µm", "HDF5", 2)
    assert_array_equal(planes_of(image)[..., 0], pixels.T)
    with h5py.File(path, "a") as file:
        file["photo"] = noise(20, 30, 3)
    with pytest.raises(AmbiguousImage, match="--dataset: photo, volume/data"):
        read_image(path)
    assert read_image(path, dataset="/photo").is_rgb


@pytest.mark.parametrize("dtype", ["i1", "i2", "u2", ">f4"])
@pytest.mark.filterwarnings("ignore:Setting the dtype:DeprecationWarning")  # mrcfile's own, under NumPy 2.5
def test_mrc_equals_mrcfile(tmp_path, either_way, dtype):
    with mrcfile.new(tmp_path / "a.mrc", noise(3, 20, 30, dtype=dtype)) as file:
        file.set_extended_header(np.zeros(100, "V1"))
        file.voxel_size = (1.5, 2, 4)
    image = read_image(tmp_path / "a.mrc")
    assert (image.stack_axes, image.pixel_size) == ("Z", PixelSize(1.5, 2, "Å", "MRC", 4))
    assert_array_equal(planes_of(image)[..., 0], mrcfile.read(tmp_path / "a.mrc"))


@pytest.mark.filterwarnings("ignore:Setting the (dtype|shape):DeprecationWarning")
@pytest.mark.parametrize(
    ("name", "shape", "axes"), [("a.mrc", (2, 3, 20, 30), "TZ"), ("a.mrcs", (3, 20, 30), "T"), ("a.mrc", (20, 30), "")]
)
def test_the_items_of_an_mrc_stack_are_not_one_volume(tmp_path, name, shape, axes):
    with mrcfile.new(tmp_path / name, data := noise(*shape, dtype=np.int16)) as file:
        file.voxel_size = (1.5, 2, 4)
        file.header.mapc, file.header.mapr = 2, 1  # columns run along y
    image = read_image(tmp_path / name)
    assert (image.stack_axes, image.stack_shape) == (axes, shape[:-2])
    assert image.pixel_size == PixelSize(2, 1.5, "Å", "MRC", 4 if "Z" in axes else None)
    assert_array_equal(planes_of(image).reshape(shape), data)


def ramp_levels():
    """Each pixel holds its own row and column at full resolution."""
    full = np.indices((203, 301)).astype(np.uint16)
    return [full[:, : 203 // factor * factor : factor, : 301 // factor * factor : factor] for factor in (1, 2, 4)]


def assert_pyramid_is_used_and_in_place(image):
    assert image.levels == (1, 2, 4)
    assert not (image.read(Region(1, 1, 200, 300, 4)) % 4).any()
    for region in [*random_regions(image.shape), Region(202, 300, 203, 301, 4)]:
        exact = np.moveaxis(ramp_levels()[0], 0, -1)[region.slices].astype(int)
        assert np.abs(image.read(region) - exact).max() <= 2 * (region.step - 1)
    assert max(image.overview(50).shape) <= 50


def test_tiff_pyramid(tmp_path, either_way):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        for at, level in enumerate(ramp_levels()):
            file.write(level, tile=(32, 32), **({"subfiletype": 1} if at else {"subifds": 2}))
    assert_pyramid_is_used_and_in_place(read_image(tmp_path / "a.ome.tif"))


@pytest.mark.parametrize("version", [2, 3])
def test_ome_zarr_pyramid(tmp_path, either_way, version):
    axes = [{"name": "c", "type": "channel"}, *({"name": name, "type": "space", "unit": "nanometer"} for name in "yx")]
    scale = [{"type": "scale", "scale": [1, 3, 2]}]
    ome = {
        "multiscales": [{"axes": axes, "datasets": [{"path": at, "coordinateTransformations": scale} for at in "012"]}]
    }
    root = zarr.create_group(tmp_path / "a.zarr", zarr_format=version)
    group = root.create_group("0", attributes=ome if version == 2 else {"ome": ome})
    for at, level in enumerate(ramp_levels()):
        group.create_array(str(at), data=level, chunks=(1, 128, 128))
    image = read_image(tmp_path / "a.zarr")
    assert image.pixel_size == PixelSize(2, 3, "nm", "OME-Zarr")
    assert_pyramid_is_used_and_in_place(image)


def test_a_gigapixel_tiff_is_never_read_whole(tmp_path):
    tile = noise(512, 512) // 100
    packed = imagecodecs.deflate_encode(np.sort(tile))
    tiles = (packed for _ in range(59 * 59))
    tifffile.imwrite(tmp_path / "a.tif", tiles, shape=(30000, 30000), dtype="u1", tile=(512, 512), compression="zlib")
    tracemalloc.start()
    part = read_image(tmp_path / "a.tif").read(Region(25600, 25600, 26112, 26112))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(part[..., 0], np.sort(tile))
    assert peak < 10e6


def test_a_file_that_changes_while_open_is_noticed(tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "WHOLE_IMAGE_BYTES", 0)
    np.save(tmp_path / "a.npy", noise(20, 20))
    image = read_image(tmp_path / "a.npy")
    np.save(tmp_path / "a.npy", noise(30, 30))
    with pytest.raises(InputError, match=r"a\.npy.*changed"):
        image.read()


def test_slices_come_in_natural_order_with_their_gaps(tmp_path):
    for name in ("s7_z10", "s7_z2", "s7_z1", "s7_z3", "._s7_z4", "overview"):
        PIL.Image.new("L", (6, 4), int(name.partition("z")[2] or 0)).save(tmp_path / f"{name}.PNG")
    (tmp_path / "notes.txt").touch()
    assert [path.stem for path in list_images(tmp_path)] == ["overview", "s7_z1", "s7_z2", "s7_z3", "s7_z10"]
    slices = read_slices(tmp_path)
    assert planes_of(slices.image)[:, 0, 0, 0].tolist() == [1, 2, 3, 10]
    assert (slices.gaps, slices.ignored) == (((4, 9),), (tmp_path / "overview.PNG",))
    PIL.Image.new("L", (5, 4)).save(tmp_path / "s7_z11.png")
    with pytest.raises(InputError, match=r"s7_z11.png is 5 x 4.*s7_z1.PNG is 6 x 4"):
        read_slices(tmp_path)


def test_an_array_is_an_image_and_stays_the_callers():
    pixels = noise(2, 5, 6, dtype=">u2")
    image = Image.from_array(pixels, stack_axes="T")
    assert (image.shape, image.planes, image.dtype.isnative, pixels.flags.writeable) == ((5, 6), 2, True, True)
    assert_array_equal(image.read(Region(1, 1, 9, 9, 2), 1)[..., 0], pixels[1, 1::2, 1::2])
    with pytest.raises(InputError):
        Image.from_array(np.zeros(4))
