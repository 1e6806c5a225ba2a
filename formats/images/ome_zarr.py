"""OME-Zarr 0.1 to 0.5, and bare Zarr arrays."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.image import RGB_NAMES, AmbiguousImage, AmbiguousScene, PixelSize, Placement, ZarrAxis
from treebrush.formats.images.arrays import array_raster
from treebrush.formats.images.raster import Pages, Raster
from treebrush.formats.note import NOTE_KEY, Note
from treebrush.formats.reading import check_chunk
from treebrush.formats.units import converted, seconds, stated_size

AXIS_TYPES = {"channel": "C", "time": "T"}
NAMED_AXES = tuple("TCZYX")


def read_zarr(path: Path, pages: Pages | None, dataset: str | None, old: bool = False) -> Raster:
    """`dataset` may go on to name a level of the pyramid, which is then the finest."""
    node: Any = zarr.open(path.absolute(), mode="r")
    inner = (dataset or "").strip("/")
    if isinstance(node, zarr.Group) and "multiscales" not in _ome(node):
        node = _chosen(node, path, dataset)
        inner = inner.removeprefix(node.path).strip("/")
    if isinstance(node, zarr.Array):
        return array_raster(_checked(node, path), _bare_axes(node), pages)
    multiscale = _ome(node)["multiscales"][0]
    if "coordinateSystems" in multiscale:
        raise InputError(f"{path} is newer than OME-Zarr 0.5. Convert it to 0.5 or 0.4.")
    paths = [level["path"] for level in multiscale["datasets"]]
    finest = paths.index(inner) if inner in paths and not old else 0
    levels = [_checked(node[level], path) for level in paths[finest:]]
    # Version 0.3 gives only the axes' names, and earlier ones always have these five.
    axes = [{"name": axis} if isinstance(axis, str) else axis for axis in multiscale.get("axes", "tczyx")]
    letters = _letters(axes)
    # Some writers put null for whatever is optional.
    names = tuple(str(channel.get("label") or "") for channel in (_ome(node).get("omero") or {}).get("channels", ()))
    placed = _placed_axes(node, (multiscale["datasets"][finest], multiscale), axes, letters)
    size, placement = _pixel_size(placed), Placement(zarr_axes=placed)
    raster = Raster(levels, letters, channel_names=names, pixel_size=size, placement=placement)
    intervals = (seconds(axis.scale, axis.unit or "") for axis in placed if axis.letter == "T")
    raster = replace(raster, frame_interval=next(intervals, None))
    if levels[0].dtype == np.uint8 and tuple(name.title() for name in names) == RGB_NAMES:
        raster = replace(raster, colour="rgb")
    return replace(raster, note=Note.from_json(node.attrs[NOTE_KEY])) if NOTE_KEY in node.attrs else raster


def _bare_axes(array: Any) -> str | None:
    """From Zarr 3's dimension names, or xarray's in Zarr 2."""
    names = getattr(array.metadata, "dimension_names", None) or array.attrs.get("_ARRAY_DIMENSIONS", ())
    letters = _letters([{"name": str(name)} for name in names])
    return letters if {"Y", "X"} <= set(letters) and "Q" not in letters else None


def _letters(axes: list[Any]) -> str:
    """Names are free, so types come first, and spatial axes with other names lie as z, y, x. Q is unknown."""
    named = [axis["name"].upper() if axis["name"].upper() in NAMED_AXES else "Q" for axis in axes]
    letters = [AXIS_TYPES.get(axis.get("type"), name) for axis, name in zip(axes, named, strict=True)]
    if not {"Y", "X"} <= set(letters):
        spatial = [at for at, axis in enumerate(axes) if axis.get("type") == "space"]
        for at, letter in zip(reversed(spatial), "XYZ", strict=False):
            letters[at] = letter
    return "".join(letters)


def _ome(node: Any) -> Any:
    return node.attrs.get("ome", node.attrs)


def _chosen(group: Any, path: Path, dataset: str | None) -> Any:
    images = dict(sorted(_images(group)))
    if not images:
        raise InputError(f"{path} holds no image. Choose another folder.")
    for name, image in images.items():
        if f"{(dataset or '').strip('/')}/".startswith(f"{name}/"):
            return image
    if len(images) > 1 or dataset is not None:
        are_fields = not any(isinstance(image, zarr.Array) for image in images.values())
        raise (AmbiguousScene if are_fields else AmbiguousImage)(
            f"{path} holds {len(images)} images.", "dataset", list(images)
        )
    return next(iter(images.values()))


def _images(group: Any) -> list[tuple[str, Any]]:
    """The multiscale images and loose arrays under a group, such as the fields of a plate."""
    found = []
    for name in sorted(entry.name for entry in (group.store.root / group.path).iterdir() if entry.is_dir()):
        member = group.get(name)
        if isinstance(member, zarr.Group) and "multiscales" not in _ome(member):
            found += _images(member)
        elif member is not None:
            found.append((member.path, member))
    return found


def _checked(array: Any, path: Path) -> Any:
    # Zarr lets an array name any codec, and one of them unpickles its chunks.
    if "pickle" in repr((array.filters, array.serializer, array.compressors)).lower():
        raise InputError(f"{path} is stored as pickles, which can run code. Save it with another codec.")
    check_chunk(path, array.chunks or (1,), array.dtype.itemsize)
    return array


def _placed_axes(group: Any, holders: tuple[Any, ...], axes: list[Any], letters: str) -> tuple[ZarrAxis, ...]:
    """The level's transformations and then the image's, as one scale and one translation."""
    scale, translation = np.ones(len(axes)), np.zeros(len(axes))
    for step in (step for holder in holders for step in holder.get("coordinateTransformations") or ()):
        if (kind := step.get("type")) not in ("scale", "translation"):
            continue
        values = step.get(kind)
        if "path" in step:
            stored = _checked(group[step["path"]], Path(group.store.root))
            values = stored[...] if stored.shape == scale.shape else 0
        scale, translation = (
            (scale * values, translation * values) if kind == "scale" else (scale, translation + values)
        )
    units = (axis.get("unit") for axis in axes)
    return tuple(map(ZarrAxis, letters, scale.tolist(), translation.tolist(), units))


def _pixel_size(axes: tuple[ZarrAxis, ...]) -> PixelSize | None:
    unit = next((axis.unit for axis in axes if axis.letter == "X"), None) or ""
    sizes = {axis.letter: converted(axis.scale, axis.unit or "", unit) for axis in axes}
    return stated_size(sizes.get("X") or 0, sizes.get("Y") or 0, unit, "OME-Zarr", sizes.get("Z"))
