"""A second process, for a library that holds the GIL for many frames while it loads, as PyTorch does."""

import multiprocessing
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.process import BaseProcess
from typing import Any

from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.algorithms.data.errors import InputError

POLL_SECONDS = 0.02


class ChildProcess:
    """It starts on the first call, and again after a crash. Calls from several threads take turns."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._process: BaseProcess | None = None
        self._pipe: Any = None  # its type differs on Windows
        self._unanswered = False

    def call(self, function: Callable[..., Any], *arguments: object) -> Any:
        """`function` is a module's own. Cancelling ends the wait, but leaves the process and what it has loaded."""
        while not self._turn.acquire(timeout=POLL_SECONDS):
            check_cancelled()
        try:
            if self._unanswered:  # a cancelled call
                self._receive()
            if self._process is None:
                self._start()
            self._pipe.send((function, arguments))
            self._unanswered = True
            outcome, error = self._receive()
        except (EOFError, OSError) as lost:
            self.close()
            raise InputError("The network's process ended, perhaps for lack of memory. Try again.") from lost
        finally:
            self._turn.release()
        if error:
            raise error
        return outcome

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.join()
            self._pipe.close()
        self._process, self._unanswered = None, False

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")  # a fork would inherit Qt, and locks that other threads hold
        self._pipe, theirs = context.Pipe()
        with theirs:
            process = context.Process(target=_serve, args=(theirs,), daemon=True)
            process.start()
        self._process = process

    def _receive(self) -> Any:
        while not self._pipe.poll(POLL_SECONDS):
            check_cancelled()
        self._unanswered = False
        return self._pipe.recv()


def _serve(pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the window's to answer
    with suppress(EOFError, OSError):  # the window has gone
        while True:
            function, arguments = pipe.recv()
            try:
                answer: tuple[object, Exception | None] = function(*arguments), None
            except Exception as error:
                answer = None, error
            pipe.send(answer)
