"""Opens project files: our own, and ilastik's."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSettings

from treebrush.algorithms.data.errors import InputError
from treebrush.gui.actions import recent
from treebrush.gui.actions.opening import start
from treebrush.gui.state.opened import OpenedImage
from treebrush.gui.tasks import Job, LatestOnlyExecutor
from treebrush.gui.window import Window
from treebrush.project.entry import ImageEntry
from treebrush.project.project import Project
from treebrush.project.storing import links
from treebrush.project.storing.from_ilastik import project_from_ilastik
from treebrush.project.storing.project_file import PROJECT_SUFFIX, Document, read_document

Work = tuple[Project, Document]

SHOWN_KEY = "shown"
SHOWN_KEPT = 200


def install(window: Window) -> None:
    window.openers[PROJECT_SUFFIX] = partial(_open_project, window)
    window.openers[".ilp"] = partial(_open_ilastik, window)
    session = window.session
    writer: LatestOnlyExecutor[None] = session.tasks.executor(lambda _: None)  # settings wait for the disk
    session.image_changed.connect(lambda: writer.submit(partial(_remember_shown, session.project, session.entry)))


def _last_shown() -> list[str]:
    """For each recent project, the id of the image that was on screen. Ids are unique, and outlive a move."""
    return list(QSettings().value(SHOWN_KEY, [], list) or ())  # type: ignore[call-overload]


def _remember_shown(project: Project, entry: ImageEntry | None) -> None:
    before = _last_shown()
    if entry and before[:1] != [entry.id]:
        own = {each.id for each in project.images}
        QSettings().setValue(SHOWN_KEY, [entry.id, *(each for each in before if each not in own)][:SHOWN_KEPT])


def open_work(
    window: Window, name: str, read: Callable[[], Work], then: Callable[[], object], *, saved: bool = True
) -> None:
    """`read` runs in a job. The present work stays until that has succeeded and the user has agreed."""
    shown = set(_last_shown())

    def work(job: Job) -> tuple[Project, Document, OpenedImage | None]:
        project, document = read()
        return project, document, _first_to_show(project, shown)

    def ask(found: tuple[Project, Document, OpenedImage | None]) -> None:
        project, document, opened = found
        before = window.document.on_disk

        def begin() -> None:
            if saved and document.path == window.document.path and window.document.on_disk != before:
                open_work(window, name, read, then)  # the user has just saved into the file that was read
                return
            start(window, project, opened, document, saved=saved)
            if document.news:
                window.banner.tell(document.news)
            then()

        window.when_work_is_safe(begin)

    window.session.tasks.run(f"Opening {name}", work, ask)


def _first_to_show(project: Project, shown: set[str]) -> OpenedImage | None:
    """The image last shown, or else a painted one. If it cannot be read, the project opens all the same."""
    entries = sorted(project.images, key=lambda entry: (entry.id not in shown, not entry.strokes))
    if entry := next((each for each in entries if links.exists(each.path)), None):
        with suppress(InputError):
            return OpenedImage.read(entry)
    return None


def _open_project(window: Window, path: Path) -> None:
    path = links.in_full(path)
    open_work(window, path.name, lambda: read_document(path), lambda: recent.remember(window, path))


def _open_ilastik(window: Window, path: Path) -> None:
    """It has no file of ours yet, so saving asks for a name and never touches ilastik's."""
    news = f"Opened the images, strokes and classes of {path.name}. Batch applies them to other images and stacks"
    tell = partial(window.session.message.emit, news)
    open_work(window, path.name, lambda: (project_from_ilastik(path), Document(tuned=False)), tell)
