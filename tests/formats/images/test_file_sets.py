"""Images whose channels, slices and frames lie in separate files."""

import numpy as np
import PIL.Image
import pytest
import tifffile
from numpy.testing import assert_array_equal
from vendor_files import noise, pixels_of

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.images import AmbiguousScene, read_slices, read_source
from treebrush.formats.images.file_sets import likely_pattern

PIXELS = noise(2, 3, 2, 9, 11)  # T, Z, C, Y, X


@pytest.mark.parametrize(
    ("template", "inside"),
    [("img_channel{c:03}_time{t:09}_z{z:03}", ""), ("brain_t{t}_ch{c}", "Z"), ("z{z}", "TC"), ("embryo_{t:04}", "ZC")],
)
def test_any_split_into_files_gives_the_same_image(tmp_path, template, inside):
    for t, z, c in np.ndindex(PIXELS.shape[:3]):
        key = tuple(slice(None) if axis in inside else at for axis, at in zip("TZC", (t, z, c), strict=True))
        name = template.format(t=t, z=9 + z, c=c)
        tifffile.imwrite(tmp_path / f"{name}.tif", PIXELS[key], imagej=True, metadata={"axes": f"{inside}YX"})
    image = read_slices(tmp_path).image
    assert image.stack_axes == "TZ"
    assert_array_equal(pixels_of(image), np.moveaxis(PIXELS, 2, -1))


def test_numbered_files_are_a_film_if_the_names_or_the_user_say_so(tmp_path):
    for hours, plane in zip((0, 12, 24), PIXELS[0, :, 0], strict=True):
        tifffile.imwrite(tmp_path / f"wound_{hours}h.tif", plane)
    assert read_slices(tmp_path).image.stack_axes == "Z"
    assert read_slices(tmp_path, "frames").image.stack_axes == "T"
    film = read_source(tmp_path / "wound_12h.tif", {"pattern": "wound_{t}h.tif"})
    assert (film.stack_axes, film.frame_interval) == ("T", 12 * 3600)
    assert_array_equal(pixels_of(film)[..., 0], PIXELS[0, :, 0])


def test_a_folder_of_fields_offers_them_and_names_a_missing_channel(tmp_path):
    for field, (c, stain) in ((field, each) for field in range(3) for each in enumerate(("DAPI", "GFP"))):
        tifffile.imwrite(tmp_path / f"pos{field}_{stain}.tif", PIXELS[0, field, c])
    with pytest.raises(AmbiguousScene) as raised:
        read_slices(tmp_path)
    assert raised.value.choices == ("pos0", "pos1", "pos2")
    image = read_slices(tmp_path, dataset="pos1").image
    assert image.channel_names == ("DAPI", "GFP")
    assert_array_equal(image.read(), np.moveaxis(PIXELS[0, 1], 0, -1))
    (tmp_path / "pos1_GFP.tif").unlink()
    with pytest.raises(InputError, match=r"pos1\.tif has no file for channel GFP"):
        read_source(tmp_path / "pos1_DAPI.tif", {"pattern": "pos*_{c=DAPI,GFP}.tif"})


def test_a_channel_that_was_saved_in_its_colour_is_one_channel_but_a_photo_is_none(tmp_path):
    stains, files = noise(2, 30, 40, dtype=np.uint8), [tmp_path / f"a_ch0{at}.png" for at in range(2)]
    for file, stain, colour in zip(files, stains, np.uint8([(0, 0, 1), (1, 0, 1)]), strict=True):
        PIL.Image.fromarray(stain[..., None] * colour).save(file)
    assert_array_equal(read_slices(tmp_path).image.read(), np.moveaxis(stains, 0, -1))
    PIL.Image.fromarray(noise(30, 40, 3, dtype=np.uint8)).save(files[0])
    assert not likely_pattern(files).axes


def test_names_give_no_axis_that_the_files_do_not_bear_out(tmp_path):
    files = [tmp_path / f"steel_t{at}.tif" for at in range(2)]
    for at, file in enumerate(files):
        tifffile.imwrite(file, noise(9, 9 + at))
    assert not likely_pattern(files).axes
    tifffile.imwrite(files[1], noise(9, 9))
    assert likely_pattern(files).axes == "t"


@pytest.mark.parametrize(("first", "names"), [(0, ("d0", "d1")), (1, ("Channel 1", "Channel 2")), (2, ("d2", "d3"))])
def test_no_channel_bears_the_number_of_another_file(tmp_path, first, names):
    for number in (first, first + 1):
        tifffile.imwrite(tmp_path / f"A01f00d{number}.tif", np.zeros((8, 8), np.uint8))
    assert read_source(tmp_path / f"A01f00d{first}.tif", {"pattern": "*d{c}.tif"}).channel_names == names
