"""NIfTI-1 and -2, and the Analyze format before them, through nibabel. Voxels keep their stored order."""

from functools import partial
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from treebrush.formats.image import Placement, VoxelSpace
from treebrush.formats.images.grids import MappedGrid, rescaled
from treebrush.formats.images.raster import Grid, Raster, RawGrid, WatchedFile
from treebrush.formats.note import NOTE_START, Note
from treebrush.formats.reading import check_chunk
from treebrush.formats.units import known_unit, seconds, stated_size

# A header that nibabel mends is no news to a user, and one that it cannot mend raises.
nibabel.imageglobals.logger.handlers.clear()
nibabel.imageglobals.logger.disabled = True


def read_nifti(path: Path) -> Raster:
    image: Any = nibabel.load(path)
    header, proxy, data = image.header, image.dataobj, Path(image.file_map["image"].filename)
    colours = len(proxy.dtype.names or ())
    shape = (*map(int, reversed(proxy.shape)), max(colours, 1))
    dtype = np.dtype(np.uint8) if colours else proxy.dtype
    grid: Grid
    if data.suffix.lower() == ".gz":
        check_chunk(path, shape, dtype.itemsize)
        grid = proxy.get_unscaled().T.reshape(-1).view(dtype).reshape(shape)
    else:
        grid = RawGrid(WatchedFile(data), int(proxy.offset), shape, dtype)
    if (proxy.slope, proxy.inter) != (1, 0) and not colours and dtype.kind != "c":
        grid = MappedGrid(grid, np.dtype(np.float32), partial(rescaled, slope=proxy.slope, intercept=proxy.inter))
    is_nifti = isinstance(header, nibabel.Nifti1Header)
    # The unit codes that the standard leaves undefined mean nothing. Analyze is always in millimetres.
    codes, spellings = int(header["xyzt_units"]) if is_nifti else 2, nibabel.nifti1.unit_codes.label
    unit, time_unit = known_unit(str(spellings.get(codes & 7))), str(spellings.get(codes & 56))
    x, y, z, interval = (float(str(abs(each))) for each in header["pixdim"][1:5])
    texts = (each.content for each in getattr(header, "extensions", ()))
    space = VoxelSpace.of(image.affine, unit, nifti_header=header.binaryblock if is_nifti else b"")
    return Raster(
        [grid],
        "CCCTZYX"[-len(proxy.shape) :] + "S",
        "rgb" if colours else "values",
        alpha="yes" if colours == 4 else "no",
        pixel_size=stated_size(x, y, unit or "", "NIfTI", z if proxy.shape[2:3] > (1,) else None),
        frame_interval=seconds(interval, time_unit),
        note=next((Note.from_json(text) for text in texts if text.startswith(NOTE_START.encode())), None),
        parts=tuple(file for file in (Path(each.filename) for each in image.file_map.values()) if _other(file, path)),
        placement=Placement(voxels=space),
    )


def _other(file: Path, path: Path) -> bool:
    return file != path and file.is_file()
