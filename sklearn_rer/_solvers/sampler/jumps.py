"""Moves for any vectorised risk: Metropolis on all coordinates at once.

Two proposals take turns. One is autoregressive around a normal fit to the population
(preconditioned Crank-Nicolson); where the fit is good it draws independently. The other adds the
difference of two members (differential evolution), which crosses between modes.

A proposal that was fitted to a chain's own ancestors favours them, which in many dimensions biases
log Z by whole nats. So each half of the chains moves by a fit to the other half.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import linalg

from ..._models.laws import Law
from ..._support.typing import Array
from .moves import Chains, Moves, mean_and_covariance
from .tuning import FITTED_RATE, SEARCH_DRAWS, SMOOTH_RATE, retuned

_HOP_EVERY = 3  # steps
_WHOLE_HOPS = 0.2  # the share of hops that go the whole way from one member to another


class NormalFit(NamedTuple):
    mean: Array
    factor: Array  # a lower triangle

    def whiten(self, points: Array) -> Array:
        return linalg.solve_triangular(self.factor, (points - self.mean).T, lower=True).T

    def updated(self, points: Array, weights: Array) -> NormalFit:
        """Move toward a sample's moments, as far as its two halves agree on the change.

        One stage has too few draws for a covariance of many coefficients, but it differs little
        from the stage before.
        """
        white = self.whiten(points)
        halves = [mean_and_covariance(white[some], w) for some, w in _halves(weights)]
        shift = _agreed(*(mean for mean, _ in halves))
        moments = [cov + np.outer(mean - shift, mean - shift) for mean, cov in halves]
        variances = (moments[0].diagonal() + moments[1].diagonal()) / 2 + 1e-6
        moments = [moment / np.sqrt(np.outer(variances, variances)) for moment in moments]
        correlations = 0.999 * _agreed(*(m - np.diag(m.diagonal()) for m in moments))
        logs = np.log([m.diagonal() * variances + 1e-6 for m in moments])
        agreement = _agreement(*(logs - logs.mean(axis=1, keepdims=True)))
        common = np.log(variances).mean()
        scales = np.exp((common + agreement * (np.log(variances) - common)) / 2)
        factor = scales[:, None] * np.linalg.cholesky(np.eye(len(shift)) + correlations)
        factor = self.factor @ factor + np.diag(np.spacing(np.abs(self.mean)) + 1e-150)
        return NormalFit(self.mean + self.factor @ shift, factor)


class Jumps(Moves):
    max_chains, search_draws = 256, SEARCH_DRAWS

    def __init__(
        self, risk: Callable[[Array], Array], law: Law, n_blocks: int, cost: float
    ) -> None:
        self.law, self.n_blocks, self._cost, self._risk = law, n_blocks, cost, risk
        self._steps = np.array([1.0, 1 / np.sqrt(n_blocks * law.size)])
        self._fits: list[NormalFit] = []

    @property
    def cost(self) -> float:
        return self._cost

    def risks(self, points: Array) -> Array:
        return self._risk(self.law.to_models(points))

    def adapt(self, points: Array, weights: Array) -> None:
        points = points.reshape(len(points), -1)
        first = NormalFit(points.mean(axis=0), np.diag(points.std(axis=0) + 1e-150))
        # Resampling keeps the order, so the first half of the weight starts the first chains.
        self._others = [(points[some], w) for some, w in _halves(weights)][::-1]
        pairs = zip(self._fits or [first, first], self._others, strict=True)
        self._fits = [fit.updated(*other) for fit, other in pairs]

    def run(
        self, starts: Array, n_records: int, thin: int, *, beta: float, rng: np.random.Generator
    ) -> Chains:
        n, fits = len(starts), self._fits
        means, factors = (
            np.stack([f.mean[None] for f in fits]),
            np.stack([f.factor.T for f in fits]),
        )
        white = np.stack([f.whiten(starts.reshape(2, n // 2, -1)[h]) for h, f in enumerate(fits)])
        drawn = [rng.choice(points, 8 * n, p=weights) for points, weights in self._others]
        members = np.stack([fit.whiten(some) for fit, some in zip(fits, drawn, strict=True)])
        points, risks, log_priors = starts.copy(), self.risks(starts), self.law.log_density(starts)
        chains = Chains(np.empty((n, n_records, *starts.shape[1:])), np.empty((n, n_records)))
        accepted, proposed = np.zeros((2, 2))
        for step in range(n_records * thin):
            hops = int(step % _HOP_EVERY == 1)
            new_white, log_odds = self._hop(white, members, rng) if hops else self._turn(white, rng)
            new = (means + new_white @ factors).reshape(points.shape)
            new_log_priors = self.law.log_density(new)
            inside = new_log_priors > -np.inf  # the risk need not be defined elsewhere
            new_risks = self.risks(
                new if inside.all() else np.where(inside[:, None, None], new, points)
            )
            log_odds = log_odds + new_log_priors - log_priors - beta * (new_risks - risks)
            take = log_odds > -rng.standard_exponential(n)
            points[take], risks[take] = new[take], new_risks[take]
            white[take.reshape(2, -1)] = new_white[take.reshape(2, -1)]
            log_priors[take] = new_log_priors[take]
            accepted[hops] += np.count_nonzero(take)
            proposed[hops] += n
            if (step + 1) % thin == 0:
                chains.points[:, step // thin], chains.risks[:, step // thin] = points, risks
        steps = retuned(self._steps, accepted, proposed, np.array([FITTED_RATE, SMOOTH_RATE]))
        self._steps = np.sqrt(self._steps * steps).clip(max=1)
        return chains

    def _turn(self, white: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """Return proposals that leave the normal fit unchanged, and the log odds that undo it."""
        step = self._steps[0]
        new = np.sqrt(1 - step**2) * white + step * rng.standard_normal(white.shape)
        return new, (np.vecdot(new, new) - np.vecdot(white, white)).ravel() / 2

    def _hop(self, white: Array, members: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        first, second = rng.integers(members.shape[1], size=(2, white.shape[1]))
        short = self._steps[1] * np.exp(rng.uniform(-1.5, 0.5, white.shape[:2]))
        lengths = np.where(rng.random(short.shape) < _WHOLE_HOPS, 1.0, short)[..., None]
        return white + lengths * (members[:, first] - members[:, second]), np.zeros(short.size)


def _halves(weights: Array) -> list[tuple[slice, Array]]:
    """Cut a sample where half of its weight has passed, with a gap: no chain may be in both."""
    gap = len(weights) // 50
    cut = np.clip(weights.cumsum().searchsorted(0.5), len(weights) // 8 + 1, len(weights) * 7 // 8)
    parts = [(some, weights[some] + 1e-300) for some in (np.s_[: cut - gap], np.s_[cut + gap :])]
    return [(some, part / part.sum()) for some, part in parts]


def _agreement(first: Array, second: Array) -> float:
    """Return the share of signal in the mean of two independent estimates (James and Stein)."""
    return max(4 * np.vdot(first, second) / (np.sum((first + second) ** 2) or 1), 0.0)


def _agreed(first: Array, second: Array) -> Array:
    return _agreement(first, second) * (first + second) / 2
