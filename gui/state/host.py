"""The ground floor of the session: the threads that it owns, and what it tells the user."""

import logging
from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, Signal

from treebrush.algorithms.data.errors import InputError
from treebrush.gui.errors import explain
from treebrush.gui.threads.background import Jobs, Lane, load_qt_classes


class Host(QObject):
    busy_changed = Signal()
    message = Signal(str)  # passing news, for the status bar
    problem = Signal(str)  # stays in sight until dismissed

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        load_qt_classes()
        self.jobs = Jobs(self)
        self.jobs.failed.connect(self.report)
        self.jobs.changed.connect(self.busy_changed)

    def lane(self, then: Callable[[Any], object]) -> Lane:
        """A thread for short, repeated work, which ends with the session. `then` gets each outcome."""
        lane = Lane(self)
        lane.done.connect(then)
        lane.failed.connect(self.report)
        return lane

    @property
    def idle(self) -> bool:
        return not self.jobs.running and all(lane.idle for lane in self.findChildren(Lane))

    def report(self, error: BaseException) -> None:
        self.log(error)
        self.problem.emit(explain(error))

    def log(self, error: BaseException) -> None:
        if not isinstance(error, InputError):
            logging.getLogger("treebrush").error("Unexpected error", exc_info=error)

    def close(self) -> None:
        self.jobs.close()
        for lane in self.findChildren(Lane):
            lane.close()
