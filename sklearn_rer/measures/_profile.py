"""The law of the risk under the reference measure."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .._support.typing import Array
from ._charged import ChargedModels
from ._checks import check_lam, check_vector
from ._gibbs import GibbsPosterior
from ._lazy import Lazy, read_only
from ._logspace import log_normalize
from ._reverse_kl import ReverseKLPosterior


class RiskProfile(Lazy):
    """A finite set of models, each with a risk and a mass under the reference measure Q."""

    min_lam: float = 0.0
    reaches_min_risk: bool = True

    def __init__(
        self,
        risks: ArrayLike,
        log_mass: ArrayLike | None = None,
        *,
        in_support: ArrayLike | None = None,
    ) -> None:
        self.risks = read_only(_check_risks(risks))
        self.log_mass = read_only(_check_log_mass(log_mass, self.risks.size))
        self.in_support = read_only(_check_in_support(in_support, self.log_mass))

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__} of {self.risks.size:,} models: "
            f"risks from {self.risks.min():.4g} to {self.risks.max():.4g}>"
        )

    @cached_property
    def _charged(self) -> ChargedModels:
        return ChargedModels(self.risks, self.log_mass)

    @cached_property
    def mass(self) -> Array:
        """The reference mass of each model, shape (n_models,)."""
        return read_only(self._charged.scatter(self._charged.mass, 0.0))

    @cached_property
    def min_risk(self) -> float:
        """δ*, the least risk on the support of the reference."""
        return float(self.risks[self.in_support].min())

    def gibbs(self, lam: float) -> GibbsPosterior:
        """Solve the Type-I problem: minimise R(P) + λ D(P‖Q)."""
        return GibbsPosterior(self, lam)

    def reverse_kl(self, lam: float, support: str = "reference") -> ReverseKLPosterior:
        """Solve the Type-II problem: minimise R(P) + λ D(Q‖P)."""
        return ReverseKLPosterior(self, lam, support)

    def log_partition_error(self, lam: float) -> float:
        """Estimate the Monte Carlo error of K(-1/λ)."""
        check_lam(lam)
        return 0.0

    def _check_covers(self, lam: float) -> None:
        if lam < self.min_lam * (1 - 1e-9):
            raise ValueError(
                f"These models cover only lam >= {self.min_lam:.6g}, got lam={lam:.6g}. "
                "Fit or integrate again with the smaller lam."
            )

    def _check_reaches_min_risk(self) -> None:
        if not self.reaches_min_risk:
            raise ValueError(
                "The search that found these models did not go to the lowest risk, on which "
                "the Type-II solution depends. Use ReverseKLClassifier, whose search does."
            )


def _check_risks(risks: ArrayLike) -> Array:
    vector = check_vector("risks", risks)
    if not math.isfinite(float(vector.max()) - float(vector.min())):
        raise ValueError(
            "risks must be finite, and so must their range; "
            f"got values from {vector.min()} to {vector.max()}."
        )
    return vector


def _check_log_mass(log_mass: ArrayLike | None, size: int) -> Array:
    if log_mass is None:
        return np.full(size, 0.0 - math.log(size))
    vector = check_vector("log_mass", log_mass, size)
    largest = vector.max()
    if largest == -np.inf:
        raise ValueError("log_mass is -inf everywhere; at least one model needs positive mass.")
    if not largest < np.inf:
        raise ValueError("log_mass must not contain NaN or +inf. A mass of zero is -inf.")
    return log_normalize(vector)


def _check_in_support(in_support: ArrayLike | None, log_mass: Array) -> Array:
    charged = log_mass > -np.inf
    if in_support is None:
        return charged
    mask = np.array(in_support)
    if mask.dtype != bool or mask.shape != log_mass.shape:
        raise ValueError(
            f"in_support must be a boolean mask of shape {log_mass.shape}, "
            f"got dtype {mask.dtype} and shape {mask.shape}."
        )
    if (charged & ~mask).any():
        raise ValueError("in_support must include every model of positive mass.")
    return mask
