"""Expectations over scores that are normal and independent, as they are under a normal law.

Means have shape (n_blocks, n_laws, n_rows). The blocks of a row share one standard deviation, so
deviations have shape (n_laws, n_rows).
"""

from collections.abc import Callable
from functools import cache, reduce
from typing import NamedTuple

import numpy as np
from scipy import special, stats

from .._support.jit import kernel
from .._support.pieces import slices
from .._support.typing import Array

_ROOT_TWO_PI = np.sqrt(2 * np.pi)
_SCORES_AT_A_TIME = 1 << 16  # they stay in the cache
_OUT_OF_THE_RACE = 7.0  # a rival so many deviations behind wins with probability 4e-7
_FLAT = -8.0  # below it, Φ is taken to be constant
_N_NODES = 8
_LEAST_LEAD, _STEPS = -12.5, 64  # the table of leads: where all nodes are flat; entries a unit


class Expectation(NamedTuple):
    values: Array
    by_means: Array
    by_deviations: Array


@cache
def nodes(n_blocks: int, *, precise: bool) -> tuple[Array, Array]:
    """Return points of shape (n, n_blocks) and their weights, for a standard normal law.

    One block gets the trapezoid rule, which unlike Gauss's copes with a kink. Several get
    antithetic Sobol' points, scaled to the exact variance.
    """
    if n_blocks == 1:
        points = np.linspace(-8, 8, 1025) if precise else np.linspace(-4.5, 4.5, 15)
        return points[:, None], special.softmax(-0.5 * points**2)
    half = special.ndtri(stats.qmc.Sobol(n_blocks, seed=0).random_base2(10 if precise else 3))
    half /= np.sqrt(np.mean(half**2, axis=0))
    return np.vstack([half, -half]), np.full(2 * len(half), 0.5 / len(half))


def precise_mean(function: Callable[[Array], Array], means: Array, deviations: Array) -> Array:
    """Return the mean of a function of one law's scores, which it may overwrite."""
    points, weights = nodes(len(means), precise=True)
    parts = (
        weights[some] @ function(means + points[some].T[:, :, None] * deviations)
        for some in slices(len(points), _SCORES_AT_A_TIME // means.size)
    )
    return reduce(np.add, parts)


def expected_votes(means: Array, deviations: Array) -> Array:
    """Return the probability that each block wins the vote."""
    if len(means) == 1:
        return special.ndtr(means / deviations)
    gaps = np.maximum((means - means.max(axis=0)) / deviations, -30)
    shares = np.zeros_like(gaps)
    for best in np.arange(-5, 7, 0.375):  # the trapezoid rule over the winning score
        below = special.ndtr(best - gaps)
        shares += np.exp(-0.5 * (best - gaps) ** 2) / below * below.prod(axis=0)
    return shares / shares.sum(axis=0)


def vote_for_labels(labels: Array, means: Array, deviations: Array) -> Expectation:
    """Return the probability of a vote for each row's own class, and its slopes."""
    if len(means) == 1:
        signs = (2.0 * labels - 1) / deviations
        margins = (means[0] * signs).clip(-30, 30)
        density = np.exp(-0.5 * margins**2) / _ROOT_TWO_PI
        return Expectation(
            special.ndtr(margins), (density * signs)[None], -density * margins / deviations
        )
    by_law = np.ascontiguousarray(means.swapaxes(0, 1))
    found = np.ones(deviations.shape), np.zeros_like(by_law), np.zeros(deviations.shape)
    _race(labels, by_law, np.ascontiguousarray(deviations), *_tables(), *found)
    return Expectation(found[0], found[1].swapaxes(0, 1), found[2])


@cache
def _tables() -> tuple[Array, Array]:
    """Return the nodes' weights and, by lead, Φ at each node, its density and that's next rise."""
    points, weights = np.polynomial.hermite_e.hermegauss(_N_NODES)
    scores = np.arange(_LEAST_LEAD, _OUT_OF_THE_RACE + 2 / _STEPS, 1 / _STEPS)[:, None] + points
    below, density = special.ndtr(scores.clip(_FLAT)), stats.norm.pdf(scores) * (scores > _FLAT)
    return weights / weights.sum(), np.stack([below, density, np.diff(density, 1, 0, append=0)], 1)


@kernel(fastmath=True)
def _race(
    labels: Array,
    means: Array,
    deviations: Array,
    weights: Array,
    table: Array,
    shares: Array,
    by_means: Array,
    by_deviations: Array,
) -> None:
    """Integrate over the own class's score, by Gauss-Hermite, that every rival stays below it."""
    n_laws, n_blocks, n_rows = means.shape
    rivals, leads = np.empty(n_blocks, np.int64), np.empty(n_blocks)
    hazards, wins = np.empty((n_blocks, _N_NODES)), np.empty(_N_NODES)
    for law in range(n_laws):
        for row in range(n_rows):
            label, unit, n_rivals = labels[row], 1 / deviations[law, row], 0
            for block in range(n_blocks):
                lead = (means[law, label, row] - means[law, block, row]) * unit
                rivals[n_rivals], leads[n_rivals] = block, lead
                n_rivals += (block != label) & (lead < _OUT_OF_THE_RACE)
            for node in range(_N_NODES):
                wins[node] = weights[node]
            for rival in range(n_rivals):
                place = (max(leads[rival], _LEAST_LEAD) - _LEAST_LEAD) * _STEPS
                index = np.uint64(place)
                rest = place - index
                for node in range(_N_NODES):
                    first = table[index, 1, node]
                    density = first + rest * table[index, 2, node]
                    below = table[index, 0, node] + rest * (first + density) / (2 * _STEPS)
                    wins[node] *= below
                    hazards[rival, node] = density / below
            total = by_own = by_deviation = 0.0
            for node in range(_N_NODES):
                total += wins[node]
            for rival in range(n_rivals):
                slope = 0.0
                for node in range(_N_NODES):
                    slope += wins[node] * hazards[rival, node]
                by_means[law, rivals[rival], row] = -slope * unit
                by_own += slope * unit
                by_deviation -= slope * unit * leads[rival]
            shares[law, row], by_deviations[law, row] = total, by_deviation
            by_means[law, label, row] = by_own
