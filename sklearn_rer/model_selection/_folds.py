"""The folds of the CV classifiers, and the scores on one of them."""

import inspect
import warnings
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold, check_cv

from .._support.typing import Array
from ._path import Path

Fold = tuple[Array, Array]
_USUAL_FOLDS = 5


def make_folds(cv: Any, X: Any, y: Array, weights: Array, params: dict[str, Any]) -> list[Fold]:
    """Return the training and test indices, or say why the folds cannot be used."""
    if cv is None:
        if params.get("groups") is not None:
            raise ValueError(
                "The default folds ignore groups. Set cv, for example to GroupKFold()."
            )
        folds = _default_folds(y, weights)
    else:
        folds = [*check_cv(cv, y, classifier=True).split(X, y, **params)]
    if not folds:
        raise ValueError("cv gave no folds. If it is a generator, an earlier fit has used it up.")
    for index, (train, test) in enumerate(folds):
        if len(np.unique(y[train])) < 2 or not (weights[train].any() and weights[test].any()):
            raise ValueError(
                f"Fold {index} needs two classes among its training rows, and some positive weight "
                "in both of its parts. Choose another cv; the default allows for rare classes."
            )
    return folds


def _default_folds(y: Array, weights: Array) -> list[Fold]:
    _, classes = np.unique(y, return_inverse=True)
    class_sizes = np.bincount(classes, weights > 0)[classes]
    testable = np.flatnonzero((weights > 0) & (class_sizes > 1))
    if not len(testable):
        raise ValueError("Cross-validation needs a class with two or more rows of positive weight.")
    splitter = StratifiedKFold(int(min(_USUAL_FOLDS, class_sizes[testable].min())))
    tests = (testable[test] for _, test in splitter.split(testable, classes[testable]))
    return [(np.delete(np.arange(len(y)), test), test) for test in tests]


def takes_weights(scorer: Any) -> bool:
    """Tell whether the scorer has a `sample_weight` parameter, and warn if it has none."""
    has_parameter = "sample_weight" in inspect.signature(scorer).parameters
    if not has_parameter:
        message = f"The scorer {scorer!r} takes no sample_weight, so its scores are not weighted."
        warnings.warn(message, UserWarning, stacklevel=4)
    return has_parameter


def score_fold(
    path: Path,
    scorer: Any,
    X: Any,
    y: Array,
    fold: Fold,
    fit_params: dict[str, Any],
    score_params: dict[str, Any],
) -> Array:
    """Return the score of each λ on the fold's test rows."""

    def of_rows(params: dict[str, Any], rows: Array) -> dict[str, Any]:
        return {
            name: np.asarray(value)[rows] if np.shape(value)[:1] == y.shape else value
            for name, value in params.items()
        }

    train, test = fold
    path = clone(path).fit(X[train], y[train], **of_rows(fit_params, train))
    return path.scores(scorer, X[test], y[test], **of_rows(score_params, test))
