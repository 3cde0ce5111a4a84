"""The rows of a fit, whatever its task: their features, their targets and their weights."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import validate_data

from .._models.rows import count_entries, has_twin, is_sparse_table, merge_rows
from .._models.units import Units
from .._support.checks import check_flag, is_auto
from .._support.typing import Array
from .._support.weights import check_sample_weight, with_total
from .limits import check_sampled_size, check_size, check_storage

_MAX_MEAN_COUNT = 4
_ALWAYS_COUNTED = 400  # so that a short table of counts is not taken for a handful of rows
_FEW_ENTRIES, _MANY_TWINS = 4, 0.2  # in a row; as a share of the weight
_MAX_OBSERVATIONS = 1e6


class TrainingRows(NamedTuple):
    X: Any
    targets: Array
    #: The sample weights.
    counts: Array

    @property
    def n_effective(self) -> float:
        """How many rows the weights of distinct rows stand for.

        Small weights are counts. Large ones are more often a survey's, and as counts would leave
        one model to vote, so the total falls back, continuously, to the number of rows.
        """
        n_rows, total = int(np.count_nonzero(self.counts)), float(self.counts.sum())
        counted = max(_ALWAYS_COUNTED, _MAX_MEAN_COUNT**2 * n_rows * (n_rows / total))
        return max(n_rows, min(total, counted))

    def observations(self) -> Array:
        """How many independent observations each distinct, labelled row stands for.

        Rows repeat by chance in a table of categories: one with few entries a row, or with several
        labels for the same features. Elsewhere a weight or a copy is still one observation.
        """
        counts = np.clip(self.counts, 1, _MAX_OBSERVATIONS)
        if counts.max() == 1:
            return counts
        is_narrow = 2 - count_entries(self.X) / len(counts) / _FEW_ENTRIES
        is_mixed = np.average(has_twin(self.X), weights=counts) / _MANY_TWINS
        return counts ** np.clip(max(is_narrow, is_mixed), 0, 1)

    def check_limits(self, estimator: Any, n_blocks: int) -> None:
        size = self.X.shape[1] + estimator.fit_intercept
        n_entries = count_entries(self.X) if is_sparse_table(self.X) else None
        check_size(len(self.targets), size, n_blocks, n_entries)
        if estimator.solver == "sampling":
            check_sampled_size(len(self.targets), size, n_blocks)
        if estimator.solver != "variational":
            check_storage(estimator.n_models, size * n_blocks)

    def take(self, rows: Array) -> TrainingRows:
        return TrainingRows(*(array[rows] for array in self))

    def distinct(self) -> TrainingRows:
        """Return the distinct rows of positive weight, in an order that depends on them alone."""
        X, targets, counts = self if self.counts.all() else self.take(self.counts > 0)
        if counts.sum() < len(counts):  # such weights are shares, and each row is still a row
            counts = with_total(counts, len(counts))
        return TrainingRows(*merge_rows(X, targets, counts))

    def units(self, reference: Any, fit_intercept: bool) -> Units:
        if is_auto(reference):
            return Units.robust(self.X, with_total(self.counts, self.n_effective), fit_intercept)
        return Units.own(self.X.shape[1], fit_intercept)


def read_rows(
    estimator: Any, X: Any, y: Any, sample_weight: ArrayLike | None, **checks_of_y: Any
) -> TrainingRows:
    """Validate the data. The estimator records the features."""
    check_flag("fit_intercept", estimator.fit_intercept)
    X, y = validate_data(
        estimator, X, y, accept_sparse="csr", dtype=[np.float64, np.float32], **checks_of_y
    )
    weights = check_sample_weight(sample_weight, len(y))
    if weights.max() > np.finfo(float).max / len(y):
        raise ValueError("The sum of sample_weight could overflow. Scale the weights down.")
    return TrainingRows(X, y, weights)
