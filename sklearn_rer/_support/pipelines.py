"""A Pipeline as its transformers and its final estimator."""

import copy
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import indexable

from .typing import Array


def with_final(estimator: Any, final: Any) -> Any:
    """Return the estimator with another in its final one's place, however deep that is nested.

    Step names and `memory` hold as before. The other steps are shared, not cloned.
    """
    if not isinstance(estimator, Pipeline):
        return final
    *leading, (name, last) = estimator.steps
    rebuilt = copy.copy(estimator)
    rebuilt.steps = [*leading, (name, with_final(last, final))]
    return rebuilt


def split_pipeline(estimator: Any) -> tuple[Pipeline | None, Any]:
    """Return a Pipeline of the transformers, or None if there are none, and the final estimator."""
    final, has_transformers = estimator, False
    while isinstance(final, Pipeline):
        final, has_transformers = final.steps[-1][1], has_transformers or len(final.steps) > 1
    return with_final(estimator, "passthrough") if has_transformers else None, final


def unwrapped(estimator: Any) -> tuple[Pipeline | None, Any]:
    """Return the transformers, if any, and the final estimator; a search stands for its best."""
    transformers, final = split_pipeline(estimator)
    if hasattr(final, "best_estimator_"):
        return unwrapped(with_final(estimator, final.best_estimator_))
    return transformers, final


def fitted_beforehand(estimator: Any) -> str | None:
    """Name a parameter whose fit survives cloning: a frozen estimator, or a fitted one's method."""
    for name, value in estimator.get_params().items():
        owner = getattr(value, "__self__", None)
        if isinstance(value, FrozenEstimator) or isinstance(owner, BaseEstimator):
            return str(name)
    return None


def features_of(transformers: Pipeline | None, X: Any, rows: Array | None = None) -> Any:
    """Return what the final estimator sees of these rows, or of all. X is left as it was."""
    if transformers is None:
        return X if rows is None else take(X, rows)
    return transformers.transform(take(X, rows))


def take(X: Any, rows: Array | None = None) -> Any:
    """Copy the rows at these positions, or all, in the same container: a step may work in place."""
    is_array = hasattr(X, "shape")
    if rows is None:
        return copy.deepcopy(X) if is_array or isinstance(X, list | tuple) else X  # or a stream
    # scikit-learn's function for this is private.
    X = indexable(X)[0]
    if isinstance(X, np.ndarray) and X.dtype != object:
        return X.take(rows, axis=0) if X.flags.c_contiguous else X[rows]  # the faster of the two
    if hasattr(X, "iloc") or hasattr(X, "to_pylist"):  # pandas and Arrow
        return copy.deepcopy(X.take(rows))
    return copy.deepcopy(X[rows]) if is_array else [copy.copy(X[row]) for row in rows]
