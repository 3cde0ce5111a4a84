"""The one way in which this package compiles code."""

from collections.abc import Callable
from functools import partial
from typing import Any

from numba import njit

_compiler = partial(njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True)

#: For functions that only kernels call. With no entry from Python, they compile sooner.
subroutine: Callable[..., Any] = partial(_compiler, no_cpython_wrapper=True)


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile at the first call, without the GIL, and cache on disk where that is possible.

    Callers bring their own threads: numba's ``parallel=True`` hangs after a fork.
    """
    if function is None:
        return partial(kernel, **options)
    try:
        return _compiler(cache=True, **options)(function)
    except RuntimeError:  # a read-only install with no writable cache folder
        return _compiler(**options)(function)
