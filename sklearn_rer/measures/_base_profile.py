"""What a profile holds. The posteriors are built on this, and `RiskProfile` on them."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._support.checks import check_flag, check_number
from .._support.typing import Array
from ._checks import check_errors, check_in_support, check_lam, check_log_mass, check_risks
from ._positive_mass import PositiveMassModels


@dataclass(frozen=True)
class Depth:
    """What a profile's models must cover."""

    #: The least λ for Type-I: 0 for all of them, infinity for none.
    min_lam: float
    #: Whether to search for the lowest risk, as a solution that condenses needs.
    lowest_risk: bool

    @property
    def serves_gibbs(self) -> bool:
        return self.min_lam < np.inf


def read_only(array: Array) -> Array:
    """Lock an array that we own, so that a caller cannot invalidate what was derived from it."""
    array.flags.writeable = False
    return array


class BaseProfile(ABC):
    """Risks and reference masses, and how far toward low risks they can be trusted."""

    min_lam: float = 0.0
    reaches_min_risk: bool = True
    errors: Array = read_only(np.zeros((2, 1)))
    models_id: str | None = None

    def __init__(
        self,
        risks: ArrayLike,
        log_mass: ArrayLike | None = None,
        *,
        in_support: ArrayLike | None = None,
        errors: ArrayLike | None = None,
        min_lam: float = 0.0,
        reaches_min_risk: bool = True,
        models_id: str | None = None,
    ) -> None:
        self.risks = read_only(check_risks(risks))
        self.log_mass = read_only(check_log_mass(log_mass, self.risks.size))
        self.in_support = read_only(check_in_support(in_support, self.log_mass))
        self.errors = read_only(check_errors(errors))
        self.min_lam = check_number("min_lam", min_lam, 0, math.inf, ends=True)
        self.reaches_min_risk = check_flag("reaches_min_risk", reaches_min_risk)
        self.models_id = models_id

    def _restore(self) -> None:
        for array in (self.risks, self.log_mass, self.in_support, self.errors):
            read_only(array)

    @cached_property
    def mass(self) -> Array:
        """The reference mass of each model, of shape (n_models,)."""
        return read_only(self._positive.scatter(self._positive.mass, 0.0))

    @cached_property
    def min_risk(self) -> float:
        """δ*, the least risk on the support of the reference."""
        return float(self.risks[self.in_support].min())

    def log_partition_error(self, lam: float) -> float:
        """Estimate the error of K(-1/λ).

        Parameters
        ----------
        lam : float
            The regularization factor λ.

        Returns
        -------
        float
            A standard error for a sample, a pessimistic estimate for a quadrature, and otherwise 0.
        """
        self._check_covers(Depth(check_lam(lam), False), lam)
        return float(np.interp(1 / lam, *self.errors))

    @cached_property
    def _positive(self) -> PositiveMassModels:
        return PositiveMassModels(self.risks, self.log_mass)

    @cached_property
    def _runs_of_equal_risk(self) -> tuple[Array, Array]:
        """The order that sorts the risks, and where each distinct risk starts in it."""
        order = self.risks.argsort()
        return order, np.flatnonzero(np.diff(self.risks[order], prepend=-np.inf))

    @abstractmethod
    def _tilt_other_risks(self, risks: Array, lam: float, divergence: str) -> Any:
        """Solve with new risks for the models of positive mass. The others get the largest."""

    def _is_as_cold_as(self, depth: Depth) -> bool:
        return depth.min_lam >= self.min_lam * (1 - 1e-9)

    def _check_covers(self, depth: Depth, lam: float) -> None:
        """Refuse a solution at λ that needs this depth, unless the models reach it."""
        if depth.lowest_risk:
            self._check_reaches_min_risk()
        if not self._is_as_cold_as(depth):
            least = self.min_lam * (lam / depth.min_lam) if depth.min_lam else math.inf
            raise ValueError(f"Got lam={lam:.6g}. {go_deeper(least)}")

    def _check_reaches_min_risk(self) -> None:
        if not self.reaches_min_risk:
            raise ValueError(
                "The search that found these models did not go to the lowest risk, on which this "
                "solution depends. Fit with its own divergence, or use ReverseKLClassifier."
            )


def go_deeper(least_lam: float) -> str:
    return (
        f"These models cover only lam >= {least_lam:.6g}. "
        "Fit or integrate again with the smaller lam."
    )
