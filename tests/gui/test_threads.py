import gc
import subprocess
import sys
import threading
import weakref
from dataclasses import replace

import numpy as np
import tifffile
from driving import PATIENCE

from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.gui import app, worker
from treebrush.gui.panels.status import Status


def test_a_running_preview_is_shown_and_only_the_newest_request_follows(user, monkeypatch):
    user.open_painted()
    entered, go_on, asked, shown = threading.Event(), threading.Event(), [], []
    preview = worker.preview

    def held(workbench, request):
        asked.append(request.number)
        entered.set()
        go_on.wait()
        return preview(workbench, request)

    monkeypatch.setattr(worker, "preview", held)
    session = user.session
    session.results.changed.connect(
        lambda: shown.append((session.results.latest.request.number, session.results.latest.final))
    )
    user.drag((5, 90))
    entered.wait()
    user.drag((20, 80), (30, 80), (40, 80))
    go_on.set()
    user.wait()
    first, last = asked
    assert last == session.results.request.number > first + 1
    assert shown[:3] == [(first, False), (last, False), (last, True)]


def test_no_qt_class_is_left_for_another_thread_to_make():
    check = (
        "from PySide6 import QtCore, QtGui, QtWidgets; "
        "from treebrush.gui.event_loop import Dispatcher; Dispatcher(QtCore.QObject());"
        "assert not [name for each in (QtCore, QtGui, QtWidgets) for name in dir(each) if name not in vars(each)]"
    )
    subprocess.run([sys.executable, "-c", check], check=True)


def test_a_job_shows_progress_and_can_be_cancelled(user):
    halfway, outcomes = threading.Event(), []

    def endless(job):
        job.progress(0.5)
        halfway.set()
        job.cancelled.wait(PATIENCE / 1000)
        check_cancelled()

    user.session.tasks.run("Counting", endless, outcomes.append)
    halfway.wait()
    status = user.window.findChild(Status)
    status.refresh()
    assert (status.activity.text(), status.progress.value()) == ("Counting…", 50)
    status.stop.click()
    user.wait()
    assert not outcomes


def test_closing_asks_before_it_stops_an_export(user):
    job = user.session.tasks.run("Exporting", lambda job: job.cancelled.wait(), writes=True)
    user.answers += ["Keep going"]
    assert not user.window.close() and not job.cancelled.is_set()
    user.answers += ["Stop and close"]
    assert user.window.close() and job.cancelled.is_set()


def test_an_unexpected_error_is_shown_and_logged_and_the_work_goes_on(user, monkeypatch, caplog):
    user.open_painted()
    with monkeypatch.context() as broken:
        broken.setattr(worker, "preview", lambda workbench, request: 1 / 0)
        user.drag((5, 90))
        user.wait()
    assert "your work is kept" in user.problems.pop() and "ZeroDivisionError" in caplog.text
    user.problems.clear()  # the message resizes the canvas, which may ask, and fail, once more
    assert user.session.results.latest is None and user.session.strokes.read()[5, 90] == 2
    user.drag((9, 90))
    user.wait()
    assert user.session.results.final


def test_no_job_starts_once_the_window_has_closed(user):
    user.window.close_unasked()
    assert user.session.tasks.run("Late", lambda job: job.cancelled.wait(PATIENCE / 1000)).cancelled.is_set()
    assert not user.threads()


def test_the_worker_lets_go_of_work_that_is_put_away(user):
    user.open_painted()
    workbench = weakref.ref(user.session.worker._workbench)
    with user.qtbot.waitCallback(timeout=PATIENCE) as forgot:
        user.session.worker.forgot.connect(forgot)
        user.choose("Close", "Discard")
    assert workbench() is None  # without the collector, which would stall the window


def test_a_cycle_that_was_set_aside_does_not_keep_work_that_is_put_away(user):
    user.open_painted()
    cycle = [user.session.worker._workbench]
    cycle.append(cycle)
    workbench = weakref.ref(cycle[0])
    try:
        app._collect_in_small_steps(user.window)
        del cycle
        user.choose("Close", "Discard")
        user.qtbot.waitUntil(lambda: workbench() is None, timeout=PATIENCE)
    finally:
        gc.unfreeze()


def test_a_change_of_slice_while_relinking_shows_the_new_file(user):
    for name, level in (("old.tif", 10), ("new.tif", 20)):
        pixels = np.full((3, 32, 32), level, np.uint8)
        tifffile.imwrite(user.folder / name, pixels, imagej=True, metadata={"axes": "ZYX"})
    user.choose("Open", [user.folder / "old.tif"])
    session = user.session
    session.edit(session.project.with_images([replace(session.entry, path=user.folder / "new.tif")]), "relink")
    session.show_plane(1)
    user.wait()
    assert (session.image.name, session.plane) == ("new.tif", 1)
