"""Asks which class each value of a file of labels is."""

from collections.abc import Mapping

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon, QImage, QPixmap
from PySide6.QtWidgets import QWidget

from treebrush.algorithms.data.arrays import Array, Flags
from treebrush.algorithms.labels.meaning import Meaning
from treebrush.algorithms.labels.survey import NO_DATA
from treebrush.algorithms.labels.value_map import OTHER, ValueMap, name_key
from treebrush.formats.strokes import CLASSLESS, LabelFile
from treebrush.gui import dialogs
from treebrush.gui.widgets.controls import swatch
from treebrush.gui.words import shortened
from treebrush.project.project import Project

PICTURE_SIDE = 64
OVERVIEW_SIDE = 512
MOST_ROWS = 32  # more values are asked about together


def ask_for_values(
    parent: QWidget, file: LabelFile, overview: Array, meaning: Meaning, project: Project, none: str
) -> ValueMap | None:
    """The user's map, starting from `meaning`; None for Cancel. `none` is what having no class is called."""
    survey, items, offered = file.survey, [], {}
    for key in _keys(file, meaning):
        likely = _likely(key, meaning.values, file.names, project.names)
        fresh = likely if isinstance(likely, str) else _title(key, file)
        choices: dict[int | str | None, tuple[QIcon, str]] = {0: (QIcon(), none)}
        choices |= {each.number: (swatch(each.colour), shortened(each.name)) for each in project.classes}
        if name_key(fresh) not in map(name_key, project.names.values()):
            choices[fresh] = QIcon(), f"New class: {shortened(fresh)}"
        if key == OTHER:
            choices[None] = QIcon(), "A class for each value"
        choices.setdefault(likely, (QIcon(), f"New class {likely}"))
        share = survey.pixels[_holds(survey.values, key)].sum() / survey.pixels.sum()
        detail = "" if key == CLASSLESS else f"{share:.1%} of the image" if share >= 0.001 else "Under 0.1%"
        picture = QPixmap() if key == CLASSLESS else _picture(_holds(overview, key))
        offered[key] = list(choices)
        items.append(
            dialogs.ChoiceRow(picture, _title(key, file), detail, [*choices.values()], [*choices].index(likely))
        )
    why = f"{file.path.name} {meaning.doubt}. Choose the classes."
    picks = dialogs.choose_each(
        parent, why if meaning.doubt else f"Choose the class of each value in {file.path.name}.", items
    )
    if picks is None:
        return None
    chosen = {key: targets[pick] for (key, targets), pick in zip(offered.items(), picks, strict=True)}
    return {key: target for key, target in chosen.items() if target is not None}


def _keys(file: LabelFile, meaning: Meaning) -> list[int | str]:
    if file.has_classless:
        return [CLASSLESS]
    values = [value for value in file.survey.values.tolist() if value != NO_DATA]
    if meaning.kind == "objects" or len(values) > MOST_ROWS:
        return [*[value for value in values if value <= 0][-MOST_ROWS:], OTHER]
    return values


def _likely(key: int | str, values: ValueMap, theirs: Mapping[int, str], ours: Mapping[int, str]) -> int | str | None:
    """A name that one of our classes has stands for that class."""
    target = values.get(key, theirs.get(key, max(key, 0)) if isinstance(key, int) else None)
    same = (number for number, name in ours.items() if isinstance(target, str) and name_key(name) == name_key(target))
    return next(same, target)


def _title(key: int | str, file: LabelFile) -> str:
    if isinstance(key, str):
        return f"The {len(file.survey.positive):,} values above 0" if key == OTHER else "Shapes without a class"
    return "Outside the shapes" if file.is_shapes and not key else file.names.get(key) or f"Value {key}"


def _holds(values: Array, key: int | str) -> Flags:
    return values > 0 if key == OTHER else values == (key if isinstance(key, int) else NO_DATA)


def _picture(inside: Flags) -> QPixmap:
    """White on dark, in a dark frame."""
    greys = np.where(np.pad(inside, max(inside.shape) // 40 + 1), np.uint8(255), np.uint8(50))
    image = QImage(greys.data, greys.shape[1], greys.shape[0], greys.shape[1], QImage.Format.Format_Grayscale8)
    smoothly = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
    return QPixmap.fromImage(image.copy().scaled(PICTURE_SIDE, PICTURE_SIDE, *smoothly))
