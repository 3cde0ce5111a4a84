"""The evidence of sequential Monte Carlo: log Z at each stage, and its error.

Bridge sampling measures the ratio between neighbouring stages. The errors of those links add up
along the ladder, so a stage may also be *anchored*: bridged straight to a fit of its own
sample, whose normaliser is known. Least squares reconciles all the measurements.

A measurement's error is a sum of one term from each chain that it used. Chains are independent
given their starts, so the squares of those terms, with the products of parents and children, give
the variance from a single run.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import linalg, special

from ..._support.typing import Array
from .moves import Moves, Stage, mean_and_covariance
from .tuning import MIXED

_MIN_OVERLAP = 6  # effective draws; a bridge that rests on fewer cannot judge its own error


@dataclass
class Measurement:
    """An estimate of log Z at stage `to`, less that at stage `to - 1` unless it is an anchor.

    Here Z counts each stage's risks from their least: a huge β would drown the rest in rounding.
    """

    to: int
    is_anchor: bool
    value: float
    #: By stage, each chain's term of the error.
    terms: dict[int, Array]
    other_variance: float = 0.0

    @property
    def variance(self) -> float:
        return self.other_variance + sum(float(terms @ terms) for terms in self.terms.values())


class Funnel:
    """A normal fit to a sample, which widens along the mean's direction as the sample does.

    Under a loss that ignores a model's length, the posterior is a cone.
    """

    def __init__(self, sample: Array) -> None:
        self._mean, covariance = mean_and_covariance(sample, np.full(len(sample), 1 / len(sample)))
        ridge = np.diag(1e-12 * covariance.diagonal() + 1e-200)
        self._factor = np.linalg.cholesky(covariance + ridge)
        self._axis = self._mean @ self._factor
        self._axis /= np.linalg.norm(self._axis) or 1
        along, across = self._split(self._whiten(sample))
        logs = np.log(across + 1e-3) / 2
        self._slope = along @ (logs - logs.mean()) / len(along)
        variance = np.mean(across * np.exp(-2 * self._slope * along)) / max(len(ridge) - 1, 1)
        self._offset = np.log(variance + 1e-3) / 2

    def draw(self, n: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Return points and their log densities."""
        white = rng.standard_normal((n, len(self._mean)))
        along, across = self._split(white)
        widths = np.exp(self._offset + self._slope * along)
        white *= widths[:, None]
        white += np.outer(along * (1 - widths), self._axis)
        return self._mean + white @ self._factor.T, self._log_density(along, across * widths**2)

    def log_density(self, points: Array) -> Array:
        return self._log_density(*self._split(self._whiten(points)))

    def _whiten(self, points: Array) -> Array:
        return linalg.solve_triangular(self._factor, (points - self._mean).T, lower=True).T

    def _split(self, white: Array) -> tuple[Array, Array]:
        """Return the position along the axis, and the squared distance from it."""
        along = white @ self._axis
        return along, np.maximum(np.vecdot(white, white) - along**2, 0)

    def _log_density(self, along: Array, across: Array) -> Array:
        size, log_widths = len(self._mean), self._offset + self._slope * along
        log_norm = np.log(self._factor.diagonal()).sum() + size / 2 * np.log(2 * np.pi)
        squares = along**2 + across * np.exp(-2 * log_widths)
        return -squares / 2 - (size - 1) * log_widths - log_norm


def anchor(
    stages: list[Stage], moves: Moves, n_draws: int, rng: np.random.Generator
) -> list[Measurement]:
    """Bridge each third of the last chains to a fit of the next third, if they overlap.

    A fit to the same chains would bias the bridge, and two halves that fit each other err together.
    """
    index, stage = len(stages) - 1, stages[-1]
    (points, risks), least = stage.chains, stage.chains.risks.min()
    shape, size = points.shape[2:], points[0, 0].size
    if size**2 > 4 * stage.total_ess:
        return []
    # Siblings are neighbours, so that few families straddle two thirds.
    thirds, anchors = np.array_split(np.arange(len(points)), 3), []
    for fitted, tested in pairwise([*thirds, thirds[0]]):
        funnel = Funnel(points[fitted].reshape(-1, size))
        draws, at_draws = funnel.draw(n_draws // 3, rng)
        draws = draws.reshape(-1, *shape)
        at_draws = moves.law.log_density(draws) - at_draws
        inside = at_draws > -np.inf
        if inside.sum() < _MIN_OVERLAP:
            continue
        at_draws[inside] -= stage.beta * (moves.risks(draws[inside]) - least)

        own = points[tested].reshape(-1, *shape)
        at_own = moves.law.log_density(own) - funnel.log_density(own.reshape(-1, size))
        at_own = at_own.reshape(len(tested), -1) - stage.beta * (risks[tested] - least)

        sizes = len(draws), stage.ess * len(tested)
        value, draw_terms, own_terms, overlap = _bridge(at_draws[:, None], at_own, *sizes)
        terms = np.zeros(len(points))
        terms[tested] = own_terms
        if overlap >= _MIN_OVERLAP:
            variance = float(draw_terms @ draw_terms)
            anchors.append(Measurement(index, True, value, {index: terms}, variance))
    return anchors


def log_partitions(
    stages: list[Stage], measurements: list[Measurement], floor: float
) -> tuple[Array, Array]:
    """Return log Z at each stage, for risks counted from the floor, and its variance."""
    design = np.zeros((len(measurements), len(stages)))
    for row, measurement in zip(design, measurements, strict=True):
        row[measurement.to - 1] = 0 if measurement.is_anchor else -1
        row[measurement.to] = 1
    precision = np.array([(m.variance + 1e-8) ** -0.5 for m in measurements])
    gains = np.zeros(design.T.shape)  # at Q itself, log Z is known to be 0
    gains[1:] = np.linalg.pinv(design[:, 1:] * precision[:, None]) * precision

    variances = gains**2 @ [m.other_variance for m in measurements]
    n_chains = len(stages[0].parents)
    lags, inherited = np.zeros(len(stages)), np.zeros((len(stages), n_chains))
    for k, stage in enumerate(stages):
        using = [i for i, m in enumerate(measurements) if k in m.terms]
        terms = gains[:, using] @ np.array([measurements[i].terms[k] for i in using])
        inherited = inherited[:, stage.parents]
        own = np.vecdot(terms, terms)
        added = np.maximum(own + 2 * np.vecdot(terms, inherited), own / 2) / (1 - 1 / n_chains)
        variances += added
        # Unmixed chains remember more than their parents, and lag behind the temperature. That
        # biases log Z by about half the variance that a single chain would have.
        is_unmixed = stage.ess < MIXED
        lags += is_unmixed * added * n_chains / 2
        inherited = terms + is_unmixed * inherited
    shifts = [stage.beta * (stage.chains.risks.min() - floor) for stage in stages]
    return gains @ [m.value for m in measurements] - shifts, variances + lags**2


def link(stages: list[Stage], index: int) -> Measurement:
    """Bridge a stage to the one before it."""
    before, after = stages[index - 1 : index + 1]

    def log_ratio(risks: Array) -> Array:
        a, b = (stage.beta * (risks - stage.chains.risks.min()) for stage in (before, after))
        return a - b

    value, terms_before, terms_after, _ = _bridge(
        log_ratio(before.chains.risks),
        log_ratio(after.chains.risks),
        before.total_ess,
        after.total_ess,
    )
    return Measurement(index, False, value, {index - 1: terms_before, index: terms_after})


def _bridge(
    on_a: Array, on_b: Array, size_a: float, size_b: float
) -> tuple[float, Array, Array, float]:
    """Solve Bennett's equation for log(Z_b / Z_a).

    `on_a` and `on_b` hold the log ratio of the unnormalised densities, b over a, on chains from
    each. Return the solution, each chain's term of its error, and the draws in the overlap.
    """
    value, odds = float(np.median(on_b)), np.log(size_b / size_a)
    on_a, on_b, offset, value = on_a - value, on_b - value, value, 0.0
    for _ in range(100):
        a, log_a, slope_a = _crossover(on_a - value + odds)
        b, log_b, slope_b = _crossover(value - odds - on_b)
        change = (log_a - log_b - odds) / max(slope_a + slope_b, 1.0)
        value += change
        if abs(change) < 1e-4:
            break
    return offset + value, (a - 1) / len(a), (1 - b) / len(b), size_b * np.exp(log_b)


def _crossover(log_odds: Array) -> tuple[Array, float, float]:
    """Return the mean logistic of each chain over that of all, its logarithm, and that's slope."""
    shift = min(log_odds.max() + 30, 0.0)  # so far down, the logistic is an exponential
    shares = special.expit(log_odds - shift)
    mean = shares.mean()
    return shares.mean(axis=1) / mean, np.log(mean) + shift, 1 - np.mean(shares**2) / mean
