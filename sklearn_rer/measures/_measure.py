"""What can be asked of any probability measure on a profile's models: Q, or a posterior."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._support.checks import check_number
from .._support.state import stored
from .._support.typing import Array
from ._base_profile import BaseProfile
from ._logspace import log_sum, relative_entropy


@stored("sklearn_rer.measures")
class Levels(NamedTuple):
    """The distinct risks in increasing order, and a measure's mass at each.

    Parameters
    ----------
    risks : ndarray of shape (n_levels,)
        The distinct risks.
    mass : ndarray of shape (n_levels,)
        The probability of each.
    log_mass : ndarray of shape (n_levels,)
        Its logarithm, which is accurate where `mass` underflows.
    """

    risks: Array
    mass: Array
    log_mass: Array


class Measure(ABC):
    """An immutable probability measure that computes on demand."""

    @property
    @abstractmethod
    def _reference(self) -> BaseProfile:
        """The profile that holds the models."""

    @property
    @abstractmethod
    def _probabilities(self) -> Array:
        """The probability of each model."""

    @property
    @abstractmethod
    def _log_probabilities(self) -> Array:
        """The same, in logarithms."""

    @property
    @abstractmethod
    def _log_density(self) -> Array:
        """log dP/dQ on the models of positive reference mass, with relative accuracy near 0."""

    @cached_property
    def expected_risk(self) -> float:
        """The mean risk of a model drawn from this measure."""
        risks = self._reference.risks
        possible = risks[self._probabilities > 0]
        # Rounding must not carry the mean past the least risk, which bounds rely on.
        return float(min(max(self._probabilities @ risks, possible.min()), possible.max()))

    def levels(self) -> Levels:
        """Return the mass at each distinct risk.

        A profile and its posteriors give the same risks, so their masses line up.

        Returns
        -------
        risks : ndarray of shape (n_levels,)
            The distinct risks, in increasing order.
        mass : ndarray of shape (n_levels,)
            The probability of each.
        log_mass : ndarray of shape (n_levels,)
            Its logarithm, which is accurate where `mass` underflows.

        Examples
        --------
        >>> from sklearn_rer.measures import RiskProfile
        >>> levels = RiskProfile([0.5, 0.1, 0.5, 0.5]).levels()
        >>> levels.risks, levels.mass
        (array([0.1, 0.5]), array([0.25, 0.75]))
        """
        order, starts = self._reference._runs_of_equal_risk
        log_mass = np.logaddexp.reduceat(self._log_probabilities[order], starts)
        return Levels(self._reference.risks[order[starts]], np.exp(log_mass), log_mass)

    def rashomon_mass(self, delta: float) -> float:
        """Return the mass of the Rashomon set, the models whose risk is at most δ.

        Parameters
        ----------
        delta : float
            The risk level δ.

        Returns
        -------
        float
            The probability that L <= δ.

        Examples
        --------
        >>> from sklearn_rer.measures import RiskProfile
        >>> profile = RiskProfile([0.1, 0.2, 0.3, 0.4])
        >>> profile.rashomon_mass(0.2), round(profile.gibbs(0.1).rashomon_mass(0.2), 3)
        (0.5, 0.881)
        """
        return math.exp(self.log_rashomon_mass(delta))

    def log_rashomon_mass(self, delta: float) -> float:
        """Return the logarithm of :meth:`rashomon_mass`, accurate where that underflows.

        Parameters
        ----------
        delta : float
            The risk level δ.

        Returns
        -------
        float
            The log probability that L <= δ.

        Examples
        --------
        >>> from sklearn_rer.measures import RiskProfile
        >>> RiskProfile([0.1, 0.5], log_mass=[-5000, 0]).log_rashomon_mass(0.2)
        -5000.0
        """
        inside = self._reference.risks <= check_number("delta", delta)
        log_mass = log_sum(self._log_probabilities[inside])
        if log_mass < -0.5:
            return log_mass
        return math.log1p(0.0 - self._probabilities[~inside].sum())

    def is_optimal(self, delta: float, epsilon: float) -> bool:
        """Tell whether the measure is (δ, ε)-optimal: P(L <= δ) > 1 - ε.

        Parameters
        ----------
        delta : float
            The risk level δ.
        epsilon : float
            The probability ε, strictly between 0 and 1.

        Returns
        -------
        bool
            Whether a drawn model has a risk above δ with probability below ε.

        Examples
        --------
        >>> from sklearn_rer.measures import RiskProfile
        >>> profile = RiskProfile([0.1, 0.2, 0.3, 0.4])
        >>> profile.gibbs(0.05).is_optimal(0.2, 0.05), profile.gibbs(0.1).is_optimal(0.2, 0.05)
        (True, False)
        """
        outside = self._reference.risks > check_number("delta", delta)
        epsilon = check_number("epsilon", epsilon, 0, 1)
        return bool(self._probabilities[outside].sum() < epsilon)

    def kl(self, other: Measure) -> float:
        """Return the relative entropy D(self‖other), in nats.

        Parameters
        ----------
        other : Posterior or RiskProfile
            A measure on the same models, in the same order. A profile stands for its reference.

        Returns
        -------
        float
            The divergence. It is infinite if this measure has mass where `other` has none.

        Examples
        --------
        >>> from sklearn_rer.measures import RiskProfile
        >>> profile = RiskProfile([0.0, 1.0])
        >>> round(profile.gibbs(1.0).kl(profile.reverse_kl(1.0)), 5)
        0.00141
        """
        log_ratio = self._log_ratio(other)
        return relative_entropy(self._probabilities, other._probabilities, log_ratio)

    def jeffreys(self, other: Measure) -> float:
        """Return the Jeffreys divergence D(self‖other) + D(other‖self), in nats.

        Parameters
        ----------
        other : Posterior or RiskProfile
            A measure on the same models, in the same order. A profile stands for its reference.

        Returns
        -------
        float
            The symmetrised relative entropy.

        Examples
        --------
        >>> from sklearn_rer.measures import RiskProfile
        >>> profile = RiskProfile([0.0, 1.0])
        >>> round(profile.gibbs(1.0).jeffreys(profile), 4)
        0.2311
        """
        return self.kl(other) + other.kl(self)

    def _check_same_models(self, other: Measure) -> None:
        if not isinstance(other, Measure):
            raise ValueError(
                f"other must be a posterior or a RiskProfile, got {type(other).__name__}. "
                "RiskProfile(risks, log_mass) holds any measure."
            )
        own, others = self._reference.risks.size, other._reference.risks.size
        if own != others:
            raise ValueError(f"other must be a measure on the same {own} models, got {others}.")
        if len({self._reference.models_id, other._reference.models_id} - {None}) > 1:
            raise ValueError(
                f"other must be a measure on the same models, but its {own} models are different "
                "ones, as those of two fits usually are. Take both measures from one profile, "
                "with `with_lam` or `profile.tilt`, or fit both on one Finite reference."
            )

    def _log_ratio(self, other: Measure) -> Array:
        """Return log(self/other) on all models, which is NaN where both vanish."""
        self._check_same_models(other)
        reference = self._reference
        with np.errstate(divide="ignore", invalid="ignore"):
            if not np.array_equal(reference.log_mass, other._reference.log_mass):
                return self._log_probabilities - other._log_probabilities
            # Densities keep the digits by which two measures close to Q differ.
            ratio = reference._positive.scatter(self._log_density - other._log_density, np.nan)
            rest = np.isnan(ratio)
            ratio[rest] = np.log(self._probabilities[rest] / other._probabilities[rest])
        return ratio
