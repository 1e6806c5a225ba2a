"""The object table. Its cells are made as they come into sight, and sorting only reorders row numbers."""

import math
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelectionModel,
    QModelIndex,
    QPersistentModelIndex,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtWidgets import QAbstractButton, QApplication, QHeaderView, QTableView

from treebrush.algorithms.data.arrays import Array
from treebrush.formats.tables.columns import unit_text
from treebrush.formats.tables.csv_file import pasted_table
from treebrush.gui.widgets.controls import described, plain_tip

Index: TypeAlias = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
Select = QItemSelectionModel.SelectionFlag
ROOT = QModelIndex()
LEAST_HEIGHT = 110
NAMED = {"class_name": "class", "kind_name": "kind"}  # shown instead of these numbers, and sorted by them
TITLES = {
    "class_name": "Class",
    "kind_name": "Type",
    "equivalent_diameter": "Diameter",
    "grain_size_by_count": "G by count",
    "grain_size_by_intercepts": "G by intercepts",
}
PADDING = 16
THIN_SPACE = "\u202f"  # between thousands: in many languages 9,054 is about nine


def number_text(value: float) -> str:
    """Four digits, without an exponent for ordinary sizes."""
    if math.isnan(value):
        return ""
    return f"{value:,.0f}".replace(",", THIN_SPACE) if 1000 <= abs(value) < 1e12 else f"{value + 0.0:.4g}"


def title_of(name: str) -> str:
    words = name.replace("_", " ").replace("percent positive", "% positive")
    first = words.split(" ")[0]
    return TITLES.get(name, words[0].upper() + words[1:] if first.islower() else words)  # a marker may be pH3


def _widest(name: str, values: Array) -> list[str]:
    """Texts that are at least as wide as any of a column's cells, short of a long name."""
    if values.dtype == object:
        return ["Class name" if name in NAMED else "A longer name"]
    sizes = np.abs(values.astype(float))
    if not len(sizes := sizes[(sizes > 0) & np.isfinite(sizes)]):
        return []
    if values.dtype.kind != "f":
        return [f"{sizes.max():.0f}0"]
    sign = -1 if (values < 0).any() else 1
    least, most = (math.floor(math.log10(each)) for each in (sizes.min(), sizes.max()))
    return [number_text(sign * 8.888 * 10.0**power) for power in range(least, most + 1)]


class ObjectModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.columns: Mapping[str, Array] = {}
        self.names: list[str] = []
        self.rows: Array = np.empty(0, int)  # of the object table, in the order shown
        self._unit, self._dimensions = "", 2

    def show(self, columns: Mapping[str, Array], rows: Array, unit: str) -> None:
        self.beginResetModel()
        self.columns, self.rows, self._unit = columns, rows, unit
        self._dimensions = 3 if "volume_fraction" in columns else 2
        self.names = [name for name in columns if name not in NAMED.values()]
        self.endResetModel()

    def order_by(self, name: str, descending: bool) -> None:
        if name in self.columns:
            self.beginResetModel()
            rows = np.sort(self.rows)
            keys = self.columns[NAMED.get(name, name)][rows]
            keys = (np.unique(keys, return_inverse=True)[1] if keys.dtype == object else keys).astype(float)
            self.rows = rows[np.argsort(-keys if descending else keys, kind="stable")]
            self.endResetModel()

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.names)

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if not index.isValid():
            return None
        is_text = self.columns[self.names[index.column()]].dtype == object
        if role == Role.TextAlignmentRole:
            side = Qt.AlignmentFlag.AlignLeft if is_text else Qt.AlignmentFlag.AlignRight
            return side | Qt.AlignmentFlag.AlignVCenter
        if role == Role.ToolTipRole and is_text:  # a long name is cut short
            return plain_tip(self.data(index))
        if role != Role.DisplayRole:
            return None
        value = self.columns[self.names[index.column()]][self.rows[index.row()]]
        if isinstance(value, np.bool_):
            return "yes" if value else "no"
        return number_text(float(value)) if isinstance(value, np.floating) else str(value)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation != Qt.Orientation.Horizontal or role not in (Role.DisplayRole, Role.ToolTipRole):
            return None
        if not 0 <= section < len(self.names):
            return None
        name = self.names[section]
        if role == Role.ToolTipRole:
            return plain_tip(f"Click to sort by {name.replace('_', ' ')}")
        return "#\n" if name == "object" else "\n".join(self.heading(name))

    def heading(self, name: str) -> tuple[str, str]:
        """A column's title and unit."""
        return title_of(name), unit_text(name, self._unit, self._dimensions)


class ObjectTableView(QTableView):
    chosen = Signal(int)  # an object's number; by the user, never by `mark`

    def __init__(self, name: str = "Objects", tip: str = "Click a row to see its object, or a heading to sort") -> None:
        super().__init__()
        self.objects = ObjectModel()
        self._order = "object", False
        self._marked, self._marking, self._choosing = 0, False, False
        self._titles: list[str] = []
        self.setModel(self.objects)
        self.objects.setParent(self)
        described(self, name, f"{tip}. Edit > Copy objects takes the selected rows")
        for corner in self.findChildren(QAbstractButton):
            described(corner, "Corner", "The table's corner")
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.ExtendedSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setMinimumHeight(LEAST_HEIGHT)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setAlternatingRowColors(True)
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 5)
        header = self.horizontalHeader()
        header.setSelectionModel(QItemSelectionModel(self.objects, self))  # with ours, it would look at every row
        header.setSortIndicatorShown(True)
        header.sectionClicked.connect(self._sort)
        self.selectionModel().currentRowChanged.connect(self._row_chosen)
        self.clicked.connect(self._row_chosen)

    def sizeHint(self) -> QSize:
        """A panel with wrapped text goes by its parts' hints, and they overlap if one is below its least height."""
        return QSize(super().sizeHint().width(), LEAST_HEIGHT)

    def show_objects(self, columns: Mapping[str, Array], rows: Array, unit: str) -> None:
        scrolled = self.verticalScrollBar().value()
        self.objects.show(columns, rows, unit)
        self._arrange()
        names = self.objects.names
        titles = [self.objects.headerData(at, Qt.Orientation.Horizontal) for at in range(len(names))]
        for at, (name, title) in enumerate(zip(names, titles, strict=True)):
            texts = (*title.split("\n"), *_widest(name, columns[name]))
            width = max(map(self.fontMetrics().horizontalAdvance, texts)) + PADDING
            self.setColumnWidth(at, max(width, self.columnWidth(at)) if titles == self._titles else width)
        self._titles = titles
        self.verticalScrollBar().setValue(scrolled)

    def mark(self, number: int) -> None:
        self._marked = number
        if self._choosing:  # the click has yet to select its rows, which may be several
            return
        self._marking = True
        if len(found := np.flatnonzero(self.objects.rows == number - 1)):
            if not self.selectionModel().isRowSelected(int(found[0])):
                index = self.objects.index(int(found[0]), max(0, self.columnAt(0)))
                self.selectionModel().setCurrentIndex(index, Select.ClearAndSelect | Select.Rows)
        else:
            self.selectionModel().clear()
        self._marking = False

    def copy_rows(self) -> int:
        """Puts the selected rows on the clipboard, with headings and every digit. Returns how many they are."""
        model, selected = self.objects, np.zeros(len(self.objects.rows), bool)
        for span in self.selectionModel().selection().toList():
            selected[span.top() : span.bottom() + 1] = True
        if len(rows := model.rows[selected]):
            header = [f"{title} ({unit})" if unit else title for title, unit in map(model.heading, model.names)]
            cells = zip(*(model.columns[name][rows] for name in model.names), strict=True)
            QApplication.clipboard().setText(pasted_table(header, cells, self.locale().decimalPoint()))
        return len(rows)

    def keyboardSearch(self, search: str) -> None:
        """Letters are the tools' keys."""

    def _row_chosen(self, index: QModelIndex) -> None:
        if index.isValid() and not self._marking and self.hasFocus():
            self._choosing = True
            self.chosen.emit(int(self.objects.rows[index.row()]) + 1)
            self._choosing = False

    def _sort(self, section: int) -> None:
        name = self.objects.names[section]
        self._order = name, self._order == (name, False)
        self._arrange()

    def _arrange(self) -> None:
        name, descending = self._order
        self.objects.order_by(name, descending)
        order = Qt.SortOrder.DescendingOrder if descending else Qt.SortOrder.AscendingOrder
        self.horizontalHeader().setSortIndicator(
            self.objects.names.index(name) if name in self.objects.names else -1, order
        )
        self.mark(self._marked)
