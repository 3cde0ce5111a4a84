"""Type-I: the minimiser of R(P) + λ D(P‖Q)."""

from functools import cached_property
from typing import Any

import numpy as np

from ..._support.state import part, stored
from ..._support.typing import Array
from .._base_profile import BaseProfile, Depth, read_only
from .._logspace import log_mean_exp, log_normalize
from .._posterior import Posterior
from .base import Divergence

_LARGEST_EXPONENT = 708.0  # exp(±708) are still normal doubles


@stored("sklearn_rer.measures")
class GibbsPosterior[Profile: BaseProfile](Posterior[Profile]):
    """The Type-I solution, which minimises R(P) + λ D(P‖Q).

    Its density is dP/dQ = exp(-L/λ - K). :meth:`.RiskProfile.gibbs` builds it.

    Parameters
    ----------
    profile : RiskProfile
        The models, with their risks L and their masses under the reference Q.
    lam : float
        The regularization factor λ, positive and finite.

    Examples
    --------
    >>> from sklearn_rer.measures import RiskProfile
    >>> posterior = RiskProfile([0.0, 1.0]).gibbs(0.5)
    >>> posterior.weights.round(3)
    array([0.881, 0.119])
    >>> round(posterior.log_partition, 3)
    -0.566
    """

    def __init__(self, profile: Profile, lam: float) -> None:
        super().__init__(profile, lam)
        profile._check_covers(KL().depth(self.lam), self.lam)

    def _exponents(self) -> Array:
        with np.errstate(over="ignore"):
            return self.profile._positive.excess / -self.lam

    @cached_property
    def weights(self) -> Array:
        """The probability of each model, of shape (n_models,)."""
        positive = self.profile._positive
        weights = self._exponents()
        weights += positive.log_mass
        weights -= weights.max()
        np.exp(weights, out=weights)
        weights /= weights.sum()
        return read_only(positive.scatter(weights, 0.0))

    @cached_property
    def log_weights(self) -> Array:
        """The logarithm of `weights`, accurate where they underflow, of shape (n_models,)."""
        positive = self.profile._positive
        logs = log_normalize(positive.log_mass + self._exponents())
        return read_only(positive.scatter(logs, -np.inf))

    @cached_property
    def _excess_log_partition(self) -> float:
        positive = self.profile._positive
        return log_mean_exp(self._exponents(), positive.log_mass, positive.mass)

    @property
    def log_partition(self) -> float:
        """K = log E_Q exp(-L/λ)."""
        return self._excess_log_partition - self.profile._positive.min_risk / self.lam

    @property
    def log_partition_error(self) -> float:
        """The estimated Monte Carlo error of `log_partition`; 0 if the models were not sampled."""
        return float(self.profile.log_partition_error(self.lam))

    @property
    def objective(self) -> float:
        """The minimum of the problem, R(P) + λ D(P‖Q), which equals -λK."""
        return self.expected_risk + self.lam * self.kl_posterior_reference

    def as_reverse_kl(self) -> Any:
        """Return the same measure as the Type-II solution, at the same λ, for another risk.

        That risk is W = λ exp(L/λ + K). The paper subtracts a constant from it, which changes no
        weight. A λ so small that W leaves the floating-point range raises a ValueError.

        Returns
        -------
        ReverseKLPosterior
            Its `profile.risks` holds W. Models of zero reference mass get the largest W.

        Examples
        --------
        >>> from sklearn_rer.measures import RiskProfile
        >>> RiskProfile([0.0, 1.0]).gibbs(0.5).as_reverse_kl().weights.round(3)
        array([0.881, 0.119])
        """
        log_risks = np.log(self.lam) - self._log_density
        if np.abs(log_risks).max() > _LARGEST_EXPONENT:
            raise ValueError(
                f"At lam={self.lam:.6g} the transformed risks run from exp({log_risks.min():.4g}) "
                f"to exp({log_risks.max():.4g}), which floating point cannot hold."
            )
        return self.profile._tilt_other_risks(np.exp(log_risks), self.lam, "reverse_kl")

    def _evaluate_log_density(self) -> Array:
        return self._exponents() - self._excess_log_partition


@part("kl")
class KL(Divergence):
    name, label = "kl", "Type-I (Gibbs)"

    def tilt[Profile: BaseProfile](self, profile: Profile, lam: float) -> GibbsPosterior[Profile]:
        return GibbsPosterior(profile, lam)

    def depth(self, lam: float) -> Depth:
        return Depth(min_lam=lam, lowest_risk=False)
