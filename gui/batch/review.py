"""The review of a finished batch: the user opens, accepts or leaves out images, and reruns what has changed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices, QPixmap, QShowEvent
from PySide6.QtWidgets import QDialog, QTabWidget, QWidget

from treebrush.algorithms.data.strokes import Strokes
from treebrush.formats.tables.reports import LEFT_OUT
from treebrush.gui import dialogs
from treebrush.gui.batch.groups_page import GroupsPage
from treebrush.gui.batch.review_table import ReviewTable
from treebrush.gui.batch.run import BatchRun
from treebrush.gui.errors import explain
from treebrush.gui.session import Session
from treebrush.gui.widgets.controls import column, holder, label, push_button, row
from treebrush.project.batches.file_names import REPORT
from treebrush.project.batches.review import ACCEPTED, FAILED, ImageResult
from treebrush.project.editing.accepting import read_results, with_accepted
from treebrush.project.project import ImageEntry, Project

OVERLAY_SIDE = 280
CHANGED = "changed"  # since the batch
Place = tuple[Path, str | None]  # a file, and which of its images


class ReviewDialog(QDialog):
    """It is not modal, so the user can correct an image in the window beside it."""

    def __init__(self, session: Session, rerun: Callable[[], None], parent: QWidget) -> None:
        super().__init__(parent)
        self.session = session
        self.run: BatchRun | None = None  # the one whose results are shown
        self.running = self.failure = ""  # what a rerun says of itself
        self._then = Project()  # as that run took it
        self._entries: dict[Place, ImageEntry] = {}
        self._entries_then: dict[Place, ImageEntry] = {}
        self._accepted: dict[str, Mapping[int, Strokes]] = {}  # whole results that were accepted here, by id
        self._left_out: frozenset[str] = frozenset()
        self.setWindowTitle("Review")
        self.table, self.groups = ReviewTable(session, self.status_of), GroupsPage(session)
        self.overlay, self.name, self.flags = label(), label(role="heading", wrap=True), label(wrap=True)
        self.overlay.setFixedSize(OVERLAY_SIDE, OVERLAY_SIDE)
        self.overlay.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.state = label(wrap=True)
        buttons = (
            push_button("Open", "Show it in the window, to correct it there (Enter)", self._open),
            push_button("Accept", "Keep this result for good, and learn from it (Y)", self._accept),
            push_button("Leave out", "Count it in no summary, or count it again (Del)", self._leave_out),
            push_button("Report", "Open the page with the overlays, tables, plots and methods", self._open_report),
            push_button("Rerun", "Bring the folder up to date. Masks that cannot have changed are kept", rerun),
            push_button("Close", "Ctrl+Alt+R brings it back", self.hide),
        )
        self.buttons = {button.text(): button for button in buttons}
        for name, key in (("Accept", "Y"), ("Leave out", "Del")):
            action = self.table.addAction(name, key, self.buttons[name].click)
            action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        side = holder(column(self.overlay, self.name, row(*buttons[:3]), self.flags, None))
        side.setFixedWidth(OVERLAY_SIDE)
        self.tabs = QTabWidget()
        self.tabs.setAccessibleName("Pages")
        self.tabs.addTab(holder(row(self.table, side, margin=10, spacing=10)), "Images")
        self.tabs.addTab(self.groups, "Groups")
        footer = row(self.state, *buttons[3:])
        footer.setStretch(0, 1)
        self.setLayout(column(self.tabs, footer, margin=10))
        self.resize(parent.size() * 0.94)
        self.table.activated.connect(self._open)
        self.table.selectionModel().selectionChanged.connect(self._show_chosen)
        self.table.rows.modelReset.connect(self._show_chosen)
        self.table.overlay_read.connect(self._show_chosen)
        session.project_changed.connect(self.refresh)
        session.drag_ended.connect(self.refresh)

    def show_run(self, run: BatchRun) -> None:
        if run is not self.run and run.state.review and run.state.project:
            self.run, self._then, self.groups.review = run, run.state.project, run.state.review
            self._entries_then, self._accepted = _by_place(self._then), {}
            self.table.show_review(run.state.review)
        self.refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()
        self.table.setFocus()

    def refresh(self) -> None:
        project = self.session.project
        if self.session.dragging or not (self.isVisible() and self.run):
            return
        self._entries = _by_place(project)
        self._left_out = frozenset(project.study.left_out)
        stale = "The work has changed since this batch. Rerun to bring its masks, tables and report up to date."
        usual = stale if project != self._then else f"Up to date in {self.run.order.folder}"
        self.state.setText(self.running or self.failure or usual)
        self.buttons["Rerun"].setEnabled(not self.running)
        self.table.viewport().update()
        self.groups.refresh()
        self._show_chosen()

    def status_of(self, image: ImageResult) -> str:
        """Return the image's status, which may be newer than the batch."""
        status = image.status(self._left_out)
        if status in (FAILED, LEFT_OUT) or not self._has_changed(image):
            return status
        entry = self._entries.get(_place(image))
        return ACCEPTED if entry and entry.accepted and entry.accepted == self._accepted.get(entry.id) else CHANGED

    def _has_changed(self, image: ImageResult) -> bool:
        now, then = (entries.get(_place(image)) for entries in (self._entries, self._entries_then))
        return now is not then and (now.paint if now else {}) != (then.paint if then else {})

    def _entry_for(self, image: ImageResult) -> ImageEntry:
        """Return the project's entry, or one that is read and measured as the batch did it."""
        size = self.run.order.pixel_size if self.run else None
        return self._entries.get(_place(image)) or ImageEntry(image.source, image.options, size)

    def _show_chosen(self) -> None:
        chosen = self.table.chosen
        whole = self.table.overlays.get(chosen[0], (QPixmap(),))[0] if chosen else QPixmap()
        smooth = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
        self.overlay.setPixmap(whole if whole.isNull() else whole.scaled(self.overlay.size(), *smooth))
        self.name.setText(f"{len(chosen):,} images" if chosen[1:] else "".join(each.label for each in chosen))
        self.flags.setText("\n".join(chosen[0].flags) if len(chosen) == 1 else "")
        made = [each for each in chosen if each.state != FAILED]
        self.buttons["Open"].setEnabled(bool(chosen))
        # A saved model's classes need not be the project's.
        self.buttons["Accept"].setEnabled(bool(made and self.run and not self.run.order.model and not self.running))
        self.buttons["Leave out"].setEnabled(bool(made))
        self.buttons["Leave out"].setText("Count again" if self._all_left_out(made) else "Leave out")

    def _all_left_out(self, images: Sequence[ImageResult]) -> bool:
        return bool(images) and all(each.status(self._left_out) == LEFT_OUT for each in images)

    def _open(self) -> None:
        for image in self.table.chosen[:1]:
            entry = self._entry_for(image)
            self.session.edit(self.session.project.with_images([entry]), "add images")
            self.session.show_image(entry.id)
            self.session.message.emit(f"Opened {image.label}. Ctrl+Alt+R goes back to the review")
            self.hide()

    def _leave_out(self) -> None:
        project, chosen = self.session.project, [each for each in self.table.chosen if each.state != FAILED]
        names = {name for each in chosen for name in each.names}
        rest = tuple(name for name in project.study.left_out if name not in names)
        added = () if self._all_left_out(chosen) else tuple(each.key for each in chosen)
        self.session.edit(replace(project, study=replace(project.study, left_out=rest + added)), "leaving out")

    def _accept(self) -> None:
        """The batch's own masks are accepted, since those are what the user has judged."""
        session, history = self.session, self.session.history
        chosen = [each for each in self.table.chosen if self.status_of(each) != ACCEPTED]
        if changed := next(filter(self._has_changed, chosen), None):
            self.state.setText(f"{changed.label} has changed since this batch. Rerun, or accept it in the window.")
            return
        masks = [(self._entry_for(each), each.mask) for each in chosen if each.mask]

        def store(found: list[dict[int, Strokes]]) -> None:
            project, entries = session.project, []
            numbers = {number for planes in found for labels in planes.values() for number in labels.counts}
            if session.history is not history or not numbers <= project.names.keys():
                self.state.setText("The classes have changed since this batch. Rerun it first.")
                return
            for (before, _), planes in zip(masks, found, strict=True):
                entry = project.image(before.id) or before
                for plane, labels in planes.items():
                    entry = with_accepted(entry, plane, labels)
                self._accepted[entry.id] = entry.accepted
                entries.append(entry)
            session.edit(project.with_images(entries), "accept")

        def fail(error: Exception) -> None:
            self.state.setText(explain(error))

        session.tasks.run("Accepting", lambda _: read_results([path for _, path in masks]), store, fail)

    def _open_report(self) -> None:
        if self.run and not QDesktopServices.openUrl(QUrl.fromLocalFile(path := self.run.order.folder / REPORT)):
            dialogs.tell(self, f"No program here offers to open {path}.")


def _place(image: ImageResult) -> Place:
    return image.source, image.options.get("dataset")


def _by_place(project: Project) -> dict[Place, ImageEntry]:
    return {(each.path, each.options.get("dataset")): each for each in project.images}
