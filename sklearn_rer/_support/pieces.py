"""Work in pieces: it bounds the memory, and one long call of numpy does not hear Ctrl-C."""

from collections.abc import Iterator

import numpy as np

from .typing import Array
from .workers import stop_if_abandoned

_WORK_PER_PIECE = 4_000_000_000  # multiplications
_WORK_TO_COPY = 4000  # a number, into memory that is not yet mapped


def slices(n: int, step: int) -> Iterator[slice]:
    """Cut range(n) into slices of this length, or of 1 if it is less."""
    step = max(1, step)
    for start in range(0, n, step):
        stop_if_abandoned()
        yield slice(start, start + step)


def gram(columns: Array) -> Array:
    """Return ``columns @ columns.T``."""
    total = np.zeros((len(columns), len(columns)))
    for some in _pieces(columns.shape[1], total.size):
        total += columns[:, some] @ columns[:, some].T
    return total


def product(matrix: Array, columns: Array, out: Array | None = None) -> Array:
    """Return ``matrix @ columns``, in the precision of the columns."""
    matrix = matrix.astype(columns.dtype)
    out = np.empty((len(matrix), columns.shape[1]), columns.dtype) if out is None else out
    for some in _pieces(columns.shape[1], matrix.size):
        np.matmul(matrix, columns[:, some], out=out[:, some])
    return out


def row_pieces(shape: tuple[int, ...]) -> Iterator[slice]:
    """Yield slices of the rows of a matrix that are each copied in a moment."""
    return _pieces(shape[0], _WORK_TO_COPY * shape[1])


def _pieces(n: int, work_each: int) -> Iterator[slice]:
    return slices(n, _WORK_PER_PIECE // max(work_each, 1))
