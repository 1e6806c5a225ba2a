"""The thread that owns the workbench. It answers the newest request, and makes the calls that jobs send it."""

import threading
import time
import weakref
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import cached_property, partial
from typing import TYPE_CHECKING, TypeVar

from treebrush.algorithms.compute.threads import Cancelled, cancellable, check_cancelled
from treebrush.gui.events import Emitter
from treebrush.gui.requests import Request, Result, preview, refine
from treebrush.gui.tasks import Post

if TYPE_CHECKING:
    from treebrush.project.workbench import Workbench

Answer = TypeVar("Answer")

REST_SECONDS = 0.08  # a drag that pauses this long gets the slow stages
CANCEL_POLL_SECONDS = 0.02


class Worker:
    """A newer request replaces the waiting one and cancels the slow stages.

    A running preview of the same image always finishes and is shown, or a moving brush would starve it.
    """

    def __init__(self, post: Post) -> None:
        # These are emitted on the GUI thread.
        self.warmed_up = Emitter[()]()
        self.answered = Emitter[Result]()
        self.lacks_features = Emitter[Request, list[Callable[[], object]]]()  # with the work that computes them
        self.failed = Emitter[Request | None, Exception]()  # None while warming up
        self.finished = Emitter[Request]()  # there is no more to say about it
        self.forgot = Emitter[Callable[[], object]]()  # with a weak reference to the workbench
        self._post = post
        self._news = threading.Condition()
        self._waiting: Request | None = None
        self._running: Request | None = None
        self._calls: deque[Callable[[], None]] = deque()
        self._interruptible: set[threading.Event] = set()  # each cancels a call that a new request comes before
        self._outdated = threading.Event()  # a newer request has come
        self._left_behind = threading.Event()  # the running request's image is no longer on screen
        self._closing = threading.Event()
        self._used = self._forgetting = False
        self._thread = threading.Thread(target=self._serve, name="treebrush-worker")

    # For the GUI thread

    def start(self) -> None:
        if self._thread.ident is None and not self._closing.is_set():
            self._thread.start()

    def submit(self, request: Request | None) -> None:
        """Replace the last request, or with None withdraw it."""
        with self._news:
            self._waiting = request
            self._used |= request is not None
            for event in (self._outdated, *self._interruptible):
                event.set()
            if not (request and request.shows_same_as(self._running)):
                self._left_behind.set()
            self._news.notify()

    def forget(self) -> None:
        """Drop the workbench, with its images and features, before any further request."""
        with self._news:
            self._forgetting, self._used = self._forgetting or self._used, False
            self._news.notify()

    def close(self) -> None:
        self._closing.set()
        self.submit(None)
        if self._thread.is_alive():
            self._thread.join()
        vars(self).pop("_workbench", None)

    # For jobs and executors

    def call(self, function: Callable[["Workbench"], Answer], interruptible: bool = False) -> Answer:
        """Run `function` on the worker's thread and wait for it. Cancelling the caller cancels it.

        If it is `interruptible`, any stroke stops it, and it runs again when the brush rests.
        """
        while True:
            answer: Future[Answer] = Future()
            abandoned = threading.Event()
            with self._news:
                if interruptible:
                    self._interruptible.add(abandoned)
                self._calls.append(partial(self._make_call, function, answer, abandoned))
                self._news.notify()
            try:
                while not wait([answer], CANCEL_POLL_SECONDS).done:
                    check_cancelled()
            finally:
                abandoned.set()
                with self._news:
                    self._interruptible.discard(abandoned)
            if not (interruptible and isinstance(answer.exception(), Cancelled)):
                return answer.result()
            check_cancelled()
            time.sleep(REST_SECONDS)

    # On the worker's thread

    @cached_property
    def _workbench(self) -> "Workbench":
        from treebrush.project.workbench import Workbench

        return Workbench()

    def _serve(self) -> None:
        self._guarded(None, self._closing, self._warm_up)
        self._post(self.warmed_up.emit)
        while not self._closing.is_set():
            with self._news:
                self._news.wait_for(lambda: self._waiting or self._calls or self._forgetting or self._closing.is_set())
                request = self._running = self._waiting
                forgetting, self._forgetting, self._waiting = self._forgetting, False, None
                self._outdated.clear()
                self._left_behind.clear()
            if forgetting and "_workbench" in vars(self):
                self._post(partial(self.forgot.emit, weakref.ref(vars(self).pop("_workbench"))))
            if request is not None:
                self._guarded(request, self._left_behind, partial(self._answer, request))
                self._post(partial(self.finished.emit, request))
            self._make_calls()

    def _warm_up(self) -> None:
        """Import the algorithms, and load or compile their kernels."""
        from treebrush.algorithms.segmenter import warm_up

        warm_up()
        self._workbench  # noqa: B018 (its modules are imported now, not during a stroke)

    def _answer(self, request: Request) -> None:
        workbench, place = self._workbench, (request.project, request.entry, request.plane)
        workbench.offer(request.entry, request.image)
        if missing := workbench.missing_features(*place, request.view):
            self._post(partial(self.lacks_features.emit, request, missing))
            return
        if not request.answerable:
            workbench.prepare(*place)  # while the user paints the first class
            return
        previewed = preview(workbench, request) if request.wants_preview else None
        if previewed:
            self._post(partial(self.answered.emit, previewed))
        if request.sketch or self._outdated.wait(REST_SECONDS if request.moving else 0):
            return
        with cancellable(self._outdated):
            for result in refine(workbench, request, previewed):
                if result:
                    self._post(partial(self.answered.emit, result))
                self._make_calls()
                check_cancelled()

    def _guarded(self, request: Request | None, cancel: threading.Event, work: Callable[[], None]) -> None:
        try:
            with cancellable(cancel):
                work()
        except Cancelled:
            pass
        except Exception as error:
            self._post(partial(self.failed.emit, request, error))

    def _make_calls(self) -> None:
        while self._calls:
            self._calls.popleft()()

    def _make_call(
        self, function: Callable[["Workbench"], Answer], answer: Future[Answer], abandoned: threading.Event
    ) -> None:
        try:
            with cancellable(abandoned):
                check_cancelled()
                answer.set_result(function(self._workbench))
        except Exception as error:
            answer.set_exception(error)
