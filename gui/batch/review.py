"""The review of a finished batch: the user opens, accepts or leaves out images, and reruns what has changed."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices, QPixmap, QShowEvent
from PySide6.QtWidgets import QDialog, QTabWidget, QWidget

from treebrush.algorithms.data.arrays import Array
from treebrush.formats.tables.reports import LEFT_OUT
from treebrush.gui import dialogs
from treebrush.gui.batch.groups_page import GroupsPage
from treebrush.gui.batch.listing import ranks_of
from treebrush.gui.batch.review_table import ReviewTable
from treebrush.gui.batch.run import BatchRun
from treebrush.gui.errors import explain
from treebrush.gui.session import Session
from treebrush.gui.widgets.controls import column, holder, label, push_button, row
from treebrush.project.batches.file_names import REPORT
from treebrush.project.batches.review import ACCEPTED, FAILED, ImageResult
from treebrush.project.batches.standing import Standing, by_place, has_changed, place_of
from treebrush.project.editing.accepting import Acceptance, read_results, with_accepted
from treebrush.project.entry import ImageEntry
from treebrush.project.project import Project
from treebrush.project.results.masking import Masks

OVERLAY_SIDE = 280


class ReviewDialog(QDialog):
    """It is not modal, so the user can correct an image in the window beside it."""

    def __init__(self, session: Session, rerun: Callable[[], None], parent: QWidget) -> None:
        super().__init__(parent)
        self.session = session
        self.run: BatchRun | None = None  # the one whose results are shown
        self._latest: BatchRun | None = None  # that one, or its rerun
        self._asked: tuple[object, object] = None, None
        self._outlook = self._notice = ""
        self._executor = session.tasks.executor(self._take)
        self.setWindowTitle("Review")
        self.table, self.groups = ReviewTable(session), GroupsPage(session)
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
        self._latest = run
        if run is not self.run and run.state.listing:
            self._executor.cancel()
            self.run, self._outlook, self.groups.review = run, "", run.state.listing.review
            self.table.show_listing(run.state.listing)
        self.refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()
        self.table.setFocus()

    def refresh(self) -> None:
        run, project = self.run, self.session.project
        if self.session.dragging or not (self.isVisible() and run and run.state.listing and run.state.project):
            return
        if self._asked[0] is not run or self._asked[1] is not project:
            self._asked, self._notice, order = (run, project), "", run.order
            given = run.state.listing.review, run.state.project, project, not order.model, not order.inputs
            self._executor.submit(lambda: _ranked(Standing.of(*given)))
        self._show_state()
        self.groups.refresh()

    def _take(self, found: tuple[Standing, Array]) -> None:
        standing, self.table.rows.status_ranks = found
        self.table.rows.statuses, self._outlook = standing.statuses, standing.rerun
        self.table.viewport().update()
        self._show_state()

    def _show_state(self) -> None:
        if self.run and self._latest:
            rerun = self._latest.description if self._latest is not self.run else ""
            usual = self._outlook or f"Up to date in {self.run.order.folder}"
            self.state.setText(self._notice or rerun or usual)
            self.buttons["Rerun"].setEnabled(not self._latest.running)
            self._show_chosen()

    def _tell(self, notice: str) -> None:
        """It stays until the work changes."""
        self._notice = notice
        self._show_state()

    def _entries_for(self, images: Sequence[ImageResult]) -> list[ImageEntry]:
        """Return the project's entries, or ones that are read and measured as the batch did it."""
        known, size = by_place(self.session.project), self.run.order.pixel_size if self.run else None
        return [known.get(place_of(each)) or ImageEntry(each.source, each.options, size) for each in images]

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
        ready = self.run and not self.run.order.model and self.buttons["Rerun"].isEnabled()
        self.buttons["Accept"].setEnabled(bool(made and ready))
        self.buttons["Leave out"].setEnabled(bool(made))
        self.buttons["Leave out"].setText("Count again" if self._all_left_out(made) else "Leave out")

    def _all_left_out(self, images: Sequence[ImageResult]) -> bool:
        left_out = frozenset(self.session.project.study.left_out)
        return bool(images) and all(each.status(left_out) == LEFT_OUT for each in images)

    def _open(self) -> None:
        for entry in self._entries_for(self.table.chosen[:1]):
            self.session.edit(self.session.project.with_images([entry]), "add images")
            self.session.show_image(entry.id)
            self.session.message.emit(f"Opened {entry.name}. Ctrl+Alt+R goes back to the review")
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
        chosen = [each for each in self.table.chosen if each.mask and self.table.rows.statuses.get(each) != ACCEPTED]
        judged = (self.run and self.run.state.project) or Project()
        then, entries = by_place(judged), self._entries_for(chosen)
        for image, entry in zip(chosen, entries, strict=True):
            if has_changed(then.get(place_of(image)), entry):
                self._tell(f"{image.label} has changed since this batch. Rerun, or accept it in the window.")
                return
        masks = [(entry, each.mask) for entry, each in zip(entries, chosen, strict=True) if each.mask]
        if not self.table.chosen[1:]:
            self.table.go_to(self.table.currentIndex().row() + 1)

        def store(found: list[dict[int, Acceptance]]) -> None:
            project, entries = session.project, []
            numbers = {number for planes in found for each in planes.values() for number in each.labels.counts}
            if session.history is not history or not numbers <= project.names.keys():
                self._tell("The classes have changed since this batch. Rerun it first.")
                return
            for (before, _), planes in zip(masks, found, strict=True):
                entry = project.image(before.id) or before
                for plane, new in planes.items():
                    entry = with_accepted(entry, plane, new)
                entries.append(entry)
            session.edit(project.with_images(entries), "accept")

        def fail(error: Exception) -> None:
            self._tell(explain(error))

        if masks:
            fetched = Masks(session.workbench)
            session.tasks.run("Accepting", lambda job: read_results(fetched, judged, masks, job.progress), store, fail)

    def _open_report(self) -> None:
        if self.run and not QDesktopServices.openUrl(QUrl.fromLocalFile(path := self.run.order.folder / REPORT)):
            dialogs.tell(self, f"No program here offers to open {path}.")


def _ranked(standing: Standing) -> tuple[Standing, Array]:
    return standing, ranks_of(list(standing.statuses.values()))
