"""The groups of rows that depend on each other, and so must stay on one side of every split."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from ..._support.typing import Array
from .inputs import encode_labels, row_labels


def group_codes(groups: Any, X: Any, y: Array) -> Array:
    """Return the index of each row's group. Without `groups`, a group is a row and its copies."""
    if groups is None:
        return _copies(X, y)
    return encode_labels(row_labels("groups", groups, X, len(y)), "groups")[1]


def number_in_order(keys: Iterable) -> Array:
    """Give equal keys one number, counting from 0 in order of appearance."""
    numbers: dict[Any, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def _copies(X: Any, y: Array) -> Array:
    """Group the equal rows of X, unless independent rows would be equal as well.

    In a table of a few categories new rows repeat old ones, and a split that kept them apart
    would score only categories that the estimator has never seen.
    """
    table = _table(X)
    codes = number_in_order(map(hash, _row_keys(table)))  # the keys would be a second X
    sizes, n = np.bincount(codes)[codes], len(codes)
    if sizes.max() == 1:
        return codes
    # Were the columns independent, would all n rows hold even one like this?
    # A target counts as a column where the equal rows agree on it.
    labels = number_in_order(y.tolist())
    agree = _counts(codes * n + labels) == sizes
    log_chance = _log_frequency(table) + agree * np.log(_counts(labels) / n)
    # Dependent columns make any row look unlikely, so a very common row is no copy either.
    copied = (log_chance + np.log(n) < -1e-9) & (sizes**2 <= n)
    return number_in_order(np.where(copied, codes, n + np.arange(n)).tolist())


def _table(X: Any) -> Any:
    """Return X as a matrix of numbers, or as a list of keys if its rows have no columns."""
    if issparse(X):
        table = csr_array(X, copy=True)
        table.sum_duplicates()
        table.eliminate_zeros()
        return table
    with suppress(TypeError, ValueError):
        return np.ascontiguousarray(X, dtype=np.float64).reshape(len(X), -1)
    with suppress(ValueError):  # arrays of several shapes
        X = np.asarray(X, dtype=object)
        if X.ndim == 2:
            return np.column_stack([1 + number_in_order(map(repr, column)) for column in X.T])
    return [repr(row) for row in X]


def _row_keys(table: Any) -> Iterable:
    if issparse(table):
        rows = map(slice, table.indptr[:-1], table.indptr[1:], strict=True)
        return (table.indices[row].tobytes() + table.data[row].tobytes() for row in rows)
    return table if isinstance(table, list) else (row.tobytes() for row in table)


def _log_frequency(table: Any) -> Array | float:
    """Add up, over a row's cells, the log of the share of rows that have that cell."""
    if isinstance(table, list):
        return -np.inf  # a text is no category
    cells, n = csr_array(table).tocoo(), table.shape[0]
    values = np.unique(cells.data, return_inverse=True)[1]
    shares = _counts(values * table.shape[1] + cells.col) / n
    zeros = np.maximum(n - np.bincount(cells.col, minlength=table.shape[1]), 1) / n
    return np.log(zeros).sum() + np.bincount(cells.row, np.log(shares / zeros[cells.col]), n)


def _counts(values: Array) -> Array:
    """Return how often each value occurs."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return counts[codes]
