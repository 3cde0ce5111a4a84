"""Validation of the parameters of a fit, and the limits on its size."""

from numbers import Integral
from typing import Any, TypeGuard

import numpy as np
from sklearn.utils import check_random_state

from .._solvers.problem import Settings
from .._support.typing import Seed

MAX_COEFFICIENTS = 25_000
MAX_CELLS = 300_000_000
MAX_SWEEP = 5_000_000_000
MAX_STORED = 100_000_000
MAX_PREDICTIONS = 2_000_000_000
_SOLVERS = ("auto", "quadrature", "sampling")


def is_auto(value: object) -> bool:
    return isinstance(value, str) and value == "auto"


def is_count(value: object, least: int) -> TypeGuard[int]:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least


def generator(random_state: Seed) -> np.random.Generator:
    """Follow scikit-learn, where None is numpy's global state, and take a Generator too."""
    if isinstance(random_state, np.random.Generator):
        return random_state
    return np.random.default_rng(check_random_state(random_state).randint(2**31, size=4))


def check_settings(
    solver: Any, n_models: Any, n_jobs: Any, random_state: Seed, verbose: Any
) -> Settings:
    if not isinstance(solver, str) or solver not in _SOLVERS:
        raise ValueError(f"solver must be one of {_SOLVERS}, got {solver!r}.")
    if not is_auto(n_models) and not (is_count(n_models, 1) and n_models <= 1_000_000):
        raise ValueError(f'n_models must be "auto" or 1 to 1,000,000, got {n_models!r}.')
    if n_jobs is not None and not (isinstance(n_jobs, Integral) and n_jobs):
        raise ValueError(f"n_jobs must be None or a non-zero integer, got {n_jobs!r}.")
    if not isinstance(verbose, Integral | np.bool_):
        raise ValueError(f"verbose must be an integer or a boolean, got {verbose!r}.")
    n_models = None if is_auto(n_models) else int(n_models)
    return Settings(
        solver, n_models, n_jobs and int(n_jobs), generator(random_state), bool(verbose)
    )


def check_size(n_rows: int, size: int, n_blocks: int) -> None:
    """Refuse, before anything is allocated, what would exhaust the memory or never finish."""
    fewer_features = "Reduce the features first, for example with PCA, or TruncatedSVD if sparse."
    if size * n_blocks > MAX_COEFFICIENTS:
        raise ValueError(
            f"A model would have {size * n_blocks:,} coefficients, and the limit is "
            f"{MAX_COEFFICIENTS:,}. {fewer_features}"
        )
    if n_rows * size > MAX_CELLS:
        raise ValueError(
            f"X would have {n_rows * size:,} cells as a dense matrix, and the limit is "
            f"{MAX_CELLS:,}. {fewer_features} Or fit on fewer rows."
        )
    if n_rows * n_blocks * (size + n_blocks) > MAX_SWEEP:
        raise ValueError(
            f"With {n_blocks:,} classes, rows × classes × (features + classes) is above the limit "
            f"of {MAX_SWEEP:,}. Use fewer rows or classes. {fewer_features}"
        )


def check_storage(n_models: Any, n_coefficients: int) -> None:
    if is_count(n_models, 1) and int(n_models) * n_coefficients > MAX_STORED:
        raise ValueError(
            f"n_models × coefficients is {int(n_models) * n_coefficients:,}, and the limit is "
            f"{MAX_STORED:,}. Lower n_models."
        )


def check_table(n_models: int, n_rows: int) -> None:
    if n_models * n_rows > MAX_PREDICTIONS:
        raise ValueError(
            f"{n_models:,} models × {n_rows:,} rows are more predictions than the limit of "
            f"{MAX_PREDICTIONS:,}. Pass fewer rows."
        )
