"""Shows a `Table` that the user reads and does not change."""

from PySide6.QtCore import QAbstractTableModel, QItemSelectionModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtWidgets import QTableView

from treebrush.algorithms.data.plots import Table
from treebrush.formats.tables.page import readable
from treebrush.gui.widgets.controls import described

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
MEASURED_ROWS = 30  # for the columns' widths
COLUMN_GAP = 14


class TableCells(QAbstractTableModel):
    table = Table("", (), ())

    def show(self, table: Table) -> None:
        self.beginResetModel()
        self.table = table
        self.endResetModel()

    def rowCount(self, parent: Index | None = None) -> int:
        return 0 if parent and parent.isValid() else len(self.table.rows)

    def columnCount(self, parent: Index | None = None) -> int:
        return 0 if parent and parent.isValid() else len(self.table.header)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> object:
        wanted = role == Role.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self.table.header[section] if wanted and section < len(self.table.header) else None

    def data(self, index: Index, role: int = Role.DisplayRole) -> object:
        return readable(self.table.rows[index.row()][index.column()]) if role == Role.DisplayRole else None


class PlainTable(QTableView):
    def __init__(self, name: str, tip: str, cells: TableCells | None = None) -> None:
        super().__init__()
        described(self, name, tip)
        self.cells = cells or TableCells()
        self.cells.setParent(self)
        self.setModel(self.cells)
        self.setShowGrid(False)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        # With the rows' own, it would ask about every row to paint a heading.
        self.horizontalHeader().setSelectionModel(QItemSelectionModel(self.cells, self))
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setStretchLastSection(True)
        self.horizontalHeader().setResizeContentsPrecision(MEASURED_ROWS)

    def sizeHintForColumn(self, column: int) -> int:
        return super().sizeHintForColumn(column) + COLUMN_GAP

    def show_table(self, table: Table) -> None:
        self.cells.show(table)
        self.resizeColumnsToContents()
