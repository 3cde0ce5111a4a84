"""The limits on the size of a fit. ``benchmarks/limits.py`` runs their corners."""

from typing import Any

from .._support.checks import check_limit, is_count

MAX_COEFFICIENTS = 10_000_000
MAX_CELLS = 300_000_000
MAX_NON_ZEROS = 100_000_000
MAX_SCORES = 20_000_000
MAX_CLASSES = 1000
MAX_SAMPLED_COEFFICIENTS = 25_000
MAX_UNCOMPILED_COEFFICIENTS = 1000
MAX_UNCOMPILED_WORK = 50_000_000
MAX_QUADRATURE_ROWS = 100_000
MAX_SWEEP = 5_000_000_000
MAX_STORED = 20_000_000
MAX_PREDICTIONS = 2_000_000_000
_FEWER_FEATURES = "Reduce the features first, for example with PCA, or TruncatedSVD if sparse."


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


def check_sampled_size(n_rows: int, size: int, n_blocks: int, *, is_compiled: bool = True) -> None:
    hint = (
        'solver="auto" needs no sample with a normal reference and a built-in loss. Otherwise use '
        f"fewer rows or classes. {_FEWER_FEATURES}"
    )
    check_limit(size * n_blocks, MAX_SAMPLED_COEFFICIENTS, "coefficients to sample", hint)
    if not is_compiled:
        what = "coefficients to sample under this loss and reference"
        check_limit(size * n_blocks, MAX_UNCOMPILED_COEFFICIENTS, what, hint)
        check_limit(n_rows * size * n_blocks, MAX_UNCOMPILED_WORK, f"rows × {what}", hint)
    check_limit(n_rows * size, MAX_CELLS, "cells in X as a dense matrix", hint)
    work = n_rows * n_blocks * (size + n_blocks)
    check_limit(work, MAX_SWEEP, "rows × classes × (features + classes) to sample", hint)


def check_quadrature_size(n_rows: int) -> None:
    what, hint = "rows for an adaptive quadrature", 'Use solver="auto", or fewer rows.'
    check_limit(n_rows, MAX_QUADRATURE_ROWS, what, hint)


def check_storage(n_models: Any, n_coefficients: int) -> None:
    if is_count(n_models):
        size = int(n_models) * n_coefficients
        check_limit(size, MAX_STORED, "n_models × coefficients", "Lower n_models.")


def check_table(n_models: int, n_rows: int) -> None:
    check_limit(n_models * n_rows, MAX_PREDICTIONS, "models × rows to predict", "Pass fewer rows.")
