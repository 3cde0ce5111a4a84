"""What a regression takes from its pilot: units, a scale, a start, and the rows to set aside."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._models.design import Design
from .._models.units import Units
from .._solvers.pilot import Table, bad_leverage_points, median, robust_ridge
from .._support.pieces import slices
from .._support.typing import Array
from .._support.weights import with_total
from .training import TrainingRows

_MAX_COLUMNS = 1000  # beyond these, the pilot works in the span of as many rows
# A law of that many coefficients is diagonal, so the rows cannot narrow it. Its scores then vary by
# at most two scales, and stay within the bisquare's cut.
_LEAST_WIDE_PENALTY = 0.25
_MAX_CELLS = 30_000_000
_WILD = 1e30  # standardised; products of such numbers are far from overflow
_NEARLY_NONE = 1e-4  # of the penalty: as little as a search for the best model leaves
_INTERCEPT_WIDTH = 3.0  # of its prior, in spreads of y


class Pilot(NamedTuple):
    #: In these, the prior of the greatest evidence is standard normal.
    units: Units
    #: Its coefficients in those units, of shape (1, size).
    model: Array
    #: The noise's deviation, in y's units.
    scale: float
    #: The typical distance of y from its median.
    spread: float
    is_bad_leverage: Array
    #: The indices of the rows that it was fitted on. The remaining fields are of those rows.
    rows: Array
    #: In scales.
    residuals: Array
    leverages: Array
    #: By how much a row's residual grows if it is left out, in y's units.
    optimism: Array


def fit_pilot(rows: TrainingRows, has_intercept: bool, *, shrinks: bool) -> Pilot:
    """`shrinks` tells whether the reference will shrink the slopes, as it does for Type-I."""
    n_rows, n_columns = rows.X.shape
    rows = rows._replace(counts=with_total(rows.counts, rows.n_effective))
    most = _MAX_COLUMNS if n_columns > _MAX_COLUMNS else _MAX_CELLS // n_columns
    used = np.arange(0, n_rows, -(-n_rows // most))
    is_bad = np.zeros(n_rows, bool)
    units = _standard_units(rows, has_intercept)
    table, to_slopes = _table(rows.take(used), units)
    is_bad[used] = bad_leverage_points(table)
    if is_bad.any():
        used, units = used[~is_bad[used]], _standard_units(rows.take(~is_bad), has_intercept)
        table, to_slopes = _table(rows.take(used), units)
    fit, scale = robust_ridge(table)

    width, spread = fit.prior_deviation(scale), units.target_scale
    units = replace(
        units,
        intercept_scale=_INTERCEPT_WIDTH / width,
        target_centre=units.target_centre + spread * fit.intercept,
        target_scale=spread * width,
    )
    model = np.r_[to_slopes(fit.slopes) / width, [0.0] * has_intercept][None]
    like = fit if shrinks else replace(fit, shrinkage=_NEARLY_NONE)
    optimism = spread * like.residuals * like.leverages / (1 - like.leverages)
    of_rows = used, fit.residuals / scale, like.leverages, optimism
    return Pilot(units, model, scale * spread, spread, is_bad, *of_rows)


def _standard_units(rows: TrainingRows, has_intercept: bool) -> Units:
    centre = median(rows.targets, rows.counts) * has_intercept
    sizes = np.abs(rows.targets - centre)
    differs = sizes > 4 * np.spacing(abs(centre))
    spread = median(sizes[differs], rows.counts[differs]) if differs.any() else abs(centre) or 1.0
    units = Units.robust(rows.X, rows.counts, has_intercept)
    return replace(units, target_centre=centre, target_scale=spread)


def _table(rows: TrainingRows, units: Units) -> tuple[Table, Callable[[Array], Array]]:
    """Return dense rows, and the map from their slopes to those of the standardised columns."""
    design = replace(units, has_intercept=False).design(rows.X)
    targets = units.targets(rows.targets).clip(-_WILD, _WILD)
    n_rows, n_columns = design.shape
    features, inverse = _in_own_span(design) if n_columns > n_rows else (design.dense(), None)
    least = _LEAST_WIDE_PENALTY * (n_columns >= _MAX_COLUMNS)
    table = Table(features.clip(-_WILD, _WILD), targets, rows.counts, units.has_intercept, least)
    return (
        table,
        lambda slopes: slopes if inverse is None else design.weighted_sums(inverse @ slopes),
    )


def _in_own_span(design: Design) -> tuple[Array, Array]:
    """Return the rows in an orthonormal basis of their span, and that basis as sums of rows."""
    batches = slices(len(design), _MAX_CELLS // 10 // design.shape[1])
    products = np.vstack([design.scores(design[some].dense()) for some in batches])
    # At unit length, a wild row cannot drown the others.
    lengths = np.sqrt(np.maximum(products.diagonal(), 1e-300))[:, None]
    values, vectors = np.linalg.eigh(products / lengths / lengths.T)
    roots = np.sqrt(values[is_real := values > 1e-12 * max(values[-1], 1)])
    return lengths * vectors[:, is_real] * roots, vectors[:, is_real] / roots / lengths
