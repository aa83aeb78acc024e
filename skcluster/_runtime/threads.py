"""One thread pool that drives serial kernels over chunks of work.

Chunks depend on the data alone and results come back in order, so the number of threads never
changes a result.
"""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from numbers import Integral
from threading import Lock
from typing import Any, Generic, TypeVar

from skcluster._runtime.cores import Allowance, allowance
from skcluster._runtime.progress import SILENT, Progress

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_THREADS = 512  # only a ceiling: the pool starts threads as they are asked for

# In a helper thread, one list for each call that it serves; a caller that leaves fills its list.
_abandoned_flags: ContextVar[tuple[list[bool], ...]] = ContextVar("abandoned", default=())
# And what its caller was allowed, since the limits of joblib and OpenMP do not cross threads.
_inherited: ContextVar[Allowance | None] = ContextVar("inherited", default=None)
_held: ContextVar[Allowance | None] = ContextVar("held", default=None)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_MAX_THREADS, thread_name_prefix="skcluster")


if hasattr(os, "register_at_fork"):  # a child inherits the pool without its threads
    os.register_at_fork(after_in_child=_pool.cache_clear)


def thread_count(n_jobs: int | None) -> int:
    """Turn ``n_jobs`` into a number of threads: -1 is every core allowed, -2 all but one.

    None is one, unless ``joblib.parallel_config`` gives a number. A positive number stands.
    """
    _check(n_jobs)
    if n_jobs is None:
        return _allowance().default
    return int(n_jobs) if n_jobs > 0 else max(1, _allowance().every + 1 + int(n_jobs))


def _check(n_jobs: int | None) -> None:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be a number of threads, or -1 for all; got {n_jobs!r}.")


@contextmanager
def limits_held() -> Iterator[None]:
    """Ask for this thread's limits once. Asking in every round would slow an iteration."""
    before = _held.set(_allowance())
    try:
        yield
    finally:
        _held.reset(before)


def _allowance() -> Allowance:
    if (held := _held.get()) is not None:
        return held
    own, inherited = allowance(), _inherited.get()
    if inherited is None:
        return own
    return Allowance(min(own.every, inherited.every), min(own.every, inherited.default))


def chunks(length: int, size: int, start: int = 0) -> list[slice]:
    """Cut ``range(start, length)`` into slices of at most ``size``."""
    return [slice(first, min(first + size, length)) for first in range(start, length, size)]


def stop_if_abandoned() -> None:
    """End this thread's work if nobody waits for it any more, as after Ctrl-C. For long loops."""
    if any(_abandoned_flags.get()):
        raise CancelledError


@contextmanager
def awaited(function: Callable[..., Result]) -> Iterator[Callable[..., Result]]:
    """Wrap a function for other threads, which heed this one's limits and stop when it leaves."""
    abandoned: list[bool] = []
    try:
        yield partial(_serve, (*_abandoned_flags.get(), abandoned), _allowance(), function)
    finally:
        abandoned.append(True)


def _serve(
    flags: tuple[list[bool], ...],
    allowed: Allowance,
    function: Callable[..., Result],
    *arguments: Any,
) -> Result:
    flags_before, allowed_before = _abandoned_flags.set(flags), _inherited.set(allowed)
    try:
        return function(*arguments)
    finally:
        _abandoned_flags.reset(flags_before)
        _inherited.reset(allowed_before)


class Least(Generic[Result]):
    """Keeps only the result of least loss that any thread offers; the lowest number on ties."""

    def __init__(self) -> None:
        self._lock, self._kept = Lock(), list[tuple[float, int, Result]]()

    def offer(self, loss: float, number: int, result: Result) -> None:
        with self._lock:
            self._kept = [min([*self._kept, (loss, number, result)], key=lambda entry: entry[:2])]

    def __bool__(self) -> bool:
        return bool(self._kept)

    @property
    def result(self) -> Result:
        return self._kept[0][2]


def parallel_map(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    n_jobs: int | None,
    progress: Progress = SILENT,
) -> list[Result]:
    """Apply ``function`` to each item on several threads and return the results in order.

    The caller works too. Nested calls therefore cannot deadlock, and Ctrl-C is seen between items.
    """
    results: list[Any] = [None] * len(items)
    pending = deque(enumerate(items))

    def work() -> None:
        try:
            while True:
                try:
                    position, item = pending.popleft()
                except IndexError:
                    return
                stop_if_abandoned()
                results[position] = function(item)
                progress.update(1)
        finally:
            pending.clear()  # after an error, the other threads stop too

    _check(n_jobs)
    n_helpers = min(thread_count(n_jobs), len(items)) - 1 if len(items) > 1 else 0
    if not n_helpers:
        work()
        return results
    with awaited(work) as help_out:
        helpers = [_pool().submit(help_out) for _ in range(n_helpers)]
        work()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return results
