"""Starts the application."""

import gc
import os
import signal
import sys
import threading
from pathlib import Path

from PySide6.QtCore import QStandardPaths, Qt, QTimer
from PySide6.QtWidgets import QApplication

from treebrush.algorithms.features import dino
from treebrush.gui.actions.opening import open_paths
from treebrush.gui.actions.recovery import offer_leftovers
from treebrush.gui.child_process import ChildProcess
from treebrush.gui.errors import start_log
from treebrush.gui.plugins import PLUGINS
from treebrush.gui.window import Window

# The GUI thread waits up to this long for the GIL each time NumPy or Qt lets go of it. The default is 5 ms.
SWITCH_SECONDS = 0.0002
LOG_NAME = "treebrush.log"
COLLECT_MILLISECONDS = 1000
FULL_COLLECTION_EVERY = 20


def run(paths: list[Path]) -> int:
    window = launch(paths)
    window.closed.connect(lambda: QTimer.singleShot(0, QApplication.exit))
    try:
        return QApplication.exec()
    finally:
        window.session.close()


def launch(paths: list[Path]) -> Window:
    """Set up the process and show the window, short of running the event loop."""
    set_up_process()
    start_log(Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.AppLocalDataLocation), LOG_NAME))
    window = Window(PLUGINS)
    sys.excepthook = lambda kind, error, trace: window.session.report(error)
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, lambda number, frame: QTimer.singleShot(0, window.close))
    _collect_when_idle(window)
    dino.run_by(ChildProcess().call)  # its process ends with this one
    window.show()
    open_paths(window, paths)
    offer_leftovers(window)
    QTimer.singleShot(0, window.session.worker.start)
    return window


def set_up_process() -> None:
    gc.disable()  # see `_collect_when_idle`
    sys.setswitchinterval(SWITCH_SECONDS)
    QApplication.setOrganizationName("Treebrush")
    QApplication.setApplicationName("Treebrush")
    QApplication.setDesktopFileName("treebrush")
    if sys.platform == "win32":  # or AltGr counts as Ctrl+Alt, and typing µ or @ would set off a shortcut
        os.environ.setdefault("QT_QPA_PLATFORM", "windows:altgr")
    if QApplication.instance() is None:
        QApplication(sys.argv[:1])


def _collect_when_idle(window: Window) -> None:
    """Left to itself, the collector would stall a stroke, and might delete a widget from the worker's thread."""
    ticks = modules = 0

    def collect() -> None:
        nonlocal ticks, modules
        if QApplication.mouseButtons() == Qt.MouseButton.NoButton and not window.session.dragging:
            ticks += 1
            if len(sys.modules) > modules:  # a library's objects live for good, and walking them takes many frames
                modules = len(sys.modules)
                gc.freeze()
            gc.collect(1 if ticks % FULL_COLLECTION_EVERY else 2)

    def collect_all() -> None:
        """The last work's features may have been frozen with a library, and would never be freed."""
        gc.unfreeze()
        gc.collect()
        gc.freeze()

    window.session.worker.forgot.connect(collect_all)
    timer = QTimer(window, interval=COLLECT_MILLISECONDS)
    timer.timeout.connect(collect)
    timer.start()
