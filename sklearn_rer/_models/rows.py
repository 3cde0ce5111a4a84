"""Training rows in a canonical form."""

from typing import Any

import numpy as np
from scipy import sparse

from .._support.pieces import row_pieces
from .._support.typing import Array

_LEAST_SPARSE_WIDTH = 64
_MAX_SPARSE_SHARE = 0.1


def is_sparse_table(X: Any) -> bool:
    """Judge by the content, so that an array and a sparse matrix of it give the same fit."""
    n_rows, n_columns = X.shape
    is_wide = n_columns > _LEAST_SPARSE_WIDTH
    return is_wide and count_entries(X) < _MAX_SPARSE_SHARE * n_rows * n_columns


def stays_sparse(X: Any) -> bool:
    """Tell whether X is stored sparse and is better not made dense."""
    return sparse.issparse(X) and is_sparse_table(X)


def count_entries(X: Any) -> int:
    return int(np.count_nonzero(X.data if sparse.issparse(X) else X))


def as_csr(X: Any) -> Any:
    """Return a copy in double precision that stores each non-zero once, and no zero."""
    X = sparse.csr_array(X, dtype=float, copy=True)
    X.sum_duplicates()
    X.eliminate_zeros()
    return X


def merge_rows(X: Any, targets: Array, weights: Array) -> tuple[Any, Array, Array]:
    """Return the distinct rows with their summed weights, in an order that depends on them alone.

    So a solver takes the same steps whether rows are repeated or weighted, and in any order.
    """
    if is_sparse_table(X):
        X = as_csr(X)
        order = np.argsort(_fingerprints([targets, _sparse_fingerprints(X)]))
        X = X[order]
        differs = np.diff((X[1:] != X[:-1]).indptr) > 0
    else:
        unsorted = X.toarray() if sparse.issparse(X) else X
        order, X = np.argsort(_fingerprints([targets, *unsorted.T])), np.empty(X.shape, X.dtype)
        for rows in row_pieces(X.shape):
            X[rows] = unsorted[order[rows]]
        differs = (X[1:] != X[:-1]).any(axis=1)
    targets = targets[order]
    first = np.r_[True, differs | (targets[1:] != targets[:-1])]
    if first.all():
        return X, targets, weights[order]
    return X[first], targets[first], np.add.reduceat(weights[order], np.flatnonzero(first))


def has_twin(X: Any) -> Array:
    """Tell which rows have the same features as another."""
    keys = _sparse_fingerprints(X) if sparse.issparse(X) else _fingerprints([*X.T])
    _, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    return sizes[groups] > 1


def is_among(rows: tuple[Any, ...], others: tuple[Any, ...]) -> Array:
    """Tell which rows equal one of the others. Each is a pair of features and targets."""
    found = np.isin(rows[1], others[1])
    if found.any():
        pairs = [part[found] for part in rows], others
        keys = [_fingerprints([targets, _sparse_fingerprints(as_csr(X))]) for X, targets in pairs]
        found[found] = np.isin(keys[0], keys[1])
    return found


def _sparse_fingerprints(X: Any) -> Array:
    keys = _fingerprints([X.indices, X.data, X.indices]) >> np.uint64(12)
    return np.diff(np.r_[np.uint64(0), keys.cumsum()][X.indptr])


def _fingerprints(columns: list[Array]) -> Array:
    """Hash the rows: sorting by one integer needs far less time and memory than by all columns."""
    keys = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        keys = (keys ^ (keys >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15)
        keys += np.add(column, 0.0, dtype=float).view(np.uint64)  # adding 0 turns -0.0 into 0.0
    return keys
