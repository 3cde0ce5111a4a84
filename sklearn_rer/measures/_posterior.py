"""What the solutions for all divergences have in common."""

from abc import abstractmethod
from functools import cached_property
from typing import cast

import numpy as np

from .._support.state import stored
from .._support.typing import Array
from ._base_profile import BaseProfile
from ._checks import check_lam
from ._logspace import difference
from ._measure import Measure


@stored("sklearn_rer.measures")
class Posterior[Profile: BaseProfile](Measure):
    """The measure that minimises the expected risk plus λ times a divergence from the reference.

    This is the base of :class:`GibbsPosterior`, :class:`ReverseKLPosterior` and
    :class:`FDivergencePosterior`. Every quantity is computed when it is first read, and arrays
    are read-only.

    Parameters
    ----------
    profile : RiskProfile
        The models, with their risks and their masses under the reference Q.
    lam : float
        The regularization factor λ, positive and finite.

    Examples
    --------
    >>> from sklearn_rer.measures import Posterior, RiskProfile
    >>> posterior = RiskProfile([0.0, 1.0]).gibbs(1.0)
    >>> isinstance(posterior, Posterior)
    True
    >>> posterior
    <GibbsPosterior on 2 models: lam=1, expected_risk=0.2689>
    """

    def __init__(self, profile: Profile, lam: float) -> None:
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
        """The probability of each model, of shape (n_models,)."""

    @property
    @abstractmethod
    def log_weights(self) -> Array:
        """The logarithm of `weights`, accurate where they underflow, of shape (n_models,)."""

    @property
    @abstractmethod
    def objective(self) -> float:
        """The minimum of the problem: the expected risk plus λ times the divergence."""

    @abstractmethod
    def _evaluate_log_density(self) -> Array:
        """Return log dP/dQ on the models of positive reference mass."""

    @property
    def min_risk(self) -> float:
        """δ*, the least risk on the support of the reference."""
        return self.profile.min_risk

    @cached_property
    def kl_posterior_reference(self) -> float:
        """D(P‖Q), in nats. It is infinite if P has an atom where Q has none."""
        return self.kl(cast(Measure, self.profile))

    @cached_property
    def kl_reference_posterior(self) -> float:
        """D(Q‖P), in nats."""
        return cast(Measure, self.profile).kl(self)

    def sensitivity(self, other: Measure) -> float:
        """Return R(other) - R(self): how the expected risk changes on moving to another measure.

        Parameters
        ----------
        other : Posterior or RiskProfile
            A measure on the same models, in the same order. A profile stands for its reference.

        Returns
        -------
        float
            The difference, with both expectations taken of this posterior's risks.

        Examples
        --------
        >>> from sklearn_rer.measures import RiskProfile
        >>> profile = RiskProfile([0.0, 1.0])
        >>> round(profile.gibbs(1.0).sensitivity(profile), 4)
        0.2311
        """
        return float(self._move_to(other) @ (self.profile.risks - self.expected_risk))

    @property
    def _reference(self) -> BaseProfile:
        return self.profile

    @property
    def _probabilities(self) -> Array:
        return self.weights

    @property
    def _log_probabilities(self) -> Array:
        return self.log_weights

    @cached_property
    def _log_density(self) -> Array:
        density = self._evaluate_log_density()
        log_ratio = self.profile._positive.scatter(density, np.nan)
        # P - Q sums to 0. What it sums to instead is the rounding error of the normalising
        # constant, which would swamp a divergence below 1e-32.
        return density - difference(self.weights, self.profile.mass, log_ratio).sum()

    def _move_to(self, other: Measure) -> Array:
        """Return other - self, model by model."""
        log_ratio = self._log_ratio(other)
        return difference(other._probabilities, self.weights, -log_ratio)
