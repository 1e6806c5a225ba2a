"""The scenes of one file as thumbnails, of which the user opens some."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QPoint, QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QIcon, QImage, QPainter, QPixmap
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.algorithms.data.errors import InputError
from treebrush.formats.image import AmbiguousScene, Image
from treebrush.gui import dialogs, theme
from treebrush.gui.errors import explain
from treebrush.gui.tasks import Job, TaskRunner
from treebrush.gui.widgets.controls import described, plain_tip
from treebrush.gui.widgets.previews import SHARPNESS, preview
from treebrush.project.entry import ImageEntry
from treebrush.project.images.grouping import with_scene
from treebrush.project.images.sources import open_source

PICTURE = QSize(168, 126)
MARGIN = 8
LINES = 3
MOST_COLUMNS, MOST_ROWS = 4, 2.4  # a cut row shows that there is more


def pick_scenes(parent: QWidget, tasks: TaskRunner, entry: ImageEntry, doubt: AmbiguousScene) -> list[str]:
    """Returns the names of the chosen scenes; none for Cancel."""
    picker = ScenePicker(doubt.choices)
    show, is_open = picker.show_scene, [True]

    def take(at: int, picture: QImage | None, detail: str) -> None:
        if is_open:
            show(at, picture, detail)

    def read(job: Job) -> None:
        for at, name in enumerate(doubt.choices):
            check_cancelled()
            tasks.post(partial(take, at, *_look(with_scene(entry, name))))

    job = tasks.run("Reading previews", read)
    question = doubt.question.replace(str(entry.path), entry.path.name)
    accepted = dialogs.confirm(parent, f"{question} Open all, or click those that you want.", picker, picker.ready)
    is_open.clear()
    job.cancel()
    return picker.chosen if accepted else []


class ScenePicker(QListWidget):
    ready = Signal(bool)

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__()
        self.names = names
        described(self, "Scenes", "Click one, or several with Ctrl or Shift")
        cell = PICTURE + QSize(2 * MARGIN, 2 * MARGIN + LINES * self.fontMetrics().lineSpacing())
        self.setViewMode(QListWidget.ViewMode.IconMode)
        self.setMovement(QListWidget.Movement.Static)
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setSelectionMode(QListWidget.SelectionMode.ExtendedSelection)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setIconSize(PICTURE)
        self.setGridSize(cell + QSize(MARGIN, MARGIN))
        blank = _framed(None)
        for name in names:
            item = QListWidgetItem(blank, f"{name}\n \n ", self)
            item.setSizeHint(cell)
        self.setCurrentRow(0)
        self.selectAll()
        columns = min(len(names), MOST_COLUMNS)
        rows, grid = min(-(-len(names) // columns), MOST_ROWS), self.gridSize()
        bar = self.verticalScrollBar().sizeHint().width()
        self.setMinimumSize(columns * grid.width() + bar + MARGIN, round(rows * grid.height()) + MARGIN)
        self.itemSelectionChanged.connect(self._tell)

    @property
    def chosen(self) -> list[str]:
        return [name for at, name in enumerate(self.names) if self.item(at).isSelected()]

    def show_scene(self, at: int, picture: QImage | None, detail: str) -> None:
        """Without a picture, `detail` says why there is none."""
        item = self.item(at)
        item.setIcon(_framed(picture))
        item.setText(f"{self.names[at]}\n{detail}" if picture else f"{self.names[at]}\nNo preview\n ")
        item.setToolTip(plain_tip(f"{self.names[at]}: {detail}"))

    def sizeHint(self) -> QSize:
        return self.minimumSize()

    def _tell(self) -> None:
        self.ready.emit(bool(self.selectedItems()))


def _look(entry: ImageEntry) -> tuple[QImage | None, str]:
    try:
        image = open_source(entry)
        return preview(image, PICTURE), _extent(image)
    except (InputError, OSError, MemoryError) as error:
        return None, explain(error)


def _extent(image: Image) -> str:
    channels = 1 if image.is_rgb else len(image.channel_names)
    stack = {"slices": image.depth, "frames": image.planes // image.depth}
    planes = ", ".join(f"{count:,} {word}" for word, count in stack.items() if count > 1)
    return f"{image.shape[1]} × {image.shape[0]}{f', {channels} channels' * (channels > 1)}\n{planes or ' '}"


def _framed(picture: QImage | None) -> QIcon:
    """All are of one size, so that the names line up. A chosen one is not tinted."""
    frame = QPixmap(PICTURE * SHARPNESS)
    frame.fill(QColor(theme.current().canvas))
    if picture:
        with QPainter(frame) as painter:
            place = QRect(QPoint(), picture.size())
            place.moveCenter(frame.rect().center())
            painter.drawImage(place, picture)
    icon = QIcon(frame)
    icon.addPixmap(frame, QIcon.Mode.Selected)
    return icon
