"""Type-II: the minimiser of R(P) + λ D(Q‖P)."""

import math
from functools import cached_property

import numpy as np

from ..._support.checks import check_choice
from ..._support.state import part, stored
from ..._support.typing import Array
from .._base_profile import BaseProfile, Depth, read_only
from .._logspace import log_normalize
from .._measure import Measure
from .._posterior import Posterior
from .base import Divergence
from .kl import GibbsPosterior
from .reverse_kl_solver import is_linear, solve_gap


@stored("sklearn_rer.measures")
class ReverseKLPosterior[Profile: BaseProfile](Posterior[Profile]):
    """The Type-II solution, which minimises R(P) + λ D(Q‖P).

    Its density is dP/dQ = λ / (β + L), where β normalises. If the best admitted models have no
    reference mass and λ is below λ*, no β does: then β is minus their risk, and they share the
    mass left over equally. :meth:`.RiskProfile.reverse_kl` builds it.

    Parameters
    ----------
    profile : RiskProfile
        The models, with their risks L and their masses under the reference Q.
    lam : float
        The regularization factor λ, positive and finite.
    support : {"reference", "all"}, default="reference"
        The models that may get mass: those in `profile.in_support`, or every one.

    Examples
    --------
    >>> from sklearn_rer.measures import RiskProfile
    >>> posterior = RiskProfile([0.0, 1.0]).reverse_kl(0.5)
    >>> posterior.weights.round(3)
    array([0.809, 0.191])
    >>> round(posterior.beta, 3)
    0.309
    """

    def __init__(self, profile: Profile, lam: float, support: str = "reference") -> None:
        super().__init__(profile, lam)
        self.support = check_choice("support", support, ("reference", "all"))
        profile._check_reaches_min_risk()

    @cached_property
    def _floor(self) -> float:
        """The least risk of an admitted model."""
        return float(self.profile.risks.min()) if self.support == "all" else self.min_risk

    @property
    def condensed_mass(self) -> float:
        """The mass that the best admitted models get however small their reference mass is.

        It is max(0, 1 - λ/λ*). They hold exactly this much if their reference mass is zero.
        """
        critical = self.profile._positive.critical_lam(self._floor)
        return 1 - self.lam / critical if self.lam < critical else 0.0

    @cached_property
    def _atom(self) -> float:
        """The mass left over for admitted models of zero reference mass."""
        return self.condensed_mass if self._floor < self.profile._positive.min_risk else 0.0

    @cached_property
    def _atom_index(self) -> Array:
        admitted = self.profile.in_support | (self.support == "all")
        return np.flatnonzero(admitted & (self.profile.risks == self._floor))

    @cached_property
    def _solution(self) -> tuple[float, float]:
        """log((β + L)/λ) at the best models of positive mass, and the log of their share."""
        positive = self.profile._positive
        if not self._atom:
            return solve_gap(positive, self.lam)
        log_gap = math.log(positive.min_risk - self._floor) - math.log(self.lam)
        return log_gap, positive.log_best_mass - log_gap

    @property
    def _log_positive_gap(self) -> float:
        return self._solution[0] + math.log(self.lam)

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
            beta = self.lam - self.expected_risk
        else:
            beta = math.exp(self._log_positive_gap) - self.profile._positive.min_risk
        return max(beta, 0.0 - self._floor)

    @property
    def log_gap(self) -> float:
        """log(β + δ*), accurate where β + δ* rounds to 0, and -inf with an atom at δ*."""
        if not self._atom and self.min_risk == self.profile._positive.min_risk:
            return self._log_positive_gap
        gap = self.beta + self.min_risk
        return math.log(gap) if gap > 0 else -math.inf

    @cached_property
    def weights(self) -> Array:
        """The probability of each model, of shape (n_models,)."""
        positive = self.profile._positive
        if not is_linear(positive, self.lam):
            return read_only(np.exp(self.log_weights))
        weights = positive.worse_excess + math.exp(self._log_positive_gap)
        np.divide(self.lam, weights, out=weights)
        weights *= positive.mass
        weights[positive.best] = np.exp(positive.log_best_shares + min(self._solution[1], 0.0))
        weights = positive.scatter(weights, 0.0)
        if self._atom:
            weights[self._atom_index] = self._atom / self._atom_index.size
        return read_only(weights)

    @cached_property
    def log_weights(self) -> Array:
        """The logarithm of `weights`, accurate where they underflow, of shape (n_models,)."""
        positive = self.profile._positive
        logs = positive.log_mass - self._log_scaled_risks()
        logs[positive.best] = positive.log_best_shares + self._solution[1]
        logs = positive.scatter(logs, -np.inf)
        if self._atom:
            logs[self._atom_index] = math.log(self._atom / self._atom_index.size)
        return read_only(log_normalize(logs))

    @property
    def objective(self) -> float:
        """The minimum of the problem, R(P) + λ D(Q‖P)."""
        return self.expected_risk + self.lam * self.kl_reference_posterior

    @cached_property
    def log_risks(self) -> Array:
        """The log-empirical risk V = log(β + L) of each model, of shape (n_models,).

        It is -inf where β + L is not positive, which takes a model of zero reference mass.
        """
        return read_only(self._centred_log_risks + math.log(self.lam))

    def expected_log_risk(self, other: Measure | None = None) -> float:
        """Return the mean of the log-empirical risk `log_risks` under a measure.

        Parameters
        ----------
        other : Posterior or RiskProfile, default=None
            A measure on the same models, with no mass where β + L <= 0. A profile stands for its
            reference, and None for this posterior.

        Returns
        -------
        float
            E log(β + L).

        Examples
        --------
        >>> from sklearn_rer.measures import RiskProfile
        >>> profile = RiskProfile([0.0, 1.0])
        >>> posterior = profile.reverse_kl(1.0)
        >>> round(posterior.expected_log_risk(), 4), round(posterior.expected_log_risk(profile), 4)
        (-0.0884, 0.0941)
        """
        other = self if other is None else other
        log_risks = self._log_risks_for(other)
        return math.log(self.lam) + float(other._probabilities @ log_risks)

    def log_risk_sensitivity(self, other: Measure) -> float:
        """Return how the expected log-empirical risk changes on moving to another measure.

        Parameters
        ----------
        other : Posterior or RiskProfile
            A measure on the same models. A profile stands for its reference. Neither it nor this
            posterior may have mass where β + L <= 0.

        Returns
        -------
        float
            ``expected_log_risk(other) - expected_log_risk()``.

        Examples
        --------
        >>> from sklearn_rer.measures import RiskProfile
        >>> profile = RiskProfile([0.0, 1.0])
        >>> round(profile.reverse_kl(1.0).log_risk_sensitivity(profile), 4)
        0.1825
        """
        return float(self._move_to(other) @ self._log_risks_for(self, other))

    def as_gibbs(self) -> GibbsPosterior:
        """Return the same measure as the Type-I solution, at λ = 1, for the log-empirical risk.

        A solution with mass outside the reference is no Gibbs measure, and raises a ValueError.

        Returns
        -------
        GibbsPosterior
            Its `profile.risks` holds V = log(β + L). Models of zero reference mass get the
            largest V.

        Examples
        --------
        >>> from sklearn_rer.measures import RiskProfile
        >>> RiskProfile([0.0, 1.0]).reverse_kl(0.5).as_gibbs().weights.round(3)
        array([0.809, 0.191])
        """
        if self._atom:
            raise ValueError(
                f"This solution puts mass {self._atom:.4g} on models of zero reference mass, "
                "which no Gibbs measure does."
            )
        return self.profile._tilt_other_risks(math.log(self.lam) - self._log_density, 1.0, "kl")

    @cached_property
    def _centred_log_risks(self) -> Array:
        """V - log λ on all models."""
        positive = self.profile._positive
        with np.errstate(divide="ignore"):
            logs = np.log(np.maximum(self.beta + self.profile.risks, 0.0)) - math.log(self.lam)
        logs[positive.index] = -self._log_density
        logs[self.profile.risks == positive.min_risk] = -self._log_density[positive.best[0]]
        return logs

    def _log_risks_for(self, *measures: Measure) -> Array:
        """Return V - log λ for integrating against `measures`, with 0 where it is undefined."""
        defined = self._centred_log_risks > -np.inf
        for measure in measures:
            self._check_same_models(measure)
            if (measure._log_probabilities[~defined] > -np.inf).any():
                raise ValueError(
                    "The log-empirical risk log(beta + L) has no finite mean under a measure "
                    "with mass on a model where beta + L <= 0."
                )
        return np.where(defined, self._centred_log_risks, 0.0)

    def _log_scaled_risks(self) -> Array:
        """Return log((β + L)/λ) on the models of positive mass, without ever adding β to L."""
        log_excess = self.profile._positive.log_excess - math.log(self.lam)
        return np.logaddexp(self._solution[0], log_excess)

    def _evaluate_log_density(self) -> Array:
        positive = self.profile._positive
        density = -self._log_scaled_risks()
        if self._is_near_reference:
            close = positive.excess < self.lam
            mean_excess = self.weights[positive.index] @ positive.excess
            density[close] = -np.log1p((positive.excess[close] - mean_excess) / self.lam)
        return density


@part("reverse_kl")
class ReverseKL(Divergence):
    name, label = "reverse_kl", "Type-II (reverse KL)"

    def tilt[Profile: BaseProfile](
        self, profile: Profile, lam: float
    ) -> ReverseKLPosterior[Profile]:
        return ReverseKLPosterior(profile, lam)

    def depth(self, lam: float) -> Depth:
        return Depth(min_lam=math.inf, lowest_risk=True)
