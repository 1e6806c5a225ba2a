"""Saves the project, off the GUI thread. Painting goes on meanwhile."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QLockFile

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.atomic import NAME_TAIL
from treebrush.gui import dialogs
from treebrush.gui.actions import recent
from treebrush.gui.actions.opening import SAMPLE_IMAGES, work_folder
from treebrush.gui.tasks import Job
from treebrush.gui.window import Window
from treebrush.project.editing.history import History
from treebrush.project.project import Project, plan_of
from treebrush.project.storing.project_file import PROJECT_SUFFIX, ChangedOnDisk, Document, write_document

Then = Callable[[], object]
STILL_HERE = "Your work is still here, and File > Save project as can keep it elsewhere."


def install(window: Window) -> None:
    saver, session = Saver(window), window.session
    add = partial(window.menus.add, "File/save", enabled=lambda: session.project.images or window.document.path)
    tip = "Save the classes, strokes and settings, with links to the images"
    save = add("&Save project", "Ctrl+S", tip, saver.save, icon="save")
    window.add_to_toolbar(save, before=window.menus.actions["Undo"])
    add("Save project &as…", "Ctrl+Shift+S", "Save the project under another name", saver.save_as)
    tip = "Save copies of the images inside the project, so that the one file can be sent or archived"
    embed = add("Keep images inside the project", "Ctrl+Alt+S", tip, saver.set_embedding, checked=False)
    window.document_changed.connect(lambda: embed.setChecked(window.document.embed))
    window.save_work = saver.save


class Saver:
    def __init__(self, window: Window) -> None:
        self.window, self.session = window, window.session
        self._job: Job | None = None
        self._saved_history: History | None = None  # of the work that was last saved here
        self._waiting: Then | None = None  # a save that was asked for during another
        self.session.tuning.ended.connect(lambda: window.session.tasks.post(self._add_tuned_settings))

    def save(self, then: Then | None = None) -> None:
        """`then` follows once the work is on disk."""
        if self._job in self.session.tasks.running:
            self._waiting = partial(self.save, then)
        elif path := self.window.document.path:
            self._write(path, then)
        else:
            self.save_as(then)

    def save_as(self, then: Then | None = None) -> None:
        images = self.session.project.images
        source = self.window.document.path or (images[0].path if images else Path("project"))
        if folder := work_folder(self.window):
            dialogs.remember_folder(folder)
        name = source.parent.name if images[1:] and not self.window.document.path else source.stem
        kinds = {"Treebrush project": (PROJECT_SUFFIX,)}
        if path := dialogs.file_to_save(self.window, "Save project", (name or source.stem) + PROJECT_SUFFIX, kinds):
            self._write(path, then)

    def set_embedding(self, embed: bool) -> None:
        self.window.set_document(replace(self.window.document, embed=embed))
        self.save()

    def _add_tuned_settings(self) -> None:
        """A save never waits for tuning. If nothing else has changed when that ends, its settings follow."""
        history, document = self.session.history, self.window.document
        saved, now = history.saved, history.project
        only_tuned = saved and plan_of(saved) == plan_of(now) and replace(saved, settings=now.settings) == now
        settled = document.tuned or self.session.tuning.pending or self._waiting  # a waiting save takes them along
        if self._saved_history is history and not settled and only_tuned:
            self.save()

    def _write(self, path: Path, then: Then | None, overwrite: bool = False) -> None:
        window, session = self.window, self.session
        if self._job in session.tasks.running:  # tuning has ended, and saved its settings, while a dialog was open
            self._waiting = partial(self._write, path, then, overwrite)
            return
        self._waiting = None  # what waited for a save that was cancelled is not wanted any more
        history, project = session.history, session.project
        document = replace(window.document, on_disk=None) if overwrite else window.document
        document = replace(document, tuned=not session.tuning.pending)
        # A sample's image lies in the installation, which the next update or computer will not have.
        document = replace(document, embed=document.embed or _only_samples(project))

        def written(saved: Document) -> None:
            recent.remember(window, path)
            waiting, self._waiting = self._waiting, None
            if session.history is not history:  # other work was opened meanwhile
                return
            now = window.document
            embed = now.embed if waiting else saved.embed
            window.set_document(replace(saved, embed=embed, seen={**saved.seen, **now.seen}))
            session.mark_saved(project)
            self._saved_history = history
            window.banner.hide()  # it may tell of an earlier try
            session.message.emit(f"Saved {path}")
            if waiting:
                waiting()
            if then:
                self.save(then) if history.unsaved else then()
            elif not waiting:
                self._add_tuned_settings()

        def failed(error: Exception) -> None:
            waiting, self._waiting = self._waiting, None
            if waiting and not then and session.history is history:  # it may have another place, or fails in its turn
                waiting()
                return
            if not isinstance(error, ChangedOnDisk) or session.history is not history:
                hint = isinstance(error, InputError) and session.history is history
                session.report(InputError(f"{error} {STILL_HERE}") if hint else error)
                return
            answer = dialogs.ask(window, f"{error} Replacing it would lose those changes.", ["Save as…", "Replace"])
            if answer == "Replace":
                self._write(path, then, overwrite=True)
            elif answer:
                self.save_as(then)

        label, work = f"Saving {path.name}", lambda job: _write_alone(project, document, path)
        self._job = session.tasks.run(label, work, written, failed, writes=True)


def _only_samples(project: Project) -> bool:
    return bool(project.images) and all(entry.path in SAMPLE_IMAGES for entry in project.images)


def _write_alone(project: Project, document: Document, path: Path) -> Document:
    """Without the lock, two windows that save at the same instant could both find the file unchanged."""
    target = path.resolve()
    lock = QLockFile(str(target.with_name(f".{target.name[-NAME_TAIL:]}.lock")))
    # Where no lock can be made at all, writing the project fails too, and says why.
    if not lock.tryLock(0) and lock.error() == QLockFile.LockError.LockFailedError:
        raise InputError(f"Another window is saving {path.name} just now. Save again in a moment.")
    try:
        return write_document(project, document, path)
    finally:
        lock.unlock()
