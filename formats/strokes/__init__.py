"""Reads strokes and masks: label images, colour paintings, and the files of ilastik, Labkit, ImageJ and QuPath."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from treebrush.algorithms.labels.survey import Survey
from treebrush.algorithms.labels.value_map import ValueMap, value_map
from treebrush.formats.atomic import PathLike
from treebrush.formats.image import Image
from treebrush.formats.reading import reading
from treebrush.formats.strokes.geojson import read_geojson
from treebrush.formats.strokes.ilastik import IlastikImage, IlastikProject, read_ilastik, read_ilastik_strokes
from treebrush.formats.strokes.imported import ImportedStrokes, turned_upright
from treebrush.formats.strokes.label_file import CLASSLESS, AmbiguousLabels, LabelFile, check_names
from treebrush.formats.strokes.label_images import Mask, read_label_image, read_mask
from treebrush.formats.strokes.labkit import read_labkit

__all__ = [
    "CLASSLESS",
    "STROKE_SUFFIXES",
    "AmbiguousLabels",
    "IlastikImage",
    "IlastikProject",
    "ImportedStrokes",
    "LabelFile",
    "Mask",
    "read_ilastik",
    "read_labels",
    "read_mask",
    "read_strokes",
    "settled",
]
STROKE_SUFFIXES = (
    *(".png", ".tif", ".tiff", ".bmp", ".webp", ".npy", ".h5", ".nii", ".nii.gz", ".nrrd"),
    *(".ilp", ".labeling", ".roi", ".zip", ".geojson", ".json"),
)


def read_strokes(
    path: PathLike, image: Image, known: Mapping[int, str] | None = None, values: ValueMap | str | None = None
) -> ImportedStrokes:
    """The strokes that `path` holds for `image`.

    Some files name their classes, or only colour them, without numbering them. Pass the class names met so far
    as `known`, and such a class gets the same number in every file. `values` gives the file's values their classes;
    without it, a file that can be read in several ways raises `AmbiguousLabels`.
    """
    given = None if values is None else value_map(values)
    file = read_labels(path, image, known or {}, given)
    return file.strokes(settled([file], given), known or {})


def settled(files: Sequence[LabelFile], given: ValueMap | None) -> ValueMap:
    """One map for files of strokes that go together: the user's, or else the one that leaves no doubt."""
    if given is not None:
        check_names(given, files)
        return given
    pooled = Survey.pooled([file.survey for file in files])
    meanings = [file.meaning(pooled) for file in files]
    for file, meaning in zip(files, meanings, strict=True):
        if meaning.doubt:
            raise AmbiguousLabels(file.path, meaning)
    return min((meaning.values for meaning in meanings), key=len)


def read_labels(path: PathLike, image: Image, known: Mapping[int, str], values: ValueMap | None = None) -> LabelFile:
    """The values that `path` holds for `image`. `values` only says whether to draw the shapes without a class."""
    path = Path(path)
    # Other tools leave a photo as it is stored. A label image has an orientation of its own.
    stored = replace(image, shape=image.orientation.other_shape(image.shape))
    with reading(path):
        match suffix := path.suffix.lower():
            case ".ilp":
                strokes = read_ilastik_strokes(path, stored)
            case ".labeling":
                strokes = read_labkit(path, stored, known)
            case ".geojson" | ".json":
                strokes = read_geojson(path, stored, known, values is not None and values.get(CLASSLESS) != 0)
            case ".roi" | ".zip":
                from treebrush.formats.strokes.imagej import read_rois

                strokes = read_rois(path, stored, known)
            case _:
                return read_label_image(path, image, known)
    turn = image.orientation if suffix == ".ilp" else image.fiji_orientation
    upright = replace(strokes, planes=turned_upright(strokes.planes, turn))
    return LabelFile.of(path, upright, image.planes, is_shapes=suffix not in (".ilp", ".labeling"))
