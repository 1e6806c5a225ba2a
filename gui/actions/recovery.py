"""Copies unsaved work to the recovery file as it changes, and offers back what a crash left there."""

import sqlite3
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QDateTime, QObject, QStandardPaths, QTimer

from treebrush.gui import dialogs
from treebrush.gui.actions.projects import Work, open_work
from treebrush.gui.widgets.notice import Notice
from treebrush.gui.window import Window
from treebrush.project.storing.recovery import Leftover, Recovery, leftovers

# Counted from a change, not from the last of many, so that a long drag is kept as it goes.
DELAY_MILLISECONDS = 500
RETRY_MILLISECONDS = 5000


def install(window: Window) -> None:
    Autosave(window)


def recovery_folder() -> Path:
    return Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.AppLocalDataLocation), "recovery")


def offer_leftovers(window: Window) -> None:
    autosave = window.findChild(Autosave)
    assert autosave is not None
    folder = recovery_folder()
    autosave.search.submit(lambda: leftovers(folder))


class Autosave(QObject):
    def __init__(self, window: Window) -> None:
        super().__init__(window)
        self.window, self.session = window, window.session
        self.file = Recovery(recovery_folder())
        self.executor, self.search = (
            self.session.tasks.executor(self._written),
            self.session.tasks.executor(self._offer),
        )
        self.timer = QTimer(self, singleShot=True)
        self.timer.timeout.connect(self._write)
        self.notice = Notice(
            {
                "Recover": ("Open the work as it last stood", self._recover),
                "Discard": ("Delete this unsaved work", self._discard),
            }
        )
        window.add_notice(self.notice)
        self._offered: list[Leftover] = []
        self._recovered: tuple[Leftover, ...] = ()  # each is deleted once this window's own file holds its work
        self._failing = False
        self.session.saved_changed.connect(self._schedule)  # which follows every change of the project
        window.document_changed.connect(self._schedule)
        window.closed.connect(self._close)

    def _schedule(self) -> None:
        if not self.timer.isActive():
            self.timer.start(DELAY_MILLISECONDS)

    def _write(self) -> None:
        history, recovered, file = self.session.history, self._recovered, self.file
        document = replace(self.window.document, tuned=not self.session.tuning.pending)
        project, saved = history.project, history.saved

        def write() -> bool | Exception:
            try:
                complete = file.write(project, saved, document)
            except (OSError, sqlite3.Error) as error:
                return error
            for leftover in recovered:
                leftover.discard()
            return complete

        self.executor.submit(write)

    def _written(self, outcome: bool | Exception) -> None:
        failed = isinstance(outcome, Exception)
        if failed and not self._failing:
            self.session.problem.emit(
                f"Your work is not protected against a crash just now, as {self.file.path.parent} cannot be "
                f"written ({outcome}). Save the project often."
            )
        self._failing = failed
        if outcome is not True and not self.timer.isActive():
            self.timer.start(RETRY_MILLISECONDS if failed else DELAY_MILLISECONDS)

    def _close(self) -> None:
        """The user has saved the work or let it go."""
        self.timer.stop()
        self.executor.close()
        self.file.discard()
        for leftover in self._recovered:
            leftover.discard()

    # What earlier windows left

    def _offer(self, found: list[Leftover]) -> None:
        self._offered = found
        if not found:
            self.notice.hide()
            return
        when = QDateTime.fromSecsSinceEpoch(int(found[0].time)).toString("d MMMM 'at' HH:mm")
        more = f" (1 of {len(found)})" if found[1:] else ""
        self.notice.tell(f"Treebrush ended before your work on {found[0].name} was saved. It was kept on {when}{more}.")

    def _recover(self) -> None:
        leftover, lost = self._offered[0], []

        def read() -> Work:
            recovered = leftover.read()
            if recovered.lost:
                lost.append(f"{recovered.lost} images are left out, as {recovered.document.path} cannot be read.")
            return recovered.project, recovered.document

        def opened() -> None:
            self._offer([each for each in self._offered if each != leftover])
            if lost:  # it stays, for another try once that file is back
                self.session.problem.emit(f"{lost[0]} Put it back and start Treebrush again to recover them too.")
            else:
                self._recovered += (leftover,)
            self._write()

        open_work(self.window, leftover.name, read, opened, saved=False)

    def _discard(self) -> None:
        leftover = self._offered[0]  # the offer may move on while the question is open
        question = f"Delete the unsaved work on {leftover.name}? This cannot be undone."
        if dialogs.ask(self.window, question, ["Keep it", "Delete"]) == "Delete":
            leftover.discard()
            self._offer([each for each in self._offered if each != leftover])
