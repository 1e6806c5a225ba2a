"""A batch's inputs: one job for each image, and the check that its folder spoils none of them."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.images import is_folder
from treebrush.formats.model_file import SavedModel
from treebrush.project.entry import ImageEntry
from treebrush.project.images.grouping import scenes_of
from treebrush.project.images.names import distinct_names
from treebrush.project.storing.links import exists


@dataclass(frozen=True)
class BatchJob:
    number: int
    entry: ImageEntry
    label: str  # its name in the tables
    stem: str = ""  # of its files


def jobs_for(entries: Sequence[ImageEntry], saved: SavedModel) -> list[BatchJob]:
    """Gives one job for each image, however often it is named. A file may hold several."""
    entries = [scene for entry in entries for scene in scenes_of(entry)]
    images = {(Path(os.path.abspath(each.path)), each.options.get("dataset")): each for each in entries}  # noqa: PTH100 (links keep their names)
    uses = Counter(path for path, _ in images)
    named = {path: replace(each, path=path).named_path for (path, _), each in images.items()}
    labels = dict(zip(named, distinct_names(list(named.values())), strict=True))
    # Unnamed pages are grey as slices and never as channels, so only one reading can fit the model.
    pages = "slices" if saved.traits.grey else "channels"
    return [
        BatchJob(
            number,
            replace(entry, path=path, options={"unnamed_pages": pages, **entry.options}, strokes={}, truth={}),
            f"{labels[path]} ({dataset})" if dataset and uses[path] > 1 else labels[path],
        )
        for number, ((path, dataset), entry) in enumerate(images.items())
    ]


def file_of(job: BatchJob, path: Path) -> tuple[str, str]:
    return os.path.realpath(path), job.entry.options.get("dataset", "")


def check_paths(folder: Path, sources: Sequence[Path]) -> None:
    if not sources:
        raise InputError("There are no images to segment. Name image files, or a folder that holds some.")
    if not any(map(exists, sources)):  # as on an unplugged drive
        raise InputError(f"{sources[0]} does not exist. Check the name and the folder.")
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Choose a folder for the results.")
    for source in sources:
        with suppress(OSError, RuntimeError):  # a broken input is reported in its turn
            # A folder of slices is read without its sub-folders, but a Zarr is all that lies in it.
            if folder.resolve().is_relative_to(source.resolve()) and not is_folder(source):
                raise InputError(f"{folder} lies inside the input {source}. Choose another folder.")
            # By identity, since macOS finds a folder in any case and does not resolve it to its own.
            if any(map(folder.samefile, (source.parent, source.resolve().parent, source))):
                raise InputError(f"{folder} holds the input {source.name}, which a mask might replace. Choose another.")
