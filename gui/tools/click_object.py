"""The tool that paints a whole object with one click."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from treebrush.algorithms.data.region import Region
from treebrush.algorithms.objects.sam import Outliner
from treebrush.gui.canvas.canvas import Canvas
from treebrush.gui.canvas.tool import Pointer
from treebrush.gui.state.analysis import Findings
from treebrush.gui.tasks import Job
from treebrush.gui.tools.painting import PaintingTool
from treebrush.gui.tools.polygon import SNAP
from treebrush.project.editing.objects import with_clicked
from treebrush.project.editing.painting import Footprint, Point
from treebrush.project.entry import ImageEntry

Click = tuple[Point, bool]  # and whether it is inside the object
Keys = Qt.KeyboardModifier
MOST_OF_VIEW = 0.6  # an outline that covers more is the scene, and no object


@dataclass(eq=False)
class _Draft:
    """The last object, which further clicks change."""

    outline: Callable[[list[Click]], Footprint]
    number: int
    clicks: list[Click] = field(default_factory=list)
    before: ImageEntry | None = None  # without it
    after: ImageEntry | None = None


class ClickObject(PaintingTool):
    name, key, icon = "Click an object", "Q", "object"
    tip = "Click an object to paint all of it, or again for another outline. Shift+click adds, Ctrl+click takes away"

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self.outliner: Callable[[], Callable[[], Outliner] | None] = lambda: None  # its answer is for a job to call
        self._draft: _Draft | None = None

    def cancel(self) -> None:
        self._draft = None

    def press(self, pointer: Pointer) -> None:
        session, keys, draft = self.session, QApplication.keyboardModifiers(), self._draft
        image, number = session.image, self.class_to_paint()
        if not (image and number and all(0 <= at < side for at, side in zip(pointer.point, image.shape, strict=True))):
            return
        inside = not keys & Keys.ControlModifier
        goes_on = draft and draft.number == number and draft.after in (None, session.entry)
        again = draft and all(math.dist(at, pointer.point) * self.canvas.camera.zoom < SNAP for at, _ in draft.clicks)
        if not (goes_on and (again or keys & (Keys.ShiftModifier | Keys.ControlModifier))):
            draft = self._draft = self._begin(number) if inside else None
        if draft:
            draft.clicks.append((draft.clicks[0][0] if again and draft.clicks else pointer.point, inside))
            self._paint(draft, list(draft.clicks))

    def _begin(self, number: int) -> _Draft | None:
        if outliner := self.outliner():
            return _Draft(partial(_outlined, outliner), number)
        if findings := self.session.analysis.findings:
            return _Draft(partial(_found, findings, self.session.plane), number)
        self.session.message.emit("Without SAM this takes objects from the result, and there are none yet.")
        return None

    def _paint(self, draft: _Draft, clicks: list[Click]) -> None:
        session, history, hidden = self.session, self.session.history, self._hidden()
        clicked, image, plane = session.entry, session.image, session.plane

        def work(job: Job) -> Footprint:
            return draft.outline(clicks)

        def store(outline: Footprint) -> None:
            entry = clicked and session.project.image(clicked.id)
            if not (entry and image and clicks == draft.clicks and session.history is history):
                return
            if not (outline.inside.any() or draft.after):
                session.message.emit("There is no object there.")
            elif session.project.paint_class(draft.number):
                draft.before = draft.before if draft.before and entry == draft.after else entry
                draft.after = with_clicked(
                    draft.before, image.shape, plane, outline, draft.number, hidden, image.depth == 1
                )
                session.edit_image(draft.after, "object", draft)

        session.tasks.run("Outlining", work, store)


def _outlined(get_outliner: Callable[[], Outliner], clicks: list[Click]) -> Footprint:
    """Each repeat of a lone click takes the next of SAM's outlines."""
    outliner, distinct = get_outliner(), dict(clicks)
    points, inside = np.array(list(distinct)), np.array(list(distinct.values()))
    logits, scores = outliner.candidates(points, inside)
    order = np.argsort(((logits > 0).mean(axis=(1, 2)) > MOST_OF_VIEW) - scores)
    return Footprint(*outliner.outline(logits[order[(len(clicks) - 1) % len(order)]], points[inside]))


def _found(findings: Findings, plane: int, clicks: list[Click]) -> Footprint:
    """The objects of our own result that were clicked, and not taken away since."""
    analysis = findings.analysis
    wanted = {analysis.object_at(plane, *map(math.floor, point)): inside for point, inside in clicks}
    numbers = np.array([number for number, inside in wanted.items() if number and inside], int)
    if not len(numbers):
        return Footprint(Region(0, 0, 0, 0), np.zeros((0, 0), bool))
    boxes = analysis.report.objects.boxes[numbers - 1, :, -2:]
    region = Region(*boxes[:, 0].min(axis=0).tolist(), *boxes[:, 1].max(axis=0).tolist())
    return Footprint(region, np.isin(findings.numbers[plane - analysis.planes.start][region.slices], numbers))
