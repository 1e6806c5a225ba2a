"""The review's page on which the user says how the images form groups, and sees them compared."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from PySide6.QtGui import QImage, QPixmap, QShowEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QWidget

from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.plots import Table
from treebrush.formats.tables.group_file import read_groups
from treebrush.gui import dialogs
from treebrush.gui.errors import explain
from treebrush.gui.session import Session
from treebrush.gui.widgets.controls import column, described, holder, label, push_button, row, scrolling
from treebrush.gui.widgets.plain_table import PlainTable
from treebrush.project.batches.describing import FILE, Layout, field_names, path_patterns
from treebrush.project.batches.group_tables import group_plot, readable_groups
from treebrush.project.batches.grouping import Groups
from treebrush.project.batches.review import Review
from treebrush.project.batches.series import TIME
from treebrush.project.entry import ImageEntry
from treebrush.project.study import StudyDesign

PLOT_DPI = 120
TALLEST_TABLE = 12  # rows
NOTHING = Table("", (), ())


@dataclass(frozen=True)
class GroupsShown:
    layout: Layout
    example: str  # what was read of the first image
    notes: str
    plot: QImage
    tables: tuple[Table, ...] = (NOTHING, NOTHING)


class GroupsPage(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.review: Review | None = None
        self._asked: object = None
        self._executor = session.tasks.executor(self._show, lambda error: self.notes.setText(explain(error)))
        tip = "What the parts of the folders' and files' names mean. Any word in braces is a field, and * is anything"
        self.pattern = described(QLineEdit(), "Pattern of names", tip)
        self.pattern.setProperty("role", "field")
        self.pattern.setPlaceholderText("Guessed. Or type one, such as {condition}/{sample}_*.tif")
        self.pattern.editingFinished.connect(self._take_pattern)
        tip = "A CSV with a column of files or wells, and others such as sample and condition"
        self.load = push_button("Load a table…", tip, self._load)
        self.unload = push_button("Remove the table", "Use the names alone", lambda: self._change(table=()))
        self.by = described(QComboBox(), "Group by", "The field whose values are compared")
        self.timed = described(QCheckBox("at each time"), "At each time", "Compare each time or frame on its own")
        self.specimen = described(QComboBox(), "Specimen", "Images with the same value are averaged, and count once")
        self.measure = described(QComboBox(), "Measure", "What the plot and the tables show")
        self.measure.addItems(["Share of the area", "Objects in an image", "Mean diameter"])
        self.by.activated.connect(self._choose_groups)
        self.timed.clicked.connect(self._choose_groups)
        self.specimen.activated.connect(lambda: self._change(specimen=self.specimen.currentData()))
        self.measure.activated.connect(self.refresh)
        for box in (self.by, self.specimen):
            box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.example, self.notes, self.plot = label(role="muted", wrap=True), label(wrap=True), label()
        self.tables = (
            PlainTable("Groups", "Each group's mean over its specimens, with its 95% interval"),
            PlainTable("Tests", "Welch's test on the specimens' means. Holm's p allows for all the pairs"),
        )
        form = QFormLayout()
        form.addRow(label("Names"), row(self.pattern, self.load, self.unload))
        form.addRow(label(), self.example)
        choices = self.by, self.timed, label("   Specimen"), self.specimen, label("   Show"), self.measure
        form.addRow(label("Group by"), row(*choices, None))
        area = scrolling(holder(column(self.notes, self.plot, *self.tables, None)))
        self.setLayout(column(form, area, margin=10))

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def refresh(self) -> None:
        study = self.session.project.study
        if (
            self.review
            and self.isVisible()
            and (wanted := (self.review, study, self.measure.currentIndex())) != self._asked
        ):
            self._asked = wanted
            self.pattern.setText(study.pattern)
            self.unload.setVisible(bool(study.table))
            self._executor.submit(partial(_compare, *wanted))

    def _change(self, **values: Any) -> None:
        project = self.session.project
        self.session.edit(replace(project, study=replace(project.study, **values)), "groups")

    def _take_pattern(self) -> None:
        """One that cannot be read is not stored, since it would stop the project's next batch."""
        try:
            path_patterns(text := self.pattern.text().strip())
        except InputError as error:
            self.example.setText(str(error))
        else:
            self._asked = None
            self._change(pattern=text)
            self.refresh()

    def _choose_groups(self) -> None:
        by = filter(None, (self.by.currentData(), TIME * self.timed.isChecked()))
        self._change(by=tuple(dict.fromkeys(by)))

    def _load(self) -> None:
        if paths := dialogs.files_to_open(self, "Load a table of groups", {"Tables": (".csv", ".tsv", ".txt")}):
            self.session.tasks.run(
                f"Reading {paths[0].name}",
                lambda _: read_groups(paths[0]),
                lambda table: self._change(table=table),
                lambda error: self.notes.setText(explain(error)),
            )

    def _show(self, shown: GroupsShown) -> None:
        layout, names = shown.layout, field_names(shown.layout.images)
        films = any(len(image.frames) > 1 for image in (self.review.images if self.review else ()))
        for box, nothing, chosen, offered in (
            (self.by, "Choose a field", "".join(layout.by[:1]), [*names, *[TIME] * films]),
            (self.specimen, "As the names tell", layout.specimen, [FILE, *names]),
        ):
            box.clear()
            for name in dict.fromkeys(("", *offered, chosen)):
                box.addItem(name or nothing, name)
            box.setCurrentIndex(box.findData(chosen))
        self.timed.setVisible(films or TIME in (*names, *layout.by[1:]))
        self.timed.setChecked(TIME in layout.by[1:])
        self.example.setText(shown.example)
        self.notes.setText(shown.notes)
        self.plot.setPixmap(QPixmap.fromImage(shown.plot))
        for view, table in zip(self.tables, shown.tables, strict=True):
            view.show_table(table)
            view.setVisible(bool(table.rows))
            view.setFixedHeight(view.verticalHeader().defaultSectionSize() * (min(len(table.rows), TALLEST_TABLE) + 2))


def _compare(review: Review, study: StudyDesign, measure: int) -> GroupsShown:
    layout = Layout.of([ImageEntry(image.source, image.options) for image in review.images], study)
    read = ", ".join(f"{name} {value}" for name, value in layout.images[0].fields.items())
    example = f"{review.images[0].label} has {read or 'no fields'}."
    try:
        layout.check()
    except InputError as error:
        return GroupsShown(layout, example, str(error), QImage())
    if not layout.by:
        return GroupsShown(layout, example, "Choose the field to group by.", QImage())
    groups = Groups.of(review, layout, left_out := frozenset(study.left_out))
    plot, notes = group_plot(groups, measure, PLOT_DPI), (*groups.notes, *review.cautions(left_out), *review.losses())
    return GroupsShown(
        layout, example, "\n".join(notes), QImage.fromData(plot or b""), readable_groups(groups, measure)
    )
