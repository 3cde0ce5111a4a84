"""What a solver is asked, and what it answers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._support.typing import Array
from .cloud import ModelProfile

#: A LinearRisk, or any function from models of shape (n, 1, size) to their risks.
Risk = Callable[[Array], Array]

REMEDY = "Raise n_models or lam, or use fewer coefficients."


@dataclass(frozen=True)
class Goal:
    """What the models must cover."""

    #: The least λ for Type-I: 0 for all of them, infinity for none.
    min_lam: float
    #: Whether to search for the lowest risk, as Type-II needs.
    lowest_risk: bool

    @property
    def serves_gibbs(self) -> bool:
        return self.min_lam < np.inf


@dataclass
class Settings:
    solver: str
    n_models: int | None
    n_jobs: int | None
    rng: np.random.Generator
    verbose: bool


class Solution(NamedTuple):
    profile: ModelProfile
    solver: str
    #: Why the result may be off, if the solver stopped at its effort limit.
    shortfall: str | None = None
