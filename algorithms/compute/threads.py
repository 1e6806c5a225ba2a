"""Spreads work over the cores, and lets the caller call it off."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

Job = TypeVar("Job")
Done = TypeVar("Done")

_cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_threads, _limited = _cores, False
_cancel: ContextVar[threading.Event | None] = ContextVar("cancel", default=None)
_inside_job: ContextVar[bool] = ContextVar("inside_job", default=False)


class Cancelled(Exception):
    """The event given to `cancellable` was set."""


def limit_threads(count: int | None) -> None:
    """Use at most this many cores from now on; None uses them all.

    OpenCV has a pool of its own, one for the whole process, which is switched off for as long as there is a limit.
    """
    global _threads, _limited
    if bool(count) != _limited:
        import cv2

        cv2.setNumThreads(1 if count else -1)
    _threads, _limited = max(1, count or _cores), bool(count)


def thread_count() -> int:
    return _threads


@contextmanager
def cancellable(event: threading.Event | None) -> Iterator[None]:
    """Inside this block, work raises `Cancelled` within a few milliseconds of `event` being set."""
    token = _cancel.set(event)
    try:
        yield
    finally:
        _cancel.reset(token)


def check_cancelled() -> None:
    event = _cancel.get()
    if event is not None and event.is_set():
        raise Cancelled


def parallel_map(work: Callable[[Job], Done], jobs: Iterable[Job]) -> list[Done]:
    """`work` on each job, in order, on this thread and the pool's. Jobs that map again do so serially."""
    queue = list(enumerate(jobs))[::-1]
    results: list[Any] = [None] * len(queue)
    helpers = 0 if _inside_job.get() else min(_threads, len(queue)) - 1
    event = _cancel.get()

    def take_jobs() -> None:
        token = _inside_job.set(helpers > 0 or _inside_job.get())
        try:
            with cancellable(event):
                for index, job in _drained(queue):
                    check_cancelled()
                    results[index] = work(job)
        finally:
            queue.clear()  # after a failure the other threads stop too
            _inside_job.reset(token)

    futures = [_pool(_threads, os.getpid()).submit(take_jobs) for _ in range(helpers)]
    try:
        take_jobs()
    finally:
        started = [future for future in futures if not future.cancel()]
        wait(started)
    for future in started:
        future.result()
    return results


def spans(count: int, size: int) -> list[tuple[int, int]]:
    """`range(count)` cut into (start, stop) pieces of `size`."""
    return [(start, min(count, start + size)) for start in range(0, count, size)]


def _drained(queue: list[Job]) -> Iterator[Job]:
    while True:
        try:
            yield queue.pop()
        except IndexError:
            return


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One pool for each process, since a forked child inherits a pool but not its threads."""
    return ThreadPoolExecutor(threads - 1, thread_name_prefix="treebrush-pool")
