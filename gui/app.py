"""Starts the application."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QStandardPaths, QTimer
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
COLLECT_MILLISECONDS = 50
NEW_OBJECTS, WALKED_OBJECTS = 300, 5000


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
    _collect_in_small_steps(window)
    dino.run_by(ChildProcess().call)  # its process ends with this one
    window.show()
    open_paths(window, paths)
    offer_leftovers(window)
    QTimer.singleShot(0, window.session.worker.start)
    return window


def set_up_process() -> None:
    gc.disable()  # see `_collect_in_small_steps`
    sys.setswitchinterval(SWITCH_SECONDS)
    QApplication.setOrganizationName("Treebrush")
    QApplication.setApplicationName("Treebrush")
    QApplication.setDesktopFileName("treebrush")
    if sys.platform == "win32":  # or AltGr counts as Ctrl+Alt, and typing µ or @ would set off a shortcut
        os.environ.setdefault("QT_QPA_PLATFORM", "windows:altgr")
    if QApplication.instance() is None:
        QApplication(sys.argv[:1])


def _collect_in_small_steps(window: Window) -> None:
    """Left to itself, the collector would stall a stroke, and might delete a widget from the worker's thread.

    What survives is set aside, since nearly all of it belongs to libraries and walking that takes many frames.
    """

    def collect() -> None:
        if gc.get_count()[0] > NEW_OBJECTS:
            gc.collect()
            if len(gc.get_objects()) > WALKED_OBJECTS:
                gc.freeze()

    def free(workbench: Callable[[], object]) -> None:
        """A cycle that was set aside, as through a cancelled call's traceback, would keep gigabytes for good."""
        if workbench():
            gc.collect()
        if workbench():
            gc.unfreeze()
            gc.collect()
            gc.freeze()

    gc.freeze()
    window.session.worker.forgot.connect(free)
    timer = QTimer(window, interval=COLLECT_MILLISECONDS)
    timer.timeout.connect(collect)
    timer.start()
