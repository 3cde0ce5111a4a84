"""Adaptive quadrature over one or two coefficients.

The nodes are the models, so one rule must integrate exp(-β·risk) for every β at once. It is
refined against a geometric ladder of them. Type-II's 1/(gap + risk) is a mixture of those.

A rule can step over a narrow well and never know. So wells are searched for first, and a cell whose
nodes all lie far above a well inside it counts as unresolved.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from .._models.laws import Box, Law
from .._models.risk import Risk
from .._support.typing import Array
from ..measures._divergences import Depth
from .minimisers import polish_in_support
from .solution import REMEDY, Settings, Solution, finite_profile
from .wells import find_wells, within_reach

# Lobatto's nodes include the ends, so a jump cannot hide next to a cell's edge.
_ORDER = 9
_NODES = np.r_[-1, special.roots_jacobi(_ORDER - 2, 1, 1)[0], 1]
_WEIGHTS = 2 / (_ORDER * (_ORDER - 1) * special.eval_legendre(_ORDER - 1, _NODES) ** 2)
# The two highest Legendre coefficients of the interpolant tell how much it has missed.
_TAIL = np.linalg.inv(np.polynomial.legendre.legvander(_NODES, _ORDER - 1))[-2:] / _WEIGHTS
_TOLERANCE = {1: 1e-10, 2: 1e-5}
# β times the risk's spread. Where the goal is every λ, the ladder ends at _DEEPEST, or at the first
# rung past _DEEP that stays unresolved.
_SHALLOWEST, _DEEP, _DEEPEST = 1e-2, 1e2, {1: 1e12, 2: 1e8}
_UNRESOLVED = 0.02
_LOST = 0.5  # an error beyond this says only that a peak was missed, and not by how much
_LEAST_OVERLAP = 0.5
_MAX_RUNGS = 200
_MAX_REACH = 12_000.0  # standard deviations, which is further than that many rungs can follow
_EPS = np.finfo(float).eps
_DEFAULT_NODES = 200_000
_NODES_PER_MODEL = 200
_MAX_ERROR = 0.05
_SEARCH_DRAWS = {1: 2**14, 2: 2**16}
_DRAWS_FOR_ONE_WELL = 1000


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


class _Sums(NamedTuple):
    log_whole: Array  # (n_cells, n_rungs)
    log_errors: Array  # (n_cells, n_rungs, size): what is missed along each axis
    log_faces: Array  # (n_cells, n_rungs, size, 2): the nodes at both ends of each axis


def by_quadrature(risk: Risk, law: Law, goal: Depth, settings: Settings) -> Solution:
    max_nodes = _NODES_PER_MODEL * settings.n_models if settings.n_models else _DEFAULT_NODES
    rule = adaptive_rule(risk, law, 0.0 if goal.lowest_risk else goal.min_lam, max_nodes)
    found = None
    if goal.lowest_risk:
        best = law.to_models(polish_in_support(risk, law, rule.points[rule.risks.argmin()])[None])
        found = best, risk(best)
    profile, cloud = finite_profile(
        law.to_models(rule.points),
        rule.risks,
        rule.log_mass,
        found,
        in_support=np.ones(len(rule.risks), bool),
        errors=rule.errors,
        min_lam=float(1 / rule.errors[0, -1]),
        reaches_min_risk=goal.lowest_risk,
    )
    error = rule.errors[1].max()
    shortfall = f"The quadrature reached its limit with an error of {error:.2g}. {REMEDY}"
    return Solution(profile, cloud, "quadrature", shortfall if error > _MAX_ERROR else None)


def adaptive_rule(risk: Risk, law: Law, min_lam: float, max_nodes: int) -> Rule:
    """Integrate down to `min_lam`; 0 goes as deep as rounding allows."""
    reach = min(law.reach, 12.0)
    wells = _wells(risk, law)
    while True:
        rule = _refine(risk, law, wells, reach, min_lam, max_nodes)
        rule = rule if min_lam else _resolved_part(rule)
        on_rim = np.abs(rule.points - law.centre).max(axis=(1, 2)) > 0.9 * reach
        beyond = _shares(rule, on_rim & (not isinstance(law, Box)))
        wider = min(law.reach, 10 * reach, _MAX_REACH)
        if beyond.max() < 1e-12 or wider == reach:
            break
        reach = wider
    # A posterior that piles up on the rim lies beyond it, and its log Z may be off by any amount.
    rule.errors[1] += np.where(beyond < _LOST, beyond, np.inf)
    return rule if min_lam else _free_minimisers(_resolved_part(rule))


def _wells(risk: Risk, law: Law) -> tuple[Array, Array]:
    """Return the floors of the wells, as offsets from the law's centre, and their risks."""
    rng = np.random.default_rng(0)  # a quadrature gives the same answer every time
    draws = law.draw(_DRAWS_FOR_ONE_WELL if risk.is_convex else _SEARCH_DRAWS[law.size], 1, rng)
    landscape = within_reach(lambda points: risk(law.to_models(points)), law, draws)
    points, floors = find_wells(landscape, draws, draws[:0], rng)
    return points[:, 0] - law.centre, floors


def _shares(rule: Rule, some: Array) -> Array:
    """Return the Gibbs mass of some nodes on each rung."""
    if not some.any():
        return np.zeros_like(rule.errors[0])
    excess = rule.risks - rule.risks.min()
    return np.array([special.softmax(rule.log_mass - b * excess) @ some for b in rule.errors[0]])


def _resolved_part(rule: Rule) -> Rule:
    """End the ladder early, so that a λ that nobody asked for is refused and not warned about."""
    betas, errors = rule.errors
    is_lost = (errors > _UNRESOLVED) & (betas > betas[1] * _DEEP / _SHALLOWEST)
    return rule._replace(errors=rule.errors[:, : is_lost.argmax() or None])


def _free_minimisers(rule: Rule) -> Rule:
    """Pass the mass of isolated minimisers to the next node, so that Type-II can have its atom."""
    least = rule.risks.min()
    is_best = rule.risks - least <= 1e-13 * abs(least)
    shares = _shares(rule, is_best)
    if shares[-1] > 0.1:  # a plateau, whose mass is real
        return rule
    heir = np.where(is_best, np.inf, rule.risks).argmin()
    rule.log_mass[heir] = special.logsumexp(np.r_[rule.log_mass[is_best], rule.log_mass[heir]])
    rule.log_mass[is_best] = -np.inf
    rule.errors[1] -= np.log1p(shares * np.expm1(rule.errors[0] * (least - rule.risks[heir])))
    return rule


def _refine(
    risk: Callable[[Array], Array],
    law: Law,
    wells: tuple[Array, Array],
    reach: float,
    min_lam: float,
    max_nodes: int,
) -> Rule:
    places = wells[0] if isinstance(law, Box) else np.arcsinh(wells[0]) / np.arcsinh(reach)
    n = 64 if law.size == 1 else 8
    middles = _grid(np.linspace(-1, 1, 2 * n + 1)[1::2], law.size)
    cells = _evaluate(risk, law, reach, middles, np.full_like(middles, 1 / n))
    betas = _ladder(cells, min_lam)
    sums = _assess(cells, betas)
    # Far down a ladder that nobody asked for, the rounding of the nodes shows in the risks.
    noise = 0.0 if min_lam else 1e-12 * np.sqrt(_SHALLOWEST / betas[1])
    zooms_left = 0 if min_lam else 6 * law.size
    while True:
        log_totals = special.logsumexp(sums.log_whole, axis=0)
        errors = _relative_errors(cells, sums, log_totals)
        for place, floor in zip(places, wells[1], strict=True):
            _add_unseen_well(errors, cells, place, floor, betas, log_totals)
        totals = errors.sum(axis=(0, 2))
        # Rungs vouch for the β between them only if their posteriors overlap.
        roots = np.exp((sums.log_whole - log_totals) / 2)
        is_gap = (roots[:, :-1] * roots[:, 1:]).sum(axis=0) < _LEAST_OVERLAP
        gaps = np.flatnonzero(is_gap)[:2]
        gaps = gaps[totals[gaps] + totals[gaps + 1] < _LOST]
        if len(gaps) and len(betas) < _MAX_RUNGS:
            rungs = (betas[gaps] + betas[gaps + 1]) / 2
            betas = np.insert(betas, gaps + 1, rungs)
            pairs = zip(sums, _assess(cells, rungs), strict=True)
            sums = _Sums(*(np.insert(old, gaps + 1, added, axis=1) for old, added in pairs))
            continue
        if len(gaps) and not min_lam:  # the last rung makes room
            betas, sums = betas[:-1], _Sums(*(part[:, :-1] for part in sums))
            continue
        rounding = 16 * _EPS * (1 + np.abs(log_totals))
        is_open = totals > _TOLERANCE[law.size] + 8 * rounding + noise * np.sqrt(betas)
        worst = errors[:, is_open].max(axis=1, initial=0) * (cells.halves > 1e-15)
        if cells.risks.size > max_nodes or worst.max() < 1e-6 * _TOLERANCE[law.size]:
            if not zooms_left:
                break
            # Close in on the best node, which will give up its mass.
            zooms_left -= 1
            worst = np.zeros_like(worst)
            best = cells.risks.min(axis=1).argmin()
            worst[best] = cells.halves[best]
        split = worst.max(axis=1) >= worst.max() / 8
        shifts = cells.halves[split] / 2 * np.eye(law.size)[worst[split].argmax(axis=1)]
        middles = np.vstack([cells.middles[split] - shifts, cells.middles[split] + shifts])
        new = _evaluate(risk, law, reach, middles, np.tile(cells.halves[split] - shifts, (2, 1)))
        cells = _Cells(*_replace(cells, split, new))
        sums = _Sums(*_replace(sums, split, _assess(new, betas)))
    totals[(totals > _LOST) | np.r_[False, is_gap]] = np.inf
    totals += totals[0] + rounding  # Z is a ratio to the sum at β = 0
    points = cells.points.reshape(-1, 1, law.size)
    return Rule(points, cells.risks.ravel(), cells.log_mass.ravel(), np.stack([betas, totals]))


def _replace(old: Sequence[Array], split: Array, new: Sequence[Array]) -> list[Array]:
    return [np.concatenate([part[~split], added]) for part, added in zip(old, new, strict=True)]


def _grid(values: Array, size: int) -> Array:
    return np.stack(np.meshgrid(*[values] * size, indexing="ij"), axis=-1).reshape(-1, size)


def _evaluate(
    risk: Callable[[Array], Array], law: Law, reach: float, middles: Array, halves: Array
) -> _Cells:
    """Place the nodes of cells of [-1, 1]ᵈ. An unbounded law is stretched by sinh."""
    offsets = middles[:, None] + halves[:, None] * _grid(_NODES, law.size)
    log_mass = np.log(halves[:, None] * _grid(_WEIGHTS, law.size))
    if isinstance(law, Box):
        # Just inside the sides, where a risk such as -log θ may be infinite.
        inside = 1 - 2 * np.spacing(np.abs(law.centre) + 1).clip(max=0.25)
        offsets = offsets.clip(-inside, inside)
    else:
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
    # Deeper than this, the rounding of the risks themselves would be all that is refined.
    rounding = 1e6 * _EPS * abs(cells.risks.min())
    least_lam = min(max(spread / _DEEPEST[cells.middles.shape[1]], rounding), spread / _DEEP)
    last = 1 / (min_lam or least_lam)
    first = min(_SHALLOWEST / spread, last)
    return np.r_[0, np.geomspace(first, last, 1 + int(np.ceil(np.log(last / first))))]


def _assess(cells: _Cells, betas: Array) -> _Sums:
    """Sum each cell on each rung, a few rungs at a time."""
    size = cells.middles.shape[1]
    parts = []
    for some in np.array_split(betas, min(len(betas), 1 + betas.size * cells.risks.size // 2**19)):
        logs = cells.log_mass[:, None] - some[:, None] * cells.risks[:, None]
        peaks = logs.max(axis=2)
        terms = np.exp(logs - peaks[..., None]).reshape(*peaks.shape, _ORDER, -1)
        along_axes = (terms.swapaxes(2, 3), terms)[:size]
        errors = np.stack([np.abs(lines @ _TAIL.T).sum(axis=(2, 3)) for lines in along_axes], 2)
        faces = np.stack([lines[..., [0, -1]].sum(axis=2) for lines in along_axes], 2)
        parts.append(
            _Sums(
                peaks + np.log(terms.sum(axis=(2, 3))),
                peaks[..., None] + np.log(errors + 1e-300),
                peaks[..., None, None] + np.log(faces + 1e-300),
            )
        )
    return _Sums(*(np.concatenate(arrays, axis=1) for arrays in zip(*parts, strict=True)))


def _relative_errors(cells: _Cells, sums: _Sums, log_totals: Array) -> Array:
    """Return the cells' own errors, plus the mass that a finer neighbour sees run into them.

    Without the second, a peak that moves with β would get stuck at the face of a coarse cell.
    """
    errors = np.exp(sums.log_errors - log_totals[:, None])
    if cells.middles.shape[1] == 1:  # neighbours share their end nodes
        return errors
    for axis, side in np.ndindex(2, 2):
        step = (2 * side - 1) * cells.halves[:, axis]
        middles, halves = cells.middles[:, 1 - axis], cells.halves[:, 1 - axis]
        # Complex numbers sort by the face's position, then along it.
        backs = cells.middles[:, axis] - step + 1j * (middles - halves)
        fronts = cells.middles[:, axis] + step + 1j * middles
        order = backs.argsort()
        beside = order[backs[order].searchsorted(fronts) - 1]
        fine = np.flatnonzero((backs[beside].real == fronts.real) & (halves[beside] > halves))
        seen = sums.log_faces[fine, :, axis, side]
        pair, rung = np.nonzero(seen > sums.log_whole[beside[fine]] + 1)
        missed = np.exp(seen[pair, rung] - log_totals[rung]) * 2 / _WEIGHTS[0]
        np.add.at(errors, (beside[fine[pair]], rung, 1 - axis), missed)
    return errors


def _add_unseen_well(
    errors: Array, cells: _Cells, place: Array, floor: float, betas: Array, log_totals: Array
) -> None:
    """Add to a cell's errors what it would hold at the floor of a well that its nodes miss."""
    for cell in np.flatnonzero((np.abs(place - cells.middles) <= cells.halves).all(axis=1)):
        is_unseen = betas * (cells.risks[cell].min() - floor) > 1
        log_mass = np.logaddexp.reduce(cells.log_mass[cell])
        missed = np.exp(np.minimum(log_mass - betas * floor - log_totals, 0))
        errors[cell, :, cells.halves[cell].argmax()] += is_unseen * missed
