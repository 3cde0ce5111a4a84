"""Weighted ridge regression, with the penalty of the greatest evidence (empirical Bayes)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._support.pieces import gram
from ..._support.typing import Array
from .table import Table

_PENALTIES = np.logspace(-14, 0, 113)[:, None]  # over the sum of the eigenvalues
_LEAST_MISFIT = 1e-18
_MOST_FITTED = 0.9  # degrees of freedom for each row, so that the residuals still tell of the noise


@dataclass
class Ridge:
    """The fit to rows whose counts are multiplied by `trust`. The intercept is not penalised."""

    table: Table
    trust: Array
    #: A factor on the penalty that the evidence chooses.
    shrinkage: float = 1.0

    def __post_init__(self) -> None:
        X, y, counts, has_intercept, least_penalty = self.table
        weights = counts * self.trust
        self.total, roots = weights.sum(), np.sqrt(weights)
        self.centre, level = (weights @ part * (has_intercept / self.total) for part in (X, y))
        rows, targets = (X - self.centre) * roots[:, None], (y - level) * roots
        values, self.axes = np.linalg.eigh(gram(rows.T))
        trace = values.sum() or 1.0
        values[values < 1e-15 * trace] = 0
        sums = (targets @ rows @ self.axes) * (values > 0)

        penalties = trace * np.maximum(_PENALTIES, least_penalty / self.total)
        inverses = 1 / (values + penalties)
        misfits = np.maximum(targets @ targets - inverses @ sums**2, _LEAST_MISFIT)
        costs = (self.total - has_intercept) * np.log(misfits)
        costs -= np.log(penalties * inverses).sum(axis=1)
        costs[:-1][inverses[:-1] @ values > _MOST_FITTED * (self.total - has_intercept)] = np.inf
        best = len(costs) - 1 - np.argmax(costs[::-1] <= costs.min() + 1e-6)

        self.penalty, self.variance = penalties[best, 0], misfits[best] / self.total
        self.inverses = 1 / (values + self.shrinkage * self.penalty)
        self.n_fitted = self.inverses @ values + has_intercept
        self.slopes = self.axes @ (self.inverses * sums)
        self.intercept = level - self.centre @ self.slopes
        self.residuals = self.residuals_of(self.table)

    def residuals_of(self, table: Table) -> Array:
        return table.y - table.X @ self.slopes - self.intercept

    def prior_deviation(self, scale: float) -> float:
        """Return the slopes' deviation under the prior. Without noise, only their size tells it."""
        n_slopes = max(self.n_fitted - self.table.has_intercept, 1)
        by_noise = min(scale**2, 2 * self.variance) / self.penalty  # a scale has a floor
        return float(np.sqrt(max(by_noise, self.slopes @ self.slopes / n_slopes)))

    def variances_of(self, table: Table) -> Array:
        """Return the variances of the fitted values, over that of the noise."""
        rows = (table.X - self.centre) @ (self.axes * np.sqrt(self.inverses))
        return np.vecdot(rows, rows) + table.has_intercept / self.total

    @cached_property
    def leverages(self) -> Array:
        """The share of each fitted value that one copy of its own row decides."""
        own = self.trust * np.minimum(self.table.counts, 1)
        return np.minimum(own * self.variances_of(self.table), 1 - 1e-9)
