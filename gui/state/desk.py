"""The middle floor of the session: the user's work, and which image of it is on screen."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QObject, Signal

from treebrush.algorithms.data.strokes import Strokes
from treebrush.formats.image import AmbiguousImage, Image
from treebrush.gui.composite import ChannelLook, default_looks
from treebrush.gui.state.host import Host
from treebrush.gui.threads.background import Job
from treebrush.project.editing.history import History
from treebrush.project.images.sources import open_source, source_warnings
from treebrush.project.project import ImageEntry, Project


@dataclass(frozen=True)
class Opened:
    """An entry's image, ready to show."""

    entry: ImageEntry
    image: Image
    looks: tuple[ChannelLook, ...]
    warnings: tuple[str, ...] = ()  # such as gaps in a folder of slices

    @classmethod
    def read(cls, entry: ImageEntry) -> "Opened":
        """Reads the file, so it belongs in a job."""
        image = open_source(entry)
        return cls(entry, image, default_looks(image, image.planes // 2), source_warnings(entry))


class Desk(Host):
    """Knows nothing of results."""

    project_changed = Signal()  # any change; it fires on every move of the brush, so keep its slots cheap
    classes_changed = Signal()
    settings_changed = Signal()
    saved_changed = Signal()
    image_changed = Signal()  # another image, another plane, or none
    looks_changed = Signal()
    class_chosen = Signal()
    doubted = Signal(object, object)  # an entry that cannot be shown until its `AmbiguousImage` is answered

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.history = History(Project())
        self.image: Image | None = None
        self.plane = 0
        self.looks: tuple[ChannelLook, ...] = ()
        self.current_class = 1  # the number that tools paint with; 0 only if there are no classes
        self._shown: ImageEntry | None = None
        self._relinking = False  # `image` is no longer that of `entry`
        self._loading: Job | None = None

    # The work

    @property
    def project(self) -> Project:
        return self.history.project

    @property
    def entry(self) -> ImageEntry | None:
        """The project's entry for the image on screen."""
        return self.project.image(self._shown.id) if self._shown else None

    @property
    def strokes(self) -> Strokes:
        """Those on the plane on screen."""
        entry = self.entry
        return entry.strokes_on(self.plane, self.image.shape) if entry and self.image else Strokes((0, 0))

    @property
    def truth(self) -> Strokes | None:
        """The true classes of the plane on screen, if a truth mask gives them."""
        entry = self.entry
        return entry.truth.get(self.plane) if entry else None

    def start(self, project: Project, opened: Opened | None = None, *, saved: bool = True) -> None:
        """Replace the work and its history. Unless an image comes ready, the project's first is read."""
        before, self.history = self.project, History(project, saved)
        self.current_class = 0
        self._show(opened, 0)
        self._announce(before)
        self.class_chosen.emit()

    def edit(self, project: Project, label: str, gesture: Hashable = None) -> None:
        """Make a change that can be undone. Changes in a row with one `gesture` are one step."""
        before = self.project
        if self.history.record(project, label, gesture):
            self._announce(before, moving=gesture is not None)

    def set_strokes(self, strokes: Strokes, label: str, gesture: Hashable = None) -> None:
        if self._shown:
            self.edit(self.project.with_strokes(self._shown.id, self.plane, strokes), label, gesture)

    def undo(self) -> None:
        self._travel(self.history.undo)

    def redo(self) -> None:
        self._travel(self.history.redo)

    def mark_saved(self, project: Project) -> None:
        self.history.mark_saved(project)
        self.saved_changed.emit()

    def choose_class(self, number: int) -> None:
        if number != self.current_class and self.project.paint_class(number):
            self.current_class = number
            self.class_chosen.emit()

    def _travel(self, step: Callable[[], None]) -> None:
        before = self.project
        step()
        self._announce(before)
        # A stroke undone out of sight would look as if nothing had happened.
        if len(repainted := self.project.planes_unlike(before)) == 1 and self._shown:
            image_id, plane = repainted[0]
            self.show_plane(plane) if image_id == self._shown.id else self.show_image(image_id, plane)

    def _announce(self, before: Project, moving: bool = False) -> None:
        self._keep_choices_valid(before)
        self._emit_changes(before)

    def _keep_choices_valid(self, before: Project) -> None:
        project = self.project
        if not project.paint_class(self.current_class):
            self.current_class = project.classes[0].number if project.classes else 0
            self.class_chosen.emit()
        self._follow_image(before)

    def _emit_changes(self, before: Project) -> None:
        project = self.project
        if before.classes != project.classes:
            self.classes_changed.emit()
        if (before.settings, before.set_by_hand) != (project.settings, project.set_by_hand):
            self.settings_changed.emit()
        self.project_changed.emit()
        self.saved_changed.emit()

    # What is on screen

    def show_image(self, image_id: str, plane: int = 0) -> None:
        """Read one of the project's images, and show it when that is done."""
        if self._loading:
            self._loading.cancel()
        if entry := self.project.image(image_id):
            show = partial(self.show_opened, plane=plane)

            def fail(error: Exception) -> None:
                self.doubted.emit(entry, error) if isinstance(error, AmbiguousImage) else self.report(error)

            self._loading = self.jobs.run(f"Opening {entry.path.name}", lambda job: Opened.read(entry), show, fail)

    def show_opened(self, opened: Opened, plane: int = 0) -> None:
        if self.project.image(opened.entry.id):
            self._show(opened, plane)

    def show_plane(self, plane: int) -> None:
        if self._shown and self._relinking:  # the image in hand is the old file's
            self.show_image(self._shown.id, plane)
        elif self._shown and self.image and plane != self.plane:
            self._show(Opened(self._shown, self.image, self.looks), plane)

    def set_looks(self, looks: tuple[ChannelLook, ...]) -> None:
        self.looks = looks
        self.looks_changed.emit()

    def _show(self, opened: Opened | None, plane: int, instead: int = 0) -> None:
        """Without an image that is ready, the project's image at `instead` is read."""
        if self._loading:
            self._loading.cancel()
        self._shown, self.image, self.looks = (opened.entry, opened.image, opened.looks) if opened else (None, None, ())
        self.plane = min(max(plane, 0), self.image.planes - 1) if self.image else 0
        self._relinking = False
        self._announce_image()
        if opened and opened.warnings:
            self.problem.emit(f"{opened.entry.path.name}: {' '.join(opened.warnings)}")
        if not opened and self.project.images:
            self.show_image(self.project.images[min(instead, len(self.project.images) - 1)].id)

    def _announce_image(self) -> None:
        self.image_changed.emit()

    def _follow_image(self, before: Project) -> None:
        """An edit or an undo may remove the image on screen, link it to another file, or add the first one."""
        shown, entry = self._shown, self.entry
        if not entry and (shown or (self.project.images and not before.images)):
            places = (at for at, each in enumerate(before.images) if shown and each.id == shown.id)
            self._show(None, 0, next(places, 0))
        elif shown and entry and (shown.path, shown.options) != (entry.path, entry.options):
            self._shown, self._relinking = entry, True
            self.show_image(entry.id, self.plane)
