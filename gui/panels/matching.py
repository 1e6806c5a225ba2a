"""Orders the strip: the images worth painting first, or those most like the one on screen."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QSizePolicy

from treebrush.algorithms.data.errors import InputError
from treebrush.gui.event_loop import QUEUED
from treebrush.gui.panels.thumbnails import Strip
from treebrush.gui.tasks import Job
from treebrush.gui.widgets.controls import action_push_button, column, holder, label, row
from treebrush.gui.window import Window
from treebrush.project.images.names import listed

if TYPE_CHECKING:
    from treebrush.project.images.similarity import ImageSimilarity

Answer = TypeVar("Answer")


def install(window: Window) -> None:
    """After `images`, whose strip it orders."""
    Matcher(window)


class Matcher(QObject):
    """The order is the strip's alone. The project keeps its own, so no result changes."""

    def __init__(self, window: Window) -> None:
        super().__init__(window)
        self.session, self._menus = window.session, window.menus
        strip = window.findChild(Strip)
        strip_bar = strip and strip.parentWidget()
        beside = strip_bar and strip_bar.layout()
        assert strip and strip_bar and beside
        self.strip = strip
        self._known: tuple[object, ImageSimilarity] | None = None  # with the files that it was read from
        self._job: Job | None = None
        add = partial(window.menus.add, "Image/order", enabled=lambda: self.session.entry)
        tip = "Put first the few images that stand best for all the others"
        centres = add(
            "&Which should I paint?", "Shift+N", tip, self._offer_centres, enabled=lambda: self.session.project.images
        )
        similar = add("Find &similar", "Ctrl+F", "Order the images by likeness to this one", self._order_by_likeness)
        tip = "Put the images back in the project's order"
        back = add("&Original order", "Ctrl+Shift+F", tip, self._restore, enabled=lambda: strip.order)
        beside.addWidget(holder(column(action_push_button(centres), action_push_button(similar), None, spacing=4)))
        self.caption = label(wrap=True)
        self.caption.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)  # names can be long
        line = row(self.caption, action_push_button(back))
        line.setContentsMargins(10, 6, 4, 0)
        line.setStretch(0, 1)
        self._line = holder(line)
        self._line.hide()
        window.work_area.insertWidget(window.work_area.indexOf(strip_bar), self._line)
        window.started.connect(self._forget)
        strip.entries.modelReset.connect(self._follow_images, QUEUED)
        self._ordered: set[str] = set()

    @property
    def _ids(self) -> set[str]:
        return {entry.id for entry in self.session.project.images}

    def _offer_centres(self) -> None:
        painted = {entry.id for entry in self.session.project.images if entry.labels}

        def show(centres: dict[str, int]) -> None:
            count, total = len(centres), sum(centres.values())
            if not centres:
                self._restore()
                self.session.message.emit("The painted images stand for all the others. Paint where a result is wrong")
                return
            if count > 1:
                caption = (
                    f"Start with the first, then paint any of the {count} marked whose result is wrong. "
                    "Each shows how many images it stands for."
                )
            elif painted:
                caption = "Paint the first. It stands for what your painted images lack."
            else:
                caption = f"These {total:,} images are alike. Paint the first, which is the most typical."
            self._order(list(centres), {each: f"for {size:,}" for each, size in centres.items()}, caption)
            self.strip.go_to(0)

        self._compare(
            lambda similarity: similarity.centres(painted), show, "This is the only image, so paint this one."
        )

    def _order_by_likeness(self) -> None:
        if entry := self.session.entry:
            show = partial(self._order, badges={}, caption=f"From the most like {entry.name} to the least.")
            self._compare(lambda similarity: similarity.similar(entry), show, "There is no other image to compare.")

    def _compare(
        self, ask: Callable[["ImageSimilarity"], Answer], show: Callable[[Answer], object], if_alone: str
    ) -> None:
        session, entries, known = self.session, self.session.project.images, self._known
        if len(entries) < 2:
            session.message.emit(f"{if_alone} Image > Add images brings more")
            return
        files = [(entry.id, entry.path, entry.options) for entry in entries]

        def work(job: Job) -> tuple["ImageSimilarity", Answer]:
            from treebrush.project.images.similarity import ImageSimilarity

            similarity = known[1] if known and known[0] == files else ImageSimilarity(entries, job.progress)
            if len(similarity.ids) < 2:
                unread = listed(similarity.unreadable)
                raise InputError(f"{unread} could not be read, which leaves nothing to compare. Relink or add images.")
            return similarity, ask(similarity)

        def take(found: tuple["ImageSimilarity", Answer]) -> None:
            if self._ids != {entry.id for entry in entries}:
                self._compare(ask, show, if_alone)
                return
            self._known = files, found[0]
            show(found[1])
            if unreadable := found[0].unreadable:
                self.caption.setText(f"{self.caption.text()} Left out: {listed(unreadable)} could not be read.")

        if self._job:
            self._job.cancel()
        self._job = session.tasks.run(f"Comparing {len(entries):,} images", work, take)

    def _order(self, first: Sequence[str], badges: Mapping[str, str], caption: str) -> None:
        self._ordered = self._ids
        self.strip.arrange(first, badges)
        self.caption.setText(caption)
        self._line.setVisible(bool(first))
        self._menus.refresh()

    def _restore(self) -> None:
        self._order((), {}, "")

    def _follow_images(self) -> None:
        """The caption and the badges would be wrong for other images."""
        if self.strip.order and self._ordered != self._ids:
            self._restore()

    def _forget(self) -> None:
        if self._job:
            self._job.cancel()
        self._known = None
        self._restore()
