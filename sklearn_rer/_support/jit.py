"""The one way in which this package compiles code."""

from collections.abc import Callable
from functools import partial
from typing import Any

from numba import njit


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile at the first call, without the GIL, and cache on disk where that is possible.

    Callers bring their own threads: numba's ``parallel=True`` hangs after a fork.
    """
    if function is None:
        return partial(kernel, **options)
    compiler = partial(njit, nogil=True, error_model="numpy", **options)
    try:
        return compiler(cache=True)(function)
    except RuntimeError:  # a read-only install with no writable cache folder
        return compiler()(function)
