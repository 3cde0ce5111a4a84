"""The user's labels, as a diagnosis handles them."""

from typing import Any

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.multiclass import check_classification_targets

from ..._support.checks import check_no_missing_label
from ..._support.typing import Array


def row_labels(name: str, labels: Any, X: Any, n_rows: int) -> Array:
    """Return a label for each row, given as such or as the name of a column of X."""
    if isinstance(labels, str):
        if labels not in list(getattr(X, "columns", ())):
            raise ValueError(f"{name}={labels!r} is not the name of a column of X.")
        labels = X[labels]
    # Among a list's strings, NumPy would turn a NaN into "nan".
    labels = np.asarray(labels, dtype=object if isinstance(labels, list | tuple) else None)
    if labels.shape != (n_rows,):
        raise ValueError(
            f"{name} must give a label for each of the {n_rows} rows, got shape {labels.shape}."
        )
    return labels


def is_missing(labels: Array) -> Array:
    """Mark None, NaN, NaT and pandas's NA, none of which but the first equals itself."""
    if labels.dtype != object:
        return labels != labels
    same = (None if label is None else label == label for label in labels)
    return np.array([not (flag is True or flag is np.True_) for flag in same], dtype=bool)


def encode_labels(labels: Array, name: str) -> tuple[Array, Array]:
    """Return the distinct labels and each row's index among them."""
    if is_missing(labels).any():
        raise ValueError(f"{name} has missing values. Drop those rows.")
    check_no_missing_label(name, labels)
    distinct, codes = np.unique(labels, return_inverse=True)
    if distinct.dtype == object:  # as lists and nullable columns arrive
        distinct = np.array(distinct.tolist())
    return distinct, codes


def check_targets(y: Any, classifier: bool) -> Array:
    """Return one label or one finite number for each row."""
    check_no_missing_label("y", y)
    targets = np.asarray(y)
    if targets.ndim == 2 and targets.shape[1] == 1:
        targets = targets[:, 0]
    if targets.ndim != 1:
        raise ValueError(f"y must hold one target for each row, got shape {targets.shape}.")
    if not classifier:
        return check_array(y, dtype=np.float64, ensure_2d=False, input_name="y").ravel()
    classes, codes = encode_labels(targets, "y")
    if len(classes) < 2:
        raise ValueError("y holds a single class or none, and a classifier needs at least two.")
    check_classification_targets(classes[codes])
    return classes[codes]
