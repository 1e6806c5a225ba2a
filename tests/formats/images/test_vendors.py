"""Microscopes' own formats."""

import sys
from types import SimpleNamespace

import h5py
import nd2
import numpy as np
import PIL.Image
import pytest
import tifffile
from numpy.testing import assert_array_equal
from pylibCZIrw import czi
from vendor_files import noise, pixels_of, write_czi, write_dm3, write_imaris, write_lif, write_velox

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region
from treebrush.formats.images import AmbiguousImage, AmbiguousScene, read_image, tiff, tiff_instruments


def size_of(image):
    size = image.pixel_size
    return size and (pytest.approx(size.x), pytest.approx(size.y), size.z and pytest.approx(size.z), size.unit)


def scenes_in(path):
    with pytest.raises(AmbiguousScene) as raised:
        read_image(path)
    return raised.value.choices


@pytest.mark.parametrize("packing", ["uncompressed:", "zstd0:", "zstd1:PreProcess=HiLoByteUnpack"])
def test_a_czi_mosaic_is_composed_as_zeiss_composes_it(tmp_path, packing, either_way):
    path, tiles = str(tmp_path / "a.czi"), 257 * noise(2, 3, 2, 3, 20, 30, 1) - np.uint16(3)
    with czi.create_czi(path, compression_options=packing) as file:
        for scene, z, c, tile in np.ndindex(tiles.shape[:4]):
            place = (500 * scene + (-7, 15, 4)[tile], (0, 3, 18)[tile])
            file.write(tiles[scene, z, c, tile], place, {"Z": z, "C": c}, scene=scene)
        file.write_metadata(channel_names={0: "DAPI", 1: "GFP"}, scale_x=2e-7, scale_y=2e-7, scale_z=1e-6)
    assert scenes_in(path) == ("Scene 1", "Scene 2")
    image = read_image(path, dataset="2")
    with czi.open_czi(path) as file:
        truth = np.stack([np.dstack([file.read(plane={"Z": z, "C": c}, scene=1) for c in (0, 1)]) for z in range(3)])
    assert_array_equal(pixels_of(image), truth)
    assert_array_equal(image.read(Region(5, 9, 33, 41, 3), 2), truth[2, 5:33:3, 9:41:3])
    assert (image.channel_names, size_of(image)) == (("DAPI", "GFP"), (0.2, 0.2, 1, "µm"))


@pytest.mark.parametrize("packing", ["uncompressed:", "zstd1:"])
def test_a_czi_of_a_colour_camera_is_rgb(tmp_path, packing):
    with czi.create_czi(str(tmp_path / "a.czi"), compression_options=packing) as file:
        file.write(bgr := noise(20, 30, 3, dtype=np.uint8))
    image = read_image(tmp_path / "a.czi")
    assert image.is_rgb and image.pixel_size is None
    assert_array_equal(image.read(), bgr[..., ::-1])


def test_a_czi_slide_is_viewed_through_the_complete_levels_of_its_pyramid(tmp_path, either_way):
    slide = noise(96, 144, dtype=np.uint8)
    third = 255 - slide[::3, ::3]  # unlike the slide, to show which was read
    tiles = [(x - 700, y + 50, 1, slide[y : y + 48, x : x + 48]) for y in (0, 48) for x in (0, 48, 96)]
    path = write_czi(tmp_path / "a.czi", [*tiles, (-700, 50, 3, third), (-700, 50, 9, slide[:4, :4])])
    image = read_image(path)
    with czi.open_czi(str(path)) as file:
        assert_array_equal(image.read(), file.read())
    assert_array_equal(image.read()[..., 0], slide)
    assert image.levels == (1, 3)
    assert_array_equal(image.overview(48)[..., 0], third)


def test_an_hdf5_filter_without_its_settings_is_not_handed_to_its_plugin(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        data = file.create_dataset("x", (32, 32), "u1", chunks=(32, 32), compression="gzip")
        data.id.write_direct_chunk((0, 0), bytes(20))
    # Deflate's entry becomes Blosc's, with the one setting that Deflate has.
    stored = (tmp_path / "a.h5").read_bytes()
    (tmp_path / "a.h5").write_bytes(stored.replace(b"\1\0\x08\0\1\0\1\0deflate", b"\1\x7d\x08\0\1\0\1\0blosc\0\0"))
    with pytest.raises(InputError, match="has no settings"):
        read_image(tmp_path / "a.h5")


def stand_in_for_nd2(monkeypatch, path, frames, sizes, acquired=None, calibrated=True):
    """No library writes ND2. `frames` is (n, C, Y, X, S), and each is 250 ms after the one before."""

    class File(SimpleNamespace):
        def __enter__(self):
            return self

        def __exit__(self, *error):
            pass

    count, channels, height, width, samples = frames.shape
    volume = SimpleNamespace(axesCalibrated=(calibrated,) * 3)
    named = [SimpleNamespace(name=f"Dye {at}", emissionLambdaNm=500 + at) for at in range(channels)]
    points = SimpleNamespace(points=[SimpleNamespace(name=name) for name in ("left", None)])
    file = File(
        sizes=sizes,
        attributes=nd2.structures.Attributes(
            16, 16, channels * samples, height, "unsigned", acquired or count
        )._replace(widthPx=width, channelCount=channels),
        components_per_channel=samples,
        dtype=frames.dtype,
        is_legacy=False,
        experiment=[SimpleNamespace(type="XYPosLoop", parameters=points)] * ("P" in sizes),
        metadata=SimpleNamespace(channels=[SimpleNamespace(channel=each, volume=volume) for each in named]),
        voxel_size=lambda: (0.3, 0.3, 2) if calibrated else (1, 1, 1),
        read_frame=lambda index: frames[index].squeeze(),
        frame_metadata=lambda at: SimpleNamespace(
            channels=[SimpleNamespace(time=SimpleNamespace(relativeTimeMs=250 * at))]
        ),
    )
    assert all(hasattr(nd2.ND2File, name) for name in vars(file))
    monkeypatch.setattr(nd2, "ND2File", lambda path: file)
    path.write_bytes(b"\xda\xce\xbe\x0a")
    return path


def test_an_nd2_gives_each_position_with_its_complete_rounds(tmp_path, monkeypatch, either_way):
    frames, sizes = noise(4 * 2 * 3, 2, 9, 11, 1), {"T": 4, "P": 2, "Z": 3, "C": 2, "Y": 9, "X": 11}
    path = stand_in_for_nd2(monkeypatch, tmp_path / "a.nd2", frames, sizes, acquired=20)
    assert scenes_in(path) == ("left", "Position 2")
    image = read_image(path, dataset="Position 2")
    assert_array_equal(pixels_of(image), np.moveaxis(frames.reshape(4, 2, 3, 2, 9, 11)[:3, 1], 2, -1))
    assert (image.channel_names, image.wavelengths) == (("Dye 0", "Dye 1"), (500, 501))
    assert (size_of(image), image.frame_interval) == ((0.3, 0.3, 2, "µm"), 1.5)


def test_an_nd2_of_a_colour_camera_is_rgb_and_has_no_size_unless_calibrated(tmp_path, monkeypatch):
    frames = noise(1, 1, 9, 11, 3, dtype=np.uint8)
    image = read_image(stand_in_for_nd2(monkeypatch, tmp_path / "a.nd2", frames, {"Y": 9, "X": 11, "S": 3}, 1, False))
    assert image.is_rgb and image.pixel_size is None
    assert_array_equal(image.read(), frames[0, 0, ..., ::-1])


def test_a_lif_offers_its_images_and_tiles(tmp_path, either_way):
    film, tiles, photo = noise(2, 3, 2, 9, 11), noise(2, 9, 11), noise(9, 12, 3, dtype=np.uint8)
    images = {"film": ("TZCYX", film), "scan": ("MYX", tiles), "photo": ("YXS", photo), "side": ("ZX", tiles[0])}
    path = write_lif(tmp_path / "a.lif", images)
    assert scenes_in(path) == ("film", "scan tile 1", "scan tile 2", "photo", "side")
    image = read_image(path, dataset="film")
    assert_array_equal(pixels_of(image), np.moveaxis(film, 2, -1))
    assert (image.channel_names, size_of(image), image.frame_interval) == (("Dye 0", "Dye 1"), (0.5, 0.5, 2, "µm"), 30)
    assert_array_equal(read_image(path, dataset="scan tile 2").read()[..., 0], tiles[1])
    assert_array_equal(read_image(path, dataset="photo").read(), photo[..., ::-1])
    assert size_of(read_image(path, dataset="side")) == (0.5, 2, None, "µm")
    with pytest.raises(AmbiguousScene, match="no image called other"):
        read_image(path, dataset="other")


def test_imaris_loses_its_padding_and_keeps_its_pyramid(tmp_path, either_way):
    image = read_image(path := write_imaris(tmp_path / "a.ims", pixels := noise(2, 2, 3, 10, 14)))
    assert_array_equal(pixels_of(image), np.moveaxis(pixels, 1, -1))
    assert (image.channel_names, size_of(image)) == (("Stain 0", "Stain 1"), (0.5, 0.5, 2, "µm"))
    assert (image.frame_interval, image.levels) == (90, (1, 2))
    bare = read_image(path, "slices", "DataSet/ResolutionLevel 0/TimePoint 1/Channel 0/Data")  # as 0.1.0 offered it
    assert (bare.planes, bare.shape) == (8, (16, 16))


def test_velox_offers_its_detectors(tmp_path, either_way):
    path = write_velox(tmp_path / "a.emd", {"HAADF": noise(9, 11, 1), "BF": (film := noise(9, 11, 3))})
    assert scenes_in(path) == ("HAADF", "BF")
    image = read_image(path, dataset="BF")
    assert_array_equal(pixels_of(image)[..., 0], np.moveaxis(film, -1, 0))
    assert (image.stack_axes, size_of(image), image.frame_interval) == ("T", (2, 3, None, "nm"), 4)


@pytest.mark.parametrize(
    ("unit", "axes", "depth", "interval"), [("µm", "Z", 500, None), ("s", "T", None, 0.5), ("eV", "", None, None)]
)
def test_the_third_axis_of_a_dm_file_goes_by_its_unit(tmp_path, unit, axes, depth, interval):
    image = read_image(write_dm3(tmp_path / "a.dm3", pixels := noise(3, 9, 11), [(2, "nm"), (2, "nm"), (0.5, unit)]))
    assert (image.stack_axes, size_of(image), image.frame_interval) == (axes, (2, 2, depth, "nm"), interval)
    assert_array_equal(pixels_of(image), pixels[..., None] if axes else np.moveaxis(pixels, 0, -1))


def test_a_diffraction_pattern_has_no_size_and_a_missing_reader_is_named(tmp_path, monkeypatch):
    path = write_dm3(tmp_path / "a.dm3", noise(9, 11), [(2, "1/nm")] * 2)
    assert read_image(path).pixel_size is None
    monkeypatch.setitem(sys.modules, "ncempy.io.dm", None)
    with pytest.raises(InputError, match="in the dm extra"):
        read_image(path)


def test_a_file_that_is_cut_off_is_refused_by_name(tmp_path):
    with czi.create_czi(str(tmp_path / "a.czi")) as file:
        file.write(noise(60, 60, 1))
    paths = [
        tmp_path / "a.czi",
        write_lif(tmp_path / "a.lif", {"a": ("YX", noise(60, 60))}),
        write_dm3(tmp_path / "a.dm3", noise(60, 60), [(2, "nm")] * 2),
        write_imaris(tmp_path / "a.ims", noise(1, 1, 2, 16, 16)),
    ]
    for path in paths:
        data = path.read_bytes()
        for share in (0.1, 0.5, 0.8):
            path.write_bytes(data[: int(share * len(data))])
            with pytest.raises(InputError, match=path.name):
                read_image(path)


HITACHI = "[SemImageFile]\r\nDataSize=40x24\r\nPixelSize=82.5\r\nSignalName=SE\r\n"
JEOL = "$CM_FORMAT JEOL/SEM\r\n$CM_FULL_SIZE 40 24\r\n$$SM_MICRON_BAR 20\r\n$$SM_MICRON_MARKER 10µm\r\n"
TESCAN = "[MAIN]\nImageStripSize=6\nPixelSizeX=4.5e-9\nPixelSizeY=4.5e-9\n"


@pytest.mark.parametrize(
    ("picture", "header", "text", "size"),
    [
        ("a.tif", "a.txt", HITACHI.encode("utf-16"), (82.5, 82.5, None, "nm")),
        ("a.jpg", "a.txt", HITACHI.replace("82.5", "82,5").encode(), (82.5, 82.5, None, "nm")),
        ("a.bmp", "a.txt", JEOL.encode("latin-1"), (0.5, 0.5, None, "µm")),
        ("a.bmp", "a.txt", JEOL.replace("µ", "\u03bc").encode("shift-jis"), (0.5, 0.5, None, "µm")),
        ("a.bmp", "a.txt", JEOL.replace("µ", "\u03bc").encode("utf-16-be"), (0.5, 0.5, None, "µm")),
        ("a.tif", "a.txt", JEOL.replace("µ", "n").encode(), (0.5, 0.5, None, "nm")),
        ("a.png", "a-png.hdr", TESCAN.encode(), (4.5, 4.5, None, "nm")),
        ("a.tif", "a.txt", HITACHI.replace("40x24", "80x48").encode(), None),
        ("a.tif", "a.txt", b"PixelSize=3 as far as I remember", None),
    ],
)
def test_a_microscopes_text_gives_the_size_and_the_caption(tmp_path, picture, header, text, size):
    PIL.Image.fromarray(noise(30, 40, dtype=np.uint8)).save(tmp_path / picture)
    (tmp_path / header).write_bytes(text)
    image = read_image(tmp_path / picture)
    assert (size_of(image), image.caption_rows) == (size, 6 if size else 0)


FEI = b"[Scan]\nPixelWidth=2e-9\nPixelHeight=2e-9\n[Image]\nResolutionX=40\nResolutionY=26\n"
SIGHT_X = (
    "<TemReporter><Eos><EosMode>eosTEM</EosMode></Eos><ImageFormingSystem><ModeString>MAG</ModeString>"
    "<SelectorValue>50000</SelectorValue></ImageFormingSystem></TemReporter>"
)
PER_CENTIMETRE = {"resolution": (1000, 1000), "resolutionunit": "CENTIMETER"}


@pytest.mark.parametrize(
    ("tags", "options", "size", "caption"),
    [
        ({50431: b"\xff\xd9\xaa\x01\0\0\x02\0" + TESCAN[7:].encode()}, {}, (4.5, "nm"), 6),
        ({40092: "PixelSize=82.5\r\nSignalName=SE\r\n".encode("utf-16-le")}, {}, (82.5, "nm"), 0),
        ({34682: FEI}, {}, (2, "nm"), 4),
        ({65003: "nm", 65004: "nm", 65009: 0.25, 65010: 0.25}, {}, (0.25, "nm"), 0),
        ({65003: "1/nm", 65004: "1/nm", 65009: 0.25, 65010: 0.25}, {}, None, 0),
        ({271: "JEOL Ltd."}, {"description": SIGHT_X, **PER_CENTIMETRE}, (0.2, "nm"), 0),
        ({271: "JEOL Ltd."}, {"description": SIGHT_X.replace("MAG", "DIFF"), **PER_CENTIMETRE}, None, 0),
        (
            {},
            {"description": "Aperio Image Library v11\n40x30|AppMag = 20|MPP = 0.4990", "tile": (16, 16)},
            (0.499, "µm"),
            0,
        ),
        ({271: "Hamamatsu", 65420: 1}, PER_CENTIMETRE, (10, "µm"), 0),
    ],
)
def test_an_instruments_own_tags_give_the_size_and_the_caption(tmp_path, tags, options, size, caption):
    kinds = {bytes: 1, str: 2, int: 4, float: 12}
    extra = [
        (code, kinds[type(value)], len(value) if isinstance(value, bytes) else 1, value) for code, value in tags.items()
    ]
    tifffile.imwrite(tmp_path / "a.tif", noise(30, 40), extratags=extra, metadata=None, **options)
    image = read_image(tmp_path / "a.tif")
    assert (size_of(image), image.caption_rows) == (size and (size[0], size[0], None, size[1]), caption)


def test_olympus_and_lsm_tags_are_taken_from_tifffile(tmp_path, monkeypatch):
    """tifffile writes neither structure, so its readers of them are stood in for."""
    monkeypatch.setitem(tifffile.TIFF.TAG_READERS, 33560, lambda *tag: {"pixelsizex": 2e-9, "pixelsizey": 2e-9})
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(noise(30, 40, 3, dtype=np.uint8), metadata=None)
        file.write(measured := noise(30, 40), metadata=None, extratags=[(33560, 1, 8, bytes(8))])
    image = read_image(tmp_path / "a.tif")
    assert_array_equal(image.read()[..., 0], measured)
    assert size_of(image) == (2, 2, None, "nm") and read_image(tmp_path / "a.tif", as_of="0.1.0").is_rgb

    fields = {"VoxelSizeX": 1e-7, "VoxelSizeY": 1e-7, "VoxelSizeZ": 1e-6, "DimensionZ": 2, "DimensionTime": 3}
    fields |= {"TimeStamps": [5, 7, 9], "ChannelColors": {"ColorNames": ["Ch1", "T PMT"]}}
    tifffile.imwrite(tmp_path / "b.tif", noise(3, 2, 2, 9, 9), metadata={"axes": "TZCYX"})
    file_with_lsm = SimpleNamespace(
        is_lsm=True, lsm_metadata=fields, fei_metadata=None, sem_metadata=None, is_fluoview=False
    )

    monkeypatch.setattr(
        tiff, "with_instrument", lambda raster, _, page: tiff_instruments.with_instrument(raster, file_with_lsm, page)
    )
    image = read_image(tmp_path / "b.tif")
    assert (size_of(image), image.frame_interval, image.channel_names) == ((0.1, 0.1, 1, "µm"), 2, ("Ch1", "T PMT"))


@pytest.mark.parametrize(("pages", "likely"), [(4, "channels"), (96, "slices")])
def test_many_unnamed_pages_are_offered_as_a_stack_and_may_be_time(tmp_path, pages, likely):
    tifffile.imwrite(tmp_path / "a.tif", pixels := noise(pages, 20, 30), photometric="minisblack", metadata=None)
    with pytest.raises(AmbiguousImage) as raised:
        read_image(tmp_path / "a.tif")
    assert raised.value.choices[raised.value.likely] == likely
    image = read_image(tmp_path / "a.tif", "frames")
    assert image.stack_axes == "T"
    assert_array_equal(pixels_of(image)[..., 0], pixels)


@pytest.mark.parametrize(("axes", "after"), [("ZYX", "T"), ("CYX", "T"), ("ZCYX", "T"), ("TZYX", "TZ")])
def test_frames_overrule_a_files_slices(tmp_path, axes, after):
    tifffile.imwrite(tmp_path / "a.tif", noise(*(2, 3, 9, 9)[-len(axes) :]), imagej=True, metadata={"axes": axes})
    image = read_image(tmp_path / "a.tif", "frames")
    assert (image.stack_axes, len(image.channel_names)) == (after, 3 if axes == "ZCYX" else 1)
