"""Reweighted least squares from several starts, and the verdict on rows that lie far out."""

from collections.abc import Iterator

import numpy as np

from ..._models.residuals import CUT, Bisquare, bisquare_weights
from ..._support.typing import Array
from .leverage import remoteness
from .ridge import Ridge
from .table import NORMAL_MAD, Table, is_commonest, is_wide, median

_FAR = 2.5  # median distances
_BAD = 2.5  # standard errors of a prediction
# The leverage, over that of as many typical rows as the table has, that marks bad rows as foreign.
# Skewed columns are common, so rows that are far only by a column's tail need more.
_PULL, _PULL_OF_TAILS = 0.5, 1.25
_LEAST_CLUSTER, _COST_IN_CLUSTER = 0.125, 0.25  # a share of the rows, and a loss
_AS_WELL = 1.3  # times the root mean square residual
_FEW = 6  # rows, which are no evidence of what is common
_ROWS_TO_SEARCH = 2000
_CONCENTRATIONS, _ROUNDS = 3, 30
_WORK = 1e10  # multiplications, from one start
_TOLERANCE = 1e-4  # of a row's weight
_LEAST_SCALE = 1e-9  # of the targets' spread
_SCALE_CUT = 4.685  # the textbook's: under the loss's own, near outliers would inflate the scale
_WEIGHTED_VARIANCE = 0.828  # of a standard normal law, under the weights of that cut


def bad_leverage_points(table: Table) -> Array:
    """Mark the rows that lie far out and off the near rows' fit, if together they could tilt it.

    A line can pass through far rows at little cost, so the least bounded risk may be that of the
    wrong fit. The columns and the targets are standardised.
    """
    distances, without_tails = remoteness(table.X, table.counts)
    is_far = distances > _FAR
    pulls = table.counts / table.counts.sum() * distances**2
    fit, scale = robust_ridge(table.take(~is_far))
    is_foreign = _cluster(fit.residuals_of(table) / scale, table.counts)
    if pulls @ is_far <= _PULL:
        return is_foreign
    # The near rows say little of some directions. A plane that suits them about as well as their
    # own, and explains a third of the bad rows, is the better judge.
    joint = robust_ridge(table.take(~is_foreign))[0]
    judged = [_surprises(judge, scale, table) for judge in (fit, joint)]
    n_bad = [table.counts @ (is_far & (surprises > _BAD)) for surprises in judged]
    errors = [(fit.table.counts * fit.trust) @ f.residuals_of(fit.table) ** 2 for f in (fit, joint)]
    surprises = judged[int(errors[1] < _AS_WELL**2 * errors[0] and 3 * n_bad[1] < 2 * n_bad[0])]
    for group, limit in ((without_tails > _FAR, _PULL), (without_tails <= _FAR, _PULL_OF_TAILS)):
        rows = is_far & group
        is_bad = rows & (surprises > _BAD)
        if pulls @ is_bad > limit:
            # Where near misses are common, the far rows that fit do so by chance.
            close, misses = (table.counts @ (r & (surprises < 3 * _BAD)) for r in (rows, is_bad))
            is_foreign |= rows if misses > max(close / 4, _FEW) else is_bad
    return is_foreign


def _surprises(fit: Ridge, scale: float, table: Table) -> Array:
    return np.abs(fit.residuals_of(table)) / scale / np.sqrt(1 + fit.variances_of(table))


def robust_ridge(table: Table) -> tuple[Ridge, float]:
    """Return the fit of least bisquare risk among those that the starts lead to, and its scale."""
    step = -(-len(table.y) // max(_ROWS_TO_SEARCH, 10 * table.X.shape[1]))
    some = table.take(np.s_[::step])
    fits = [_reweight(some, start) for start in _starts(some)]
    least = min(scale for _, scale in fits)
    risks = [_risk(fit.residuals / least, some.counts) for fit, _ in fits]
    fit, scale = fits[np.argmin(risks)]
    if step > 1:
        fit, scale = _reweight(table, fit.residuals_of(table))
    shifts = _rare_effects(fit, scale)
    return _reweight(table, fit.residuals - shifts) if shifts.any() else (fit, scale)


def _rare_effects(fit: Ridge, scale: float) -> Array:
    """Return the fitted values of columns that vary only among outliers, where those agree.

    The rows of a rare level with a large effect look like outliers to any fit that lacks them.
    """
    X, counts = fit.table.X, fit.table.counts
    trusted, shifts = X[fit.trust > 0], np.zeros(len(X))
    for column in np.flatnonzero((np.ptp(trusted, axis=0) == 0) & (np.ptp(X, axis=0) > 0)):
        offsets = X[:, column] - trusted[0, column]
        rows, residuals = offsets != 0, fit.residuals - shifts
        effects = offsets * median(residuals[rows] / offsets[rows], counts[rows])
        if counts @ (rows & (np.abs(residuals - effects) < _BAD * scale)) > 1.5:
            shifts += effects
    return shifts


def _risk(residuals: Array, counts: Array) -> float:
    """Outliers that agree with each other have one cause, and so count for less."""
    losses = Bisquare().of_residuals(residuals)
    return float(np.where(_cluster(residuals, counts), _COST_IN_CLUSTER, losses) @ counts)


def _cluster(residuals: Array, counts: Array) -> Array:
    """Mark the outliers whose residuals, in scales, differ no more than noise, if they are many."""
    is_member = np.abs(residuals) > CUT
    if is_member.any():
        is_member &= np.abs(residuals - median(residuals[is_member], counts[is_member])) < _BAD
    return is_member & (counts @ is_member > _LEAST_CLUSTER * counts.sum())


def _starts(table: Table) -> Iterator[Array]:
    """Yield residuals: of least squares, and of trimmed least squares from three halves."""
    X, y, counts = table[:3]
    centred = y - median(y, counts)
    if is_wide(X) or _affordable_rounds(X) < _ROUNDS / 2:
        yield centred
        return
    yield (plain := Ridge(table, np.ones(len(y))).residuals)
    # The half that least squares fits worst lacks a tight cluster that has drawn the line to it.
    for sizes in (np.abs(centred), remoteness(X, counts)[0], -np.abs(plain)):
        for _ in range(_CONCENTRATIONS):
            residuals = Ridge(table, sizes <= median(sizes, counts) + 1e-12).residuals
            sizes = np.abs(residuals)
        yield residuals


def _affordable_rounds(X: Array) -> int:
    n_rows, n_columns = X.shape
    return int(np.clip(_WORK / (1 + (n_rows + 10 * n_columns) * n_columns**2), 3, _ROUNDS))


def _reweight(table: Table, residuals: Array) -> tuple[Ridge, float]:
    scale_of = _Scale(table)
    trust = bisquare_weights(residuals / scale_of(residuals))
    for _ in range(_affordable_rounds(table.X)):
        fit = Ridge(table, trust)
        scale = scale_of(fit.residuals, fit.n_fitted)
        trust = bisquare_weights(fit.residuals / scale)
        if np.abs(trust - fit.trust).max() < _TOLERANCE:
            break
    return fit, scale


class _Scale:
    """The deviation of the residuals, under bisquare weights that their median size sets."""

    def __init__(self, table: Table) -> None:
        self.counts = table.counts
        # Targets on a lattice, such as ratings, were rounded. Most may then lie exactly on a plane.
        values, sizes = np.unique(table.y, return_counts=True)
        steps = np.diff(values[sizes > 1])
        is_lattice = len(steps) and 2 * len(values) <= len(table.y)
        self.least = max(steps.min() / np.sqrt(12) if is_lattice else 0, _LEAST_SCALE)
        self.untied = table.counts * ~is_commonest(table.y, table.counts, 1 / 4)

    def __call__(self, residuals: Array, n_fitted: float = 0.0) -> float:
        sizes, total = np.abs(residuals), self.counts.sum()
        inflation = np.sqrt(total / max(total - n_fitted, 0.05 * total))
        # A narrower well would cost more divergence than a few rows can repay, and be left empty.
        least = narrowest = max(np.exp(-3 * total / max(n_fitted, 1)), self.least)
        # A flat line through a common target, such as zero, must not make outliers of all others.
        if self.untied.any() and not self.untied.all():
            narrowest = max(least, median(sizes, self.untied) * inflation / NORMAL_MAD)
        rough = median(sizes, self.counts) * inflation / NORMAL_MAD
        for _ in range(2):  # outliers raise the median too
            weights = self.counts * bisquare_weights(sizes / max(rough, narrowest), _SCALE_CUT)
            scale = inflation * np.sqrt(weights @ sizes**2 / weights.sum() / _WEIGHTED_VARIANCE)
            rough = min(rough, scale)
        return float(max(scale, least))
