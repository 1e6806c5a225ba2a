"""A project's file for use without the window: one of ours, or ilastik's."""

from collections.abc import Callable, Mapping
from pathlib import Path

from treebrush.algorithms.data.errors import InputError
from treebrush.project.project import Project
from treebrush.project.storing.from_ilastik import project_from_ilastik
from treebrush.project.storing.links import Fingerprint, inspect
from treebrush.project.storing.project_file import read_document

ILASTIK_SUFFIX = ".ilp"
Tell = Callable[[str], object]  # passes on a sentence that the user should read


class ImageChanged(InputError):
    """An image is no longer the file that was painted on."""


def check_unchanged(project: Project, seen: Mapping[Path, Fingerprint]) -> None:
    """Refuses to go on with strokes that may lie on another picture."""
    marked = dict.fromkeys(entry.path for entry in project.images if entry.marked and entry.path in seen)
    for path in inspect(marked, seen, project.images).changed:
        raise ImageChanged(
            f"{path} has changed since it was painted on. Put the original back, or check in the window that the "
            'strokes still fit and press "Use as it is".'
        )


def reopen(path: Path, tell: Tell = lambda news: None) -> tuple[Project, bool]:
    """The project, and whether the window would tune it on opening, since it was saved before tuning had ended."""
    if path.suffix.lower() == ILASTIK_SUFFIX:
        return project_from_ilastik(path), True
    project, document = read_document(path)
    check_unchanged(project, document.seen)
    if document.news:
        tell(document.news)
    return project, project.auto_tune and not document.tuned and len(project.painted) > 1
