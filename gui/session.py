"""The window's state, without Qt: the user's work, the image on screen, and the parts that follow them."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial

from treebrush.algorithms.data.settings import Settings
from treebrush.algorithms.data.strokes import Strokes
from treebrush.formats.composite import ChannelLook
from treebrush.formats.image import AmbiguousImage, Image
from treebrush.gui.errors import explain, log
from treebrush.gui.events import Emitter
from treebrush.gui.requests import Snapshot
from treebrush.gui.state.analysis import LiveAnalysis, reuse
from treebrush.gui.state.drift import DriftWatch
from treebrush.gui.state.opened import OpenedImage
from treebrush.gui.state.pretrained import PretrainedFeatures
from treebrush.gui.state.proxies import PendingProject, WorkbenchProxy
from treebrush.gui.state.results import LiveResults
from treebrush.gui.state.tuning import Tuning
from treebrush.gui.tasks import Job, Post, TaskRunner
from treebrush.gui.worker import Worker
from treebrush.project.editing.history import History
from treebrush.project.entry import ImageEntry
from treebrush.project.project import Project, plan_of
from treebrush.project.results.masking import Masks


class Session:
    """Only the GUI thread touches it. Its parts know nothing of it: `_propagate` hands them each change."""

    def __init__(self, post: Post) -> None:
        self.project_changed = Emitter[()]()  # on every move of the brush too, so keep its listeners cheap
        self.classes_changed = Emitter[()]()
        self.settings_changed = Emitter[()]()
        self.saved_changed = Emitter[()]()
        self.image_changed = Emitter[()]()  # another image, another plane, or none
        self.looks_changed = Emitter[()]()
        self.class_chosen = Emitter[()]()
        self.drag_ended = Emitter[()]()
        self.busy_changed = Emitter[()]()  # a job, a result or tuning has begun or ended
        self.ambiguous = Emitter[ImageEntry, AmbiguousImage]()  # it cannot be shown until the user has answered
        self.message = Emitter[str]()  # passing news, for the status bar
        self.problem = Emitter[str]()  # stays in sight until dismissed

        self.history = History(Project())
        self.image: Image | None = None
        self.plane = 0
        self.looks: tuple[ChannelLook, ...] = ()
        self.current_class = 1  # the number that tools paint with; 0 only if there are no classes
        self.dragging = False  # a button is down on the canvas, so work that can wait does
        self._shown: ImageEntry | None = None
        self._outdated = False  # `image` is no longer what the file of `entry` holds
        self._loading: Job | None = None

        self.tasks = TaskRunner(post, self.report)
        self.worker = Worker(post)
        self.workbench = WorkbenchProxy(self.worker)
        self.tuning = Tuning(post)
        self.pretrained = PretrainedFeatures(self.tasks)
        self.results = LiveResults(self.worker, self.pretrained, self.report)
        self.analysis = LiveAnalysis(self.tasks, self.workbench, self.results)
        self.drift = DriftWatch(self.tasks, self.worker, self.results)
        self.tuning.ended.connect(lambda: self._propagate(self.project, preview=False))
        self.pretrained.cancelled.connect(partial(self.use_pretrained, False))  # or the next stroke would restart it
        for emitter in (self.tasks.changed, self.tuning.changed, self.results.busy_changed):
            emitter.connect(self.busy_changed.emit)

    @property
    def idle(self) -> bool:
        return self.tasks.idle and not self.results.busy

    def report(self, error: BaseException) -> None:
        log(error)
        self.problem.emit(explain(error))

    def close(self) -> None:
        self.tasks.close()
        self.worker.close()

    # Reading the work

    @property
    def project(self) -> Project:
        return self.history.project

    @property
    def entry(self) -> ImageEntry | None:
        """The project's entry for the image on screen."""
        return self.project.image(self._shown.id) if self._shown else None

    @property
    def strokes(self) -> Strokes:
        """The strokes on the plane on screen."""
        entry = self.entry
        return entry.strokes_on(self.plane, self.image.shape) if entry and self.image else Strokes((0, 0))

    @property
    def accepted(self) -> Strokes | None:
        """The accepted result on the plane on screen, if there is any."""
        entry = self.entry
        return entry.accepted.get(self.plane) if entry else None

    @property
    def truth(self) -> Strokes | None:
        """The true classes of the plane on screen, if a truth mask gives them."""
        entry = self.entry
        return entry.truth.get(self.plane) if entry else None

    @property
    def snapshot(self) -> Snapshot | None:
        entry, image = self.entry, self.image
        return Snapshot(self.project, entry, image, self.plane) if entry and image and not self._outdated else None

    @property
    def pending_project(self) -> PendingProject:
        """The work as it stands, for a job that needs it with its tuned settings."""
        return PendingProject(self.project, self.tuning.pending, self.worker)

    @property
    def known_masks(self) -> Callable[[Job], Masks]:
        """What gives a job final masks, starting from those that the window has now."""
        workbench, result, gathered = self.workbench, self.results.final, self.analysis.gathered
        return lambda job: reuse(Masks(workbench, job.progress), result, gathered)

    # Changing the work

    def start(
        self, project: Project, opened: OpenedImage | None = None, *, saved: bool = True, tuned: bool = False
    ) -> None:
        """Replace the work and its history. Unless an image comes `opened`, the project's first is read."""
        self.tuning.restart(project, tuned)
        self._forget_files()
        before, self.history, self.current_class = self.project, History(project, saved), 0
        self._show(opened, 0)
        self._propagate(before)
        self.class_chosen.emit()

    def edit(self, project: Project, label: str, gesture: Hashable = None) -> None:
        """Make a change that can be undone. Changes in a row with one `gesture` are one step."""
        before = self.project
        if self.history.record(project, label, gesture):
            self._propagate(before, moving=gesture is not None)

    def edit_image(self, entry: ImageEntry, label: str, gesture: Hashable = None) -> None:
        """`edit` the project, so that `entry` takes the place of the image with its id."""
        self.edit(self.project.with_images([entry]), label, gesture)

    def set_strokes(self, strokes: Strokes, label: str) -> None:
        if self._shown:
            self.edit(self.project.with_strokes(self._shown.id, self.plane, strokes), label)

    def use_pretrained(self, on: bool) -> None:
        self.edit(replace(self.project, settings=replace(self.project.settings, deep=on)), "pretrained features")

    def undo(self) -> None:
        self._travel(self.history.undo)

    def redo(self) -> None:
        self._travel(self.history.redo)

    def mark_saved(self, project: Project | None) -> None:
        """Note what is on disk. None stands for a file that no longer fits any state of the work."""
        self.history.saved = project
        self.saved_changed.emit()

    def choose_class(self, number: int) -> None:
        if number != self.current_class and self.project.paint_class(number):
            self.current_class = number
            self.class_chosen.emit()

    def set_dragging(self, dragging: bool) -> None:
        if dragging != self.dragging:
            self.dragging = dragging
            self.analysis.pause(dragging)
            self.drift.pause(dragging)
            if not dragging:
                self.drag_ended.emit()

    def _travel(self, step: Callable[[], None]) -> None:
        before = self.project
        step()
        self._propagate(before)
        # A stroke undone out of sight would look as if nothing had happened.
        if len(repainted := self.project.planes_unlike(before)) == 1 and self._shown:
            image_id, plane = repainted[0]
            self.show_plane(plane) if image_id == self._shown.id else self.show_image(image_id, plane)

    def _propagate(self, before: Project, moving: bool = False, preview: bool = True) -> None:
        """Bring each part up to date with the project, and then tell the widgets."""
        self._adopt(self.tuning.follow(self.project))
        project = self.project
        if not project.paint_class(self.current_class):
            self.current_class = project.classes[0].number if project.classes else 0
            self.class_chosen.emit()
        self._follow_entry(before)
        snapshot = self.snapshot
        self.results.follow(snapshot, self.tuning.pending, moving, preview)
        self.analysis.follow(snapshot)
        if before.classes != project.classes:
            self.classes_changed.emit()
        if (before.settings, before.set_by_hand) != (project.settings, project.set_by_hand):
            self.settings_changed.emit()
        self.project_changed.emit()
        self.saved_changed.emit()

    # Tuning

    def tune(self) -> None:
        """Tune now, even if tuning is off or was stopped."""
        self.tuning.ask(self.project)
        self._propagate(self.project, preview=False)

    def stop_tuning(self) -> None:
        """Keep the best settings so far."""
        before = self.project
        self._adopt(self.tuning.stop(before))
        self._propagate(before, preview=False)
        self.results.ask(preview=False)  # which interrupts the step that the worker is in

    def undo_tuning(self) -> None:
        self.tuning.stop(self.project)
        self.edit(replace(self.project, settings=plan_of(self.project).start), "untuned settings")
        self._propagate(self.project, preview=False)
        self.results.ask(preview=False)

    def _adopt(self, tuned: Settings) -> None:
        if tuned != self.project.settings:
            self.history.amend(replace(self.project, settings=tuned))

    # The image on screen

    def show_image(self, image_id: str, plane: int = 0) -> None:
        """Read one of the project's images, and show it when that is done."""
        if self._loading:
            self._loading.cancel()
        if entry := self.project.image(image_id):

            def fail(error: Exception) -> None:
                self.ambiguous.emit(entry, error) if isinstance(error, AmbiguousImage) else self.report(error)

            show = partial(self.show_opened, plane=plane)
            self._loading = self.tasks.run(f"Opening {entry.name}", lambda _: OpenedImage.read(entry), show, fail)

    def show_opened(self, opened: OpenedImage, plane: int = 0) -> None:
        if self.project.image(opened.entry.id):
            self._show(opened, plane)

    def show_plane(self, plane: int) -> None:
        if self._shown and self._outdated:
            self.show_image(self._shown.id, plane)
        elif self._shown and self.image and plane != self.plane:
            self._show(OpenedImage(self._shown, self.image, self.looks), plane)

    def set_looks(self, looks: tuple[ChannelLook, ...]) -> None:
        self.looks = looks
        self.looks_changed.emit()

    def reload(self) -> None:
        """Read the images again, since a file has changed. Pixels, features and masks are kept by its path."""
        self._forget_files()
        if self._shown:
            self._outdated = True
            self.results.follow(None, None)
            self.show_image(self._shown.id, self.plane)

    def _forget_files(self) -> None:
        self.worker.forget()
        self.analysis.reset()
        self.drift.reset()

    def _show(self, opened: OpenedImage | None, plane: int, instead: int = 0) -> None:
        """Put an image on screen. With None, the project's image at the index `instead` is read."""
        if self._loading:
            self._loading.cancel()
        self._shown, self.image, self.looks = (opened.entry, opened.image, opened.looks) if opened else (None, None, ())
        self.plane, self._outdated = min(max(plane, 0), self.image.planes - 1) if self.image else 0, False
        self.results.clear()
        self.analysis.follow(self.snapshot)
        self.image_changed.emit()  # the canvas now sets the view that the request is for
        self.results.follow(self.snapshot, self.tuning.pending)
        if opened and opened.warnings:
            self.problem.emit(f"{opened.entry.name}: {' '.join(opened.warnings)}")
        if not opened and self.project.images:
            self.show_image(self.project.images[min(instead, len(self.project.images) - 1)].id)

    def _follow_entry(self, before: Project) -> None:
        """An edit or an undo may remove the image on screen, link it to another file, or add the first one."""
        shown, entry = self._shown, self.entry
        if not entry and (shown or (self.project.images and not before.images)):
            places = (at for at, each in enumerate(before.images) if shown and each.id == shown.id)
            self._show(None, 0, next(places, 0))
        elif shown and entry and shown.source != entry.source:
            self._shown, self._outdated = entry, True
            self.show_image(entry.id, self.plane)
