"""The one way from other threads into Qt's event loop."""

from collections.abc import Callable

from PySide6 import QtCore, QtGui, QtOpenGL, QtWidgets
from PySide6.QtCore import QObject, Qt, Signal

QUEUED = Qt.ConnectionType.QueuedConnection


class Dispatcher(QObject):
    """Runs the calls that any thread posts on the GUI thread, in order, for as long as its parent lives."""

    _posted = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        _load_qt_classes()
        self._posted.connect(self._run, QUEUED)

    def post(self, call: Callable[[], object]) -> None:
        self._posted.emit(call)

    def _run(self, call: Callable[[], object]) -> None:
        call()


def _load_qt_classes() -> None:
    """PySide makes each class on its first use, and crashes if a second thread uses one that is half made.

    pyqtgraph touches them all when an executor imports it, so the GUI thread has to be first. It also loads QtOpenGL,
    which would hold the GIL for a whole frame.
    """
    for module in (QtCore, QtGui, QtOpenGL, QtWidgets):
        for name in dir(module):
            getattr(module, name)
