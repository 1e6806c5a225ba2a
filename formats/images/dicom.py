"""DICOM images and their series, through pydicom. Values are rescaled, so a CT is in Hounsfield units."""

import io
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.pixels.processing import apply_color_lut
from pydicom.pixels.utils import pixel_array

from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.errors import InputError
from treebrush.formats.image import Placement, VoxelSpace
from treebrush.formats.images import dicom_codecs
from treebrush.formats.images.grids import BlockGrid, rescaled
from treebrush.formats.images.raster import Key, Raster, WatchedFile
from treebrush.formats.images.scenes import distinct
from treebrush.formats.reading import check_piece, reading
from treebrush.formats.units import number, seconds, stated_size, typical_step

SAME_PLACE = 2  # decimals of a millimetre, and of a direction's cosines
EVEN_SPACING = 0.05
TO_RAS = np.array([[-1], [-1], [1]])
# Where a file of many frames keeps what a file of one states directly.
GROUPS = {
    "ImagePositionPatient": "PlanePositionSequence",
    "ImageOrientationPatient": "PlaneOrientationSequence",
    "PixelSpacing": "PixelMeasuresSequence",
    "RescaleSlope": "PixelValueTransformationSequence",
    "RescaleIntercept": "PixelValueTransformationSequence",
}

pydicom.config.settings.reading_validation_mode = pydicom.config.IGNORE  # scanners break the rules on texts
dicom_codecs.register()


class _BoundedFile(io.BufferedReader):
    """pydicom reads as many bytes as an element claims to have, and Python would reserve them all."""

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(str(path)))
        self._size = path.stat().st_size

    def read(self, size: int | None = -1) -> bytes:
        return super().read(size and min(size, self._size))


@dataclass(frozen=True)
class DicomFrame:
    file: WatchedFile
    header: Any
    index: int

    def stated(self, keyword: str) -> Any:
        own = self.header.get("PerFrameFunctionalGroupsSequence", [])[self.index : self.index + 1]
        groups = (*own, *self.header.get("SharedFunctionalGroupsSequence", ()))
        holders = (*(item for group in groups for item in group.get(GROUPS[keyword], ())), self.header)
        return next((value for each in holders if (value := each.get(keyword)) not in (None, "")), None)

    @property
    def rescale(self) -> tuple[float, float]:
        return float(self.stated("RescaleSlope") or 1), float(self.stated("RescaleIntercept") or 0)


def series_of(files: Sequence[Path]) -> dict[str, tuple[Path, ...]]:
    """Gathers the files that are slices of one volume, by a name such as "3 Chest". The rest are left out."""
    found: dict[tuple[Any, ...], list[Path]] = defaultdict(list)
    names = {}
    for file in files:
        check_cancelled()
        try:
            with reading(file):
                header = _header(file)
                direction = tuple(
                    round(float(each), SAME_PLACE) for each in header.get("ImageOrientationPatient") or ()
                )
                if direction and header.get("ImagePositionPatient") and _frames(header) == 1:
                    # A series may also hold a scout, or the phases beside the magnitudes.
                    kind = (header.get("SeriesNumber"), header.get("SeriesInstanceUID"), header.get("ImageType"))
                    key = (*map(str, kind), header.Rows, header.Columns, direction)
                    found[key].append(file)
                    names[key] = f"{header.get('SeriesNumber') or ''} {header.get('SeriesDescription') or ''}".strip()
        except InputError:  # it is reported when it is opened alone
            continue
    keys = sorted((key for key in found if len(found[key]) > 1), key=lambda key: (number(key[0]), key))
    titles = distinct([f"Series {names[key]}".strip() for key in keys])
    return {title: tuple(found[key]) for title, key in zip(titles, keys, strict=True)}


def read_dicom(path: Path, files: Sequence[Path]) -> Raster:
    """Slices run from the lowest position up, whatever the files are called. Repeats of a position are frames."""
    frames = []
    for file in files:
        check_cancelled()
        header, watched = _header(file), WatchedFile(file)
        if "Rows" not in header:
            raise InputError(f"{file} is a DICOM file without an image, such as an index or a report. Choose another.")
        if "TotalPixelMatrixRows" in header:
            raise InputError(f"{file} is a slide in DICOM's tiles, which cannot be read. Save it as SVS or OME-TIFF.")
        frames += [DicomFrame(watched, header, index) for index in range(min(_frames(header), watched.size))]
    first = frames[0].header
    check_piece(path, first.Rows, first.Columns, 4 * first.get("SamplesPerPixel", 1))
    table, axes, matrix, spacing = _arranged(path, frames)
    dtype = _dtype(frames)

    def decode(key: Key) -> Array:
        frame = table[key[0].start][key[1].start]
        with reading(path := frame.file.path):
            samples = _samples(path, frame)
        slope, intercept = frame.rescale
        if (slope, intercept) == (1, 0):
            return samples
        return rescaled(samples, slope, intercept) if dtype.kind == "f" else samples.astype(dtype) + int(intercept)

    colour = first.get("SamplesPerPixel", 1) == 3 or first.get("PhotometricInterpretation") == "PALETTE COLOR"
    plane = (first.Rows, first.Columns, 3 if colour else 1)
    y, x = map(float, frames[0].stated("PixelSpacing") or first.get("ImagerPixelSpacing") or (0, 0))
    if matrix is not None:
        matrix[:, :2] *= (x or 1, y or 1)
    return Raster(
        [BlockGrid((len(table), len(table[0]), *plane), dtype, (1, 1, *plane), decode)],
        f"{axes}YXS",
        "rgb" if colour else "values",
        lossy=first.get("LossyImageCompression") == "01",
        pixel_size=stated_size(x, y, "mm", "DICOM", spacing),
        frame_interval=_frame_interval([row[0].header for row in table]),
        parts=tuple(files) if files[1:] else (),
        placement=Placement(voxels=None if matrix is None else VoxelSpace.of(matrix * TO_RAS, "mm")),
        remark="Its slices are unevenly spaced, or some are missing."
        * (axes[1] == "Z" and not spacing and len(table[0]) > 1),
    )


def _header(path: Path) -> Any:
    """Older files lack the preamble."""
    with _BoundedFile(path) as file:
        return pydicom.dcmread(file, stop_before_pixels=True, force=True)


def _frames(header: Any) -> int:
    return max(1, int(number(header.get("NumberOfFrames"))))


def _samples(path: Path, frame: DicomFrame) -> Array:
    syntax = frame.header.file_meta.get("TransferSyntaxUID")
    with _BoundedFile(path) as file:
        source: Any = file
        if syntax in (None, pydicom.uid.DeflatedExplicitVRLittleEndian):  # those cannot be read frame by frame
            source = pydicom.dcmread(file, force=True)
            source.file_meta.TransferSyntaxUID = syntax or pydicom.uid.ImplicitVRLittleEndian
        samples = pixel_array(source, index=frame.index, decoding_plugin=dicom_codecs.plugin_for(syntax))
    is_indexed = frame.header.get("PhotometricInterpretation") == "PALETTE COLOR"
    return apply_color_lut(samples, frame.header)[..., :3] if is_indexed else samples


def _dtype(frames: Sequence[DicomFrame]) -> np.dtype[Any]:
    """Whole numbers stay whole, so that scans with and without an offset have the same type."""
    header, rescales = frames[0].header, {frame.rescale for frame in frames}
    if rescales == {(1, 0)}:
        return _samples(frames[0].file.path, frames[0]).dtype.newbyteorder("=")
    bits = int(header.get("BitsStored") or 32) - int(header.get("PixelRepresentation") or 0)
    fits = (slope == 1 and offset.is_integer() and 2**bits + abs(offset) <= 2**15 for slope, offset in rescales)
    return np.dtype(np.int16 if all(fits) else np.float32)


def _arranged(path: Path, frames: list[DicomFrame]) -> tuple[list[list[DicomFrame]], str, Array | None, float | None]:
    """The frames by time and depth, their two axes, the matrix to the patient's space, and the slices' spacing."""
    header, direction = frames[0].header, frames[0].stated("ImageOrientationPatient")
    places = [frame.stated("ImagePositionPatient") for frame in frames]
    step = abs(number(header.get("SpacingBetweenSlices")))
    matrix, offsets = None, header.get("GridFrameOffsetVector")
    if direction and all(places):
        across, down = np.array(direction, float).reshape(2, 3)
        normal, points = np.cross(across, down), np.array(places, float)
        points += np.outer(offsets, normal) if offsets and len(frames) > 1 else 0
        rank = np.argsort(heights := points @ normal, kind="stable")
        groups = np.split(rank, np.flatnonzero(np.diff(heights[rank]) > 10**-SAME_PLACE) + 1)
        lowest, highest = points[groups[0][0]], points[groups[-1][0]]
        along = (highest - lowest) / (len(groups) - 1) if groups[1:] else normal * (step or 1)
        matrix = np.column_stack([across, down, along, lowest])
        if len(groups) > 1:
            if len(set(map(len, groups))) > 1:
                raise InputError(f"{path} has more images at some positions than at others. Copy the series again.")
            columns = [sorted((frames[at] for at in group), key=_order) for group in groups]
            steps = np.diff([heights[group[0]] for group in groups])
            even = np.ptp(steps) <= max(EVEN_SPACING * steps.mean(), 10**-SAME_PLACE)
            table = list(map(list, zip(*columns, strict=True)))
            return table, "TZ", matrix, round(float(steps.mean()), 6) if even else None
    if len(frames) > 1 and step and _frames(header) > 1 and "FrameTime" not in header:
        return [frames], "TZ", matrix, step
    is_film = matrix is not None or "FrameTime" in header or "FrameTimeVector" in header
    return [[frame] for frame in sorted(frames, key=_order)], "T-" if is_film else "Q-", matrix, None


def _order(frame: DicomFrame) -> tuple[float, ...]:
    keywords = ("TemporalPositionIdentifier", "TriggerTime", "InstanceNumber")
    return *(number(frame.header.get(keyword)) for keyword in keywords), frame.index


def _frame_interval(headers: Sequence[Any]) -> float | None:
    if stated := seconds(number(headers[0].get("FrameTime")), "ms"):
        return stated
    clock = (number(header.get("AcquisitionTime")) for header in headers)  # as HHMMSS.ffffff
    times = [time // 10000 * 3600 + time // 100 % 100 * 60 + time % 100 for time in clock]
    return seconds(typical_step(number(each.get("TriggerTime")) for each in headers), "ms") or typical_step(times)
