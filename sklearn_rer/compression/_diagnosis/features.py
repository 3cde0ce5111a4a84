"""The numbers that the default clusterer and baseline see in a table."""

from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_matrix, issparse
from sklearn import config_context
from sklearn.preprocessing import MaxAbsScaler, OneHotEncoder
from sklearn.utils import check_array

from ..._support.typing import Array

_MAX_CATEGORIES = 32
_SCALING_ROWS = 2_000


class Features(NamedTuple):
    values: Any
    columns: list[str]  # of X, which each feature comes from
    categories: list[str | None]  # that each feature indicates, or None for a number


@config_context(transform_output="default")
def numeric_features(X: Any) -> Features:
    """Return scaled numbers, with text columns one-hot. NaN stays, and sparse stays sparse."""
    if issparse(X):
        rows = csr_matrix(X, dtype=np.float64)
        used = np.union1d(rows.indices, [0])  # empty columns would only slow the trees down
        values = MaxAbsScaler().fit_transform(rows[:, used])
        return Features(values, [f"x{index}" for index in used], [None] * len(used))
    table = X if hasattr(X, "columns") else np.asarray(X)
    if len(table.shape) != 2:
        raise ValueError(
            "X is not a table, so the default clusters and baseline cannot read it. Give regions "
            "as labels or as a clustering Pipeline, and a baseline that accepts X, or None."
        )
    given = getattr(table, "columns", range(table.shape[1]))
    names = [name if isinstance(name, str) else f"x{index}" for index, name in enumerate(given)]
    with suppress(TypeError, ValueError):
        table = _floats(table)
    if getattr(table, "dtype", None) == np.float64:
        return Features(_standardise(table), names, [None] * len(names))
    each = (_column(table, index, name) for index, name in enumerate(names))
    blocks, columns, categories = zip(*each, strict=True)
    return Features(np.hstack(blocks), [*chain(*columns)], [*chain(*categories)])


def _column(table: Any, index: int, name: str) -> Features:
    column = table.iloc[:, [index]] if hasattr(table, "iloc") else table[:, [index]]
    try:
        numbers = _floats(column)
    except TypeError, ValueError:
        encoder = OneHotEncoder(max_categories=_MAX_CATEGORIES, sparse_output=False)
        dummies = encoder.fit_transform(np.asarray(column).astype(str))
        labels = [label.removeprefix("_") for label in encoder.get_feature_names_out([""])]
        labels = ["other" if label == "infrequent_sklearn" else label for label in labels]
        return Features(dummies, [name] * len(labels), labels)
    return Features(_standardise(numbers), [name], [None])


def _floats(table: Any) -> Array:
    return check_array(table, dtype=np.float64, ensure_all_finite=False)


def _standardise(X: Array) -> Array:
    """Scale by the median of the non-zero deviations, which outliers and rare values survive."""
    if np.isinf(X).any():
        raise ValueError("X contains infinity.")
    step = 1 + len(X) // _SCALING_ROWS
    centred = X - np.nan_to_num(_median(X[::step]))
    deviations = np.abs(centred[::step])
    scale = _median(np.where(deviations > 0, deviations, np.nan))
    # Trees work in single precision, hence the clip.
    return np.clip(centred / np.where(scale > 0, scale, 1), -1e30, 1e30)


def _median(X: Array) -> Array:
    """Return the median of each column's numbers: like nanmedian, but quick and silent."""
    middle = (len(X) - np.isnan(X).sum(axis=0)) // 2
    return np.sort(X, axis=0)[middle, np.arange(X.shape[1])]
