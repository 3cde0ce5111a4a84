"""The rows of a fit: their labels, their weights, and the λ that goes with them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array, compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from .._models.linear import count_blocks
from .._models.losses import Loss, ZeroOne
from .._support.typing import Array
from . import checks

_MAX_MEAN_COUNT = 4
_MAX_ROWS = 1e8
_ALWAYS_COUNTED = 500  # so that a short table of counts is not taken for a handful of rows


class TrainingRows(NamedTuple):
    X: Any
    classes: Array
    #: Indices into `classes`.
    labels: Array
    #: The sample weights, without the classes' factors.
    counts: Array

    @property
    def n_blocks(self) -> int:
        return count_blocks(len(self.classes))

    def auto_lam(self, loss: Loss) -> float:
        """1/n makes the log loss Bayesian. The factor of the 0-1 loss was chosen by accuracy."""
        n_rows = int(np.count_nonzero(self.counts))
        n = max(float(self.counts.sum()), n_rows)
        if not isinstance(loss, ZeroOne):
            return 1 / n
        could_be_rows = n <= _MAX_ROWS and not (self.counts % 1).any()
        if n > _MAX_MEAN_COUNT * n_rows and not could_be_rows:
            # Taken as counts, such weights would leave one model to vote.
            n = max(n_rows, min(n, _ALWAYS_COUNTED))
        return 4 / len(self.classes) / n


def read_rows(classifier: Any, X: Any, y: Any, sample_weight: ArrayLike | None) -> TrainingRows:
    """Validate the data and its size. The classifier records the features."""
    if not isinstance(classifier.fit_intercept, bool | np.bool_):
        raise ValueError(f"fit_intercept must be True or False, got {classifier.fit_intercept!r}.")
    _refuse_gaps_in_strings(np.asarray(y))
    X, y = validate_data(classifier, X, y, accept_sparse="csr", dtype=[np.float64, np.float32])
    check_classification_targets(y)
    classes, labels = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"y has only one class, {y[0]}; a classifier needs at least two.")
    rows = TrainingRows(X, classes, labels, _check_sample_weight(sample_weight, len(y)))
    size = X.shape[1] + classifier.fit_intercept
    checks.check_size(len(y), size, rows.n_blocks)
    checks.check_storage(classifier.n_models, size * rows.n_blocks)
    return rows


def _refuse_gaps_in_strings(y: Array) -> None:
    """scikit-learn's own errors for None and pandas.NA do not say that a label is missing."""
    if y.dtype == object:
        others = [label for label in y.flat if not isinstance(label, str)]
        if 0 < len(others) < y.size:
            raise ValueError(
                f"y has {others[0]!r} among its strings. Drop the rows whose label is missing, and "
                "give all labels one type."
            )


def _check_sample_weight(sample_weight: ArrayLike | None, n_rows: int) -> Array:
    if sample_weight is None:
        return np.ones(n_rows)
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight must have shape ({n_rows},), got {weights.shape}.")
    if weights.min() < 0:
        raise ValueError("Negative values in sample_weight: a weight must be zero or more.")
    if not weights.any():
        raise ValueError("Sample weights must contain at least one non-zero number.")
    if weights.max() > np.finfo(float).max / n_rows:
        raise ValueError("The sum of sample_weight could overflow. Scale the weights down.")
    return weights


def apply_class_weight(class_weight: Any, classes: Array, labels: Array, counts: Array) -> Array:
    """Return weights in proportion to the counts times the factor of each row's class."""
    weights = near_one(counts)
    if class_weight is None:
        return weights
    if isinstance(class_weight, str) and class_weight == "balanced":
        # Before 1.7, compute_class_weight counts rows and not their weights.
        totals = np.bincount(labels, weights)
        return weights / np.where(totals > 0, totals, 1)[labels]
    if not isinstance(class_weight, dict):
        raise ValueError(f'class_weight must be a dict, "balanced" or None, got {class_weight!r}.')
    factors = compute_class_weight(class_weight, classes=classes, y=classes)
    if not (
        np.isfinite(factors).all() and factors.min() >= 0 and factors[labels[counts > 0]].any()
    ):
        raise ValueError(
            "class_weight must be finite and non-negative, and leave some row a positive weight; "
            f"got {class_weight!r}."
        )
    return weights * near_one(factors[labels])


def near_one(weights: Array) -> Array:
    """Scale by a power of two, which is exact, so that equal sums stay equal."""
    return np.ldexp(weights, -np.frexp(weights.max())[1])
