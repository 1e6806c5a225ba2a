"""Drives the window as a user does, with events that pass through Qt's own delivery."""

import threading

import numpy as np
import PIL.Image
from PySide6.QtCore import QCoreApplication, QEvent, QSettings, QStandardPaths, Qt
from PySide6.QtGui import QImage, QKeySequence
from PySide6.QtTest import QTest

from treebrush.algorithms.objects import sam
from treebrush.gui import dialogs
from treebrush.gui.actions import recovery
from treebrush.gui.actions.opening import open_paths
from treebrush.gui.batch.run import BatchRun
from treebrush.gui.plugins import PLUGINS
from treebrush.gui.session import Session
from treebrush.gui.state.analysis import LiveAnalysis
from treebrush.gui.state.pretrained import PretrainedFeatures
from treebrush.gui.state.results import LiveResults
from treebrush.gui.state.tuning import Tuning
from treebrush.gui.window import Window
from treebrush.project.storing.recovery import Recovery

LEFT, NO_KEYS = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
PATIENCE = 300_000  # milliseconds: the first run compiles the kernels
WINDOW_THREADS = ("treebrush-worker", "treebrush-job", "treebrush-executor")
DIALOGS = ("tell", "ask", "choose", "choose_each", "confirm", "colour", "files_to_open", "folder", "file_to_save")


def keep_settings_in(folder):
    QStandardPaths.setTestModeEnabled(True)
    QCoreApplication.setOrganizationName("Treebrush")
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(folder))


def gui_thread_only(state, name):
    assert threading.current_thread() is threading.main_thread(), f"another thread reads {type(state).__name__}.{name}"
    return object.__getattribute__(state, name)


def two_halves(shape=(96, 128)):
    """Dark on the left, bright on the right, and noisy."""
    truth = np.broadcast_to(1 + (np.arange(shape[1]) >= shape[1] // 2), shape)
    return (truth * 80 + np.random.default_rng(0).normal(0, 12, shape)).clip(0, 255).astype(np.uint8), truth


class User:
    """Points are (y, x) on the image. Each dialog takes the next of `answers`; a problem shown fails the test."""

    def __init__(self, qtbot, folder, monkeypatch):
        self.qtbot, self.folder = qtbot, folder
        self.answers, self.questions, self.problems = [], [], []
        for name in DIALOGS:
            monkeypatch.setattr(dialogs, name, self._answer)
        for state in (Session, LiveResults, LiveAnalysis, Tuning, PretrainedFeatures, BatchRun):
            monkeypatch.setattr(state, "__getattribute__", gui_thread_only, raising=False)
        monkeypatch.setattr(sam, "installed", lambda: False)  # whatever this machine has
        monkeypatch.setattr(recovery, "recovery_folder", lambda: folder / "recovery")
        self.launch()

    def launch(self):
        self.window = Window(PLUGINS)
        self.session, self.canvas = self.window.session, self.window.canvas
        self.session.problem.connect(self.problems.append)
        self.window.setWindowState(Qt.WindowState.WindowNoState)
        self.window.resize(1366, 700)
        with self.qtbot.waitActive(self.window):
            self.window.show()
            self.window.activateWindow()
        self.session.worker.start()

    def leave(self):
        self.window.close_unasked()
        QCoreApplication.processEvents()
        self.window.deleteLater()
        QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        assert not self.problems and not self.answers

    def restart(self, crash=False):
        if crash:
            autosave = self.window.findChild(recovery.Autosave)
            autosave.executor.close()
            autosave.file.close()
            autosave.file = Recovery(self.folder / "nowhere")
        self.leave()
        self.launch()
        recovery.offer_leftovers(self.window)
        self.wait()

    def wait_until_kept(self):
        """Until the recovery file holds the work."""
        autosave = self.window.findChild(recovery.Autosave)
        self.qtbot.waitUntil(lambda: not autosave.timer.isActive() and autosave.executor.idle, timeout=PATIENCE)

    def threads(self):
        return [thread.name for thread in threading.enumerate() if thread.name.startswith(WINDOW_THREADS)]

    def _answer(self, parent, question, *details, **options):
        self.questions.append(question)
        return self.answers.pop(0)

    def wait(self):
        """Until it is still idle after the queued signals, since one of those may start more work."""

        def settled():
            was_idle = self.session.idle
            QCoreApplication.processEvents()
            return was_idle and self.session.idle

        QCoreApplication.processEvents()
        self.qtbot.waitUntil(settled, timeout=PATIENCE)

    def open(self, pixels, name="image.png"):
        path = self.folder / name
        np.save(path, pixels) if name.endswith(".npy") else PIL.Image.fromarray(pixels).save(path)
        open_paths(self.window, [path])
        self.wait()
        return path

    def open_painted(self):
        """Opens `two_halves` and paints a stroke on each. Returns the true mask."""
        pixels, truth = two_halves()
        self.open(pixels)
        self.drag((10, 20), (80, 30))
        self.key("2")
        self.drag((10, 100), (80, 110))
        self.wait()
        return truth

    def choose(self, action, *answers):
        """Picks a menu's action by its text, and waits for what follows."""
        self.answers += answers
        assert self.window.menus.actions[action].isEnabled()
        self.window.menus.actions[action].trigger()
        self.wait()

    def key(self, keys):
        QTest.keySequence(self.window.windowHandle(), QKeySequence(keys))

    def position(self, point):
        """Of the middle of a pixel, in the window."""
        return self.canvas.mapTo(self.window, self.canvas.camera.to_pane((point[0] + 0.5, point[1] + 0.5))).toPoint()

    def drag(self, *points, button=LEFT, release=True):
        QCoreApplication.processEvents()  # the layout settles before the user aims
        handle = self.window.windowHandle()
        QTest.mouseMove(handle, self.position(points[0]))
        # Each QTest call runs the event loop, where a late result may move the image. So the aim is taken only now.
        positions = [self.position(point) for point in points]
        QTest.mousePress(handle, button, NO_KEYS, positions[0])
        for position in positions[1:]:
            QTest.mouseMove(handle, position)
        if release:
            QTest.mouseRelease(handle, button, NO_KEYS, positions[-1])

    def seen(self, point, pane=0):
        """The red, green and blue on screen at a pixel."""
        picture = self.window.grab().toImage().convertToFormat(QImage.Format.Format_RGB32)
        position = self.position(point)
        return picture.pixelColor(position.x() + int(pane * self.canvas.camera.width), position.y()).getRgb()[:3]
