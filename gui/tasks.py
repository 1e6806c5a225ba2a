"""Two ways to keep work off the GUI thread: long jobs that the user sees, and executors for short, repeated work.

The work is given frozen values and returns one. Only its callbacks, which run on the GUI thread, touch the session.
"""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, TypeAlias, TypeVar

from treebrush.algorithms.compute.threads import Cancelled, cancellable, check_cancelled
from treebrush.gui.events import Emitter

Outcome = TypeVar("Outcome")
Callback: TypeAlias = Callable[[], object]
Post: TypeAlias = Callable[[Callback], None]  # has the GUI thread make a call later; any thread may use it
OnError: TypeAlias = Callable[[Exception], object]


@dataclass(eq=False)
class Job:
    label: str  # as in "Exporting mask.png"
    writes: bool = False  # the user is asked before closing the window stops it
    share_done: float | None = None  # None until the job can tell
    cancelled: threading.Event = field(default_factory=threading.Event)

    def progress(self, share_done: float, label: str | None = None) -> None:
        """The job's own thread reports with this. It raises `Cancelled` if the user has stopped the job."""
        self.share_done, self.label = share_done, label or self.label
        check_cancelled()

    def cancel(self) -> None:
        self.cancelled.set()


class LatestOnlyExecutor(Generic[Outcome]):
    """One thread on which newer work replaces the work that still waits. Work that has begun is finished."""

    def __init__(self, post: Post, then: Callable[[Outcome], object], otherwise: OnError) -> None:
        self._post, self._then, self._otherwise = post, then, otherwise
        self._pool: ThreadPoolExecutor | None = ThreadPoolExecutor(1, "treebrush-executor")
        self._cancel_waiting: Callback = lambda: None
        self._cancelled = threading.Event()
        self._submitted = self._settled = 0

    @property
    def idle(self) -> bool:
        return self._settled == self._submitted

    def submit(self, work: Callable[[], Outcome]) -> None:
        if self._pool:
            self._cancel_waiting()
            self._submitted += 1
            end, cancelled = partial(self._end, self._submitted), self._cancelled
            attempt = partial(_attempt, work, cancelled, self._then, self._otherwise)
            post = self._post
            self._cancel_waiting = self._pool.submit(lambda: post(partial(end, attempt()))).cancel

    def cancel(self) -> None:
        """Stop all work so far, and drop its outcome."""
        self._cancelled.set()
        self._cancelled, self._settled = threading.Event(), self._submitted

    def close(self) -> None:
        self.cancel()
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
        self._pool = None

    def _end(self, number: int, callback: Callback | None) -> None:
        if number > self._settled:
            self._settled = number
            if callback:
                callback()


class TaskRunner:
    """Owns the jobs, each on a thread of its own, and the executors. Errors that nobody takes go to `report`."""

    def __init__(self, post: Post, report: OnError) -> None:
        self.post, self._report = post, report
        self.changed = Emitter[()]()  # a job has begun or ended
        self.running: dict[Job, threading.Thread] = {}
        self._executors: list[LatestOnlyExecutor[Any]] = []
        self._closed = False

    @property
    def idle(self) -> bool:
        return not self.running and all(executor.idle for executor in self._executors)

    def run(
        self,
        label: str,
        work: Callable[[Job], Outcome],
        then: Callable[[Outcome], object] = lambda outcome: None,
        otherwise: OnError | None = None,
        *,
        writes: bool = False,
    ) -> Job:
        """Start a job, which the status bar shows. Unless it is cancelled, `then` or `otherwise` follows."""
        job, post = Job(label, writes), self.post
        if self._closed:  # a timer or a posted call may still ask, and nothing would stop the thread
            job.cancel()
            return job
        end = partial(self._end, job)
        attempt = partial(_attempt, partial(work, job), job.cancelled, then, otherwise or self._report)
        self.running[job] = threading.Thread(target=lambda: post(partial(end, attempt())), name="treebrush-job")
        self.running[job].start()
        self.changed.emit()
        return job

    def executor(
        self, then: Callable[[Outcome], object], otherwise: OnError | None = None
    ) -> LatestOnlyExecutor[Outcome]:
        """Make an executor that lasts until `close`. `then` gets each outcome."""
        self._executors.append(executor := LatestOnlyExecutor(self.post, then, otherwise or self._report))
        return executor

    def close(self) -> None:
        self._closed = True
        for job in self.running:
            job.cancel()
        for thread in self.running.values():
            thread.join()
        for executor in self._executors:
            executor.close()

    def _end(self, job: Job, callback: Callback | None) -> None:
        self.running.pop(job).join()
        self.changed.emit()
        if callback and not job.cancelled.is_set():
            callback()


def _attempt(
    work: Callable[[], Outcome], cancelled: threading.Event, then: Callable[[Outcome], object], otherwise: OnError
) -> Callback | None:
    """Do the work, and return the call that hands its outcome or its error to the GUI thread."""
    try:
        with cancellable(cancelled):
            check_cancelled()
            return partial(then, work())
    except Cancelled:
        return None
    except Exception as error:
        return partial(otherwise, error)
