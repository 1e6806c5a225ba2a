"""Suggest classes: clusters over the image, a slider through their merge tree, and accepting them as strokes."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtGui import QPainter

from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.strokes import Strokes
from treebrush.gui.actions.guidance import next_step
from treebrush.gui.canvas.layers import Layer
from treebrush.gui.canvas.picture import Picture, argb
from treebrush.gui.tasks import Job
from treebrush.gui.views.classes import MaskView
from treebrush.gui.widgets.controls import action_push_button
from treebrush.gui.widgets.suggestion_bar import SuggestionBar
from treebrush.gui.window import Window
from treebrush.project.project import Project
from treebrush.resources.colours import class_colour

if TYPE_CHECKING:
    from treebrush.algorithms.clustering.result import Clustering


def install(window: Window) -> None:
    """After `guidance`, whose hint it replaces while a suggestion is open."""
    Suggester(window)


@dataclass(frozen=True)
class Cut:
    """The tree at one count, as far as it is in view."""

    picture: Picture
    hint: str


class Suggester(Layer):
    """While it has a suggestion, it takes the result's place among the canvas's layers."""

    def __init__(self, window: Window) -> None:
        super().__init__(window.canvas)
        session, self._menus = self.session, window.menus
        self.clustering: Clustering | None = None
        self._method = 0  # that of `clustering`, in the bar's list
        self._cut: Cut | None = None
        self._job: Job | None = None
        self._executor = session.tasks.executor(self._take_cut)
        self._add_controls(window)
        session.image_changed.connect(self.close)
        session.tasks.changed.connect(self._follow_job)
        for signal in (self.canvas.camera_moved, session.project_changed):
            signal.connect(self._render)
        for signal in (session.project_changed, session.class_chosen, session.busy_changed, session.results.changed):
            signal.connect(self._show_hint)

    def _add_controls(self, window: Window) -> None:
        add = partial(window.menus.add, "Classes/suggest", enabled=lambda: self.clustering and not self._job)
        tip = "Divide the image into classes without any painting. You can then accept them as strokes"
        start = add("&Suggest classes", "G", tip, self.start, enabled=lambda: self.session.image)
        add("Suggest fewer", "Shift+Left", "Join the two most alike of the suggested classes", partial(self._step, -1))
        add("Suggest more", "Shift+Right", "Split one of the suggested classes", partial(self._step, 1))
        add("Suggest by the next method", "Shift+G", "Divide the image in another way", self._next_method)
        tip = "Turn the safe interiors into strokes that you can edit. Your own strokes stay"
        accept = add("Accept the suggestion", ("Ctrl+Return", "Ctrl+Enter"), tip, self._accept)
        tip = "Leave the work as it was"
        cancel = add("Cancel the suggestion", "Esc", tip, self.close, enabled=lambda: self.clustering or self._job)
        self.bar = SuggestionBar(accept, cancel)
        self.bar.count.valueChanged.connect(self._render)
        self.bar.method.activated.connect(self.start)
        window.work_area.insertWidget(0, self.bar)
        window.left_panel.insertWidget(1, action_push_button(start))

    def start(self) -> None:
        session, method = self.session, self.bar.method.currentData()
        project, entry, image, plane = session.project, session.entry, session.image, session.plane
        if not (entry and image):
            return

        def work(job: Job) -> "Clustering":
            from treebrush.project.editing.suggesting import suggest

            return suggest(project, entry, image, plane, method)

        self._stop_job()
        self._job = session.tasks.run("Suggesting classes", work, self._take_tree, self._fail)
        if not self.clustering:
            self.bar.show_tree(0, 0)
        self.bar.show()
        self._menus.refresh()
        self._show_hint()

    def close(self) -> None:
        self._stop_job()
        self._executor.cancel()
        self.clustering = None
        self._take_cut(None)
        self.bar.hide()
        self._menus.refresh()
        self.canvas.set_hint(next_step(self.session))

    def draw(self, painter: QPainter, pane: int) -> None:
        if self._cut:
            view = self.canvas.view
            painter.setOpacity(view.opacity if isinstance(view, MaskView) else MaskView.opacity)
            self._cut.picture.draw(painter, self.canvas.camera)

    def _step(self, by: int) -> None:
        self.bar.count.setValue(self.bar.count.value() + by)

    def _next_method(self) -> None:
        self.bar.method.setCurrentIndex((self.bar.method.currentIndex() + 1) % self.bar.method.count())
        self.start()

    def _accept(self) -> None:
        session, clustering, count = self.session, self.clustering, self.bar.count.value()
        if not clustering:
            return

        def add(interiors: Strokes) -> None:
            from treebrush.project.editing.suggesting import class_numbers, with_suggested

            self.close()
            if entry := session.entry:
                numbers = class_numbers(session.project, session.strokes, clustering, count)
                project = with_suggested(session.project, entry, session.plane, interiors, numbers)
                changed = project != session.project
                session.edit(project, "suggested classes")
                session.message.emit(
                    "The suggestion is now strokes. Ctrl+Z undoes that" if changed else "Nothing to add"
                )

        self._job = session.tasks.run("Making strokes", lambda job: clustering.strokes(count), add, self._fail)
        self._menus.refresh()

    def _stop_job(self) -> None:
        job, self._job = self._job, None
        if job:
            job.cancel()

    def _follow_job(self) -> None:
        """The status bar can cancel it too."""
        if self._job and self._job.cancelled.is_set():
            self._give_up()

    def _fail(self, error: Exception) -> None:
        self._give_up()
        self.session.report(error)

    def _give_up(self) -> None:
        """An earlier suggestion stays."""
        self._job = None
        self.bar.method.setCurrentIndex(self._method)
        self._menus.refresh()
        self._show_hint() if self.clustering else self.close()

    def _take_tree(self, clustering: "Clustering") -> None:
        self._job, self.clustering, self._method = None, clustering, self.bar.method.currentIndex()
        self.bar.show_tree(clustering.most, clustering.suggested)
        self._menus.refresh()
        self._render()

    def _render(self) -> None:
        if self.clustering:
            self.bar.show_count()
            work = self.session.project, self.session.strokes
            self._executor.submit(
                partial(_cut, *work, self.clustering, self.bar.count.value(), self.canvas.camera.view)
            )

    def _take_cut(self, cut: Cut | None) -> None:
        self._cut, layers, result = cut, self.canvas.layers, self.canvas.result_layer
        layers[:] = [(self if cut else result) if layer in (self, result) else layer for layer in layers]
        self._show_hint()
        self.canvas.update()

    def _show_hint(self) -> None:
        if self._job or self._cut:
            self.canvas.set_hint(self._cut.hint if self._cut else "Looking for classes…")


def _cut(project: Project, strokes: Strokes, clustering: "Clustering", count: int, view: Region) -> Cut:
    from treebrush.project.editing.suggesting import class_numbers

    numbers, known = class_numbers(project, strokes, clustering, count), project.colours
    colours = np.array([0, *(n and argb(known.get(n) or class_colour(n)) for n in numbers.values())], np.uint32)
    if clustering.most == 1:
        hint = "This method finds only one class here. Try another, or paint"
    elif 0 in numbers.values():
        hint = "A part without colour holds strokes of several classes, and gets no more. Try more classes"
    elif project.painted:
        new = sum(number not in project.painted for number in numbers.values())
        hint = f"Accept keeps your strokes, and adds {new or 'no'} new class{'es' * (new != 1)}"
    else:
        hint = "Slide for fewer or more classes. Accept turns them into strokes that you can edit"
    return Cut(Picture(view, colours.take(clustering.mask(count, view))), hint)
