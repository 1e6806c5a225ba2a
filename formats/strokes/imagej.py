"""ImageJ's .roi files, and the ROI Manager's .zip of them."""

import logging
import math
import re
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from roifile import ROI_OPTIONS, ROI_SUBTYPE, ROI_TYPE, ImagejRoi

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.errors import InputError
from treebrush.formats.image import Image
from treebrush.formats.strokes.curves import path_rings, rounded_box, spline
from treebrush.formats.strokes.imported import ImportedStrokes, plane_number
from treebrush.formats.strokes.shapes import Shape, check_inside, draw_shapes

MAX_UNPACKED_BYTES = 512 << 20
LINES = (ROI_TYPE.LINE, ROI_TYPE.FREELINE, ROI_TYPE.POLYLINE, ROI_TYPE.ANGLE)
LETTERING = (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.ARROW, ROI_SUBTYPE.IMAGE)
# The ROI Manager names a ROI by its place ("0123-0456") and tells namesakes apart by a suffix ("pore-1").
# Our own export puts the object's number first ("07 pore").
COUNTERS = re.compile(r"^[\d-]+$|^\d+ |(-\d+)+$")
# On a stack the slice comes first ("0005-0123-0456"), and all three numbers have four, five or six digits.
SLICE_IN_NAME = re.compile("|".join(rf"[0-9]{{{width}}}(?=-.{{{width}}}-.{{{width}}})" for width in (4, 5, 6)))

logging.getLogger("roifile").addHandler(logging.NullHandler())


def read_rois(path: Path, image: Image, known: Mapping[int, str]) -> ImportedStrokes:
    """A ROI's class is its group, else its name without counters, else its colour."""
    rois = ((ImagejRoi.frombytes(data), file) for file, data in _members(path))
    shapes = [shape for roi, file in rois if roi.subtype not in LETTERING for shape in _shapes(roi, file, image)]
    check_inside(path, shapes, image)
    return draw_shapes(path, shapes, image, known)


def _members(path: Path) -> list[tuple[str, bytes]]:
    """Each ROI's file name, and its bytes."""
    if path.suffix.lower() == ".roi":
        return [(path.name, path.read_bytes())]
    with zipfile.ZipFile(path) as archive:
        members = [each for each in archive.infolist() if re.search(r"(^|/)[^./][^/]*\.roi$", each.filename, re.I)]
        if not members:
            raise InputError(f"{path} holds no ImageJ ROIs. If it holds other strokes, unpack it first.")
        if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
            raise InputError(f"{path} unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 20} MiB. Split it.")
        # Without the size, a damaged entry would make zipfile reserve a gigabyte.
        return [(each.filename.rpartition("/")[2], archive.open(each).read(each.file_size)) for each in members]


def _shapes(roi: Any, file: str, image: Image) -> Iterator[Shape]:
    colour = roi.hexcolor(roi.stroke_color) or roi.hexcolor(roi.fill_color)
    name = COUNTERS.sub("", roi.name.strip()) or ("" if roi.group else colour or "")
    # A slice cut from a stack keeps its ROIs' old positions, which ImageJ ignores too.
    shape = Shape(
        "area", _paths(roi), name, roi.group or None, colour, _plane(roi, file, image) if image.planes > 1 else 0
    )
    if roi.roitype not in (*LINES, ROI_TYPE.POINT):
        yield shape
        return
    # ImageJ counts lines and points from a pixel's centre, and areas from its corner.
    shape = replace(shape, kind="line" if roi.roitype in LINES else "points", paths=[shape.paths[0] + 0.5])
    if roi.roitype in LINES:
        yield replace(shape, width=roi.float_stroke_width or roi.stroke_width)
    elif roi.counters is None:
        yield shape
    else:
        yield from _counted_points(roi, shape, image)


def _plane(roi: Any, file: str, image: Image) -> int:
    """As the ROI Manager finds it: by the ROI's position, or else by the slice in its name."""
    if roi.z_position or roi.t_position:
        return plane_number(image, max(roi.t_position - 1, 0), max(roi.z_position - 1, 0))
    named = (int(found[0]) for found in map(SLICE_IN_NAME.match, (file, roi.name)) if found)
    page = roi.position or next((page for page in named if page <= image.planes * _pages_per_plane(image)), 0)
    # In a hyperstack, a number that can be a slice's is one, and a higher one counts the channels too.
    return max(page - 1, 0) // (_pages_per_plane(image) if page > image.planes else 1)


def _pages_per_plane(image: Image) -> int:
    return 1 if image.is_rgb else len(image.channel_names)


def _paths(roi: Any) -> list[Array]:
    if roi.multi_coordinates is not None:
        return path_rings(roi.multi_coordinates)
    if roi.roitype == ROI_TYPE.OVAL or (roi.roitype == ROI_TYPE.RECT and roi.rounded_rect_arc_size):
        corner, size = np.array([[roi.left, roi.top], [roi.right - roi.left, roi.bottom - roi.top]], float)
        return [rounded_box(corner, size, math.inf if roi.roitype == ROI_TYPE.OVAL else roi.rounded_rect_arc_size)]
    points = np.asarray(roi.coordinates(), float)
    return [spline(points, roi.roitype not in LINES) if roi.options & ROI_OPTIONS.SPLINE_FIT else points]


def _counted_points(roi: Any, shape: Shape, image: Image) -> Iterator[Shape]:
    """Each of the multi-point tool's points has its own page of the stack, and a counter, which is a class."""
    for counter, page in sorted(set(zip(roi.counters.tolist(), roi.counter_positions.tolist(), strict=True))):
        yield replace(
            shape,
            paths=[shape.paths[0][(roi.counters == counter) & (roi.counter_positions == page)]],
            name=f"{shape.name} counter {counter}".strip() if counter and not roi.group else shape.name,
            plane=(page - 1) // _pages_per_plane(image) if page and image.planes > 1 else shape.plane,
        )
