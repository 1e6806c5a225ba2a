"""Training and applying from Python, as the commands do it.

model = train_model(["a.tif", "b.tif"], ["a.strokes.png", "b.strokes.png"])
write_model("steel.tbmodel", model)
outcomes = apply_model("steel.tbmodel", ["images"], "masks")
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from treebrush.algorithms.data.arrays import Labels
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.labels.value_map import ValueMap
from treebrush.algorithms.segmenter import checked_image
from treebrush.algorithms.tuning.plan import DEFAULT_PLAN, Plan
from treebrush.formats.atomic import PathLike
from treebrush.formats.image import AmbiguousImage, Image
from treebrush.formats.model_file import SavedModel, is_model_file, read_model, write_model
from treebrush.project.batches.applying import Application, Options
from treebrush.project.batches.batch import Batch
from treebrush.project.batches.own_images import ProjectWork
from treebrush.project.batches.processing import Outcome
from treebrush.project.editing.from_strokes import painted_project
from treebrush.project.entry import ImageEntry
from treebrush.project.images.conversion import Outline
from treebrush.project.images.sources import as_in_project, entries_for, left_out_of, with_sub_folders
from treebrush.project.project import Project, plan_of
from treebrush.project.results.finishing import finished_stack
from treebrush.project.storing.reopening import ImageChanged, Tell, reopen
from treebrush.project.study import NO_STUDY, StudyDesign
from treebrush.project.workbench import Workbench, tuned

__all__ = ["Options", "Outcome", "apply_model", "load_model", "predict", "read_model", "train_model", "write_model"]


def train_model(
    images: Sequence[PathLike], strokes: Sequence[PathLike], tune: bool = True, values: ValueMap | str | None = None
) -> SavedModel:
    """From image files and one file of strokes for each. `values` is as for `read_strokes`."""
    workbench, entries = Workbench(), [ImageEntry(Path(image)) for image in images]
    project = painted_project(entries, list(map(Path, strokes)), workbench.image, values)
    return workbench.model(_tuned(workbench, project, DEFAULT_PLAN if tune else None))


def load_model(path: PathLike, tell: Tell = lambda news: None) -> SavedModel:
    """From a model file, or trained from a project file with the settings that the window would end with."""
    return load_with_work(path, tell)[0]


def load_with_work(path: PathLike, tell: Tell = lambda news: None) -> tuple[SavedModel, ProjectWork | None]:
    """The model and, if the file is a project, its work."""
    if is_model_file(path):
        return read_model(path), None
    try:
        project, untuned = reopen(Path(path), tell)
    except ImageChanged:
        raise
    except InputError as error:
        raise InputError(f"{path} is no model, and cannot be read as a project: {error}") from error
    try:
        workbench = Workbench()
        project = _tuned(workbench, project, plan_of(project) if untuned else None)
        return workbench.model(project), ProjectWork(project, workbench)
    except AmbiguousImage as error:  # only the project can hold the answer for one of its images
        raise InputError(f"{path}: {error.question} Open the project, and show that image.") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _tuned(workbench: Workbench, project: Project, plan: Plan | None) -> Project:
    return tuned(project, plan, workbench.tuning(project, plan)) if plan else project


def apply_model(
    model: SavedModel | PathLike,
    inputs: Sequence[PathLike],
    folder: PathLike,
    options: Options | None = None,
    scheduler: str | None = None,
    study: StudyDesign = NO_STUDY,
    pattern: str | None = None,
) -> list[Outcome]:
    """Runs a batch on image files and folders of them. `Batch` does the same step by step.

    What `study` says overrules a project's own groups, and adds to the images that it leaves out.
    `pattern` says which files are one image, as `--pattern` does.
    """
    (saved, work), name = ((model, None), "") if isinstance(model, SavedModel) else (load_with_work(model), str(model))
    paths = with_sub_folders(list(map(Path, inputs)))
    project = work.project if work else Project()
    found = entries_for(paths, {"pattern": pattern} if pattern else {}, False, project.images, saved.traits.channels)
    entries, whole = as_in_project(found, project.images), project.study.overruled_by(study)
    batch = Batch(saved, entries, folder, options, name, left_out_of(paths, entries), work=work, study=whole)
    batch.check_study(study)
    for _ in batch.steps(scheduler):
        pass
    return batch.outcomes


def predict(
    model: SavedModel, image: Image | ArrayLike, match_brightness: bool = False, exclusion: bool | None = None
) -> Labels:
    """The mask of an (H, W) or (H, W, C) array, or of an `Image`, whose stack axes it keeps.

    The last two arguments are those of `Options`.
    """
    if not isinstance(image, Image):
        pixels = checked_image(image)
        image = Image.from_array(pixels, is_rgb=True if model.traits.rgb and pixels.shape[2] == 3 else None)
    options = Options(match_brightness=match_brightness, exclusion=exclusion)
    application = Application(model, ImageEntry(Path(image.name)), Outline.of(image), options, image)
    mask = np.zeros((image.planes, *image.shape), np.min_scalar_type(int(model.model.classes[-1])))
    for piece in application.pieces():
        mask[piece.plane][piece.region.slices] = piece.mask
    mask = finished_stack(mask, application.finish, image) if application.finish.cleans else mask
    return mask.reshape(*image.stack_shape, *image.shape)
