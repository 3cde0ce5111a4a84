"""Type-II: the minimiser of R(P) + λ D(Q‖P)."""

import math
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from .._support.typing import Array
from ._lazy import read_only
from ._logspace import log_normalize
from ._normalization import is_linear, solve_gap
from ._posterior import Posterior

if TYPE_CHECKING:
    from ._profile import RiskProfile


class ReverseKLPosterior(Posterior):
    """The Type-II solution, dP/dQ = λ / (β + L)."""

    def __init__(self, profile: "RiskProfile", lam: float, support: str = "reference") -> None:
        super().__init__(profile, lam)
        if support not in ("reference", "all"):
            raise ValueError(f"support must be 'reference' or 'all', got {support!r}.")
        profile._check_reaches_min_risk()
        self.support = support

    @cached_property
    def _floor(self) -> float:
        """The least risk of an admitted model."""
        return float(self.profile.risks.min()) if self.support == "all" else self.min_risk

    @property
    def condensed_mass(self) -> float:
        """max(0, 1 - λ/λ*): what the best models get however small their reference mass is."""
        critical = self.profile._charged.critical_lam(self._floor)
        return 1 - self.lam / critical if self.lam < critical else 0.0

    @cached_property
    def _atom(self) -> float:
        """The mass left over for admitted models of zero reference mass."""
        return self.condensed_mass if self._floor < self.profile._charged.min_risk else 0.0

    @cached_property
    def _atom_index(self) -> Array:
        admitted = self.profile.in_support | (self.support == "all")
        return np.flatnonzero(admitted & (self.profile.risks == self._floor))

    @cached_property
    def _solution(self) -> tuple[float, float]:
        """log((β + L)/λ) at the best models of positive mass, and the log of their share."""
        charged = self.profile._charged
        if not self._atom:
            return solve_gap(charged, self.lam)
        log_gap = math.log(charged.min_risk - self._floor) - math.log(self.lam)
        return log_gap, charged.log_best_mass - log_gap

    @property
    def _is_near_reference(self) -> bool:
        """Whether β + L is so close to λ that their difference must come from R = λ - β."""
        return not self._atom and self._solution[0] > -0.5

    @property
    def beta(self) -> float:
        """β, the constant that normalises the solution."""
        if self._atom:
            return 0.0 - self._floor
        if self._is_near_reference:
            return self.lam - self.expected_risk
        gap = math.exp(self._solution[0] + math.log(self.lam))
        return max(gap - self.profile._charged.min_risk, 0.0 - self._floor)

    @property
    def log_gap(self) -> float:
        """log(β + δ*), accurate where β + δ* rounds to 0, and -inf if δ* holds an atom."""
        if not self._atom and self.min_risk == self.profile._charged.min_risk:
            return self._solution[0] + math.log(self.lam)
        gap = self.beta + self.min_risk
        return math.log(gap) if gap > 0 else -math.inf

    @cached_property
    def weights(self) -> Array:
        """The probability of each model, shape (n_models,)."""
        charged = self.profile._charged
        if not is_linear(charged, self.lam):
            return read_only(np.exp(self.log_weights))
        log_gap, log_share = self._solution
        weights = charged.worse_excess + math.exp(log_gap + math.log(self.lam))
        np.divide(charged.mass, weights, out=weights)
        weights *= self.lam
        weights[charged.best] = np.exp(charged.log_best_shares + min(log_share, 0.0))
        weights = charged.scatter(weights, 0.0)
        if self._atom:
            weights[self._atom_index] = self._atom / self._atom_index.size
        return read_only(weights)

    @cached_property
    def log_weights(self) -> Array:
        """The logarithm of `weights`, accurate where they underflow, shape (n_models,)."""
        charged = self.profile._charged
        logs = charged.log_mass - self._log_scaled_risks()
        logs[charged.best] = charged.log_best_shares + self._solution[1]
        logs = charged.scatter(logs, -np.inf)
        if self._atom:
            logs[self._atom_index] = math.log(self._atom / self._atom_index.size)
        return read_only(log_normalize(logs))

    def _log_scaled_risks(self) -> Array:
        """Return log((β + L)/λ), without ever adding β to L."""
        log_excess = self.profile._charged.log_excess - math.log(self.lam)
        return np.logaddexp(self._solution[0], log_excess)

    def _log_density(self) -> Array:
        charged = self.profile._charged
        if not self._is_near_reference:
            return -self._log_scaled_risks()
        mean_excess = self.weights[charged.index] @ charged.excess
        with np.errstate(over="ignore"):
            scaled = (charged.excess - mean_excess) / self.lam
        return -np.log1p(scaled) if scaled.max() < np.inf else -self._log_scaled_risks()

    def _penalty(self, measure: Posterior) -> float:
        return measure.kl_reference_posterior
