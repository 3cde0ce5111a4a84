"""The units in which the models live: X's own, or robustly standardised ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from .._support.pieces import row_pieces, slices
from .._support.state import part
from .._support.typing import Array
from .design import DenseDesign, Design, SparseDesign
from .rows import as_csr, stays_sparse

_CLIP = 3.5  # in upper quartiles of the deviations: four standard deviations of a normal column
_SAME_UNITS = 8.0  # the factor within which sparse columns are taken to share their units
# A typical row's squared length over the intercept's prior variance, which would else be lost
# among many slopes.
_SLOPES_TO_ONE = 4.0
_CELLS_AT_A_TIME = 1 << 20
_LEAST_SCALE = 1e-305
_HUGE = 1e150  # products of two such numbers are still finite


@part("units")
@dataclass
class Units:
    """The map from X to the design matrix: shift and scale, then a column of ones if asked."""

    centre: Array
    inverse_scale: Array
    has_intercept: bool
    #: The value in the intercept's column, which is the standard deviation of its prior.
    intercept_scale: float = 1.0
    #: A score s predicts the target ``target_centre + target_scale * s``.
    target_centre: float = 0.0
    target_scale: float = 1.0

    @classmethod
    def own(cls, n_features: int, has_intercept: bool) -> Units:
        return cls(np.zeros(n_features), np.ones(n_features), has_intercept)

    @classmethod
    def robust(cls, X: Any, counts: Array, has_intercept: bool) -> Units:
        """`counts` are the rows' weights, as numbers of rows."""
        centre, inverse_scale = np.zeros((2, X.shape[1]))
        is_full = np.ones(X.shape[1], bool)
        if sparse.issparse(X):
            X = X.tocsc()
            is_full = counts @ (X != 0) > counts.sum() / 2
            centre[~is_full], inverse_scale[~is_full] = _of_sparse_columns(X[:, ~is_full], counts)
            centre *= has_intercept
        full = np.flatnonzero(is_full)
        is_wide = len(full) > X.shape[0]
        for some in (full[s] for s in slices(len(full), _CELLS_AT_A_TIME // X.shape[0])):
            columns = X[:, some].toarray() if sparse.issparse(X) else X[:, some]
            centre[some], inverse_scale[some] = _of_columns(columns, counts, has_intercept, is_wide)
        rows = cls(centre, inverse_scale, False).design(X.tocsr() if sparse.issparse(X) else X)
        squares = rows.squared_lengths()
        typical = _quantile(squares[None], counts, 0.5).item()
        return cls(centre, inverse_scale, has_intercept, max(1, typical / _SLOPES_TO_ONE) ** 0.5)

    def design(self, X: Any) -> Design:
        if stays_sparse(X):
            return self._sparse_design(as_csr(X))
        X = X.toarray() if sparse.issparse(X) else X
        design = np.empty((len(X), X.shape[1] + self.has_intercept))
        for rows in row_pieces(X.shape):
            _standardise(X[rows], self.centre, self.inverse_scale, design[rows, : X.shape[1]])
            design[rows, X.shape[1] :] = self.intercept_scale
        return DenseDesign(design)

    def _sparse_design(self, X: Any) -> Design:
        # A column with no zero is centred in place: a timestamp's square would lose all its digits.
        is_full = np.bincount(X.indices, minlength=X.shape[1]) == X.shape[0]
        columns, offsets = X.indices, np.zeros(X.shape[1])
        _standardise(X.data, (self.centre * is_full)[columns], self.inverse_scale[columns], X.data)
        _standardise(offsets, self.centre * ~is_full, self.inverse_scale, offsets)
        X.resize(X.shape[0], X.shape[1] + self.has_intercept)
        return SparseDesign(X, np.r_[offsets, [self.intercept_scale] * self.has_intercept])

    def targets(self, y: Array) -> Array:
        with np.errstate(over="ignore"):
            return ((y - self.target_centre) / self.target_scale).clip(-_HUGE, _HUGE)

    def coefficients(self, models: Array) -> Array:
        """Return the same models as coefficients of X itself."""
        slopes = models[..., : len(self.centre)] * (self.inverse_scale * self.target_scale)
        if not self.has_intercept:
            return slopes
        intercepts = models[..., -1] * (self.intercept_scale * self.target_scale)
        intercepts = intercepts + self.target_centre - slopes @ self.centre
        return np.concatenate([slopes, intercepts[..., None]], -1)


def _standardise(values: Array, centre: Array, inverse_scale: Array, out: Array) -> None:
    with np.errstate(over="ignore"):
        np.subtract(values, centre, out=out)
        out *= inverse_scale
    out.clip(-_HUGE, _HUGE, out=out)


def _of_sparse_columns(X: Any, counts: Array) -> tuple[Array, Array]:
    """Return the means, and inverse scales that are as nearly equal as the columns' units allow.

    Word counts, TF-IDF and dummies say by their relative sizes how much each column should count.
    """
    columns = np.repeat(np.arange(X.shape[1]), np.diff(X.indptr))
    weights = counts[X.indices]
    totals = np.bincount(columns, weights, X.shape[1])
    logs = np.bincount(columns, weights / totals[columns] * np.log(np.abs(X.data)), X.shape[1])

    shared = _quantile(logs[None], totals, 0.5).item() if len(logs) else 0.0
    scales = np.exp(np.clip(shared, logs - np.log(_SAME_UNITS), logs + np.log(_SAME_UNITS)))
    _check_scales(scales)
    reach = _SAME_UNITS**2 * scales[columns]
    sums = np.bincount(columns, weights / counts.sum() * X.data.clip(-reach, reach), X.shape[1])
    return sums, (totals > 0) / scales


def _of_columns(X: Array, weights: Array, may_centre: bool, is_wide: bool) -> Array:
    """Return the mean and the inverse standard deviation of each column, with wild values clipped.

    The clip is set by the values that differ from the median, so it also serves a column that is
    mostly constant. A constant column gets an inverse scale of 0: it is ignored.
    """
    columns = np.array(X.T, dtype=float, order="C")
    median = _quantile(columns, weights, 0.5) if may_centre else np.zeros((len(columns), 1))
    columns -= median
    columns[np.abs(columns) <= 4 * np.spacing(np.abs(median))] = 0  # rounding is not variation
    sizes = np.abs(columns)
    # Even where few values differ, the largest of them never sets the scale alone.
    second = np.partition(sizes, -2 % len(weights), axis=1)[:, [-2 % len(weights)]]
    n_differing = (sizes > 0) @ weights
    quartile = _quantile(sizes, weights, 1 - n_differing[:, None] / weights.sum() / 4)
    typical = np.minimum(quartile, np.where(second, second, np.inf))
    typical[typical == 0] = np.inf
    if is_wide:
        # Each row is then far out in some column, so long tails must count in the scale. A row that
        # is wild in most columns must not.
        with np.errstate(over="ignore"):
            wildness = np.maximum(1, np.median(sizes / typical, axis=0))
        typical = np.maximum(typical, (sizes / wildness).max(axis=1, keepdims=True) / _CLIP)
    clipped = columns.clip(-_CLIP * typical, _CLIP * typical) / typical
    mean = np.average(clipped, 1, weights, keepdims=True) * may_centre
    variance = np.average((clipped - mean) ** 2, 1, weights, keepdims=True)
    variance[variance == 0] = 1
    shift = mean * np.where(typical < np.inf, typical, 0)
    scale = typical * np.sqrt(variance)
    # Standardised, a dummy that is 1 in a few rows would be so large as to fit them at any price.
    rarity = np.minimum(1, n_differing / np.sqrt(weights.sum()))[:, None]
    _check_scales(scale)
    return np.hstack([median + shift, rarity / scale]).T


def _check_scales(scales: Array) -> None:
    if (scales < _LEAST_SCALE).any():
        raise ValueError(
            f"A column of X varies by less than {_LEAST_SCALE:g}, so its coefficient would "
            "overflow. Rescale it or drop it."
        )


def _quantile(columns: Array, weights: Array, share: Array | float) -> Array:
    """Return the lower weighted quantile along the last axis, which is kept.

    numpy's takes one share for all, and sorts indices even if the weights are equal.
    """
    if np.ptp(weights):
        order = columns.argsort(axis=1)
        ordered, totals = np.take_along_axis(columns, order, 1), weights[order].cumsum(axis=1)
    else:
        ordered, totals = np.sort(columns, axis=1), np.arange(1, len(weights) + 1)[None]
    # A share that lies on a step must give the same answer however the weights were rounded.
    ranks = np.sum(totals < (share - 1e-12) * totals[:, -1:], axis=1, keepdims=True)
    return np.take_along_axis(ordered, ranks, 1)
