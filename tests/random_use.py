"""A seeded, hasty user who tries everything, beside a plain model of what the work should be."""

from collections import Counter, deque
from dataclasses import fields, replace

import numpy as np
import PIL.Image
import tifffile
from driving import LEFT, NO_KEYS
from hasty_hands import LEAST_ZOOM
from PySide6.QtCore import QCoreApplication, QPoint, QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QSlider
from random_checking import CheckingHands
from scipy import ndimage

from treebrush.algorithms.data.settings import DEFAULTS
from treebrush.gui import dialogs
from treebrush.gui.actions.opening import open_paths
from treebrush.gui.actions.recovery import Autosave
from treebrush.gui.panels.side_views import SideViews
from treebrush.gui.tools.brush import BrushSize
from treebrush.project.editing.history import UNDO_STEPS
from treebrush.project.entry import CLASS_LAYERS
from treebrush.project.workbench import Workbench

SHAPE = (48, 64)
PLACES = (("a.png", 0), ("b.png", 0), ("stack.tif", 0), ("stack.tif", 1), ("stack.tif", 2))
CENTRES = np.stack(np.indices(SHAPE), axis=-1)
MOST_CLASSES = 5
EDITING_JOBS = ("Opening", "Filling", "Marking", "Making strokes", "Accepting", "Releasing", "Editing", "Outlining")
WEIGHTS = {
    "brush": 22, "erase": 5, "polygon": 3, "fill": 3, "other_tool": 5, "undo": 8, "redo": 4, "clear": 1,
    "choose_class": 6, "add_class": 2, "merge_class": 1, "delete_class": 1, "hide_class": 1,
    "switch_image": 4, "switch_slice": 3, "slide": 5, "switch_tab": 3, "look": 6, "tune": 3, "measure": 1,
    "suggest": 1, "save": 1.5, "reopen": 0.5, "export": 1.5, "close": 0.3, "pause": 2, "check_mask": 0.7,
    "side_brush": 5, "move_crosshair": 2, "accept": 2, "release": 3, "edit_objects": 3, "click_object": 1.5,
    "name_region": 2, "choose_measures": 2, "check_points": 1, "review": 0.4, "check_objects": 1, "crash": 0.5,
}  # fmt: skip
# The fields of an image that each action may change. The others must stay as they are.
CHANGES = {
    **dict.fromkeys(("brush", "erase", "polygon", "fill", "clear", "side_brush", "suggest"), ("strokes",)),
    **dict.fromkeys(("merge_class", "delete_class"), (*CLASS_LAYERS, "points", "accepted_certainty", "accepted_radii")),
    **dict.fromkeys(("accept", "release", "review"), ("accepted", "accepted_certainty", "accepted_radii")),
    "other_tool": ("touch_ups", "excluded", "measured", "examples", "pixel_size"),
    "slide": ("looks",),
    "edit_objects": ("edits", "objects"),
    "click_object": ("strokes", "touch_ups", "objects"),
    "name_region": ("regions", "region_names"),
    "check_points": ("points",),
}
LOOKS = (
    "Mask", "Outlines", "Probability", "Uncertainty", "Effect of smoothing", "Classified objects", "Result",
    "Strokes", "Zoom in", "Zoom out", "Fit", "View as unpainted", "Paint here next", "Left panel", "Right panel",
    "Side views", "Thickness",
)  # fmt: skip
EXPORTS = {
    "Export mask": ".tif", "Export probabilities": ".tif", "Export strokes": ".tif", "Export measurements": "",
    "Export an overlay picture": ".png", "Export outlines for QuPath": ".geojson", "Export objects": ".tif",
}  # fmt: skip


def distance_to_path(points):
    """From each pixel to the nearest of the lines that join the points."""
    nearest = np.full(SHAPE, np.inf)
    for start, end in zip(points, [*points[1:], points[-1]], strict=True):
        way = end - start
        along = np.clip((CENTRES - start) @ way / max(1, way @ way), 0, 1)
        nearest = np.minimum(nearest, np.linalg.norm(CENTRES - start - along[..., None] * way, axis=-1))
    return nearest


def inside_triangle(corners):
    edges = zip(corners, np.roll(corners, 1, axis=0), strict=True)
    sides = np.array([(CENTRES - start) @ ((end - start)[::-1] * (1, -1)) for start, end in edges])
    return (sides > 0).all(axis=0) | (sides < 0).all(axis=0)


def untuned(project):
    """Return what the user has done, without what tuning may change at any moment."""
    by_hand = {name: getattr(project.settings, name) for name in project.set_by_hand}
    return replace(project, settings=DEFAULTS), by_hand


class RandomUse(CheckingHands):
    """`strokes` holds one label image for each of `PLACES`. Only checks wait for the result."""

    def __init__(self, user, monkeypatch, seed, without=()):
        super().__init__(user, seed)
        self.weights = np.array([weight * (name not in without) for name, weight in WEIGHTS.items()])
        self.done = Counter()
        self.file = user.folder / "work.treebrush"
        self.latest = deque(maxlen=12)
        self.wanted_answer = "Discard"
        monkeypatch.setattr(dialogs, "ask", self._answer)
        tones = np.kron(self.rng.integers(1, 4, (len(PLACES), 3, 4)), np.ones((16, 16)))
        pixels = (60 * tones + self.rng.normal(0, 8, tones.shape)).astype(np.uint8)
        paths = [user.folder / name for name, _ in PLACES[:3]]
        for path, plane in zip(paths[:2], pixels, strict=False):
            PIL.Image.fromarray(plane).save(path)
        tifffile.imwrite(paths[2], pixels[2:], imagej=True, metadata={"axes": "ZYX"})
        open_paths(user.window, paths)
        user.wait()
        user.choose("Save project", self.file)
        self.saved = np.zeros((len(PLACES), *SHAPE), np.uint8), self.session.project
        self._start_from_file()

    @property
    def here(self):
        return PLACES.index((self.session.entry.path.name, self.session.plane))

    def act(self, name=None):
        name = name or str(self.rng.choice(list(WEIGHTS), p=self.weights / self.weights.sum()))
        self.latest.append(name)
        self.done[name] += 1
        history, last = self.session.history, self._last_step()
        strokes, project = before = self._state()
        self.accepted = self._real("accepted") > 0
        getattr(self, name)()
        self._wait_for(*EDITING_JOBS)
        if name not in ("undo", "redo") and history is self.session.history:
            steps = list(history._past)
            new = steps[next((at + 1 for at, step in enumerate(steps) if step is last), 0) :]
            assert len(new) == 1 or np.array_equal(strokes, self.strokes), f"{name} is {len(new)} steps to undo"
            assert new or untuned(project) == untuned(history.project), f"{name} cannot be undone"
            if new:
                self.past += [before, *((strokes, step.project) for step in new[1:])]
                self.future.clear()
            for old, now in zip(project.images, history.project.images, strict=True):
                changed = {each.name for each in fields(old) if getattr(old, each.name) != getattr(now, each.name)}
                assert changed <= set(CHANGES.get(name, ())), f"{name} changed {changed} after {list(self.latest)}"
                self.done.update(f"changes of {field}" for field in changed)
        wrong = np.argwhere(self._real("strokes") != self.strokes)
        assert not wrong.size, f"{len(wrong)} wrong pixels from {wrong[0]} on, after {list(self.latest)}"
        QCoreApplication.processEvents()
        sides = [each for each in self.user.window.findChild(SideViews).views if each.isVisible()]
        assert not any(each.geometry().intersects(self.user.canvas.geometry()) for each in sides), list(self.latest)
        assert set(self.session.project.painted) <= set(self.session.project.names)
        assert not self.user.problems, f"{self.user.problems} after {list(self.latest)}"

    def finish(self):
        """With two classes painted for certain, so that there is a mask to compare."""
        for name in ("add_class", "brush", "add_class", "brush"):
            self.act(name)
        while len(self.session.project.painted) < 2:
            self.act()
        checked = self.done["masks compared"]
        self.act("check_mask")
        assert self.done["masks compared"] == checked + 1
        self.act("check_objects")

    # Painting

    def brush(self, tool="Brush"):
        number = self._paintable() if tool == "Brush" else 0
        self._press(tool)
        size, points = int(self.rng.choice([1, 3, 5, 9])), self._points(self.rng.integers(1, 5))
        self.user.window.findChild(BrushSize).box.setValue(size)
        self.user.drag(*points)
        beyond = distance_to_path(points) - size / 2
        self._paint(beyond <= 0, number, unsure=abs(beyond) < 0.002)

    def side_brush(self):
        self._press("Brush")
        view, places = self._on_side_view()
        if view:
            number, section, size = self._paintable(), view.section, int(self.rng.choice([1, 3, 5]))
            self.user.window.findChild(BrushSize).box.setValue(size)
            points = np.floor([view.point_at(QPointF(place)) for place in places])
            QTest.mousePress(view, LEFT, NO_KEYS, places[0])
            QTest.mouseRelease(view, LEFT, NO_KEYS, places[1])
            beyond = distance_to_path(points)[:3, : len(section.along)] - size / 2
            cuts = self.strokes[2:], self._real("strokes")[2:], self.accepted[2:]
            labels, real, accepted = (section.flat(each[:, *section.region.slices]) for each in cuts)
            if number:
                inside = np.where(abs(beyond) < 0.002, real == number, beyond <= 0)
                labels[inside & ~accepted & ~np.isin(labels, self._hidden())] = number

    def move_crosshair(self):
        view, places = self._on_side_view()
        if view:
            QTest.mouseClick(view, LEFT, Qt.KeyboardModifier.ShiftModifier, places[0])

    def _on_side_view(self):
        """One of the side views, if they are in sight, and two places near its middle."""
        view = self._pick(self.user.window.findChild(SideViews).views)
        places = [view.rect().center() + QPoint(*self.rng.integers(-20, 20, 2).tolist()) for _ in range(2)]
        return view if view.isVisible() else None, places

    def erase(self):
        self.brush("Eraser")

    def polygon(self):
        self._press("Polygon")
        corners = self._points(3)
        if min(np.linalg.norm(corners - np.roll(corners, 1, axis=0), axis=1)) < 4:  # they would snap together
            return
        for corner in corners:
            self.user.drag(corner)
        self.user.key("Return")
        self._wait_for("Filling")
        on_edge = distance_to_path([*corners, corners[0]]) < 1 / LEAST_ZOOM  # clicks fall on whole screen pixels
        self._paint(inside_triangle(corners), self._paintable(), unsure=on_edge)

    def fill(self):
        """Unless the tolerance is full or the click is on a stroke, the image decides how far it gets."""
        self._press("Fill")
        tolerance, seed, labels = int(self.rng.choice([8, 8, 8, 100])), self._points(1), self.strokes[self.here]
        self.user.canvas.tool.tolerance.setValue(tolerance)
        self.user.drag(*seed)
        self._wait_for("Filling")
        at = tuple(seed[0])
        parts = ndimage.label(labels == labels[at])[0]
        reach = parts == parts[at]
        unsure = reach & (tolerance < 100 and not labels[at]) & (distance_to_path(seed) > 0)
        self._paint(reach, self._paintable(), unsure)

    def other_tool(self):
        """None of them may change the strokes."""
        tool = self._pick(("Touch up", "Exclude", "Region", "Pan", "Pick", "Click examples", "Scale bar"))
        if self._press(tool):
            start = self._points(1)[0]
            self.user.drag(start, start + self.rng.integers(-6, 7, 2))

    def click_object(self):
        """The result decides which pixels it paints, but not with what, and never accepted or hidden ones."""
        self._press("Click an object")
        self.user.wait()
        number, point = self._paintable(), self._on_object()
        self.user.drag(point)
        self._wait_for("Outlining")
        self._paint(False, number, unsure=True)

    def undo(self):
        self._travel("Undo", self.past, self.future)

    def redo(self):
        self._travel("Redo", self.future, self.past)

    def clear(self):
        self._press("Clear the strokes")
        self.strokes[self.here] = 0

    # Classes

    def choose_class(self):
        self._press(f"Class {self.rng.integers(1, MOST_CLASSES + 1)}")

    def add_class(self):
        if len(self.session.project.classes) < MOST_CLASSES:
            self._press("Add class")

    def merge_class(self):
        number = self.session.current_class
        if others := [each for each in self.session.project.names if each != number]:
            index = int(self.rng.integers(len(others)))
            self._press("Merge into", index)
            self.strokes[self.strokes == number] = others[index]

    def delete_class(self):
        self.strokes[self.strokes == self.session.current_class] = 0
        self._press("Delete")

    def hide_class(self):
        """More often it shows one again, or little could be painted."""
        if hidden := self._hidden():
            self._press(f"Class {hidden[0]}")
        self._press("Show or hide")

    # Looking and setting

    def switch_image(self):
        for _ in range(self.rng.integers(1, 4)):
            self._press(self._pick(("Next image", "Previous image")))

    def switch_slice(self):
        self._press(self._pick(("Next slice", "Previous slice", "Next painted slice")))

    def slide(self):
        sliders = [each for each in self.user.window.findChildren(QSlider) if each.isVisible() and each.isEnabled()]
        if sliders:
            slider = self._pick(sliders)
            spots = [QPoint(int(x), slider.height() // 2) for x in self.rng.integers(slider.width(), size=4)]
            QTest.mousePress(slider, Qt.MouseButton.MiddleButton, NO_KEYS, spots[0])  # it grabs the handle anywhere
            for spot in spots[1:]:
                QTest.mouseMove(slider, spot)
                QCoreApplication.processEvents()
            QTest.mouseRelease(slider, Qt.MouseButton.MiddleButton, NO_KEYS, spots[-1])

    def switch_tab(self):
        bar = self.user.window.tabs.tabBar()
        QTest.mouseClick(bar, LEFT, NO_KEYS, bar.tabRect(int(self.rng.integers(bar.count()))).center())

    def look(self):
        if self._press(name := self._pick(LOOKS)) and name == "Paint here next":
            self.user.wait()  # for the image to jump, before aiming at it

    def tune(self):
        self._press(
            self._pick(("Tune automatically", "Tune now", "Stop tuning", "Undo the tuning", "Reset the smoothing"))
        )

    def measure(self):
        self._press(self._pick(("Measure", "Classify objects")))

    def suggest(self):
        """What is accepted may lie anywhere on this plane but on the user's own strokes."""
        self._press("Suggest classes")
        if self.rng.random() < 0.6 and len(self.session.project.classes) <= MOST_CLASSES:
            self._wait_for("Suggesting")
            self._press("Suggest fewer")
            self._press("Accept the suggestion")
            self._wait_for("Making strokes")
            labels = self.strokes[self.here]
            np.copyto(labels, self._real("strokes")[self.here], where=labels == 0)
        self._press("Cancel the suggestion")

    def pause(self):
        """Until the next result, which leaves tuning and measuring under way."""
        session, seen = self.session, self.session.results.latest
        self._wait_until(lambda: session.results.latest is not seen or not session.results.busy)

    # Files

    def save(self):
        self._wait_for("Saving")
        self._press("Save project")
        self.saved = self._state()

    def reopen(self):
        self._decide_about_saving()
        history = self.session.history
        self._press("Open", [self.file])
        self._wait_until(lambda: self.session.history is not history)
        self._start_from_file()

    def export(self):
        if not any(job.writes for job in self.session.tasks.running):
            action = self._pick(list(EXPORTS))
            (folder := self.user.folder / "exports").mkdir(exist_ok=True)
            self._press(action, folder / f"out{EXPORTS[action]}" if EXPORTS[action] else folder)

    def close(self):
        """In the middle of a stroke's result, and of whatever else is running."""
        self.brush()
        self._decide_about_saving()
        user = self.user
        user.window.close()
        self._wait_until(lambda: not user.window.isVisible())
        user.leave()
        assert not user.threads(), "threads outlive the window"
        user.launch()
        open_paths(user.window, [self.file])
        self._wait_for("Opening")
        self._start_from_file()

    def crash(self):
        """The window ends without a word, once its work is kept. The next one offers all of it."""
        self._wait_for("Saving", "Exporting")
        user, before, unsaved = self.user, self._state(), self.session.history.unsaved
        user.wait_until_kept()
        user.restart(crash=True)
        notice = user.window.findChild(Autosave).notice
        if notice.isVisible():
            QTest.mouseClick(notice.buttons["Recover"], LEFT)
            self.done["recoveries"] += 1
        else:
            assert not unsaved or untuned(before[1]) == untuned(self.saved[1])
            open_paths(user.window, [self.file])
        self._wait_until(lambda: self.session.image)
        self.past, self.future = deque(maxlen=UNDO_STEPS), []
        self._expect(before)

    def check_mask(self):
        """What is on screen against a workbench that has seen none of the steps that led here."""
        self.user.wait()
        session, project = self.session, self.session.project
        if len(project.painted) < 2 or session.results.refusal:
            assert session.results.latest is None
            return
        fresh = Workbench()
        result = fresh.final(
            project, session.entry, session.plane, self.user.canvas.camera.view, session.results.as_batch
        )
        assert np.array_equal(session.results.final.segmentation.mask, result.mask), list(self.latest)
        assert self.user.canvas.result_layer.shown.result is session.results.final
        for view in (each for each in self.user.window.findChild(SideViews).views if each.isVisible()):
            side = view.results.result(view.section).mask()[session.plane]
            assert np.array_equal(side, result.mask[view.section.region.slices].ravel()), list(self.latest)
        self.done["masks compared"] += 1

    def _answer(self, parent, question, answers):
        return next(each for each in (self.wanted_answer, "Stop and close", "Replace") if each in answers)

    def _decide_about_saving(self):
        self._wait_for("Saving")
        self.wanted_answer = self._pick(("Save", "Save", "Discard"))
        if self.wanted_answer == "Save":
            self.saved = self._state()

    # The model

    def _start_from_file(self):
        self.past, self.future = deque(maxlen=UNDO_STEPS), []
        self._expect(self.saved)

    def _state(self):
        return self.strokes.copy(), self.session.project

    def _expect(self, state):
        self.strokes = state[0].copy()
        assert untuned(self.session.project) == untuned(state[1]), list(self.latest)

    def _hidden(self):
        return [each.number for each in self.session.project.classes if not each.visible]

    def _paintable(self):
        number = self.session.current_class
        return number if number and number not in self._hidden() else None

    def _paint(self, inside, number, unsure):
        """Where `unsure`, a pixel may be painted or stay as it was."""
        if number is not None:
            labels, painted = self.strokes[self.here], self._real("strokes")[self.here] == number
            free = ~self.accepted[self.here] & ~np.isin(labels, self._hidden())
            labels[np.where(unsure, painted, inside) & free] = number

    def _travel(self, action, source, target):
        before = self._state()
        assert self._press(action) == bool(source)
        if source:
            target.append(before)
            self._expect(source.pop())

    def _last_step(self):
        past = self.session.history._past
        return past[-1] if past else None

    def _real(self, layer):
        layers = {entry.path.name: getattr(entry, layer) for entry in self.session.project.images}
        found = [layers[name].get(plane) for name, plane in PLACES]
        return np.array([each.read() if each else np.zeros(SHAPE) for each in found], np.uint8)
