"""Fixtures for every test: no screen is needed, and no thread may outlive its test."""

import os
import threading

import pytest

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and take the other test process's core

# Threads that belong to the window. The algorithms' and the libraries' pools last as long as the process.
WINDOW_THREADS = ("treebrush-worker", "treebrush-job", "treebrush-executor")


@pytest.fixture(autouse=True)
def no_leaked_threads():
    yield
    assert not [thread.name for thread in threading.enumerate() if thread.name.startswith(WINDOW_THREADS)]


@pytest.fixture
def user(qtbot, tmp_path, monkeypatch, no_leaked_threads):
    """Someone in front of a fresh, empty window: see `driving.User`."""
    from driving import User, keep_settings_in

    keep_settings_in(tmp_path / "settings")
    user = User(qtbot, tmp_path, monkeypatch)
    yield user
    user.leave()
