"""What the solutions of both problems have in common."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from .._support.typing import Array
from ._checks import check_lam
from ._lazy import Lazy, read_only
from ._logspace import relative_entropy

if TYPE_CHECKING:
    from ._profile import RiskProfile


class Posterior(Lazy, ABC):
    """The measure on a profile's models that minimises expected risk plus λ times a divergence."""

    def __init__(self, profile: "RiskProfile", lam: float) -> None:
        self.profile = profile
        self.lam = check_lam(lam)

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__} on {self.profile.risks.size:,} models: "
            f"lam={self.lam:.4g}, expected_risk={self.expected_risk:.4g}>"
        )

    @property
    @abstractmethod
    def weights(self) -> Array:
        """The probability of each model, shape (n_models,)."""

    @property
    @abstractmethod
    def log_weights(self) -> Array:
        """The logarithm of `weights`, accurate where they underflow, shape (n_models,)."""

    @abstractmethod
    def _log_density(self) -> Array:
        """Return log dP/dQ on the models of positive reference mass."""

    @abstractmethod
    def _penalty(self, measure: "Posterior") -> float:
        """Return the divergence that this type of problem charges for `measure`."""

    @property
    def min_risk(self) -> float:
        """δ*, the least risk on the support of the reference."""
        return self.profile.min_risk

    @cached_property
    def expected_risk(self) -> float:
        """R(P), the mean risk of a model drawn from this posterior."""
        risks = self.profile.risks
        return float(np.clip(self.weights @ risks, risks.min(), risks.max()))

    @property
    def objective(self) -> float:
        """The minimum of the problem: the expected risk plus λ times its divergence."""
        return self.expected_risk + self.lam * self._penalty(self)

    @cached_property
    def _log_ratio(self) -> Array:
        """log(P/Q) on all models: +inf where only Q vanishes, NaN where both do."""
        ratio = self.profile._charged.scatter(self._log_density(), np.nan)
        ratio[np.isnan(ratio) & (self.weights > 0)] = np.inf
        return read_only(ratio)

    @cached_property
    def kl_posterior_reference(self) -> float:
        """D(P‖Q), in nats. It is infinite if P has an atom where Q has none."""
        return relative_entropy(self.weights, self.profile.mass, self._log_ratio)

    @cached_property
    def kl_reference_posterior(self) -> float:
        """D(Q‖P), in nats."""
        return relative_entropy(self.profile.mass, self.weights, -self._log_ratio)
