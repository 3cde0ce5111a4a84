"""The search for wells: regions of low risk that are too narrow for an integrator to come upon.

A well that holds little of Q is steep, so in its basin the risk curves unlike elsewhere. Local
searches start from the draws of Q at which a second difference is most unusual. Two of them have
ended in the same well unless a hill parts them (the hill-valley test).
"""

from collections.abc import Callable

import numpy as np

from .._models.laws import Law
from .._support.typing import Array
from .minimisers import polish

#: From points, of shape (n, n_blocks, size), to their risks.
type Landscape = Callable[[Array], Array]

_MAX_WELLS = 12
_DRAWS_PER_START = 200
_PROBE = 0.2  # the distance to either side, where Q has a deviation of about 1
_ALONG = np.array([1 / 64, 1 / 16, 1 / 4, 1 / 2, 3 / 4, 15 / 16])[:, None, None, None]


def within_reach(risk: Landscape, law: Law, points: Array) -> Landscape:
    """Return the risk as NaN outside Q's support, and much further out than these points."""
    least = law.log_density(points).min() - 40  # nats

    def restricted(points: Array) -> Array:
        inside = law.log_density(points) > least
        risks = np.full(len(points), np.nan)
        if inside.any():
            risks[inside] = risk(points[inside])
        return risks

    return restricted


def find_wells(
    risk: Landscape, draws: Array, hints: Array, rng: np.random.Generator, depth: float = 0.0
) -> tuple[Array, Array]:
    """Return a low point of each well, lowest first, and their risks.

    Searches also start from the `hints`. Wells are apart if a hill higher than `depth` parts them.
    """
    starts = _odd_ones(risk, draws, rng)
    for k in range(len(starts) // 4):  # in many dimensions, only gradients get far enough down
        starts[k] = polish(risk, starts[k])[0]
    starts = np.concatenate([hints, starts, draws[:3]])  # usual draws lead to the widest well
    n_steps = min(20 + 10 * draws[0].size, len(draws) // 50)
    points, risks = _random_descent(risk, starts, n_steps, rng)
    wells, floors = points[:0], risks[:0]
    is_open = ~np.isnan(risks)
    while is_open.any() and len(wells) < _MAX_WELLS:
        best = np.where(is_open, risks, np.inf).argmin()
        point, floor = polish(risk, points[best])
        is_open[best] = False
        is_open[is_open] = hills(risk, points[is_open], risks[is_open], point, floor) > depth
        if (hills(risk, wells, floors, point, floor) > depth).all():
            wells, floors = np.concatenate([wells, point[None]]), np.r_[floors, floor]
    return wells[floors.argsort()], np.sort(floors)


def share_in_basin(risk: Landscape, draws: Array, well: Array, depth: float) -> float:
    """Return the share of some draws from which descent ends in a well."""
    draws = np.stack([polish(risk, draw)[0] for draw in draws])
    return float(np.mean(hills(risk, draws, risk(draws), well, risk(well[None])[0]) <= depth))


def hills(risk: Landscape, points: Array, risks: Array, end: Array, end_risk: float) -> Array:
    """Return how far the risk rises above both ends, on the line from each point to `end`."""
    if not len(points):
        return risks
    between = risk((points + _ALONG * (end - points)).reshape(-1, *end.shape))
    ends = np.maximum(risks, end_risk)
    return np.fmax.reduce(between.reshape(len(_ALONG), -1)) - ends - 1e-9 * np.abs(ends)


def _odd_ones(risk: Landscape, draws: Array, rng: np.random.Generator) -> Array:
    """Return points at which the risk curves least as it usually does, not all in one place."""
    # One probe for all: the curvature of a plain bowl is then the same at every draw.
    probe = rng.choice([-_PROBE, _PROBE], draws[0].shape) * rng.uniform(0.5, 1.5, draws[0].shape)
    probes = np.stack([0 * probe, probe, -probe]) / np.sqrt(probe.size)
    risks = np.stack([risk(draws + each) for each in probes])
    risks = np.where(np.isnan(risks), risks[0], risks)
    bends, heights = risks[1] / 2 + risks[2] / 2 - risks[0], risks.max(axis=0) - risks.min()
    oddness = np.abs(bends - np.median(bends)) / (heights + (np.median(heights) or 1.0))
    odd = np.argsort(-oddness)[: min(len(draws) // 20 + 1, 1000)]
    pool = draws[odd] + probes[np.where(bends[odd] < 0, risks[:, odd].argmin(axis=0), 0)]
    flat = pool.reshape(len(pool), -1)
    squares = np.vecdot(flat, flat)
    gaps = squares[:, None] + squares - 2 * flat @ flat.T
    to_odder = gaps.min(axis=1, where=np.tri(len(pool), k=-1, dtype=bool), initial=np.inf)
    order = np.argsort(-to_odder / np.arange(1, len(pool) + 1))
    return pool[order[: min(len(draws) // _DRAWS_PER_START + 1, 128)]]


def _random_descent(
    risk: Landscape, starts: Array, n_steps: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Try a random step both ways, and keep what is no worse. Steps grow while they succeed."""
    points, risks = starts.copy(), risk(starts)
    lengths = np.full((len(points), 1, 1), _PROBE / 16 / np.sqrt(points[0].size))
    for _ in range(n_steps):
        steps = lengths * rng.standard_normal(points.shape)
        forth, back = risk(np.concatenate([points + steps, points - steps])).reshape(2, -1)
        steps[~(forth <= back) & ~np.isnan(back)] *= -1
        lower = np.fmin(forth, back)
        moves = lower <= risks
        points[moves], risks[moves] = points[moves] + steps[moves], lower[moves]
        lengths = np.minimum(lengths * np.where(moves, 1.4, 0.7)[:, None, None], _PROBE)
    return points, risks
