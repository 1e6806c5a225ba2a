"""The strip of a project's images. Only the thumbnails in sight are read, one at a time and never during a drag."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, QPoint, QRect, QSize, Qt, QTimer
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QWheelEvent
from PySide6.QtWidgets import QFrame, QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from treebrush.algorithms.data.errors import InputError
from treebrush.gui import theme
from treebrush.gui.errors import explain
from treebrush.gui.session import Session
from treebrush.gui.widgets.controls import described, plain_tip
from treebrush.gui.widgets.previews import preview
from treebrush.project.entry import ImageEntry
from treebrush.project.images.sources import open_source

PICTURE = QSize(88, 58)
PADDING = 4
KEPT = 600
MOST_DOTS = 8
TICK_SIDE = 15
CHANGED, CHANGED_COLOUR = "changed", "#ffc933"
Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
Thumbnail = QImage | str  # or why there is none


class Entries(QAbstractListModel):
    def __init__(self, strip: "Strip") -> None:
        super().__init__(strip)
        self.strip = strip
        self.entries: tuple[ImageEntry, ...] = ()

    def rowCount(self, parent: Index | None = None) -> int:
        return 0 if parent and parent.isValid() else len(self.entries)

    def data(self, index: Index, role: int = Role.DisplayRole) -> object:
        if not index.isValid():
            return None
        if role == Role.ToolTipRole:
            entry = self.entries[index.row()]
            thumbnail = self.strip.thumbnails.get(_key(entry))
            marks = ", painted" * bool(entry.strokes) + ", with an accepted area" * bool(entry.accepted)
            state = f"{entry.path.parent / entry.name}{marks}"
            if share := self.strip.session.drift.shares.get(entry.id):
                state += f". About {share:.0%} of its result has changed since you last saw it"
            return plain_tip(thumbnail if isinstance(thumbnail, str) else state)
        return self.entries[index.row()].name if role == Role.DisplayRole else None


class Cell(QStyledItemDelegate):
    def __init__(self, strip: "Strip") -> None:
        super().__init__(strip)
        self.strip = strip

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        strip, colours, cell = self.strip, theme.current(), option.rect.adjusted(1, 1, -1, -1)
        cell.setHeight(strip.gridSize().height() - 2)
        entry = strip.entries.entries[index.row()]
        painter.save()
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        if (shown := entry is strip.session.entry) or option.state & QStyle.StateFlag.State_Selected:
            painter.setPen(QColor(colours.accent if shown else colours.chosen))
            painter.setBrush(QColor(colours.chosen))
            painter.drawRoundedRect(cell, 5, 5)
        frame, thumbnail = QRect(cell.topLeft() + QPoint(PADDING, PADDING), PICTURE), strip.thumbnail(entry)
        painter.fillRect(frame, QColor(colours.canvas))
        if isinstance(thumbnail, QImage):
            place = QRect(QPoint(), thumbnail.size().scaled(PICTURE, Qt.AspectRatioMode.KeepAspectRatio))
            place.moveCenter(frame.center())
            painter.drawImage(place, thumbnail)
        painter.setPen(QColor(colours.muted))
        if isinstance(thumbnail, str):
            painter.drawText(frame, Qt.AlignmentFlag.AlignCenter, "No preview")
        painter.setPen(QColor(colours.text))
        name = painter.fontMetrics().elidedText(strip.title(entry), Qt.TextElideMode.ElideMiddle, PICTURE.width())
        painter.drawText(cell, Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignBottom, name)
        painter.setPen(QPen(QColor("white"), 1.2))
        for at, number in enumerate(_classes_on(entry)[:MOST_DOTS]):
            painter.setBrush(QColor(strip.session.project.colours[number]))
            painter.drawEllipse(frame.bottomLeft() + QPoint(8 + 10 * at, -7), 4, 4)
        if badge := strip.badges.get(entry.id):
            plate = QRect(frame.topLeft(), painter.fontMetrics().size(0, badge) + QSize(2 * PADDING, 0))
            painter.fillRect(plate, QColor(colours.accent))
            painter.setPen(QColor(colours.on_accent))
            painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, badge)
        if entry.accepted:
            corner = QRect(frame.bottomRight() - QPoint(TICK_SIDE, TICK_SIDE), QSize(TICK_SIDE, TICK_SIDE))
            painter.fillRect(corner, QColor(theme.LIGHT.accent))
            theme.icon("tick").paint(painter, corner.adjusted(1, 1, -1, -1))
        if entry.id in strip.session.drift.shares:
            plate = QRect(QPoint(), painter.fontMetrics().size(0, CHANGED) + QSize(2 * PADDING, 0))
            plate.moveTopRight(frame.topRight())
            painter.fillRect(plate, QColor(CHANGED_COLOUR))
            painter.setPen(QColor("black"))
            painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, CHANGED)
        painter.restore()

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return self.strip.gridSize()


class Strip(QListView):
    """A dot marks each class that is painted on an image, and a tick an accepted area."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.thumbnails: dict[object, Thumbnail] = {}  # the least recently drawn first
        self.order: dict[str, int] = {}  # the places of the images that come first, by id
        self.badges: Mapping[str, str] = {}
        self._folders: Counter[str] = Counter()  # how many hold a file of each name
        self.entries = Entries(self)
        described(self, "Images", "The project's images. Strokes on any of them train one model")
        font = self.font()
        font.setPointSizeF(0.88 * font.pointSizeF())
        self.setFont(font)
        self.setFlow(QListView.Flow.LeftToRight)
        self.setGridSize(PICTURE + QSize(2 * PADDING + 2, PADDING + self.fontMetrics().height() + 4))
        self.setUniformItemSizes(True)
        self.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.setHorizontalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.viewport().setAutoFillBackground(False)
        self.setFixedHeight(self.gridSize().height() + self.horizontalScrollBar().sizeHint().height())
        self.setModel(self.entries)
        self.setItemDelegate(Cell(self))
        self._executor = session.tasks.executor(self._take)
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._read_next)
        self._following = False
        self.selectionModel().currentChanged.connect(self._chosen)
        session.project_changed.connect(self._follow_project)
        session.classes_changed.connect(self.viewport().update)
        session.drift.changed.connect(self.viewport().update)
        session.image_changed.connect(self._follow_image)
        session.drag_ended.connect(self._read_next)

    @property
    def selected(self) -> list[ImageEntry]:
        return [self.entries.entries[index.row()] for index in self.selectedIndexes()]

    @property
    def shown_row(self) -> int | None:
        """That of the image on screen. The current row is another while that one is read, or if it cannot be."""
        shown = self.session.entry
        return next((row for row, entry in enumerate(self.entries.entries) if shown and entry.id == shown.id), None)

    def go_to(self, row: int) -> None:
        if 0 <= row < len(self.entries.entries):
            self.selectionModel().setCurrentIndex(
                self.entries.index(row), self.selectionModel().SelectionFlag.ClearAndSelect
            )

    def arrange(self, first: Sequence[str], badges: Mapping[str, str]) -> None:
        """Show these images first and the rest in the project's order. Both arguments name images by id."""
        self.order, self.badges = {each: place for place, each in enumerate(first)}, badges
        self._follow_project()
        self.scrollTo(self.entries.index(0) if first else self.currentIndex())
        self.viewport().update()

    def title(self, entry: ImageEntry) -> str:
        return f"{entry.path.parent.name}/{entry.stem}" if self._folders[entry.path.name] > 1 else entry.stem

    def thumbnail(self, entry: ImageEntry) -> Thumbnail | None:
        if (key := _key(entry)) in self.thumbnails:
            self.thumbnails[key] = self.thumbnails.pop(key)
        elif not self._timer.isActive():
            self._timer.start(0)
        return self.thumbnails.get(key)

    def wheelEvent(self, event: QWheelEvent) -> None:
        bar, turn = self.horizontalScrollBar(), event.angleDelta()
        bar.setValue(bar.value() - 2 * (turn.x() or turn.y()))

    def _chosen(self, index: Index) -> None:
        if index.isValid() and not self._following:
            self.session.show_image(self.entries.entries[index.row()].id)

    def _follow_project(self) -> None:
        old, new = self.entries.entries, self.session.project.images
        if self.order:
            new = tuple(sorted(new, key=lambda entry: self.order.get(entry.id, len(self.order))))
        changed = [row for row, (was, now) in enumerate(zip(old, new, strict=False)) if was is not now]
        if len(old) != len(new) or any(old[row].id != new[row].id for row in changed):
            self._folders = Counter(path.name for path in {entry.path for entry in new})
            self.entries.beginResetModel()
            self.entries.entries = new
            self.entries.endResetModel()
            self._follow_image()
            return
        self.entries.entries = new
        for row in changed:
            if _drawn(old[row]) != _drawn(new[row]):
                self.update(self.entries.index(row))

    def _follow_image(self) -> None:
        shown, row = self.session.entry, self.shown_row
        if row is not None and row != self.currentIndex().row():
            self._following = True
            self.go_to(row)
            self._following = False
        if shown and isinstance(self.thumbnails.get(_key(shown)), str):  # it can be read after all
            del self.thumbnails[_key(shown)]
        self.viewport().update()

    def _read_next(self) -> None:
        if self._executor.idle and self.isVisible() and not self.session.dragging:
            pitch = self.gridSize().width()
            first = self.horizontalOffset() // pitch
            in_sight = self.entries.entries[first : first + self.width() // pitch + 2]
            if entry := next((each for each in in_sight if _key(each) not in self.thumbnails), None):
                self._executor.submit(partial(_read, entry))

    def _take(self, found: tuple[ImageEntry, Thumbnail]) -> None:
        self.thumbnails[_key(found[0])] = found[1]
        if len(self.thumbnails) > KEPT:
            del self.thumbnails[next(iter(self.thumbnails))]
        self.viewport().update()
        self._read_next()


def _key(entry: ImageEntry) -> object:
    return entry.id, entry.path, *entry.options.items()


def _drawn(entry: ImageEntry) -> object:
    return _key(entry), _classes_on(entry), bool(entry.accepted)


def _classes_on(entry: ImageEntry) -> list[int]:
    return sorted({number for strokes in entry.strokes.values() for number in strokes.counts})


def _read(entry: ImageEntry) -> tuple[ImageEntry, Thumbnail]:
    try:
        return entry, preview(open_source(entry), PICTURE)
    except (InputError, OSError, MemoryError) as error:
        return entry, explain(error)
