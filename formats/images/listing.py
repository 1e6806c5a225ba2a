"""The images that a folder holds."""

from pathlib import Path

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.atomic import PathLike
from treebrush.formats.images.opening import is_dicom, is_zarr
from treebrush.formats.images.suffixes import FIRST_SUFFIXES, IMAGE_SUFFIXES, suffix_of
from treebrush.formats.name_patterns import natural_order
from treebrush.formats.reading import reading


def is_folder(path: Path) -> bool:
    """A Zarr is a directory too, but one image."""
    return path.is_dir() and not is_zarr(path)


def list_images(folder: PathLike, old: bool = False) -> list[Path]:
    """The folder's images in natural order (2 before 10), without hidden files. DICOM files need no suffix.

    With `old`, they are those that 0.1.0 saw.
    """
    folder, suffixes = Path(folder), FIRST_SUFFIXES if old else IMAGE_SUFFIXES
    with reading(folder):
        shown = (path for path in folder.iterdir() if path.name[0] != "." and path.name != "DICOMDIR")
        named = (path for path in shown if suffix_of(path) in suffixes or (not old and is_dicom(path)))
        images = (path for path in named if not is_folder(path))
        return sorted(images, key=lambda path: (natural_order(path.stem)[0], path.name))


def images_at(path: Path) -> list[Path]:
    """A folder stands for its images, of which there must be some; anything else stands for itself."""
    found = list_images(path) if is_folder(path) else [path]
    if not found:
        raise InputError(f"{path} holds no images. Name image files, or a folder that holds some.")
    return found
