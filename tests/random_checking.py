"""What the random user does once there is a result: accepts it, edits its objects, checks it and reviews a batch."""

from dataclasses import replace

import numpy as np
from batch_runs import rows
from driving import LEFT, NO_KEYS
from hasty_hands import Hands
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog

from treebrush.formats.strokes import read_mask
from treebrush.gui.batch.dialog import BatchDialog
from treebrush.gui.panels.accuracy import AccuracyDialog
from treebrush.gui.panels.measuring import MeasurePanel
from treebrush.project.results.analysis import Analyser
from treebrush.project.results.masking import Masks
from treebrush.project.workbench import Workbench


def read(layer, shape):
    return layer.read() if layer else np.zeros(shape, int)


class CheckingHands(Hands):
    """The results that it compares with come from a workbench that has seen none of the steps that led here."""

    def accept(self):
        """What is accepted is the finished mask, in the area alone, and what was accepted before stays."""
        self._press("Accept an area")
        self.user.wait()
        session, shape, project = self.session, self.session.image.shape, self.session.project
        before, inside = read(session.accepted, shape), np.ones(shape, bool)
        if session.results.refusal:
            return
        if self.rng.random() < 0.2:
            self._press("Accept the result")
        else:
            self.user.canvas.tool.subtract.setChecked(False)
            inside = self._drag_box()
        self._wait_for("Accepting")
        now = read(session.accepted, shape)
        if session.results.as_batch or len(project.painted) < 2:
            assert np.array_equal(now, before)
            return
        mask = Masks(Workbench()).whole(project, project.image(session.entry.id)).reshape(-1, *shape)[session.plane]
        assert ((now == np.where(before > 0, before, mask * (inside == 1))) | (inside == 0.5)).all(), list(self.latest)

    def release(self):
        session = self.session
        if self.rng.random() < 0.7:
            self._press("Release what is accepted")
            assert session.accepted is None
            return
        self._press("Accept an area")
        self.user.canvas.tool.subtract.setChecked(True)
        before, inside = read(session.accepted, session.image.shape), self._drag_box()
        self._wait_for("Releasing")
        assert ((read(session.accepted, before.shape) == before * (inside == 0)) | (inside == 0.5)).all()

    def name_region(self):
        self._press("Count in regions")
        tool, session, name = self.user.canvas.tool, self.session, self._pick(("Top", "=1+1", "Опухоль"))
        tool.names.setEditText(name)
        tool.subtract.setChecked(subtract := bool(self.rng.random() < 0.3))

        def names():
            return np.array(["", *session.entry.region_names])[read(session.entry.regions, session.image.shape)]

        before, inside = names(), self._drag_box()
        self._wait_for("Marking")
        assert ((names() == np.where(inside == 1, "" if subtract else name, before)) | (inside == 0.5)).all()

    def edit_objects(self):
        if self.rng.random() < 0.1:
            self._press("Clear the object edits")
            return
        self._press("Edit objects")
        if (found := self.session.analysis.findings) and not found.numbers.any():  # all of it is background
            project = self.session.project
            self.session.edit(replace(project, counting=replace(project.counting, background=0)), "background")
        if self.rng.random() < 0.7:
            self.user.wait()  # or else the objects on screen are out of date
        self.user.canvas.tool.buttons[self._pick(("Cut", "Merge", "Delete"))].click()
        self.user.drag(self._on_object(), *self._points(self.rng.integers(3)))

    def choose_measures(self):
        panel, project = self.user.window.findChild(MeasurePanel), self.session.project
        if self.rng.random() < 0.5:
            self._pick(list(panel.measures.groups.values())).click()
        elif project.classes:
            step, number = self._pick(("fill", "split", "grow", "largest")), self._pick(project.classes).number
            change = {step: set(getattr(project.clean_up, step)) ^ {number}, "min_pixels": self._pick((0, 0, 20))}
            self.session.edit(replace(project, clean_up=replace(project.clean_up, **change)), "clean-up")

    def check_points(self):
        session = self.session
        if not (self._has_result() and self._press("Check the accuracy")):
            return
        dialog = self.user.window.findChild(AccuracyDialog)
        self.user.wait()
        if dialog.sample:
            dialog.buttons["Classify points"].click()
            answers = [point.answer for point in dialog.sample.points]
            for _ in range(min(answers.count(0), self.rng.integers(1, 8))):
                self.user.wait()
                number = answers[answers.index(0)] = self._pick([-1, *(n for n in session.project.names if n < 10)])
                QTest.keyClick(dialog, str(number) if number > 0 else Qt.Key.Key_Space)
            assert [point.answer for point in session.entry.points.points] == answers
            dialog.buttons["Show the result"].click()
            if self.rng.random() < 0.5:
                self.user.wait()
                assert sum(each.counts.sum() for each in dialog.accuracies) <= sum(each > 0 for each in answers)
        self._close(dialog)
        assert not self.user.canvas.overlays_hidden

    def review(self):
        """The project's images go through a batch, one is accepted or left out, and the batch runs again."""
        session, user = self.session, self.user
        if not (self._has_result() and self._press("Batch")):
            return
        dialog = user.window.findChild(BatchDialog)
        user.wait()
        dialog.buttons["Start"].click()
        user.wait()
        dialog.review()
        review, out = dialog.reviewer, dialog.run.order.folder
        user.wait()
        cells = review.table.rows
        row = review.table.visualRect(cells.index(int(self.rng.integers(3)), 1))
        QTest.mouseClick(review.table.viewport(), LEFT, NO_KEYS, row.center())
        (chosen,) = review.table.chosen
        review.buttons[button := self._pick(("Accept", "Leave out"))].click()
        user.wait()
        statuses = {each.label: cells.statuses.get(each, each.state) for each in map(cells.image, range(3))}
        seen = read_mask(chosen.mask).labels if button == "Accept" and chosen.mask else None
        review.buttons["Rerun"].click()
        user.wait()
        if len(session.project.painted) < 2:  # the accepted mask has covered the last strokes of a class
            assert "Paint at least two" in user.problems.pop()
            self._close(review, dialog)
            return
        assert {row["file"]: row["status"] for row in rows(out / "images.csv")} == statuses, list(self.latest)
        assert seen is None or np.array_equal(read_mask(chosen.mask).labels, seen), list(self.latest)
        masks, files = Masks(Workbench()), {each.source: each.mask for each in dialog.run.state.outcomes}
        for entry in session.project.images:
            if entry.labels:
                assert np.array_equal(
                    read_mask(files[entry.path]).labels.squeeze(), masks.whole(session.project, entry).squeeze()
                ), list(self.latest)
        self.done["batches compared"] += 1
        self._close(review, dialog)

    def check_objects(self):
        self._press("Edit objects")
        session = self.session
        if not self._has_result():
            return
        found = session.analysis.findings
        assert session.analysis.current, (session.analysis.problem, list(self.latest))
        fresh = Analyser(Masks(Workbench())).measured(session.project, session.entry, session.plane)
        assert np.array_equal(found.numbers.ravel(), fresh.measurements.number_image.ravel()), list(self.latest)
        for name, column in fresh.report.object_columns().items():
            np.testing.assert_array_equal(found.columns[name], column, f"{name} after {list(self.latest)}")
        self.done["objects compared"] += 1

    def _has_result(self):
        self.user.wait()
        return len(self.session.project.painted) > 1 and not self.session.results.refusal

    def _on_object(self):
        """A pixel in sight, which lies on an object if that is easily had."""
        points, found = self._points(20), self.session.analysis.findings
        numbers = found.numbers[self.session.plane - found.analysis.planes.start] if found else None
        return points[np.argmax(numbers[tuple(points.T)] > 0) if found else 0]

    def _drag_box(self):
        """Return 1 inside it, 0 outside, and 0.5 on its edge, which runs through the middle of pixels."""
        corners = self._points(2)
        while np.ptp(corners, axis=0).min() < 5:
            corners = self._points(2)
        self.user.drag(*corners)
        (top, left), (bottom, right) = np.sort(corners, axis=0)
        inside = np.zeros(self.session.image.shape)
        inside[top : bottom + 1, left : right + 1] = 0.5
        inside[top + 1 : bottom, left + 1 : right] = 1
        return inside

    def _close(self, *dialogs):
        for dialog in dialogs:
            QDialog.reject(dialog)
        with self.user.qtbot.waitActive(self.user.window):
            self.user.window.activateWindow()
        self.user.qtbot.wait(1)
