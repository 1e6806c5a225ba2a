"""The table of a batch's images. Only the overlays in sight are read, one at a time and never during a drag."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QIcon, QImage, QPixmap

from treebrush.algorithms.data.plots import Table
from treebrush.formats.name_patterns import natural_order
from treebrush.formats.pictures.contact_sheet import OverlayThumbnail
from treebrush.gui.session import Session
from treebrush.gui.widgets.controls import plain_tip
from treebrush.gui.widgets.plain_table import Index, PlainTable, Role, TableCells
from treebrush.project.batches.receipts import read
from treebrush.project.batches.review import ImageResult, Review

PICTURE = QSize(120, 88)
KEPT = 300
MOST_CLASSES = 12
OVERLAY, FILE, STATUS, DOUBT = range(4)
WIDEST = 220


@dataclass(frozen=True, eq=False)
class _Pictured:
    """The part of a receipt that is shown."""

    thumbnail: OverlayThumbnail


class ReviewCells(TableCells):
    """Its rows are the images in the order shown, and each cell is worked out when it comes into sight."""

    def __init__(self, status: Callable[[ImageResult], str], overlay: Callable[[ImageResult], object]) -> None:
        super().__init__()
        self._status, self._overlay = status, overlay
        self.images: list[ImageResult] = []
        self._figures: list[tuple[int, int]] = []  # the class and the measure of each column of numbers

    def show_review(self, review: Review) -> None:
        names = dict(list(review.legend.names.items())[:MOST_CLASSES])
        self._figures = [(number, measure) for number in names for measure in range(2)]
        titles = [f"{names[number]}\n{('share', 'objects')[measure]}" for number, measure in self._figures]
        self.images = list(review.images)
        self.show(Table("", ["Overlay", "File", "Status", "Doubt", *titles, "Flags"], [()] * len(self.images)))

    def data(self, index: Index, role: int = Role.DisplayRole) -> object:
        image, column = self.images[index.row()], index.column()
        if role == Role.DecorationRole and column == OVERLAY:
            return self._overlay(image)
        if role == Role.ToolTipRole:
            return plain_tip(" ".join((f"{image.source}.", *image.flags)))
        if role != Role.DisplayRole or column == OVERLAY:
            return None
        value = self._value(image, column)
        if isinstance(value, str):
            return value
        is_count = column > DOUBT and self._figures[column - DOUBT - 1][1]
        return "" if math.isnan(value) else f"{value:,.1f}".removesuffix(".0") if is_count else f"{value:.1%}"

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        def key(image: ImageResult) -> tuple[object, ...]:
            if column in (OVERLAY, DOUBT):
                return image.urgency
            value = self._value(image, column)
            return natural_order(value) if isinstance(value, str) else (-1 if math.isnan(value) else value,)

        self.beginResetModel()
        self.images.sort(key=key, reverse=order == Qt.SortOrder.DescendingOrder)
        self.endResetModel()

    def _value(self, image: ImageResult, column: int) -> str | float:
        if column == STATUS:
            return self._status(image) + "\nflagged" * bool(image.flags and image.mask)
        if column <= DOUBT:
            return image.label if column == FILE else image.doubt
        figures = self._figures[column - DOUBT - 1 :]
        return image.mean(*figures[0]) if figures else " ".join(image.flags)


class ReviewTable(PlainTable):
    overlay_read = Signal()

    def __init__(self, session: Session, status: Callable[[ImageResult], str]) -> None:
        self.rows = ReviewCells(status, self._small_overlay)
        super().__init__("Images", "Each image's result. Click a heading to sort by it", self.rows)
        self.session = session
        self.overlays: dict[ImageResult, tuple[QPixmap, QIcon]] = {}  # whole and small
        self._executor = session.tasks.executor(self._take)
        self.verticalHeader().setDefaultSectionSize(PICTURE.height() + 6)
        self.setIconSize(PICTURE)
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.horizontalHeader().setSortIndicator(DOUBT, Qt.SortOrder.DescendingOrder)
        self.setSortingEnabled(True)
        session.drag_ended.connect(self.viewport().update)

    @property
    def chosen(self) -> list[ImageResult]:
        spans = map((selection := self.selectionModel().selection()).at, range(selection.count()))
        rows = {row for span in spans for row in range(span.top(), span.bottom() + 1)}
        return [self.rows.images[row] for row in sorted(rows)]

    def show_review(self, review: Review) -> None:
        """The order and the chosen image stay, as after a rerun."""
        before, header = [image.label for image in self.chosen[:1]], self.horizontalHeader()
        self._executor.cancel()
        self.overlays.clear()
        self.rows.show_review(review)
        self.rows.sort(min(header.sortIndicatorSection(), self.rows.columnCount() - 1), header.sortIndicatorOrder())
        self.setColumnWidth(OVERLAY, PICTURE.width() + 10)
        for column in range(FILE, self.rows.columnCount() - 1):
            self.setColumnWidth(
                column, min(WIDEST, max(self.sizeHintForColumn(column), header.sectionSizeHint(column)))
            )
        self.setColumnWidth(STATUS, self.fontMetrics().horizontalAdvance("automatic") + 24)
        self.selectRow(next((row for row, image in enumerate(self.rows.images) if image.label in before), 0))

    def _small_overlay(self, image: ImageResult) -> QIcon | None:
        if image in self.overlays:
            return self.overlays[image][1]
        if image.receipt and self._executor.idle and not self.session.dragging:
            self._executor.submit(partial(_read, image, image.receipt))
        return None

    def _take(self, found: tuple[ImageResult, QImage, QImage]) -> None:
        icon = QIcon(small := QPixmap.fromImage(found[2]))
        icon.addPixmap(small, QIcon.Mode.Selected)  # or Qt would tint the classes' colours
        self.overlays[found[0]] = QPixmap.fromImage(found[1]), icon
        if len(self.overlays) > KEPT:
            del self.overlays[next(iter(self.overlays))]
        self.viewport().update()
        self.overlay_read.emit()


def _read(image: ImageResult, receipt: Path) -> tuple[ImageResult, QImage, QImage]:
    """An overlay whose receipt has gone stays empty."""
    found = read(receipt, _Pictured)
    if found is None:
        return image, QImage(), QImage()
    height, width, _ = found.thumbnail.pixels.shape
    whole = QImage(found.thumbnail.pixels.tobytes(), width, height, 3 * width, QImage.Format.Format_RGB888).copy()
    return (
        image,
        whole,
        whole.scaled(PICTURE, Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation),
    )
