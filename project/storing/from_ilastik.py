"""An ilastik project as one of ours."""

from pathlib import Path

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.strokes import IlastikImage, read_ilastik
from treebrush.project.entry import ImageEntry
from treebrush.project.project import PaintClass, Project
from treebrush.project.storing.links import in_full


def project_from_ilastik(path: Path) -> Project:
    """Its images, strokes, class names and colours. No image is read, and a missing one keeps its strokes."""
    theirs = read_ilastik(in_full(path))
    if not theirs.lanes:
        raise InputError(f"{path} has no images yet. Open your images themselves.")
    defaults = (PaintClass.numbered(number, name) for number, name in theirs.names.items())
    classes = (PaintClass(each.number, each.name, theirs.colours.get(each.number, each.colour)) for each in defaults)
    return Project().with_classes(classes).with_images(map(_entry, theirs.lanes))


def _entry(lane: IlastikImage) -> ImageEntry:
    options = {"unnamed_pages": "slices" if lane.plane_count > 1 else "channels"}
    options |= {"dataset": lane.dataset} if lane.dataset else {}
    options |= {} if lane.upright else {"orientation": "stored"}
    return ImageEntry(in_full(lane.path), options, strokes=lane.planes)
