"""Writes NIfTI and NRRD that lie on their image in 3D Slicer, ITK-SNAP and FSLeyes."""

import gzip
import io
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.region import Region
from treebrush.formats.atomic import replacing
from treebrush.formats.image import Image, VoxelSpace
from treebrush.formats.images.suffixes import NIFTI_SUFFIXES, NRRD_SUFFIXES, suffix_of
from treebrush.formats.masks.export import Export
from treebrush.formats.note import NOTE_KEY
from treebrush.formats.units import converted

VOXEL_SUFFIXES = (*NIFTI_SUFFIXES, ".nrrd")
NIFTI_UNITS = {"m": "meter", "mm": "mm", "µm": "micron"}
NIFTI1_HEADER_BYTES, NIFTI1_LONGEST = 348, 2**15 - 1
PLACE_FIELDS = (
    *("pixdim", "xyzt_units", "toffset", "qform_code", "sform_code", "srow_x", "srow_y", "srow_z"),
    *("quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
)
GZIP_LEVEL = 1


def voxel_format(image: Image) -> str | None:
    """Returns the format in which a scan's own viewers expect its mask; None for an image that is no scan."""
    if not image.placement.voxels:
        return None
    return "nrrd" if any(suffix_of(file) in NRRD_SUFFIXES for file in image.files) else "nii.gz"


def write_voxels(draft: Path, suffix: str, export: Export, planes: Array) -> None:
    """From (planes, H, W, channels)."""
    sizes = dict(zip(export.stack_axes, export.stack_shape, strict=True))
    voxels = planes.reshape(sizes.get("T", 1), sizes.get("Z", 1), *export.shape, export.channels)
    with draft.open("wb") as file:
        if suffix == ".nii.gz":
            with gzip.GzipFile("", "wb", GZIP_LEVEL, file, mtime=0) as packed:
                _write_nifti(packed, export, voxels)
        else:
            (_write_nifti if suffix == ".nii" else _write_nrrd)(file, export, voxels)


@contextmanager
def voxel_writer(path: Path, export: Export) -> Iterator[Callable[[Region, Array, int], None]]:
    """Neither format has tiles, so they are gathered in a scratch file beside the target."""
    shape = (int(np.prod(export.stack_shape)), *export.shape, export.channels)
    with replacing(path) as draft, tempfile.TemporaryFile(dir=draft.parent) as scratch:
        planes = np.memmap(scratch, export.dtype, "w+", shape=shape)

        def write(region: Region, values: Array, plane: int) -> None:
            planes[plane][region.slices] = np.moveaxis(export.channels_of(values, region), 0, -1)

        yield write
        write_voxels(draft, suffix_of(path), export, planes)


def _space(export: Export) -> VoxelSpace:
    """An image without a place of its own lies at the origin, as ITK opens a TIFF."""
    if export.placement.voxels:
        return export.placement.voxels
    size = export.note.pixel_size
    unit = size and ("µm" if size.unit in ("pm", "Å", "nm", "µm") else "mm" if size.unit in ("mm", "cm") else "m")
    sides = (size.x, size.y, size.z or size.x) if size and unit else ()
    x, y, z = [converted(side, size.unit, unit) or 1 for side in sides if size and unit] or (1, 1, 1)
    return VoxelSpace.of(np.diag((-x, -y, z, 1)), unit or None)


def _write_nifti(file: IO[bytes] | gzip.GzipFile, export: Export, voxels: Array) -> None:
    import nibabel

    space, (frames, *_, channels) = _space(export), voxels.shape
    data = voxels.transpose(3, 2, 1, 0, 4)[
        ..., *((slice(None),) * 2 if channels > 1 else (slice(None) if frames > 1 else 0, 0))
    ]
    wide = len(space.nifti_header) > NIFTI1_HEADER_BYTES or max(data.shape) > NIFTI1_LONGEST
    image: Any = (nibabel.Nifti2Image if wide else nibabel.Nifti1Image)(data, None)
    header = image.header
    if space.nifti_header:
        kind = nibabel.Nifti2Header if len(space.nifti_header) > NIFTI1_HEADER_BYTES else nibabel.Nifti1Header
        source = kind(space.nifti_header, check=False)
        for field in PLACE_FIELDS:
            header[field] = source[field]
    else:
        header.set_qform(space.matrix, "scanner")
        header.set_sform(space.matrix, "scanner")
        header.set_xyzt_units(NIFTI_UNITS.get(space.unit or ""), "sec" if export.note.frame_interval else None)
        header["pixdim"][4] = export.note.frame_interval or 1
    header.set_intent("label" if export.kind == "classes" else "vector" if channels > 1 else "none")
    header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", export.note.to_json().encode()))
    image.to_stream(file)


def _write_nrrd(file: IO[bytes], export: Export, voxels: Array) -> None:
    import nrrd

    from treebrush.formats.images.nrrd import FLAT, signs_of

    space, (frames, slices, *_, channels) = _space(export), voxels.shape
    flat = space.nrrd_space == FLAT and slices == 1
    matrix = (space.matrix[:3] * signs_of(space.nrrd_space))[: 3 - flat]
    blank = [np.full(len(matrix), np.nan)]
    header: dict[str, Any] = {
        **(
            {"space dimension": 2}
            if flat
            else {"space": space.nrrd_space.replace(FLAT, "") or "left-posterior-superior"}
        ),
        "kinds": ["vector"] * (channels > 1) + ["domain"] * len(matrix) + ["list"] * (frames > 1),
        "space directions": np.array([*blank * (channels > 1), *matrix.T[: len(matrix)], *blank * (frames > 1)]),
        "space origin": matrix[:, 3],
        **({"space units": [space.unit.replace("µ", "u")] * len(matrix)} if space.unit and space.unit != "Å" else {}),
        NOTE_KEY: export.note.to_json(),
    }
    if frames > 1:  # ITK refuses an axis of the kind "time", so frames are a list with that label
        others, interval = len(header["kinds"]) - 1, export.note.frame_interval
        header["labels"] = [*[""] * others, "time"]
        header |= {"spacings": [*[np.nan] * others, interval], "units": [*[""] * others, "s"]} if interval else {}
    data = voxels[
        slice(None) if frames > 1 else 0, 0 if flat else slice(None), :, :, slice(None) if channels > 1 else 0
    ]
    assert isinstance(file, io.IOBase)
    nrrd.write(file, data, header, compression_level=GZIP_LEVEL, index_order="C")
