"""The rows that a pilot sees, and weighted statistics of their columns."""

from typing import NamedTuple

import numpy as np

from ..._support.typing import Array

NORMAL_MAD = 0.6745


class Table(NamedTuple):
    """Dense rows, without a column for the intercept."""

    X: Array
    y: Array
    counts: Array
    has_intercept: bool
    #: Over the mean squared length of a row.
    least_penalty: float = 0.0

    def take(self, rows: slice | Array) -> Table:
        return self._replace(X=self.X[rows], y=self.y[rows], counts=self.counts[rows])


def median(values: Array, weights: Array) -> float:
    order = values.argsort()
    totals = weights[order].cumsum()
    ends = totals.searchsorted(totals[-1] / 2 * np.array([1 - 1e-12, 1 + 1e-12]))
    return float(values[order[ends]].mean())


def is_commonest(values: Array, weights: Array, share: float) -> Array:
    """Mark the commonest value, if it holds more than this share of the weight."""
    groups = np.unique(values, return_inverse=True)[1]
    shares = np.bincount(groups, weights)[groups] / weights.sum()
    return shares > max(share + 1e-12, shares.max() - 1e-12)


def is_wide(X: Array) -> bool:
    """Tell whether half of the rows are too few to fit the columns."""
    return len(X) < 3 * X.shape[1]
