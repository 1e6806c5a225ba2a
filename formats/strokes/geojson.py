"""GeoJSON: QuPath's annotations in pixels, or a GIS layer in a GeoTIFF's own map coordinates."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.strokes import HIGHEST_CLASS
from treebrush.formats.image import Image
from treebrush.formats.strokes.imported import ImportedStrokes, plane_number
from treebrush.formats.strokes.label_file import CLASSLESS
from treebrush.formats.strokes.shapes import Shape, check_inside, draw_shapes, overlaps
from treebrush.resources.colours import to_hex

CLASS_KEYS = ("class", "class_id", "classid", "class_name", "classname", "label", "category", "type", "name")
KINDS: dict[str, Literal["area", "line", "points"]] = {"Polygon": "area", "LineString": "line", "Point": "points"}
QUPATH_KEYS = ("objecttype", "object_type", "classification")  # the second until QuPath 0.4
NEVER_CLASSES = {"id", "fid", "objecttype", "object_type", "islocked", "measurements", "childobjects"}
QUPATH_REGION = "Region*"  # marks where to look, and QuPath does not train on it either
LONGITUDE_AND_LATITUDE = 4326


def read_geojson(path: Path, image: Image, known: Mapping[int, str], draws_classless: bool) -> ImportedStrokes:
    """Among shapes with classes, those without one are the class CLASSLESS, which lies beneath the others."""
    document = json.loads(path.read_bytes())
    if isinstance(document, list):  # QuPath can leave the collection out
        document = {"features": document}
    features = list(_with_children(document.get("features", [document])))
    properties = [{key.lower(): value for key, value in (each.get("properties") or {}).items()} for each in features]
    from_qupath = any(key in each for each in properties for key in QUPATH_KEYS)
    only_classified = any(each.get("classification") for each in properties)
    # Beside shapes with a class, one that has only a name or a type has none.
    says_class = [any(str(each.get(key)).strip() not in ("", "None") for key in CLASS_KEYS[:-2]) for each in properties]
    some_say = any(says_class)
    classes = [
        _clear_of(known, _class(each, only_classified or (some_say and not says)))
        for each, says in zip(properties, says_class, strict=True)
    ]
    if not any(each.name or each.number for each in classes):
        _check_no_other_column(path, properties)
    shapes = [
        shape
        for feature, style in zip(features, classes, strict=True)
        for shape in _shapes(feature.get("geometry", feature), style, image)
    ]
    shapes = _in_pixels(path, shapes, document, image, from_qupath)
    classified = [shape for shape in shapes if shape.name or shape.number]
    if len(classified) == len(shapes) or not any(each.name or each.number for each in classes):
        return draw_shapes(path, shapes, image, known)
    # One may mark a field of view as large as the slide, so they are not drawn before they are wanted.
    rest = [replace(shape, name=CLASSLESS) for shape in shapes if not (shape.name or shape.number)]
    named = replace(rest[0], kind="points", paths=())
    return draw_shapes(path, [*classified, named], image, known, beneath=rest if draws_classless else ())


def _with_children(features: Any) -> Iterator[Any]:
    """QuPath can nest its hierarchy. Children follow their parent, and so cover it."""
    for feature in features:
        properties = feature.get("properties") or {}
        if _qupath_name(properties.get("classification")) != QUPATH_REGION:
            yield feature
        yield from _with_children(properties.get("childObjects", ()))


def _qupath_name(classification: Any) -> str:
    """A derived class lists its names; before QuPath 0.4, it has only the last one, and its parent."""
    if not isinstance(classification, dict):
        return ""
    own = classification.get("names") or [classification.get("name")]
    return ": ".join(str(name).strip() for name in (_qupath_name(classification.get("parentClass")), *own) if name)


def _class(properties: dict[str, Any], only_classified: bool) -> Shape:
    """A shape without paths that has the feature's class and colour."""
    classification = properties.get("classification")
    if isinstance(classification, dict):
        colour = classification.get("color")
        if "colorRGB" in classification:  # before QuPath 0.4, as a Java int
            colour = (classification["colorRGB"] & 0xFFFFFF).to_bytes(3)
        return Shape(
            "area",
            (),
            _qupath_name(classification),
            None,
            to_hex(tuple(bytes(map(int, colour[:3])))) if colour else None,
        )
    values = [classification, *(() if only_classified else map(properties.get, CLASS_KEYS))]
    texts = [f"{each:.15g}" if isinstance(each, float) else str(each).strip() for each in values if each is not None]
    numbers = [int(text) for text in texts[:1] if text.isdecimal() and 0 < int(text) <= HIGHEST_CLASS]
    name = next((text for text in texts[len(numbers) :] if text), "")
    colour = str(properties.get("colour") or properties.get("color")).lower()
    return Shape("area", (), name, next(iter(numbers), None), colour if re.fullmatch("#[0-9a-f]{6}", colour) else None)


def _clear_of(known: Mapping[int, str], style: Shape) -> Shape:
    """An earlier file's class 0 took a free number and the name "0". A class with that number goes by name too."""
    if style.number and not style.name and known.get(style.number, "").isdecimal():
        return replace(style, name=str(style.number), number=None)
    return style


def _check_no_other_column(path: Path, properties: list[dict[str, Any]]) -> None:
    """Shapes without a class are all one class, unless some other property may be meant as theirs."""
    keys = {key for each in properties for key in each} - NEVER_CLASSES
    if varying := sorted(key for key in keys if len({str(each.get(key)) for each in properties}) > 1):
        raise InputError(f"{path} does not say which of {', '.join(varying)} is the class. Call that property 'class'.")


def _shapes(geometry: Any, style: Shape, image: Image) -> Iterator[Shape]:
    if not geometry:
        return
    if geometry["type"] == "GeometryCollection":
        for member in geometry["geometries"]:
            yield from _shapes(member, style, image)
        return
    kind, place = KINDS[geometry["type"].removeprefix("Multi")], geometry.get("plane", {})
    plane = plane_number(image, int(place.get("t", 0)), int(place.get("z", 0)))
    for part in geometry["coordinates"] if geometry["type"].startswith("Multi") else [geometry["coordinates"]]:
        paths = [np.array(points, float, ndmin=2)[:, :2] for points in (part if kind == "area" else [part]) if points]
        if paths:
            yield replace(style, kind=kind, paths=paths, plane=plane)


def _in_pixels(path: Path, shapes: list[Shape], document: Any, image: Image, from_qupath: bool) -> list[Shape]:
    system = str((document.get("crs") or {}).get("properties", {}).get("name", ""))
    geo = image.geo
    if shapes and geo and (system or not from_qupath):
        code = re.search(r"EPSG:+(?:[\d.]+:)?(\d+)$", system)
        epsg = LONGITUDE_AND_LATITUDE if system.endswith("CRS84") else int(code[1]) if code else None
        placed = [replace(shape, paths=[geo.to_pixels(points) for points in shape.paths]) for shape in shapes]
        # A layer may cover more ground than this image.
        placed = [shape for shape in placed if overlaps(shape, image)]
        if placed and (epsg is None or geo.epsg in (None, epsg)):
            return placed
        everywhere = np.concatenate([points for shape in shapes for points in shape.paths])
        # Unnamed coordinates may be pixels, but longitudes and latitudes would also land on the image, as a speck.
        if system or not all(np.ptp(everywhere, axis=0) > 2) or not all(overlaps(shape, image) for shape in shapes):
            wanted = f"EPSG:{geo.epsg}" if geo.epsg else "the image's coordinate system"
            raise InputError(f"The shapes in {path} do not lie on {image.name}. Export them in {wanted}.")
    elif system and not geo:
        raise InputError(f"{path} is in map coordinates but {image.name} has no geo-reference. Open the GeoTIFF.")
    check_inside(path, shapes, image)
    return shapes
