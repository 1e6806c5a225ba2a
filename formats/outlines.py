"""Writes objects' outlines as GeoJSON, for QuPath or a GIS, and as ImageJ ROIs."""

import json
import re
import zipfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.objects.measuring import Measurements
from treebrush.algorithms.objects.outlines import ObjectOutline, trace_outlines
from treebrush.formats.atomic import PathLike, Protected, replacing
from treebrush.formats.image import GeoReference
from treebrush.formats.kinds import Kinds
from treebrush.formats.legend import Legend
from treebrush.formats.map_systems import system_name
from treebrush.formats.orientation import UPRIGHT, Orientation
from treebrush.resources.colours import to_rgb

# A ROI's bounds are 16-bit numbers, of which ImageJ keeps the highest 5,000 for negative ones.
ROI_LARGEST_SIDE = 60535
ROI_VERSION = 227
MOVE_TO, LINE_TO, CLOSE = 0, 1, 4  # Java's path segments, of which a composite ROI is made
# What a file name inside the archive cannot hold, and what ImageJ would count as two characters.
NOT_IN_ROI_NAME = re.compile(r'[\x00-\x1f\\/:*?"<>|\ud800-\udfff\U00010000-\U0010ffff]')
ROI_LONGEST_NAME = 60


def write_qupath_geojson(
    path: PathLike,
    measurements: Measurements,
    legend: Legend,
    protect: Protected = (),
    kinds: Kinds | None = None,
    plane: Mapping[str, int] | None = None,
    orientation: Orientation = UPRIGHT,
) -> None:
    """One annotation an object, in pixels, with its class's name and colour. A kind is a subclass.

    `plane` is the slice's z and t in a stack; without them QuPath takes the first slice. `orientation` is the image's
    `fiji_orientation`.
    """

    def properties(outline: ObjectOutline) -> dict[str, Any]:
        names, colour = _look(outline, legend, kinds)
        classification = {"name": ": ".join(names), "color": to_rgb(colour)}
        return {"objectType": "annotation", "name": str(outline.number), "classification": classification}

    _write_features(path, {}, _as_stored(measurements, orientation), np.ndarray.tolist, properties, protect, plane)


def write_map_geojson(
    path: PathLike,
    measurements: Measurements,
    legend: Legend,
    geo: GeoReference,
    protect: Protected = (),
    kinds: Kinds | None = None,
) -> None:
    """One feature an object, in the image's own map coordinates, which a `crs` member names for GDAL and QGIS."""
    try:
        members = {"crs": {"type": "name", "properties": {"name": system_name(geo)}}}
    except InputError as error:
        raise InputError(f"{path} was not written: {error}") from error
    a, b, _, d, e, _ = geo.transform
    direction = 1 if a * e > b * d else -1  # outer rings run anticlockwise on the map

    def properties(outline: ObjectOutline) -> dict[str, Any]:
        number, kind = outline.class_number, _kind(outline, kinds)
        return {
            "object": outline.number,
            "class": number,
            "class_name": legend.name(number),
            **({"kind": kind, "kind_name": kinds.name(kind)} if kinds else {}),
            "colour": _look(outline, legend, kinds)[1],
            "pixels": int(measurements.objects.pixels[outline.number - 1]),
        }

    def place(ring: Array) -> Any:
        return geo.to_map(ring[::direction]).tolist()

    _write_features(path, members, trace_outlines(measurements), place, properties, protect)


def _as_stored(measurements: Measurements, orientation: Orientation) -> Iterator[ObjectOutline]:
    """The outlines on the pixels that QuPath and ImageJ show: a photo as it is stored, and an MRC file flipped."""
    shape = measurements.mask.shape
    for outline in trace_outlines(measurements):
        if orientation != UPRIGHT:
            polygons = [[orientation.stored_points(ring, shape) for ring in polygon] for polygon in outline.polygons]
            outline = replace(outline, polygons=polygons)
        yield outline


def _kind(outline: ObjectOutline, kinds: Kinds | None) -> int:
    return int(kinds.numbers[outline.number - 1]) if kinds else 0


def _look(outline: ObjectOutline, legend: Legend, kinds: Kinds | None) -> tuple[list[str], str]:
    """The names of an object's class and of its kind, if it has one; and the colour of the last of them."""
    number, kind = outline.class_number, _kind(outline, kinds)
    if kinds and kind:
        return [legend.name(number), kinds.name(kind)], kinds.legend.colour(kind)
    return [legend.name(number)], legend.colour(number)


def _write_features(
    path: PathLike,
    members: Mapping[str, Any],
    outlines: Iterator[ObjectOutline],
    place: Callable[[Array], Any],
    properties: Callable[[ObjectOutline], dict[str, Any]],
    protect: Protected,
    plane: Mapping[str, int] | None = None,
) -> None:
    """Streams a feature collection, one feature a line."""
    opening = json.dumps({"type": "FeatureCollection", **members, "features": []}).removesuffix("]}")
    encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
    with replacing(path, protect) as draft, draft.open("w", encoding="ascii", newline="") as stream:
        stream.write(opening)
        for index, outline in enumerate(outlines):
            check_cancelled()
            polygons = [[place(ring) for ring in polygon] for polygon in outline.polygons]
            kind, coordinates = ("Polygon", polygons[0]) if len(polygons) == 1 else ("MultiPolygon", polygons)
            geometry = {"type": kind, "coordinates": coordinates, **({"plane": plane} if plane else {})}
            stream.write(",\n" if index else "\n")
            stream.write(encode({"type": "Feature", "geometry": geometry, "properties": properties(outline)}))
        stream.write("\n]}\n")


def write_imagej_rois(
    path: PathLike,
    measurements: Measurements,
    legend: Legend,
    protect: Protected = (),
    kinds: Kinds | None = None,
    orientation: Orientation = UPRIGHT,
    plane: Mapping[str, int] | None = None,
) -> None:
    """A .zip for ImageJ's ROI Manager: one ROI an object, named by its number, class and kind, on its slice."""
    if Path(path).suffix.lower() != ".zip":
        raise InputError(f"{path} would not open in ImageJ: a set of ROIs must be named .zip.")
    if max(measurements.mask.shape) > ROI_LARGEST_SIDE:
        raise InputError(f"{path} was not written: ImageJ ROIs end at {ROI_LARGEST_SIDE} pixels. Export GeoJSON.")
    digits = len(str(len(measurements.objects)))
    with replacing(path, protect) as draft, zipfile.ZipFile(draft, "w") as archive:
        for outline in _as_stored(measurements, orientation):
            check_cancelled()
            names, colour = _look(outline, legend, kinds)
            name = " ".join([f"{outline.number:0{digits}}", *names])
            name = NOT_IN_ROI_NAME.sub("_", name)[:ROI_LONGEST_NAME]
            archive.writestr(f"{name}.roi", _roi_bytes(outline, name, colour, plane or {}))


def _roi_bytes(outline: ObjectOutline, name: str, colour: str, plane: Mapping[str, int]) -> bytes:
    from roifile import ROI_TYPE, ImagejRoi

    rings = [ring for polygon in outline.polygons for ring in polygon]
    corners = np.concatenate(rings)
    (left, top), (right, bottom) = corners.min(0).tolist(), corners.max(0).tolist()
    roi = ImagejRoi(version=ROI_VERSION, name=name, top=top, left=left, bottom=bottom, right=right)
    roi.stroke_color = bytes((255, *to_rgb(colour)))
    if len(plane) > 1:
        roi.z_position, roi.t_position = plane["z"] + 1, plane["t"] + 1
    elif plane:  # only a hyperstack heeds those, while any stack heeds this
        roi.position = sum(plane.values()) + 1
    # A plain ROI counts its corners, and measures them from its box, in signed 16 bits.
    if len(rings) == 1 and max(len(rings[0]), right - left, bottom - top) <= np.iinfo(np.int16).max:
        roi.roitype = ROI_TYPE.TRACED
        roi.integer_coordinates = (rings[0][:-1] - (left, top)).astype(np.int32)
        roi.n_coordinates = len(rings[0]) - 1
    else:
        roi.roitype = ROI_TYPE.RECT
        roi.multi_coordinates = np.concatenate([_path_segments(ring) for ring in rings])
        roi.shape_roi_size = len(roi.multi_coordinates)
    return roi.tobytes()


def _path_segments(ring: Array) -> Array:
    segments = np.full((len(ring), 3), LINE_TO, np.float32)
    segments[:, 1:] = ring
    segments[0, 0], segments[-1, 0] = MOVE_TO, CLOSE
    return segments.ravel()[:-2]  # closing takes no point
