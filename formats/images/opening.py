"""Tells a file's format by its first bytes, whatever it is called, and hands it to that format's module."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.atomic import PathLike
from treebrush.formats.image import Image
from treebrush.formats.images.appearance import shown_image
from treebrush.formats.images.detached import DATA_SUFFIXES, data_of, header_of
from treebrush.formats.images.pages import with_pages
from treebrush.formats.images.raster import Pages, Raster
from treebrush.formats.images.sidecars import sidecars_of, with_sidecars
from treebrush.formats.images.suffixes import (
    DICOM_SUFFIXES,
    HDF5_SUFFIXES,
    IMAGE_SUFFIXES,
    MRC_SUFFIXES,
    TIFF_SUFFIXES,
    suffix_of,
)
from treebrush.formats.reading import reading

ZARR_MARKERS = ("zarr.json", ".zgroup", ".zarray")
DICOM_MARK = slice(128, 132)
NIFTI_SIZES = {size.to_bytes(4, order) for size in (348, 540) for order in ("little", "big")}  # of its two headers

# What matters of these libraries' remarks becomes an InputError; without a handler all would be printed.
for library in ("tifffile", "imagecodecs", "liffile"):
    logging.getLogger(library).addHandler(logging.NullHandler())


def read_image(
    path: PathLike,
    pages: Pages | None = None,
    dataset: str | None = None,
    *,
    unnamed_pages: Pages | None = None,
    orientation: Literal["stored"] | None = None,
    as_of: Literal["0.1.0"] | None = None,
) -> Image:
    """Opens an image. `pages` and `dataset` settle what the file leaves open; see `AmbiguousImage`.

    `pages` also overrules the file, while `unnamed_pages` counts only where it is silent. The last two are for
    strokes that exist already: on a photo's pixels as they are stored, or on the planes and bands that 0.1.0 read.
    """
    path, old = Path(path), as_of is not None
    with reading(path):
        raster = read_raster(path, pages or unnamed_pages, dataset, old)
        raster = with_pages(raster, pages) if pages else raster
        image = shown_image(_as_stored(raster) if orientation else raster, path, pages or unnamed_pages, old)
    return replace(image, as_of=as_of)


def without_overruling(options: Mapping[str, str]) -> dict[str, str]:
    """`read_image`'s options, with `pages` counting only where a file is silent."""
    return {"unnamed_pages" if name == "pages" else name: value for name, value in options.items()}


def files_beside(path: Path, dataset: str | None = None) -> tuple[Path, ...]:
    """The other files that an image is read from: its sidecars, and the rest of a set. No pixel is decoded."""
    if path.suffix.lower() in TIFF_SUFFIXES:
        with suppress(InputError), reading(path):  # opening it will say why
            raster = read_raster(path, None, dataset)
            return tuple(file for file in (*raster.parts, *raster.sidecars) if file.name != path.name)
    return (*sidecars_of(path), *filter(None, (data_of(path) or header_of(path),)))


def is_zarr(path: Path) -> bool:
    return any((path / marker).is_file() for marker in ZARR_MARKERS)


def is_dicom(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(DICOM_MARK.stop)[DICOM_MARK] == b"DICM"
    return False


def read_raster(path: Path, pages: Pages | None, dataset: str | None, old: bool = False) -> Raster:
    """Each format's library is imported only when such a file is opened. With `old`, it is laid out as by 0.1.0."""
    if is_zarr(path):
        from treebrush.formats.images.ome_zarr import read_zarr

        return read_zarr(path, pages, dataset, old)
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a folder or a device, not an image. Name an image file.")
    with path.open("rb") as file:
        start = file.read(DICOM_MARK.stop)
    if not old and (cube := _read_envi(path)):
        return with_sidecars(cube, path)
    if picture := _read_picture(path, start, dataset, old):
        raster = with_sidecars(picture, path)
        return _as_stored(raster) if raster.geo and not old else raster  # as a GIS shows it
    if start.startswith(b"\x93NUMPY"):
        from treebrush.formats.images.arrays import read_npy

        return read_npy(path, pages)
    if scan := _read_microscope(path, start, dataset) or _read_scanner(path, start):
        return scan
    if start.startswith((b"\x1f\x8b\x08", b"BZh")):
        raise InputError(f"{path} is packed with gzip or bzip2. Unpack it first.")
    if start and path.suffix.lower() in MRC_SUFFIXES:
        from treebrush.formats.images.mrc import read_mrc

        return read_mrc(path)
    if start.startswith(b"\x0e\x03\x13\x01"):
        raise InputError(f"{path} is an HDF4 file, which Treebrush does not read. Save it as a TIFF or as HDF5.")
    if start.startswith(b"\x89HDF") or (start and path.suffix.lower() in HDF5_SUFFIXES):
        from treebrush.formats.images.hdf5 import read_hdf5

        return read_hdf5(path, pages, dataset, old)
    if not start:
        raise InputError(f"{path} is empty. Copy or save it again.")
    raise InputError(f"{path} is not a PNG, JPEG, TIFF or other image that Treebrush reads. Save it as a TIFF.")


def _read_microscope(path: Path, start: bytes, dataset: str | None) -> Raster | None:
    if start.startswith(b"ZISRAWFILE"):
        from treebrush.formats.images.czi import read_czi

        return read_czi(path, dataset)
    if start.startswith(b"\xda\xce\xbe\x0a") or (start[4:8] == b"jP  " and suffix_of(path) == ".nd2"):
        from treebrush.formats.images.nikon import read_nd2

        return read_nd2(path, dataset)
    if start[:4] + start[8:9] + start[13:15] == b"p\0\0\0*<\0":
        from treebrush.formats.images.leica import read_lif

        return read_lif(path, dataset)
    if start[:4] in (b"\0\0\0\3", b"\0\0\0\4") and suffix_of(path) in (".dm3", ".dm4"):
        from treebrush.formats.images.gatan import read_dm

        return read_dm(path, dataset)
    return None


def _read_scanner(path: Path, start: bytes) -> Raster | None:
    if start[DICOM_MARK] == b"DICM" or (start and suffix_of(path) in DICOM_SUFFIXES):
        from treebrush.formats.images.dicom import read_dicom

        return read_dicom(path, [path])
    header = header_of(path) if suffix_of(path) in DATA_SUFFIXES or path.suffix == ".gz" else None
    if start.startswith(b"NRRD") or (header and header.suffix == ".nhdr" and data_of(header) == path):
        from treebrush.formats.images.nrrd import read_nrrd

        return read_nrrd(path if start.startswith(b"NRRD") or not header else header)
    has_header = start[:4] in NIFTI_SIZES and suffix_of(path) in (".nii", ".hdr")
    if has_header or (start and suffix_of(path) == ".nii.gz") or (header and suffix_of(path) == ".img"):
        from treebrush.formats.images.nifti import read_nifti

        return read_nifti(path)
    return None


def _read_envi(path: Path) -> Raster | None:
    """Bare pixels may begin with anything, so they are told by the header beside them, before all else."""
    is_header = suffix_of(path) == ".hdr"
    is_bare = suffix_of(path) in DATA_SUFFIXES or suffix_of(path) not in IMAGE_SUFFIXES
    if not (is_bare and (header := path if is_header else header_of(path))):
        return None
    with header.open("rb") as file:
        if not file.read(16).lstrip(b"\xef\xbb\xbf \r\n").startswith(b"ENVI"):
            return None
    if (data := data_of(path) if is_header else path) is None:
        raise InputError(f"{path} is a header without its pixels. Put {path.stem}.img or .dat beside it.")
    from treebrush.formats.images.envi import read_envi

    return read_envi(path, header, data)


def _read_picture(path: Path, start: bytes, dataset: str | None, old: bool) -> Raster | None:
    if start.startswith(b"\x89PNG"):
        from treebrush.formats.images.png import read_png

        return read_png(path)
    # A DICOM file may begin as a TIFF does, without being one.
    is_disguised = start[DICOM_MARK] == b"DICM" and path.suffix.lower() not in (".tif", ".tiff") and not old
    if start.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")) and not is_disguised:
        from treebrush.formats.images.tiff import read_tiff

        return read_tiff(path, dataset, old)
    if start.startswith((b"\0\0\0\x0cjP  ", b"\xff\x4f\xff\x51")) and suffix_of(path) != ".nd2":
        from treebrush.formats.images.jpeg2000 import read_jpeg2000

        return read_jpeg2000(path)
    is_webp = start[8:12] == b"WEBP"
    if (start.startswith((b"\xff\xd8\xff", b"BM")) or is_webp) and path.suffix.lower() not in MRC_SUFFIXES:
        from treebrush.formats.images.photo import read_photo

        return read_photo(path, "webp" if is_webp else "bmp" if start[:2] == b"BM" else "jpeg")
    return None


def _as_stored(raster: Raster) -> Raster:
    return replace(raster, orientation=1, valid=raster.valid and replace(raster.valid, orientation=1))
