"""Threads for many short tasks."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, NamedTuple

from joblib import effective_n_jobs
from threadpoolctl import ThreadpoolController


class Workers(NamedTuple):
    n_threads: int = 1
    mapper: Callable[..., Iterable[Any]] = map

    def run(self, task: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        return list(self.mapper(task, items))


@contextmanager
def workers(n_jobs: int | None) -> Iterator[Workers]:
    """Lend threads. joblib.Parallel polls every 10 ms, which is longer than most of our tasks."""
    n_threads = effective_n_jobs(n_jobs)
    with _one_blas_thread(), ThreadPoolExecutor(n_threads) as pool:
        yield Workers(n_threads, pool.map if n_threads > 1 else map)


_controller = cache(ThreadpoolController)
_lock = threading.Lock()
_limit = ExitStack()
_n_holders = 0


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """Keep BLAS from spinning on our cores, and its sums the same under every joblib backend.

    The limit is global, so of the fits that overlap, the first sets it and the last lifts it.
    """
    global _n_holders
    with _lock:
        if not _n_holders:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _n_holders += 1
    try:
        yield
    finally:
        with _lock:
            _n_holders -= 1
            if not _n_holders:
                _limit.close()
