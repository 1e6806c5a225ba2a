"""Whatever is wrong with a file, only an InputError that names it comes out."""

import contextlib
import gzip
import json
import pickle
import struct
import tracemalloc
import zlib

import h5py
import imagecodecs
import mrcfile
import numpy as np
import pytest
import rasterio
import tifffile
import zarr
from damaging import MOST_BYTES, refusals
from image_files import INSTRUMENTS, PICTURES, PIXELS, STROKES, with_pillow
from numpy.testing import assert_array_equal

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.image import Image
from treebrush.formats.images import read_image, read_source
from treebrush.formats.strokes import read_strokes

IMAGES = PICTURES | INSTRUMENTS


def opened(path):
    return read_source(path, {"unnamed_pages": "slices"})


def everything(path):
    image = opened(path)
    return np.stack([image.read(plane=plane) for plane in range(image.planes)])


@pytest.mark.parametrize("name", [name for name in IMAGES if name not in ("series", "a.zarr")])
def test_a_cut_off_image_is_refused_or_complete(tmp_path, name):
    path = tmp_path / name
    IMAGES[name](path)
    data, intact = path.read_bytes(), everything(path)
    for length in np.linspace(0, len(data) - 1, 20, dtype=int):
        path.write_bytes(data[:length])
        try:
            assert_array_equal(everything(path), intact, strict=True)
        except InputError as error:
            assert path.stem in str(error) and "\n" not in str(error)


@pytest.mark.filterwarnings("ignore")  # a library's warning stops nothing for a user
@pytest.mark.parametrize("name", [*IMAGES, *STROKES])
def test_a_damaged_file_is_refused_by_name_or_opens_with_a_possible_calibration(tmp_path, name):
    (IMAGES | STROKES)[name](path := tmp_path / name)

    def use():
        if name in STROKES:
            read_strokes(path, Image.from_array(PIXELS[0]))
            return
        (image := opened(path)).overview(64)
        size = image.pixel_size
        steps = image.frame_interval, *((size.x, size.y, size.z) if size else ())
        assert all(0 < step < np.inf for step in steps if step is not None)
        assert not image.geo or np.isfinite(image.geo.transform).all()

    # tifffile reserves as many bytes as Micro-Manager's header claims, though it never touches them.
    most_bytes = 5e9 if "MMStack" in name else MOST_BYTES
    messages = refusals(sorted(file for file in tmp_path.rglob("*") if file.is_file()), use, 25, most_bytes)
    assert messages and all(tmp_path.name in each or name in each for each in messages)


def claim(path, side):
    """Rewrites the header to say `side` x `side`."""
    data = bytearray(path.read_bytes())
    if path.suffix == ".png":
        data[16:24] = struct.pack(">II", side, side)
        data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    elif path.suffix == ".jpg":
        struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, side, side)
    elif path.suffix in (".bmp", ".mrc"):
        struct.pack_into("<ii", data, 18 if path.suffix == ".bmp" else 0, side, side)
    elif path.suffix == ".npy":
        data = data.replace(b"40, 48), }" + b" " * 6, f"{side:5}, {side:5}), }}".encode())
    path.write_bytes(data)
    if path.suffix == ".tif":
        with tifffile.TiffFile(path, mode="r+") as file:
            for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
                with contextlib.suppress(KeyError):
                    file.pages.first.tags[tag].overwrite(side)


@pytest.mark.parametrize("side", [9000, 60000])
@pytest.mark.parametrize(
    "name", ["grey.png", "palette.png", "a.jpg", "a.bmp", "a.npy", "a.mrc", "plain.tif", "tiled.tif"]
)
def test_a_header_that_claims_too_much_is_refused_in_little_memory(tmp_path, name, side):
    IMAGES[name](tmp_path / name)
    everything(tmp_path / name)
    claim(tmp_path / name, side)
    tracemalloc.start()
    with pytest.raises(InputError, match=name):
        read_image(tmp_path / name, "slices")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6


def test_a_png_with_missing_rows_is_refused(tmp_path):
    with_pillow("P")(tmp_path / "a.png")
    claim(tmp_path / "a.png", 48)
    with pytest.raises(InputError, match="damaged"):
        read_image(tmp_path / "a.png")


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return type(self.path).touch, (self.path,)


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.full((2, 2), Trap(tmp_path / "sprung"), object))
    zarr.create_array(tmp_path / "a.zarr", shape=(9, 9), dtype="u1", zarr_format=2)
    metadata = json.loads((tmp_path / "a.zarr/.zarray").read_text())
    (tmp_path / "a.zarr/.zarray").write_text(json.dumps(metadata | {"compressor": {"id": "pickle"}}))
    (tmp_path / "a.zarr/0.0").write_bytes(pickle.dumps(Trap(tmp_path / "sprung")))
    for name in ("a.npy", "a.zarr"):
        with pytest.raises(InputError, match=r"object|pickles"):
            read_image(tmp_path / name)
    assert not (tmp_path / "sprung").exists()


def test_what_is_no_file(tmp_path):
    with pytest.raises(InputError, match=r"gone\.png does not exist"):
        read_image(tmp_path / "gone.png")
    with pytest.raises(InputError, match="is a folder"):
        read_image(tmp_path)


def save_with_unknown_filter(path):
    with h5py.File(path, "w") as file:
        data = file.create_dataset("x", (9, 9), "u1", chunks=(9, 9), compression=305, allow_unknown_filter=True)
        data.id.write_direct_chunk((0, 0), b"packed")


def save_with_unknown_codec(path):
    zarr.create_array(path, shape=(9, 9), dtype="u1", zarr_format=2)
    metadata = json.loads((path / ".zarray").read_text())
    (path / ".zarray").write_text(json.dumps(metadata | {"compressor": {"id": "rare"}}))


UNREADABLE = {
    "filter.h5": save_with_unknown_filter,
    "codec.zarr": save_with_unknown_codec,
    "12-bit.jpg": lambda path: path.write_bytes(imagecodecs.jpeg8_encode(PIXELS[0].astype("u2"), bitspersample=12)),
    "complex.mrc": lambda path: mrcfile.write(path, PIXELS.astype(np.complex64)),
    "packed.mrc": lambda path: path.write_bytes(gzip.compress(bytes(2000))),
    "version-4.hdf": lambda path: path.write_bytes(b"\x0e\x03\x13\x01" + bytes(2000)),
    "a.dcm": lambda path: path.write_bytes(b"II*\0".ljust(128, b"\0") + b"DICM" + bytes(2000)),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_a_sound_file_that_cannot_be_read_is_not_called_damaged(tmp_path, name):
    UNREADABLE[name](tmp_path / name)
    with pytest.raises(InputError, match=name) as refusal:
        read_image(tmp_path / name)
    assert "damaged" not in str(refusal.value).replace(str(tmp_path), "")


@pytest.mark.parametrize("compression", [None, "lzw"])
@pytest.mark.parametrize(
    "description", ['{"shape": [10, 40, 48]}', "ImageJ=1.5\nchannels=2\nslices=4\n", "<OME><a & b></OME>"]
)
def test_a_description_that_does_not_fit_spoils_no_pixels(tmp_path, description, compression):
    tifffile.imwrite(tmp_path / "a.tif", PIXELS[0], description=description, metadata=None, compression=compression)
    assert_array_equal(read_image(tmp_path / "a.tif").read()[..., 0], PIXELS[0])


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_a_sparse_tiff_may_hold_no_strip_at_all(tmp_path):
    rasterio.open(tmp_path / "a.tif", "w", "GTiff", 48, 40, 1, dtype="uint8", nodata=9, sparse_ok=True).close()
    assert np.isnan(read_image(tmp_path / "a.tif").read()).all()
