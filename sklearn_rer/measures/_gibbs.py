"""Type-I: the minimiser of R(P) + λ D(P‖Q)."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from .._support.typing import Array
from ._lazy import read_only
from ._logspace import log_mean_exp, log_normalize
from ._posterior import Posterior

if TYPE_CHECKING:
    from ._profile import RiskProfile


class GibbsPosterior(Posterior):
    """The Type-I solution, dP/dQ = exp(-L/λ - K)."""

    def __init__(self, profile: "RiskProfile", lam: float) -> None:
        super().__init__(profile, lam)
        profile._check_covers(self.lam)

    def _exponents(self) -> Array:
        with np.errstate(over="ignore"):
            return self.profile._charged.excess / -self.lam

    @cached_property
    def weights(self) -> Array:
        """The probability of each model, shape (n_models,)."""
        charged = self.profile._charged
        weights = self._exponents()
        weights += charged.log_mass
        weights -= weights.max()
        np.exp(weights, out=weights)
        weights /= weights.sum()
        return read_only(charged.scatter(weights, 0.0))

    @cached_property
    def log_weights(self) -> Array:
        """The logarithm of `weights`, accurate where they underflow, shape (n_models,)."""
        charged = self.profile._charged
        logs = log_normalize(charged.log_mass + self._exponents())
        return read_only(charged.scatter(logs, -np.inf))

    @cached_property
    def _excess_log_partition(self) -> float:
        charged = self.profile._charged
        return log_mean_exp(self._exponents(), charged.log_mass, charged.mass)

    @property
    def log_partition(self) -> float:
        """K = log E_Q exp(-L/λ)."""
        return self._excess_log_partition - self.profile._charged.min_risk / self.lam

    @property
    def log_partition_error(self) -> float:
        """The estimated Monte Carlo error of `log_partition`; 0 if the models were not sampled."""
        return float(self.profile.log_partition_error(self.lam))

    def _log_density(self) -> Array:
        return self._exponents() - self._excess_log_partition

    def _penalty(self, measure: Posterior) -> float:
        return measure.kl_posterior_reference
