"""The window's state, driven without Qt: a queue stands in for the event loop."""

import threading
from dataclasses import replace
from queue import SimpleQueue

import numpy as np
import pytest
from specimens import entry_for

from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.gui.events import Emitter
from treebrush.gui.session import Session
from treebrush.project.project import Project
from treebrush.project.workbench import Workbench

TRUTH = np.broadcast_to(1 + (np.arange(80) >= 40), (60, 80))


class Loop:
    def __init__(self):
        self.calls, self.problems = SimpleQueue(), []
        self.session = Session(self.calls.put)
        self.session.problem.connect(self.problems.append)
        self.session.worker.start()

    def until(self, done):
        while not done():
            self.calls.get(timeout=300)()

    def settle(self):
        self.until(lambda: self.session.idle and self.calls.empty())


@pytest.fixture
def loop():
    yield (loop := Loop())
    loop.session.close()
    assert not loop.problems


@pytest.fixture
def painted(loop, tmp_path):
    np.save(path := tmp_path / "halves.npy", TRUTH + np.random.default_rng(0).normal(0, 0.1, TRUTH.shape))
    strokes = np.zeros(TRUTH.shape, np.uint8)
    strokes[10:50, 10:14], strokes[10:50, 60:64] = 1, 2
    loop.session.start(Project(images=(entry_for(path, {0: strokes}),)))
    loop.settle()
    return loop.session


def test_painted_work_gets_the_tuned_result_of_a_fresh_workbench(painted):
    assert painted.tuning.shown.outcome.done() and not painted.history.unsaved
    mask = painted.results.final.segmentation.mask
    assert np.array_equal(mask, Workbench().final(painted.project, painted.entry).mask)
    assert np.mean(mask == TRUTH) > 0.98


def test_only_a_change_of_its_inputs_asks_for_another_result(loop, painted):
    result, project = painted.results.final, painted.project
    painted.edit(project.with_classes([replace(project.classes[0], name="Left")]), "rename")
    assert painted.results.final is result and painted.idle
    painted.edit(painted.project.with_settings_by_hand(smoothing=2.0), "smoothing")
    assert painted.results.final is None and painted.results.latest is result
    loop.settle()
    assert painted.results.final.request.project.settings.smoothing == 2


def test_measuring_waits_for_a_watcher_and_for_the_end_of_a_drag(loop, painted):
    analysis = painted.analysis
    painted.set_dragging(True)
    analysis.watchers.append(lambda: True)
    analysis.refresh()
    loop.settle()
    assert analysis.findings is None
    painted.set_dragging(False)
    loop.settle()
    assert analysis.current and np.array_equal(analysis.findings.mask[0], painted.results.final.segmentation.mask)


def test_nothing_of_a_file_outlives_reloading_it(loop, painted):
    painted.analysis.watchers.append(lambda: True)
    painted.analysis.refresh()
    loop.settle()
    pixels = np.load(painted.entry.path)
    pixels[:, 20:40] += 1
    np.save(painted.entry.path, pixels)
    painted.reload()
    assert painted.results.latest is None and painted.analysis.findings is None
    loop.settle()
    assert painted.analysis.findings.analysis.report.classes.fractions == pytest.approx([0.25, 0.75], abs=0.02)


def test_an_executor_finishes_what_has_begun_and_skips_to_the_newest(loop):
    outcomes, begun, go_on = [], threading.Event(), threading.Event()
    executor = loop.session.tasks.executor(outcomes.append)
    executor.submit(lambda: (begun.set(), go_on.wait(), "first")[-1])
    begun.wait()
    for name in ("second", "third"):
        executor.submit(lambda name=name: name)
    go_on.set()
    loop.settle()
    assert outcomes == ["first", "third"]


def test_cancelling_an_executor_stops_its_work_and_drops_the_outcome(loop):
    outcomes, begun = [], threading.Event()

    def endless():
        begun.set()
        while True:
            check_cancelled()

    executor = loop.session.tasks.executor(outcomes.append)
    executor.submit(endless)
    begun.wait()
    executor.cancel()
    executor.submit(lambda: "next")
    loop.settle()
    assert outcomes == ["next"]


def test_a_listener_that_fails_does_not_silence_the_others(monkeypatch):
    emitter, heard, errors = Emitter(), [], []
    monkeypatch.setattr("sys.excepthook", lambda kind, error, trace: errors.append(kind))
    emitter.connect(lambda number: 1 / number)
    emitter.connect(heard.append)
    emitter.emit(0)
    assert (heard, errors) == ([0], [ZeroDivisionError])
