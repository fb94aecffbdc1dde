"""Parallel work on threads, with answers that do not depend on how many there are.

Work is cut into pieces by its size, never by the thread count, and each piece runs with BLAS
held to one thread. So sums are added in one order, and nested pools do not fight for cores.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import joblib
import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


class _BlasLimit:
    """The limit is process-wide, so the first thread in sets it and the last one out lifts it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.limiter: Any = None


_blas = _BlasLimit()


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


@cache
def _cores() -> int:
    return joblib.cpu_count()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(_cores(), 8), thread_name_prefix="fewlabel")


def _forget_parent_threads() -> None:
    _pool.cache_clear()
    _blas.lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parent_threads)


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread inside the block."""
    with _blas.lock:
        if _blas.holders == 0:
            _blas.limiter = _controller().limit(limits=1, user_api="blas")
        _blas.holders += 1
    try:
        yield
    finally:
        with _blas.lock:
            _blas.holders -= 1
            if _blas.holders == 0:
                _blas.limiter.restore_original_limits()


def thread_count(n_jobs: int | None) -> int:
    """Read `n_jobs` as joblib does: -1 is every core, -2 all but one, None is one."""
    if n_jobs == 0:
        raise ValueError("n_jobs=0 means no workers. Use 1 for one core or -1 for all.")
    if n_jobs is None:
        return 1
    return n_jobs if n_jobs > 0 else max(_cores() + 1 + n_jobs, 1)


def map_threads(
    work: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None
) -> list[Result]:
    """`[work(item) for item in items]` on `n_jobs` threads, the caller's among them."""
    pending = list(items)
    results: list[Any] = [None] * len(pending)
    turns = iter(range(len(pending)))

    def take_turns() -> None:
        try:
            for turn in turns:
                results[turn] = work(pending[turn])
        finally:
            for _ in turns:  # after an error or Ctrl-C, leave nothing for the other threads
                pass

    n_helpers = min(thread_count(n_jobs), len(pending)) - 1
    with serial_blas():
        helpers = [_pool().submit(take_turns) for _ in range(n_helpers)]
        take_turns()
        for helper in helpers:
            # A helper that never started has nothing left to do, so nested calls cannot deadlock.
            if not helper.cancel():
                helper.result()
    return results


def map_chunks(
    work: Callable[[slice], Result], n_rows: int, chunk_size: int, n_jobs: int | None
) -> list[Result]:
    """Call `work` on consecutive slices of `chunk_size` rows, on `n_jobs` threads."""
    starts = range(0, n_rows, chunk_size)
    return map_threads(work, (slice(at, min(at + chunk_size, n_rows)) for at in starts), n_jobs)
