"""TIFFs and MRC files as microscopes and their programs save them."""

import math
import struct

import mrcfile
import numpy as np
import pytest
import tifffile
from instrument_files import TRUTH, discs, imagej, micro_manager, ome_image, ome_xml, signed, with_companion
from numpy.testing import assert_allclose, assert_array_equal

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region
from treebrush.formats.image import AmbiguousImage, PixelSize
from treebrush.formats.images import read_image, read_slices
from treebrush.formats.strokes import read_mask
from treebrush.project.models import apply_model, train_model


def noise(*shape, dtype=np.uint16):
    return np.random.default_rng(0).integers(1, 120, shape).astype(dtype)


def pixels_of(image):
    """(..., C, H, W)."""
    planes = np.stack([np.moveaxis(image.read(plane=plane), -1, 0) for plane in range(image.planes)])
    return planes.reshape(*image.stack_shape, *planes.shape[1:])


@pytest.mark.parametrize(("frames", "slices", "axes"), [(1, 1, ""), (2, 1, "T"), (1, 3, "Z"), (2, 3, "TZ")])
def test_micro_managers_positions_are_images_of_their_own(tmp_path, frames, slices, axes):
    pixels = noise(4, frames, slices, 2, 20, 30)
    path = micro_manager(tmp_path / "a_MMStack.ome.tif", pixels, 0.6543)
    with pytest.raises(AmbiguousImage, match=r"4 positions.*--dataset: 1, 2, 3, 4"):
        read_image(path)
    image = read_image(path, dataset="3")
    assert (image.stack_axes, image.channel_names) == (axes, ("DAPI", "GFP"))
    assert image.pixel_size == PixelSize(0.6543, 0.6543, "µm", "Micro-Manager", 2)
    assert_array_equal(pixels_of(image), pixels[2].squeeze())


def test_of_a_file_for_each_position_each_opens_its_own(tmp_path):
    pixels = noise(3, 1, 2, 2, 20, 30)
    paths = [micro_manager(tmp_path / f"a_MMStack_Pos{at}.ome.tif", pixels, only=at) for at in range(3)]
    for at, path in enumerate(paths):
        assert_array_equal(pixels_of(image := read_image(path)), pixels[at, 0])
        assert set(image.files) == {path}


@pytest.mark.parametrize(
    ("unit", "per", "size"), [("um", "CENTIMETER", 0.5), ("cm", "CENTIMETER", 5e-5), ("um", "NONE", 5e-5)]
)
def test_a_resolution_per_centimetre_counts_as_in_imagej(tmp_path, unit, per, size):
    options = {"resolution": (20_000, 20_000), "resolutionunit": per, "metadata": None}
    tifffile.imwrite(tmp_path / "a.tif", noise(9, 9), description=f"ImageJ=1.53\nunit={unit}\n", **options)
    assert read_image(tmp_path / "a.tif").pixel_size.x == pytest.approx(size)


def test_imagejs_signed_numbers_come_back_in_images_and_masks(tmp_path):
    values = np.array([[-32768, -1000, -1, 0, 400, 32767]], np.int16)
    assert_array_equal(read_image(signed(tmp_path / "a.tif", values)).read()[..., 0], values, strict=True)
    assert read_mask(signed(tmp_path / "m.tif", np.array([[0, 1, 2]]))).labels.tolist() == [[0, 1, 2]]


@pytest.mark.parametrize(
    ("function", "coefficients", "at_100"),
    [
        (0, (-1024, 2), -824),
        (1, (1, 2, 0.01), 301),
        (3, (1, 0, 0, 0, 1e-8), 2),
        (4, (2, 0.01), 2 * math.e),
        (5, (2, 0.5), 20),
        (6, (2, 0.1), 2 * math.log(10)),
        (7, (3, 2, 50, 1), 1.4),
        (8, (90, 2, 2, 10), 200 / math.e),
        (9, (1, 2, -1), 1 + 2 * math.log(101)),
        (10, (0, 2, 3, 500), 1.5),
        (11, (2, 0.01, 1), 1 + 2 / math.e),
        (12, (1, 3, 120, 20), 1 + 2 / math.sqrt(math.e)),
        (13, (2, 0.01, 1), 3 - 2 / math.e),
        (21, (), math.log10(2.55)),
        (20, (5, 5), 100),
    ],
)
def test_imagejs_calibrations_give_the_values_that_it_measures(tmp_path, function, coefficients, at_100):
    image = read_image(imagej(tmp_path / "a.tif", np.uint8([[100, 120]]), function, *coefficients))
    assert image.read()[0, 0, 0] == pytest.approx(at_100, rel=1e-6)
    if image.value_calibration:
        assert image.value_calibration.undone(image.read()).ravel().tolist() == [100, 120]


def test_a_calibration_clips_if_asked_and_leaves_class_numbers_alone(tmp_path):
    path = imagej(tmp_path / "a.tif", np.uint8([[0, 1, 2]]), 0, -3, 2, more="zeroclip=true\n")
    assert read_image(path).read().ravel().tolist() == [0, 0, 1]
    assert read_mask(path).labels.tolist() == [[0, 1, 2]]


@pytest.mark.parametrize("compression", [None, "lzw"])
@pytest.mark.parametrize("pages", [1, 4, 12])
def test_a_count_that_was_copied_from_another_stack_is_no_damage(tmp_path, compression, pages):
    pixels, description = noise(pages, 20, 30), "ImageJ=1.54f\nimages=10\nslices=10\nunit=nm\n"
    options = {"resolution": (2, 2), "photometric": "minisblack", "compression": compression, "metadata": None}
    tifffile.imwrite(tmp_path / "a.tif", pixels, description=description, **options)
    image = read_image(tmp_path / "a.tif", unnamed_pages="slices")
    assert_array_equal(pixels_of(image).reshape(pixels.shape), pixels)
    assert (image.pixel_size.x, image.pixel_size.unit) == (0.5, "nm")


@pytest.mark.parametrize("kept", [0.3, 0.7])
def test_an_imagej_stack_of_one_long_page_is_whole_or_cut_off(tmp_path, kept):
    path, pixels = tmp_path / "a.tif", noise(5, 40, 50)
    tifffile.imwrite(path, pixels, imagej=True, truncate=True, metadata={"axes": "ZYX"})
    assert_array_equal(pixels_of(read_image(path))[:, 0], pixels)
    path.write_bytes(path.read_bytes()[: int(kept * pixels.nbytes)])
    with pytest.raises(InputError, match="cut off"):
        read_image(path)


@pytest.mark.parametrize("options", [{"metadata": None}, {}, {"ome": True}])
@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize("colour", [True, False])
def test_a_thumbnail_is_passed_over_wherever_it_lies(tmp_path, options, first, colour):
    pixels, path = noise(64, 80, dtype=np.uint8), tmp_path / "a.tif"
    small = np.dstack([pixels[::4, ::4]] * 3) if colour else pixels[::4, ::4]
    with tifffile.TiffWriter(path, ome="ome" in options) as file:
        for page in (small, pixels)[:: 1 if first else -1]:
            file.write(page, **({} if "ome" in options else options))
    assert_array_equal(read_image(path).read()[..., 0], pixels)


def test_a_stack_that_was_appended_to_may_end_in_a_thumbnail(tmp_path):
    pixels = noise(5, 64, 80)
    for page in (*pixels, pixels[0, ::4, ::4]):
        tifffile.imwrite(tmp_path / "a.tif", page, append=True)
    assert_array_equal(pixels_of(read_image(tmp_path / "a.tif", "slices"))[:, 0], pixels)


def test_arrays_of_one_size_are_asked_about(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(noise(20, 30, 3, dtype=np.uint8))
        file.write(noise(20, 30))
    with pytest.raises(AmbiguousImage, match="--dataset: 1, 2"):
        read_image(tmp_path / "a.tif")
    assert read_image(tmp_path / "a.tif", dataset="2").dtype == np.uint16


def test_a_companion_file_gives_the_axes_and_the_scale(tmp_path):
    image = read_image(with_companion(tmp_path / "a.ome.tif", pixels := noise(3, 2, 20, 30)))
    assert_array_equal(pixels_of(image), pixels)
    assert (image.pixel_size, image.channel_names) == (PixelSize(0.5, 0.5, "µm", "OME", 2), ("DAPI", "GFP"))
    assert tmp_path / "a.companion.ome" in image.files


def test_a_file_may_point_to_the_first_tiff_of_its_set(tmp_path):
    pixels = noise(2, 20, 30)
    data = "".join(
        f'<TiffData FirstC="{c}" IFD="0"><UUID FileName="{c}.ome.tif">urn:uuid:{c}</UUID></TiffData>' for c in range(2)
    )
    bodies = ome_image((1, 1, *pixels.shape), data), '<BinaryOnly MetadataFile="0.ome.tif" UUID="urn:uuid:0"/>'
    for c, body in enumerate(bodies):
        tifffile.imwrite(
            tmp_path / f"{c}.ome.tif", pixels[c], description=ome_xml(body, f"urn:uuid:{c}"), metadata=None
        )
    assert_array_equal(pixels_of(read_image(tmp_path / "1.ome.tif")), pixels)


def save_as(path, pixels, how):
    """(pages, H, W) in one of the ways that make them look like something else."""
    if how == "last axis":
        np.save(path := path.with_suffix(".npy"), np.moveaxis(pixels, 0, -1))
    elif how == "bands":
        tifffile.imwrite(path, np.moveaxis(pixels, 0, -1), photometric="minisblack", planarconfig="contig")
    elif how == "planar colour":
        tifffile.imwrite(path, pixels, photometric="rgb", planarconfig="separate")
    elif how == "palette":
        tifffile.imwrite(
            path, pixels, photometric="palette", colormap=np.tile(np.arange(256, dtype="u2") * 257, (3, 1))
        )
    else:
        tifffile.imwrite(path, pixels, imagej=True, metadata={"axes": how})
    return path


@pytest.mark.parametrize("count", [3, 4])
@pytest.mark.parametrize("how", ["last axis", "bands", "planar colour", "palette", "ZYX", "TYX", "CYX"])
def test_what_the_user_says_of_the_pages_wins(tmp_path, how, count):
    pixels = noise(count, 20, 30, dtype=np.uint8)
    pixels[-1] = 255 * (pixels[-1] > 9)  # as alpha would be
    path = save_as(tmp_path / "a.tif", pixels, how)
    slices, channels = read_image(path, "slices"), read_image(path, "channels")
    assert (slices.stack_axes, channels.stack_axes) == ("Z", "")
    assert_array_equal(pixels_of(slices), pixels[:, None])
    assert_array_equal(pixels_of(channels), pixels)
    for answer in ("slices", "channels"):
        assert read_image(path, unnamed_pages=answer).stack_axes == read_image(path).stack_axes


def test_a_hyperstacks_pages_keep_their_order_and_its_frames(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", pixels := noise(2, 3, 2, 9, 9), imagej=True, metadata={"axes": "TZCYX"})
    assert_array_equal(pixels_of(read_image(tmp_path / "a.tif", "slices")), pixels.reshape(2, 6, 1, 9, 9))
    assert_array_equal(pixels_of(read_image(tmp_path / "a.tif", "channels")), pixels.reshape(2, 6, 9, 9))


@pytest.mark.parametrize("shape", [(20, 30, 3), (5, 20, 30, 3)])
def test_the_colours_of_a_picture_are_no_slices(tmp_path, shape):
    tifffile.imwrite(tmp_path / "a.tif", noise(*shape, dtype=np.uint8), photometric="rgb")
    image = read_image(tmp_path / "a.tif", "slices")
    assert (image.is_rgb, image.stack_shape) == (True, shape[:-3])


def test_a_folders_files_are_channels_if_the_user_says_so(tmp_path):
    for at, plane in enumerate(pixels := noise(3, 20, 30)):
        tifffile.imwrite(tmp_path / f"well_{at}.tif", plane)
    assert_array_equal(pixels_of(read_slices(tmp_path, "channels").image), pixels)
    assert read_slices(tmp_path, unnamed_pages="channels").image.planes == 3


@pytest.mark.parametrize(
    ("names", "one_axis"),
    [("a0_b0 a0_b1 a1_b0 a1_b1", False), ("z0.5 z1.0 z1.5 z2.0", True), ("n1_t7 n2_t7 n3_t9 n4_t9", True)],
)
def test_a_folder_of_channels_and_slices_is_not_taken_for_one_stack(tmp_path, names, one_axis):
    for name in names.split():
        tifffile.imwrite(tmp_path / f"{name}.tif", noise(9, 9))
    if not one_axis:
        with pytest.raises(AmbiguousImage, match="Two numbers vary"):
            read_slices(tmp_path, unnamed_pages="slices")
    assert read_slices(tmp_path, None if one_axis else "slices").image.planes == 4


def mrc_of_bytes(path, data, words):
    """`words` replaces 32-bit numbers in the header, by their offset."""
    mrcfile.write(path, data.astype(np.uint8).view(np.int8))
    content = bytearray(path.read_bytes())
    for offset, value in words.items():
        struct.pack_into("<i", content, offset, value)
    path.write_bytes(content)
    return read_image(path)


@pytest.mark.filterwarnings("ignore:Setting the (dtype|shape):DeprecationWarning")
def test_imods_own_kinds_of_mrc(tmp_path):
    colour, nibbles = noise(2, 6, 7, 3), noise(2, 6, 8) % 16
    image = mrc_of_bytes(tmp_path / "rgb.mrc", colour.reshape(2, 6, 21), {0: 7, 12: 16})
    assert image.is_rgb
    assert_array_equal(image.read(plane=1), colour[1])
    image = mrc_of_bytes(tmp_path / "4.mrc", nibbles[..., ::2] + 16 * nibbles[..., 1::2], {0: 7, 12: 101})
    assert_array_equal(image.read(Region(1, 1, 6, 7, 2), 1)[..., 0], nibbles[1, 1:6:2, 1:7:2])
    for flags, value in ((0, 200), (1, -56)):
        image = mrc_of_bytes(tmp_path / f"{flags}.mrc", np.full((6, 7), 200), {152: 1146047817, 156: flags})
        assert_allclose(image.read(), value)


def test_a_batch_does_not_overrule_what_a_file_says_of_its_pages(tmp_path):
    tifffile.imwrite(tmp_path / "grey.tif", discs(300, 900, np.uint16))
    tifffile.imwrite(tmp_path / "truth.tif", TRUTH)
    tifffile.imwrite(tmp_path / "stains.tif", noise(2, 64, 64), imagej=True, metadata={"axes": "CYX"})
    model = train_model([tmp_path / "grey.tif"], [tmp_path / "truth.tif"], tune=False)
    (outcome,) = apply_model(model, [tmp_path / "stains.tif"], tmp_path / "masks")
    assert outcome.status == "failed" and "2-channel" in outcome.messages[0]
