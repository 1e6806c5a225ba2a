"""The batch dialog: its form, then the progress, and the files that need a look."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QSignalBlocker, Qt, QTimer, QUrl
from PySide6.QtGui import QDesktopServices, QHideEvent
from PySide6.QtWidgets import QDialog, QProgressBar, QTreeWidgetItem, QWidget

from treebrush.gui import dialogs
from treebrush.gui.batch.form import BatchForm
from treebrush.gui.batch.notes import FileNotes
from treebrush.gui.batch.run import BatchOrder, BatchRun, BatchState
from treebrush.gui.session import Session
from treebrush.gui.widgets.controls import column, described, label, push_button, row
from treebrush.project.batches.file_names import REPORT
from treebrush.project.storing.links import Fingerprint

if TYPE_CHECKING:
    from treebrush.gui.batch.review import ReviewDialog

WIDTH = 760
PROGRESS_STEPS = 1000
INTRODUCTION = (
    "Writes a mask for each image, a report, and tables of area fractions, objects and sizes for a spreadsheet."
)


class BatchDialog(QDialog):
    """It is not modal, and closing it leaves the batch running."""

    def __init__(self, session: Session, seen: Callable[[], Mapping[Path, Fingerprint]], parent: QWidget) -> None:
        """`seen` gives the project's images as they were when painted on."""
        super().__init__(parent)
        self.session, self._seen = session, seen
        self.run: BatchRun | None = None
        self.reviewer: ReviewDialog | None = None
        self._window = parent
        self._other_work = False  # the form is cleared once no batch runs
        self._unseen = False  # it was closed over a running batch
        self._datasets: dict[Path, str] = {}  # the user's answers about files that hold several images
        self.setWindowTitle("Batch")
        self.form = BatchForm(session)
        self.progress = described(QProgressBar(textVisible=False), "Progress", "How far the batch has come")
        self.status, self.summary = label(wrap=True), label(wrap=True)
        self.summary.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.notes = FileNotes()
        self.notes.itemDoubleClicked.connect(self._show_image)
        buttons = (
            push_button("Review", "Go through every image, the most doubtful first, and compare groups", self.review),
            push_button("Report", "Open the page with the overlays, tables and methods", lambda: self._open(REPORT)),
            push_button("Contact sheet", "Check every overlay at a glance", lambda: self._open(None)),
            push_button("Fractions", "Open each image's area fractions", lambda: self._open("classes.csv")),
            push_button("Sizes", "Open the size histogram's table", lambda: self._open("sizes.csv")),
            push_button("Show folder", "Open the folder of the results", lambda: self._open("")),
            push_button("Close", "A running batch goes on, and the status bar shows it", self.hide),
            push_button("Cancel", "Stop. The finished masks are kept", self._cancel),
            push_button("Start", "Masks that this model has already made in that folder are kept", self._start),
        )
        self.buttons = {button.text(): button for button in buttons}
        actions = row(*buttons[:6], None, *buttons[6:])
        self._layout = column(
            self.form, self.progress, self.status, self.summary, self.notes, None, actions, margin=14, spacing=10
        )
        self._layout.setStretchFactor(self.notes, 1)
        self.setLayout(self._layout)
        self.buttons["Start"].setDefault(True)
        self.setMinimumWidth(WIDTH)
        self.resize(WIDTH, 0)
        self.form.changed.connect(self._follow_form)
        self.form.chosen.connect(self._start_afresh)
        session.project_changed.connect(lambda: self._refresh() if self.isVisible() else None)
        session.tasks.changed.connect(lambda: self._refresh() if self.run else None)

    @property
    def running(self) -> bool:
        return bool(self.run and self.run.running)

    def present(self, model: Path | None) -> None:
        if not self.running and (model or not self._unseen):
            self.form.use(model)
        self._unseen = False
        self._refresh()
        (self.buttons["Start"] if self.form.order else self.form.buttons["Folder"]).setFocus()
        self.show()
        self.raise_()
        self.activateWindow()

    @property
    def reviewable(self) -> bool:
        finished = self.run and self.run.state.listing and self.run.history is self.session.history
        return bool(finished or (self.reviewer and self.reviewer.run))

    def review(self) -> None:
        reviewer = self._made_reviewer()
        self.hide()
        reviewer.show()
        reviewer.raise_()
        reviewer.activateWindow()

    def _made_reviewer(self) -> "ReviewDialog":
        from treebrush.gui.batch.review import ReviewDialog  # which the batch has imported by now

        self.reviewer = self.reviewer or ReviewDialog(self.session, self._rerun, self._window)
        self._tell_reviewer()
        return self.reviewer

    def _tell_reviewer(self) -> None:
        run, reviewer = self.run, self.reviewer
        if run and reviewer and run.history is self.session.history:
            reviewer.show_run(run)

    def _rerun(self) -> None:
        if self.reviewer and self.reviewer.run and not self.running:
            self._start(self.reviewer.run.order)

    def forget(self) -> None:
        """Other work has been opened, whose results must not replace the last one's."""
        self._other_work = True
        if self.reviewer:
            self.reviewer.run = None
            self.reviewer.hide()
        if not self.running:
            self._start_afresh()

    def hideEvent(self, event: QHideEvent) -> None:
        self._unseen = self.running
        super().hideEvent(event)

    def _follow_form(self) -> None:
        """An error goes once the user changes what it was about."""
        if self.run and self.run.error and self.run.order != self.form.order:
            self._drop_run()
        self._refresh()

    def _start_afresh(self) -> None:
        """The last run's results would pass for those of what the form now shows."""
        self._drop_run()
        self._datasets, self._unseen = {}, False
        self._refresh()
        self._layout.activate()  # or the last run's least height would hold
        self.resize(self.width(), self._layout.totalHeightForWidth(self.width()))

    def _start(self, order: BatchOrder | None = None) -> None:
        if order := order or self.form.order:
            self._drop_run()
            self.run = BatchRun(self.session, order, self._datasets, self._seen())
            self.run.changed.connect(self._follow_run)
            self._refresh()

    def _follow_run(self) -> None:
        self._refresh()
        if self.run and self.run.error and not self.isVisible():  # or a batch that ended in silence would pass for done
            self.session.problem.emit(f"The batch has stopped. {self.run.error}")
        elif self.run and self.run.state.complete:
            if self.run.state.listing:  # ahead, since making and showing it at once would stall the window
                QTimer.singleShot(0, self, self._made_reviewer)
            self._ask_for_dataset()

    def _ask_for_dataset(self) -> None:
        """One answer serves all the files that offer it. The batch then runs again, and keeps what it has made."""
        run = self.run
        doubts = {each.source: each.doubt for each in (run.state.outcomes if run else ()) if each.doubt}
        if not (run and doubts and self.isVisible() and run.order == self.form.order):
            return
        first = next(iter(doubts.values()))
        index = dialogs.choose(self, f"{first.question} Segment this one, in every file that has it:", first.choices)
        if index is not None and run is self.run:
            name = first.choices[index]
            self._datasets |= {path: name for path, doubt in doubts.items() if name in doubt.choices}
            self._start()

    def _drop_run(self) -> None:
        self.run = None
        self.notes.forget()

    def _cancel(self) -> None:
        if self.run:
            self.run.job.cancel()
            self._refresh()

    def _open(self, name: str | None) -> None:
        """A file of the results; None is the contact sheet."""
        path = self.run and (self.run.state.sheet if name is None else self.run.order.folder / name)
        if path and not QDesktopServices.openUrl(QUrl.fromLocalFile(path)):
            dialogs.tell(self, f"No program here offers to open {path}.")

    def _show_image(self, item: QTreeWidgetItem) -> None:
        path = self.notes.path_of(item)
        if entry := next((each for each in self.session.project.images if each.path == path), None):
            self.session.show_image(entry.id)
            self.hide()

    def _refresh(self) -> None:
        run, running, buttons = self.run, self.running, self.buttons
        if not running:
            if self._other_work:
                self._other_work = False
                with QSignalBlocker(self.form):  # a batch that outlived its work still shows how it ended
                    self.form.clear()
            self.form.refresh()
        order = self.form.order
        self.form.setEnabled(not running)
        state = run.state if run else BatchState()
        stopped = run and not (running or state.complete or run.error) and run.order == order
        buttons["Start"].setText("Resume" if stopped else "Start")
        buttons["Start"].setEnabled(bool(order) and not running)
        buttons["Cancel"].setVisible(running)
        buttons["Start"].setVisible(not running)
        for name in ("Review", "Report", "Contact sheet", "Fractions", "Sizes"):
            buttons[name].setVisible(bool(state.sheet))
        buttons["Review"].setEnabled(self.reviewable)
        buttons["Show folder"].setVisible(any(outcome.mask for outcome in state.outcomes))
        self.progress.setVisible(running or bool(state.total))
        self.progress.setMaximum(0 if running and not state.total else PROGRESS_STEPS)
        self.progress.setValue(round(PROGRESS_STEPS * state.done / state.total) if state.total else 0)
        self.status.setText(run.description if run else INTRODUCTION)
        self.summary.setText("\n".join(filter(None, (state.summary, *state.remarks))))
        self.summary.setVisible(bool(self.summary.text()))
        if run:
            self.notes.show_outcomes(state.outcomes)
        self.notes.setVisible(self.notes.topLevelItemCount() > 0)
        self._make_room()
        self._tell_reviewer()

    def _make_room(self) -> None:
        """Qt lets no wrapped text enlarge a window, nor keeps one on the screen as it grows."""
        self.form.setMinimumHeight(self.form.sizeHint().height())  # given less, a form squeezes its wrapped rows
        needed, before = self._layout.totalHeightForWidth(self.width()), self.height()
        room, frame = self.screen().availableGeometry(), self.frameGeometry()
        self.setMinimumHeight(self._layout.totalMinimumHeightForWidth(self.width()))  # or the user could cut text off
        if needed > before:
            self.resize(self.width(), needed)
            if self.isVisible() and (beyond := frame.bottom() + needed - before - room.bottom()) > 0:
                self.move(frame.left(), max(room.top(), frame.top() - beyond))
