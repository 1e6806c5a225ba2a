"""Image files as thumbnails, and a folder of references with one sub-folder a label."""

from collections.abc import Sequence
from pathlib import Path

from treebrush.algorithms.compute.threads import parallel_map, spans
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.matching.thumbnails import Thumbnail
from treebrush.algorithms.studies.examples import LONGEST_SIDE, LabelledImages
from treebrush.cli.progress import progress
from treebrush.formats.images import is_folder, list_images, read_image
from treebrush.formats.images.raster import Pages
from treebrush.project.images.thinning import thumbnail_of

FILES_PER_STEP = 32
ARCHIVE_LITTER = "__MACOSX"


def labelled_files(folder: Path) -> tuple[list[Path], list[str]]:
    """The images and their labels. An image beside the sub-folders is labelled with its own name."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Name a folder that holds one sub-folder of images for each label.")
    found = [(path, path.stem) for path in list_images(folder)]
    for label in sorted(folder.iterdir()):
        if is_folder(label) and not label.name.startswith(".") and label.name != ARCHIVE_LITTER:
            found += [(path, label.name) for path in list_images(label)]
    if not found:
        raise InputError(f"{folder} holds no images. Give it one sub-folder of images for each label.")
    return [path for path, _ in found], [label for _, label in found]


def read_examples(folder: Path) -> LabelledImages:
    files, labels = labelled_files(folder)
    return LabelledImages([read_image(path).overview(LONGEST_SIDE) for path in progress(files, "reading")], labels)


def read_thumbnails(
    paths: Sequence[Path], label: str, pages: Pages | None = None, dataset: str | None = None
) -> list[Thumbnail]:
    def read(path: Path) -> Thumbnail:
        return thumbnail_of(read_image(path, pages, dataset))

    steps = progress(spans(len(paths), FILES_PER_STEP), label)
    return [small for start, stop in steps for small in parallel_map(read, paths[start:stop])]
