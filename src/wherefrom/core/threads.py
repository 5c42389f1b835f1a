"""Threads. Work is cut into pieces that do not depend on their number, so neither does the result."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import TypeVar

from threadpoolctl import threadpool_limits

from wherefrom.core.progress import progress

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_threads: ContextVar[int | None] = ContextVar("threads", default=None)


def thread_count() -> int:
    """The threads asked for, or else the cores that a scheduler lets this process use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return _threads.get() or cores or 1


@contextmanager
def using_threads(threads: int | None) -> Iterator[None]:
    token = _threads.set(threads or _threads.get())
    try:
        # A threaded BLAS would round differently from one machine to the next, and fight with our own threads.
        with threadpool_limits(1, user_api="blas"):
            yield
    finally:
        _threads.reset(token)


def thread_imap(function: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
    """Yield `function(item)` in order, holding only a few items and outcomes at a time."""
    threads = thread_count()
    if threads == 1:
        yield from map(function, items)
        return

    def work(item: Item) -> Outcome:
        _threads.set(1)  # a nested map stays on its worker
        return function(item)

    pool = ThreadPoolExecutor(threads)
    waiting: deque[Future[Outcome]] = deque()
    try:
        for item in items:
            waiting.append(pool.submit(copy_context().run, work, item))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def thread_map(
    function: Callable[[Item], Outcome], items: Iterable[Item], *, label: str | None = None
) -> list[Outcome]:
    """`[function(item) for item in items]` on all threads, with a progress bar if it has a label."""
    work = list(items)
    outcomes = []
    with progress(label, len(work)) as advance:
        for outcome in thread_imap(function, work):
            outcomes.append(outcome)
            advance(1)
    return outcomes


def blocks(total: int, size: int) -> list[slice]:
    """Cut `range(total)` into slices of at most `size`."""
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]
