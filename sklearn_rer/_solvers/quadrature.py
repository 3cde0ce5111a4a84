"""Adaptive quadrature over one or two coefficients.

The nodes are the models, so one rule must integrate exp(-β·risk) for every β at once. It is
refined against a geometric ladder of them. Type-II's 1/(gap + risk) is a mixture of those.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from .._models.laws import Box, Law
from .._support.typing import Array

# Lobatto's nodes include the ends, so a jump cannot hide next to a cell's edge.
_ORDER = 9
_NODES = np.r_[-1, special.roots_jacobi(_ORDER - 2, 1, 1)[0], 1]
_WEIGHTS = 2 / (_ORDER * (_ORDER - 1) * special.eval_legendre(_ORDER - 1, _NODES) ** 2)
# The two highest Legendre coefficients of the interpolant tell how much it has missed.
_TAIL = np.linalg.inv(np.polynomial.legendre.legvander(_NODES, _ORDER - 1))[-2:] / _WEIGHTS
_TOLERANCE = {1: 1e-10, 2: 1e-5}
_DEEPEST = 1e8  # β, over the risk's spread, where the goal is every λ


class Rule(NamedTuple):
    points: Array
    risks: Array
    log_mass: Array
    errors: Array  # the ladder of β, and the estimated error of log Z on each rung


class _Cells(NamedTuple):
    middles: Array  # (n_cells, size)
    halves: Array  # half the widths
    points: Array  # (n_cells, n_nodes, size)
    risks: Array  # (n_cells, n_nodes)
    log_mass: Array


def adaptive_rule(risk: Callable[[Array], Array], law: Law, min_lam: float, max_nodes: int) -> Rule:
    """Integrate down to `min_lam`; 0 goes as deep as rounding allows."""
    reach = min(law.reach, 12.0)
    while True:
        rule = _refine(risk, law, reach, min_lam, max_nodes)
        if isinstance(law, Box):
            return rule
        betas, errors = rule.errors
        on_rim = np.abs(rule.points - law.centre).max(axis=(1, 2)) > 0.9 * reach
        excess = rule.risks - rule.risks.min()
        beyond = np.array([special.softmax(rule.log_mass - b * excess) @ on_rim for b in betas])
        if beyond.max() < 1e-12 or reach >= min(law.reach, 1e6):
            return rule._replace(errors=np.stack([betas, errors + beyond]))
        reach = min(law.reach, 10 * reach)


def _refine(
    risk: Callable[[Array], Array], law: Law, reach: float, min_lam: float, max_nodes: int
) -> Rule:
    n = 64 if law.size == 1 else 8
    middles = _grid(np.linspace(-1, 1, 2 * n + 1)[1::2], law.size)
    cells = _evaluate(risk, law, reach, middles, np.full_like(middles, 1 / n))
    betas = _ladder(cells, min_lam)
    log_sums, log_errors = _assess(cells, betas)
    while True:
        errors = np.exp(log_errors - special.logsumexp(log_sums, axis=0)[:, None])
        totals = errors.sum(axis=(0, 2))
        worst = errors.max(axis=1) * (cells.halves > 1e-15)
        if totals.max() < _TOLERANCE[law.size] or cells.risks.size > max_nodes or not worst.any():
            break
        split = worst.max(axis=1) >= worst.max() / 8
        shifts = cells.halves[split] / 2 * np.eye(law.size)[worst[split].argmax(axis=1)]
        middles = np.vstack([cells.middles[split] - shifts, cells.middles[split] + shifts])
        new = _evaluate(risk, law, reach, middles, np.tile(cells.halves[split] - shifts, (2, 1)))
        *parts, log_sums, log_errors = (
            np.concatenate([old[~split], added])
            for old, added in zip(
                (*cells, log_sums, log_errors), (*new, *_assess(new, betas)), strict=True
            )
        )
        cells = _Cells(*parts)
    points = cells.points.reshape(-1, 1, law.size)
    return Rule(points, cells.risks.ravel(), cells.log_mass.ravel(), np.stack([betas, totals]))


def _grid(values: Array, size: int) -> Array:
    return np.stack(np.meshgrid(*[values] * size, indexing="ij"), axis=-1).reshape(-1, size)


def _evaluate(
    risk: Callable[[Array], Array], law: Law, reach: float, middles: Array, halves: Array
) -> _Cells:
    """Place the nodes of cells of [-1, 1]ᵈ. An unbounded law is stretched by sinh."""
    offsets = middles[:, None] + halves[:, None] * _grid(_NODES, law.size)
    log_mass = np.log(halves[:, None] * _grid(_WEIGHTS, law.size))
    if not isinstance(law, Box):
        offsets = np.sinh(np.arcsinh(reach) * offsets)
        log_mass += (np.log1p(offsets**2) - offsets**2) / 2
    points = law.centre + offsets
    risks = risk(law.to_models(points.reshape(-1, 1, law.size)))
    return _Cells(middles, halves, points, risks.reshape(len(middles), -1), log_mass.sum(axis=2))


def _ladder(cells: _Cells, min_lam: float) -> Array:
    excess = cells.risks.ravel() - cells.risks.min()
    weights = special.softmax(cells.log_mass.ravel())
    spread = np.quantile(excess, 0.5, weights=weights, method="inverted_cdf")
    spread = spread or weights @ excess or 1.0
    last = 1 / min_lam if min_lam else _DEEPEST / spread
    first = min(0.01 / spread, last)
    return np.r_[0, np.geomspace(first, last, 1 + int(np.ceil(np.log(last / first))))]


def _assess(cells: _Cells, betas: Array) -> tuple[Array, Array]:
    """Return the logs of each cell's sum on each rung, and of its error along each axis."""
    logs = cells.log_mass[:, None] - betas[:, None] * cells.risks[:, None]
    peaks = logs.max(axis=2)
    size = cells.middles.shape[1]
    terms = np.exp(logs - peaks[..., None]).reshape(*peaks.shape, _ORDER, -1)
    along_axes = (terms.swapaxes(2, 3), terms)[:size]
    errors = np.stack([np.abs(lines @ _TAIL.T).sum(axis=(2, 3)) for lines in along_axes], axis=-1)
    return peaks + np.log(terms.sum(axis=(2, 3))), peaks[..., None] + np.log(errors + 1e-300)
