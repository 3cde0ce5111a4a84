"""Any f-divergence: the minimiser of R(P) + λ E_Q f(dP/dQ)."""

import math
from abc import abstractmethod
from functools import cached_property

import numpy as np

from ..._support.state import stored
from ..._support.typing import Array
from .._base_profile import BaseProfile, Depth, read_only
from .._logspace import log_normalize, log_sum
from .._posterior import Posterior
from .base import Divergence
from .f_generator import Generator
from .f_solver import Normalizer, Solution

# About the root of the rounding error: f′(∞) - gap keeps half of the digits of the gap.
_LOG_LEAST_GAP = -26 * math.log(2)


@stored("sklearn_rer.measures")
class FDivergence(Divergence):
    """The base of your own divergence D(P, Q) = E_Q f(dP/dQ).

    Define :meth:`f`, which is strictly convex with f(1) = 0, and :meth:`log_density`. If f′(∞) is
    finite, set `slope_at_infinity` too. A definition whose parts disagree raises a ValueError
    when it is used.

    Attributes
    ----------
    slope_at_infinity : float
        f′(∞), by default infinite. If it is finite, mass can condense on the best models.
    name : str
        What messages call it. By default the name of the class.
    label : str
        What figures call it. By default `name`.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_rer.measures import FDivergence, RiskProfile
    >>> class Neyman(FDivergence):
    ...     slope_at_infinity = 1.0  # f′(u) = 1 - 1/u²
    ...
    ...     def f(self, u):
    ...         return (u - 1) ** 2 / u
    ...
    ...     def log_density(self, t):
    ...         return -np.log1p(-t) / 2
    >>> RiskProfile([0.1, 0.2, 0.5]).tilt(0.1, Neyman()).weights.round(3)
    array([0.555, 0.286, 0.16 ])
    """

    slope_at_infinity: float = math.inf

    @abstractmethod
    def f(self, u: Array) -> Array:
        """Return f(u).

        It is called only for u within exp(±350). Beyond, f(u) / max(1, u) is continued linearly
        in log u.

        Parameters
        ----------
        u : ndarray
            Positive values of the density dP/dQ.

        Returns
        -------
        ndarray
            The value at each.
        """

    @abstractmethod
    def log_density(self, t: Array) -> Array:
        """Return log u, where u solves f′(u) = t.

        Parameters
        ----------
        t : ndarray
            Slopes below `slope_at_infinity`, of any size.

        Returns
        -------
        ndarray
            The logarithm at each. Where t is below f′(0), it is -inf or NaN.
        """

    def log_density_at_gap(self, log_gap: Array) -> Array:
        """Return :meth:`log_density` at t = f′(∞) - gap, for a gap that may underflow.

        Below a gap of 1e-8, the default continues the density as a power of the gap. That leaves
        about seven digits; override it for more.

        Parameters
        ----------
        log_gap : ndarray
            The logarithms of the gaps.

        Returns
        -------
        ndarray
            log u at each.
        """
        least = _LOG_LEAST_GAP + math.log(abs(self.slope_at_infinity) or 1)
        log_gaps = np.r_[least, least + math.log(2), np.maximum(log_gap, least)]
        logs = self.log_density(self.slope_at_infinity - np.exp(log_gaps))
        return logs[2:] + (logs[1] - logs[0]) / math.log(2) * np.minimum(log_gap - least, 0)

    def tilt[Profile: BaseProfile](
        self, profile: Profile, lam: float
    ) -> FDivergencePosterior[Profile]:
        return FDivergencePosterior(profile, lam, self)

    def depth(self, lam: float) -> Depth:
        generator = Generator(self)
        if generator.max_slope < math.inf:
            return Depth(min_lam=math.inf, lowest_risk=True)
        # Toward low risks, the density grows no faster than that of this Gibbs measure.
        return Depth(min_lam=lam / generator.steepness, lowest_risk=False)

    tilt.__doc__, depth.__doc__ = Divergence.tilt.__doc__, Divergence.depth.__doc__


@stored("sklearn_rer.measures")
class FDivergencePosterior[Profile: BaseProfile](Posterior[Profile]):
    """The solution for an f-divergence, which minimises R(P) + λ E_Q f(dP/dQ).

    Its density solves f′(dP/dQ) = -(β + L)/λ, where β normalises. If f′(∞) is finite and the best
    models in the support have no reference mass, no β may do: then they share the mass left over
    equally. :meth:`.RiskProfile.tilt` builds it.

    Parameters
    ----------
    profile : RiskProfile
        The models, with their risks L and their masses under the reference Q.
    lam : float
        The regularization factor λ, positive and finite.
    divergence : FDivergence
        The regularizer.

    Examples
    --------
    >>> from sklearn_rer.measures import RiskProfile
    >>> posterior = RiskProfile([0.0, 1.0]).tilt(1.0, "chi_squared")
    >>> posterior.weights.round(3), round(posterior.f_divergence, 4)
    (array([0.625, 0.375]), 0.0625)
    """

    def __init__(self, profile: Profile, lam: float, divergence: FDivergence) -> None:
        super().__init__(profile, lam)
        if not isinstance(divergence, FDivergence):
            raise ValueError(
                f"divergence must be an FDivergence, got {divergence!r}. RiskProfile.tilt also "
                "takes a name."
            )
        profile._check_covers(divergence.depth(self.lam), self.lam)
        self.divergence = divergence

    @cached_property
    def weights(self) -> Array:
        """The probability of each model, of shape (n_models,)."""
        return read_only(np.exp(self.log_weights))

    @cached_property
    def log_weights(self) -> Array:
        """The logarithm of `weights`, accurate where they underflow, of shape (n_models,)."""
        profile, positive = self.profile, self.profile._positive
        _, log_mass, level_of = positive.levels
        logs = self._solution.log_weights[level_of] + (positive.log_mass - log_mass[level_of])
        logs = positive.scatter(logs, -np.inf)
        if atom := self._solution.atom:
            best = profile.in_support & (profile.risks == profile.min_risk)
            logs[best] = math.log(atom / best.sum())
        if not abs(log_sum(logs)) < 1e-6:
            raise ValueError(
                f"At lam={self.lam:.6g} the solution for {self.divergence.name!r} cannot be "
                "normalised in floating point. Raise lam, or rescale the risks."
            )
        return read_only(log_normalize(logs))

    @cached_property
    def condensed_mass(self) -> float:
        """The mass that the best models get however small their reference mass is.

        They hold exactly this much if their reference mass is zero. It is 0 if f′(∞) is infinite.
        """
        return self._normalizer.condensed_mass()

    @cached_property
    def f_divergence(self) -> float:
        """D(P, Q) = E_Q f(dP/dQ), plus f′(∞) times the mass that P has where Q has none."""
        slopes, log_density, log_weights, atom = self._solution
        larger_mass = np.exp(np.maximum(log_weights, self.profile._positive.levels[1]))
        spread = float(larger_mass @ self._generator.scaled_f(slopes, log_density))
        return spread + atom * self._generator.max_slope if atom else spread

    @property
    def objective(self) -> float:
        """The minimum of the problem, R(P) + λ D(P, Q)."""
        return self.expected_risk + self.lam * self.f_divergence

    @cached_property
    def _generator(self) -> Generator:
        return Generator(self.divergence)

    @cached_property
    def _normalizer(self) -> Normalizer:
        risks, log_mass, _ = self.profile._positive.levels
        return Normalizer(self._generator, risks, log_mass, self.min_risk, self.lam)

    @cached_property
    def _solution(self) -> Solution:
        return self._normalizer.solve()

    def _evaluate_log_density(self) -> Array:
        return self._solution.log_density[self.profile._positive.levels[2]]
