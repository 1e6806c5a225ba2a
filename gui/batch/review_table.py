"""The table of a batch's images. Only the overlays in sight are read, one at a time and never during a drag."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QItemSelectionModel, QSize, Qt, Signal
from PySide6.QtGui import QIcon, QImage, QPixmap

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.plots import Table
from treebrush.formats.pictures.contact_sheet import OverlayThumbnail
from treebrush.gui.batch.listing import DOUBT, FILE, OVERLAY, STATUS, Listing
from treebrush.gui.session import Session
from treebrush.gui.widgets.controls import plain_tip
from treebrush.gui.widgets.plain_table import Index, PlainTable, Role, TableCells
from treebrush.project.batches.receipts import read
from treebrush.project.batches.review import ImageResult

PICTURE = QSize(120, 88)
KEPT = 300
WIDEST, MARGIN = 240, 28
SHOWN_ROLES = frozenset((Role.DisplayRole, Role.DecorationRole, Role.ToolTipRole))


@dataclass(frozen=True, eq=False)
class _Pictured:
    """The part of a receipt that is shown."""

    thumbnail: OverlayThumbnail


class ReviewCells(TableCells):
    """Its rows are the images in the order shown, and each cell is worked out when it comes into sight."""

    def __init__(self, overlay: Callable[[ImageResult], object]) -> None:
        super().__init__()
        self._overlay = overlay
        self.listing: Listing | None = None
        self.order = np.arange(0)  # each row's place in the review
        self.statuses: Mapping[ImageResult, str] = {}  # which may be newer than the batch
        self.status_ranks: Array | None = None

    def show_listing(self, listing: Listing) -> None:
        self.listing, self.order = listing, np.arange(len(listing.review.images))
        self.statuses, self.status_ranks = {}, None
        self.show(Table("", listing.header, [()] * len(self.order)))

    def image(self, row: int) -> ImageResult:
        assert self.listing
        return self.listing.review.images[self.order[row]]

    def data(self, index: Index, role: int = Role.DisplayRole) -> object:
        if role not in SHOWN_ROLES or not self.listing:
            return None
        image, column = self.image(index.row()), index.column()
        if role == Role.ToolTipRole:
            return plain_tip(" ".join((f"{image.source}.", *image.flags)))
        if (role == Role.DecorationRole) != (column == OVERLAY):
            return None
        if column == STATUS:
            return self.statuses.get(image, image.state) + "\nflagged" * bool(image.flags and image.mask)
        return self._overlay(image) if column == OVERLAY else self.listing.text(image, column)

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        if self.listing:
            ranks = self.listing.ranks[min(column, len(self.listing.ranks) - 1)]
            ranks = self.status_ranks if column == STATUS and self.status_ranks is not None else ranks
            ranks = ranks[self.order] * (-1 if order == Qt.SortOrder.DescendingOrder else 1)
            self.beginResetModel()
            self.order = self.order[np.argsort(ranks, kind="stable")]
            self.endResetModel()


class ReviewTable(PlainTable):
    overlay_read = Signal()

    def __init__(self, session: Session) -> None:
        self.rows = ReviewCells(self._small_overlay)
        super().__init__("Images", "Each image's result. Click a heading to sort by it", self.rows)
        self.session = session
        self.overlays: dict[ImageResult, tuple[QPixmap, QIcon]] = {}  # whole and small
        self._executor = session.tasks.executor(self._take)
        self.verticalHeader().setDefaultSectionSize(PICTURE.height() + 6)
        self.setIconSize(PICTURE)
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.horizontalHeader().setSortIndicator(DOUBT, Qt.SortOrder.DescendingOrder)
        self.setSortingEnabled(True)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)  # the names of a series differ at their ends
        session.drag_ended.connect(self.viewport().update)

    @property
    def chosen(self) -> list[ImageResult]:
        spans = map((selection := self.selectionModel().selection()).at, range(selection.count()))
        chosen, images = (
            np.zeros(len(self.rows.order), bool),
            self.rows.listing.review.images if self.rows.listing else (),
        )
        for span in spans:
            chosen[span.top() : span.bottom() + 1] = True
        return [images[at] for at in self.rows.order[chosen].tolist()]

    def show_listing(self, listing: Listing) -> None:
        """The order and the chosen image stay, as after a rerun."""
        before, header = [image.label for image in self.chosen[:1]], self.horizontalHeader()
        self._executor.cancel()
        self.overlays.clear()
        self.rows.show_listing(listing)
        self.rows.sort(header.sortIndicatorSection(), header.sortIndicatorOrder())
        width = self.fontMetrics().horizontalAdvance
        for column, title in enumerate(listing.header[:-1]):
            longest = {FILE: listing.longest_label, STATUS: "automatic"}.get(column, "100.0%")
            self.setColumnWidth(column, min(WIDEST, max(map(width, (longest, *title.split("\n")))) + MARGIN))
        self.setColumnWidth(OVERLAY, PICTURE.width() + 10)
        self.choose(before[0] if before else "")

    def choose(self, label: str) -> None:
        """Select the image with this label, or else the first."""
        places = self.rows.listing.places if self.rows.listing else {}
        self.go_to(int(np.argmax(self.rows.order == places.get(label, -1))))

    def go_to(self, row: int) -> None:
        """Select this row alone, if there is one. `selectRow` would heed the keys of a shortcut that are still down."""
        if (index := self.rows.index(row, 0)).isValid():
            flags = QItemSelectionModel.SelectionFlag
            self.selectionModel().setCurrentIndex(index, flags.ClearAndSelect | flags.Rows)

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
