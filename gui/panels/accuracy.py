"""Checks the accuracy: the user classifies random points with the mask hidden, and gets the tables."""

import secrets
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtCore import Qt
from PySide6.QtGui import QHideEvent, QKeyEvent
from PySide6.QtWidgets import QDialog, QGridLayout, QPushButton, QStackedWidget, QWidget

from treebrush.algorithms.data.arrays import Labels
from treebrush.algorithms.inference.points import UNANSWERED, UNCLEAR, PointSample, draw_points
from treebrush.formats.legend import Legend
from treebrush.formats.tables.csv_file import write_table
from treebrush.gui import dialogs
from treebrush.gui.actions.exporting import choose_target, inputs
from treebrush.gui.errors import explain
from treebrush.gui.requests import Snapshot
from treebrush.gui.tasks import Job
from treebrush.gui.widgets.controls import column, holder, label, plain_menu_text, push_button, row, swatch
from treebrush.gui.widgets.plain_table import PlainTable
from treebrush.gui.widgets.point_view import PointView, Surroundings, surroundings
from treebrush.gui.window import Window
from treebrush.gui.words import shortened
from treebrush.project.results.masking import Masks

if TYPE_CHECKING:
    from treebrush.algorithms.inference.accuracy import Accuracy

Found = TypeVar("Found")
CLOSE_REACH, WIDE_REACH = 24, 169  # in pixels
WIDTH = 1000
BUTTONS_ACROSS = 4
INTRODUCTION = (
    "Random points, classified with the mask hidden, give each class's accuracy, and its "
    "share of the area corrected for the errors. They never train the model, and still serve after more painting."
)


def install(window: Window) -> None:
    session = window.session

    def check() -> None:
        if now := session.snapshot:
            AccuracyDialog(window, now).open()

    tip = "Classify random points, or use the truth mask, to learn how right this image's result is"
    action = window.menus.add(
        "Analyse/truth", "Check the accuracy…", "Ctrl+K", tip, check, icon="shown",
        enabled=lambda: session.results.request,
    )  # fmt: skip
    action.setIconText("Check")
    window.add_to_toolbar(action, with_text=True)


class AccuracyDialog(QDialog):
    """It is modal, so nothing but its own answers changes the work while it is open."""

    def __init__(self, window: Window, now: Snapshot) -> None:
        super().__init__(window)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(f"Accuracy of {now.entry.name}")
        self._window, self.session, self._now = window, window.session, now
        self.accuracies: tuple[Accuracy, ...] = ()
        self._legend = Legend(now.project.names, now.project.colours)
        self._gesture = object()  # all the answers are one step to undo
        self._job: Job | None = None
        self._asked: int | None = None  # the index of the point in sight
        self._reader = self.session.tasks.executor(self._show_point, self._fail)
        self.buttons: dict[str, QPushButton] = {}
        self.note, self.count = label(INTRODUCTION, wrap=True), label(role="heading")
        self.views = PointView("Close up", CLOSE_REACH), PointView("Surroundings", WIDE_REACH)
        tip = "Each row is a class of the mask: what it truly was, then the shares and accuracies"
        self.tables = [(label(role="heading", wrap=True), PlainTable("Accuracy", tip)) for _ in range(2)]
        self.pages = QStackedWidget()
        for page in (self._results_page(), self._asking_page()):
            self.pages.addWidget(page)
        self.setLayout(column(self.pages, margin=14))
        self.resize(min(WIDTH, window.width()), self.sizeHint().height())
        self._judge()
        if not (now.entry.points or now.entry.truth):
            self._draw()

    @property
    def sample(self) -> PointSample | None:
        entry = self.session.project.image(self._now.entry.id)
        return entry.points if entry else None

    def _button(self, text: str, tip: str, slot: Callable[[], object]) -> QPushButton:
        button = self.buttons[text] = push_button(plain_menu_text(text), tip, slot)
        return button

    def _results_page(self) -> QWidget:
        actions = row(
            self._button("Classify points", "Go on with the points that have no answer yet", self._classify),
            self._button("New points", "Drop these points and their answers, and draw others", self._draw_again),
            None,
            self._button("Export…", "Save the table, for a spreadsheet", self._export),
            self._button("Close", "The points and their answers are saved with the project", self.reject),
        )
        self.buttons["Classify points"].setDefault(True)
        return holder(column(self.note, *(each for pair in self.tables for each in pair), None, actions))

    def _asking_page(self) -> QWidget:
        classes = QGridLayout()
        for at, each in enumerate(self._now.project.classes):
            button = push_button(
                plain_menu_text(shortened(each.name, 24)), each.name, partial(self.answer, each.number)
            )
            button.setIcon(swatch(each.colour, str(each.number)))
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            classes.addWidget(button, *divmod(at, BUTTONS_ACROSS))
        others = (
            self._button("Back (Backspace)", "Take back the last answer", self._back),
            self._button("Cannot tell (Space)", "Leave this point out", partial(self.answer, UNCLEAR)),
            self._button("Show the result", "Stop here. You can go on later", self._judge),
        )
        for button in others:
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        introduction = label(INTRODUCTION, "muted", wrap=True)
        return holder(
            column(self.count, introduction, row(None, *self.views, None), classes, row(*others[:2], None, others[2]))
        )

    # The points

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = event.key()
        if self.pages.currentIndex() == 0 or key == Qt.Key.Key_Escape:
            super().keyPressEvent(event)
        elif event.isAutoRepeat():  # a held key would answer points that nobody saw
            return
        elif key == Qt.Key.Key_Backspace:
            self._back()
        elif key == Qt.Key.Key_Space:
            self.answer(UNCLEAR)
        elif Qt.Key.Key_0 <= key <= Qt.Key.Key_9 and (number := key - Qt.Key.Key_0 or 10) in self._legend.names:
            self.answer(number)

    def answer(self, number: int) -> None:
        if self.sample and self._asked is not None:
            self._store(self.sample.answered(self._asked, number))

    def _back(self) -> None:
        if (sample := self.sample) and sample.next_open:
            self._store(sample.answered(sample.next_open - 1, UNANSWERED))

    def _classify(self) -> None:
        self._ask() if self.sample else self._draw()

    def _draw_again(self) -> None:
        if dialogs.ask(self, "Drop these points and your answers?", ["Keep them", "Replace"]) == "Replace":
            self._draw()

    def _draw(self) -> None:
        from treebrush.project.results.checking import measured_part

        entry = self._now.entry
        self._with_mask(lambda mask: draw_points(measured_part(mask, entry), seed=secrets.randbits(32)), self._store)

    def _store(self, sample: PointSample) -> None:
        if entry := self.session.project.image(self._now.entry.id):
            project = self.session.project.with_images([replace(entry, points=sample)])
            self.session.edit(project, "classifying points", self._gesture)
            self._ask()

    def _ask(self) -> None:
        sample, self._asked = self.sample, None
        if not sample or (index := sample.next_open) is None:
            self._judge()
            return
        self._window.canvas.hide_overlays(True)
        self.pages.setCurrentIndex(1)
        self.setFocus()
        self.count.setText(f"Point {index + 1} of {len(sample.points)}: what is at the cross? Press its number.")
        point, reaches = sample.points[index], [view.reach for view in self.views]
        read = partial(surroundings, self._now.image, self.session.looks, (point.plane, point.row, point.column))
        self._reader.cancel()
        self._reader.submit(lambda: (index, list(map(read, reaches))))

    def _show_point(self, found: tuple[int, list[Surroundings]]) -> None:
        self._asked = found[0]
        for view, shown in zip(self.views, found[1], strict=True):
            view.show_point(shown)

    # The result

    def _judge(self) -> None:
        from treebrush.project.results.checking import accuracies

        self._reader.cancel()
        self._asked, entry = None, replace(self._now.entry, points=self.sample)
        self._window.canvas.hide_overlays(False)
        self.pages.setCurrentIndex(0)
        self._show_tables(())
        if entry.points or entry.truth:
            self._with_mask(lambda mask: accuracies(mask, entry), self._show_tables)

    def _show_tables(self, found: tuple["Accuracy", ...]) -> None:
        from treebrush.formats.tables.accuracy_tables import accuracy_sentence, readable_accuracy

        self.accuracies, sample = found, self.sample
        for at, (heading, table) in enumerate(self.tables):
            for widget in (heading, table):
                widget.setVisible(at < len(found))
            if at < len(found):
                heading.setText(accuracy_sentence(found[at]))
                table.show_table(readable_accuracy(found[at], self._legend))
        left = sum(point.answer == UNANSWERED for point in sample.points) if sample else 0
        self.note.setText(f"{left} points have no answer yet." if left else "" if sample else INTRODUCTION)
        self.note.setVisible(bool(self.note.text()))
        shown = {"Classify points": left or not sample, "New points": sample, "Export…": found}
        for name, wanted in shown.items():
            self.buttons[name].setVisible(bool(wanted))

    def _export(self) -> None:
        from treebrush.formats.tables.accuracy_tables import accuracy_table

        if path := choose_target(self._window, "accuracy", {"CSV": (".csv",)}):
            table = accuracy_table([(self._now.entry.name, each) for each in self.accuracies], self._legend)
            protect, done = inputs(self._window), partial(self.session.message.emit, f"Exported {path}")
            write = partial(write_table, path, table.header, table.rows, protect)
            self.session.tasks.run(f"Exporting {path.name}", lambda _: write(), lambda _: done(), writes=True)

    def _with_mask(self, work: Callable[[Labels], Found], then: Callable[[Found], object]) -> None:
        session, entry = self.session, self._now.entry
        pending, known = session.pending_project, session.known_masks

        def run(job: Job) -> tuple[Found, Masks]:
            masks = known(job)
            return work(masks.whole(pending.tuned(), entry)), masks

        def take(outcome: tuple[Found, Masks]) -> None:
            session.analysis.gathered = outcome[1].gathered
            then(outcome[0])

        self._stop()
        self.note.setText("Getting the whole mask…")
        self.note.show()
        self._job = session.tasks.run(f"Segmenting {entry.name}", run, take, self._fail)

    def _fail(self, error: Exception) -> None:
        self.pages.setCurrentIndex(0)
        self.note.setText(explain(error))
        self.note.show()

    def _stop(self) -> None:
        self._reader.cancel()
        if self._job:
            self._job.cancel()

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():  # as when the window is only minimised
            self._stop()
            self._reader.close()
            self._window.canvas.hide_overlays(False)
        super().hideEvent(event)
