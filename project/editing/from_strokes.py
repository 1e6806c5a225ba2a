"""A project from images and their files of strokes, as the commands are given them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.labels.meaning import MOST_CLASSES
from treebrush.algorithms.labels.value_map import ValueMap, value_map
from treebrush.formats.image import Image
from treebrush.formats.strokes import read_labels, settled
from treebrush.project.editing.importing import classes_in_use, with_imported
from treebrush.project.entry import ImageEntry
from treebrush.project.images.grouping import pairing_names
from treebrush.project.images.names import images_of
from treebrush.project.project import Project


def painted_project(
    entries: Sequence[ImageEntry],
    strokes: Sequence[Path],
    open_image: Callable[[ImageEntry], Image],
    values: ValueMap | str | None = None,
) -> Project:
    """Each image with the strokes in its file, and only the classes that are painted; there must be two or more."""
    project = Project(images=tuple(entries))
    paths = dict(zip(images_of(strokes, pairing_names(entries), "files of strokes"), strokes, strict=True))
    if not len(entries) == len(strokes) == len(paths):
        bare = next((entry.path for at, entry in enumerate(entries) if at not in paths), None)
        cause = f"{bare} has no file of strokes" if bare else "There are more files of strokes than images"
        raise InputError(f"{cause}. Give one for each image.")
    given, files = None if values is None else value_map(values), []
    known: dict[int, str] = {}
    for at, entry in enumerate(entries):
        files.append(file := read_labels(paths[at], open_image(entry), known, given))
        known = {**dict.fromkeys(file.survey.positive[:MOST_CLASSES], ""), **file.names, **known}
    meant = settled(files, given)
    for entry, file in zip(entries, files, strict=True):
        project = with_imported(project, entry.id, file.strokes(meant, classes_in_use(project)))
    if len(project.painted) < 2:
        where = f"{strokes[0]} holds" if len(strokes) == 1 else "The files of strokes hold"
        what = "only one class, which would cover everything" if project.painted else "no strokes"
        advice = "Paint at least two classes, such as the objects and their background."
        mask = " If it is a mask of objects on 0, add --values objects." * bool(project.painted and given is None)
        raise InputError(f"{where} {what}. {advice}{mask}")
    return replace(project, classes=tuple(each for each in project.classes if each.number in project.painted))
