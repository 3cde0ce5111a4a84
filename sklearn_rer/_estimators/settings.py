"""Validation of the parameters that say how to solve, and at which λ."""

from typing import Any

import numpy as np

from .._solvers.solution import Settings
from .._support.checks import check_choice, check_n_jobs, check_verbose, is_auto, is_count
from .._support.seeding import generator
from .._support.typing import Array, Seed
from ..measures import check_lam

_SOLVERS = ("auto", "quadrature", "sampling", "variational")


def check_settings(
    solver: Any, n_models: Any, n_jobs: Any, random_state: Seed = 0, verbose: Any = 0
) -> Settings:
    if not is_auto(n_models) and not (is_count(n_models) and n_models <= 1_000_000):
        raise ValueError(f'n_models must be "auto" or 1 to 1,000,000, got {n_models!r}.')
    return Settings(
        check_choice("solver", solver, _SOLVERS),
        None if is_auto(n_models) else int(n_models),
        check_n_jobs(n_jobs),
        generator(random_state),
        check_verbose(verbose),
    )


def check_lams(lams: Any) -> Array:
    values = np.asarray(lams, dtype=object)
    if values.ndim != 1 or not values.size:
        raise ValueError(f"lams must be a non-empty list of positive numbers, got {lams!r}.")
    return np.array([check_lam(lam) for lam in values])
