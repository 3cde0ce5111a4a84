"""How far each row lies from the bulk, by its features alone.

The bulk starts as the half of the rows that is nearest to the columns' medians, and takes in the
rows that are near by its own covariance. The covariance of least determinant would not serve: a
tight cluster of outliers has a small one.
"""

import numpy as np

from ..._support.pieces import gram
from ..._support.typing import Array
from .table import NORMAL_MAD, is_commonest, is_wide, median

_ROUNDS = 3
_LARGELY = 0.35  # of the rows
_IN_BULK = 2.0  # median distances
_TAIL = 4.0  # robust deviations, beyond which a value lies in its column's tail
_LEAST_VARIANCE = 0.02  # of an axis, in robust units: nearly collinear columns hold no evidence


def remoteness(X: Array, counts: Array) -> tuple[Array, Array]:
    """Return robust Mahalanobis distances over their median, then the same with tails clipped.

    X has standardised columns.
    """
    if is_wide(X):  # no covariance can be estimated
        return (distances := _over_median(X, counts)), distances
    X = X - [median(column, counts) for column in X.T]
    # In a column that is largely one value, as a dummy is, the other values are no outliers.
    varies = np.array([not is_commonest(column, counts, _LARGELY).any() for column in X.T], bool)
    # A row that has such a value in far more columns than others is one, though.
    n_rare = np.count_nonzero(X[:, ~varies], axis=1)
    rarity = np.minimum(n_rare / max(median(n_rare, counts), 2), _TAIL)
    if not varies.any():
        return rarity, rarity
    spreads = [median(np.abs(column), counts) / NORMAL_MAD for column in X.T[varies]]
    X = (X[:, varies] / spreads).clip(-1e6, 1e6)
    # A cluster may stand out in one column, or a little in all of them.
    balls = [_from_ball(X, counts, np.linalg.norm(X, order, axis=1)) for order in (2, np.inf)]
    distances, centre, whitening = max(balls, key=lambda ball: ball[0].clip(max=4) ** 2 @ counts)
    clipped = _over_median((X.clip(-_TAIL, _TAIL) - centre) @ whitening, counts)
    return np.maximum(distances, rarity), np.maximum(clipped, rarity)


def _from_ball(X: Array, counts: Array, lengths: Array) -> tuple[Array, Array, Array]:
    is_near = lengths <= median(lengths, counts) * (1 + 1e-9)
    for _ in range(_ROUNDS):
        shares = counts * is_near / (counts @ is_near)
        centre = shares @ X
        rows = X - centre
        scatter = gram(rows.T * np.sqrt(shares)) + _LEAST_VARIANCE * np.eye(X.shape[1])
        whitening = np.linalg.inv(np.linalg.cholesky(scatter)).T
        distances = _over_median(rows @ whitening, counts)
        is_near = distances < _IN_BULK
    return distances, centre, whitening


def _over_median(rows: Array, counts: Array) -> Array:
    lengths = np.sqrt(np.vecdot(rows, rows))
    return lengths / max(median(lengths, counts), 0.3)
