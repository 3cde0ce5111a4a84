"""Threads for many short tasks."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, Self

from joblib import effective_n_jobs, parallel_config
from threadpoolctl import ThreadpoolController


class Workers(NamedTuple):
    n_threads: int = 1
    mapper: Callable[..., Iterable[Any]] = map

    def run(self, task: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        results = []
        for result in self.mapper(task, items):
            stop_if_abandoned()
            results.append(result)
        return results


@contextmanager
def workers(n_jobs: int | None) -> Iterator[Workers]:
    """Lend threads. joblib.Parallel polls every 10 ms, which is longer than most of our tasks."""
    with parallel_config(backend="threading"):  # count this machine's cores, not a cluster's
        n_threads = effective_n_jobs(n_jobs)
    with _one_blas_thread(), ThreadPoolExecutor(n_threads) as pool:
        yield Workers(n_threads, pool.map if n_threads > 1 else map)


@dataclass
class Errand:
    """A function for joblib's threads, whose running calls stop once the `with` block is left.

    Ctrl-C reaches only the main thread. joblib then ends its processes, but not its threads.
    """

    job: Callable[..., Any]  # scikit-learn's `delayed` would unwrap a field named `function`
    is_abandoned: bool = False

    def __call__(self, *args: Any) -> Any:
        token = _errand.set(self)
        try:
            return self.job(*args)
        finally:
            _errand.reset(token)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.is_abandoned = True


_errand: ContextVar[Errand | None] = ContextVar("errand", default=None)


def stop_if_abandoned() -> None:
    """Raise if this thread runs an Errand for which nobody waits any more."""
    errand = _errand.get()
    if errand and errand.is_abandoned:
        raise CancelledError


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
