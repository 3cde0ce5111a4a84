"""The limits on the size of a fit. ``benchmarks/limits.py`` runs their corners."""

from typing import Any

from .._models.laws import Atoms
from .._solvers.problem import Problem
from .._solvers.sampler import is_compiled
from .._solvers.solve import is_exact
from .._support.checks import check_limit, is_count

MAX_COEFFICIENTS = 10_000_000
MAX_CELLS = 300_000_000
MAX_NON_ZEROS = 50_000_000
MAX_SCORES = 20_000_000
MAX_CLASSES = 1000
MAX_SAMPLED_COEFFICIENTS = 25_000
MAX_SAMPLED_SWEEP = 1_000_000_000
MAX_UNCOMPILED_COEFFICIENTS = 1000
MAX_UNCOMPILED_WORK = 50_000_000
MAX_QUADRATURE_ROWS = 100_000
MAX_SWEEP = 5_000_000_000
MAX_STORED = 20_000_000
MAX_PREDICTIONS = 2_000_000_000
_FEWER_FEATURES = "Reduce the features first, for example with PCA, or TruncatedSVD if sparse."
_UNSAMPLED = 'solver="auto" needs no sample with a normal reference and a built-in loss.'
_NARROWER = f"{_FEWER_FEATURES} {_UNSAMPLED}"
_SMALLER = f"Use fewer rows or classes. {_NARROWER}"


def check_size(n_rows: int, size: int, n_blocks: int, n_entries: int | None) -> None:
    """Refuse, before anything is allocated, what would exhaust the memory or never finish.

    `n_entries` counts the non-zeros of a sparse table, and is None for a dense one.
    """
    check_limit(n_blocks, MAX_CLASSES, "classes", "Is y a continuous target?")
    check_limit(size * n_blocks, MAX_COEFFICIENTS, "coefficients in a model", _FEWER_FEATURES)
    scores = "rows × classes" if n_blocks > 1 else "rows"
    check_limit(n_rows * n_blocks, MAX_SCORES, scores, "Use fewer rows or classes.")
    hint = f"{_FEWER_FEATURES} Or fit on fewer rows."
    if n_entries is None:
        check_limit(n_rows * size, MAX_CELLS, "cells in X as a dense matrix", hint)
    else:
        check_limit(n_entries, MAX_NON_ZEROS, "non-zeros in X", hint)
    work = (n_rows * size if n_entries is None else n_entries) * n_blocks
    check_limit(work, MAX_SWEEP, "stored cells × classes", f"Use fewer rows. {_FEWER_FEATURES}")


def check_sampled_size(n_rows: int, size: int, n_blocks: int) -> None:
    check_limit(size * n_blocks, MAX_SAMPLED_COEFFICIENTS, "coefficients to sample", _NARROWER)
    check_limit(n_rows * size, MAX_CELLS, "cells in X as a dense matrix", _SMALLER)
    work = n_rows * n_blocks * (size + n_blocks)
    what = "rows × classes × (features + classes) to sample"
    check_limit(work, MAX_SAMPLED_SWEEP, what, _SMALLER)


def check_solvable(problem: Problem) -> None:
    """Refuse what is too large for the solver that it will get."""
    risk, law = problem.risk, problem.law
    if problem.skips_profile() or isinstance(law, Atoms) or is_exact(risk, law):
        return
    n_rows, n_coefficients = len(risk.targets), law.size * risk.n_blocks
    if problem.settings.solver == "quadrature":
        if n_coefficients <= 2:  # `solve` refuses more, on any number of rows
            hint = 'Use solver="auto", or fewer rows.'
            check_limit(n_rows, MAX_QUADRATURE_ROWS, "rows for an adaptive quadrature", hint)
        return
    check_sampled_size(n_rows, law.size, risk.n_blocks)
    if not is_compiled(risk, law):
        what = "coefficients to sample under this loss and reference"
        check_limit(n_coefficients, MAX_UNCOMPILED_COEFFICIENTS, what, _NARROWER)
        check_limit(n_rows * n_coefficients, MAX_UNCOMPILED_WORK, f"rows × {what}", _SMALLER)


def check_storage(n_models: Any, n_coefficients: int) -> None:
    if is_count(n_models):
        size = int(n_models) * n_coefficients
        check_limit(size, MAX_STORED, "n_models × coefficients", "Lower n_models.")


def check_table(n_models: int, n_rows: int) -> None:
    check_limit(n_models * n_rows, MAX_PREDICTIONS, "models × rows to predict", "Pass fewer rows.")
