"""The list of classes, and the actions that add, rename, recolour, hide, merge and delete them."""

from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QMouseEvent, QPalette
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from treebrush.gui import dialogs, theme
from treebrush.gui.event_loop import QUEUED
from treebrush.gui.widgets.controls import action_button, column, described, label, plain_tip, row, swatch, widen_panel
from treebrush.gui.window import Window
from treebrush.project.project import PaintClass

SWATCH, NAME, STATE, EYE = range(4)
ICON_COLUMN_WIDTH = 28
UNPAINTED = "unpainted"


def install(window: Window) -> None:
    session, listing = window.session, ClassList(window)
    add = partial(window.menus.add, "Classes/edit", enabled=lambda: session.image and listing.chosen)
    new = add("Add class", "A", "Add a class", listing.add, icon="add", enabled=lambda: session.image)
    rename = add("Rename", "F2", "Rename the chosen class", listing.rename, icon="rename")
    colour = add("Colour…", "K", "Change the chosen class's colour", listing.recolour, icon="colour")
    tip = "Show or hide the chosen class. It still counts in the result"
    hide = add("Show or hide", "X", tip, lambda: listing.toggle(session.current_class))
    merge = add(
        "Merge into…", "Ctrl+J", "Give the chosen class's strokes to another class", listing.merge, icon="merge",
        enabled=lambda: session.image and len(session.project.classes) > 1,
    )  # fmt: skip
    keys = ("Ctrl+Del", "Ctrl+Backspace")  # a Mac's "delete" key is Backspace
    delete = add("Delete", keys, "Delete the chosen class and its strokes", listing.delete, icon="delete")
    listing.addActions([rename, colour, hide, merge, delete])

    choose = window.menus.submenu("Classes/choose", "Choose")
    for number in range(1, 11):
        window.menus.add(
            choose, f"Class {number}", str(number % 10), "Paint with this class. The next free number adds one",
            partial(listing.choose, number), enabled=lambda: session.image,
        )  # fmt: skip
    window.menus.add("Classes/choose", "Next class", "=", "Choose the class below", partial(listing.step, 1))
    window.menus.add("Classes/choose", "Previous class", "-", "Choose the class above", partial(listing.step, -1))

    buttons = row(action_button(new, with_text=True), None, *map(action_button, (colour, merge, delete)), spacing=0)
    window.left_panel.addLayout(column(label("Classes", "heading"), listing, buttons, spacing=6), 1)
    widen_panel(window.left_panel)  # these buttons are its widest row


class ClassList(QTreeWidget):
    def __init__(self, window: Window) -> None:
        super().__init__()
        self.session = session = window.session
        self._canvas = window.canvas
        described(self, "Classes", "Click a class to paint with it. Double-click its name or colour to change them")
        self.setColumnCount(4)
        self.setHeaderHidden(True)
        self.setRootIsDecorated(False)
        self.ensurePolished()  # or the rows keep a height from before the style sheet
        self.setUniformRowHeights(True)
        self.setIconSize(QSize(20, 20))
        self.setMinimumHeight(100)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)  # like names often differ only at the end
        self.setEditTriggers(QTreeWidget.EditTrigger.NoEditTriggers)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        header = self.header()
        header.setStretchLastSection(False)
        header.setMinimumSectionSize(0)
        header.setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        header.resizeSection(STATE, self.fontMetrics().horizontalAdvance(UNPAINTED) + 14)
        for index in (SWATCH, EYE):
            header.resizeSection(index, ICON_COLUMN_WIDTH)
        self.currentItemChanged.connect(lambda item, before: session.choose_class(self._number(item) if item else 0))
        self.itemDoubleClicked.connect(lambda item, index: self.recolour() if index == SWATCH else self.rename())
        self.itemChanged.connect(self._renamed)
        self.itemDelegate().closeEditor.connect(lambda: window.canvas.setFocus(), QUEUED)
        session.classes_changed.connect(self._show_classes)
        session.class_chosen.connect(self._show_chosen)
        session.project_changed.connect(self._show_unpainted)
        window.canvas.theme_changed.connect(self._show_classes)
        self._show_classes()

    @property
    def chosen(self) -> PaintClass | None:
        return self.session.project.paint_class(self.session.current_class)

    def add(self) -> None:
        project = self.session.project
        self.session.edit(project.with_classes([PaintClass.numbered(project.free_number)]), "add class")
        self.session.choose_class(project.free_number)

    def choose(self, number: int) -> None:
        project = self.session.project
        if project.paint_class(number):
            self.session.choose_class(number)
        elif number == project.free_number:
            self.add()
        else:
            self.session.message.emit(f"There is no class {number}. Press A to add class {project.free_number}")

    def rename(self) -> None:
        if item := self.currentItem():
            self.editItem(item, NAME)

    def recolour(self) -> None:
        if self.chosen and (colour := dialogs.colour(self, self.chosen.colour)):
            self._change(self.chosen, "class colour", colour=colour)

    def toggle(self, number: int) -> None:
        if toggled := self.session.project.paint_class(number):
            self._change(toggled, "hide class" if toggled.visible else "show class", visible=not toggled.visible)

    def merge(self) -> None:
        if chosen := self.chosen:
            others = [each for each in self.session.project.classes if each is not chosen]
            names = [f"{each.number}  {each.name}" for each in others]
            if (index := dialogs.choose(self, f"Merge {chosen.name} into:", names)) is not None:
                self.session.edit(self.session.project.without_class(chosen.number, others[index].number), "merge")
                self.session.choose_class(others[index].number)

    def delete(self) -> None:
        if chosen := self.chosen:
            project = self.session.project
            accepted = any(chosen.number in each.counts for entry in project.images for each in entry.accepted.values())
            self.session.edit(project.without_class(chosen.number), "delete class")
            released = ", and released its accepted pixels" * accepted
            self.session.message.emit(f"Deleted {chosen.name} and its strokes{released}. Undo brings them back.")

    def step(self, by: int) -> None:
        classes = self.session.project.classes
        if self.chosen:
            self.session.choose_class(classes[(classes.index(self.chosen) + by) % len(classes)].number)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """The eye does not choose its class, which could not be painted once hidden."""
        place = event.position().toPoint()
        if (
            event.button() == Qt.MouseButton.LeftButton
            and self.columnAt(place.x()) == EYE
            and (item := self.itemAt(place))
        ):
            self.toggle(self._number(item))
        else:
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.columnAt(round(event.position().x())) != EYE:  # or a slip of the hand would choose it after all
            super().mouseMoveEvent(event)

    def keyboardSearch(self, search: str) -> None:
        """Letters are the tools' keys."""

    def _change(self, changed: PaintClass, step: str, **values: Any) -> None:
        self.session.edit(self.session.project.with_classes([replace(changed, **values)]), step)

    def _renamed(self, item: QTreeWidgetItem, index: int) -> None:
        if renamed := self.session.project.paint_class(self._number(item)):
            self._change(renamed, "rename class", name=" ".join(item.text(NAME).split()) or renamed.name)
            self._show_classes()

    def _number(self, item: QTreeWidgetItem) -> int:
        return item.data(SWATCH, Qt.ItemDataRole.UserRole)

    def _items(self) -> list[QTreeWidgetItem]:
        return [item for index in range(self.topLevelItemCount()) if (item := self.topLevelItem(index))]

    def _show_classes(self) -> None:
        """The rows are reused, since one of them may be in the middle of reporting an edit."""
        classes = self.session.project.classes
        muted = self.palette().brush(QPalette.ColorRole.PlaceholderText)
        with QSignalBlocker(self):
            while self.topLevelItemCount() > len(classes):
                self.takeTopLevelItem(len(classes))
            self.addTopLevelItems([QTreeWidgetItem() for _ in classes[self.topLevelItemCount() :]])
            for item, each in zip(self._items(), classes, strict=True):
                item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
                item.setData(SWATCH, Qt.ItemDataRole.UserRole, each.number)
                item.setIcon(SWATCH, swatch(each.colour, str(each.number)))
                item.setText(NAME, each.name)
                item.setToolTip(NAME, plain_tip(f"{each.name}: click to paint with it, double-click to rename it"))
                item.setForeground(STATE, muted)
                item.setTextAlignment(STATE, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
                item.setIcon(EYE, theme.icon("shown" if each.visible else "hidden"))
                item.setToolTip(EYE, "Show or hide this class")
                item.setData(EYE, Qt.ItemDataRole.AccessibleTextRole, "shown" if each.visible else "hidden")
        self._show_unpainted()
        self._show_chosen()

    def _show_unpainted(self) -> None:
        painted = self.session.project.painted
        with QSignalBlocker(self):
            for item in self._items():
                item.setText(STATE, "" if self._number(item) in painted else UNPAINTED)

    def _show_chosen(self) -> None:
        with QSignalBlocker(self):
            for item in self._items():
                if self._number(item) == self.session.current_class:
                    self.setCurrentItem(item)
        self._canvas.update()  # the brush's ring has the class's colour
