"""Imports strokes that were painted elsewhere, and reads any file of labels for the image on screen."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.labels.meaning import Meaning
from treebrush.algorithms.labels.value_map import ValueMap
from treebrush.formats.strokes import STROKE_SUFFIXES, ImportedStrokes, LabelFile, read_labels
from treebrush.gui import dialogs
from treebrush.gui.tasks import Job
from treebrush.gui.widgets.label_values import OVERVIEW_SIDE, ask_for_values
from treebrush.gui.window import Window
from treebrush.project.editing.importing import classes_in_use, strokes_meaning, with_imported
from treebrush.project.entry import ImageEntry
from treebrush.project.project import Project


@dataclass(frozen=True)
class LabelUse:
    """What a file of labels is read for."""

    title: str
    kind: str  # of files
    none: str  # what a pixel without a class is
    meaning: Callable[[Project, ImageEntry, LabelFile], Meaning]
    then: Callable[[Path, ImageEntry, ImportedStrokes], None]


def install(window: Window) -> None:
    session = window.session

    def add(path: Path, entry: ImageEntry, imported: ImportedStrokes) -> None:
        session.edit(with_imported(session.project, entry.id, imported), "import strokes")
        session.message.emit(f"Imported the strokes of {path.name}")

    use = LabelUse("Import strokes", "Strokes", "Unpainted", strokes_meaning, add)
    start, place = partial(open_labels, window, use), partial(window.menus.add, enabled=lambda: session.image)
    tip = "Add strokes from a label image, or from ilastik, Labkit, ImageJ or QuPath"
    place("File/import", "&Import strokes…", "Ctrl+I", tip, start)
    tip = "The same, but you choose the class of each value in the file"
    place("File/import", "Import strokes by value…", "Ctrl+Alt+Shift+I", tip, partial(start, by_value=True))


def open_labels(window: Window, use: LabelUse, by_value: bool = False) -> None:
    """Ask for a file, read it in a job, and ask for its values' classes if they are in doubt."""
    session = window.session
    paths = dialogs.files_to_open(window, use.title, {use.kind: STROKE_SUFFIXES})
    image, entry, project = session.image, session.entry, session.project
    if not (paths and image and entry):
        return
    path, known = paths[0], classes_in_use(project)

    def survey(job: Job) -> tuple[LabelFile, Meaning, Array]:
        file = read_labels(path, image, known)
        return file, use.meaning(project, entry, file), file.overview(OVERVIEW_SIDE)

    def settle(surveyed: tuple[LabelFile, Meaning, Array]) -> None:
        file, meaning, overview = surveyed
        values: ValueMap | None = meaning.values
        # The new classes may be ones that the user has already, and a lone class may be a filled stroke.
        new_classes = any(isinstance(target, str) for target in meaning.values.values())
        if by_value or meaning.doubt or (new_classes and (known or meaning.kind == "binary")):
            values = ask_for_values(window, file, overview, meaning, session.project, use.none)
        if values is not None:
            session.tasks.run(doing, partial(classify, file, values), partial(use.then, path, entry))

    def classify(file: LabelFile, values: ValueMap, job: Job) -> ImportedStrokes:
        file = read_labels(path, image, known, values) if file.has_classless else file
        imported = file.strokes(values, known)
        if not sum(len(strokes.counts) for strokes in imported.planes.values()):
            raise InputError(f"{path} gives no pixel of {image.name} a class. Choose another file.")
        return imported

    doing = f"Reading {path.name}"
    session.tasks.run(doing, survey, settle)
