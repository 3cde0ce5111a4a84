"""The folds of the CV classifiers, and the scores on one of them."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold, check_cv

from .._support.typing import Array
from ._path import Path

type Fold = tuple[Array, Array]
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


def score_fold(
    path: Path,
    scorer: Any,
    X: Any,
    y: Array,
    fold: Fold,
    fit_params: dict[str, Any],
    score_params: dict[str, Any],
) -> tuple[Array, bool]:
    """Return the score of each λ on the fold's test rows, and whether the scorer took weights."""

    def part(rows: Array, params: dict[str, Any], *, all_classes: bool) -> tuple[Any, Array, Any]:
        """With `all_classes`, each class that the rows lack gets a row of weight zero."""
        classes, examples = np.unique(y, return_index=True)
        extra = examples[~np.isin(classes, y[rows]) & all_classes]
        rows = np.r_[rows, extra] if len(extra) else rows
        params = {
            name: np.asarray(value)[rows] if np.shape(value)[:1] == y.shape else value
            for name, value in params.items()
        }
        if len(extra):
            is_own = np.arange(len(rows)) < len(rows) - len(extra)
            params["sample_weight"] = params.get("sample_weight", 1.0) * is_own
        return X[rows], y[rows], params

    def scores(params: dict[str, Any], *, all_classes: bool = False) -> Array:
        X_test, y_test, params = part(test, params, all_classes=all_classes)
        return path.scores(scorer, X_test, y_test, **params)

    train, test = (np.arange(len(y))[rows] for rows in fold)
    X_train, y_train, params = part(train, fit_params, all_classes=True)
    path = clone(path).fit(X_train, y_train, **params)
    # A scorer has no public way to say what it needs, but to raise.
    try:
        return scores(score_params), True
    except TypeError as error:
        if "sample_weight" not in str(error):
            raise
        return scores({k: v for k, v in score_params.items() if k != "sample_weight"}), False
    except ValueError:
        if np.isin(y, y[test]).all():
            raise
        return scores(score_params, all_classes=True), True
