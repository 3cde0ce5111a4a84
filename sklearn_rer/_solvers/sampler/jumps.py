"""Moves for any vectorised risk: Metropolis on all coordinates at once."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from ..._models.laws import Law
from ..._support.typing import Array
from .moves import Chains, Moves, mean_and_covariance

_ACCEPTANCE = 0.25


class Jumps(Moves):
    """Two proposals, both shaped by the population, take turns.

    One is autoregressive around a normal fit to the population; where the fit is good it draws
    independently. The other adds the difference of two members, which crosses between modes.
    """

    max_chains = 256

    def __init__(
        self, risk: Callable[[Array], Array], law: Law, n_blocks: int, cost: float
    ) -> None:
        self.law, self.n_blocks, self._cost, self._risk = law, n_blocks, cost, risk
        self._scales = np.array([1.0, 1 / np.sqrt(n_blocks * law.size)])

    @property
    def cost(self) -> float:
        return self._cost

    def risks(self, points: Array) -> Array:
        return self._risk(self.law.to_models(points))

    def adapt(self, points: Array, weights: Array) -> None:
        self._members, self._weights = points.reshape(len(points), -1), weights
        self._mean, covariance = mean_and_covariance(self._members, weights)
        # Too few members for the dimension would lose directions, so lean on the diagonal.
        shrinkage = min(1.0, (len(self._mean) * (weights @ weights)) ** 2 + 1e-9)
        variances = covariance.diagonal() + np.spacing(self._mean) ** 2 + 1e-200
        self._factor = np.linalg.cholesky(
            (1 - shrinkage) * covariance
            + np.diag(variances - (1 - shrinkage) * covariance.diagonal())
        )

    def run(
        self, starts: Array, beta: float, n_records: int, thin: int, rng: np.random.Generator
    ) -> Chains:
        points, risks = starts.copy(), self.risks(starts)
        log_priors = self.law.log_density(points)
        chains = Chains(
            np.empty((len(starts), n_records, *starts.shape[1:])),
            np.empty((len(starts), n_records)),
        )
        accepted = np.zeros(2)
        members = rng.choice(self._members, 16 * len(starts), p=self._weights)
        for step in range(n_records * thin):
            flat = points.reshape(len(points), -1)
            proposed, log_odds = (
                self._hop(flat, members, rng) if step % 2 else self._autoregress(flat, rng)
            )
            proposed = proposed.reshape(points.shape)
            new_log_priors = self.law.log_density(proposed)
            inside = new_log_priors > -np.inf  # the risk need not be defined elsewhere
            new_risks = self.risks(np.where(inside[:, None, None], proposed, points))
            log_odds = log_odds + new_log_priors - log_priors - beta * (new_risks - risks)
            take = log_odds > -rng.standard_exponential(len(points))
            points[take], risks[take] = proposed[take], new_risks[take]
            log_priors[take] = new_log_priors[take]
            accepted[step % 2] += take.mean()
            chains.points[:, step // thin], chains.risks[:, step // thin] = points, risks
        rates = accepted / (n_records * thin / 2)
        self._scales = np.minimum(self._scales * np.sqrt(rates / _ACCEPTANCE).clip(0.3, 2), 1)
        return chains

    def _autoregress(self, points: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """Return proposals that leave the normal fit unchanged, and the log odds that undo it."""
        old = linalg.solve_triangular(self._factor, (points - self._mean).T, lower=True).T
        new = np.sqrt(1 - self._scales[0] ** 2) * old + self._scales[0] * rng.normal(size=old.shape)
        return self._mean + new @ self._factor.T, (np.vecdot(new, new) - np.vecdot(old, old)) / 2

    def _hop(self, points: Array, members: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        n = len(points)
        first, second = members[rng.integers(len(members), size=(2, n))]
        short = self._scales[1] * np.exp(rng.uniform(-1.5, 0.5, n))
        lengths = np.where(rng.random(n) < 0.15, 1.0, short)
        return points + lengths[:, None] * (first - second), np.zeros(n)
