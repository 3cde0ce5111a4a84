"""What a solver is asked, and what it answers."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._models.risk import tie_minimisers
from .._models.sets import Cloud, ModelSet, fingerprint
from .._support.typing import Array
from ..measures import RiskProfile

REMEDY = "Raise n_models or lam, or use fewer coefficients."


@dataclass
class Settings:
    solver: str
    n_models: int | None
    n_jobs: int | None
    rng: np.random.Generator
    verbose: bool


class Solution(NamedTuple):
    #: The risk and the mass of each entry of `models`.
    profile: RiskProfile
    models: ModelSet
    solver: str
    #: Why the result may be off, if the solver stopped at its effort limit.
    shortfall: str | None = None


def finite_profile(
    models: Array,
    risks: Array,
    log_mass: Array,
    found: tuple[Array, Array] | None = None,
    *,
    in_support: Array | None = None,
    **coverage: Any,
) -> tuple[RiskProfile, Cloud]:
    """Return the profile of finitely many models, and the models as a set.

    `found` holds an optimiser's models and their risks. Those that beat all others join as points
    of no mass. `coverage` goes to the profile.
    """
    in_support = log_mass > -np.inf if in_support is None else in_support
    if found is not None:
        least = risks[in_support].min()
        wins = found[1] < least - 1e-13 * abs(least)
        models, risks = np.concatenate([models, found[0][wins]]), np.r_[risks, found[1][wins]]
        log_mass = np.r_[log_mass, np.full(wins.sum(), -np.inf)]
        in_support = np.r_[in_support, wins[wins]]
    profile = RiskProfile(
        tie_minimisers(risks),
        log_mass,
        in_support=in_support,
        models_id=fingerprint(models),
        **coverage,
    )
    return profile, Cloud(models)
