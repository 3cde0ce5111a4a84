"""Optimisers: they find the floors of wells, and the lowest risk, on which Type-II condenses."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import optimize

from .._models.design import DenseDesign
from .._models.laws import Box, Law, LinearLaw
from .._models.risk import LinearRisk, Objective
from .._support.pieces import gram
from .._support.typing import Array
from .._support.workers import stop_if_abandoned

_MAX_POLISHED = 200  # coefficients: a gradient takes two risks for each
_FIRST_STEP = 2.0**-10  # short enough to stay in a narrow well
_MAX_WHITENED = 1500
_WORK = 4e9  # products of a feature and a coefficient, in one call of the optimiser


def polish(
    risk: Callable[[Array], Array], start: Array, bounds: optimize.Bounds | None = None
) -> tuple[Array, float]:
    """Descend by differences of a risk of points. Return the best point met, and its risk."""
    best, least, unit = start, risk(start[None])[0], 1.0
    if start.size > _MAX_POLISHED or np.isnan(least):
        return best, least
    shifts = 1e-6 * np.eye(start.size)

    def risk_and_gradient(position: Array) -> tuple[float, Array]:
        nonlocal best, least
        flat = position * _FIRST_STEP
        points = np.vstack([flat, flat + shifts, flat - shifts])
        points = points.clip(bounds.lb, bounds.ub) if bounds else points
        risks = risk(points.reshape(-1, *start.shape))
        if risks[0] < least:
            best, least = points[0].reshape(start.shape), risks[0]
        risks = np.fmin(risks, least + 1e12 * unit) / unit  # a wall, or outside the support
        return risks[0], np.subtract(*np.split(risks[1:], 2)) * (_FIRST_STEP / 2e-6)

    # The optimiser's first step has length 1, and its tolerances assume slopes of about 1.
    position = start.ravel() / _FIRST_STEP
    if unit := np.abs(risk_and_gradient(position)[1]).max():
        scaled = bounds and optimize.Bounds(bounds.lb / _FIRST_STEP, bounds.ub / _FIRST_STEP)
        _descend(risk_and_gradient, position, scaled, max_calls=100)
    return best, least


def polish_in_support(risk: Callable[[Array], Array], law: Law, start: Array) -> Array:
    ends = (np.resize(law.centre + side * law.reach, start.size) for side in (-1, 1))
    return polish(lambda points: risk(law.to_models(points)), start, optimize.Bounds(*ends))[0]


def relaxed_minimisers(risk: LinearRisk, law: LinearLaw, beta: float = np.inf) -> Array:
    """Return points that minimise the risk if it is convex, or else its relaxations.

    For a finite β they are rough: they need only lead toward the Gibbs posterior there.
    """
    box, roughly = law if isinstance(law, Box) else None, beta < np.inf
    if risk.is_convex:
        return law.to_points(_fit_relaxations(risk, box, roughly))[None]
    # Relaxations are unbounded, so wild rows mislead them: shorten those, or leave them out.
    rows = risk.design.dense()
    lengths = np.sqrt(np.vecdot(rows, rows))[:, None]
    levelled = replace(risk, design=DenseDesign(rows / np.where(lengths > 0, lengths, 1)))
    risks = [risk[_central_rows(rows)], levelled if risk.loss.is_scale_free else risk]
    points = []
    for some in risks if roughly or not risk.loss.is_scale_free else [*risks, risk]:
        model = _fit_relaxations(some, None, roughly)
        found = _typical_multiple(model, law)
        if not len(found) or not risk.loss.is_scale_free:
            model = _fit_relaxations(some, box, roughly) if box else model
            found = np.vstack([found, law.to_points(model)[None]])
        if roughly and len(found) > 1:
            found = found[[np.argmin(beta * risk(law.to_models(found)) - law.log_density(found))]]
        points.append(found)
    return np.vstack(points)


def _central_rows(rows: Array) -> Array:
    """Return the rows of least leverage, by concentration steps: each judges by the last's rows."""
    kept = np.arange(len(rows))
    for _ in range(6 if 4 * rows.shape[1] < min(len(rows), _MAX_WHITENED) else 0):
        white = rows @ _whitening(rows[kept], np.ones(len(kept)), rotate=True)
        kept = np.sort(np.vecdot(white, white).argsort()[: len(rows) * 2 // 3])
    return kept


def _typical_multiple(model: Array, law: LinearLaw) -> Array:
    """Return the point of a multiple of the model whose length is typical of Q, if there is one."""
    point = law.to_points(model)[None]
    if not isinstance(law, Box):
        length = np.sqrt(point.size + len(model) * law.centre @ law.centre)
        return point * (length / (np.linalg.norm(point) or 1))
    with np.errstate(divide="ignore", invalid="ignore"):
        ends = np.stack([law.low / model, law.high / model])
    near, far = np.fmin(*ends).max().clip(0), np.fmax(*ends).min()
    return point * (near + far) / 2 if near < far < np.inf else point[:0]


def _fit_relaxations(risk: LinearRisk, box: Box | None, roughly: bool) -> Array:
    """Minimise each of the risk's relaxations from the minimiser of the one before."""
    design, weights = risk.design.dense(), risk.weights / risk.weights.sum()
    size = design.shape[1]
    basis = _whitening(design, weights, rotate=box is None and size <= _MAX_WHITENED)

    def to_model(flat: Array) -> Array:
        blocks = flat.reshape(-1, size)
        return blocks * basis if basis.ndim == 1 else blocks @ basis.T

    def loss_and_gradient(relaxation: Objective, flat: Array) -> tuple[float, Array]:
        stop_if_abandoned()
        loss, gradient = relaxation(to_model(flat))
        return loss, (gradient * basis if basis.ndim == 1 else gradient @ basis).ravel()

    flat, bounds = np.zeros(risk.n_blocks * size), None
    if box is not None:
        bounds = optimize.Bounds(
            *(np.tile(end / basis, risk.n_blocks) for end in (box.low, box.high))
        )
    max_calls = 15 if roughly else int(max(_WORK / (design.size * risk.n_blocks + 1e6), 100))
    for relaxation in risk.relaxations():
        flat = _descend(partial(loss_and_gradient, relaxation), flat, bounds, max_calls)
    return to_model(flat) if box is None else to_model(flat).clip(box.low, box.high)


def _whitening(design: Array, weights: Array, *, rotate: bool) -> Array:
    """Return a matrix, or the diagonal of one, that gives the columns unit second moments."""
    lengths = np.sqrt(np.einsum("ij,ij,i->j", design, design, weights))
    scales = 1 / np.where(lengths > 0, lengths, 1)
    if not rotate:
        return scales
    scaled = design * scales
    scaled *= np.sqrt(weights)[:, None]
    values, vectors = np.linalg.eigh(gram(scaled.T))
    return scales[:, None] * vectors * np.where(values > 1e-13, values, np.inf) ** -0.5


def _descend(
    function: Callable[[Array], tuple[float, Array]],
    start: Array,
    bounds: optimize.Bounds | None,
    max_calls: int,
) -> Array:
    options = {"ftol": 1e-15, "gtol": 1e-11, "maxfun": max_calls, "maxcor": 30, "maxls": 40}
    return optimize.minimize(
        function, start, method="L-BFGS-B", jac=True, bounds=bounds, options=options
    ).x
